"""The aggregates of such_that, as columns of the groups."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from sqlglot import exp

from dedupsql import steps
from dedupsql.grouping.constraint import constraint_of
from dedupsql.grouping.expression import aggregate_calls, function_name, parse, sql_of
from dedupsql.grouping.groups import Groups
from dedupsql.interfaces.call import type_in_source
from dedupsql.pipeline import Outcome
from dedupsql.sources.shred import Node

# SQL needs a column's type before it has seen any data. Text can hold whatever another aggregate gives.
SQL_TYPES = {
    **dict.fromkeys(["count", "count_if", "countif", "approx_count_distinct"], "BIGINT"),
    **dict.fromkeys(["sum", "fsum", "avg", "mean", "median", "product", "stddev", "variance"], "DOUBLE"),
    **dict.fromkeys(["bool_and", "bool_or"], "BOOLEAN"),
}
PICKING = ("min", "max")


class _AnyColumns(Node):
    """Stands for rows that have not been read yet."""

    def find(self, path: str, place: str = "") -> Node:
        return replace(self, path=path)


def columns(such_that: str) -> dict[str, str]:
    """Each aggregate's name, and its type in SQL."""
    return {name: SQL_TYPES.get(_function(call), "VARCHAR") for name, call in _calls(such_that).items()}


def select_list(such_that: str) -> list[str]:
    """Each aggregate, where one that picks a value of a column has that column's type."""
    selected = []
    for name, call in _calls(such_that).items():
        value = column = steps.identifier(name)
        if _function(call) in PICKING and isinstance(call.this, exp.Column):
            value = f"cast_to_type({column}, {type_in_source(call.this.name)})"
        selected.append(f"{value} AS {column}")
    return selected


def values(outcome: Outcome) -> list[pa.ChunkedArray]:
    """Each aggregate's value for each group, in the order of their ids."""
    label, position = outcome.grouping.label, outcome.matching.records.position
    first_position = np.full(len(label), len(label))
    np.minimum.at(first_position, label, position)
    group = np.unique(first_position[label], return_inverse=True)[1]
    return list(
        constraint_of(outcome.matching.problem).aggregates(Groups.of_pairs(group, np.arange(len(label)))).columns
    )


def _calls(such_that: str) -> dict[str, exp.Expr]:
    nowhere = np.zeros(1, np.int64)
    tree = parse("such_that", such_that, _AnyColumns("", nowhere, nowhere)).tree
    return {sql_of(call): call for call in {sql_of(call).casefold(): call for call in aggregate_calls(tree)}.values()}


def _function(call: exp.Expr) -> str:
    function = call.find(exp.Func)
    return function_name(function) if function else ""
