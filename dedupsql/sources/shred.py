"""The one data model: rows, flat or nested, as per-path arrays with parent offsets."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Ints, offsets_of, owners_of, whole
from dedupsql.errors import DedupError, resolve

MAX_DEPTH = 64


@dataclass(frozen=True)
class Node:
    """Every occurrence of one path. NULLs do not occur, and a list is its items occurring one after another."""

    path: str
    offsets: Ints  # occurrence i of the parent holds the occurrences offsets[i]:offsets[i + 1]
    row_offsets: Ints  # the same, for row i
    values: pa.Array | None = None  # of a leaf
    children: tuple["Node", ...] = ()
    is_attribute: bool = False  # in XML, an attribute or an element's own text

    @property
    def rows(self) -> Ints:
        """The row of each occurrence."""
        return owners_of(self.row_offsets)

    def walk(self) -> Iterator["Node"]:
        """Every node below this one, parents first."""
        for child in self.children:
            yield child
            yield from child.walk()

    def leaves(self) -> list["Node"]:
        return [node for node in (self, *self.walk()) if node.values is not None]

    def find(self, path: str, place: str = "") -> "Node":
        by_path = {node.path: node for node in self.walk()}
        return by_path[resolve("column", path, by_path, place)]


def shred(rows: pa.Table) -> Node:
    """The root of the tree, which occurs once in each row."""
    each_row = np.arange(rows.num_rows + 1)
    columns = zip(rows.schema, rows.columns, strict=True)
    children = tuple(_node(field.name, field, whole(column), each_row, 1) for field, column in columns)
    return Node("", each_row, each_row, children=children)


def _node(path: str, field: pa.Field, values: pa.Array, parent_row_offsets: Ints, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise DedupError(f'"{path.partition("/")[0]}" is nested more than {MAX_DEPTH} levels deep. Flatten it first.')
    offsets: Ints = parent_row_offsets if depth == 1 else np.arange(len(values) + 1)
    while pa.types.is_nested(values.type) and not pa.types.is_struct(values.type):
        values = _as_list(path, values)
        offsets = offsets_of(values.value_lengths().fill_null(0).to_numpy())[offsets]
        values = whole(values.flatten())
    if values.null_count:
        offsets = offsets_of(values.is_valid().to_numpy(zero_copy_only=False))[offsets]
        values = values.drop_null()
    row_offsets = offsets if depth == 1 else offsets[parent_row_offsets]
    if not pa.types.is_struct(values.type):
        return Node(path, offsets, row_offsets, values, is_attribute=b"xml_attribute" in (field.metadata or {}))
    parts = zip(values.type, values.flatten(), strict=True)
    children = tuple(_node(f"{path}/{part.name}", part, whole(array), row_offsets, depth + 1) for part, array in parts)
    return Node(path, offsets, row_offsets, children=children)


def _as_list(path: str, values: pa.Array) -> pa.Array:
    if pa.types.is_map(values.type):
        return values.cast(pa.list_(pa.struct([values.type.key_field, values.type.item_field])))
    if pa.types.is_union(values.type):
        raise DedupError(f'"{path}" is a UNION column. Cast it to VARCHAR, or leave it out of match.')
    return values
