"""The fast parts of the objective `evidence`, against slow and obvious twins."""

from itertools import combinations

import numpy as np
import pytest
from brute_force import partition_of, problem_of

from dedupsql.arrays import offsets_of
from dedupsql.grouping.constraint import constraint_of
from dedupsql.grouping.evidence import calibration
from dedupsql.grouping.evidence.conditions import Evaluated, Summed, conditions_of
from dedupsql.grouping.evidence.exact import TREE_SHARE, UNLINKED, Gains, best_partitions
from dedupsql.grouping.evidence.families import Listed, Subsets
from dedupsql.grouping.evidence.graph import Links, Marks
from dedupsql.kernels import kernel


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        for place, part in enumerate([*rest, ()]):
            yield [(items[0], *part), *rest[:place], *rest[place + 1 :]]


@pytest.mark.parametrize("steps", [0, 10**9], ids=["interpreted", "compiled"])
@pytest.mark.parametrize("seed", range(12))
def test_a_window_gets_the_best_of_all_partitions(seed, steps):
    rng, width = np.random.default_rng(seed), 2 + seed % 6
    odds = np.triu(rng.normal(0, 3, (width, width)), 1)
    odds[np.triu(rng.random(odds.shape) < 0.3, 1)] = -np.inf
    odds, mark = odds + odds.T, rng.integers(0, 3 * width, width, np.int32)
    gain = rng.normal(0, 2, (1 << width) - 1)

    def worth(part):
        reached, tree = {part[0]}, 0
        while len(reached) < len(part):
            link, node = max((odds[one, other], other) for one in reached for other in set(part) - reached)
            reached, tree = reached | {node}, tree + link
        mean = np.mean([max(odds[pair], UNLINKED) for pair in combinations(part, 2)] or [0])
        text = TREE_SHARE * tree + (1 - TREE_SHARE) * (len(part) - 1) * mean
        return text + gain[sum(1 << node for node in part) - 1] if len(set(mark[list(part)])) == len(part) else -np.inf

    one, other = np.nonzero(~np.eye(width, dtype=bool))
    links = Links(offsets_of(np.bincount(one)), other.astype(np.int32), odds[one, other])
    gains = Gains(gain.reshape(1, 1, -1), np.zeros((1, 1, len(gain)), bool), np.zeros((1, 2)))
    nodes = np.arange(width, dtype=np.int32)
    solve = kernel(best_partitions, steps) if steps else best_partitions
    units = Listed.of_table(nodes[:, None])
    improvement, leader = solve(units, nodes, width, links, Marks(np.arange(width + 1), mark), gains)

    best = max(sum(map(worth, parts)) for parts in partitions(range(width)))
    assert sum(worth(tuple(part)) for part in partition_of(leader)) == pytest.approx(best)
    assert improvement[0] == pytest.approx(best - sum(worth((node,)) for node in range(width)))


@pytest.mark.parametrize(
    ("such_that", "kind"),
    [
        ("sum(a) = sum(b)", Summed),
        ("sum(a - b) < 0", Summed),
        ("-sum(a) + 0.2 * count(*) >= coalesce(sum(b), 0) / 2", Summed),
        ("abs(sum(a) - sum(b)) <= 0.5 * sum(a)", Summed),
        ("sum(a) / sum(b) BETWEEN 0.5 AND 1", Summed),
        ("count(*) FILTER (a > 0.1) > count(*) FILTER (b > 0.1)", Summed),
        ("sum(DISTINCT a) = sum(b)", Evaluated),
        ("sum(a) <> sum(b)", Evaluated),
        ("max(a) = max(b) OR count(*) = 3", Evaluated),
    ],
)
def test_conditions_read_subsets_as_duckdb_does(such_that, kind):
    rng, rows = np.random.default_rng(0), 60
    columns = {name: rng.integers(-1, 5, rows) / 10 for name in "ab"}
    constraint = constraint_of(problem_of(columns, {}, such_that=such_that))
    nodes = Listed.of_labels(np.arange(rows) % 48)
    (condition,) = conditions_of(constraint, nodes)
    subsets = Subsets(Listed.of_labels(np.arange(48) % 40), 4)
    expected = constraint.holds(subsets.listed().through(nodes).groups())
    assert isinstance(condition, kind)
    assert 0 < expected.mean() < 1
    assert condition.read(subsets).holds.tolist() == expected.tolist()


def test_calibration_recovers_the_true_odds_and_rises():
    rng = np.random.default_rng(0)
    odds = rng.uniform(-12, 8, 200_000)
    values = calibration.fitted(odds, rng.logistic(size=len(odds)) < odds / 2 - 1)
    assert np.all(np.diff(values) >= 0)
    assert np.interp([3, 6], calibration.KNOTS, values) == pytest.approx([0.5, 2], abs=0.1)
