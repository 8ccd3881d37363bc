"""The keys by which rows find each other: their rarest words, the heads and tails of those, and pairs of them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Bools, Ints, codes_of
from dedupsql.kernels import AHEAD, kernel, prefetch
from dedupsql.matching.words import Words
from dedupsql.memory import release_memory
from dedupsql.progress import batches, in_parallel

WORDS, STEMMED_WORDS, PAIRED_WORDS = 30, 12, 6  # how many of a row's rarest words give each kind of key
FEW_WORDS = 4  # a row this short also pairs each initial with each other word
MOST_KEYS = WORDS + 3 * STEMMED_WORDS + PAIRED_WORDS**2 + 2 * FEW_WORDS**2
SMALL_BLOCK = 50  # all rows of a table, or of a block under within, that is no larger share one more key
MEETINGS = 20_000_000  # a small table can afford common keys, and to look far down each key's list
FEW_HOLDERS = 32  # a word, head or tail with no more is a key in a table of any size
LONGEST_LIST = 20_000  # under a commoner key, a row's neighbours are strangers
WHOLE, HEAD, TAIL = 1, 2, 4
BATCH, SHARDS = 16_384, 16


class KeyLists(NamedTuple):
    """The rows under each key that two rows or more share."""

    rows: Ints  # key after key
    sizes: Ints


def key_lists(words: Words, searched: Bools, block: Ints) -> KeyLists:
    usable = usable_parts(words.holders, _holders(words, "head"), _holders(words, "tail"), len(block))
    in_small_block = np.bincount(block)[block] <= SMALL_BLOCK
    row_bits = max(len(block) - 1, 1).bit_length()

    def sharded_keys(batch: slice) -> dict[int, Ints]:
        keys, owners = keys_of(words, np.flatnonzero(searched[batch]) + batch.start, usable, block, in_small_block)
        # With a key in the high bits and its row in the low, one plain sort makes the lists.
        keys = np.sort(keys >> row_bits << row_bits | owners)
        shards = np.split(keys, np.searchsorted(keys, np.arange(1, SHARDS) * (2**63 // SHARDS)))
        return dict(enumerate(map(np.copy, shards)))  # so that each can be freed alone

    def of_shard(shard: int) -> KeyLists:
        return lists_of(np.concatenate([shards.pop(shard) for shards in by_batch]), row_bits)

    by_batch = in_parallel("finding keys", sharded_keys, batches(len(block), BATCH))
    by_shard = in_parallel("sorting keys", of_shard, range(SHARDS))
    release_memory()
    return KeyLists(*map(np.concatenate, zip(*by_shard, strict=True)))


def usable_parts(whole: Ints, head: Ints, tail: Ints, table_rows: int) -> Ints:
    """From the holders of each word, of its head and of its tail. A common one is a key only as one of a pair."""
    most = max(FEW_HOLDERS, MEETINGS // max(table_rows, 1))
    return (WHOLE * (whole <= most) | HEAD * (head <= most) | TAIL * (tail <= most)).astype(np.int8)


def keys_of(words: Words, rows: Ints, usable: Ints, block: Ints, in_small_block: Bools) -> tuple[Ints, Ints]:
    """These rows' keys, as hashes of 63 bits, and the row of each. Rows of different blocks share none."""
    keys, owners = kernel(_keys, 100 * len(rows))(words, rows, usable, in_small_block)
    if block.any():
        keys += block[owners] * np.int64(0x2545F4914F6CDD1D)
    return (keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(1)).view(np.int64), owners


def lists_of(keys: Ints, row_bits: int) -> KeyLists:
    """From keys that each have their row in their low bits. It sorts them in place."""
    keys.sort()
    return KeyLists(*kernel(_lists, 3 * len(keys))(keys, row_bits))


def _holders(words: Words, part: str) -> Ints:
    """For each word, the holders of all words with the same head, or tail."""
    codes = codes_of(pa.array(np.ascontiguousarray(words.vocabulary[part])))[0]
    return np.bincount(codes, words.holders).astype(np.int64)[codes]


def _keys(words: Words, rows: Ints, usable: Ints, in_small_block: Bools) -> tuple[Ints, Ints]:
    starts, row_words, holders, known = words.starts, words.word, words.holders, words.vocabulary
    keys, owners = np.empty(MOST_KEYS * len(rows), np.int64), np.empty(MOST_KEYS * len(rows), np.int32)
    ranked = np.empty(WORDS + STEMMED_WORDS + 1, np.int64)  # the rarest words, each as holders << 31 | hash
    numbers = np.empty(len(ranked), np.int32)  # and as numbered in the vocabulary
    end = 0
    for row in rows:
        start, size, lone = end, 0, 0  # a word that no other row holds is no key, though its head or tail may be
        for slot in range(starts[row], starts[row + 1]):
            soon = row_words[min(slot + 2 * AHEAD, len(row_words) - 1)]
            prefetch(holders, soon)
            prefetch(known, soon)
            prefetch(usable, soon)
            number = row_words[slot]
            rank, place = int(holders[number]) << 31 | int(known[number]["hash"]), size
            while place and ranked[place - 1] > rank:
                place -= 1
            if (place and ranked[place - 1] == rank) or (rank >> 31 == 1 and lone == STEMMED_WORDS):
                continue
            for later in range(size, place, -1):
                ranked[later], numbers[later] = ranked[later - 1], numbers[later - 1]
            ranked[place], numbers[place] = rank, number
            size, lone = min(size + 1, len(ranked) - 1), lone + int(rank >> 31 == 1)
        for place in range(size):
            number = numbers[place]
            word, is_stemmed = known[number], place < STEMMED_WORDS and known[number]["length"] >= 4
            whole, head, tail = int(word["hash"]), int(word["head"]), int(word["tail"])
            if place >= lone and usable[number] & WHOLE:
                keys[end], end = whole << 31, end + 1
            if is_stemmed and usable[number] & HEAD:
                keys[end], end = -head << 31, end + 1
            if is_stemmed and usable[number] & TAIL:
                keys[end], end = -tail << 31, end + 1
            for rarer in range(lone, place if place < lone + PAIRED_WORDS else 0):
                keys[end], end = whole << 31 | ranked[rarer] & 0x7FFFFFFF, end + 1
            for other in range(size if size <= FEW_WORDS and word["length"] > 1 else 0):
                if other != place:
                    initial = int(known[numbers[other]]["initial"])
                    keys[end], keys[end + 1], end = -head << 31 | initial << 10, -tail << 31 | initial << 10, end + 2
        if in_small_block[row]:
            keys[end], end = 0, end + 1
        for key in range(start, end):
            owners[key] = row
    return keys[:end], owners[:end]


def _lists(keys: Ints, row_bits: int) -> tuple[Ints, Ints]:
    rows, sizes = np.empty(len(keys), np.int32), np.empty(len(keys) // 2, np.int32)
    lists = start = end = 0
    for place in range(len(keys)):
        if place == 0 or keys[place] != keys[place - 1]:
            rows[end], end = keys[place] & ((1 << row_bits) - 1), end + 1
        if place + 1 == len(keys) or keys[place + 1] >> row_bits != keys[place] >> row_bits:
            if 1 < end - start <= LONGEST_LIST:
                sizes[lists], lists, start = end - start, lists + 1, end
            end = start
    return rows[:end], sizes[:lists]
