"""Words that differ but may mean the same: a typing error, a short form, a nickname, an initial, an acronym."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from dedupsql.arrays import Bools, Floats, Ints, codes_of
from dedupsql.kernels import kernel, kernel_helper
from dedupsql.matching.words import Vocabulary, Words, hash_step

SHORTENED, INITIAL, ENDING, SAME_HEAD, SAME_START = 0.7, 0.6, 0.5, 0.4, 0.25
WORDS_SEARCHED, PARTNERS_PER_WORD, LONGEST_WORD, LONGEST_ACRONYM = 200, 4, 100, 6
# How far to search a pair of values. In long ones, initials and short forms turn up by chance.
NOT_AT_ALL, TYPING_ERRORS, ANY_LIKENESS = 0, 1, 2
ACRONYM = 3
TOO_MANY_EDITS = 1000


class Alike(NamedTuple):
    """Pairs of words, by their positions among the words that were searched."""

    part: Ints
    whole: Ints
    likeness: Floats
    letters: Ints  # how many letters of the whole the part accounts for


def alike(
    words: Words, spellings: NDArray[np.object_], word: Ints, described: Vocabulary, offsets: Ints, depth: Ints
) -> Alike:
    """Search the words offsets[2 * i]:offsets[2 * i + 1] against those that follow, up to offsets[2 * i + 2]."""
    part, whole, search, measured = kernel(_plausible, 10 * len(word))(described, offsets, depth)
    edits = np.full(len(part), TOO_MANY_EDITS, np.int32)
    edits[measured] = _edits(spellings, word.take(part.take(measured)), word.take(whole.take(measured)))
    likeness, letters = kernel(_likeness, 10 * len(part))(
        described, words.holders.take(word.take([part, whole])), part, whole, search, edits
    )
    return Alike(part, whole, likeness, letters)


def _edits(spellings: NDArray[np.object_], one: Ints, other: Ints) -> Ints:
    """Each distinct pair of words is measured once, since handing them to rapidfuzz takes the interpreter lock."""
    codes, distinct = codes_of(pa.array(one << 32 | other))
    pairs = distinct.to_numpy()
    return cpdist(spellings.take(pairs >> 32), spellings.take(pairs & 0xFFFFFFFF), scorer=OSA.distance).take(codes)


def _likeness(
    words: Vocabulary, holders: Ints, part: Ints, whole: Ints, search: Ints, edits: Ints
) -> tuple[Floats, Ints]:
    likeness, letters = np.zeros(len(part)), np.empty(len(part), np.int16)
    for pair in range(len(part)):
        short, long = words[part[pair]], words[whole[pair]]
        few, many, is_number = int(short["length"]), int(long["length"]), short["has_digit"] and long["has_digit"]
        same_initial, best = short["initial"] == long["initial"], 0.0
        if (edits[pair] == 1 and many >= (5 if is_number else 3)) or (edits[pair] == 2 and many >= 6):
            # A typing error makes a rare word out of a commoner one. Yang and Wang are two words.
            one, other = holders[0, pair], holders[1, pair]
            best = 1 - (edits[pair] + int(is_number or min(one, other) > 2 + max(one, other) // 30)) / many
        is_digits = is_number and max(long["initial"], long["last"]) <= ord("9")  # 182 is no piece of 1782
        is_anchored = (same_initial or short["last"] == long["last"]) and few >= 2 and not is_digits
        is_piece = edits[pair] == many - few and (few >= 5 or is_anchored)
        if is_piece:
            best = max(best, SHORTENED if same_initial or few >= 5 else ENDING)
        if short["family"] and short["family"] == long["family"]:
            best = max(best, SHORTENED)
        if search[pair] == ACRONYM or (few == 1 and same_initial and not is_number):
            best = max(best, INITIAL)
        if search[pair] == ANY_LIKENESS and few >= 4 and _start_alike(short, long) and not is_number:
            best = max(best, SAME_HEAD if short["head"] == long["head"] else SAME_START)
        likeness[pair], letters[pair] = best, 1 if search[pair] == ACRONYM else few if is_piece else many
    return likeness, letters


def _plausible(words: Vocabulary, offsets: Ints, depth: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The pairs of words that a look at their letters cannot rule out, and which of them need the edit distance."""
    found = np.empty((3, (PARTNERS_PER_WORD + 1) * len(words)), np.int32)
    end = 0
    for pair in range(len(depth)):
        first, middle, last = offsets[2 * pair], offsets[2 * pair + 1], offsets[2 * pair + 2]
        for one in range(first, min(middle, first + WORDS_SEARCHED) if depth[pair] else first):
            limit = end + PARTNERS_PER_WORD
            for other in range(middle, min(last, middle + WORDS_SEARCHED)):
                short, long = (one, other) if words[one]["length"] <= words[other]["length"] else (other, one)
                if end < limit and _may_be_alike(words[short], words[long], depth[pair] == ANY_LIKENESS):
                    found[0, end], found[1, end], found[2, end], end = short, long, depth[pair], end + 1
        for side in range(2 if depth[pair] == ANY_LIKENESS else 0):
            start, stop = (middle, last) if side == 0 else (first, middle)
            for acronym in range(offsets[2 * pair + side], offsets[2 * pair + side + 1]):
                spelled_out = _spelled_out(words[acronym], words, start, stop)
                for word in range(spelled_out, min(spelled_out + words[acronym]["length"], stop)):
                    found[0, end], found[1, end], found[2, end], end = word, acronym, ACRONYM, end + 1
                    start = word + 1
    measured, count = np.empty(end, np.int64), 0
    for pair in range(end):
        measured[count] = pair
        count += int(_may_be_near(words[found[0, pair]], words[found[1, pair]]))
    return found[0, :end], found[1, :end], found[2, :end], measured[:count]


@kernel_helper
def _may_be_alike(short: np.void, long: np.void, in_any_way: bool | Bools) -> bool:
    few, many = short["length"], long["length"]
    same_start, same_end = short["initial"] == long["initial"], short["last"] == long["last"]
    if short["family"] and short["family"] == long["family"]:
        return True
    if many > LONGEST_WORD or not (in_any_way or (few >= 4 and (same_start or same_end))):
        return False
    if in_any_way and few >= 4 and _start_alike(short, long):
        return True
    if short["letters"] & ~long["letters"] == 0:
        if in_any_way and (few >= 5 or same_start or same_end):
            return True
        if short["head"] == long["head"] or short["tail"] == long["tail"]:
            return True
    return _may_be_mistyped(short, long, many >= 6 and in_any_way)


@kernel_helper
def _start_alike(one: np.void, other: np.void) -> bool:
    return one["initial"] == other["initial"] and one["second"] == other["second"]


@kernel_helper
def _may_be_mistyped(short: np.void, long: np.void, twice: bool | Bools) -> bool:
    lacked, added = short["letters"] & ~long["letters"], long["letters"] & ~short["letters"]
    lacked, added = lacked & (lacked - 1), added & (added - 1)  # forgive one letter
    if twice:
        lacked, added = lacked & (lacked - 1), added & (added - 1)
    return long["length"] >= 3 and long["length"] - short["length"] <= 2 and lacked == 0 and added == 0


@kernel_helper
def _may_be_near(short: np.void, long: np.void) -> bool:
    """Whether the short word may be a piece of the long one, or a typing error away from it."""
    may_be_piece = short["length"] >= 2 and short["letters"] & ~long["letters"] == 0
    return may_be_piece or _may_be_mistyped(short, long, long["length"] >= 6)


@kernel_helper
def _spelled_out(acronym: np.void, words: Vocabulary, start: int, stop: int) -> int:
    """The first of the words whose initials spell it, or `stop`."""
    length = int(acronym["length"])
    for first in range(start, stop - length + 1 if 2 <= length <= LONGEST_ACRONYM else start):
        if words[first]["initial"] == acronym["initial"] and not acronym["has_digit"]:
            initials = 1
            for word in range(first, first + length):
                initials = hash_step(initials, words[word]["initial"])
            if initials == acronym["hash"]:
                return first
    return stop
