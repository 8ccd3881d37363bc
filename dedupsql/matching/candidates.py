"""The pairs worth scoring, found without blocking rules and in near-linear time.

Each row gives keys: its rare words, their beginnings and ends, and pairs of them. Rows that share a key meet, and each
row keeps the few with which it shares the most. Under a common key a row meets only its neighbours in the list.
"""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, offsets_of
from dedupsql.grouping.problem import Rules
from dedupsql.kernels import kernel
from dedupsql.matching.words import Words
from dedupsql.progress import batches, in_parallel

WORDS, STEMMED_WORDS, PAIRED_WORDS = 30, 12, 6  # how many of a row's rarest words give each kind of key
FEW_WORDS = 4  # a row this short also pairs each initial with each other word
MOST_KEYS = WORDS + 3 * STEMMED_WORDS + PAIRED_WORDS**2 + 2 * FEW_WORDS**2
SMALL_BLOCK = 50  # all rows of a table, or of a block under within, that is no larger share one more key
MEETINGS = 20_000_000  # a small table can afford to look far down each key's list
LEAST_REACH, MOST_REACH = 4, 127
NEIGHBOURS = 10
BATCH = 16_384


class Index(NamedTuple):
    """The rows under each key, and for each row the stretches of those lists that it meets."""

    rows: Ints  # key after key
    stretch_offsets: Ints  # row r has the stretches stretch_offsets[r]:stretch_offsets[r + 1]
    stretches: Ints  # each is start << 16 | length << 8 | worth, where a rarer key is worth more
    source: Ints  # per row: rows of one source never meet; -1 for none


class Neighbours(NamedTuple):
    left: Ints
    right: Ints
    keys: Ints  # the worth of the keys that the two rows share
    overlap: Floats  # the share of the lighter row's weight that they share


def build_index(words: Words, searched: Bools, rules: Rules) -> Index:
    count = len(searched)
    most_holders = max(8 * LEAST_REACH, MEETINGS // max(count, 1))
    known, row_bits = words.vocabulary, max(count - 1, 1).bit_length()
    is_key = [_holders(known[part], words.holders) <= most_holders for part in ("hash", "head", "tail")]
    usable = is_key[0] + 2 * is_key[1].astype(np.int8) + 4 * is_key[2].astype(np.int8)
    block_sizes = np.bincount(rules.block)

    def keys_of(batch: slice) -> Ints:
        rows = np.flatnonzero(searched[batch]) + batch.start
        keys, owners = kernel(_keys, 100 * len(rows))(words, rows, usable)
        in_small_block = rows[block_sizes[rules.block[rows]] <= SMALL_BLOCK]
        keys, owners = np.append(keys, np.zeros_like(in_small_block)), np.append(owners, in_small_block)
        mixed = (keys + rules.block[owners]).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        return (mixed >> np.uint64(row_bits + 1) << np.uint64(row_bits)).view(np.int64) | owners

    parts = in_parallel("finding keys", keys_of, batches(count, BATCH))
    keys = np.empty(sum(map(len, parts)), np.int64)
    for stop in np.cumsum([len(part) for part in parts])[::-1]:  # so that no key is held twice
        keys[stop - len(parts[-1]) : stop] = parts[-1]
        parts.pop()
    keys.sort()
    rows, key_offsets = kernel(_lists, 3 * len(keys))(keys, row_bits)
    del keys
    source = np.full(count, -1, np.int32)
    marked = np.flatnonzero(np.diff(rules.mark_offsets))
    source[marked] = rules.marks[rules.mark_offsets[marked]]
    stretch_offsets = offsets_of(np.bincount(rows, minlength=count))
    stretches = kernel(_stretches, 3 * len(rows))(rows, key_offsets, stretch_offsets, _reach(np.diff(key_offsets)))
    return Index(rows, stretch_offsets, stretches, source)


def neighbours(index: Index, words: Words, rows: Ints, least_keys: int = 0, least_overlap: float = 0.0) -> Neighbours:
    """The best candidates of these rows, best first."""

    def of_batch(batch: slice) -> tuple[Ints, Ints, Ints, Floats]:
        steps = 300 * len(rows[batch])
        return kernel(_neighbours, steps)(index, words, rows[batch].astype(np.int32), least_keys, float(least_overlap))

    found = in_parallel("finding candidates", of_batch, batches(len(rows), min(4 * BATCH, len(rows) // 4 + 1000)))
    return Neighbours(*map(np.concatenate, zip(*found, strict=True)))


def _holders(hashes: Ints, holders: Ints) -> Ints:
    """For each word, about how many rows hold a word with the same hash."""
    slot = hashes % (4 * len(hashes) + 1)
    return np.bincount(slot, holders).astype(np.int64)[slot]


def _reach(key_sizes: Ints) -> int:
    """How far each way along a key's list the budget lets a row look."""
    entries_by_size = np.bincount(np.minimum(key_sizes, 2 * MOST_REACH), key_sizes).astype(np.int64)
    reaches = np.arange(LEAST_REACH, MOST_REACH + 1)
    meetings = np.minimum(np.arange(len(entries_by_size)), 2 * reaches[:, None]) @ entries_by_size
    return int(reaches[max(np.searchsorted(meetings, MEETINGS) - 1, 0)])


def _keys(words: Words, rows: Ints, usable: Ints) -> tuple[Ints, Ints]:
    """`usable` has a bit for each of a word, its head and its tail that is rare enough to be a key by itself."""
    fields, offsets, row_words, _, _, holders, known = words
    keys, owners = np.empty(MOST_KEYS * len(rows), np.int64), np.empty(MOST_KEYS * len(rows), np.int32)
    ranked = np.empty(WORDS + STEMMED_WORDS + 1, np.int64)  # the rarest words, each as holders << 32 | word
    end = 0
    for row in rows:
        start, size, lone = end, 0, 0  # a word that no other row holds is no key, though its head or tail may be
        for slot in range(offsets[row * fields], offsets[row * fields + fields]):
            rank, place = int(holders[row_words[slot]]) << 32 | int(row_words[slot]), size
            while place and ranked[place - 1] > rank:
                place -= 1
            if (place and ranked[place - 1] == rank) or (rank >> 32 == 1 and lone == STEMMED_WORDS):
                continue
            for later in range(size, place, -1):
                ranked[later] = ranked[later - 1]
            ranked[place], size, lone = rank, min(size + 1, len(ranked) - 1), lone + int(rank >> 32 == 1)
        for place in range(size):
            number = ranked[place] & 0xFFFFFFFF
            word, is_stemmed = known[number], place < STEMMED_WORDS and known[number]["length"] >= 4
            whole, head, tail = int(word["hash"]), int(word["head"]), int(word["tail"])
            if place >= lone and usable[number] & 1:
                keys[end], end = whole << 31, end + 1
            if is_stemmed and usable[number] & 2:
                keys[end], end = -head << 31, end + 1
            if is_stemmed and usable[number] & 4:
                keys[end], end = -tail << 31, end + 1
            for rarer in range(lone, place if place < lone + PAIRED_WORDS else 0):
                keys[end], end = whole << 31 | int(known[ranked[rarer] & 0xFFFFFFFF]["hash"]), end + 1
            for other in range(size if size <= FEW_WORDS and word["length"] > 1 else 0):
                if other != place:
                    initial = int(known[ranked[other] & 0xFFFFFFFF]["initial"])
                    keys[end], keys[end + 1], end = -head << 31 | initial << 10, -tail << 31 | initial << 10, end + 2
        for key in range(start, end):
            owners[key] = row
    return keys[:end], owners[:end]


def _lists(keys: Ints, row_bits: int) -> tuple[Ints, Ints]:
    """From sorted keys, each with its row in its low bits, to the lists of those that two rows or more share."""
    rows, key_offsets = np.empty(len(keys), np.int32), np.zeros(len(keys) // 2 + 1, np.int32)
    lists = end = 0
    for place in range(len(keys)):
        if place == 0 or keys[place] != keys[place - 1]:
            rows[end], end = keys[place] & ((1 << row_bits) - 1), end + 1
        if place + 1 == len(keys) or keys[place + 1] >> row_bits != keys[place] >> row_bits:
            if end - key_offsets[lists] > 1:
                lists += 1
                key_offsets[lists] = end
            end = key_offsets[lists]
    return rows[:end], key_offsets[: lists + 1]


def _stretches(rows: Ints, key_offsets: Ints, stretch_offsets: Ints, reach: int) -> Ints:
    stretches, cursors = np.empty(len(rows), np.int64), stretch_offsets.astype(np.int32)
    for key in range(len(key_offsets) - 1):
        start, stop = int(key_offsets[key]), int(key_offsets[key + 1])
        length, worth = min(stop - start, 2 * reach + 1), int(100 / np.sqrt(np.sqrt(float(stop - start)))) + 1
        for entry in range(start, stop):
            stretches[cursors[rows[entry]]] = min(max(entry - reach, start), stop - length) << 16 | length << 8 | worth
            cursors[rows[entry]] += 1
    return stretches


def _neighbours(
    index: Index, words: Words, rows: Ints, least_keys: int, least_overlap: float
) -> tuple[Ints, Ints, Ints, Floats]:
    listed, stretch_offsets, stretches, source = index
    fields, offsets, word, weight, _, holders, _ = words
    found, overlaps = np.empty((3, NEIGHBOURS * len(rows)), np.int32), np.empty(NEIGHBOURS * len(rows))
    met, worths = np.empty((2, MOST_KEYS * (2 * MOST_REACH + 1)), np.int32)
    in_common, best = np.zeros(len(source), np.int16), np.empty(NEIGHBOURS + 1, np.int64)
    is_held = np.zeros(len(holders), np.bool_)
    end = 0
    for row in rows:
        meetings = kept = 0
        # Short loops, each with one kind of far read, let the processor wait for many of them at once.
        for stretch in range(stretch_offsets[row], stretch_offsets[row + 1]):
            start = stretches[stretch] >> 16
            for entry in range(start, start + (stretches[stretch] >> 8 & 255)):
                met[meetings], worths[meetings], meetings = listed[entry], stretches[stretch] & 255, meetings + 1
        for meeting in range(meetings):
            in_common[met[meeting]] += worths[meeting]
        in_common[row] = 0
        for meeting in range(meetings):
            other = int(met[meeting])
            keys, in_common[other] = int(in_common[other]), 0
            if keys > least_keys and (source[row] < 0 or source[other] != source[row]):
                place = kept
                while place and best[place - 1] >> 32 < keys:
                    best[place], place = best[place - 1], place - 1
                best[place], kept = keys << 32 | other, min(kept + 1, NEIGHBOURS)
        own = 0.0
        for slot in range(offsets[row * fields], offsets[row * fields + fields]):
            is_held[word[slot]], own = True, own + float(weight[slot])
        for place in range(kept):
            other, shared, theirs = best[place] & 0xFFFFFFFF, 0.0, 0.0
            for slot in range(offsets[other * fields], offsets[other * fields + fields]):
                theirs += float(weight[slot])
                shared += float(weight[slot]) * is_held[word[slot]]
            found[0, end], found[1, end], found[2, end] = row, other, best[place] >> 32
            overlaps[end] = shared / (min(own, theirs) + 1e-12)
            end += int(overlaps[end] >= least_overlap)
        for slot in range(offsets[row * fields], offsets[row * fields + fields]):
            is_held[word[slot]] = False
    return found[0, :end].copy(), found[1, :end].copy(), found[2, :end].copy(), overlaps[:end].copy()
