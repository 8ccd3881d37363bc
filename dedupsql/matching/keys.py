"""The keys by which rows find each other: their rarest words, the heads and tails of those, and pairs of them."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Ints
from dedupsql.kernels import AHEAD, kernel, prefetch
from dedupsql.matching.words import Words
from dedupsql.memory import release_memory
from dedupsql.progress import batches, in_parallel

WORDS, STEMMED_WORDS, PAIRED_WORDS = 30, 12, 6  # how many of a row's rarest words give each kind of key
FEW_WORDS = 4  # a row this short also pairs each initial with each other word
MOST_KEYS = WORDS + 3 * STEMMED_WORDS + PAIRED_WORDS**2 + 2 * FEW_WORDS**2
SMALL_BLOCK = 50  # all rows of a table, or of a block under within, that is no larger share one more key
WHOLE, HEAD, TAIL = 1, 2, 4
BATCH, SHARDS = 16_384, 16


class KeyLists(NamedTuple):
    """The rows under each key that two rows or more share."""

    rows: Ints  # key after key
    sizes: Ints


def key_lists(words: Words, searched: Bools, block: Ints, most_holders: int) -> KeyLists:
    """Rows of different blocks share no key. A word, head or tail with more holders is a key only as one of a pair."""
    usable = np.zeros(len(words.holders), np.int8)
    for part, bit in (("hash", WHOLE), ("head", HEAD), ("tail", TAIL)):
        usable[_holders(words.vocabulary[part], words.holders) <= most_holders] |= bit
    in_small_block = np.bincount(block)[block] <= SMALL_BLOCK
    row_bits = max(len(block) - 1, 1).bit_length()

    def sharded_keys(batch: slice) -> dict[int, Ints]:
        rows = np.flatnonzero(searched[batch]) + batch.start
        keys, owners = kernel(_keys, 100 * len(rows))(words, rows, usable, in_small_block)
        # With a key's hash in the high bits and its row in the low, one plain sort makes the lists.
        hashes = (keys + block[owners]).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(row_bits + 1)
        keys = np.sort(hashes.view(np.int64) << row_bits | owners)
        shards = np.split(keys, np.searchsorted(keys, np.arange(1, SHARDS) * (2**63 // SHARDS)))
        return dict(enumerate(map(np.copy, shards)))  # so that each can be freed alone

    def lists_of(shard: int) -> tuple[Ints, Ints]:
        keys = np.concatenate([shards.pop(shard) for shards in by_batch])
        keys.sort()
        return kernel(_lists, 3 * len(keys))(keys, row_bits)

    by_batch = in_parallel("finding keys", sharded_keys, batches(len(block), BATCH))
    lists = KeyLists(*map(np.concatenate, zip(*in_parallel("sorting keys", lists_of, range(SHARDS)), strict=True)))
    release_memory()
    return lists


def _holders(hashes: Ints, holders: Ints) -> Ints:
    """For each word, about how many rows hold a word with the same hash."""
    slot = hashes % (4 * len(hashes) + 1)
    return np.bincount(slot, holders).astype(np.int64)[slot]


def _keys(words: Words, rows: Ints, usable: Ints, in_small_block: Bools) -> tuple[Ints, Ints]:
    fields, offsets, row_words, _, _, holders, known = words
    keys, owners = np.empty(MOST_KEYS * len(rows), np.int64), np.empty(MOST_KEYS * len(rows), np.int32)
    ranked = np.empty(WORDS + STEMMED_WORDS + 1, np.int64)  # the rarest words, each as holders << 32 | word
    end = 0
    for row in rows:
        start, size, lone = end, 0, 0  # a word that no other row holds is no key, though its head or tail may be
        for slot in range(offsets[row * fields], offsets[row * fields + fields]):
            soon = row_words[min(slot + 2 * AHEAD, len(row_words) - 1)]
            prefetch(holders, soon)
            prefetch(known, soon)
            prefetch(usable, soon)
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
            if place >= lone and usable[number] & WHOLE:
                keys[end], end = whole << 31, end + 1
            if is_stemmed and usable[number] & HEAD:
                keys[end], end = -head << 31, end + 1
            if is_stemmed and usable[number] & TAIL:
                keys[end], end = -tail << 31, end + 1
            for rarer in range(lone, place if place < lone + PAIRED_WORDS else 0):
                keys[end], end = whole << 31 | int(known[ranked[rarer] & 0xFFFFFFFF]["hash"]), end + 1
            for other in range(size if size <= FEW_WORDS and word["length"] > 1 else 0):
                if other != place:
                    initial = int(known[ranked[other] & 0xFFFFFFFF]["initial"])
                    keys[end], keys[end + 1], end = -head << 31 | initial << 10, -tail << 31 | initial << 10, end + 2
        if in_small_block[row]:
            keys[end], end = 0, end + 1
        for key in range(start, end):
            owners[key] = row
    return keys[:end], owners[:end]


def _lists(keys: Ints, row_bits: int) -> tuple[Ints, Ints]:
    """From sorted keys, each with its row in its low bits, to the rows and sizes of lists of two rows or more."""
    rows, sizes = np.empty(len(keys), np.int32), np.empty(len(keys) // 2, np.int32)
    lists = start = end = 0
    for place in range(len(keys)):
        if place == 0 or keys[place] != keys[place - 1]:
            rows[end], end = keys[place] & ((1 << row_bits) - 1), end + 1
        if place + 1 == len(keys) or keys[place + 1] >> row_bits != keys[place] >> row_bits:
            if end - start > 1:
                sizes[lists], lists, start = end - start, lists + 1, end
            end = start
    return rows[:end], sizes[:lists]
