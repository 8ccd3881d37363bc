"""Has DuckDB compute expressions over aggregates, for all candidate groups in one statement."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
from sqlglot import exp

from dedupsql import steps
from dedupsql.arrays import offsets_of, ranges, whole
from dedupsql.grouping.columns import Columns
from dedupsql.grouping.expression import aggregate_calls, function_name, sql_of
from dedupsql.grouping.groups import Groups
from dedupsql.sources.shred import Node

# Groups that overlap more than this are not listed row by row, but read as windows on the rows that they share.
MAX_OVERLAP = 4
_ORDER_MATTERS = {
    "array_agg",
    "list",
    "string_agg",
    "group_concat",
    "listagg",
    "first",
    "last",
    "any_value",
    "arbitrary",
}
_SLOW_ON_NULLS = {"median", "quantile", "quantile_cont", "quantile_disc"}  # as windows
_OCCURRENCE = "dedupsql occurrence"


def compute(trees: list[exp.Expr], groups: Groups, columns: Columns) -> list[pa.Array]:
    """The value of each bound expression for each group."""
    holders = [exp.Paren(this=tree.copy()) for tree in trees]
    batches: dict[tuple[str, exp.Expr | None], dict[exp.Expr, str]] = defaultdict(dict)
    for call in [call for holder in holders for call in aggregate_calls(holder)]:
        bare, condition = _without_filter(call)
        key = columns.level(call).path, condition
        batch = batches[key]
        call.replace(exp.column(batch.setdefault(bare, f"value_{list(batches).index(key)}_{len(batch)}")))

    tables = {"candidates": pa.table({"candidate": np.arange(len(groups.starts))})}
    parts = []
    for number, ((path, condition), calls) in enumerate(batches.items()):
        level = columns.root.find(path) if path else columns.root
        occurrences = _occurrences_of(groups, level, condition, columns)
        step, tables[f"members_{number}"] = _members(occurrences, level, list(calls), columns)
        suffix = " OVER span" if step == "aggregate_ranges" else ""
        aggregates = ", ".join(f"{sql_of(_in_row_order(call))}{suffix} AS {name}" for call, name in calls.items())
        parts.append(f"({steps.render(step, members=f'members_{number}', aggregates=aggregates)})")
    expressions = ", ".join(f"{sql_of(holder)} AS result_{number}" for number, holder in enumerate(holders))
    joined = "\nNATURAL JOIN ".join(parts) or "candidates"
    found = steps.run("per_candidate", tables, expressions=expressions, aggregates=joined)
    place = np.empty(found.num_rows, np.int64)
    place[found["candidate"].to_numpy()] = np.arange(found.num_rows)
    return [whole(column).take(place) for column in found.columns[1:]]


def _without_filter(call: exp.Expr) -> tuple[exp.Expr, exp.Expr | None]:
    """The bare call, and the condition on the occurrences that it needs to see."""
    bare, condition = (call.this, call.expression.this) if isinstance(call, exp.Filter) else (call, None)
    if function_name(bare) in _SLOW_ON_NULLS and not bare.find(exp.Distinct, exp.Order):
        condition = exp.and_(condition, exp.not_(bare.expressions[0].is_(exp.null())))
    return bare, condition


def _occurrences_of(groups: Groups, level: Node, condition: exp.Expr | None, columns: Columns) -> Groups:
    """The same groups, as ranges of the level's occurrences that pass the FILTER, which is slow in a window."""
    if level is not columns.root:
        counts = np.diff(level.row_offsets)[groups.rows]
        offsets = offsets_of(counts)
        groups = Groups(ranges(level.row_offsets[groups.rows], counts), offsets[groups.starts], offsets[groups.stops])
    if condition is not None:
        table = _table(level, [condition], columns)
        passed = steps.run("per_occurrence", {"occurrences": table}, expression=sql_of(exp.cast(condition, "BOOLEAN")))
        passes = passed[0].fill_null(False).to_numpy()[groups.rows]
        offsets = offsets_of(passes)
        groups = Groups(groups.rows[passes], offsets[groups.starts], offsets[groups.stops])
    return groups


def _members(groups: Groups, level: Node, calls: list[exp.Expr], columns: Columns) -> tuple[str, pa.Table]:
    """The step that suits these groups, and the table that it reads."""
    table, sizes = _table(level, calls, columns), groups.sizes
    if sizes.sum() <= MAX_OVERLAP * len(groups.rows):
        step, filler = "aggregate_members", -1
        candidate, occurrence = groups.pairs()
        marked = np.flatnonzero(sizes == 0)
        added = {"candidate": np.concatenate([candidate, marked])}
    else:
        step, filler = "aggregate_ranges", groups.rows[0]  # which no window reaches, and is cheaper than NULL
        # Each window is near the one before it in size and place, so that median or mode need only be adjusted.
        nearness = np.frexp(sizes)[1].astype(np.int64) << 32 | groups.starts
        occurrence, marked = groups.rows, np.argsort(nearness, kind="stable")
        here, unused = len(occurrence) + np.arange(len(marked)), np.ones(len(occurrence), np.int64)
        added = {
            "candidate": np.concatenate([-unused, marked]),
            "position": np.arange(len(occurrence) + len(marked)),
            "first": np.concatenate([unused, here - groups.starts[marked]]),
            "last": np.concatenate([2 * unused, here - groups.stops[marked] + 1]),
        }
    padded = np.concatenate([occurrence, np.full(len(marked), filler)])
    table = table.take(pa.array(padded, mask=padded < 0))
    for name, values in added.items():
        table = table.append_column(f"dedupsql {name}", pa.array(values))
    return step, table


def _table(level: Node, trees: list[exp.Expr], columns: Columns) -> pa.Table:
    names = {column.name for tree in trees for column in tree.find_all(exp.Column)}
    numbers = np.arange(level.row_offsets[-1], dtype=np.int32)
    return pa.table({_OCCURRENCE: numbers} | {name: columns.at(level, name) for name in names})


def _in_row_order(call: exp.Expr) -> exp.Expr:
    """So that list(x) or first(x) is the same for a group however its rows are handed over."""
    if not isinstance(call, exp.Anonymous) or function_name(call) not in _ORDER_MATTERS or call.find(exp.Order):
        return call
    *leading, last = (argument.copy() for argument in call.expressions)
    key = last.expressions[0].copy() if isinstance(last, exp.Distinct) else exp.column(_OCCURRENCE, quoted=True)
    return exp.Anonymous(this=call.name, expressions=[*leading, exp.Order(this=last, expressions=[key])])
