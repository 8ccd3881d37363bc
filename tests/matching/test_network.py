import random
import tracemalloc
from dataclasses import replace
from math import prod
from statistics import fmean
from typing import get_args

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from dedupsql.errors import DedupError
from dedupsql.matching import all_pairs as every_pair
from dedupsql.matching import sets, sieve
from dedupsql.matching.network import Network
from dedupsql.model.format import Field, Model, Order
from dedupsql.model.paper import paper_model
from dedupsql.sources.shred import shred

edit = Levenshtein.normalized_similarity


def network_of(rows, *fields, **model):
    return Network(Model(fields, **model), shred(pa.Table.from_struct_array(pa.array(rows))))


def score(network, left=0, right=1, floor=0.0):
    return network.score(np.array([left]), np.array([right]), floor).item()


def test_closed_formula_of_the_paper():
    one = {"name": "john s", "dob": "13 03 1972", "pob": "london"}
    other = {"name": "j smith", "dob": "13 03 1973", "pob": "londres"}
    one["cnt"] = {"eml": "john mail com", "add": ["4th street", "5th avenue"]}
    other["cnt"] = {"eml": "js mail com", "add": ["4 street", "main street", "fifth avenue"]}
    values = Field("name", role="value", weight=0.6), Field("dob", role="value", weight=0.4)
    network = network_of([one, other], *values, Field("pob"), Field("cnt/eml"), Field("cnt/add"), symmetric=False)

    name, dob, pob = (edit(one[key], other[key]) for key in ("name", "dob", "pob"))
    eml = edit(one["cnt"]["eml"], other["cnt"]["eml"])
    add_1, add_2 = (1 - prod(1 - edit(a, b) for b in other["cnt"]["add"]) for a in one["cnt"]["add"])
    assert score(network) == pytest.approx((0.6 * name + 0.4 * dob) * (pob + (add_1 + add_2 + 2 * eml) / 4) / 2)
    assert score(network, 1, 0) != pytest.approx(score(network))


# A plain recursive evaluation, on trees of this shape.
SHAPE = {"a": None, "b": None, "c": {"d": None, "e": {"f": None, "g": None}}, "h": {"i": None}}


def held(value):
    if isinstance(value, dict):
        return any(map(held, value.values()))
    return any(map(held, value)) if isinstance(value, list) else bool(value)


def plain_node(model, shape, prefix, one, other, default):
    by_path = {field.path: field for field in model.fields}
    terms, vetoes = {"value": [], "child": []}, []
    for name, below in shape.items():
        field = by_path[prefix + name]
        left, right = (list(filter(held, side[name])) for side in (one, other))
        if left and right:
            found = plain_sets(model, below, field, left, right)
            vetoes.append(found) if field.role == "veto" else terms[field.role].append((found, field.weight))
        elif field.missing != "skip" and field.role != "veto":
            terms[field.role].append(
                (field.default, field.weight * (1 if field.missing == "default" else field.missing))
            )
    means = [fmean(*zip(*mean, strict=True)) for mean in terms.values() if mean]
    return prod(means or [default]) * prod(vetoes)


def plain_sets(model, shape, field, left, right):
    def pair(a, b):
        if shape:
            return plain_node(model, shape, field.path + "/", a, b, field.default)
        return edit(a, b) if edit(a, b) >= field.cutoff - 1e-9 else 0

    forward = fmean(1 - prod(1 - pair(a, b) for b in right) for a in left)
    backward = fmean(1 - prod(1 - pair(a, b) for a in left) for b in right)
    return (forward + backward) / 2 if model.symmetric else forward


def random_tree(chance, shape, most):
    def occurrence(below):
        return random_tree(chance, below, most) if below else "".join(chance.choices("abc", k=chance.randrange(6)))

    return {name: [occurrence(below) for _ in range(chance.randint(0, most))] for name, below in shape.items()}


def random_fields(chance, shape, prefix=""):
    for name, below in shape.items():
        yield Field(
            prefix + name,
            role="child" if name == "a" else chance.choice(["child", "child", "child", "value", "veto"]),
            weight=chance.choice([1, 0.3, 2.5]),
            cutoff=chance.choice([0, 0.5, 0.75]),
            default=chance.choice([0, 0.5, 0.9]),
            missing=chance.choice(["default", "skip", 0.3]),
        )
        yield from random_fields(chance, below or {}, f"{prefix}{name}/")


def type_of(shape):
    return pa.struct({name: pa.list_(type_of(below)) for name, below in shape.items()}) if shape else pa.string()


def random_case(seed):
    chance = random.Random(seed)
    most = chance.randint(1, 3)
    rows = [random_tree(chance, SHAPE, most) for _ in range(7)]
    model = Model(tuple(random_fields(chance, SHAPE)), symmetric=chance.random() < 0.7)
    return (
        rows,
        model,
        shred(pa.Table.from_struct_array(pa.array(rows, type_of(SHAPE)))),
        *np.indices((7, 7)).reshape(2, -1),
    )


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 48), st.sampled_from(get_args(Order)), st.booleans())
def test_pruning_keeps_exactly_the_pairs_and_scores_of_a_plain_evaluation(seed, at_floor, order, sieved):
    rows, model, root, left, right = random_case(seed)
    unpruned = Network(replace(model, pruning="off"), root)
    exact = unpruned.score(left, right)
    plain = [plain_node(model, SHAPE, "", rows[a], rows[b], 0) for a, b in zip(left, right, strict=True)]
    assert exact == pytest.approx(plain, abs=1e-12)
    if model.symmetric:
        assert np.array_equal(exact.reshape(7, 7), exact.reshape(7, 7).T)

    floor = exact[at_floor]  # a pair that sits right on the floor is the one that rounding would lose
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sets, "CELLS_AT_ONCE", 40)
        if sieved:
            patch.setattr(sieve, "WORTH_SIEVING", 0)
        pruned = Network(replace(model, order=order), root)
        scores = [pruned.score(left[batch], right[batch], floor) for batch in (slice(1), slice(1, None))]
    assert np.array_equal(np.concatenate(scores), np.where(exact >= floor, exact, 0))
    assert pruned.comparisons <= unpruned.comparisons


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(0, 1))
def test_lossy_pruning_only_drops_pairs_and_ignores_their_direction(seed, factor):
    _, model, root, left, right = random_case(seed)
    exact = Network(replace(model, symmetric=True), root).score(left, right, 0.2)
    lossy = Network(replace(model, symmetric=True, pruning=factor), root).score(left, right, 0.2)
    assert np.all((lossy == exact) | (lossy == 0))
    assert np.array_equal(lossy.reshape(7, 7), lossy.reshape(7, 7).T)


ROWS = [{"x": "aaaa", "y": {"p": "same", "q": "same"}}, {"x": "abbb", "y": {"p": "same", "q": "same"}}]  # 0.625


@pytest.mark.parametrize(
    ("pruning", "own", "floor", "expected", "comparisons"),
    [
        ("lossless", None, 0.6, 0.625, 3),
        ("lossless", None, 0.7, 0, 1),
        ("off", 0.0, 0.7, 0, 3),
        (0.96, None, 0.6, 0.625, 3),
        (0.94, None, 0.6, 0, 1),
        ("lossless", 0.91, 0.6, 0.625, 3),  # y is assumed to score (1 + 0.91) / 2
        ("lossless", 0.89, 0.6, 0, 1),
    ],
)
def test_pruning_factors_reach_inner_nodes(pruning, own, floor, expected, comparisons):
    network = network_of(ROWS, Field("x"), Field("y/p"), Field("y/q", pruning_factor=own), pruning=pruning)
    assert (score(network, floor=floor), network.comparisons) == (expected, comparisons)


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("listed", "deep long many short"),
        ("depth", "long many short deep"),
        ("size", "deep many short long"),
        ("distinctiveness", "deep short long many"),
        ("depth+size", "many short long deep"),
        ("depth+distinctiveness", "short long many deep"),
        ("cost", "deep short long many"),
    ],
)
def test_node_order(order, expected):
    rows = [{"deep": {"x": n}, "long": "a long text", "many": ["ab"] * 4, "short": n * 3} for n in "123"]
    root = network_of(rows, *map(Field, ["deep/x", "long", "many", "short"]), order=order).root
    assert [root.parts[i].field.path for i in root.order] == expected.split()


def test_sieve_never_rules_out_texts_that_reach_the_cutoff():
    chance = random.Random(1)
    texts = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz é漢𐐨", k=k)) for k in [1, 3, 9, 14, 20, 120] * 10]
    for text in texts * 4:
        texts.append("".join(chance.choice([letter] * 9 + ["", "x", letter + "y"]) for letter in text) or "x")
    everything = sets.Sets(np.zeros(300, np.int64), np.full(300, 300))
    for cutoff in (0.6, 0.7, 0.9):
        passed = set(
            zip(
                *sieve.close_members(sieve.signatures(pa.array(texts), cutoff), np.arange(300), everything), strict=True
            )
        )
        close = {(i, j) for i, a in enumerate(texts) for j, b in enumerate(texts) if edit(a, b) >= cutoff - 1e-9}
        assert close <= passed
        assert len(passed) < 300 * 300 / 4


def test_memory_is_bounded_for_an_object_with_many_children():
    words = [f"w{n}" for n in range(10_000)]
    network = network_of([{"x": words}, {"x": words[:1000]}], Field("x", "exact"))
    tracemalloc.start()
    assert score(network) == pytest.approx((0.1 + 1) / 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert network.comparisons == 10**7
    assert peak < 40e6  # one float for each comparison would take 80e6


def test_ready_made_and_joined_leaves():
    class Constant:
        present = np.array([True, True, False])

        def compare(self, left, right):
            return np.full(len(left), 0.2)

    root = shred(pa.table({"tags": [["b", "a"], ["a", "b"], ["a"]]}))
    fields = Field("tags", "tokens", joined=True), Field("no column", "mine", joined=True, missing="skip")
    network = Network(Model(fields), root, leaves={"no column": Constant()})
    assert (score(network, 0, 1), score(network, 0, 2)) == (0.6, 0.5)


def test_explain_gives_values_similarities_and_weights():
    rows = [{"n": "Anna", "z": "1", "k": [{"v": "abcd"}]}, {"n": "Anne", "z": None, "k": [{"v": "x"}, {"v": "abce"}]}]
    told = network_of(rows, Field("n", weight=3), Field("z", missing="skip"), Field("k/v")).explain(0, 1)
    assert told.similarity == 0.75 * 0.75 + 0.25 * 0.5625
    assert [(one.path, one.left, one.right, one.weight, one.missing) for one in told.walk()] == [
        ("n", ("Anna",), ("Anne",), 0.75, False),
        ("z", ("1",), (), 0, True),
        ("k", (), (), 0.25, False),
        ("k/v", ("abcd",), ("abce",), 1, False),
    ]
    assert [one.similarity for one in told.walk() if not one.missing] == [0.75, 0.5625, 0.75]


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (Field("y/pp"), 'Did you mean "y/p"'),
        (Field("x", "edits"), 'field "x": there is no measure "edits". Did you mean "edit"'),
        (Field("y"), 'Add a field such as "y/p"'),
        (Field("x", weight=0), "nothing to compare"),
        (Field("x", role="veto"), "nothing to compare"),
    ],
)
def test_a_model_that_does_not_fit_the_data(field, message):
    with pytest.raises(DedupError, match=message):
        network_of(ROWS, field)


def test_all_pairs_gives_each_allowed_pair_once(monkeypatch):
    monkeypatch.setattr(every_pair, "TILE_SIDE", 16)
    texts = [f"{n:b}" for n in range(40)]
    edges = every_pair.all_pairs(network_of([{"x": text} for text in texts], Field("x")), 0.75, lambda a, b: a != 5)
    expected = [(a, b, edit(texts[a], texts[b])) for a in range(40) for b in range(a + 1, 40) if a != 5]
    assert sorted(zip(*edges, strict=True)) == [pair for pair in expected if pair[2] >= 0.75]


def test_all_pairs_refuses_a_large_table_and_takes_an_empty_one():
    large, empty = (Network(Model((Field("x"),)), shred(pa.table({"x": np.zeros(n)}))) for n in (20_001, 0))
    with pytest.raises(DedupError, match="limit is 200,000,000"):
        every_pair.all_pairs(large, 0.5)
    assert large.comparisons == 0
    assert len(every_pair.all_pairs(empty, 0.5).left) == 0


def test_paper_model_makes_attributes_values_and_cuts_off_repeats():
    schema = [pa.field("year", pa.string(), metadata={"xml_attribute": ""}), ("cast", pa.list_(pa.string()))]
    model = paper_model(shred(pa.table([["1999"], [["a", "b"]]], pa.schema(schema))), ["year", "cast"])
    assert model.fields == (Field("year", role="value"), Field("cast", cutoff=0.7))
    assert (model.candidates, model.pruning) == ("all", "lossless")
