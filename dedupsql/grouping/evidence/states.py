"""How a group stands to a condition. Nodes that have nothing to say, such as 0 = 0, count for nothing."""

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.grouping.evidence.conditions import Condition
from dedupsql.grouping.evidence.families import Family

# A group's state: it holds and so does each of its nodes; it holds only together; or it fails by some relative gap.
EACH_HOLDS, HOLDS_TOGETHER, FAILS = 0, 1, 2
_GAPS = np.array([0.002, 0.02, 0.1, 0.25, 0.5, 1 - 1e-9])  # beyond the last, one side has nothing
GAP_BOUNDS = np.concatenate([-_GAPS[::-1], [0], _GAPS])
STATES = FAILS + len(GAP_BOUNDS) + 1
SIZES = np.array([1, 2, 3, 4, 6, 10, 24])  # where the classes of sizes begin
CLASS_OF_SIZE = np.searchsorted(SIZES[1:], np.arange(SIZES[-1] + 1), side="right")


class States:
    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self.fails: Bools = condition.speaks & ~condition.alone.holds
        self.counts: Ints = condition.speaks + (self.fails.astype(np.int64) << 32)

    @np.errstate(all="ignore")
    def gaps(self) -> Floats:
        """Of the nodes that fail alone, to about seven digits."""
        _, left, right = self.condition.alone
        return np.abs(left[self.fails] - right[self.fails]).astype(np.float32)

    @np.errstate(all="ignore")
    def of(self, family: Family) -> tuple[Ints, Ints, Ints]:
        """How many of each group's nodes speak, how many of those fail alone, and the group's state."""
        counts = family.total(self.counts)
        holds, left, right = self.condition.read(family)
        state, fails = (counts >> 32 > 0).astype(np.int64), np.flatnonzero(~holds)
        left, right = left[fails], right[fails]
        state[fails] = FAILS + np.searchsorted(GAP_BOUNDS, (left - right) / (np.abs(left) + np.abs(right)))
        return counts & 0xFFFFFFFF, counts >> 32, state
