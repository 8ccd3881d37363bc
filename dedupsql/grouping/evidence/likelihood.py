"""What a condition says about a group: the log of how much likelier its state is for an entity than by chance."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.grouping.evidence.conditions import Condition, Reading
from dedupsql.grouping.evidence.families import Family, Listed

P = dict(trust=0.97, tw=20, z=0.02, zw=10, triv=0.35, trw=10, shape=20, cancel=0.05, rare=1, draws=4000)

# A group's state: it holds and so does each of its nodes; it holds only together; or it fails, by one of these gaps.
EACH_HOLDS, HOLDS_TOGETHER, FAILS = 0, 1, 2
_GAPS = np.array([0.002, 0.02, 0.1, 0.25, 0.5, 1 - 1e-9])
GAP_BOUNDS = np.concatenate([-_GAPS[::-1], [0], _GAPS])
STATES = FAILS + len(GAP_BOUNDS) + 1
SIZES = np.array([1, 2, 3, 4, 6, 10, 24])


class Weighed(NamedTuple):
    gain: Floats
    holds: Bools


class Likelihood:
    def __init__(self, condition: Condition) -> None:
        self.condition = condition
        self._fails = condition.speaks & ~condition.alone.holds
        self._counts = condition.speaks + (self._fails.astype(np.int64) << 32)
        self._rarity = _rarity(condition.alone, self._fails) if condition.is_exact and P["rare"] else None

    def learn(self, groups: Listed) -> None:
        size, state, failing = self._states(groups)
        speaks = self.condition.speaks
        fragments = groups.members[np.repeat(size > 1, groups.sizes) & speaks[groups.members]]
        chance = self._chance(fragments)
        seen = _tally(_size_class(size[size > 0]), state[size > 0])

        by_chance = chance[:, :FAILS].sum(axis=1)
        held, failed = seen[:, :FAILS].sum(axis=1), seen[:, FAILS:].sum(axis=1)
        pooled = _trust(held, failed, by_chance, P["trust"])
        trust = np.array(
            [_trust(held[part], failed[part], by_chance[part], pooled) for part in (slice(1), slice(1, None))]
        )
        trust = trust[np.minimum(np.arange(len(SIZES)), 1)]
        holds = trust + (1 - trust) * by_chance

        each = chance[:, EACH_HOLDS] / by_chance
        each = np.maximum(each, trust * P["triv"] ** (SIZES - 1))
        each = (seen[:, EACH_HOLDS] + P["trw"] * each) / (held + P["trw"])
        each = np.clip(each, 1e-9, 1 - 1e-9)
        gaps = chance[:, FAILS:] / (1 - by_chance[:, None])
        expected = failed[:, None] * gaps
        shape = np.empty_like(gaps)
        for part in (slice(1), slice(1, None)):
            prior = P["shape"] * gaps[part][0] + 1
            shape[part] = (seen[part, FAILS:].sum(axis=0) + prior) / (expected[part].sum(axis=0) + prior)
        self.table = np.log(
            np.column_stack(
                [
                    holds * each / chance[:, EACH_HOLDS],
                    holds * (1 - each) / chance[:, HOLDS_TOGETHER],
                    (1 - trust[:, None]) * shape,
                ]
            )
        )
        self.trust = float(trust[1])
        self._obeying = trust * (1 - each)
        self._all_fail = 1 - chance[:, EACH_HOLDS]
        self.both_hold = float(self.table[1, EACH_HOLDS] - 2 * self.table[0, EACH_HOLDS])
        self.one_holds = float(min(-self.table[0, EACH_HOLDS], 0))

    def weigh(self, family: Family) -> Weighed:
        size, state, failing = self._states(family)
        size_class = _size_class(size)
        gain = self.table[size_class, state]
        if self._rarity is not None:
            at = np.flatnonzero((state == HOLDS_TOGETHER) & (size > 0))
            rarity = family.total(self._rarity)[at] / failing[at]
            gain[at] = np.log(1 - self.trust + self._obeying[size_class[at]] * rarity / self._all_fail[size_class[at]])
        gain[size == 0] = 0
        return Weighed(gain, (state < FAILS) | (size == 0))

    def _states(self, family: Family) -> tuple[Ints, Ints, Ints]:
        counts = family.total(self._counts)
        size, failing = counts & 0xFFFFFFFF, counts >> 32
        holds, left, right = self.condition.read(family)
        with np.errstate(all="ignore"):
            gap = (left - right) / (np.abs(left) + np.abs(right) + 1e-300)
        return size, np.where(holds, failing > 0, FAILS + np.searchsorted(GAP_BOUNDS, gap)), failing

    def _chance(self, fragments: Ints) -> Floats:
        """For each size, how often that many random fragments are in each state."""
        z = P["z"]
        prior = np.empty((len(SIZES), STATES))
        prior[:, EACH_HOLDS], prior[:, HOLDS_TOGETHER] = z**SIZES, P["cancel"] * (SIZES > 1) + 1e-9
        prior[:, FAILS:] = (1 - prior[:, :FAILS].sum(axis=1, keepdims=True)) / (STATES - FAILS)
        if not len(fragments):
            return prior
        draws = min(P["draws"], 20 * len(fragments))
        sizes = np.repeat(SIZES, draws)
        members = np.random.default_rng(0).choice(fragments, sizes.sum())
        drawn = _tally(_size_class(sizes), self._states(Listed(members, np.append(0, np.cumsum(sizes))))[1]) / draws
        weight = min(len(fragments), draws)
        return (drawn * weight + prior * P["zw"]) / (weight + P["zw"])


def _size_class(size: Ints) -> Ints:
    return np.searchsorted(SIZES[1:], np.arange(SIZES[-1] + 1), side="right").take(size, mode="clip")


def _tally(size_class: Ints, state: Ints) -> Ints:
    return np.bincount(size_class * STATES + state, minlength=len(SIZES) * STATES).reshape(-1, STATES)


def _trust(held: Ints, failed: Ints, by_chance: Floats, prior: float) -> float:
    """The likeliest share of entities that obey the condition, if the others meet it only by chance."""
    trust = np.linspace(0.001, 0.999, 999)[:, None]
    fit = (held * np.log(trust + (1 - trust) * by_chance) + failed * np.log(1 - trust)).sum(axis=1, keepdims=True)
    return float(trust.flat[np.argmax(fit + P["tw"] * (prior * np.log(trust) + (1 - prior) * np.log(1 - trust)))])


def _rarity(alone: Reading, fails: Bools) -> Floats:
    """For each node that fails, one in how many such nodes would make up for exactly its gap."""
    gaps = np.abs(alone.left - alone.right)[fails]
    size = (np.abs(alone.left) + np.abs(alone.right))[fails]
    _, code, counts = np.unique(gaps.astype(np.float32), return_inverse=True, return_counts=True)
    rarity = np.zeros(len(fails))
    rarity[fails] = 2 * (len(gaps) + 10) / (np.maximum(counts[code] - 2, 0) + 1)
    return rarity
