"""How rows moved between the groups of two results."""

from typing import NamedTuple

import pyarrow as pa

from dedupsql import steps
from dedupsql.arrays import Ints
from dedupsql.errors import DedupError, resolve
from dedupsql.options import ChangesOptions
from dedupsql.workflows.columns import key_values

COLUMNS = {"change": "VARCHAR", "previous_id": "BIGINT", "group_id": "BIGINT", "row_count": "BIGINT"}


class Members(NamedTuple):
    id: pa.Array  # as text
    group_id: Ints


def group_ids(rows: pa.Table, prefix: str, place: str) -> Ints:
    name = resolve("column", prefix + "id", rows.column_names, place)
    try:
        if not rows[name].null_count and ((ids := rows[name].cast(pa.int64()).to_numpy()) > 0).all():
            return ids
    except pa.ArrowException:
        pass
    raise DedupError(f'{place}: "{name}" must hold a whole number from 1 in every row. Give the output of dedup.')


def members_of(rows: pa.Table, key: str | None, prefix: str, place: str) -> Members:
    if key is None:
        raise DedupError(f"{place}: rows are recognised by their key. Name the key column with the option id.")
    return Members(key_values(place, key, rows), group_ids(rows, prefix, place))


def between(before: Members, after: Members) -> pa.Table:
    return steps.run("changes", {"earlier": pa.table(before._asdict()), "later": pa.table(after._asdict())})


def changes(before: pa.Table, after: pa.Table, options: ChangesOptions) -> pa.Table:
    stored = {"before": before, "after": after}
    return between(*(members_of(rows, options.id, options.prefix, place) for place, rows in stored.items()))
