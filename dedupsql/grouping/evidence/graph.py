"""The rows as a graph. Rows that are never parted, being equal or named by `same`, are one node."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, firsts_of, is_among, offsets_of, pair_keys, ranges
from dedupsql.edges import Edges
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Problem
from dedupsql.kernels import kernel
from dedupsql.matching.scorer import log_odds

SMALL_GROUP = 3  # up to this size, a pair under the floor says no more than a pair that was never compared


class Links(NamedTuple):
    """Node i was compared with node[offsets[i]:offsets[i + 1]], and these are the log-odds of a match."""

    offsets: Ints
    node: Ints
    odds: Floats  # minus infinity for a score of 0


class Marks(NamedTuple):
    """Node i carries marks[offsets[i]:offsets[i + 1]]. Nodes that share one are never grouped."""

    offsets: Ints
    marks: Ints


class Start(NamedTuple):
    """For each row, the first row of its node, and that of its group by text alone."""

    node: Ints
    group: Ints

    @staticmethod
    def of(problem: Problem) -> "Start":
        edges, rules = problem.edges, problem.rules
        bonds = edges.where(np.flatnonzero(edges.score >= 1))
        return Start(firsts_of(link(bonds, 1, rules)), firsts_of(link(edges, problem.threshold, rules)))


class Graph:
    """Nodes are in the order of their first rows. With `kept`, it holds only those rows, which are whole groups."""

    def __init__(self, problem: Problem, start: Start, kept: Bools | None = None) -> None:
        self._problem, rules, edges = problem, problem.rules, problem.edges
        rows = np.arange(len(start.node), dtype=np.int32)
        is_first = start.node == rows
        if kept is not None:
            rows, is_first = rows[kept], is_first & kept
            edges = edges.where(np.flatnonzero(kept[edges.left] & kept[edges.right]))
        self.node_of_row: Ints = (np.cumsum(is_first, dtype=np.int32) - 1)[start.node]
        places, offsets = Listed.of_labels(self.node_of_row[rows])
        self.rows = Listed(rows[places], offsets)
        self.first_row = self.rows.firsts
        self.labels: Ints = self.node_of_row[start.group[self.first_row]]  # the groups by text alone
        self.block = rules.block[self.first_row]
        carried = self.rows.through(Listed(rules.marks, rules.mark_offsets))
        self.marks = Marks(carried.offsets, carried.members)
        self.compared = self.between_nodes(edges)
        (left, right, score), in_large = self.compared, (np.bincount(self.labels) > SMALL_GROUP)[self.labels]
        self.edges = self.compared.where(np.flatnonzero((score > 0) | in_large[left] | in_large[right]))

    def between_nodes(self, edges: Edges) -> Edges:
        """From edges between rows."""
        left, right = self.node_of_row[edges.left], self.node_of_row[edges.right]
        are_two = (left != right) & (self.block[left] == self.block[right])
        return Edges(left, right, edges.score).where(np.flatnonzero(are_two))

    def scored(self, left: Ints, right: Ints) -> Edges:
        """These pairs with their scores, however low. Where the user gave the edges, other pairs score 0."""
        score = self._problem.score
        if score is None or not len(left):
            return Edges(left, right, np.zeros(len(left)))
        return Edges(left, right, score(self.first_row[left], self.first_row[right]))

    def is_unknown(self, left: Ints, right: Ints) -> Bools:
        """Whether each pair has no score above 0 yet."""
        return ~is_among(pair_keys(left, right), pair_keys(self.edges.left, self.edges.right)[self.edges.score > 0])

    def add(self, edges: Edges) -> None:
        """Each pair replaces its edge of 0, if it had one."""
        edges, old = edges.where(edges.score > 0), self.edges
        kept = old.score > 0
        kept[~kept] = ~is_among(pair_keys(old.left[~kept], old.right[~kept]), pair_keys(edges.left, edges.right))
        self.edges = Edges.joined([old.where(kept), edges])

    def odds(self, scores: Floats) -> Floats:
        """The text's own log-odds, which are 0 at the threshold."""
        return np.where(scores > 0, log_odds(scores) - log_odds(self._problem.threshold), -np.inf)

    def links(self) -> Links:
        left, right, score = self.edges
        offsets = offsets_of(
            np.bincount(left, minlength=len(self.block)) + np.bincount(right, minlength=len(self.block))
        )
        return Links(offsets, *kernel(_both_ways, 4 * len(left))(left, right, self.odds(score), offsets))


def links_from(links: Links, nodes: Ints) -> tuple[Ints, Ints, Floats]:
    """Both ends and the log-odds of each link of these nodes."""
    counts = links.offsets[nodes + 1] - links.offsets[nodes]
    places = ranges(links.offsets[nodes], counts)
    return np.repeat(nodes, counts), links.node[places], links.odds[places]


def _both_ways(left: Ints, right: Ints, odds: Floats, offsets: Ints) -> tuple[Ints, Floats]:
    nodes, values, free = np.empty(2 * len(left), np.int32), np.empty(2 * len(left)), offsets.copy()
    for edge in range(len(left)):
        for one, other in ((left[edge], right[edge]), (right[edge], left[edge])):
            nodes[free[one]], values[free[one]] = other, odds[edge]
            free[one] += 1
    return nodes, values
