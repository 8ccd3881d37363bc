"""Candidate groups, which may overlap, as ranges of one list of rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Bools, Ints, offsets_of, ranges

NAMED_ROWS = 8


class Groups(NamedTuple):
    """Group i holds rows[starts[i]:stops[i]]. Nested groups share their rows, so a whole tree takes linear room."""

    rows: Ints
    starts: Ints
    stops: Ints

    @staticmethod
    def of_offsets(rows: Ints, offsets: Ints) -> "Groups":
        return Groups(rows, offsets[:-1], offsets[1:])

    @staticmethod
    def of_pairs(group: Ints, row: Ints) -> "Groups":
        """From (group, row) pairs. Groups are numbered from 0."""
        return Groups.of_offsets(row[np.argsort(group, kind="stable")], offsets_of(np.bincount(group)))

    @staticmethod
    def of_labels(labels: Ints) -> "Groups":
        """The groups of a partition, in order of their labels."""
        sizes = np.bincount(labels)
        return Groups.of_offsets(np.argsort(labels, kind="stable"), offsets_of(sizes[sizes > 0]))

    @property
    def sizes(self) -> Ints:
        return self.stops - self.starts

    def where(self, chosen: Bools | Ints | slice) -> "Groups":
        return Groups(self.rows, self.starts[chosen], self.stops[chosen])

    def members(self, group: int) -> Ints:
        return self.rows[self.starts[group] : self.stops[group]]

    def pairs(self) -> tuple[Ints, Ints]:
        """Every (group, row), group by group."""
        sizes = self.sizes
        return np.repeat(np.arange(len(sizes)), sizes), self.rows[ranges(self.starts, sizes)]

    def unions(self, sets: "Groups") -> "Groups":
        """For each set of these groups' numbers, all their rows."""
        members = self.where(sets.pairs()[1])
        return Groups.of_offsets(members.pairs()[1], offsets_of(members.sizes)[offsets_of(sets.sizes)])

    def neighbours(self, reach: int) -> tuple[Ints, Ints]:
        """Each row paired with the next few of its group, which in a small group is every pair."""
        group, row = self.pairs()
        after = np.arange(1, len(row) + 1)
        later = np.minimum(offsets_of(self.sizes)[group + 1] - after, reach)
        return np.repeat(row, later).astype(np.int32), row[ranges(after, later)].astype(np.int32)

    def per_row(self, values: np.ndarray) -> np.ndarray:
        """For groups that partition the rows, the value of each row's group."""
        group, row = self.pairs()
        spread = np.empty(len(row), values.dtype)
        spread[row] = values[group]
        return spread


def tally(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of two numbers that are not negative, in order, and how often each occurs."""
    keys, counts = np.unique(first.astype(np.int64) << 32 | second, return_counts=True)
    return (keys >> 32).astype(np.int32), keys.astype(np.int32), counts


def named(ids: pa.Array, rows: Ints) -> str:
    """Some rows, for an error message."""
    names = sorted(ids.take(rows[:1000]).to_pylist(), key=lambda name: (len(name), name))[:NAMED_ROWS]
    more = f" and {len(rows) - len(names)} more" if len(rows) > len(names) else ""
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(names)}{more}"
