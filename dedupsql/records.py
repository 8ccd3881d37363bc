"""The user's rows, made ready for matching: checked, cut down to what is used, and in canonical order."""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import Ints
from dedupsql.errors import DedupError, resolve
from dedupsql.grouping.rules import named_columns
from dedupsql.matching.text import as_text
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
    root = shred(rows)
    key = resolve("column", options.id, rows.column_names, "id") if options.id else None
    ids = _checked_ids(rows, key)
    named = named_columns(options, root)
    paths = _compared_paths(root, options, [*named, key] if key else named, model_paths)
    compared = [leaf for leaf in root.leaves() if leaf.path in paths]
    tiebreak = ids if key else _fingerprints(root.leaves(), len(rows))
    table = {"fingerprint": _fingerprints(compared, len(rows)), "tiebreak": tiebreak, "position": np.arange(len(rows))}
    position = steps.run("canonical_order", {"fingerprints": pa.table(table)})["position"].to_numpy()

    sees_everything = any(callable(getattr(options, option.name)) for option in fields(options))
    parts = [ids, rows.select(_columns(root, paths)), rows if sees_everything else rows.select(_columns(root, named))]
    ids, compared_rows, named_rows = in_parallel("reading", lambda part: _taken(part, position), parts)
    return Records(position, ids, shred(compared_rows), paths, named_rows)


def _taken(part: pa.Table | pa.Array, position: Ints) -> pa.Table | pa.Array:
    if isinstance(part, pa.Table) and not part.num_columns:
        return part  # take would forget how many rows it has
    return part.take(position)


def _checked_ids(rows: pa.Table, key: str | None) -> pa.Array:
    if key is None:
        return as_text(pa.array(np.arange(1, len(rows) + 1)))
    ids = as_text(rows[key])
    if ids.null_count:
        row = pc.index(ids.is_null(), True).as_py() + 1
        raise DedupError(f'id: the column "{key}" is NULL in row {row}. Give every row an id, or leave out id.')
    counts = pc.value_counts(ids)
    if len(counts) < len(ids):
        value, count = counts.filter(pc.greater(counts.field("counts"), 1))[0].as_py().values()
        raise DedupError(
            f'id: the column "{key}" holds "{value}" {count} times. Name a unique column, or leave out id.'
        )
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


def _fingerprints(leaves: list[Node], count: int) -> Ints:
    """A hash of each row's values, whatever their types and the order of the columns."""

    def per_row(leaf: Node) -> Ints:
        hashes = steps.run("hash_values", {"items": pa.table({"value": as_text(leaf.values)})})["hash"].to_numpy()
        return np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])[leaf.row_offsets])

    return sum(in_parallel("reading", per_row, leaves), np.zeros(count, np.uint64))
