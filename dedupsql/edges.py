"""Scored pairs of rows: what matching hands to grouping."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, pair_keys


class Edges(NamedTuple):
    """Each pair once, with left < right, as int32 row numbers and float64 scores.

    A score of 1 says that the rows are equal in every compared field. A score of 0 says that they were compared and
    fell below the model's floor: such a pair is no edge, but it speaks against joining the groups of its rows.
    """

    left: Ints
    right: Ints
    score: Floats

    def where(self, chosen: Bools | Ints | slice) -> "Edges":
        return Edges(self.left[chosen], self.right[chosen], self.score[chosen])

    def in_order(self) -> "Edges":
        """Ties between edges follow this order, wherever each was found."""
        return self.where(np.argsort(pair_keys(self.left, self.right), kind="stable"))

    @staticmethod
    def joined(parts: "list[Edges]") -> "Edges":
        return Edges(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Examples(NamedTuple):
    """Pairs of rows that are known, or safely believed, to match or not to."""

    left: Ints
    right: Ints
    match: Bools
