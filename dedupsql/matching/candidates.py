"""The pairs worth scoring, found without blocking rules and in near-linear time.

Rows that share a key meet, and each row keeps the few with which it shares the most. Under a common key a row meets
only its neighbours in the key's list.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, offsets_of
from dedupsql.grouping.problem import Rules
from dedupsql.kernels import AHEAD, kernel, kernel_helper, prefetch
from dedupsql.matching.keys import MEETINGS, MOST_KEYS, KeyLists, key_lists
from dedupsql.matching.words import Words
from dedupsql.memory import release_memory
from dedupsql.progress import batches, in_parallel

LEAST_REACH, MOST_REACH = 4, 127
NEIGHBOURS, NEIGHBOURS_IF_LARGE, LARGE = 10, 8, 300_000  # in a large table, the last few are nearly always strangers
BATCH = 32_768
BUCKETS, SEVERAL = 4096, 0xFFFFFFFF  # few enough for the nearest cache


class Index(NamedTuple):
    """The rows under each key, and for each row the stretches of those lists that it meets."""

    rows: Ints  # key after key
    stretch_offsets: Ints  # row r has the stretches stretch_offsets[r]:stretch_offsets[r + 1]
    stretches: Ints  # each is a packed start, length and worth, where a rarer key is worth more
    source: Ints  # per row: rows of one source never meet; -1 for none


class Neighbours(NamedTuple):
    left: Ints
    right: Ints
    keys: Ints  # the worth of the keys that the two rows share

    def where(self, chosen: Bools | Ints) -> "Neighbours":
        return Neighbours(*(column[chosen] for column in self))

    @staticmethod
    def joined(parts: "list[Neighbours]") -> "Neighbours":
        return Neighbours(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def build_index(words: Words, searched: Bools, rules: Rules) -> Index:
    lists = key_lists(words, searched, rules.block)
    release_memory()
    return index_of(lists, reach_of(entries_by_size(lists)), sources(rules))


def index_of(lists: KeyLists, reach: int, source: Ints) -> Index:
    rows, key_sizes = lists
    counts = np.zeros(len(source), np.int32)
    np.add.at(counts, rows, np.int32(1))  # bincount would first copy them all, to twice their size
    offsets, stretches = offsets_of(counts), np.empty(len(rows), np.int64)
    kernel(_fill_stretches, 3 * len(rows))(stretches, offsets.astype(np.int32), rows, key_sizes, reach)
    return Index(rows, offsets, stretches, source)


def sources(rules: Rules) -> Ints:
    """Each row's first mark, or -1."""
    source = np.full(len(rules.block), -1, np.int32)
    marked = np.flatnonzero(np.diff(rules.mark_offsets))
    source[marked] = rules.marks[rules.mark_offsets[marked]]
    return source


def entries_by_size(lists: KeyLists) -> Ints:
    """How many entries lie in lists of each length, the longest taken together."""
    return np.bincount(np.minimum(lists.sizes, 2 * MOST_REACH), lists.sizes, 2 * MOST_REACH + 1).astype(np.int64)


def reach_of(entries: Ints) -> int:
    """How far each way along a key's list the budget lets a row look."""
    reaches = np.arange(LEAST_REACH, MOST_REACH + 1)
    meetings = np.minimum(np.arange(len(entries)), 2 * reaches[:, None]) @ entries
    return int(reaches[max(int(np.searchsorted(meetings, MEETINGS)) - 1, 0)])


def neighbours(
    index: Index, rows: Ints, table_rows: int, least_keys: int = 0, sift: Callable[[Ints, Ints], Bools] | None = None
) -> Neighbours:
    """The best candidates of these rows, best first. `sift` says which of those to keep."""
    most = NEIGHBOURS if table_rows < LARGE else NEIGHBOURS_IF_LARGE

    def of_batch(batch: slice) -> Neighbours:
        found = kernel(_best_met, 300 * len(rows[batch]))(index, rows[batch].astype(np.int32), least_keys, most)
        return Neighbours(*(found.compress(sift(found[0], found[1]), axis=1) if sift else found))

    found = in_parallel("finding candidates", of_batch, batches(len(rows), min(BATCH, len(rows) // 4 + 1000)))
    return Neighbours.joined(found)


def overlaps(words: Words, left: Ints, right: Ints) -> Floats:
    """For each pair, the share of the lighter row's weight that the two have in common."""
    steps = 2 * len(left) * len(words.word) // len(words.starts)
    return kernel(_overlaps, steps)(
        words.word, words.weight, words.starts, left.astype(np.int32), right.astype(np.int32)
    )


@kernel_helper
def packed(start: Any, length: Any, worth: Any) -> Any:
    return start << 16 | length << 8 | worth


@kernel_helper
def unpacked(stretch: Any) -> tuple[Any, Any, Any]:
    return stretch >> 16, stretch >> 8 & 255, stretch & 255


def _fill_stretches(stretches: Ints, cursors: Ints, rows: Ints, key_sizes: Ints, reach: int) -> None:
    stop = 0
    for size in key_sizes:
        start, stop = stop, stop + int(size)
        length, worth = min(stop - start, 2 * reach + 1), int(100 / np.sqrt(np.sqrt(float(stop - start)))) + 1
        for entry in range(start, stop):
            prefetch(cursors, rows[min(entry + 4 * AHEAD, len(rows) - 1)])
            prefetch(stretches, cursors[rows[min(entry + 2 * AHEAD, len(rows) - 1)]])
            stretches[cursors[rows[entry]]] = packed(min(max(entry - reach, start), stop - length), length, worth)
            cursors[rows[entry]] += 1


def _best_met(index: Index, rows: Ints, least_keys: int, most: int) -> Ints:
    """Each row, the rows with which it shares the most keys, and the worth of those keys."""
    listed, stretch_offsets, stretches, source = index
    found = np.empty((3, most * len(rows)), np.int32)
    met, in_common = np.empty(MOST_KEYS * (2 * MOST_REACH + 1), np.int32), np.zeros(len(source), np.int16)
    best = np.empty(most + 1, np.int64)
    end = 0
    for row in rows:
        meetings = kept = 0
        for stretch in range(stretch_offsets[row], stretch_offsets[row + 1]):
            prefetch(listed, stretches[min(stretch + 2 * AHEAD, len(stretches) - 1)] >> 16)
            soon = stretches[min(stretch + AHEAD, len(stretches) - 1)]
            prefetch(in_common, listed[soon >> 16])
            prefetch(in_common, listed[(soon >> 16) + 1])
            start, length, worth = unpacked(stretches[stretch])
            for entry in range(start, start + length):
                other = met[meetings] = listed[entry]
                meetings += int(in_common[other] == 0)
                in_common[other] += worth
        in_common[row] = 0
        for meeting in range(meetings):
            other = met[meeting]
            keys, in_common[other] = int(in_common[other]), 0
            if keys > least_keys and (source[row] < 0 or source[other] != source[row]):
                place, rank = kept, int(other) - (keys << 32)  # on a tie, the lower row
                while place and best[place - 1] > rank:
                    best[place], place = best[place - 1], place - 1
                best[place], kept = rank, min(kept + 1, most)
        for place in range(kept):
            found[0, end], found[1, end], found[2, end] = row, best[place] & 0xFFFFFFFF, -(best[place] >> 32)
            end += 1
    return found[:, :end]


def _overlaps(word: Ints, weight: Floats, starts: Ints, left: Ints, right: Ints) -> Floats:
    overlaps = np.empty(len(left))
    held, own = np.full(BUCKETS, -1, np.int64), 0.0  # per bucket: row << 32 | word, or SEVERAL in place of the word
    for pair in range(len(left)):
        row, other, soon = int(left[pair]), right[pair], right[min(pair + AHEAD, len(left) - 1)]
        prefetch(starts, right[min(pair + 2 * AHEAD, len(left) - 1)])
        for slot in (starts[soon], starts[soon + 1]):
            prefetch(word, slot)
            prefetch(weight, slot)
        if pair == 0 or row != left[pair - 1]:
            own = 0.0
            for slot in range(starts[row], starts[row + 1]):
                bucket, entry = word[slot] & (BUCKETS - 1), row << 32 | int(word[slot])
                held[bucket] = entry | SEVERAL if held[bucket] >> 32 == row and held[bucket] != entry else entry
                own += float(weight[slot])
        shared = theirs = 0.0
        for slot in range(starts[other], starts[other + 1]):
            entry = held[word[slot] & (BUCKETS - 1)] - (row << 32)
            is_held = entry == word[slot]
            if entry == SEVERAL:
                for mine in range(starts[row], starts[row + 1]):
                    is_held |= word[mine] == word[slot]
            theirs, shared = theirs + float(weight[slot]), shared + float(weight[slot]) * is_held
        overlaps[pair] = shared / (min(own, theirs) + 1e-12)
    return overlaps
