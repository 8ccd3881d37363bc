"""Balances as candidate keys: second chances for pairs that the text ranked too low, or never compared."""

import numpy as np

from dedupsql.arrays import Ints, distinct_pairs, ranges
from dedupsql.edges import Edges
from dedupsql.grouping.evidence.conditions import Condition
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Graph

NEAREST = 4  # each gap is tried with so many of the next larger ones
NODES_COMPARED = 4  # of each group
RANDOM_PAIRS, CLOSEST_SHARE, CLOSEST_FEW = 4000, 0.005, 3


def proposed(graph: Graph, groups: Listed, conditions: list[Condition]) -> Edges:
    """New edges between groups that break a condition."""
    troubled, offsetting = np.zeros(len(graph.block), np.bool_), []
    for condition in conditions:
        holds, left, right = condition.read(groups)
        failing = np.flatnonzero(~holds & (groups.total(condition.speaks) > 0))
        troubled[groups.where(failing).members] = True
        offsetting.append(_offsetting(condition, groups.where(failing), left[failing] / 2 - right[failing] / 2, graph))
    compared = graph.compared(troubled, np.logical_and)
    pruned = np.stack([compared.left, compared.right])
    edges = graph.scored(*graph.unknown(*np.concatenate([pruned, *offsetting], axis=1)))
    return edges.where(edges.score >= _above_strangers(graph))


def _offsetting(condition: Condition, groups: Listed, gaps: np.ndarray, graph: Graph) -> Ints:
    """Pairs of nodes from two groups whose gaps are about opposite, and that hold together."""
    block = graph.block[groups.firsts]
    order = np.lexsort((np.abs(gaps), block))
    ones = np.concatenate([order[:-step] for step in range(1, NEAREST + 1)])
    others = np.concatenate([order[step:] for step in range(1, NEAREST + 1)])
    opposite = (block[ones] == block[others]) & (np.sign(gaps[ones]) * np.sign(gaps[others]) < 0)
    ones, others = ones[opposite], others[opposite]
    holds = condition.read(groups.unions(ones, others)).holds
    ones, others, sizes = ones[holds], others[holds], np.minimum(groups.sizes, NODES_COMPARED)
    left, times = ranges(groups.offsets[ones], sizes[ones]), np.repeat(sizes[others], sizes[ones])
    right = ranges(np.repeat(groups.offsets[others], sizes[ones]), times)
    return groups.members[np.stack([np.repeat(left, times), right])]


def _above_strangers(graph: Graph) -> float:
    """A score that hardly any two unrelated nodes reach. Below it, a pair has nothing of its own in common."""
    pairs = distinct_pairs(*np.random.default_rng(0).integers(len(graph.block), size=(2, RANDOM_PAIRS)))
    scores = np.sort(graph.scored(*graph.unknown(*pairs)).score)
    closest = max(CLOSEST_FEW, int(CLOSEST_SHARE * len(scores)))
    return float(scores[-closest]) if len(scores) >= closest else 0.0
