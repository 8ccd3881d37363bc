"""The records' words, as a model's fields read them, and the leaves that compare them."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from dedupsql.arrays import Ints
from dedupsql.matching.alignment import Aligner, WordsLeaf
from dedupsql.matching.closeness import ClosenessLeaf
from dedupsql.matching.leaves import Leaf
from dedupsql.matching.measures import TABLE_MEASURES
from dedupsql.matching.readings import read_words
from dedupsql.matching.words import Words, weigh
from dedupsql.memory import release_memory
from dedupsql.model.format import Field
from dedupsql.progress import batches, in_parallel
from dedupsql.sources.shred import Node

BATCH = 131_072


class Wording:
    """Nothing is read until it is asked for: a model that compares all pairs by other measures never needs words."""

    def __init__(self, tree: Node, fields: Sequence[Field]) -> None:
        self.tree = tree
        compared = [(tree.find(field.path, "model"), field) for field in fields if field.weight]
        first = {node.path: field for node, field in reversed(compared) if field.joined or node.values is not None}
        # In the table's order, which neither a column's name nor an edit to the model changes.
        self._read_by = [(first[node.path], node) for node in tree.walk() if node.path in first]

    def number(self, field: Field) -> int:
        return [node.path for _, node in self._read_by].index(self.tree.find(field.path).path)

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
        aligner = cache(lambda number: Aligner(self.words, self._read[1], number))
        for field in fields:
            if field.measure == "closeness":
                leaves[field] = ClosenessLeaf(field, self.tree.find(field.path))
            elif field.measure in TABLE_MEASURES:
                leaves[field] = WordsLeaf(aligner(self.number(field)), field)
        return leaves

    @cached_property
    def _read(self) -> tuple[Words, NDArray[np.object_], Ints]:
        slices = batches(len(self.tree.offsets) - 1, BATCH)
        tasks = [(field, node, rows) for field, node in self._read_by for rows in slices]
        parts = in_parallel("reading words", lambda task: read_words(*task), tasks)
        words, spellings, fingerprints = weigh(parts, len(self._read_by))
        release_memory()
        return words, spellings.to_numpy(zero_copy_only=False), fingerprints
