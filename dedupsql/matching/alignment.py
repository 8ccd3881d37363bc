"""The measures that pair off the words of two values, and weigh what is shared and what is left.

Equal words pair first, also with a word in another field of the other row. Similar words follow, best first. A pair
earns the commoner word's weight, times how alike the two are.
"""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.kernels import AHEAD, kernel, prefetch
from dedupsql.matching.likeness import ANY_LIKENESS, NOT_AT_ALL, TYPING_ERRORS, Alike, alike
from dedupsql.matching.words import Vocabulary, Words
from dedupsql.model.format import Field

CONTRADICTED = 2.0  # the charge for weight that is left on both sides
ABSENT = 0.25  # and on one side alone
CONFLICT_FROM, CONFLICT_SURE = 2.0, 4.0  # the weights at which two leftover words begin to conflict, and fully do
SHORT_VALUES = 200  # pairs of words
UNRELATED = 0.5  # long values that share less weight than this per leftover word are not searched for similar words
BUCKETS = 4096


class Alignment(NamedTuple):
    """Weights of words, for each pair of values."""

    shared: Floats
    blurred: Floats  # what words that are only alike fell short of
    rest: Floats  # [side, pair]: what found no partner
    rarest_rest: Floats  # [side, pair]: the heaviest such word
    numbers_left: Floats  # [side, pair]: those of the rest that have digits


class WordsLeaf:
    def __init__(self, aligner: "Aligner", field: Field) -> None:
        self._aligner, self._field, self.present = aligner, field, aligner.present

    def compare(self, left: Ints, right: Ints) -> Floats:
        shared, blurred, rest, rarest_rest, numbers_left = self._aligner.align(left, right)
        contradicted = np.minimum(*rest)
        if self._field.measure == "number_conflict":
            return 1 - min(self._field.weight, 1) * np.minimum(4 * np.minimum(*numbers_left) / (shared + 1e-12), 1)
        if self._field.measure == "conflict":
            sure = (np.minimum(*rarest_rest) - CONFLICT_FROM) / (CONFLICT_SURE - CONFLICT_FROM)
            telling = 6 * contradicted > shared  # one word in a long title is no conflict
            return 1 - min(self._field.weight, 1) * np.clip(sure, 0, 1) * telling
        charge = blurred + CONTRADICTED * contradicted + ABSENT * abs(rest[0] - rest[1])
        return shared / (shared + charge + self._field.doubt + 1e-12)


class Aligner:
    """Aligns the values of one field. A field's veto asks about the same pairs as the field, so the answer is kept."""

    def __init__(self, words: Words, spellings: NDArray[np.object_], number: int) -> None:
        self._words, self._spellings, self._number = words, spellings, number
        self.present: Bools = words.sizes(number) > 0
        self._last = threading.local()

    def align(self, left: Ints, right: Ints) -> Alignment:
        rows = np.stack([np.minimum(left, right), np.maximum(left, right)]).astype(np.int64)
        if not np.array_equal(rows, getattr(self._last, "rows", ())):
            self._last.rows, self._last.alignment = rows, self._aligned(rows)
        return self._last.alignment

    def _aligned(self, rows: Ints) -> Alignment:
        words, edges = self._words, np.array([0, self._number, self._number + 1, self._words.fields])
        bounds = words.offsets.take(rows * words.fields + edges[:, None, None])
        sizes = (bounds[2] - bounds[1]).astype(np.int64)
        pair_equal_words = kernel(_pair_equal_words, int((bounds[3] - bounds[0]).sum()))
        shared, word, weight, offsets = pair_equal_words(
            words.word, words.weight, words.can_stray, bounds, int(sizes.sum())
        )

        leftovers = np.diff(offsets)
        is_related = shared >= UNRELATED * np.minimum(leftovers[::2], leftovers[1::2])
        depth = np.where(
            sizes[0] * sizes[1] < SHORT_VALUES, ANY_LIKENESS, np.where(is_related, TYPING_ERRORS, NOT_AT_ALL)
        )
        described = words.vocabulary.take(word)
        found = alike(words, self._spellings, word, described, offsets, depth)
        pair_similar_words = kernel(_pair_similar_words, 10 * len(word))
        return Alignment(shared, *pair_similar_words(shared, offsets, weight, described, found))


def _pair_equal_words(
    word: Ints, weight: Floats, can_stray: Bools, bounds: Ints, room: int
) -> tuple[Floats, Ints, Floats, Ints]:
    """The shared weight, and the leftover words with their weights and their offsets by pair and side.

    bounds[:, side, pair] says where the row starts, where the value starts and stops, and where the row stops.
    """
    pairs = bounds.shape[2]
    shared, offsets = np.zeros(pairs), np.zeros(2 * pairs + 1, np.int64)
    left_word, left_weight = np.empty(room, np.int64), np.empty(room)
    last_in_bucket = np.full(BUCKETS, -1, np.int64)
    end = 0
    for pair in range(pairs):
        soon = min(pair + AHEAD, pairs - 1)
        for slot in (bounds[0, 1, soon], bounds[3, 1, soon]):
            prefetch(word, slot)
            prefetch(weight, slot)
        prefetch(can_stray, bounds[1, 1, soon])
        for side in range(2):
            row_start, start = bounds[0, 1 - side, pair], bounds[1, 1 - side, pair]
            stop, row_stop = bounds[2, 1 - side, pair], bounds[3, 1 - side, pair]
            own_start, is_indexed = bounds[1, side, pair], False
            for slot in range(own_start, bounds[2, side, pair]):
                found = start + slot - own_start  # most often, it is in the same place
                if found >= stop or word[found] != word[slot]:
                    for other in range(row_stop if is_indexed else row_start, row_stop):
                        last_in_bucket[word[other] & (BUCKETS - 1)] = other
                    found, is_indexed = last_in_bucket[word[slot] & (BUCKETS - 1)], True
                    found = found if row_start <= found < row_stop else -1
                    is_stray_barred = not can_stray[slot]
                    while found >= row_start and (word[found] != word[slot] or (is_stray_barred and found >= stop)):
                        found -= 1
                    found = found if found >= (start if is_stray_barred else row_start) else -1
                if found >= 0:
                    shared[pair] += float(weight[slot]) / 2
                else:
                    left_word[end], left_weight[end], end = word[slot], weight[slot], end + 1
            offsets[2 * pair + side + 1] = end
    return shared, left_word[:end], left_weight[:end], offsets


def _pair_similar_words(
    shared: Floats, offsets: Ints, weight: Floats, described: Vocabulary, found: Alike
) -> tuple[Floats, Floats, Floats, Floats]:
    """Add to `shared` the pairs of leftovers, best first. A word may take several parts, as far as its letters go."""
    part, whole, likeness, covered = found
    blurred, rest, rarest_rest = np.zeros(len(shared)), np.zeros((2, len(shared))), np.zeros((2, len(shared)))
    numbers_left, stop = np.zeros((2, len(shared))), 0
    letters = described["length"]
    unused = letters.copy()
    for pair in range(len(shared)):
        start = stop
        while stop < len(part) and part[stop] < offsets[2 * pair + 2]:
            stop += 1
        while True:
            best, most = -1, 0.0
            for i in range(start, stop):
                earned = likeness[i] * min(weight[part[i]], weight[whole[i]])
                if earned > most and unused[part[i]] == letters[part[i]] and unused[whole[i]] >= covered[i]:
                    best, most = i, earned
            if best < 0:
                break
            unused[part[best]] = 0
            unused[whole[best]] -= covered[best]
            shared[pair] += most
            blurred[pair] += most / likeness[best] - most
        for side in range(2):
            for leftover in range(offsets[2 * pair + side], offsets[2 * pair + side + 1]):
                if unused[leftover] == letters[leftover]:
                    rest[side, pair] += weight[leftover]
                    rarest_rest[side, pair] = max(rarest_rest[side, pair], weight[leftover])
                    numbers_left[side, pair] += weight[leftover] * described[leftover]["has_digit"]
    return blurred, rest, rarest_rest, numbers_left
