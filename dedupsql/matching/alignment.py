"""The measures `words` and `conflict`: pair off the words of two values, and weigh what is shared and what is left.

Equal words pair first, also with a word in another field of the other row. The rest pair best first, as a typing error,
a shortening, an initial or a common start. A pair earns the commoner word's weight, times how alike the two are.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.kernels import kernel, kernel_helper
from dedupsql.matching.words import Words
from dedupsql.model.format import Field

ONE_EDIT, SHORTENED, TWO_EDITS, INITIAL, COMMON_START = 0.8, 0.7, 0.6, 0.6, 0.4
CONTRADICTED = 2.0  # the charge for weight that is left on both sides
ABSENT = 0.25  # and on one side alone
CONFLICT_FROM, CONFLICT_SURE = 2.0, 4.0  # the weights at which two leftover words begin to conflict, and fully do

SHORT_VALUES = 200  # pairs of words; among more, initials and short forms turn up by chance
UNRELATED = 0.5  # long values that share less weight than this per leftover word are not searched for similar words
LEFTOVERS_SEARCHED, PARTNERS_PER_WORD, LONGEST_WORD = 200, 4, 100


class Alignment(NamedTuple):
    """Weights of words, for each pair of values."""

    shared: Floats
    blurred: Floats  # what words that are only alike fell short of
    rest: Floats  # [pair, side]: what found no partner
    rarest_rest: Floats  # [pair, side]: the heaviest such word


class WordsLeaf:
    def __init__(self, words: Words, spellings: NDArray[np.object_], number: int, field: Field) -> None:
        self._words, self._spellings, self._number, self._field = words, spellings, number, field
        self._sizes = words.sizes(number).astype(np.int32)
        self.present: Bools = self._sizes > 0

    def compare(self, left: Ints, right: Ints) -> Floats:
        aligned = self.align(left, right)
        contradicted = np.minimum(*aligned.rest.T)
        if self._field.measure == "conflict":
            sure = (np.minimum(*aligned.rarest_rest.T) - CONFLICT_FROM) / (CONFLICT_SURE - CONFLICT_FROM)
            telling = 6 * contradicted > aligned.shared  # one word in a long title is no conflict
            return 1 - min(self._field.weight, 1) * np.clip(sure, 0, 1) * telling
        charge = aligned.blurred + CONTRADICTED * contradicted + ABSENT * abs(np.subtract(*aligned.rest.T))
        return aligned.shared / (aligned.shared + charge + self._field.doubt + 1e-12)

    def align(self, left: Ints, right: Ints) -> Alignment:
        words, rows = self._words, np.stack([np.minimum(left, right), np.maximum(left, right)], axis=1).astype(np.int32)
        room = int(self._sizes[rows].sum())
        shared, slot, owner, near = kernel(_pair_equal_words, 10 * room)(words, self._number, rows, room)
        word, weight = words.word[slot], words.weight[slot].astype(np.float64)
        likeness, is_piece = self._likeness(word[near[:, 0]], word[near[:, 1]], near[:, 2] > 0)
        earned = likeness * np.minimum(weight[near[:, 0]], weight[near[:, 1]])
        order = np.flatnonzero(likeness)
        order = order[np.argsort(-earned[order], kind="stable")]
        settle = kernel(_pair_similar_words, 3 * len(slot))
        letters = words.vocabulary["length"][word]
        return Alignment(shared, *settle(shared, owner, weight, letters, near[order], likeness[order], is_piece[order]))

    def _likeness(self, shorter: Ints, longer: Ints, in_short_values: Bools) -> tuple[Floats, Bools]:
        """How alike two words are, and whether the shorter could be one of several pieces of the longer."""
        edits = cpdist(self._spellings[shorter], self._spellings[longer], scorer=OSA.distance, dtype=np.int32)
        short, long = self._words.vocabulary.take(shorter), self._words.vocabulary.take(longer)
        few, many, is_number = short["length"], long["length"], short["has_digit"] & long["has_digit"]
        same_initial, same_head = short["initial"] == long["initial"], short["head"] == long["head"]
        anchored = same_initial | (short["last"] == long["last"])
        is_piece = (edits == many - few) & ((few >= 5) | (anchored & (few >= 2 + is_number)))
        kinds = [
            ((edits == 1) & (many >= 3 + 2 * is_number), ONE_EDIT),
            (is_piece, SHORTENED),
            ((edits == 2) & (many >= 6), TWO_EDITS),
            ((few == 1) & same_initial & ~is_number, INITIAL),
            (same_head & ~is_number & in_short_values, COMMON_START),
        ]
        return np.select(*zip(*kinds, strict=True)), is_piece


def _pair_equal_words(words: Words, field: int, rows: Ints, room: int) -> tuple[Floats, Ints, Ints, Ints]:
    """The shared weight; each leftover word's slot and its 2 * pair + side; and the leftovers that may be alike."""
    offsets, word, weight, fields, known = words.offsets, words.word, words.weight, words.fields, words.vocabulary
    shared = np.zeros(len(rows))
    slots, owners = np.empty(room, np.int64), np.empty(room, np.int32)
    near = np.empty((PARTNERS_PER_WORD * room, 3), np.int32)
    place = np.empty(len(known), np.int32)  # where the other row holds a word; checked, so never cleared
    leftovers = nears = 0
    for pair in range(len(rows)):
        one, other = int(rows[pair, 0]) * fields + field, int(rows[pair, 1]) * fields + field
        if _same_words(word, offsets[one], offsets[one + 1], offsets[other], offsets[other + 1]):
            for step in range(offsets[one + 1] - offsets[one]):
                shared[pair] += (float(weight[offsets[one] + step]) + float(weight[offsets[other] + step])) / 2
            continue
        first = middle = leftovers
        for side in range(2):
            middle = leftovers
            own, start, stop = one, offsets[other - field], offsets[other - field + fields]
            for slot in range(start, stop):
                place[word[slot]] = slot - start
            for slot in range(offsets[other], offsets[other + 1]):
                place[word[slot]] = slot - start
            for slot in range(offsets[own], offsets[own + 1]):
                found = start + place[word[slot]]
                held = start <= found < stop and word[found] == word[slot]
                if held and (offsets[other] <= found < offsets[other + 1] or known[word[slot]]["length"] > 1):
                    shared[pair] += float(weight[slot]) / 2
                else:
                    slots[leftovers], owners[leftovers] = slot, 2 * pair + side
                    leftovers += 1
            one, other = other, one
        is_short = (offsets[one + 1] - offsets[one]) * (offsets[other + 1] - offsets[other]) < SHORT_VALUES
        if not is_short and shared[pair] < UNRELATED * min(middle - first, leftovers - middle):
            continue
        for i in range(first, min(middle, first + LEFTOVERS_SEARCHED)):
            mine, limit = known[word[slots[i]]], nears + PARTNERS_PER_WORD
            for j in range(middle, min(leftovers, middle + LEFTOVERS_SEARCHED)):
                theirs = known[word[slots[j]]]
                short, long = (mine, theirs) if mine["length"] <= theirs["length"] else (theirs, mine)
                if nears < limit and _may_be_alike(short, long, is_short):
                    near[nears, 0], near[nears, 1] = (i, j) if mine["length"] <= theirs["length"] else (j, i)
                    near[nears, 2] = is_short
                    nears += 1
    return shared, slots[:leftovers], owners[:leftovers], near[:nears]


@kernel_helper
def _same_words(word: Ints, start: int, stop: int, other_start: int, other_stop: int) -> bool:
    step = 0
    if stop - start == other_stop - other_start:
        while start + step < stop and word[start + step] == word[other_start + step]:
            step += 1
    return start + step == stop


@kernel_helper
def _may_be_alike(short: np.void, long: np.void, in_short_values: bool) -> bool:
    """A quick look at their letters, which spares most pairs of words the edit distance."""
    few, many = short["length"], long["length"]
    same_start, same_end = short["initial"] == long["initial"], short["last"] == long["last"]
    if many > LONGEST_WORD or not (in_short_values or (few >= 4 and (same_start or same_end))):
        return False
    lacked, added = short["letters"] & ~long["letters"], long["letters"] & ~short["letters"]
    if in_short_values and (short["head"] == long["head"] or (lacked == 0 and (few >= 5 or same_start or same_end))):
        return True
    if lacked == 0 and (short["head"] == long["head"] or short["tail"] == long["tail"]):
        return True
    lacked, added = lacked & (lacked - 1), added & (added - 1)  # forgive one letter
    if many >= 6 and in_short_values:
        lacked, added = lacked & (lacked - 1), added & (added - 1)
    return many >= 3 and many - few <= 2 and lacked == 0 and added == 0


def _pair_similar_words(
    shared: Floats, owner: Ints, weight: Floats, letters: Ints, near: Ints, likeness: Floats, is_piece: Bools
) -> tuple[Floats, Floats, Floats]:
    """Add to `shared` the pairs of leftovers, best first. A word may take several pieces, as far as its letters go."""
    blurred, rest, rarest_rest = np.zeros(len(shared)), np.zeros(2 * len(shared)), np.zeros(2 * len(shared))
    unused = letters.copy()
    for turn in range(len(near)):
        short, long = near[turn, 0], near[turn, 1]
        if unused[short] == letters[short] and unused[long] >= (letters[short] if is_piece[turn] else letters[long]):
            unused[short], unused[long] = 0, unused[long] - letters[short] if is_piece[turn] else 0
            commoner = min(weight[short], weight[long])
            shared[owner[short] // 2] += likeness[turn] * commoner
            blurred[owner[short] // 2] += (1 - likeness[turn]) * commoner
    for leftover in range(len(owner)):
        if unused[leftover] == letters[leftover]:
            rest[owner[leftover]] += weight[leftover]
            rarest_rest[owner[leftover]] = max(rarest_rest[owner[leftover]], weight[leftover])
    return blurred, rest.reshape(-1, 2), rarest_rest.reshape(-1, 2)
