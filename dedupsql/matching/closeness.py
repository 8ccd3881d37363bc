"""The measure `closeness`, for quantities: two are alike when few other values lie between them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Bools, Floats, Ints, offsets_of
from dedupsql.matching.census import Ranks
from dedupsql.matching.text import as_text
from dedupsql.matching.words import IMAGINED_ROWS
from dedupsql.model.format import Field
from dedupsql.sources.shred import Node

QUANTITY = r"^\s*\p{Sc}?\s*(?P<number>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)\s*\p{Sc}?\s*$"


def quantities(values: pa.Array) -> Floats:
    """NaN where a value is no number."""
    digits = pc.struct_field(pc.extract_regex(as_text(values), QUANTITY), "number")
    return pc.replace_substring(digits, ",", "").cast(pa.float64()).to_numpy(zero_copy_only=False)


def quantity_by_row(node: Node) -> Floats:
    numbers = np.full(len(node.row_offsets) - 1, np.nan)
    if node.values is not None:
        numbers[node.rows] = quantities(node.values)
    return numbers


class ClosenessLeaf:
    def __init__(self, field: Field, node: Node, ranks: Ranks | None = None) -> None:
        self._numbers, self._doubt = quantity_by_row(node), field.doubt
        self.present: Bools = ~np.isnan(self._numbers)
        if ranks is None:
            _, rank, counts = np.unique(self._numbers, return_inverse=True, return_counts=True)
            ranks = Ranks(offsets_of(counts)[rank], counts[rank], int(self.present.sum()))
        self._ranks = ranks

    def compare(self, left: Ints, right: Ints) -> Floats:
        below, equal, count = self._ranks
        between = np.maximum(below[left] + equal[left], below[right] + equal[right]) - 1
        between -= np.minimum(below[left], below[right])
        one, other = self._numbers[left], self._numbers[right]
        # Where values are too few to tell, their ratio does.
        apart = abs(one - other) / np.maximum(abs(one) + abs(other), np.finfo(float).tiny)
        everyone = count + IMAGINED_ROWS + 1
        information = np.log(everyone / (between + IMAGINED_ROWS * apart))
        if_equal = np.log(everyone / np.maximum(np.minimum(equal[left], equal[right]) - 1, 1))
        return (information / if_equal) ** 3 * information / (information + self._doubt + 1e-12)
