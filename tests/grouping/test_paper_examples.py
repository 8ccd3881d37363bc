"""The worked examples of Chaudhuri et al., "Leveraging Aggregate Constraints for Deduplication"."""

from itertools import combinations

import numpy as np
import pytest
from brute_force import problem_of, sets, solve

from dedupsql.grouping.constraint import constraint_of
from dedupsql.grouping.groups import Groups
from dedupsql.grouping.tree import grow, links, strongest_first

JOHN_DOE, J_DOE, ALICE_JONES, A_JONES, JONES = range(5)
MEMBERS = {"stored": [100, 40, 40, 20, 20], "derived": [130, 10, 60, 10, 10]}
SIMILARITY = dict.fromkeys(combinations(range(5), 2), 0.1) | {
    (JOHN_DOE, J_DOE): 0.8,
    (ALICE_JONES, A_JONES): 0.8,
    (A_JONES, JONES): 0.7,
    (ALICE_JONES, JONES): 0.6,
}
FEES = "sum(stored) = sum(derived)"
GROUP_ID_1, GROUP_ID_2 = (Groups.of_labels(np.array(labels)) for labels in ([1, 1, 2, 2, 2], [1, 1, 2, 2, 3]))


def test_example_2_only_the_first_partition_is_a_repair():
    constraint = constraint_of(problem_of(MEMBERS, SIMILARITY, such_that=FEES))
    assert constraint.holds(GROUP_ID_1).tolist() == [True, True]
    assert constraint.holds(GROUP_ID_2).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("benefit", "first", "second"),
    [(f"({FEES})::INT", 2, 1), (f"if({FEES}, count(*), 0)", 5, 2)],
    ids=["example 5, maxpart", "example 6, maxtup"],
)
def test_benefits_of_the_two_partitions(benefit, first, second):
    expression = constraint_of(problem_of(MEMBERS, SIMILARITY, objective=benefit), "objective")
    assert (expression.numbers(GROUP_ID_1).sum(), expression.numbers(GROUP_ID_2).sum()) == (first, second)


def test_example_7_the_valid_groups():
    problem = problem_of(MEMBERS, SIMILARITY)
    groups = grow(strongest_first(links(problem.edges, problem.rules)), problem.rules).groups
    joined = sets(range(5), [JOHN_DOE, J_DOE], [ALICE_JONES, A_JONES, JONES], [ALICE_JONES, A_JONES])
    assert sets(*map(groups.members, range(len(groups.starts)))) == joined | sets(*zip(range(5)))


@pytest.mark.parametrize("objective", ["maxpart", "maxtup", "repair"])
def test_figure_8_the_optimum_is_the_first_partition(objective):
    found = solve(MEMBERS, SIMILARITY, such_that=FEES, objective=objective)
    assert found == sets([JOHN_DOE, J_DOE], [ALICE_JONES, A_JONES, JONES])


@pytest.mark.parametrize(("derived", "groups"), [([130, 10], sets([0, 1])), ([100, 10], sets([0], [1]))])
def test_figures_1_and_2_the_fees_decide(derived, groups):
    assert (
        solve({"stored": [100, 40], "derived": derived}, {(0, 1): 0.8}, such_that=FEES, objective="maxpart") == groups
    )
