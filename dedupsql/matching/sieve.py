"""A lossless test, of a few machine instructions, that two texts cannot reach a cut-off on edit distance.

A text's signature has a bit for each of its characters and for each of its bigrams. One edit removes at most one
character and two bigrams, so the bits that two signatures do not share put a lower bound on their distance.
"""

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Bools, Floats, Ints, codes_of, owners_of
from dedupsql.kernels import INTERPRETED_STEPS, kernel, kernel_helper
from dedupsql.matching.measures import grams
from dedupsql.matching.sets import Sets

WORTH_SIEVING = 3000  # texts in the field, and pairs of them in the batch
COMPILED = INTERPRETED_STEPS + 1  # always, as bits are counted by a multiplication that wraps around

Signature = tuple[int, ...]
WORDS = 5  # of 64 bits: one for the characters, the others for the bigrams
CHARACTER_BITS, BIGRAM_BITS, EDITS = range(WORDS, WORDS + 3)
_ONES, _TWOS, _FOURS, _BYTES = (np.uint64(int(byte * 8, 16)) for byte in ("55", "33", "0f", "01"))
_1, _2, _4, _56 = np.array([1, 2, 4, 56], np.uint64)


def signatures(texts: pa.Array, cutoff: float) -> Ints:
    """A row for each text: its words of bits, how many of each kind are set, and the edits that it is allowed."""
    bigrams, offsets = grams(texts, 2)
    text = owners_of(offsets).astype(np.int64)
    characters = np.sort(text << 21 | bigrams >> 21)
    repeat = np.arange(len(characters)) - np.searchsorted(characters, characters)
    character_bit = _spread(repeat << 21 | characters & (1 << 21) - 1, 64)
    words = np.zeros((len(texts), WORDS), np.uint64)
    for bit in (character_bit, 64 + _spread(bigrams, 64 * (WORDS - 1))):
        np.bitwise_or.at(words.ravel(), text * WORDS + bit // 64, _1 << (bit % 64).astype(np.uint64))
    set_bits = np.bitwise_count(words).astype(np.int64)
    edits = ((np.diff(offsets) - 1) * (1 - cutoff) + 1e-6).astype(np.int64)
    return np.column_stack([words.view(np.int64), set_bits[:, 0], set_bits[:, 1:].sum(axis=1), edits])


def hopeful(signed: Ints, left: Sets, right: Sets, need: Floats, symmetric: bool) -> tuple[Bools, int]:
    """The pairs of sets that may score above 0 and reach `need`, and the comparisons that ruled out the others."""
    kept = np.zeros(len(need), np.bool_)
    return kept, kernel(_hopeful, COMPILED)(signed, *left, *right, need, symmetric, kept)


def close_members(signed: Ints, left: Ints, right: Sets) -> tuple[Ints, Ints]:
    """As `every_member`, less the members that cannot reach the cut-off with their set's left occurrence."""
    position, member = np.empty((2, right.sizes.sum()), np.int64)
    found = kernel(_close_members, COMPILED)(signed, left, *right, position, member)
    return position[:found], member[:found]


def _spread(items: Ints, bits: int) -> Ints:
    """A bit for each item, dealt out by frequency so that common items share none."""
    codes, _ = codes_of(pa.array(items))
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.where(rank // bits % 2, bits - 1 - rank % bits, rank % bits)[codes]


@kernel_helper
def _count_bits(word: int) -> int:
    bits = np.uint64(word)
    bits -= bits >> _1 & _ONES
    bits = (bits & _TWOS) + (bits >> _2 & _TWOS)
    return int(np.int64((bits + (bits >> _4) & _FOURS) * _BYTES >> _56))


@kernel_helper
def _signature(signed: Ints, text: int) -> Signature:
    """As a tuple, which stays in registers. An unsigned index needs no test for counting from the end."""
    s, at = signed, np.uint64(text)
    return s[at, 0], s[at, 1], s[at, 2], s[at, 3], s[at, 4], s[at, 5], s[at, 6], s[at, 7]


@kernel_helper
def _may_match(a: Signature, b: Signature) -> bool:
    edits = max(a[EDITS], b[EDITS])
    characters = max(a[CHARACTER_BITS], b[CHARACTER_BITS]) - _count_bits(a[0] & b[0])
    bigrams = max(a[BIGRAM_BITS], b[BIGRAM_BITS])
    for word in range(1, WORDS):
        bigrams -= _count_bits(a[word] & b[word])
    return (characters <= edits) & (bigrams <= 2 * edits)


def _hopeful(
    signed: Ints, starts: Ints, sizes: Ints, others: Ints, other_sizes: Ints, need: Floats, symmetric: bool, kept: Bools
) -> int:
    comparisons = 0
    for pair in range(len(need)):
        size, other_size = sizes[pair], other_sizes[pair]
        matches_needed = size * (2 * need[pair] - 1 if symmetric else need[pair])
        possible, passed, done = size, 0, 0
        while done < size and possible >= matches_needed:
            before, one = passed, _signature(signed, starts[pair] + done)
            for other in range(others[pair], others[pair] + other_size):
                passed += _may_match(one, _signature(signed, other))
            possible -= passed == before
            done += 1
        best = (possible / size + min(passed / other_size, 1)) / 2 if symmetric else possible / size
        kept[pair] = done == size and passed > 0 and best >= need[pair]
        if not kept[pair]:
            comparisons += done * other_size
    return comparisons


def _close_members(signed: Ints, left: Ints, starts: Ints, sizes: Ints, position: Ints, member: Ints) -> int:
    found = 0
    for at in range(len(left)):
        one = _signature(signed, left[at])
        for other in range(starts[at], starts[at] + sizes[at]):
            if _may_match(one, _signature(signed, other)):
                position[found], member[found] = at, other
                found += 1
    return found
