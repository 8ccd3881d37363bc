"""Many candidate groups at once. Their members are nodes: rows, or sets of rows that are never parted."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Ints, offsets_of, ranges
from dedupsql.grouping.groups import Groups
from dedupsql.kernels import kernel


class Listed(NamedTuple):
    """Group i holds members[offsets[i]:offsets[i + 1]]."""

    members: Ints
    offsets: Ints

    @staticmethod
    def of_labels(labels: Ints) -> "Listed":
        """Group i holds the nodes with the label i, in order. Where no node has it, pass over that group."""
        offsets = offsets_of(np.bincount(labels))
        return Listed(kernel(_by_label, len(labels))(labels.astype(np.int32, copy=False), offsets), offsets)

    @staticmethod
    def around(nodes: Ints, labels: Ints) -> "Listed":
        """The groups of a partition that hold any of these nodes."""
        wanted = np.bincount(labels[nodes], minlength=len(labels)) > 0
        members = np.flatnonzero(wanted[labels])
        inner = Listed.of_labels((np.cumsum(wanted) - 1)[labels[members]])
        return Listed(members[inner.members], inner.offsets)

    @staticmethod
    def of_table(members: Ints) -> "Listed":
        """One group for each line of a matrix."""
        return Listed(members.ravel(), np.arange(len(members) + 1) * members.shape[1])

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def firsts(self) -> Ints:
        return self.members[self.offsets[:-1]]

    def where(self, chosen: Ints) -> "Listed":
        sizes = self.offsets[chosen + 1] - self.offsets[chosen]
        return Listed(self.members[ranges(self.offsets[chosen], sizes)], offsets_of(sizes))

    def through(self, inner: "Listed") -> "Listed":
        """With each member replaced by the members of that group of `inner`."""
        members, offsets = inner.where(self.members)
        return Listed(members, offsets[self.offsets])

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[self.members], self.offsets[:-1])

    def unions(self, ones: Ints, others: Ints) -> "Listed":
        return Listed.of_table(np.column_stack([ones, others])).through(self)

    def listed(self) -> "Listed":
        return self

    def groups(self) -> Groups:
        return Groups.of_offsets(*self)


class Subsets(NamedTuple):
    """Every `width` units in a row are a window. These are each window's unions of units, by bit mask from 1."""

    units: Listed
    width: int

    def total(self, values: np.ndarray) -> np.ndarray:
        of_unit = self.units.total(values).reshape(-1, self.width)
        sums = np.zeros((len(of_unit), 1 << self.width), of_unit.dtype)
        for unit in range(self.width):
            np.add(sums[:, : 1 << unit], of_unit[:, unit, None], out=sums[:, 1 << unit : 2 << unit])
        return sums[:, 1:].ravel()

    def listed(self) -> Listed:
        chosen = np.arange(1, 1 << self.width)[:, None] >> np.arange(self.width) & 1
        firsts = np.arange(0, len(self.units.offsets) - 1, self.width)
        units = (firsts[:, None] + np.nonzero(chosen)[1]).ravel()
        return Listed(units, offsets_of(np.tile(chosen.sum(axis=1), len(firsts)))).through(self.units)


Family = Listed | Subsets


def _by_label(labels: Ints, offsets: Ints) -> Ints:
    members, free = np.empty(len(labels), np.int32), offsets.astype(np.int32)
    for node, label in enumerate(labels):
        members[free[label]] = node
        free[label] += 1
    return members
