import math
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
from brute_force import BALANCED, THRESHOLD, Cases, problem_of, sets, solve

import dedupsql
from dedupsql.errors import DedupError
from dedupsql.grouping.given import given_edges
from dedupsql.grouping.rules import MAX_EXAMPLES, allowed, examples, named_columns
from dedupsql.options import Options
from dedupsql.sources.shred import shred

REQUIRE = "count(*) <= 3 AND sum(a) <= 4"
STRONG_PAIR = {(0, 1): 0.9}


class RuledCases(Cases):
    def __init__(self, seed):
        super().__init__(seed, count=80, scores=[0, 0.2, 0.4, 0.6, 0.7, 0.9, 1])
        rng = self.random
        self.columns["region"] = [rng.choice([None, None, None, None, "north"]) for _ in self.rows]
        for name in ("source", "desk"):
            self.columns[name] = [rng.choice([None, None, None, 1, 2]) for _ in self.rows]
        large = [sorted(case) for case in self.cases if len(case) > 2]
        self.different = [rng.sample(case, rng.randint(2, 3)) for case in large[::2]]
        self.same = [pair for case in large if self.may_share(pair := rng.sample(case, 2))]
        self.rules = {"within": "region", "one_per": ["source", "desk"], "same": self.same, "different": self.different}

    def may_share(self, members):
        held = [[value for value in self.values(name, members) if value] for name in ("source", "desk")]
        return (
            len(set(self.values("region", members))) == 1
            and all(len(values) == len(set(values)) for values in held)
            and all(len(set(members) & set(apart)) <= 1 for apart in self.different)
        )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"such_that": BALANCED},
        {"such_that": BALANCED, "initial": "compact_sets"},
        {"objective": "closure"},
        {"objective": "closure", "split": "min_cut"},
        {"objective": "maxpart", "such_that": BALANCED},
        {"objective": "maxtup", "such_that": BALANCED, "initial": "part"},
        {"objective": "maxtup", "such_that": BALANCED, "initial": "single_linkage"},
        {"objective": "repair", "such_that": "count(*) > 0", "cost": "sqrt(count(*))"},
        {"objective": "pow(count(*), 2)", "initial": "b"},
        {"objective": "pow(count(*), 2)", "split": "min_cut"},
        {"objective": "pow(count(*), 2)", "candidates": None},
    ],
    ids=lambda options: ", ".join(f"{name}={value}" for name, value in options.items()),
)
@pytest.mark.parametrize("require", [None, REQUIRE])
def test_hard_rules_hold_under_every_objective(options, require):
    cases = RuledCases(seed=f"{options}{require}")
    if "candidates" in options:
        options = options | {
            "candidates": [c for case in cases.cases for n in (2, 3, 4) for c in combinations(case, n)]
        }
    found = cases.solve(require=require, **cases.rules, **options)
    assert all(map(cases.may_share, found))
    assert all(any(members >= set(pair) for members in found) for pair in cases.same)
    assert sum(len(members) > 1 for members in found) > len(cases.same)
    if require:
        assert all(len(members) <= 3 and sum(cases.values("a", members)) <= 4 for members in found)


def test_require_leaves_the_best_of_the_frontiers_that_keep_it():
    cases = Cases(seed=1)
    found = cases.solve(such_that=BALANCED, objective="maxtup", require="count(*) <> 3")
    cases.assert_optimal(
        found, lambda members: -math.inf if len(members) == 3 else len(members) * cases.balanced(members)
    )


def test_require_cuts_a_group_from_text_no_further_than_it_must():
    cases = Cases(seed=2)

    def kept(members):
        return {members} if len(members) <= 3 else set().union(*map(kept, cases.split(members)))

    expected = set().union(*(kept(members) for case in cases.cases for members in cases.components(case, THRESHOLD)))
    assert cases.solve(objective="closure", require="count(*) <= 3") == expected


@pytest.mark.parametrize("such_that", [None, "sum(amount) = 0"])
def test_equal_rows_are_parted_no_further_than_require_says(such_that):
    passports = [number % 5 for number in range(60)]
    rows = pa.table({"name": ["Ann Lee"] * 60, "passport": passports, "amount": [1] * 60})
    result = dedupsql.dedup(rows, match="name", such_that=such_that, require="count(DISTINCT passport) = 1")
    assert result.rows.to_arrow_table()["group_id"].to_pylist() == [passport + 1 for passport in passports]


def test_parts_join_again_past_the_row_that_breaks_require():
    edges = {(0, 1): 0.9, (0, 2): 0.8, (1, 2): 0.7}
    assert solve({"a": [1, 9, 1]}, edges, require="sum(a) < 5") == sets([0, 2], [1])


@pytest.mark.parametrize(
    ("such_that", "message"), [("sum(b) = 1", '"x" is no amount'), ("max(b) > sum(a)", "cannot compute")]
)
def test_types_are_checked_before_matching(such_that, message):
    with pytest.raises(DedupError, match=message):
        dedupsql.pairs(pa.table({"name": ["Al", "Bo"], "a": [1, 2], "b": ["1", "x"]}), such_that=such_that)


def test_a_refused_link_does_not_keep_weaker_links_from_joining():
    edges = {(0, 1): 0.9, (1, 2): 0.8, (2, 3): 0.7}
    assert solve({"source": list("abab")}, edges, objective="closure", one_per="source") == sets([0, 1], [2, 3])


def test_rows_that_break_require_as_a_same_set_may_keep_it_in_a_larger_group():
    columns, rules = {"a": [1, 1, 0], "b": [0, 0, 2]}, {"same": [[0, 1]], "require": BALANCED}
    assert solve(columns, {(1, 2): 0.2}, objective="count(*)", **rules) == sets(range(3))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"within": "a"}, 'rows 0, 2 must be together, but they differ in the within column "a"'),
        ({"one_per": "b"}, 'rows 1, 2 must be together, but they share a value of the one_per column "b"'),
        ({"different": [[3, 2, 0]]}, "rows 0, 2 must be together, but they are in one set of different"),
        ({"require": "count(*) < 3"}, "rows 0, 1, 2 must be together, but they break require"),
        ({"require": "count(*) < 3", "objective": "count(*)"}, "rows 0, 1, 2 must be together, but they break require"),
        ({"require": "count(*) < 3", "objective": "count(*)", "candidates": [[0, 3]]}, "rows 0, 1, 2 must be together"),
    ],
)
def test_contradictions_name_the_rows(rules, message):
    with pytest.raises(DedupError, match=message):
        solve({"a": [1, 1, None, 1], "b": [None, 5, 5, 6]}, {(2, 3): 0.9}, same=[[0, 1], [1, 2]], **rules)


@pytest.mark.parametrize(
    ("values", "rule", "together"),
    [
        ([[1, 2], [1, 2]], {"within": "x"}, True),
        ([[1, 2], [1]], {"within": "x"}, False),
        ([{"y": 1, "z": 1}, {"y": 1, "z": 2}], {"within": "x/y"}, True),
        ([{"y": 1, "z": 1}, {"y": None, "z": 1}], {"within": "x/y"}, False),
        ([[1, 1], [2]], {"one_per": "x"}, True),
        ([[1, 2], [2, 3]], {"one_per": "x"}, False),
        ([{"y": 1}, {"y": 1}], {"one_per": "x"}, False),
        ([None, None], {"one_per": "x", "within": "x"}, True),
        (pa.array(["p", "q"]).dictionary_encode(), {"within": "x"}, False),
    ],
)
def test_rules_on_columns_of_any_type(values, rule, together):
    assert (solve({"x": values}, STRONG_PAIR, **rule) == sets([0, 1])) == together


def test_absent_ids_are_counted_and_skipped():
    problem = problem_of({"a": [1, 2, 3]}, {}, same=[[0, 2, 7], [7, 8]], different=[[1, 9]])
    assert (problem.rules.together.tolist(), problem.rules.skipped_ids) == ([0, 1, 0], 3)


def test_allowed_pairs_are_those_whose_same_sets_may_share_a_group():
    cases = RuledCases(seed=3)
    bound = {row: set(pair) for pair in cases.same for row in pair}
    pairs = [pair for case in cases.cases for pair in combinations(case, 2)]
    found = allowed(problem_of(cases.columns, {}, **cases.rules).rules, *np.array(pairs).T)
    assert found.tolist() == [cases.may_share(bound.get(a, {a}) | bound.get(b, {b})) for a, b in pairs]


def test_examples_are_the_pairs_that_same_and_different_imply():
    problem = problem_of({"a": [0] * 6}, {}, same=[[4, 1], [1, 2]], different=[[5, 0, 1]])
    found = set(zip(*examples(problem.rules, problem.options, problem.ids), strict=True))
    assert found == {(1, 2, True), (1, 4, True), (2, 4, True), (0, 1, False), (0, 5, False), (1, 5, False)}


def test_examples_are_bounded():
    problem = problem_of({"a": [0] * 20_000}, {}, same=[range(10_000)], different=[range(10_000, 20_000)])
    assert MAX_EXAMPLES / 2 < len(examples(problem.rules, problem.options, problem.ids).match) <= MAX_EXAMPLES


def test_given_edges_hold_each_pair_once_with_its_best_score():
    table = pa.table({"ID_A": [2, 1, 3, 3], "id_b": ["1", "2", "3", "1"], "score": ["0.4", "0.6", "1", "0"]})
    assert list(zip(*given_edges(table, pa.array(["1", "2", "3"])), strict=True)) == [(0, 1, 0.6), (0, 2, 0)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": [87]}, "the pair a, b has the score 87"),
        ({"score": ["high"]}, "has the score high"),
        ({"score": [math.nan]}, "has the score nan"),
        ({"score": [None]}, "has no score"),
        ({"id_b": ["z"]}, 'no row has the id "z"'),
        ({"score": None, "scores": [1]}, 'there is no column "score". Did you mean "scores"'),
    ],
)
def test_bad_edges_are_refused(change, message):
    columns = {"id_a": ["a"], "id_b": ["b"], "score": [1]} | change
    with pytest.raises(DedupError, match=message):
        given_edges(pa.table({name: values for name, values in columns.items() if values}), pa.array(["a", "b"]))


ROOT = shred(pa.table({"Name": ["n"], "Fee": [1], "city": ["c"], "disc": [{"tracks": [{"length": 1}], "year": 2}]}))


def test_named_columns_are_resolved_paths():
    options = Options.of(such_that='sum(fee) = sum("DISC/tracks/length")', objective="max(disc.year)", within="CITY")
    assert set(named_columns(options, ROOT)) == {"city", "Fee", "disc/tracks/length", "disc/year"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "cty"}, 'within: there is no column "cty". Did you mean "city"'),
        ({"initial": "compact_set"}, 'Did you mean "compact_sets"'),
        ({"objective": "maxprat"}, 'Did you mean "maxpart"'),
        ({"split": "mincut"}, 'Did you mean "min_cut"'),
        ({"objective": "maxtup"}, "no constraint to satisfy"),
        ({"cost": "count(*)"}, "only the objective repair has a cost"),
        ({"objective": "closure", "candidates": "given"}, "closure cannot choose among them"),
        ({"same": "given"}, "Name the key column with the option id"),
        ({"such_that": ["sum(fee) = 1"]}, "neither SQL text nor a function"),
    ],
)
def test_mistakes_in_options_are_found_before_matching(options, message):
    with pytest.raises(DedupError, match=message):
        named_columns(Options.of(**options), ROOT)
