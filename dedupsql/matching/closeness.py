"""The measure `closeness`, for quantities: two are alike when few other values lie between them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Bools, Floats, Ints, offsets_of
from dedupsql.matching.text import as_text
from dedupsql.matching.words import IMAGINED_ROWS
from dedupsql.model.format import Field
from dedupsql.sources.shred import Node

QUANTITY = r"^\s*\p{Sc}?\s*(?P<number>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)\s*\p{Sc}?\s*$"


def quantities(values: pa.Array) -> Floats:
    """NaN where a value is no number."""
    digits = pc.struct_field(pc.extract_regex(as_text(values), QUANTITY), "number")
    return pc.replace_substring(digits, ",", "").cast(pa.float64()).to_numpy(zero_copy_only=False)


class ClosenessLeaf:
    def __init__(self, field: Field, node: Node) -> None:
        numbers = np.full(len(node.row_offsets) - 1, np.nan)
        if node.values is not None:
            numbers[node.rows] = quantities(node.values)
        self.present: Bools = ~np.isnan(numbers)
        self._numbers = numbers
        _, self._rank, self._counts = np.unique(numbers, return_inverse=True, return_counts=True)
        self._below, self._count = offsets_of(self._counts), self.present.sum()
        self._doubt = field.doubt

    def compare(self, left: Ints, right: Ints) -> Floats:
        low, high = np.sort([self._rank[left], self._rank[right]], axis=0)
        between = self._below[high + 1] - self._below[low] - 1
        one, other = self._numbers[left], self._numbers[right]
        # Where values are too few to tell, their ratio does.
        apart = abs(one - other) / np.maximum(abs(one) + abs(other), np.finfo(float).tiny)
        everyone = self._count + IMAGINED_ROWS + 1
        information = np.log(everyone / (between + IMAGINED_ROWS * apart))
        if_equal = np.log(everyone / np.maximum(np.minimum(self._counts[low], self._counts[high]) - 1, 1))
        return (information / if_equal) ** 3 * information / (information + self._doubt + 1e-12)
