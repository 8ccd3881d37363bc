"""The leaves of the network, which compare the values of one field."""

from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Bools, Floats, Ints, codes_of
from dedupsql.matching.measures import find_measure
from dedupsql.matching.text import as_text
from dedupsql.model.format import Field
from dedupsql.sources.shred import Node


class Leaf(Protocol):
    """Values by number: that of the occurrence, or of the row if the field is joined."""

    present: Bools

    def compare(self, left: Ints, right: Ints) -> Floats:
        """From 0 to 1, for pairs of values that are both present. Several threads call it at once."""


class MeasuredLeaf:
    """A field compared by one of the named measures."""

    def __init__(self, field: Field, node: Node) -> None:
        measure = find_measure(field.measure, f'model: field "{field.path}"')
        values = _per_row(node) if field.joined else node.values
        self.codes, self.distinct = codes_of(measure.read(values))
        self.present: Bools = self.codes >= 0
        self._compare = measure.over(self.distinct)
        self._rank = None if measure.symmetric else pc.rank(self.distinct).to_numpy()

    def compare(self, left: Ints, right: Ints) -> Floats:
        left, right = self.codes[left], self.codes[right]
        if self._rank is not None:  # the lesser text goes first, so that the order of the rows cannot matter
            swap = self._rank[left] > self._rank[right]
            left, right = np.where(swap, right, left), np.where(swap, left, right)
        return self._compare(left, right)


def _per_row(node: Node) -> pa.Array:
    """All the text at or below the node."""
    space = pa.scalar(" ", pa.large_string())
    texts = [
        pc.binary_join(pa.LargeListArray.from_arrays(leaf.row_offsets, as_text(leaf.values).fill_null("")), space)
        for leaf in node.leaves()
        if leaf.values is not None
    ]
    return pc.binary_join_element_wise(*texts, space)
