"""The order in which a node's parts are compared: the sooner a pair shows that it differs, the sooner it is pruned."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.matching.text import as_text
from dedupsql.model.format import Order
from dedupsql.sources.shred import Node


def sort_key(order: Order, leaves: list[Node]) -> tuple[float, ...]:
    """Where a part with these leaves goes among its siblings. One that stands for no column goes last."""
    if order == "listed":
        return ()
    return tuple(_KEYS[name](leaves) if leaves else math.inf for name in order.split("+"))


def _cost(leaves: list[Node]) -> float:
    """The work of comparing two rows: each character of a row's values meets each value of the other row."""
    return sum(_size([leaf]) * (leaf.row_offsets[-1] / len(leaf.row_offsets)) ** 2 for leaf in leaves)


def _depth(leaves: list[Node]) -> float:
    return max(leaf.path.count("/") for leaf in leaves)


def _size(leaves: list[Node]) -> float:
    """The average length of a value."""
    columns = [as_text(leaf.values) for leaf in leaves]
    return sum(pc.sum(pc.utf8_length(column), min_count=0).as_py() for column in columns) / _count(columns)


def _distinctiveness(leaves: list[Node]) -> float:
    """log(values / distinct values), which is 0 where no two values are equal."""
    columns = [as_text(leaf.values) for leaf in leaves]
    return math.log(_count(columns) / _count([column.unique() for column in columns]))


def _count(columns: list[pa.Array]) -> int:
    return max(1, sum(map(len, columns)))


_KEYS = {"cost": _cost, "depth": _depth, "size": _size, "distinctiveness": _distinctiveness}
