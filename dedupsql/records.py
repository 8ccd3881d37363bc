"""The user's rows, made ready for matching: checked, cut down to what is used, and in canonical order."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import Ints, sums_of
from dedupsql.errors import DedupError, resolve
from dedupsql.grouping.rules import named_columns
from dedupsql.matching.census import Census
from dedupsql.matching.text import as_text
from dedupsql.memory import check_memory
from dedupsql.model.format import Model
from dedupsql.options import Options
from dedupsql.progress import in_parallel
from dedupsql.sources.shred import Node, shred


@dataclass(frozen=True)
class Records:
    """Rows sorted by a hash of their values. Later stages may then break ties and draw samples by row number."""

    position: Ints  # of each row in the input
    ids: pa.Array  # as text
    tree: Node  # the columns that are compared
    paths: list[str]  # the leaves of the tree that are compared
    named: pa.Table  # the columns that the other options name
    census: Census | None = None  # if these are only some of a table's rows

    def __len__(self) -> int:
        return len(self.position)


class Layout(NamedTuple):
    """What a run uses of a table."""

    key: str | None
    paths: list[str]  # the leaves that are compared
    compared: list[str]  # the columns that hold those
    named: list[str]  # the columns that the other options need


def layout_of(rows: pa.Table, options: Options, model: Model | None) -> Layout:
    outline = shred(rows.slice(0, 0))
    key = resolve("column", options.id, rows.column_names, "id") if options.id else None
    named = named_columns(options, outline)
    paths = _compared_paths(outline, options, [*named, key] if key else named, model)
    sees_everything = any(callable(getattr(options, option.name)) for option in fields(options))
    return Layout(
        key, paths, _columns(outline, paths), rows.column_names if sees_everything else _columns(outline, named)
    )


def prepare(rows: pa.Table, options: Options, model: Model | None = None) -> Records:
    layout = layout_of(rows, options, model)
    check_memory(rows, layout.compared)
    tasks: list[Callable[[], Any]] = [
        partial(checked_ids, rows, layout.key),
        *(partial(fingerprints_of, rows, [column], layout.paths) for column in layout.compared),
    ]
    ids, *fingerprints = in_parallel("reading", call, tasks)
    position = _canonical_order(sum(fingerprints, np.zeros(len(ids), np.uint64)), ids if layout.key else rows)
    return arranged(rows, ids, layout, position)


def arranged(rows: pa.Table, ids: pa.Array, layout: Layout, position: Ints, census: Census | None = None) -> Records:
    """The rows at these positions."""
    named = rows.select(layout.named)
    tasks: list[Callable[[], Any]] = [partial(_sorted_node, rows, column, position) for column in layout.compared]
    tasks += [partial(ids.take, position), lambda: named.take(position) if layout.named else named]
    *children, ids, named = in_parallel("reading", call, tasks)
    each_row = np.arange(len(ids) + 1)
    return Records(position, ids, Node("", each_row, each_row, children=tuple(children)), layout.paths, named, census)


def _sorted_node(rows: pa.Table, column: str, position: Ints) -> Node:
    return shred(rows.select([column]).take(position)).children[0]


def _canonical_order(fingerprints: Ints, tiebreak: pa.Array | pa.Table) -> Ints:
    """By fingerprint, then by id or, without one, by all that the row holds."""
    position = np.argsort(fingerprints)
    as_before = np.diff(fingerprints[position]) == 0
    if as_before.any():
        places = np.flatnonzero(np.append(as_before, False) | np.insert(as_before, 0, False))
        tied = position[places]
        second = tiebreak.take(tied)
        if isinstance(second, pa.Table):
            second = fingerprints_of(second, second.column_names)
        keys = pa.table({"first": fingerprints[tied], "second": second, "last": tied})
        position[places] = tied[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])]
    return position


def checked_ids(rows: pa.Table, key: str | None) -> pa.Array:
    if key is None:
        return as_text(pa.array(np.arange(1, len(rows) + 1)))
    ids = as_text(rows[key])
    if ids.null_count:
        raise missing_id(key, pc.index(ids.is_null(), True).as_py() + 1)
    numbers = rows[key].to_numpy() if pa.types.is_integer(rows[key].type) else _hashes(ids)
    if not np.diff(np.sort(numbers)).all():  # far quicker than counting texts
        counts = pc.value_counts(ids)
        for repeated in counts.filter(pc.greater(counts.field("counts"), 1))[:1].to_pylist():
            raise repeated_id(key, repeated["values"], repeated["counts"])
    return ids


def missing_id(key: str, row: int) -> DedupError:
    return DedupError(f'id: the column "{key}" is NULL in row {row}. Give every row an id, or leave out id.')


def repeated_id(key: str, value: str, times: int) -> DedupError:
    return DedupError(f'id: the column "{key}" holds "{value}" {times} times. Name a unique column, or leave out id.')


def _compared_paths(root: Node, options: Options, named: list[str], model: Model | None) -> list[str]:
    if model:
        chosen = [root.find(field.path, "model") for field in model.fields]
    elif options.match:
        chosen = [root.find(path, "match") for path in options.match]
    else:
        taken = {leaf.path for path in named for leaf in root.find(path).leaves()}
        chosen = [leaf for leaf in root.leaves() if leaf.path not in taken]
    if not chosen and options.edges is None:
        raise DedupError("match: the other options name every column, so none is left to compare. Name one in match.")
    return list(dict.fromkeys(leaf.path for node in chosen for leaf in node.leaves()))


def _columns(root: Node, paths: list[str]) -> list[str]:
    """The columns that hold these paths."""
    return [column.path for column in root.children if any(node.path in paths for node in (column, *column.walk()))]


def fingerprints_of(rows: pa.Table, columns: list[str], paths: list[str] | None = None) -> Ints:
    """A hash of each row's values in some columns, whatever their types and the order of their fields."""
    total = np.zeros(len(rows), np.uint64)
    nested = [column for column in columns if pa.types.is_nested(rows[column].type)]
    for column in set(columns) - set(nested):
        total += _hashes(as_text(rows[column]))
    for leaf in shred(rows.select(nested)).leaves():
        if paths is None or leaf.path in paths:
            total += sums_of(_hashes(as_text(leaf.values)), leaf.row_offsets)
    return total


def _hashes(texts: pa.Array) -> Ints:
    return steps.run("hash_values", {"items": pa.table({"value": texts})})["hash"].to_numpy()
