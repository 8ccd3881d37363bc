import datetime
import random

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz.distance import JaroWinkler, Levenshtein

from dedupsql.errors import DedupError
from dedupsql.matching import measures
from dedupsql.matching.leaves import MeasuredLeaf
from dedupsql.matching.measures import measure_names, register_measure, similarity
from dedupsql.model.format import Field
from dedupsql.sources.shred import shred


@pytest.fixture(autouse=True)
def no_measure_outlives_its_test(monkeypatch):
    monkeypatch.setattr(measures, "registered", {})


def between(name, left, right):
    return similarity(name, pa.array([left]), pa.array([right]))[0].as_py()


@pytest.mark.parametrize(
    ("name", "left", "right", "expected"),
    [
        ("edit", "Café  Müller!", "cafe muller", 1),
        ("edit", "kitten", "sitting", 4 / 7),
        ("edit", 1234, "1235", 0.75),
        ("edit", "--", "x", None),
        ("jaro_winkler", "martha", "marhta", 0.961111),
        ("tokens", "Smith, John John", "john a smith", 2 / 3),
        ("ngrams", "abc", "abd", 1 / 5),
        ("exact", "A-1", "a 1", 1),
        ("exact", "a1", "a2", 0),
        ("number", 90, "100.0", 0.9),
        ("number", "0", "0.0", 1),
        ("number", "-5", "5", 0),
        ("number", "1e999", "1", 0),
        ("number", "ten", "ten", 1),
        ("number", "ten", "10", 0),
        ("number", float("nan"), 1.0, None),
        ("date", datetime.date(2021, 1, 1), "2021-03-15 10:00:00", 0.8),
        ("date", "2001-01-01", "2021-01-01", 0),
        ("date", "2021-02-31", "2021-03-03", 0),
        ("date", "soon", "2021-01-01", 0),
    ],
)
def test_known_values(name, left, right, expected):
    assert between(name, left, right) == between(name, right, left) == pytest.approx(expected)


@pytest.mark.parametrize("name", measures.BUILT_IN)
def test_null_gives_null(name):
    assert between(name, None, "1") is None
    assert between(name, None, None) is None
    assert len(similarity(name, pa.array([], pa.string()), pa.array([], pa.string()))) == 0


def jaccard(split):
    return lambda a, b: len(split(a) & split(b)) / len(split(a) | split(b))


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("edit", Levenshtein.normalized_similarity),
        ("jaro_winkler", JaroWinkler.normalized_similarity),
        ("tokens", jaccard(lambda text: set(text.split()))),
        ("ngrams", jaccard(lambda text: {f" {text} "[i : i + 3] for i in range(len(text))})),
    ],
)
def test_a_grid_and_scattered_pairs_give_the_bits_of_the_plain_function(name, plain):
    chance = random.Random(0)
    texts = [" ".join(chance.choices(["a", "ab", "bab", "漢字", "cab"], k=chance.randint(1, 25))) for _ in range(40)]
    for pairs in ([(a, b) for a in texts for b in texts], list(zip(texts, texts[::-1], strict=True))):
        left, right = map(pa.array, zip(*pairs, strict=True))
        assert similarity(name, left, right).to_pylist() == [plain(a, b) for a, b in pairs]


def test_a_registered_function_sees_each_unequal_pair_once_as_written():
    seen = []
    register_measure("mine", lambda a, b: seen.append((a, b)) or 0.25)
    scores = similarity("MINE", pa.array(["B-1", "B-1", "x", None]), pa.array(["A", "A", "x", "y"]))
    assert (scores.to_pylist(), seen) == ([0.25, 0.25, 1, None], [("B-1", "A")])
    assert "mine" in measure_names()


def test_a_one_sided_function_scores_rows_alike_in_either_order():
    register_measure("starts", lambda a, b: b.startswith(a))
    leaf = MeasuredLeaf(Field("x", "starts"), shred(pa.table({"x": ["abc", "ab"]})).children[0])
    assert leaf.compare(np.array([0, 1]), np.array([1, 0])).tolist() == [1, 1]


@pytest.mark.parametrize("function", [lambda a, b: 87, lambda a, b: None, lambda a, b: float("nan"), lambda a: 1])
def test_a_faulty_function_is_named(function):
    register_measure("mine", function)
    with pytest.raises(DedupError, match=r"measure \"mine\" .* 'a' and 'b'"):
        between("mine", "a", "b")


def test_a_built_in_measure_cannot_be_replaced():
    with pytest.raises(DedupError, match="built-in"):
        register_measure("Edit", lambda a, b: 1)
