"""The one evaluator of constraints, benefits and costs, whether they are written in SQL or in Python."""

from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
from sqlglot import exp

from dedupsql.arrays import Bools, Floats
from dedupsql.errors import DedupError
from dedupsql.grouping.aggregation import compute
from dedupsql.grouping.columns import Columns, is_added
from dedupsql.grouping.expression import aggregate_calls, parse, sql_of
from dedupsql.grouping.groups import Groups, named
from dedupsql.grouping.noise import bounds_of, sides_of, tolerant
from dedupsql.grouping.problem import Problem
from dedupsql.options import ReadOptions
from dedupsql.progress import report
from dedupsql.sources.shred import shred
from dedupsql.sources.typed import TEXT_TYPES, typed_as_set


class Condition(NamedTuple):
    """One of the conditions that AND joins at the top of a constraint, with one entry per group."""

    text: str
    holds: Bools
    left: pa.Array | None = None  # the two sides, if it is a comparison
    right: pa.Array | None = None


class Verdict(NamedTuple):
    holds: Bools
    conditions: list[Condition]


class SqlConstraint:
    """`conditions` holds sqlglot trees. `select` computes any part of them, or any new tree made of their parts."""

    def __init__(self, option: str, text: str, rows: pa.Table, ids: pa.Array, formats: ReadOptions) -> None:
        self.option, self.text, self.rows = option, text, rows
        self.tree = parse(option, text, shred(rows)).tree
        self.conditions = _conditions(self.tree)
        added = [column.meta["path"] for column in self.tree.find_all(exp.Column, bfs=False) if is_added(column)]
        self.summed = list(dict.fromkeys(added))
        self._columns = Columns(option, rows, ids, formats)

    def select(self, groups: Groups, trees: list[exp.Expr]) -> list[pa.Array]:
        """The value of each expression for each group."""
        report("grouping")
        try:
            bound = [self._columns.bound(tree) for tree in trees]
            return compute([tolerant(tree, self._columns.type_of) for tree in bound], groups, self._columns)
        except duckdb.Error as error:
            if isinstance(error, duckdb.BinderException) and self._columns.take_blanks_for_dates():
                return self.select(groups, trees)
            cause = " ".join(str(error).partition("LINE ")[0].partition("Candidate functions")[0].split())
            raise DedupError(f"{self.option}: DuckDB cannot compute `{sql_of(self.tree)}`. {cause}") from None

    def holds(self, groups: Groups) -> Bools:
        return self._truth(*self.select(groups, [self.tree]))

    def numbers(self, groups: Groups) -> Floats:
        """As a benefit or a cost. NULL is 0, and true is 1."""
        (values,) = self.select(groups, [exp.cast(self.tree, "DOUBLE")])
        return values.fill_null(0).to_numpy()

    def evaluate(self, groups: Groups) -> Verdict:
        parts = [[tree, *sides_of(tree)] for tree in self.conditions]
        values = iter(self.select(groups, [tree for trees in parts for tree in trees]))
        conditions = [
            Condition(sql_of(tree), self._truth(next(values)), *(next(values) for _ in sides)) for tree, *sides in parts
        ]
        return Verdict(np.logical_and.reduce([condition.holds for condition in conditions]), conditions)

    def aggregates(self, groups: Groups) -> pa.Table:
        """One column for each distinct aggregate, named by its SQL."""
        calls = {sql_of(call).casefold(): call for call in aggregate_calls(self.tree)}.values()
        return pa.table(self.select(groups, list(calls)) if calls else [], [sql_of(call) for call in calls])

    def _truth(self, values: pa.Array) -> Bools:
        if not pa.types.is_boolean(values.type) and values.null_count < len(values):
            raise DedupError(f"{self.option}: `{sql_of(self.tree)}` is not a condition. Compare it with something.")
        return values.cast(pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False)


class BlackBox:
    """A Python function of a group's rows, which it gets as a pandas DataFrame, with text typed as for SQL."""

    def __init__(self, option: str, problem: Problem) -> None:
        rows, options = problem.rows, problem.options
        self.option, self.function, self.ids = option, getattr(options, option), problem.ids
        self.summed: list[str] = []
        for number, field in enumerate(rows.schema):
            if field.type in TEXT_TYPES and field.name.casefold() != (options.id or "").casefold():
                values = typed_as_set(rows[number], field.name, options, False, self.ids)
                rows = rows.set_column(number, field.name, values)
        self._frame = rows.to_pandas(ignore_metadata=True)

    def holds(self, groups: Groups) -> Bools:
        return self.numbers(groups) != 0

    def numbers(self, groups: Groups) -> Floats:
        """None and NaN are 0, and True is 1."""
        import pandas as pd

        numbers = np.zeros(len(groups.starts))
        for group in range(len(numbers)):
            report("grouping", group / len(numbers))
            rows = np.sort(groups.members(group))
            try:
                answer = self.function(self._frame.take(rows).reset_index(drop=True))
            except Exception as error:
                error.add_note(f"in the function given as {self.option}, on {named(self.ids, rows)}")
                raise
            if not (answer is None or pd.api.types.is_scalar(answer)) or isinstance(answer, str | bytes):
                kind = type(answer).__name__
                raise DedupError(f"{self.option}: the function returned a {kind}. Return one number, True or False.")
            numbers[group] = 0 if pd.isna(answer) else float(answer)
        return numbers

    def evaluate(self, groups: Groups) -> Verdict:
        holds = self.holds(groups)
        return Verdict(holds, [Condition(getattr(self.function, "__name__", self.option), holds)])

    def aggregates(self, groups: Groups) -> pa.Table:
        return pa.table({})


Constraint = SqlConstraint | BlackBox


def constraint_of(problem: Problem, option: str = "such_that") -> Constraint:
    """The evaluator of such_that, require, objective or cost."""
    given = getattr(problem.options, option)
    if callable(given):
        return BlackBox(option, problem)
    for checked in problem.checked:
        if (checked.option, checked.text) == (option, given) and checked.rows is problem.rows:
            return checked
    return SqlConstraint(option, given, problem.rows, problem.ids, problem.options)


def _conditions(tree: exp.Expr) -> list[exp.Expr]:
    tree = tree.unnest()
    if isinstance(tree, exp.And):
        return [*_conditions(tree.left), *_conditions(tree.right)]
    return list(bounds_of(tree)) if isinstance(tree, exp.Between) else [tree]
