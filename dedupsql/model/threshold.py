"""Where matches begin, read from the similarities at which rows join up."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.edges import Edges
from dedupsql.kernels import find, kernel

LEVELS = np.arange(101) / 100
BLUR = 3  # levels
NOISE = 0.7  # in the square root of a count, whose standard deviation is a half
PLAIN, STRONG, HIGHEST_VALLEY, CAUTIOUS = 0.6, 0.65, 0.75, 0.8
STANDS_OUT = 0.2  # how much weaker than a group's own links the best link from it to any other row must be
STANDS_OUT_BY_CHANCE = 0.25
FAINT, CLEAR = 0.15, 0.35  # joins under the first never stand out; those under the second are no evidence
LARGEST_ENTITY = 300  # a larger group that stands out is more likely a whole category
DEPTH_PER_GAIN = 5.0
EMPTINESS = 0.05  # other things being equal, cut where there are few joins
EVIDENT_DROP, EVIDENT_GAIN, EVIDENT_SHARE = 4.0, 0.1, 0.2  # each is about enough to show that there are duplicates


class Joins(NamedTuple):
    """The pairs by which rows join into ever larger groups: a maximum spanning forest."""

    pair: Ints
    similarity: Floats
    stands_out: Bools


class Cut(NamedTuple):
    midpoint: float
    confidence: float  # 0 to 1: how clearly the joins show that there are duplicates, and where they begin
    joins: Joins

    @property
    def matches(self) -> Ints:
        return self.joins.pair[self.joins.similarity >= self.midpoint]

    @property
    def likely_matches(self) -> Ints:
        """Without the caution, which would leave too few to learn from."""
        return self.joins.pair[self.joins.similarity >= min(self.midpoint, PLAIN)]


def joins(pairs: Edges, source: Ints, counted: Bools) -> Joins:
    rows, ends = np.unique(np.stack([pairs.left, pairs.right]), return_inverse=True)
    sources = np.where(source[rows] < 0, 0, 1 << source[rows].astype(np.int64) % 62)
    order = np.argsort(-pairs.score, kind="stable")
    pair, margin = kernel(_forest, 10 * len(order))(ends[0], ends[1], pairs.score, order, sources)
    pair, margin = pair[counted[pair]], margin[counted[pair]]
    return Joins(pair, pairs.score[pair], margin > STANDS_OUT)


def cut(found: Joins, least: float, burden: float = 1.0) -> Cut:
    """The level, from `least` up, that best parts matches from the rest.

    Joins within entities and joins between them make two humps, with a valley between. Where one hump is missing, the
    joins of matches still stand out from their surroundings. Where neither shows, there may be no duplicates at all.
    `burden` multiplies the evidence that it takes to believe otherwise.
    """
    level = np.rint(100 * found.similarity).astype(np.intp)
    bell = np.exp(-((np.arange(-4 * BLUR, 4 * BLUR + 1) / BLUR) ** 2) / 2) * np.sqrt(2)
    height = np.sqrt(np.convolve(np.bincount(level, minlength=len(LEVELS)), bell, "same") + 1)
    rim = np.minimum(np.maximum.accumulate(height), np.maximum.accumulate(height[::-1])[::-1])
    depth = np.maximum(np.log(rim / (height + NOISE)), 0)
    surplus = found.stands_out - STANDS_OUT_BY_CHANCE * (found.stands_out | (found.similarity < STRONG))
    gain = _from_each_level_up(level, surplus) / (len(level) + 10)

    # Where the joins above a level neither stand out nor are strong, they only chain.
    are_strong = _from_each_level_up(level, found.similarity - STRONG) > 0
    open_levels = (
        (min(least, PLAIN) <= LEVELS) & (LEVELS <= HIGHEST_VALLEY) & ((gain > 0) | are_strong | (LEVELS == PLAIN))
    )
    merit = np.where(open_levels, depth + DEPTH_PER_GAIN * gain - EMPTINESS * np.log(height), -np.inf)
    best_levels = np.flatnonzero(merit >= merit.max() - 0.01)
    best = best_levels[len(best_levels) // 2]
    clear = max(best, round(100 * CLEAR))
    drop = max(min(float(rim[best]), float(height[clear:].max())) - float(height[best]), 0.0)
    evidence = drop / EVIDENT_DROP + gain[clear] / EVIDENT_GAIN
    evidence += max(int(np.sum(found.similarity > HIGHEST_VALLEY)) - 2, 0) / (len(level) + 1) / EVIDENT_SHARE
    confidence = float(np.interp(evidence / burden, [0.35, 0.7], [0, 1]))
    cautious = LEVELS[np.argmax((LEVELS >= CAUTIOUS) | ((LEVELS >= PLAIN) & (height < 1 + NOISE)))]
    midpoint = round(float(cautious + confidence * (LEVELS[best] - cautious)), 2)
    return Cut(midpoint, confidence, found)


def _from_each_level_up(level: Ints, amounts: Floats) -> Floats:
    return np.cumsum(np.bincount(level, amounts, len(LEVELS))[::-1], dtype=np.float64)[::-1]


def _forest(left: Ints, right: Ints, score: Floats, order: Ints, sources: Ints) -> tuple[Ints, Floats]:
    """Kruskal's algorithm. Each join's margin is the share by which the next link of its group is weaker."""
    rows = len(sources)
    root, parent = np.arange(2 * rows), np.full(2 * rows, -1)
    held = np.concatenate((sources, sources))
    pair, size = np.empty(2 * rows, np.int64), np.ones(2 * rows, np.int64)
    next_link, refused_link = np.zeros(2 * rows), np.zeros(2 * rows)
    node = rows
    for edge in order:
        one, other = find(root, left[edge]), find(root, right[edge])
        if one == other:
            continue
        next_link[one], next_link[other] = max(next_link[one], score[edge]), max(next_link[other], score[edge])
        if held[one] & held[other]:
            refused_link[one], refused_link[other] = next_link[one], next_link[other]
            continue
        root[one] = root[other] = parent[one] = parent[other] = node
        pair[node], held[node], size[node] = edge, held[one] | held[other], size[one] + size[other]
        next_link[node] = refused_link[node] = max(refused_link[one], refused_link[other])
        node += 1
    margin = np.zeros(node)
    for join in range(node - 1, rows - 1, -1):
        own = score[pair[join]]
        if own < FAINT or size[join] > min(LARGEST_ENTITY, rows // 2 + 2):
            continue
        margin[join] = 1 - next_link[join] / own
        if parent[join] >= 0 and margin[join] < STANDS_OUT:  # a join inside a group that stands out
            margin[join] = max(margin[join], margin[parent[join]] - (1 - score[pair[parent[join]]] / own))
    return pair[rows:node], margin[rows:]
