"""CP4: how alike two sets of occurrences are. Each occurrence is a duplicate if it matches any of the other set."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Floats, Ints, offsets_of, ranges

CELLS_AT_ONCE = 1 << 18


class Sets(NamedTuple):
    """Set i is the occurrences starts[i]:starts[i] + sizes[i]."""

    starts: Ints
    sizes: Ints

    def where(self, chosen: Ints | slice) -> "Sets":
        return Sets(self.starts[chosen], self.sizes[chosen])


# Compares each occurrence with every member of its set. It answers with the position in its arguments, the member and
# the similarity, in order, and may leave out similarities of 0.
Against = Callable[[Ints, Sets], tuple[Ints, Ints, Floats]]


def every_member(sets: Sets) -> tuple[Ints, Ints]:
    """The position of each set once for each of its members, and those members."""
    return np.repeat(np.arange(len(sets.sizes)), sets.sizes), ranges(sets.starts, sets.sizes)


def score_sets(left: Sets, right: Sets, need: Floats, against: Against, symmetric: bool) -> Floats:
    """The score of each pair of sets, or 0 once it is certain to stay under `need`."""
    parts = _pieces(left.sizes + right.sizes)
    return np.concatenate([_score(left.where(at), right.where(at), need[at], against, symmetric) for at in parts])


def _score(left: Sets, right: Sets, need: Floats, against: Against, symmetric: bool) -> Floats:
    # Sums and products go one term at a time, in the order of the occurrences, so no batching changes a bit of them.
    right_slots = offsets_of(right.sizes)
    right_unmatched = np.ones(right_slots[-1])
    right_shift = right_slots[:-1] - right.starts
    matched = np.zeros(len(need))
    hopeless = np.zeros(len(need), np.bool_)
    live = np.arange(len(need))
    done = 0
    while len(live):
        step = 1 + done // 2 if need.max() > 0 else int(left.sizes.max())
        owner, occurrences = every_member(Sets(left.starts[live] + done, np.minimum(left.sizes[live] - done, step)))
        pairs = live[owner]
        left_unmatched = np.ones(len(pairs))
        for at in _pieces(right.sizes[pairs]):
            position, member, similarity = against(occurrences[at], right.where(pairs[at]))
            np.multiply.at(left_unmatched[at], position, 1 - similarity)
            np.multiply.at(right_unmatched, right_shift[pairs[at]][position] + member, 1 - similarity)
        np.add.at(matched, pairs, 1 - left_unmatched)
        done += step
        live = live[left.sizes[live] > done]
        best = (matched[live] + left.sizes[live] - done) / left.sizes[live]
        hopeless[live] = ((best + 1) / 2 if symmetric else best) < need[live]
        live = live[~hopeless[live]]
    scores = matched / left.sizes
    if symmetric:
        scores = (scores + np.bincount(every_member(right)[0], 1 - right_unmatched, len(need)) / right.sizes) / 2
    scores[hopeless] = 0
    return scores


def _pieces(sizes: Ints) -> Iterator[slice]:
    """Runs of items whose sizes add up to about CELLS_AT_ONCE."""
    offsets = offsets_of(sizes)
    cuts = np.searchsorted(offsets, np.arange(CELLS_AT_ONCE, offsets[-1], CELLS_AT_ONCE)).tolist()
    return (slice(start, stop) for start, stop in pairwise([0, *cuts, len(sizes)]) if start < stop)
