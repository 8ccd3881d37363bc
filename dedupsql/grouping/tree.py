"""The tree of valid groups (Chaudhuri et al., section 5.3), and its best frontier (section 5.4)."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, owners_of
from dedupsql.edges import Edges
from dedupsql.grouping.groups import Groups, tally
from dedupsql.grouping.problem import Rules
from dedupsql.kernels import find, kernel

TIE = 1e-12  # benefits this close, for their size, differ only by rounding


class Tree(NamedTuple):
    """A forest. The first nodes are the rows, and every node comes before its parent."""

    parent: Ints  # -1 for a root
    groups: Groups  # the rows of each node
    edges: Edges
    home: Ints  # of each edge: the smallest node that holds both its rows; -1 if a hard rule refused it

    def totals(self, nodes: Ints) -> Ints:
        """How many of these nodes, repeats included, lie at or below each node."""
        counts = np.bincount(nodes, minlength=len(self.parent))
        return kernel(_sum_upward, len(counts))(self.parent, counts)

    def of_parent(self, values: np.ndarray, for_root: float) -> np.ndarray:
        return np.append(values, for_root)[self.parent]

    def labels(self, chosen: Bools) -> Ints:
        """The partition into the highest chosen nodes. Every path from a root to a row must hold one."""
        top = kernel(_highest, len(chosen))(self.parent, chosen)[: len(self.groups.rows)]
        return self.groups.rows[self.groups.starts[top]]


def links(edges: Edges, rules: Rules) -> Edges:
    """The edges that may hold a group together, after those that `same` makes, which are infinitely strong."""
    usable = edges.where((edges.score > 0) & (rules.block[edges.left] == rules.block[edges.right]))
    bound = np.flatnonzero(rules.together != np.arange(len(rules.together))).astype(np.int32)
    return Edges.joined([Edges(rules.together[bound], bound, np.full(len(bound), np.inf)), usable])


def strongest_first(edges: Edges) -> Edges:
    edges = edges.in_order()
    return edges.where(np.argsort(-edges.score, kind="stable"))


def join(count: int, edges: Edges, rules: Rules | None = None) -> tuple[Ints, Ints, Bools]:
    """Kruskal's algorithm over the edges in their order, passing over joins of rows that share a mark.

    Returns each node's parent, each edge's home, and the edges that joined two nodes.
    """
    offsets, marks = (rules.mark_offsets, rules.marks) if rules else (np.zeros(1, np.int32), np.zeros(0, np.int32))
    run = kernel(_join, count // 4 + 4 * (len(edges.left) + len(marks)))
    return run(count, edges.left, edges.right, owners_of(offsets), marks)


def grow(edges: Edges, rules: Rules, roots: Ints | None = None) -> Tree:
    """The tree that joining these edges in their order makes, with one more node above the pieces of each root."""
    count = len(rules.block)
    parent, home, _ = join(count, edges, rules)
    tree = Tree(parent, _groups(parent, count), edges, home)
    if roots is None:
        return tree
    pieces = np.flatnonzero(parent < 0)
    root = roots[tree.groups.rows[tree.groups.starts[pieces]]]
    is_new = np.bincount(root, minlength=count) > 1
    marked, _, carriers = tally(roots[owners_of(rules.mark_offsets)], rules.marks)
    is_new[marked[carriers > 1]] = False
    parent[pieces] = np.where(is_new, len(parent) + np.cumsum(is_new) - 1, -1)[root]
    parent = np.append(parent, np.full(is_new.sum(), -1, parent.dtype))
    return Tree(parent, _groups(parent, count), edges, home)


def best_frontier(tree: Tree, benefit: Floats, threshold: float) -> tuple[Bools, Bools]:
    """The nodes that are best kept whole, and the nodes that no frontier covers without a benefit of minus infinity.

    On a tie, a node stays whole if edges that reach the threshold hold it together.
    """
    strong = (tree.edges.score >= threshold) & (tree.home >= 0)
    spanning = join(len(tree.groups.rows), tree.edges.where(strong))[2]
    holds_together = (tree.totals(tree.home[strong][spanning]) == tree.groups.sizes - 1) | (threshold <= 0)
    cannot_split = tree.groups.sizes == 1
    cannot_split[tree.home[np.isinf(tree.edges.score)]] = True
    return kernel(_frontier, 3 * len(benefit))(tree.parent, benefit, holds_together, cannot_split)


def _groups(parent: Ints, count: int) -> Groups:
    sizes = kernel(_sum_upward, len(parent))(parent, (np.arange(len(parent)) < count).astype(np.int64))
    starts = kernel(_lay_out, 2 * len(parent))(parent, sizes)
    rows = np.empty(count, np.int32)
    rows[starts[:count]] = np.arange(count)
    return Groups(rows, starts, starts + sizes)


def _join(count: int, left: Ints, right: Ints, carriers: Ints, marks: Ints) -> tuple[Ints, Ints, Bools]:
    leader = np.arange(count).astype(np.int32)
    node = leader.copy()  # of each leader
    weight = np.ones(count, np.int64)  # its rows and marks: the lighter side of a join is the one that moves
    parent = np.full(2 * count, -1, np.int32)
    home, joins = np.full(len(left), -1, np.int32), np.zeros(len(left), np.bool_)
    first_mark, next_mark = np.full(count, -1, np.int32), np.empty(len(marks), np.int32)
    carried = {np.int64(-1)}  # each leader's marks, as leader << 32 | mark
    for item in range(len(marks)):
        row = carriers[item]
        next_mark[item], first_mark[row] = first_mark[row], item
        weight[row] += 1
        carried.add(np.int64(row) << 32 | marks[item])

    nodes = count
    for edge in range(len(left)):
        heavy, light = find(leader, left[edge]), find(leader, right[edge])
        if heavy != light:
            if weight[heavy] < weight[light]:
                heavy, light = light, heavy
            item = first_mark[light]
            while item >= 0 and np.int64(heavy) << 32 | marks[item] not in carried:
                item = next_mark[item]
            if item >= 0:
                continue
            while first_mark[light] >= 0:
                item = first_mark[light]
                first_mark[light], next_mark[item], first_mark[heavy] = next_mark[item], first_mark[heavy], item
                carried.add(np.int64(heavy) << 32 | marks[item])
            parent[node[heavy]] = parent[node[light]] = nodes
            leader[light], node[heavy], joins[edge] = heavy, nodes, True
            weight[heavy] += weight[light]
            nodes += 1
        home[edge] = node[heavy]
    return parent[:nodes], home, joins


def _sum_upward(parent: Ints, values: Ints) -> Ints:
    for node in range(len(parent)):
        if parent[node] >= 0:
            values[parent[node]] += values[node]
    return values


def _lay_out(parent: Ints, sizes: Ints) -> Ints:
    """Where each node starts once the rows are in depth-first order."""
    starts = np.empty(len(parent), np.int64)
    free = np.zeros(len(parent) + 1, np.int64)  # the last entry serves the roots
    for node in range(len(parent) - 1, -1, -1):
        starts[node] = free[node] = free[parent[node]]
        free[parent[node]] += sizes[node]
    return starts


def _highest(parent: Ints, chosen: Bools) -> Ints:
    top = np.full(len(parent) + 1, -1, np.int32)  # the last entry serves the roots
    for node in range(len(parent) - 1, -1, -1):
        top[node] = node if top[parent[node]] < 0 and chosen[node] else top[parent[node]]
    return top


def _frontier(parent: Ints, benefit: Floats, holds_together: Bools, cannot_split: Bools) -> tuple[Bools, Bools]:
    if_split, size = np.zeros(len(parent) + 1), np.zeros(len(parent) + 1)
    whole, hopeless = np.zeros(len(parent), np.bool_), np.zeros(len(parent), np.bool_)
    for node in range(len(parent)):
        if cannot_split[node] or if_split[node] == -np.inf:
            whole[node] = True
        elif benefit[node] > -np.inf:
            gain, noise = benefit[node] - if_split[node], TIE * (abs(benefit[node]) + size[node])
            whole[node] = gain > noise or (gain >= -noise and holds_together[node])
        best = benefit[node] if whole[node] else if_split[node]
        hopeless[node] = best == -np.inf
        if_split[parent[node]] += best
        size[parent[node]] += abs(best) if whole[node] else size[node]
    return whole, hopeless
