"""The pairs worth scoring, found without blocking rules and in near-linear time.

Each row gives keys: its rare words, their beginnings and ends, and pairs of them. Rows that share a key meet, and each
row keeps the few with which it shares the most. Under a common key a row meets only its neighbours in the list.
"""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, distinct_pairs
from dedupsql.grouping.problem import Rules
from dedupsql.kernels import kernel, kernel_helper
from dedupsql.matching.words import Words
from dedupsql.progress import batches, in_parallel

WORDS, STEMMED_WORDS, PAIRED_WORDS = 30, 12, 6  # how many of a row's rarest words give each kind of key
FEW_WORDS = 4  # a row this short also pairs each initial with each other word
MEETINGS = 20_000_000  # a small table can afford to look far down each key's list
LEAST_REACH = 4
NEIGHBOURS = 10
BATCH = 32_768


class Index(NamedTuple):
    """The rows under each key, and the other way round."""

    rows: Ints  # key after key
    key_start: Ints  # for each entry of rows, where its key's list starts
    key_size: Ints
    entry_offsets: Ints  # row r is at the entries entries[entry_offsets[r]:entry_offsets[r + 1]]
    entries: Ints
    source: Ints  # per row: rows of one source never meet; -1 for none
    reach: int


def build_index(words: Words, searched: Bools, rules: Rules) -> Index:
    count = len(searched)
    reach_of_a_word = max(2 * LEAST_REACH, MEETINGS // max(count, 1) // 4)
    known, row_bits = words.vocabulary, max(count - 1, 1).bit_length()
    usable = [_holders(known[part], words.holders) <= 4 * reach_of_a_word for part in ("hash", "head", "tail")]

    def keys_of(batch: slice) -> Ints:
        rows = np.flatnonzero(searched[batch]) + batch.start
        keys, owners = kernel(_keys, 100 * len(rows))(words, rows, *usable)
        mixed = (keys.view(np.uint64) + rules.block[owners].astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        return mixed >> np.uint64(row_bits) << np.uint64(row_bits) | owners.astype(np.uint64)

    keys = np.concatenate(in_parallel("finding keys", keys_of, batches(count, BATCH)))
    keys.sort()
    lists = kernel(_lists, 3 * len(keys))(keys.view(np.int64), row_bits, count)
    del keys
    source = np.full(count, -1, np.int32)
    marked = np.flatnonzero(np.diff(rules.mark_offsets))
    source[marked] = rules.marks[rules.mark_offsets[marked]]
    return Index(*lists, source, _reach(lists[2]))


def neighbours(index: Index, words: Words, rows: Ints, least_overlap: float = 0.0) -> tuple[Ints, Ints, Floats]:
    """The best candidates of these rows, best first, each with the share of weight that the two rows have in common."""

    def of_batch(batch: slice) -> tuple[Ints, Ints, Floats]:
        steps = 30 * min(index.reach, 10) * len(rows[batch])
        return kernel(_neighbours, steps)(index, words, rows[batch].astype(np.int32), float(least_overlap))

    found = in_parallel("finding candidates", of_batch, batches(len(rows), min(BATCH, len(rows) // 4 + 1000)))
    left, right, overlap = map(np.concatenate, zip(*found, strict=True))
    return left, right, overlap


def candidates(index: Index, words: Words, least_overlap: float) -> tuple[Ints, Ints]:
    return distinct_pairs(*neighbours(index, words, np.arange(len(index.source)), least_overlap)[:2])


def _holders(hashes: Ints, holders: Ints) -> Ints:
    """For each word, about how many rows hold a word with the same hash."""
    slot = hashes % (4 * len(hashes) + 1)
    return np.bincount(slot, holders).astype(np.int64)[slot]


def _reach(key_size: Ints) -> int:
    """How far each way along a key's list the budget lets a row look."""
    entries_by_size = np.bincount(np.minimum(key_size, 1024))
    reaches = np.arange(LEAST_REACH, 512)
    meetings = np.minimum(np.arange(len(entries_by_size)), 2 * reaches[:, None]) @ entries_by_size
    return int(reaches[max(np.searchsorted(meetings, MEETINGS) - 1, 0)])


def _keys(words: Words, rows: Ints, whole: Bools, head: Bools, tail: Bools) -> tuple[Ints, Ints]:
    known, holders, fields = words.vocabulary, words.holders, words.fields
    most = WORDS + 2 * STEMMED_WORDS + PAIRED_WORDS**2 + 2 * FEW_WORDS**2
    keys, owners = np.empty(most * len(rows), np.int64), np.empty(most * len(rows), np.int32)
    rarest = np.empty(WORDS + STEMMED_WORDS + 1, np.int32)
    end = 0
    for row in rows:
        start, size = end, 0
        for word in words.word[words.offsets[row * fields] : words.offsets[row * fields + fields]]:
            size = _insert(rarest, size, word, holders)
        lone = 0  # a word that no other row holds is no key, though its beginning or end may be
        for place in range(size):
            word = rarest[place]
            lone += int(holders[word] == 1)
            if place < STEMMED_WORDS and int(known[word]["length"]) >= 4:
                keys[end] = -int(known[word]["head"])
                end += int(head[word])
                keys[end] = -int(known[word]["tail"])
                end += int(tail[word])
            if holders[word] > 1 and whole[word]:
                keys[end], end = int(known[word]["hash"]), end + 1
            for other in rarest[lone : place if place < lone + PAIRED_WORDS else 0]:
                keys[end], end = int(known[word]["hash"]) << 31 | int(known[other]["hash"]), end + 1
            for other in rarest[: size if size <= FEW_WORDS and int(known[word]["length"]) > 1 else 0]:
                if other != word:
                    keys[end] = -(int(known[word]["head"]) << 21 | int(known[other]["initial"])) << 8
                    keys[end + 1] = -(int(known[word]["tail"]) << 21 | int(known[other]["initial"])) << 8
                    end += 2
        owners[start:end] = row
    return keys[:end], owners[:end]


@kernel_helper
def _insert(rarest: Ints, size: int, word: int, holders: Ints) -> int:
    """Keep the rarest words in order, without repeats, and with no more lone words than give stems."""
    place = size
    while place and (holders[rarest[place - 1]], rarest[place - 1]) > (holders[word], word):
        place -= 1
    if (place and rarest[place - 1] == word) or place == len(rarest) - 1:
        return size
    if holders[word] == 1 and size >= STEMMED_WORDS and holders[rarest[STEMMED_WORDS - 1]] == 1:
        return size
    for later in range(size, place, -1):
        rarest[later] = rarest[later - 1]
    rarest[place] = word
    return min(size + 1, len(rarest) - 1)


def _lists(keys: Ints, row_bits: int, count: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """From sorted keys, each with its row in its low bits, to the lists of those that two rows or more share."""
    rows = np.empty(len(keys), np.int32)
    key_start, key_size = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    entry_offsets = np.zeros(count + 2, np.int64)
    start = end = 0
    for place in range(len(keys)):
        if place == 0 or keys[place] != keys[place - 1]:
            rows[end], end = keys[place] & ((1 << row_bits) - 1), end + 1
        if place + 1 == len(keys) or keys[place + 1] >> row_bits != keys[place] >> row_bits:
            end = end if end - start > 1 else start
            for entry in range(start, end):
                key_start[entry], key_size[entry] = start, end - start
                entry_offsets[rows[entry] + 2] += 1
            start = end
    entry_offsets, entries = np.cumsum(entry_offsets), np.empty(end, np.int32)
    for entry in range(end):
        entries[entry_offsets[rows[entry] + 1]] = entry
        entry_offsets[rows[entry] + 1] += 1
    return rows[:end], key_start[:end], key_size[:end], entry_offsets[:-1], entries


def _neighbours(index: Index, words: Words, rows: Ints, least_overlap: float) -> tuple[Ints, Ints, Floats]:
    left, right = np.empty(NEIGHBOURS * len(rows), np.int32), np.empty(NEIGHBOURS * len(rows), np.int32)
    overlaps = np.empty(NEIGHBOURS * len(rows))
    in_common = np.zeros(len(index.source), np.int32)
    met = np.empty(len(index.source), np.int32)
    best = np.empty(NEIGHBOURS + 1, np.int32)
    held_by = np.full(len(words.holders), -1, np.int32)
    end = 0
    for row in rows:
        meetings = kept = 0
        for entry in index.entries[index.entry_offsets[row] : index.entry_offsets[row + 1]]:
            start, size = index.key_start[entry], index.key_size[entry]
            first = max(start, min(entry - index.reach, start + size - 2 * index.reach - 1))
            worth = int(1000 / np.sqrt(float(size))) + 1
            for other in index.rows[first : min(start + size, first + 2 * index.reach + 1)]:
                if other != row and (index.source[row] < 0 or index.source[other] != index.source[row]):
                    met[meetings] = other
                    meetings += int(in_common[other] == 0)
                    in_common[other] += worth
        for other in met[:meetings]:
            place = kept
            while place and in_common[best[place - 1]] < in_common[other]:
                best[place], place = best[place - 1], place - 1
            best[place], kept = other, min(kept + 1, NEIGHBOURS)
        own = 0.0
        for slot in range(words.offsets[row * words.fields], words.offsets[(row + 1) * words.fields]):
            held_by[words.word[slot]], own = row, own + float(words.weight[slot])
        for other in best[:kept]:
            shared = theirs = 0.0
            for slot in range(words.offsets[other * words.fields], words.offsets[(other + 1) * words.fields]):
                theirs += float(words.weight[slot])
                shared += float(words.weight[slot]) * (held_by[words.word[slot]] == row)
            left[end], right[end], overlaps[end] = row, other, shared / min(own, theirs)
            end += int(overlaps[end] >= least_overlap)
        for other in met[:meetings]:
            in_common[other] = 0
    return left[:end].copy(), right[:end].copy(), overlaps[:end].copy()
