"""Where matches begin, read from the similarities at which rows join up."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.edges import Edges
from dedupsql.kernels import kernel, kernel_helper

LEVELS = np.arange(101) / 100
BLUR = 3  # levels
HIGHEST_VALLEY = 0.75
NOISE = 0.7  # in the square root of a count, whose standard deviation is a half
STANDS_OUT = 0.2  # how much weaker than a group's own links the best link from it to any other row must be
STANDS_OUT_BY_CHANCE = 0.25
P = dict(gain=5.0, bonus=0.25)


class Joins(NamedTuple):
    """The pairs by which rows join into ever larger groups, strongest first: a maximum spanning forest."""

    pair: Ints
    similarity: Floats
    stands_out: Bools


def joins(pairs: Edges, source: Ints) -> Joins:
    rows, ends = np.unique(np.stack([pairs.left, pairs.right]), return_inverse=True)
    sources = np.where(source[rows] < 0, 0, 1 << source[rows].astype(np.int64) % 62)
    order = np.argsort(-pairs.score, kind="stable")
    pair, margin = kernel(_forest, 10 * len(order))(ends[0], ends[1], pairs.score, order, sources)
    return Joins(pair, pairs.score[pair], margin > STANDS_OUT)


def midpoint(similarity: Floats, stands_out: Bools, least: float, cautious: float) -> float:
    """The level, from `least` up, that best parts matches from the rest.

    Joins within entities and joins between them make two humps, with a valley between. Where one hump is missing, the
    joins of matches still stand out from their surroundings. Where neither shows, there may be no duplicates at all.
    """
    level = np.rint(100 * similarity).astype(np.intp)
    bell = np.exp(-((np.arange(-4 * BLUR, 4 * BLUR + 1) / BLUR) ** 2) / 2) * np.sqrt(2)
    height = np.sqrt(np.convolve(np.bincount(level, minlength=len(LEVELS)), bell, "same") + 1)
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    depth = np.maximum(np.log(rim / (height + NOISE)), 0) * (LEVELS <= HIGHEST_VALLEY)
    surplus = np.bincount(level, stands_out - STANDS_OUT_BY_CHANCE, len(LEVELS))
    gain = np.cumsum(surplus[::-1])[::-1] / (len(level) + 10)
    merit = depth + P["gain"] * gain + P["bonus"] * (LEVELS >= cautious)
    best = np.where((LEVELS >= min(least, cautious)) & (LEVELS <= max(cautious, HIGHEST_VALLEY)), merit, -np.inf)
    return float(np.median(LEVELS[best >= best.max() - 0.01]))


def _forest(left: Ints, right: Ints, score: Floats, order: Ints, sources: Ints) -> tuple[Ints, Floats]:
    """Kruskal's algorithm. Each join's margin is the share by which the next link of its group is weaker."""
    rows = len(sources)
    root, parent = np.arange(2 * rows), np.full(2 * rows, -1)
    held = np.concatenate((sources, sources))
    pair = np.empty(2 * rows, np.int64)
    next_link, refused_link = np.zeros(2 * rows), np.zeros(2 * rows)
    node = rows
    for edge in order:
        one, other = _find(root, left[edge]), _find(root, right[edge])
        if one == other:
            continue
        next_link[one], next_link[other] = max(next_link[one], score[edge]), max(next_link[other], score[edge])
        if held[one] & held[other]:
            refused_link[one], refused_link[other] = next_link[one], next_link[other]
            continue
        root[one] = root[other] = parent[one] = parent[other] = node
        pair[node], held[node] = edge, held[one] | held[other]
        next_link[node] = refused_link[node] = max(refused_link[one], refused_link[other])
        node += 1
    margin = np.zeros(node)
    for join in range(node - 1, rows - 1, -1):
        own = max(score[pair[join]], 1e-9)
        margin[join] = 1 - next_link[join] / own if score[pair[join]] > 0 else 0.0
        if parent[join] >= 0 and margin[join] < STANDS_OUT:  # a join inside a group that stands out
            margin[join] = max(margin[join], margin[parent[join]] - (1 - score[pair[parent[join]]] / own))
    return pair[rows:node], margin[rows:]


@kernel_helper
def _find(root: Ints, node: int) -> int:
    while root[node] != node:
        root[node] = root[root[node]]
        node = root[node]
    return node
