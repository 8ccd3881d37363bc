"""The rows as a graph. Rows that are never parted, being equal or named by `same`, are one node."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Ints, offsets_of, ranges
from dedupsql.edges import Edges
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Problem
from dedupsql.kernels import kernel


class Nodes(NamedTuple):
    of_row: Ints
    rows: Listed
    first_row: Ints
    block: Ints
    mark_offsets: Ints
    marks: Ints

    def edges(self, edges: Edges) -> Edges:
        """The same edges between nodes, if they lead from one to another of the same block."""
        left, right = self.of_row[edges.left], self.of_row[edges.right]
        return Edges(left, right, edges.score).where((left != right) & (self.block[left] == self.block[right]))


class Neighbours(NamedTuple):
    """Node i was compared with node[offsets[i]:offsets[i + 1]], through these edges."""

    offsets: Ints
    node: Ints
    edge: Ints


def nodes_of(problem: Problem) -> Nodes:
    rules = problem.rules
    of_row = renumbered(link(problem.edges.where(problem.edges.score >= 1), 1, rules))
    rows = Listed.of_labels(of_row)
    first_row, marks = rows.members[rows.offsets[:-1]], np.diff(rules.mark_offsets)[rows.members]
    carried = rules.marks[ranges(rules.mark_offsets[rows.members], marks)]
    return Nodes(of_row, rows, first_row, rules.block[first_row], offsets_of(marks)[rows.offsets], carried)


def renumbered(labels: Ints) -> Ints:
    """From 0 and without a gap, in the same order."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def neighbours_of(edges: Edges, count: int) -> Neighbours:
    offsets = offsets_of(np.bincount(edges.left, minlength=count) + np.bincount(edges.right, minlength=count))
    return Neighbours(offsets, *kernel(_both_ways, 4 * len(edges.left))(edges.left, edges.right, offsets))


def _both_ways(left: Ints, right: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    node, edge, free = np.empty(2 * len(left), np.int32), np.empty(2 * len(left), np.int32), offsets.copy()
    for number in range(len(left)):
        for one, other in ((left[number], right[number]), (right[number], left[number])):
            node[free[one]], edge[free[one]] = other, number
            free[one] += 1
    return node, edge
