"""The rows as a graph. Rows that are never parted, being equal or named by `same`, are one node."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, distinct_pairs, offsets_of, pair_keys, ranges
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


class Graph:
    def __init__(self, problem: Problem, by_text: Ints) -> None:
        self._problem, rules, edges = problem, problem.rules, problem.edges
        bond = link(edges.where(np.flatnonzero(edges.score >= 1)), 1, rules)
        self.node_of_row: Ints = (np.cumsum(np.bincount(bond) > 0, dtype=np.int32) - 1)[bond]
        self.rows = Listed.of_labels(self.node_of_row)
        self.first_row = self.rows.firsts
        self.block = rules.block[self.first_row]
        carried = self.rows.through(Listed(rules.marks, rules.mark_offsets))
        self.marks = Marks(carried.offsets, carried.members)
        in_large = (np.bincount(by_text[self.first_row]) > SMALL_GROUP)[by_text]
        self.edges = self._between_nodes((edges.score > 0) | in_large[edges.left] | in_large[edges.right])

    def compared(self, nodes: Bools, ends: np.ufunc) -> Edges:
        """The pairs that matching compared, of which either end or both (`ends`) are among these nodes."""
        rows, edges = nodes[self.node_of_row], self._problem.edges
        return self._between_nodes(ends(rows[edges.left], rows[edges.right]))

    def scored(self, left: Ints, right: Ints) -> Edges:
        """These pairs with their scores, however low. Where the user gave the edges, other pairs score 0."""
        score = self._problem.score
        if score is None or not len(left):
            return Edges(left, right, np.zeros(len(left)))
        return Edges(left, right, score(self.first_row[left], self.first_row[right]))

    def unknown(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """Those of the pairs that have no score above 0 yet."""
        left, right = distinct_pairs(left, right)
        known = np.sort(pair_keys(self.edges.left, self.edges.right)[self.edges.score > 0])
        keys = pair_keys(left, right)
        is_new = np.searchsorted(known, keys) == np.searchsorted(known, keys, side="right")
        return left[is_new], right[is_new]

    def add(self, edges: Edges) -> None:
        """Each pair replaces its edge of 0, if it had one."""
        edges, old = edges.where(edges.score > 0), self.edges
        kept = old.score > 0
        kept[~kept] = ~np.isin(pair_keys(old.left[~kept], old.right[~kept]), pair_keys(edges.left, edges.right))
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

    def _between_nodes(self, chosen: Bools) -> Edges:
        left, right, score = self._problem.edges.where(np.flatnonzero(chosen))
        left, right = self.node_of_row[left], self.node_of_row[right]
        return Edges(left, right, score).where((left != right) & (self.block[left] == self.block[right]))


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
