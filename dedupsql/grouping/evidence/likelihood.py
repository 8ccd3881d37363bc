"""What a condition says about a group: the log of how much likelier its state is for an entity than by chance.

Chance is as many fragments drawn at random, a fragment being a node that shares its group with others. Nodes that
have nothing to say, such as 0 = 0, count for nothing.
"""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, offsets_of
from dedupsql.grouping.evidence.conditions import Condition, Reading, Summed
from dedupsql.grouping.evidence.families import Family, Listed

# A group's state: it holds and so does each of its nodes; it holds only together; or it fails by some relative gap.
EACH_HOLDS, HOLDS_TOGETHER, FAILS = 0, 1, 2
_GAPS = np.array([0.002, 0.02, 0.1, 0.25, 0.5, 1 - 1e-9])  # beyond the last, one side has nothing
GAP_BOUNDS = np.concatenate([-_GAPS[::-1], [0], _GAPS])
STATES = FAILS + len(GAP_BOUNDS) + 1
SIZES = np.array([1, 2, 3, 4, 6, 10, 24])  # where the classes of sizes begin
_CLASS_OF_SIZE = np.searchsorted(SIZES[1:], np.arange(SIZES[-1] + 1), side="right")

# What is believed before any data is seen, and how firmly: as if that many groups had shown it.
TRUST, PARTS_HOLD = 0.97, 0.6
LUCK_OF_A_BALANCE, LUCK_OF_A_BOUND = (0.02, 0.05), (0.5, 0.3)  # that a fragment holds, and that several do together
FAINTLY, MILDLY, FIRMLY = 2, 10, 60
DRAWS, COSTLY_DRAWS = 4000, 200
LEAST_TRUST, LEAST_GAIN = 0.2, 0.5  # a condition that reaches neither is no more than noise


class Weighed(NamedTuple):
    gain: Floats
    holds: Bools


class Likelihood:
    """`trust` is the share of entities that obey the condition. The others meet it only by chance."""

    def __init__(self, condition: Condition, groups: Listed, strangers: Listed) -> None:
        self.condition, speaks = condition, condition.speaks
        self._fails = speaks & ~condition.alone.holds
        self._counts = speaks + (self._fails.astype(np.int64) << 32)
        self._draws = DRAWS if isinstance(condition, Summed) else COSTLY_DRAWS
        self._rarity = _rarity(condition.alone, self._fails) if condition.is_equality else None
        holding = strangers.where(np.flatnonzero(strangers.total(self._counts) == 2)[: self._draws])
        self._strangers_hold = (condition.read(holding).holds.sum() + 1) / (len(holding.sizes) + 1)
        self.learn(groups)

    def learn(self, groups: Listed) -> None:
        size, _, state = self._states(groups)
        seen = _tally(size[size > 0], state[size > 0])
        fragments = groups.members[np.repeat(size > 1, groups.sizes) & self.condition.speaks[groups.members]]
        chance = self._chance(fragments)
        held, failed, luck = seen[:, :FAILS].sum(axis=1), seen[:, FAILS:].sum(axis=1), chance[:, :FAILS].sum(axis=1)

        # Nodes that fail alone may be fragments that were not found yet, so they do not speak against larger groups.
        self._shown = _trust(held[1:], failed[1:], luck[1:], TRUST, FAINTLY)
        pooled = _trust(held, failed, luck, TRUST, MILDLY)
        trust, gaps = np.empty(len(SIZES)), chance[:, FAILS:] / chance[:, FAILS:].sum(axis=1, keepdims=True)
        for part, expected in ((slice(1), pooled), (slice(1, None), max(pooled, self._shown))):
            trust[part] = _trust(held[part], failed[part], luck[part], expected, FIRMLY)
            prior = FIRMLY * gaps[part][0] + 1
            gaps[part] = (seen[part, FAILS:].sum(axis=0) + prior) / (failed[part] @ gaps[part] + prior)
        holds = trust + (1 - trust) * luck
        each = np.maximum(chance[:, EACH_HOLDS] / luck, trust * PARTS_HOLD ** (SIZES - 1))
        each = (seen[:, EACH_HOLDS] + MILDLY * each) / (held + MILDLY)
        together = np.maximum(1 - each, 1e-6)

        self.trust = float(trust[1])
        self._alone = float(np.log(holds[0] / luck[0]))
        self._offsetting = trust * together / (1 - chance[:, EACH_HOLDS])
        ratios = [holds / luck, holds * together / chance[:, HOLDS_TOGETHER], (1 - trust[:, None]) * gaps]
        self._table = np.log(np.column_stack(ratios))
        # What a part that holds adds, beyond its own gain, when it joins a part that fails and one that holds.
        both_hold = np.log(holds[1] * each[1] / holds[0] ** 2 / self._strangers_hold)
        self.part_gains = min(-self._alone, 0.0), float(both_hold)

    def is_useful(self, groups: Listed) -> bool:
        """Whether enough of these groups obey the condition, or come tellingly near."""
        gains = self.weigh(groups.where(np.flatnonzero(groups.sizes > 1))).gain
        return self.condition.speaks.any().item() and bool(
            self._shown > LEAST_TRUST or gains.sum() > LEAST_GAIN * len(gains)
        )

    def weigh(self, family: Family) -> Weighed:
        size, failing, state = self._states(family)
        size_class = _CLASS_OF_SIZE.take(size, mode="clip")
        gain = self._table[size_class, state]
        at = np.flatnonzero(state == EACH_HOLDS)
        gain[at] = size[at] * self._alone + (size[at] - 1) * self.part_gains[1]
        if self._rarity is not None:
            at = np.flatnonzero(state == HOLDS_TOGETHER)
            rarity = family.total(self._rarity)[at] / failing[at]
            gain[at] = np.log(1 - self.trust + self._offsetting[size_class[at]] * rarity)
        return Weighed(np.where(size > 0, gain, 0), (state < FAILS) & (size > 0))

    @np.errstate(all="ignore")
    def _states(self, family: Family) -> tuple[Ints, Ints, Ints]:
        """How many of each group's nodes speak, how many of those fail alone, and the group's state."""
        counts = family.total(self._counts)
        holds, left, right = self.condition.read(family)
        state, fails = (counts >> 32 > 0).astype(np.int64), np.flatnonzero(~holds)
        left, right = left[fails], right[fails]
        state[fails] = FAILS + np.searchsorted(GAP_BOUNDS, (left - right) / (np.abs(left) + np.abs(right)))
        return counts & 0xFFFFFFFF, counts >> 32, state

    def _chance(self, fragments: Ints) -> Floats:
        """For each class of sizes, how often random fragments are in each state."""
        prior = np.empty((len(SIZES), STATES))
        alone, together = LUCK_OF_A_BOUND if self.condition.is_bound else LUCK_OF_A_BALANCE
        prior[:, EACH_HOLDS], prior[:, HOLDS_TOGETHER] = alone**SIZES, np.where(SIZES > 1, together, 1e-9)
        prior[:, FAILS:] = (1 - prior[:, :FAILS].sum(axis=1, keepdims=True)) / (STATES - FAILS)
        if not len(fragments):
            return prior
        weight = min(len(fragments), self._draws)
        draws = min(20 * weight, self._draws)
        sizes = np.repeat(SIZES, draws)
        drawn = Listed(np.random.default_rng(0).choice(fragments, sizes.sum()), offsets_of(sizes))
        found = _tally(sizes, self._states(drawn)[2]) / draws
        return (weight * found + FIRMLY * prior) / (weight + FIRMLY)


def _tally(size: Ints, state: Ints) -> Ints:
    cells = _CLASS_OF_SIZE.take(size, mode="clip") * STATES + state
    return np.bincount(cells, minlength=len(SIZES) * STATES).reshape(-1, STATES)


def _trust(held: Ints, failed: Ints, luck: Floats, prior: float, firmness: int) -> float:
    """The likeliest share of entities that obey the condition."""
    trust = np.linspace(0.001, 0.999, 999)
    obeyed = held @ np.log(trust + np.outer(luck, 1 - trust)) + firmness * prior * np.log(trust)
    return float(trust[np.argmax(obeyed + (failed.sum() + firmness * (1 - prior)) * np.log(1 - trust))])


@np.errstate(all="ignore")
def _rarity(alone: Reading, fails: Bools) -> Floats:
    """For each node that fails, one in how many such nodes would offset its gap exactly.

    No gap is rarer than the table shows, or than its digits allow: 431.17 is one of tens of thousands, 400 of a few.
    """
    gaps = np.abs(alone.left[fails] - alone.right[fails]).astype(np.float32)
    distinct, code, counts = np.unique(gaps, return_inverse=True, return_counts=True)
    digits = np.nan_to_num(distinct / 10 ** np.floor(np.log10(distinct, dtype=np.float64)), nan=1)
    for _ in range(6):
        digits[np.abs(digits - np.rint(digits)) > 2e-7 * digits] *= 10
    rarity = np.zeros(len(fails))
    rarity[fails] = np.minimum(2 * (len(gaps) + MILDLY) / np.maximum(counts - 2, 0), 4 * digits)[code]
    return rarity
