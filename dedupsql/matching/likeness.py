"""Words that differ but may mean the same: a typing error, a short form, a nickname, an initial, an acronym."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.kernels import kernel, kernel_helper
from dedupsql.matching.words import Vocabulary, Words, hash_step

SHORTENED, INITIAL, ENDING, SAME_HEAD, SAME_START = 0.7, 0.6, 0.5, 0.4, 0.25
WORDS_SEARCHED, PARTNERS_PER_WORD, LONGEST_WORD, LONGEST_ACRONYM = 200, 4, 100, 6
# How far to search a pair of values. In long ones, initials and short forms turn up by chance.
NOT_AT_ALL, TYPING_ERRORS, ANY_LIKENESS = 0, 1, 2
ACRONYM = 3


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
    part, whole, search = kernel(_plausible, 10 * len(word))(described, offsets, depth)
    edits = cpdist(spellings[word[part]], spellings[word[whole]], scorer=OSA.distance, dtype=np.int32)
    short, long = described.take(part), described.take(whole)
    few, many, is_number = short["length"], long["length"], short["has_digit"] & long["has_digit"]
    same_initial = short["initial"] == long["initial"]
    same_start = same_initial & (short["second"] == long["second"]) & (few >= 4) & ~is_number & (search == ANY_LIKENESS)
    is_anchored = same_initial | (short["last"] == long["last"])
    is_digits = is_number & (long["initial"] <= ord("9")) & (long["last"] <= ord("9"))  # 182 is no piece of 1782
    is_piece = (edits == many - few) & ((few >= 5) | (is_anchored & (few >= 2) & ~is_digits))
    is_typo = ((edits == 1) & (many >= 3 + 2 * is_number)) | ((edits == 2) & (many >= 6))
    # A typing error makes a rare word out of a commoner one. Yang and Wang are two words.
    holders = words.holders[word[part]], words.holders[word[whole]]
    are_two_words = is_number | (np.minimum(*holders) > 2 + np.maximum(*holders) // 30)
    likeness: Floats = np.maximum.reduce(
        [
            is_typo * (1 - (edits + are_two_words) / many),
            is_piece * np.where(same_initial | (few >= 5), SHORTENED, ENDING),
            ((short["family"] == long["family"]) & (short["family"] > 0)) * SHORTENED,
            (((few == 1) & same_initial & ~is_number) | (search == ACRONYM)) * INITIAL,
            same_start * np.where(short["head"] == long["head"], SAME_HEAD, SAME_START),
        ]
    )
    return Alike(part, whole, likeness, np.where(search == ACRONYM, 1, np.where(is_piece, few, many)))


def _plausible(words: Vocabulary, offsets: Ints, depth: Ints) -> tuple[Ints, Ints, Ints]:
    """The pairs of words that a look at their letters cannot rule out, which spares the rest the edit distance."""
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
    return found[0, :end], found[1, :end], found[2, :end]


@kernel_helper
def _may_be_alike(short: np.void, long: np.void, in_any_way: bool | Bools) -> bool:
    few, many = short["length"], long["length"]
    same_start, same_end = short["initial"] == long["initial"], short["last"] == long["last"]
    if short["family"] and short["family"] == long["family"]:
        return True
    if many > LONGEST_WORD or not (in_any_way or (few >= 4 and (same_start or same_end))):
        return False
    lacked, added = short["letters"] & ~long["letters"], long["letters"] & ~short["letters"]
    if in_any_way and few >= 4 and same_start and short["second"] == long["second"]:
        return True
    if in_any_way and lacked == 0 and (few >= 5 or same_start or same_end):
        return True
    if lacked == 0 and (short["head"] == long["head"] or short["tail"] == long["tail"]):
        return True
    lacked, added = lacked & (lacked - 1), added & (added - 1)  # forgive one letter
    if many >= 6 and in_any_way:
        lacked, added = lacked & (lacked - 1), added & (added - 1)
    return many >= 3 and many - few <= 2 and lacked == 0 and added == 0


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
