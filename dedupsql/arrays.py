"""Array idioms that several stages share."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def offsets_of(counts: Ints | Bools) -> Ints:
    """Where each of several consecutive runs starts, and last where they all end."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def owners_of(offsets: Ints) -> Ints:
    """For each item, the run that holds it."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def ranges(starts: Ints, counts: Ints) -> Ints:
    """range(start, start + count) for each start and count, end to end."""
    offsets = offsets_of(counts)
    return np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])


def sums_of(items: Ints, offsets: Ints) -> Ints:
    """The sum of each run, in the items' own type. An empty run gives 0."""
    running = np.zeros(len(items) + 1, items.dtype)
    np.cumsum(items, out=running[1:])
    return np.diff(running[offsets])


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column in one piece, and as plain values if it came dictionary-encoded."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def codes_of(column: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """A number for each value, -1 for NULL, and the distinct values that the numbers stand for."""
    encoded = whole(column).dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def components(count: int, left: Ints, right: Ints) -> Ints:
    """Each node's connected component, numbered in order of first appearance."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(left), np.bool_), (left, right)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def firsts_of(labels: Ints) -> Ints:
    """For each item, the first with the same label. Labels lie below the number of items."""
    first = np.full(len(labels), len(labels), np.int32)
    np.minimum.at(first, labels, np.arange(len(labels), dtype=np.int32))
    return first[labels]


def pair_keys(left: Ints, right: Ints) -> Ints:
    """One number for each pair of rows, whichever comes first."""
    return np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)


def distinct_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """Each pair of different rows once, in order, the lower row first."""
    keys = np.sort(pair_keys(left, right)[left != right])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def is_among(keys: Ints, known: Ints) -> Bools:
    """np.isin, but quick where the known keys are nearly in order."""
    known = np.sort(known, kind="stable")
    return known[np.searchsorted(known, keys) % len(known)] == keys if len(known) else np.zeros(len(keys), np.bool_)
