"""The values that an expression's columns stand for: typed copies of text, and every occurrence of a nested path."""

from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
from sqlglot import exp

from dedupsql import steps
from dedupsql.arrays import Ints, owners_of, whole
from dedupsql.errors import DedupError
from dedupsql.grouping.expression import function_name, sql_of
from dedupsql.options import ReadOptions
from dedupsql.sources.shred import Node, shred
from dedupsql.sources.typed import TEXT_TYPES, typed_as_set

_ADDING = {"sum", "fsum", "kahan_sum", "sumkahan", "avg", "mean", "favg"}
_STATISTICS = {"median", "quantile_cont", "product", "stddev", "stddev_pop", "variance", "var_pop"}
_KEEPS_A_NUMBER = (exp.Paren, exp.Neg, exp.Abs, exp.Add, exp.Sub, exp.Coalesce, exp.Distinct, exp.Case, exp.If)


class Reading(NamedTuple):
    nodes: tuple[Node, ...]  # from the column down to the path; none for a column that is read as one value a row
    values: pa.Array


class Columns:
    def __init__(self, option: str, rows: pa.Table, ids: pa.Array, formats: ReadOptions) -> None:
        self.option, self.rows, self.ids, self.formats = option, rows, ids, formats
        self.root = shred(rows)
        self.readings: dict[str, Reading] = {}
        self._binder, self._blanks_are_dates = steps.connect(), False

    def take_blanks_for_dates(self) -> bool:
        """Text without any value has no type, and functions of dates need one. Whether there is anything to retry."""
        if self._blanks_are_dates or pa.null() not in (reading.values.type for reading in self.readings.values()):
            return False
        self._blanks_are_dates, self.readings = True, {}
        return True

    def bound(self, tree: exp.Expr) -> exp.Expr:
        """A copy of the tree in which each column is the name of a reading."""
        holder = exp.Paren(this=tree.copy())
        for column in list(holder.find_all(exp.Column)):
            self._bind(column)
        return holder.this.pop()

    def type_of(self, node: exp.Expr) -> str:
        """DuckDB's name for the type of a bound expression."""
        empty = {name: reading.values[:0] for name, reading in self.readings.items()}
        self._binder.register("occurrences", pa.table(empty or {"none": pa.array([], pa.bool_())}))
        return str(self._binder.sql(steps.render("per_occurrence", expression=sql_of(node))).types[0])

    def level(self, call: exp.Expr) -> Node:
        """What an aggregate runs over: the rows, or the innermost repeated path that it names."""
        chains = [self.readings[column.name].nodes for column in call.find_all(exp.Column)]
        repeated = {node.path: node for nodes in chains for node in nodes if np.diff(node.offsets).max(initial=0) > 1}
        level = max(repeated.values(), key=lambda node: len(node.path), default=self.root)
        above = {node.path for node in self._nodes_down_to(level.path)}
        for path in repeated.keys() - above:
            raise DedupError(
                f'{self.option}: "{path}" and "{level.path}" repeat independently. Give each its own aggregate.'
            )
        return level

    def at(self, level: Node, name: str) -> pa.Array:
        """A reading's value at each occurrence of the level, NULL where it has none."""
        nodes, values = self.readings[name]
        above = self._nodes_down_to(level.path)
        shared = sum(one is other for one, other in zip(above, nodes, strict=False))
        index: Ints = np.arange(level.row_offsets[-1])
        for node in reversed(above[shared:]):
            index = owners_of(node.offsets)[index]
        for node in nodes[shared:]:
            index = np.append(np.where(np.diff(node.offsets) > 0, node.offsets[:-1], -1), -1)[index]
        return values.take(pa.array(index, mask=index < 0)) if above or nodes else values

    def _bind(self, column: exp.Column) -> None:
        path = column.meta["path"]
        is_nested = path not in self.rows.column_names
        if isinstance(column.parent, exp.Explode):
            column, is_nested = column.parent.replace(column), True
        elif not is_nested and self.root.find(path).values is not None and pa.types.is_nested(self.rows[path].type):
            is_nested = is_added(column)  # DuckDB cannot add up lists, so their items are meant
        nodes = self._nodes_down_to(path) if is_nested else ()
        raw = self._occurrences(nodes[-1], column) if nodes else whole(self.rows[path])
        name = f"each {path}" if is_nested and path in self.rows.column_names else path
        need_number = raw.type in TEXT_TYPES and needs_number(column)
        name = f"{name} as number" if need_number else name
        if name not in self.readings:
            self.readings[name] = Reading(nodes, self._typed(raw, path, need_number, nodes))
        column.set("this", exp.to_identifier(name, quoted=True))
        if raw.type in TEXT_TYPES and not need_number and self._needs_text(column):
            self.readings[f"{name} as text"] = Reading(nodes, raw)
            column.set("this", exp.to_identifier(f"{name} as text", quoted=True))

    def _typed(self, raw: pa.Array, path: str, need_number: bool, nodes: tuple[Node, ...]) -> pa.Array:
        if pa.types.is_float32(raw.type):  # 0.1 stays 0.1, where a plain cast gives 0.10000000149
            raw = raw.cast(pa.string()).cast(pa.float64())
        ids = self.ids.take(nodes[-1].rows) if nodes else self.ids
        values = typed_as_set(raw, path, self.formats, need_number, ids)
        is_date = self._blanks_are_dates and pa.types.is_null(values.type) and not need_number
        return values.cast(pa.date32()) if is_date else values

    def _needs_text(self, column: exp.Column) -> bool:
        """Whether a column of digits is used as text, as in zip LIKE '9%', length(zip) or code = 'n/a'."""
        use = column.parent
        assert use is not None
        others = [other for other in use.iter_expressions() if other is not column]
        if isinstance(use, exp.EQ | exp.NEQ | exp.In) and all(other.is_string for other in others):
            return not pa.types.is_temporal(self.readings[column.name].values.type)
        if isinstance(use, exp.Cast):
            return use.to.is_type(*exp.DataType.TEXT_TYPES)
        if not isinstance(use, exp.Func | exp.Like | exp.ILike | exp.SimilarTo | exp.Glob):
            return False
        if any(other.find(exp.Column, exp.Star) for other in others):
            return False
        try:
            self.type_of(use)
        except duckdb.Error:
            return True
        return False

    def _occurrences(self, node: Node, column: exp.Column) -> pa.Array:
        if node.values is not None:
            return node.values
        if isinstance(column.parent, exp.Count):
            return pa.array(np.ones(node.row_offsets[-1], np.bool_))
        example = node.leaves()[0].path
        raise DedupError(f'{self.option}: "{node.path}" has parts. Name one of them, such as "{example}".')

    def _nodes_down_to(self, path: str) -> tuple[Node, ...]:
        holders = (node for node in self.root.walk() if any(part.path == path for part in (node, *node.walk())))
        return tuple(holders)


def is_added(column: exp.Expr) -> bool:
    """Whether the column's values end up in a sum or a mean."""
    use, _ = _use(column, (*_KEEPS_A_NUMBER, exp.Mul, exp.Div))
    return function_name(use) in _ADDING


def needs_number(column: exp.Column) -> bool:
    use, operand = _use(column, (*_KEEPS_A_NUMBER, exp.Min, exp.Max))
    if isinstance(use, exp.Predicate):
        return any(other.is_number for other in use.iter_expressions() if other is not operand)
    return isinstance(use, exp.Mul | exp.Div) or is_added(column) or function_name(use) in _STATISTICS


def _use(node: exp.Expr, through: tuple[type[exp.Expr], ...]) -> tuple[exp.Expr | None, exp.Expr]:
    """The nearest expression above the node that is of none of these kinds, and its operand that holds the node."""
    use = node.parent
    while isinstance(use, through) and not (isinstance(use, exp.If | exp.Case) and node.arg_key == "this"):
        node, use = use, use.parent
    return use, node
