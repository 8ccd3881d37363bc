import math
from itertools import combinations
from statistics import mean

import numpy as np
import pytest
from brute_force import BALANCED, THRESHOLD, Cases, partition_of, problem_of, sets, solve

from dedupsql import kernels
from dedupsql.errors import DedupError
from dedupsql.grouping import min_cut
from dedupsql.grouping.initial import initial_partition
from dedupsql.grouping.partition import group
from dedupsql.grouping.tree import grow, links, strongest_first

BENEFITS = {
    "maxpart": lambda cases, members: cases.balanced(members),
    "maxtup": lambda cases, members: cases.balanced(members) * len(members),
    "count(*) * count(*) / 7 - abs(sum(a) - sum(b))": lambda cases, members: (
        len(members) ** 2 / 7 - abs(sum(cases.values("a", members)) - sum(cases.values("b", members)))
    ),
}
TIED_SCORES = [0, 0.3, 0.5, 0.8, 1]


@pytest.mark.parametrize("objective", BENEFITS)
@pytest.mark.parametrize("split", ["weakest_link", "min_cut"])
def test_the_frontier_is_the_best_of_all_frontiers(objective, split):
    cases = Cases(seed=objective + split)
    found = cases.solve(such_that=BALANCED, objective=objective, split=split)
    splitter = cases.min_cut if split == "min_cut" else cases.split
    cases.assert_optimal(found, lambda members: BENEFITS[objective](cases, members), split=splitter)


@pytest.mark.parametrize("objective", BENEFITS)
def test_initial_groups_are_roots_even_where_no_edges_connect_them(objective):
    cases = Cases(seed=objective)
    cases.columns["part"] = [2 * part + (cases.random.random() < 0.2) for part in cases.columns["part"]]
    found = cases.solve(such_that=BALANCED, objective=objective, initial="PART")
    roots = partition_of(cases.columns["part"])
    cases.assert_optimal(found, lambda members: BENEFITS[objective](cases, members), roots)
    assert any(len(cases.components(members)) > 1 for members in found)


def test_rows_without_an_initial_group_stay_alone():
    edges = {(0, 1): 0.9, (2, 3): 0.9, (1, 2): 0.9}
    assert solve({"part": [7, 7, None, None]}, edges, initial="part") == sets([0, 1], [2], [3])


@pytest.mark.parametrize("split", ["weakest_link", "min_cut"])
def test_on_a_tie_a_group_stays_whole_if_its_weakest_link_reaches_the_threshold(split):
    cases = Cases(seed=1)

    def kept(members):
        if len(members) == 1 or cases.weakest_link(members) >= THRESHOLD:
            return {members}
        return set().union(*map(kept, cases.min_cut(members) if split == "min_cut" else cases.split(members)))

    tied_but_for_rounding = "sum(a * 0.1::DOUBLE + 0.7)"
    assert cases.solve(objective=tied_but_for_rounding, split=split) == set().union(*map(kept, cases.roots()))


def test_lemma_3_every_singly_linked_group_is_valid():
    cases = Cases(seed=2, scores=TIED_SCORES)
    problem = problem_of(cases.columns, cases.edges)
    groups = grow(strongest_first(links(problem.edges, problem.rules)), problem.rules).groups
    valid = sets(*map(groups.members, range(len(groups.starts))))
    for case in cases.cases:
        for threshold in TIED_SCORES:
            assert cases.components(case, threshold) <= valid


def test_closure_and_single_linkage_are_the_components_at_the_threshold():
    cases = Cases(seed=3, scores=TIED_SCORES)
    expected = {members for case in cases.cases for members in cases.components(case, THRESHOLD)}
    assert cases.solve(objective="closure") == expected
    assert partition_of(initial_partition(problem_of(cases.columns, cases.edges, initial="single_linkage"))) == expected


@pytest.mark.parametrize("scores", [None, TIED_SCORES])
def test_compact_sets_are_the_largest_components_that_are_cliques(scores):
    cases = Cases(seed=4, count=150, largest=5, scores=scores)
    compact = sets(*zip(cases.rows))
    for case in cases.cases:
        for level in (score for score in cases.inside(case).values() if score >= THRESHOLD):
            for members in cases.components(case, level):
                if all(cases.edges.get(pair, 0) >= level for pair in combinations(sorted(members), 2)):
                    compact.add(members)
    largest = {members for members in compact if not any(members < other for other in compact)}
    assert partition_of(initial_partition(problem_of(cases.columns, cases.edges, initial="compact_sets"))) == largest
    assert max(map(len, largest)) > 2


def test_repair_is_the_cheapest_frontier_that_satisfies_the_constraint_throughout():
    cases = Cases(seed=5)
    for case in cases.cases:  # so that each case has a repair
        cases.columns["b"][min(case)] += sum(cases.values("a", case)) - sum(cases.values("b", case))

    def benefit(members):
        values = cases.values("a", members)
        return -sum((value - mean(values)) ** 2 for value in values) - 0.5 if cases.balanced(members) else -math.inf

    found = cases.solve(such_that=BALANCED, objective="repair", cost="count(*) * var_pop(a) + 0.5", initial="part")
    cases.assert_optimal(found, benefit, cases.cases)
    assert all(map(cases.balanced, found))


def test_repair_says_when_there_is_none():
    with pytest.raises(DedupError, match=r"there is no repair\. No partition of rows 1, 2 into"):
        solve({"a": [1, 1, 2], "b": [1, 2, 2]}, {(1, 2): 0.9}, such_that=BALANCED, objective="repair")


def test_python_functions_give_what_sql_gives():
    cases = Cases(seed=6, count=20)

    def balanced(rows):
        return rows.a.sum() == rows.b.sum()

    in_sql = cases.solve(such_that=BALANCED, objective="maxtup", require="count(*) < 4")
    assert cases.solve(such_that=balanced, objective="maxtup", require=lambda rows: len(rows) < 4) == in_sql
    found = cases.solve(objective=lambda rows: len(rows) ** 1.5 * balanced(rows))
    cases.assert_optimal(found, lambda members: len(members) ** 1.5 * cases.balanced(members))


def test_python_functions_see_amounts_written_as_text_as_numbers():
    columns = {"id": ["0", "1"], "a": ["9.00", "100.00"], "zip": ["01234", "98052"]}

    def as_typed(rows):
        return rows.a.sum() == 109 and rows.id.tolist() == ["0", "1"] and rows.zip[0] == "01234"

    assert solve(columns, {(0, 1): 0.1}, such_that=as_typed, objective="maxpart") == sets([0, 1])


def test_set_constraints_give_the_best_frontier():
    cases = Cases(seed=7)
    for name in ("acm", "dblp"):
        cases.columns[name] = [cases.random.sample("pqr", cases.random.randint(0, 2)) for _ in cases.rows]

    def papers(name, members):
        return {paper for listed in cases.values(name, members) for paper in listed}

    def no_coauthors(members):
        return len(papers("acm", members)) == sum(map(len, cases.values("acm", members)))

    found = cases.solve(
        such_that="list_sort(list_distinct(flatten(list(acm)))) = list_sort(list_distinct(flatten(list(dblp))))",
        require="count(unnest(acm)) = count(DISTINCT unnest(acm))",
        objective="maxtup",
    )
    cases.assert_optimal(
        found,
        lambda group: (
            len(group) * (papers("acm", group) == papers("dblp", group)) if no_coauthors(group) else -math.inf
        ),
    )


@pytest.mark.parametrize("objective", ["maxpart", "maxtup"])
def test_greedy_dedup_is_within_the_square_root_of_the_best_packing(objective):
    cases = Cases(seed=objective, largest=9)
    rng = cases.random
    offered = [sets(*(rng.sample(sorted(case), rng.randint(1, len(case))) for _ in range(9))) for case in cases.cases]
    found = cases.solve(such_that=BALANCED, objective=objective, candidates=[c for some in offered for c in some])

    def best(rows, candidates):
        choices = [members for members in candidates if members <= rows and min(rows) in members]
        return max((BENEFITS[objective](cases, c) + best(rows - c, candidates) for c in choices), default=0)

    for case, candidates in zip(cases.cases, offered, strict=True):
        ours, candidates = {members for members in found if members & case}, candidates | sets(*zip(case))
        assert ours <= candidates
        total = sum(BENEFITS[objective](cases, members) for members in ours)
        assert total * math.sqrt(len(case)) >= best(case, candidates)


@pytest.mark.parametrize(("large", "groups"), [(1.9, sets([0], [1], [2], [3])), (2.1, sets(range(4)))])
def test_greedy_dedup_ranks_by_benefit_over_the_root_of_the_size(large, groups):
    assert solve({"a": [0] * 4}, {}, objective=f"if(count(*) = 4, {large}, 1)", candidates=[range(4)]) == groups


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "1 / (count(*) - 2)"}, "it is inf for rows 0, 1"),
        ({"objective": "-count(*)", "candidates": [[0, 1]]}, "the benefit of row 0 is negative"),
        ({"objective": "count(*)", "candidates": [[0, 9]]}, 'candidates: no row has the id "9"'),
        ({"objective": lambda rows: rows.a}, "returned a Series"),
    ],
)
def test_unusable_benefits_and_candidates_are_refused(options, message):
    with pytest.raises(DedupError, match=message):
        solve({"a": [1, 2]}, {(0, 1): 0.9}, **options)


def test_min_cut_refuses_a_component_that_is_too_large(monkeypatch):
    monkeypatch.setattr(min_cut, "MAX_WORK", 8)
    with pytest.raises(DedupError, match="too long on the component of rows 0, 1, 2"):
        solve({"a": [1] * 3}, dict.fromkeys(combinations(range(3), 2), 0.9), objective="count(*)", split="min_cut")


def test_weakest_link_and_ok_describe_each_group():
    cases = Cases(seed=8, scores=TIED_SCORES)
    grouping = group(problem_of(cases.columns, cases.edges, such_that=BALANCED, objective="maxtup", initial="part"))
    for members in partition_of(grouping.label):
        rows = list(members)
        np.testing.assert_equal(grouping.weakest_link[rows], cases.weakest_link(members) if rows[1:] else np.nan)
        np.testing.assert_equal(grouping.ok[rows], cases.balanced(members))


def test_same_is_a_link_of_one_and_unconnected_rows_are_scored_when_they_can_be():
    columns, edges = {"part": [1, 1, 2, 2, 2]}, {(2, 3): 0.9}
    problem = problem_of(columns, edges, objective="pow(count(*), 2)", initial="part", same=[[0, 1]])
    assert group(problem).weakest_link.tolist() == [1, 1, 0, 0, 0]
    object.__setattr__(problem, "score", lambda left, right: (left + right) / 100)
    assert group(problem).weakest_link.tolist() == [1, 1, 0.07, 0.07, 0.07]


def test_the_order_of_tied_edges_does_not_matter():
    cases = Cases(seed=9, scores=TIED_SCORES)
    problem = problem_of(cases.columns, cases.edges, such_that=BALANCED, objective="maxpart")
    expected = partition_of(group(problem).label)
    object.__setattr__(problem, "edges", problem.edges.where(slice(None, None, -1)))
    assert partition_of(group(problem).label) == expected


@pytest.mark.parametrize("split", ["weakest_link", "min_cut"])
def test_a_chain_far_deeper_than_the_stack(split):
    count, balanced = 10_000, 7_000
    columns = {"a": [1] * count, "b": [balanced] + [0] * (count - 1)}
    edges = {(row, row + 1): 0.4 - row / 1e6 for row in range(count - 1)}
    found = solve(columns, edges, such_that=BALANCED, objective="maxpart", split=split)
    assert found == sets(range(balanced), *zip(range(balanced, count)))


@pytest.mark.parametrize("rows", [0, 1, 3])
@pytest.mark.parametrize("objective", ["evidence", "closure", "maxpart", "repair"])
def test_no_edges_or_no_rows(rows, objective):
    columns = {name: np.ones(rows) for name in "ab"}
    options = {"such_that": BALANCED, "require": "count(*) < 3", "split": "min_cut", "one_per": "a", "within": "b"}
    assert solve(columns, {}, objective=objective, **options) == sets(*zip(range(rows)))


@pytest.mark.parametrize(
    "options", [{"split": "min_cut"}, {"one_per": "b"}, {"candidates": [[0, 1], [1, 2], [4, 5, 6]]}]
)
def test_kernels_answer_the_same_compiled(options, monkeypatch):
    cases = Cases(seed=10, scores=TIED_SCORES)
    problem = problem_of(cases.columns, cases.edges, such_that=BALANCED, objective="maxtup", **options)
    monkeypatch.setattr(kernels, "_compiled", {})
    monkeypatch.setattr(kernels, "INTERPRETED_STEPS", math.inf)
    interpreted = group(problem)
    monkeypatch.undo()
    monkeypatch.setattr(kernels, "INTERPRETED_STEPS", -1)
    np.testing.assert_equal(group(problem), interpreted)
