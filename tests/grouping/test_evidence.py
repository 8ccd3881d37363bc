"""What the default objective decides: on a few rows by its prior, and on a ledger by what it learns there."""

import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from brute_force import BALANCED, Cases, partition_of, problem_of, sets, solve

from dedupsql import pipeline, progress
from dedupsql.grouping import evidence
from dedupsql.grouping.evidence import lessons, search
from dedupsql.grouping.partition import group
from dedupsql.options import Options

FIGURE_3 = [
    ("John Doe", 100, 130),
    ("J. Doe", 40, 10),
    ("Alice Jones", 40, 60),
    ("A. Jones", 20, 10),
    ("Jones", 20, 10),
]


def by_name(rows):
    table = pa.table(list(map(list, zip(*rows, strict=True))), ["name", "a", "b"])
    return partition_of(pipeline.run(table, Options.of(such_that=BALANCED)).added["group_id"].to_pylist())


def joins(a, b, score, such_that=BALANCED, **options):
    return solve({"a": a, "b": b}, {(0, 1): score}, such_that=such_that, **options) >= sets([0, 1])


def test_the_papers_figures_with_no_other_option():
    assert by_name(FIGURE_3[:2]) == sets([0, 1])
    assert by_name([("John Doe", 100, 100), ("J. Doe", 40, 10)]) == sets([0], [1])
    assert by_name(FIGURE_3) == sets([0, 1], [2, 3, 4])


def test_a_small_ledger():
    entities = [
        [("Acme Corporation", 1200.5, None), ("ACME Corp", None, 1200.5)],
        [("Acme Holdings", 300.0, 300.0)],
        [("Globex Ltd", 0.1, 0.3), ("Globex Limited", 0.2, 0.0)],
        [("Bill Franklin", 431.17, 0.0), ("William Franklin", 0.0, 431.17)],
        [("Stark Industries", 20.0, 20.0), ("Stark Industires", 35.0, 35.0)],
        [("Wayne Enterprises", 900.0, 850.0), ("wayne enterprises", 1.0, 1.0)],
        [("Initrode", 7718.23, 0.0)],
        [("Umbrella", 0.0, 7718.23)],
    ]
    truth = partition_of([number for number, rows in enumerate(entities) for _ in rows])
    assert by_name([row for rows in entities for row in rows]) == truth


@pytest.mark.parametrize(
    ("a", "b", "such_that"),
    [
        ([100, 40], [130, 10], BALANCED),
        ([70, None], [None, 70], BALANCED),
        ([-70, 20], [0, -50], BALANCED),
        ([0.1, 0.2], [0.3, 0.0], BALANCED),
        ([1e300, 0.0], [0.0, 1e300], BALANCED),
        ([2**62, 2**62], [2**63 - 1, 1], BALANCED),
        ([70, -70], [0, 0], "sum(a) = 0"),
        ([100, 0], [0, 97], "abs(sum(a) - sum(b)) <= 0.05 * sum(a)"),
        ([100, 0], [0, 97], "sum(b) / sum(a) BETWEEN 0.95 AND 1"),
        ([100, 0], [0, 97], "sum(b) >= 0.95 * sum(a)"),
        ([1, 2], [0, 0], "count(*) FILTER (a = 1) = count(*) FILTER (a = 2)"),
        ([9, None], [None, 9], "max(a) = max(b)"),
        ([9, None], [None, 9], "list(a) FILTER (a > 0) = list(b) FILTER (b > 0)"),
        ([9, 0], [0, 9], f"{BALANCED} OR count(*) > 5"),
        ([9, 0], [0, 9], lambda rows: rows.a.sum() == rows.b.sum()),
    ],
)
def test_holding_only_together_outweighs_weak_text(a, b, such_that):
    assert joins(a, b, 0.25, such_that)


@pytest.mark.parametrize(
    ("a", "b", "such_that"),
    [([100, 40], [100, 10], BALANCED), ([60, 60], [0, 0], "sum(a) <= 100"), ([1, 2], [0, 0], "count(DISTINCT a) = 1")],
)
def test_breaking_the_constraint_outweighs_fair_text(a, b, such_that):
    assert not joins(a, b, 0.9, such_that)
    assert joins(a, b, 1, such_that)


@pytest.mark.parametrize(("a", "b"), [([0, 0], [0, 0]), ([0, 5], [0, 3]), ([None, 5], [None, 5]), ([4, 5], [4, 5])])
def test_where_amounts_say_nothing_the_text_decides(a, b):
    assert joins(a, b, 0.7)
    assert not joins(a, b, 0.4)


def test_an_invoice_total_says_more_than_a_count_of_one():
    assert joins([431.17, 0], [0, 431.17], 0.001)
    assert not joins([1, 0], [0, 1], 0.001)
    assert not joins([431.17, 0], [0, 431.17], 0)


def test_text_alone_breaks_even_at_a_threshold_that_the_user_sets():
    rows = len(LEDGER.entity)
    columns = {name: [*values, 0, 0, 0, 0] for name, values in LEDGER.columns.items()}
    edges = LEDGER.edges | {(rows, rows + 1): 0.85, (rows + 2, rows + 3): 0.95}
    problem = problem_of(columns, edges, 0.9, such_that=BALANCED)
    found = partition_of(group(replace(problem, options=replace(problem.options, threshold=0.9))).label)
    assert found >= sets([rows], [rows + 1], [rows + 2, rows + 3])


def test_a_stray_row_leaves_and_joins_groups_larger_than_a_window():
    one, other, stray = range(20), range(20, 40), 40
    edges = dict.fromkeys([*combinations(one, 2), *combinations(other, 2)], 0.95)
    edges |= {(row, stray): 0.7 if row in one else 0.3 for row in range(40)}
    columns = {"a": [7] * 40 + [55], "b": [140] + [0] * 19 + [195] + [0] * 20}
    assert solve(columns, edges) == sets([*one, stray], other)
    assert solve(columns, edges, such_that=BALANCED) == sets(one, [*other, stray])


@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize("such_that", [BALANCED, "max(a) = max(b)", "1 = 1"])
def test_tables_with_nothing_to_choose(count, such_that):
    columns = {name: pa.array(range(count), pa.int64()) for name in "ab"}
    assert solve(columns, {}, such_that=such_that) == sets(*zip(range(count)))
    equal = dict.fromkeys(combinations(range(count), 2), 1.0)
    assert len(solve(columns, equal, such_that=such_that)) == min(count, 1)


@pytest.mark.parametrize("seed", range(3))
def test_groups_are_connected_and_keep_the_rules(seed):
    cases = Cases(seed, count=25, largest=12, scores=[0.05, 0.3, 0.6, 0.9, 1])
    cases.columns |= {name: [cases.random.randrange(size) for _ in cases.rows] for name, size in (("w", 2), ("o", 6))}
    for members in cases.solve(such_that="sum(a) >= sum(b)", within="w", one_per="o"):
        assert len(cases.components(members)) == len(set(cases.values("w", members))) == 1
        assert len(set(cases.values("o", members))) == len(members)


class Ledger:
    """Entities that balance, with scores that overlap between true pairs and look-alikes."""

    def __init__(self, entities=250):
        rng = random.Random(0)
        self.entity = [number for number in range(entities) for _ in range(rng.choice([1, 1, 2, 2, 3]))]
        self.truth = partition_of(self.entity)
        a, b = [0] * len(self.entity), [0] * len(self.entity)
        for members in map(sorted, sorted(self.truth, key=min)):
            for row in members:
                cents = rng.randrange(1, 100_000)
                a[row] += cents
                b[rng.choice([other for other in members if other != row] or members)] += cents
        self.columns = {"a": a, "b": b, "shuffled": rng.sample(b, len(b))}
        self.edges = {
            (one, other): rng.uniform(0.3, 0.99) if self.entity[one] == self.entity[other] else rng.uniform(0.01, 0.6)
            for one in range(len(a))
            for other in range(one + 1, min(one + 3, len(a)))
        }

    def found(self, such_that, **options):
        return solve(self.columns, self.edges, such_that=such_that, **options)

    def exact(self, found):
        return len(found & self.truth) / len(self.truth)


LEDGER = Ledger()


@pytest.mark.parametrize(
    "such_that",
    [BALANCED, f"{BALANCED} AND sum(a) = sum(shuffled)", "abs(sum(a) - sum(b)) < 5", "round(sum(a)) = round(sum(b))"],
)
def test_a_ledger_comes_out_right(such_that):
    assert LEDGER.exact(LEDGER.found(None)) < 0.85
    assert LEDGER.exact(LEDGER.found(such_that)) > 0.98


def test_a_threshold_that_matches_nothing_is_no_verdict_on_the_constraint():
    assert LEDGER.exact(LEDGER.found(BALANCED, threshold=0.995)) > 0.95


@pytest.mark.parametrize("such_that", ["sum(a) = sum(shuffled)", "sum(0 * a) = sum(0 * b)"])
def test_a_useless_constraint_changes_nothing(such_that):
    assert LEDGER.found(such_that) == LEDGER.found(None)


def test_balances_propose_pairs_that_were_never_compared():
    def score(left, right):
        return np.where(np.take(LEDGER.entity, left) == np.take(LEDGER.entity, right), 0.2, 0)

    pairs = [tuple(sorted(members)) for members in LEDGER.truth if len(members) == 2 and min(members) % 3 == 0]
    edges = {pair: value for pair, value in LEDGER.edges.items() if not set(pair) & set().union(*pairs)}
    problem = problem_of(LEDGER.columns, edges, such_that=BALANCED)
    assert not sets(*pairs) & partition_of(group(problem).label)
    assert sets(*pairs) <= partition_of(group(replace(problem, score=score)).label)


def test_what_a_sample_teaches_serves_the_whole_table(monkeypatch):
    for module in (evidence, lessons):
        monkeypatch.setattr(module, "SEEDS", 100)
    assert LEDGER.exact(LEDGER.found(BALANCED)) > 0.98


def test_batches_and_threads_change_nothing(monkeypatch):
    expected = LEDGER.found(BALANCED)
    monkeypatch.setattr(search, "SEEDS_PER_BATCH", 50)
    monkeypatch.setattr(search, "SUBSETS_PER_BATCH", 512)
    monkeypatch.setattr(progress, "cores", lambda: 5)
    assert LEDGER.found(BALANCED) == expected
