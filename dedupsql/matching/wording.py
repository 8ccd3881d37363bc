"""The records' words, as a model's fields read them, and the leaves that compare them."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from dedupsql.matching.alignment import Aligner, WordsLeaf
from dedupsql.matching.census import Census
from dedupsql.matching.closeness import ClosenessLeaf
from dedupsql.matching.leaves import Leaf
from dedupsql.matching.measures import TABLE_MEASURES
from dedupsql.matching.readings import read_words
from dedupsql.matching.words import Weighed, Words, weigh
from dedupsql.memory import release_memory
from dedupsql.model.format import Field
from dedupsql.progress import batches, in_parallel
from dedupsql.sources.shred import Node

BATCH = 262_144


class Wording:
    """Nothing is read until it is asked for: a model that compares all pairs by other measures never needs words."""

    def __init__(self, tree: Node, fields: Sequence[Field], census: Census | None = None) -> None:
        self.tree, self._census = tree, census
        self.table_rows = census.rows if census else len(tree.offsets) - 1
        compared = [(tree.find(field.path, "model"), field) for field in fields if field.weight]
        first = {node.path: field for node, field in reversed(compared) if field.joined or node.values is not None}
        # In the table's order, which neither a column's name nor an edit to the model changes.
        self._read_by = [(first[node.path], node) for node in tree.walk() if node.path in first]

    def number(self, field: Field) -> int:
        return [node.path for _, node in self._read_by].index(self.tree.find(field.path).path)

    @property
    def words(self) -> Words:
        return self.weighed.words

    def leaves(self, fields: Sequence[Field]) -> dict[Field, Leaf]:
        """The leaves of those fields whose measures depend on the whole table."""
        leaves: dict[Field, Leaf] = {}
        aligner = cache(lambda number: Aligner(self.words, self._spellings, number))
        for field in fields:
            if field.measure == "closeness":
                node = self.tree.find(field.path)
                leaves[field] = ClosenessLeaf(field, node, self._census.ranks[node.path] if self._census else None)
            elif field.measure in TABLE_MEASURES:
                leaves[field] = WordsLeaf(aligner(self.number(field)), field)
        return leaves

    @cached_property
    def weighed(self) -> Weighed:
        slices = batches(len(self.tree.offsets) - 1, BATCH)
        tasks = [(field, node, rows) for field, node in self._read_by for rows in slices]
        parts = in_parallel("reading words", lambda task: read_words(*task), tasks)
        weighed = weigh(parts, len(self._read_by), self._census)
        release_memory()
        return weighed

    @cached_property
    def _spellings(self) -> NDArray[np.object_]:
        return self.weighed.spellings.to_numpy(zero_copy_only=False)
