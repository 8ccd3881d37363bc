"""How often entities are in each state, and how often chance is, as some groups show it.

Chance is as many fragments drawn at random, a fragment being a node that shares its group with others.
"""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Floats, Ints, offsets_of
from dedupsql.grouping.evidence.conditions import Summed
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.states import CLASS_OF_SIZE, EACH_HOLDS, FAILS, HOLDS_TOGETHER, SIZES, STATES, States

# What is believed before any data is seen, and how firmly: as if that many groups had shown it.
TRUST, PARTS_HOLD = 0.97, 0.6
LUCK_OF_A_BALANCE, LUCK_OF_A_BOUND = (0.02, 0.05), (0.5, 0.3)  # that a fragment holds, and that several do together
FAINTLY, MILDLY, FIRMLY = 2, 10, 60
DRAWS, COSTLY_DRAWS = 4000, 200


class Beliefs(NamedTuple):
    """Gains are logs of how much likelier a state is for an entity than by chance."""

    trust: float  # the share of entities that obey the condition; the others meet it only by chance
    shown: float  # the same, with hardly any prior
    alone: float  # the gain of a node that holds
    gains: Floats  # by class of size, and state
    part_gains: tuple[float, float]  # what a part that holds adds when it joins a part that fails, and one that holds
    offsetting: Floats  # by class of size: the gain of a balance, before its rarity
    common_gaps: Floats  # ascending, and last infinity
    rarities: Floats  # for each of those, one in how many nodes that fail have it


def learnt(states: States, groups: Listed, strangers: Listed) -> Beliefs:
    """`strangers` are pairs of nodes that were compared and are apart."""
    size, _, state = states.of(groups)
    seen = _tally(size[size > 0], state[size > 0])
    fragments = groups.members[np.repeat(size > 1, groups.sizes) & states.condition.speaks[groups.members]]
    chance = _chance(states, fragments)
    held, failed, luck = seen[:, :FAILS].sum(axis=1), seen[:, FAILS:].sum(axis=1), chance[:, :FAILS].sum(axis=1)

    # Nodes that fail alone may be fragments that were not found yet, so they do not speak against larger groups.
    shown = _trust(held[1:], failed[1:], luck[1:], TRUST, FAINTLY)
    pooled = _trust(held, failed, luck, TRUST, MILDLY)
    trust, gaps = np.empty(len(SIZES)), chance[:, FAILS:] / chance[:, FAILS:].sum(axis=1, keepdims=True)
    for part, expected in ((slice(1), pooled), (slice(1, None), max(pooled, shown))):
        trust[part] = _trust(held[part], failed[part], luck[part], expected, FIRMLY)
        prior = FIRMLY * gaps[part][0] + 1
        gaps[part] = (seen[part, FAILS:].sum(axis=0) + prior) / (failed[part] @ gaps[part] + prior)
    holds = trust + (1 - trust) * luck
    each = np.maximum(chance[:, EACH_HOLDS] / luck, trust * PARTS_HOLD ** (SIZES - 1))
    each = (seen[:, EACH_HOLDS] + MILDLY * each) / (held + MILDLY)
    together = np.maximum(1 - each, 1e-6)

    holding = strangers.where(np.flatnonzero(strangers.total(states.counts) == 2)[: _draws(states)])
    strangers_hold = (states.condition.read(holding).holds.sum() + 1) / (len(holding.sizes) + 1)
    alone, both_hold = np.log([holds[0] / luck[0], holds[1] * each[1] / holds[0] ** 2 / strangers_hold]).tolist()
    ratios = [holds / luck, holds * together / chance[:, HOLDS_TOGETHER], (1 - trust[:, None]) * gaps]
    gains, offsetting = np.log(np.column_stack(ratios)), trust * together / (1 - chance[:, EACH_HOLDS])
    return Beliefs(float(trust[1]), shown, alone, gains, (min(-alone, 0.0), both_hold), offsetting, *_rarities(states))


def _rarities(states: States) -> tuple[Floats, Floats]:
    gaps, counts = np.unique(states.gaps(), return_counts=True)
    rarities = 2 * (counts.sum() + MILDLY) / (counts[counts > 2] - 2)
    return np.append(gaps[counts > 2], np.inf), np.append(rarities, np.inf)


def _draws(states: States) -> int:
    return DRAWS if isinstance(states.condition, Summed) else COSTLY_DRAWS


def _chance(states: States, fragments: Ints) -> Floats:
    """For each class of sizes, how often random fragments are in each state."""
    prior = np.empty((len(SIZES), STATES))
    alone, together = LUCK_OF_A_BOUND if states.condition.is_bound else LUCK_OF_A_BALANCE
    prior[:, EACH_HOLDS], prior[:, HOLDS_TOGETHER] = alone**SIZES, np.where(SIZES > 1, together, 1e-9)
    prior[:, FAILS:] = (1 - prior[:, :FAILS].sum(axis=1, keepdims=True)) / (STATES - FAILS)
    if not len(fragments):
        return prior
    weight = min(len(fragments), _draws(states))
    draws = min(20 * weight, _draws(states))
    sizes = np.repeat(SIZES, draws)
    drawn = Listed(np.random.default_rng(0).choice(fragments, sizes.sum()), offsets_of(sizes))
    found = _tally(sizes, states.of(drawn)[2]) / draws
    return (weight * found + FIRMLY * prior) / (weight + FIRMLY)


def _tally(size: Ints, state: Ints) -> Ints:
    cells = CLASS_OF_SIZE.take(size, mode="clip") * STATES + state
    return np.bincount(cells, minlength=len(SIZES) * STATES).reshape(-1, STATES)


def _trust(held: Ints, failed: Ints, luck: Floats, prior: float, firmness: int) -> float:
    """The likeliest share of entities that obey the condition."""
    trust = np.linspace(0.001, 0.999, 999)
    obeyed = held @ np.log(trust + np.outer(luck, 1 - trust)) + firmness * prior * np.log(trust)
    return float(trust[np.argmax(obeyed + (failed.sum() + firmness * (1 - prior)) * np.log(1 - trust))])
