"""What a condition says about a group: the log of how much likelier its state is for an entity than by chance."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats
from dedupsql.grouping.evidence.beliefs import Beliefs
from dedupsql.grouping.evidence.families import Family, Listed
from dedupsql.grouping.evidence.states import CLASS_OF_SIZE, EACH_HOLDS, FAILS, HOLDS_TOGETHER, States

LEAST_TRUST, LEAST_GAIN = 0.2, 0.5  # a condition that reaches neither is no more than noise


class Weighed(NamedTuple):
    gain: Floats
    holds: Bools


class Likelihood:
    def __init__(self, states: States, beliefs: Beliefs) -> None:
        self.condition, self.part_gains = states.condition, beliefs.part_gains
        self._states, self._beliefs = states, beliefs
        self._rarity = _rarity(states, beliefs) if self.condition.is_equality else None

    def is_useful(self, groups: Listed) -> bool:
        """Whether enough of these groups obey the condition, or come tellingly near."""
        gains = self.weigh(groups.where(np.flatnonzero(groups.sizes > 1))).gain
        return self.condition.speaks.any().item() and bool(
            self._beliefs.shown > LEAST_TRUST or gains.sum() > LEAST_GAIN * len(gains)
        )

    def weigh(self, family: Family) -> Weighed:
        (size, failing, state), beliefs = self._states.of(family), self._beliefs
        size_class = CLASS_OF_SIZE.take(size, mode="clip")
        gain = beliefs.gains[size_class, state]
        at = np.flatnonzero(state == EACH_HOLDS)
        gain[at] = size[at] * beliefs.alone + (size[at] - 1) * self.part_gains[1]
        if self._rarity is not None:
            at = np.flatnonzero(state == HOLDS_TOGETHER)
            rarity = family.total(self._rarity)[at] / failing[at]
            gain[at] = np.log(1 - beliefs.trust + beliefs.offsetting[size_class[at]] * rarity)
        return Weighed(np.where(size > 0, gain, 0), (state < FAILS) & (size > 0))


@np.errstate(all="ignore")
def _rarity(states: States, beliefs: Beliefs) -> Floats:
    """For each node that fails, one in how many such nodes would offset its gap exactly.

    No gap is rarer than the table shows, or than its digits allow: 431.17 is one of tens of thousands, 400 of a few.
    """
    distinct, code = np.unique(states.gaps(), return_inverse=True)
    digits = np.nan_to_num(distinct / 10 ** np.floor(np.log10(distinct, dtype=np.float64)), nan=1)
    for _ in range(6):
        digits[np.abs(digits - np.rint(digits)) > 2e-7 * digits] *= 10
    place = np.searchsorted(beliefs.common_gaps[:-1], distinct)
    shown = np.where(beliefs.common_gaps[place] == distinct, beliefs.rarities[place], np.inf)
    rarity = np.zeros(len(states.fails))
    rarity[states.fails] = np.minimum(shown, 4 * digits)[code]
    return rarity
