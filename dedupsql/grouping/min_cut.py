"""Splitting by minimum cut (section 6.1), expressed as the order in which the tree joins the edges."""

import heapq

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Bools, Floats, Ints, components, offsets_of
from dedupsql.edges import Edges
from dedupsql.errors import DedupError
from dedupsql.grouping.groups import named
from dedupsql.grouping.tree import find
from dedupsql.kernels import kernel, kernel_helper
from dedupsql.progress import in_parallel

MAX_WORK = 100_000_000  # rows times edges of a component: each cut reads its edges, and may take off only one row
WORK_PER_BATCH = 2_000_000


def in_cut_order(edges: Edges, ids: pa.Array) -> Edges:
    """The edges, given strongest first, so ordered that those of each group's minimum cut follow those of its sides."""
    component = components(len(ids), edges.left, edges.right)
    edges = edges.where(np.argsort(component[edges.left], kind="stable"))
    rows = np.bincount(component)
    edge_counts = np.bincount(component[edges.left], minlength=len(rows))
    work = np.where(edge_counts >= rows, rows * edge_counts, 0)  # without a cycle, the weakest link is the minimum cut
    for large in np.flatnonzero(work > MAX_WORK)[:1]:
        raise DedupError(
            f"split: min_cut would take too long on the component of {named(ids, np.flatnonzero(component == large))}. "
            "Start from smaller groups with initial, or split by weakest_link."
        )
    weight = np.minimum(edges.score, len(edges.score) + 1.0)  # `same` outweighs all other edges together
    offsets, order, cyclic = offsets_of(edge_counts), np.arange(len(weight)), np.flatnonzero(work)
    arrange = kernel(_arrange, 20 * int(work.sum()))
    batches = np.split(cyclic, np.flatnonzero(np.diff(np.cumsum(work[cyclic]) // WORK_PER_BATCH)) + 1)
    in_parallel(
        "grouping", lambda batch: arrange(order, offsets[batch], offsets[batch + 1], *edges[:2], weight), batches
    )
    return edges.where(order)


def _arrange(order: Ints, starts: Ints, stops: Ints, left: Ints, right: Ints, weight: Floats) -> None:
    """Rearranges each range of `order`, the edges of a connected group, as one side, the other side, then the cut."""
    pending = [(starts[group], stops[group]) for group in range(len(starts))]
    while pending:
        start, stop = pending.pop()
        edges = order[start:stop].copy()
        rows = np.unique(np.concatenate((left[edges], right[edges])))
        if len(edges) < max(len(rows), 1):
            continue
        one, other = np.searchsorted(rows, left[edges]), np.searchsorted(rows, right[edges])
        side = _minimum_cut(len(rows), one, other, weight[edges])
        first, second = edges[side[one] & side[other]], edges[~side[one] & ~side[other]]
        order[start:stop] = np.concatenate((first, second, edges[side[one] != side[other]]))
        pending.append((start, start + len(first)))
        pending.append((start + len(first), start + len(first) + len(second)))


@kernel_helper
def _minimum_cut(count: int, one: Ints, other: Ints, weight: Floats) -> Bools:
    """One side of it, by Nagamochi and Ibaraki: note the lightest node, merge nodes that no lighter cut parts, repeat."""
    node = np.arange(count)  # of each row
    lightest, side = np.inf, node == 0
    while count > 1:
        degree = np.bincount(one, weight, count) + np.bincount(other, weight, count)
        if degree.min() < lightest:
            lightest, side = degree.min(), node == degree.argmin()
        merged = _merge_inseparable(count, one, other, weight, lightest)
        count, node, one, other = merged.max() + 1, merged[node], merged[one], merged[other]
        apart = one != other
        one, other, weight = one[apart], other[apart], weight[apart]
    return side


@kernel_helper
def _merge_inseparable(count: int, one: Ints, other: Ints, weight: Floats, lightest: float) -> Ints:
    """Visits the most attached node next. An edge's ends are at least as connected as its far end is then attached."""
    first_end, next_end = np.full(count, -1), np.empty(2 * len(one), np.int64)
    for end in range(2 * len(one)):
        near = other[end // 2] if end % 2 else one[end // 2]
        next_end[end], first_end[near] = first_end[near], end
    leader, attached, visited = np.arange(count), np.zeros(count), np.zeros(count, np.bool_)
    queue, previous, last = [(0.0, np.int64(0))], 0, 0
    while queue:
        near = heapq.heappop(queue)[1]
        if visited[near]:
            continue
        visited[near], previous, last, end = True, last, near, first_end[near]
        while end >= 0:
            far = one[end // 2] if end % 2 else other[end // 2]
            if not visited[far]:
                attached[far] += weight[end // 2]
                heapq.heappush(queue, (-attached[far], far))
                if attached[far] >= lightest:
                    leader[find(leader, far)] = find(leader, near)
            end = next_end[end]
    leader[find(leader, last)] = find(leader, previous)  # always inseparable, whatever rounding says
    number = np.cumsum(leader == np.arange(count)) - 1
    return number[np.array([find(leader, near) for near in range(count)])]
