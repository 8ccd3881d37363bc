"""The aggregates of such_that, as columns of the groups."""

import numpy as np
import pyarrow as pa
from sqlglot import exp

from dedupsql import steps
from dedupsql.grouping.columns import needs_number
from dedupsql.grouping.constraint import constraint_of
from dedupsql.grouping.expression import aggregate_calls, function_name, parse_without_rows, sql_of
from dedupsql.grouping.groups import Groups
from dedupsql.interfaces.call import as_sum, type_in_source, type_of_sum
from dedupsql.pipeline import Outcome

# SQL needs a column's type before it has seen any data. Text can hold whatever another aggregate gives.
SQL_TYPES = {
    **dict.fromkeys(["count", "count_if", "countif", "approx_count_distinct"], "BIGINT"),
    **dict.fromkeys(["sum", "fsum", "avg", "mean", "median", "product", "stddev", "variance"], "DOUBLE"),
    **dict.fromkeys(["bool_and", "bool_or"], "BOOLEAN"),
}
PICKING = ("min", "max")


def columns(such_that: str) -> dict[str, str]:
    """Each aggregate's name, and its type in SQL."""
    return {
        name: "VARCHAR" if _summed_column(call) else SQL_TYPES.get(_function(call), "VARCHAR")
        for name, call in _calls(such_that).items()
    }


def select_list(such_that: str) -> list[str]:
    """Each aggregate, where one that picks a value of a column has that column's type."""
    selected = []
    for name, call in _calls(such_that).items():
        value = column = steps.identifier(name)
        if _function(call) in PICKING and isinstance(call.this, exp.Column):
            value = f"cast_to_type({column}, {type_in_source(call.this.name)})"
        summed = _summed_column(call)
        selected.append(as_sum(name, type_of_sum(summed)) if summed else f"{value} AS {column}")
    return selected


def type_of_aggregate(sql: str) -> str:
    """For a job's query: a NULL of the type that this has in the first source, with amounts read as numbers."""
    tree = exp.Paren(this=parse_without_rows("aggregate", sql))
    for column in [column for column in tree.find_all(exp.Column) if needs_number(column)]:
        types = [exp.cast(exp.null(), kind) for kind in ("VARCHAR", "DECIMAL(38, 6)")]
        column.replace(exp.Anonymous(this="replace_type", expressions=[column.copy(), *types]))
    return f"(SELECT {sql_of(tree)} FROM __dedupsql_source_1 HAVING false)"


def values(outcome: Outcome) -> list[pa.ChunkedArray]:
    """Each aggregate's value for each group, in order of first appearance."""
    label, position = outcome.grouping.label, outcome.matching.records.position
    first_position = np.full(len(label), len(label))
    np.minimum.at(first_position, label, position)
    group = np.unique(first_position[label], return_inverse=True)[1]
    return list(
        constraint_of(outcome.matching.problem).aggregates(Groups.of_pairs(group, np.arange(len(label)))).columns
    )


def _summed_column(call: exp.Expr) -> str | None:
    total = call.this if isinstance(call, exp.Filter) else call
    is_plain = isinstance(total, exp.Sum) and isinstance(total.this, exp.Column) and "/" not in total.this.name
    return total.this.name if is_plain else None


def _calls(such_that: str) -> dict[str, exp.Expr]:
    tree = parse_without_rows("such_that", such_that)
    return {sql_of(call): call for call in {sql_of(call).casefold(): call for call in aggregate_calls(tree)}.values()}


def _function(call: exp.Expr) -> str:
    function = call.find(exp.Func)
    return function_name(function) if function else ""
