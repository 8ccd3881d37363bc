"""Folds a child table into its parent, so that the two are matched as one nested table."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import codes_of, whole
from dedupsql.errors import DedupError, resolve
from dedupsql.sources.nested import as_list, as_struct

log = logging.getLogger("dedupsql")


def fold(parent: pa.Table, key: str, child: pa.Table, foreign_key: str, name: str) -> pa.Table:
    """`parent` with one more column, `name`: each row's children, in their order. Orphans are warned of."""
    key = resolve("column", key, parent.column_names, "id")
    foreign_key = resolve("column", foreign_key, child.column_names, name)
    if name.casefold() in map(str.casefold, parent.column_names):
        raise DedupError(f'children: the parent already has a column "{name}". Rename it, or the child table.')
    if child.num_columns == 1:
        raise DedupError(f'children: "{name}" has no column but "{foreign_key}", so there is nothing to compare.')
    keys, foreign_keys = _comparable(whole(parent[key]), whole(child[foreign_key]))
    codes = codes_of(keys)[0]
    if len(repeated := np.flatnonzero(np.bincount(codes[codes >= 0]) > 1)):
        value = parent[key][int(np.argmax(codes == repeated[0]))]
        raise DedupError(f'id: "{key}" holds {value} more than once, so its children are unclear. Make it unique.')
    owners = pc.index_in(foreign_keys, keys, skip_nulls=True).fill_null(-1).to_numpy()
    orphans = np.flatnonzero(owners < 0)
    if len(orphans):
        example = f"{foreign_key} = {child[foreign_key][int(orphans[0])].as_py()!r}"
        if len(orphans) == child.num_rows and parent.num_rows:
            raise DedupError(f'children: no row of "{name}" refers to a "{key}" ({example}). Check the foreign key.')
        log.warning('Rows of "%s" with no parent are left out: %d, such as %s.', name, len(orphans), example)
    rows = child.drop_columns(foreign_key).take(np.argsort(owners, kind="stable")[len(orphans) :])
    items = as_struct(list(zip(rows.schema, map(whole, rows.columns), strict=True)), np.zeros(len(rows), np.bool_))
    return parent.append_column(name, as_list(items, np.bincount(owners[owners >= 0], minlength=parent.num_rows)))


def _comparable(*columns: pa.Array) -> list[pa.Array]:
    """As text. If either column is numeric, then 7, 7.0 and "007" are one key."""
    types = [column.type for column in columns]
    if types[0] == types[1] and not pa.types.is_null(types[0]) and not isinstance(types[0], pa.BaseExtensionType):
        return list(columns)
    texts = [steps.run("key_as_text", {"keys": pa.table({"key": column})})["key"] for column in columns]
    if any(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) for kind in types):
        texts = [pc.replace_substring_regex(text, r"^\s*(-?)0*(\d+)(?:\.0*)?\s*$", r"\1\2") for text in texts]
    return [whole(text) for text in texts]
