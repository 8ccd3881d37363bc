"""Every row against every other, as XMLDup has it."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from dedupsql.arrays import Bools, Ints
from dedupsql.edges import Edges
from dedupsql.errors import DedupError
from dedupsql.matching.network import Network
from dedupsql.matching.scorer import Scorer
from dedupsql.progress import batches, in_parallel

MAX_PAIRS = 200_000_000  # of 20,000 rows
TILE_SIDE = 256  # a square of pairs has few distinct values, which rapidfuzz compares as a grid, and fits in the cache


def check_pair_count(rows: int) -> None:
    if (pairs := rows * (rows - 1) // 2) > MAX_PAIRS:
        raise DedupError(
            f"model: comparing all pairs of {rows:,} rows makes {pairs:,} pairs, and the limit is {MAX_PAIRS:,}. "
            'Use model auto, or a model file with candidates = "keys".'
        )


def all_pairs(network: Network | Scorer, floor: float, allowed: Callable[[Ints, Ints], Bools] | None = None) -> Edges:
    """The allowed pairs that score above 0 and reach the floor."""
    check_pair_count(network.rows)

    def scored(tile: tuple[slice, slice]) -> Edges:
        left, right = (side.ravel() for side in np.mgrid[tile])
        if tile[0] == tile[1]:
            left, right = left[left < right], right[left < right]
        if allowed:
            chosen = allowed(left, right)
            left, right = left[chosen], right[chosen]
        scores = network.score(left, right, floor)
        kept = np.flatnonzero(scores)
        return Edges(left[kept].astype(np.int32), right[kept].astype(np.int32), scores[kept])

    tiles = list(combinations_with_replacement(batches(network.rows, TILE_SIDE), 2))
    return Edges.joined(in_parallel("comparing all pairs", scored, tiles))
