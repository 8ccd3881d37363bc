"""Balances as candidate keys: second chances for pairs that the text ranked too low, or never compared."""

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Floats, Ints, codes_of, distinct_pairs, owners_of, ranges
from dedupsql.edges import Edges
from dedupsql.grouping.evidence.conditions import Condition
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Graph

NEAREST = 4  # each gap is tried with so many of the next larger ones
NODES_COMPARED = 4  # of each group
RANDOM_PAIRS, CLOSEST_SHARE, CLOSEST_FEW = 4000, 0.005, 3


def proposed(graph: Graph, conditions: list[Condition], floor: float) -> Edges:
    """New edges, from the floor up, between groups of the text that break a condition."""
    groups = groups_of(graph)
    troubled, pairs = np.zeros(len(graph.block), np.bool_), []
    for condition in conditions:
        gaps = gaps_of(condition, groups)
        failing = groups.where(chosen := np.flatnonzero(~np.isnan(gaps)))
        troubled[failing.members] = True
        pairs.append(balancing(condition, failing, *opposite(graph.block[failing.firsts], gaps[chosen])))
    left, right, score = graph.compared
    pruned = np.flatnonzero((score == 0) & troubled[left] & troubled[right])
    edges = _new(graph, *np.concatenate([[left[pruned], right[pruned]], *pairs], axis=1))
    return edges.where(edges.score >= floor)


def _new(graph: Graph, left: Ints, right: Ints) -> Edges:
    left, right = distinct_pairs(left, right)
    is_new = graph.is_unknown(left, right)
    return graph.scored(left[is_new], right[is_new])


def groups_of(graph: Graph) -> Listed:
    return Listed.around(np.arange(len(graph.labels)), graph.labels)


def gaps_of(condition: Condition, groups: Listed) -> Floats:
    """By how much each group fails, or NaN."""
    holds, left, right = condition.read(groups)
    return np.where(~holds & (groups.total(condition.speaks) > 0), np.nan_to_num(left / 2 - right / 2), np.nan)


def opposite(block: Ints, gaps: Floats) -> tuple[Ints, Ints]:
    """Pairs of groups whose gaps are about opposite."""
    order = np.lexsort((np.abs(gaps), block))
    ones = np.concatenate([order[:-step] for step in range(1, NEAREST + 1)])
    others = np.concatenate([order[step:] for step in range(1, NEAREST + 1)])
    chosen = (block[ones] == block[others]) & (np.sign(gaps[ones]) * np.sign(gaps[others]) < 0)
    return ones[chosen], others[chosen]


def balancing(condition: Condition, groups: Listed, ones: Ints, others: Ints) -> Ints:
    """Pairs of nodes, from those pairs of groups that hold together."""
    holds = condition.read(groups.unions(ones, others)).holds
    ones, others, sizes = ones[holds], others[holds], np.minimum(groups.sizes, NODES_COMPARED)
    left, times = ranges(groups.offsets[ones], sizes[ones]), np.repeat(sizes[others], sizes[ones])
    right = ranges(np.repeat(groups.offsets[others], sizes[ones]), times)
    return groups.members[np.stack([np.repeat(left, times), right])]


def above_strangers(graph: Graph, seeds: int) -> float:
    """A score that hardly any two unrelated nodes of a block reach. Below it, a pair shares nothing of its own."""
    rng, blocks = np.random.default_rng(0), Listed.of_labels(codes_of(pa.array(graph.block[:seeds]))[0])
    one = rng.integers(seeds, size=RANDOM_PAIRS)
    block = owners_of(blocks.offsets)[one]
    other = rng.integers(blocks.offsets[block], blocks.offsets[block + 1])
    scores = np.sort(_new(graph, blocks.members[one], blocks.members[other]).score)
    closest = max(CLOSEST_FEW, int(CLOSEST_SHARE * len(scores)))
    return float(scores[-closest]) if len(scores) >= closest else 0.0
