"""The records' words, as a model's fields read them, and the leaves that compare them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from dedupsql.arrays import Ints, owners_of
from dedupsql.matching.alignment import WordsLeaf
from dedupsql.matching.closeness import ClosenessLeaf
from dedupsql.matching.leaves import Leaf
from dedupsql.matching.measures import TABLE_MEASURES
from dedupsql.matching.readings import FieldWords, read_words
from dedupsql.matching.words import Words, weigh
from dedupsql.model.format import Field
from dedupsql.progress import in_parallel
from dedupsql.sources.shred import Node


class Wording:
    """Nothing is read until it is asked for: a model that compares all pairs by other measures never needs words."""

    def __init__(self, tree: Node, fields: Sequence[Field]) -> None:
        self.tree = tree
        paths = {field.path for field in fields if field.weight}
        is_inner = {path: any(other.startswith(f"{path}/") for other in paths) for path in paths}
        read = [field for field in fields if field.weight and (field.joined or not is_inner[field.path])]
        self._first_fields = list({field.path: field for field in reversed(read)}.values())
        self._first_fields.sort(key=lambda field: field.path)

    def number(self, field: Field) -> int:
        return [first.path for first in self._first_fields].index(field.path)

    @property
    def words(self) -> Words:
        return self._read[0]

    @property
    def fingerprints(self) -> Ints:
        """Equal for rows that hold the same words in the same places."""
        return self._read[2]

    def leaves(self, fields: Sequence[Field]) -> dict[Field, Leaf]:
        """The leaves of those fields whose measures depend on the whole table."""
        leaves: dict[Field, Leaf] = {}
        for field in fields:
            if field.measure == "closeness":
                leaves[field] = ClosenessLeaf(field, self.tree.find(field.path))
            elif field.measure in TABLE_MEASURES:
                leaves[field] = WordsLeaf(self.words, self._read[1], self.number(field), field)
        return leaves

    @cached_property
    def _read(self) -> tuple[Words, np.ndarray, Ints]:
        def read(field: Field) -> tuple[FieldWords, Ints]:
            words = read_words(field, self.tree.find(field.path, "model"))
            return words, _fingerprints(words)

        fields, hashes = zip(*in_parallel("reading words", read, self._first_fields), strict=True)
        fingerprints = hashes[0]
        for more in hashes[1:]:
            fingerprints = _scrambled(fingerprints) + more
        words, spellings = weigh(fields)
        return words, spellings.to_numpy(zero_copy_only=False), fingerprints


def _fingerprints(words: FieldWords) -> Ints:
    spelling = words.vocabulary.dictionary_encode().indices.to_numpy()
    place = np.arange(len(words.codes)) - words.offsets[owners_of(words.offsets)]
    hashes = _scrambled(((place + 1) << 32 | spelling[words.codes]).view(np.uint64))
    return np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])[words.offsets])


def _scrambled(numbers: Ints) -> Ints:
    for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        numbers = numbers * np.uint64(odd)
        numbers ^= numbers >> np.uint64(29)
    return numbers
