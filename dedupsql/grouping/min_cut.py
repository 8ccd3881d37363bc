"""Splitting by minimum cut (section 6.1), expressed as the order in which the tree joins the edges."""

import heapq

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Floats, Ints, components, offsets_of
from dedupsql.edges import Edges
from dedupsql.errors import DedupError
from dedupsql.grouping.groups import named
from dedupsql.kernels import find, kernel, kernel_helper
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
    arrange, numbers = kernel(_arrange, 20 * int(work.sum())), np.full(len(ids), -1)

    def arrange_batch(batch: Ints) -> None:
        arrange(order, offsets[batch], offsets[batch + 1], edges.left, edges.right, weight, numbers)

    batch_starts = np.flatnonzero(np.diff(np.cumsum(work[cyclic]) // WORK_PER_BATCH)) + 1
    in_parallel("grouping", arrange_batch, np.split(cyclic, batch_starts))
    return edges.where(order)


def _arrange(order: Ints, starts: Ints, stops: Ints, left: Ints, right: Ints, weight: Floats, numbers: Ints) -> None:
    """Rearranges each range of `order`, the edges of a connected group, as one side, the other side, then the cut."""
    pending = [(starts[group], stops[group]) for group in range(len(starts))]
    while pending:
        start, stop = pending.pop()
        edges = order[start:stop].copy()
        ends, count = np.empty(2 * len(edges), np.int64), 0  # each edge's two rows, numbered within the group
        for edge in edges:
            numbers[left[edge]] = numbers[right[edge]] = -1
        for end in range(len(ends)):
            row = right[edges[end // 2]] if end % 2 else left[edges[end // 2]]
            if numbers[row] < 0:
                numbers[row], count = count, count + 1
            ends[end] = numbers[row]
        if len(edges) < count or count == 0:
            continue
        side = _minimum_cut(count, ends.copy(), weight[edges])
        for ends_on_side in (2, 0, 1):
            stop = start
            for index, edge in enumerate(edges):
                if side[ends[2 * index]] + side[ends[2 * index + 1]] == ends_on_side:
                    order[stop], stop = edge, stop + 1
            if ends_on_side != 1:
                pending.append((start, stop))
            start = stop


@kernel_helper
def _minimum_cut(count: int, ends: Ints, weight: Floats) -> Ints:
    """1 for the rows on one side. By Nagamochi and Ibaraki: note the lightest node, merge what no lighter cut parts."""
    node, side, lightest = np.arange(count), np.zeros(count, np.int64), np.inf
    while count > 1:
        degree = np.zeros(count)
        for end in range(len(ends)):
            degree[ends[end]] += weight[end // 2] if ends[end] != ends[end ^ 1] else 0
        light = degree.argmin()
        merged, count = _merge_inseparable(count, ends, weight, min(lightest, degree[light]))
        for row in range(len(node)):
            if degree[light] < lightest:
                side[row] = node[row] == light
            node[row] = merged[node[row]]
        for end in range(len(ends)):
            ends[end] = merged[ends[end]]
        lightest = min(lightest, degree[light])
    return side


@kernel_helper
def _merge_inseparable(count: int, ends: Ints, weight: Floats, lightest: float) -> tuple[Ints, int]:
    """Each node's new number, and how many are left.

    The most attached node is visited next. Then an edge's ends are at least as connected as its far end is attached.
    """
    first_end, next_end = np.full(count, -1), np.empty(len(ends), np.int64)
    for end in range(len(ends)):
        next_end[end], first_end[ends[end]] = first_end[ends[end]], end
    leader, attached, visited = np.arange(count), np.zeros(count), np.zeros(count, np.int64)
    queue, previous, last = [(0.0, 0)], 0, 0
    while queue:
        near = heapq.heappop(queue)[1]
        if visited[near]:
            continue
        visited[near], previous, last, end = 1, last, near, first_end[near]
        while end >= 0:
            far = int(ends[end ^ 1])
            if not visited[far]:
                attached[far] += weight[end // 2]
                heapq.heappush(queue, (-attached[far], far))
                if attached[far] >= lightest:
                    leader[find(leader, far)] = find(leader, near)
            end = next_end[end]
    leader[find(leader, last)] = find(leader, previous)  # always inseparable, whatever rounding says
    merged, left_over = np.full(count, -1), 0
    for near in range(count):
        if merged[find(leader, near)] < 0:
            merged[find(leader, near)], left_over = left_over, left_over + 1
        merged[near] = merged[find(leader, near)]
    return merged, left_over
