"""The user's rows, made ready for matching: checked, cut down to what is used, and in canonical order."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import Ints, sums_of
from dedupsql.errors import DedupError, resolve
from dedupsql.grouping.rules import named_columns
from dedupsql.matching.text import as_text
from dedupsql.memory import check_memory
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

    def __len__(self) -> int:
        return len(self.position)


def prepare(rows: pa.Table, options: Options, model_paths: list[str] | None = None) -> Records:
    outline = shred(rows.slice(0, 0))
    key = resolve("column", options.id, rows.column_names, "id") if options.id else None
    named = named_columns(options, outline)
    paths = _compared_paths(outline, options, [*named, key] if key else named, model_paths)
    compared = _columns(outline, paths)
    check_memory(rows, compared)

    tasks: list[Callable[[], Any]] = [
        partial(checked_ids, rows, key),
        *(partial(_fingerprints, rows, column, paths) for column in compared),
    ]
    ids, *fingerprints = in_parallel("reading", call, tasks)
    position = _canonical_order(sum(fingerprints, np.zeros(len(ids), np.uint64)), ids if key else rows)

    sees_everything = any(callable(getattr(options, option.name)) for option in fields(options))
    kept = rows.column_names if sees_everything else _columns(outline, named)
    tasks = [partial(_sorted_node, rows, column, position) for column in compared]
    tasks += [partial(ids.take, position), lambda: rows.select(kept).take(position) if kept else rows.select([])]
    *children, ids, named_rows = in_parallel("reading", call, tasks)
    each_row = np.arange(len(ids) + 1)
    return Records(position, ids, Node("", each_row, each_row, children=tuple(children)), paths, named_rows)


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
            second = sum(_fingerprints(second, column) for column in second.column_names)
        keys = pa.table({"first": fingerprints[tied], "second": second, "last": tied})
        position[places] = tied[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])]
    return position


def checked_ids(rows: pa.Table, key: str | None) -> pa.Array:
    if key is None:
        return as_text(pa.array(np.arange(1, len(rows) + 1)))
    ids = as_text(rows[key])
    if ids.null_count:
        row = pc.index(ids.is_null(), True).as_py() + 1
        raise DedupError(f'id: the column "{key}" is NULL in row {row}. Give every row an id, or leave out id.')
    numbers = rows[key].to_numpy() if pa.types.is_integer(rows[key].type) else _hashes(ids)
    if not np.diff(np.sort(numbers)).all():  # far quicker than counting texts
        counts = pc.value_counts(ids)
        for repeated in counts.filter(pc.greater(counts.field("counts"), 1))[:1].to_pylist():
            problem = f'the column "{key}" holds "{repeated["values"]}" {repeated["counts"]} times'
            raise DedupError(f"id: {problem}. Name a unique column, or leave out id.")
    return ids


def _compared_paths(root: Node, options: Options, named: list[str], model_paths: list[str] | None) -> list[str]:
    if model_paths is not None:
        chosen = [root.find(path, "model") for path in model_paths]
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


def _fingerprints(rows: pa.Table, column: str, paths: list[str] | None = None) -> Ints:
    """A hash of each row's values in a column, whatever their types and the order of their fields."""
    total = np.zeros(len(rows), np.uint64)
    for leaf in shred(rows.select([column])).leaves():
        if paths is None or leaf.path in paths:
            total += sums_of(_hashes(as_text(leaf.values)), leaf.row_offsets)
    return total


def _hashes(texts: pa.Array) -> Ints:
    return steps.run("hash_values", {"items": pa.table({"value": texts})})["hash"].to_numpy()
