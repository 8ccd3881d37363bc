"""Groups from text alone, by average linkage: two groups join if their compared pairs reach the threshold on average.

So a weak bridge does not join two entities, while a large entity, few of whose pairs were compared, stays whole.
"""

import numpy as np

from dedupsql.arrays import Bools, Ints
from dedupsql.edges import Edges
from dedupsql.grouping.problem import Rules
from dedupsql.kernels import AHEAD, kernel, kernel_helper, prefetch


def link(edges: Edges, threshold: float, rules: Rules) -> Ints:
    """Each row's group, named by one of its rows."""
    count = len(rules.block)
    is_strong = (edges.score >= threshold) & (edges.score > 0)
    may_join = rules.together != np.arange(count)
    may_join[np.concatenate([rules.together[may_join], edges.left[is_strong], edges.right[is_strong]])] = True
    matters = may_join[edges.left] & may_join[edges.right] & (rules.block[edges.left] == rules.block[edges.right])
    edges, strong = edges.where(np.flatnonzero(matters)), np.flatnonzero(is_strong[matters])
    # Strongest first, to nine digits, and then as they come. A plain sort is several times as fast as argsort.
    order = np.sort(((1 - edges.score[strong]) * 2**31).astype(np.int64) << 31 | strong) & (2**31 - 1)
    label, is_marked = np.arange(count, dtype=np.int32), np.diff(rules.mark_offsets) > 0
    seen_by = np.full(rules.marks.max(initial=-1) + 1, -1)
    kernel(_merge, 20 * len(edges.score) + 2 * count)(label, is_marked, seen_by, edges, order, float(threshold), rules)
    return label


def _merge(
    label: Ints, is_marked: Bools, seen_by: Ints, edges: Edges, order: Ints, threshold: float, rules: Rules
) -> None:
    """is_marked says of each group whether any of its rows carries a mark; seen_by, when each mark was last seen."""
    (left, right, score), count = edges, len(label)
    together, offsets, marks = rules.together, rules.mark_offsets, rules.marks
    size, next_row = np.ones(count, np.int32), label.copy()  # each group is a ring of its rows
    first_end = np.full(count, -1, np.int32)  # each row's edges, as a linked list of edge ends
    next_end = np.empty(2 * len(left), np.int32)
    for end in range(2 * len(left)):
        row = right[end // 2] if end % 2 else left[end // 2]
        next_end[end], first_end[row] = first_end[row], end
    refused = np.zeros(len(left), np.bool_)

    for row in range(count):
        if label[row] != label[together[row]]:
            _absorb(label[together[row]], label[row], label, next_row, size, is_marked)
    for turn, edge in enumerate(order):
        later, soon = order[min(turn + 2 * AHEAD, len(order) - 1)], order[min(turn + AHEAD, len(order) - 1)]
        prefetch(left, later)
        prefetch(right, later)
        prefetch(score, later)
        prefetch(next_end, 2 * later)
        for row in (left[soon], right[soon]):
            prefetch(label, row)
            prefetch(size, row)
            prefetch(first_end, row)
            prefetch(next_row, row)
        large, small = label[left[edge]], label[right[edge]]
        if large == small or refused[edge]:
            continue
        if size[large] < size[small]:
            large, small = small, large
        total, pairs, row = 0.0, 0, small
        for _ in range(size[small]):
            end = first_end[row]
            while end >= 0:
                if label[left[end // 2] if end % 2 else right[end // 2]] == large:
                    total, pairs = total + score[end // 2], pairs + 1
                    refused[end // 2] = True  # whatever the answer, these groups need not be asked again
                end = next_end[end]
            row = next_row[row]
        if score[edge] < 1 and total < threshold * pairs:
            continue
        could_clash = is_marked[large] and is_marked[small]
        if not (could_clash and _share_a_mark(large, small, turn, next_row, size, offsets, marks, seen_by)):
            _absorb(large, small, label, next_row, size, is_marked)


@kernel_helper
def _absorb(large: int, small: int, label: Ints, next_row: Ints, size: Ints, is_marked: Bools) -> None:
    row = small
    for _ in range(size[small]):
        label[row], row = large, next_row[row]
    next_row[large], next_row[small] = next_row[small], next_row[large]
    size[large] += size[small]
    is_marked[large] |= is_marked[small]


@kernel_helper
def _share_a_mark(
    one: int, other: int, turn: int, next_row: Ints, size: Ints, offsets: Ints, marks: Ints, seen_by: Ints
) -> bool:
    for row in (one, other):
        for _ in range(size[row]):
            for mark in marks[offsets[row] : offsets[row + 1]]:
                if seen_by[mark] == turn:
                    return True
                seen_by[mark] = turn
            row = next_row[row]
    return False
