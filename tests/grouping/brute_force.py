"""Slow and obvious twins of grouping, and random cases to hold it against them. Groups are frozensets of rows."""

import random
from itertools import combinations, product

import pyarrow as pa

from dedupsql.grouping.given import given_edges
from dedupsql.grouping.partition import group
from dedupsql.grouping.problem import Problem
from dedupsql.grouping.rules import build_rules, named_columns
from dedupsql.options import Options
from dedupsql.sources.shred import shred

THRESHOLD = 0.5
BALANCED = "sum(a) = sum(b)"


def problem_of(columns, edges, threshold=THRESHOLD, **given):
    """Rows are known by their numbers, `edges` maps pairs to scores, and sets of rows are lists of lists."""
    rows = pa.table(columns)
    ids = pa.array([str(row) for row in range(len(rows))], pa.large_string())
    for name in given.keys() & {"same", "different", "candidates"}:
        pairs = [(number, row) for number, members in enumerate(given[name]) for row in members]
        given[name] = pa.table({"set_id": [pair[0] for pair in pairs], "id": [pair[1] for pair in pairs]})
    options = Options.of(id="id", **given)
    named_columns(options, shred(rows))
    table = pa.table({"id_a": [a for a, _ in edges], "id_b": [b for _, b in edges], "score": list(edges.values())})
    return Problem(rows, ids, options, build_rules(rows, ids, options), given_edges(table, ids), threshold)


def solve(columns, edges, **options):
    return partition_of(group(problem_of(columns, edges, **options)).label)


def partition_of(labels):
    groups = {}
    for row, label in enumerate(labels):
        groups.setdefault(label, set()).add(row)
    return sets(*groups.values())


def sets(*groups):
    return {frozenset(members) for members in groups}


class Cases:
    """Many small random cases side by side in one table, so that one run solves them all."""

    def __init__(self, seed, count=60, largest=7, scores=None):
        self.random = rng = random.Random(seed)
        self.cases, self.edges, rows = [], {}, 0
        for _ in range(count):
            case = range(rows, rows := rows + rng.randint(1, largest))
            density = rng.choice([0.3, 0.6, 1])
            for pair in combinations(case, 2):
                if rng.random() < density:
                    self.edges[pair] = rng.choice(scores) if scores else rng.uniform(0.01, 1)
            self.cases.append(frozenset(case))
        self.rows = frozenset(range(rows))
        self.columns = {name: [rng.randint(0, 2) for _ in range(rows)] for name in "ab"}
        self.columns["part"] = [number for number, case in enumerate(self.cases) for _ in case]

    def solve(self, **options):
        return solve(self.columns, self.edges, **options)

    def values(self, column, members):
        return [self.columns[column][row] for row in sorted(members)]

    def balanced(self, members):
        return sum(self.values("a", members)) == sum(self.values("b", members))

    def inside(self, members):
        return {pair: self.edges[pair] for pair in combinations(sorted(members), 2) if self.edges.get(pair)}

    def components(self, members, threshold=0.0):
        found = {row: frozenset([row]) for row in members}
        for (a, b), score in self.inside(members).items():
            if score >= threshold:
                found |= dict.fromkeys(found[a] | found[b], found[a] | found[b])
        return set(found.values())

    def roots(self):
        return [root for case in self.cases for root in self.components(case)]

    def weakest_link(self, members):
        scores = self.inside(members).values()
        return max((score for score in scores if len(self.components(members, score)) == 1), default=0)

    def split(self, members):
        """The paper's definition: raise the threshold until the group falls apart."""
        return self.components(members, self.weakest_link(members) + 1e-12)

    def min_cut(self, members):
        edges = self.inside(members)
        sides = (frozenset(side) for size in range(1, len(members)) for side in combinations(members, size))
        side = min(sides, key=lambda side: sum(score for (a, b), score in edges.items() if (a in side) != (b in side)))
        return {side, members - side}

    def frontiers(self, members, split=None):
        found = [[members]]
        if len(members) > 1:
            below = [self.frontiers(part, split) for part in (split or self.split)(members)]
            found += [[part for frontier in choice for part in frontier] for choice in product(*below)]
        return found

    def assert_optimal(self, found, benefit, roots=None, split=None):
        for root in roots or self.roots():
            frontiers = self.frontiers(root, split)
            ours = {members for members in found if members & root}
            assert ours in [set(frontier) for frontier in frontiers]
            best = max(sum(map(benefit, frontier)) for frontier in frontiers)
            assert sum(map(benefit, ours)) >= best - 1e-9
