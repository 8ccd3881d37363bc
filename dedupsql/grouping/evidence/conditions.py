"""A constraint's conditions, read on candidate groups: whether each holds, and the two amounts that it compares."""

import operator
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from sqlglot import exp

from dedupsql.arrays import Bools, Floats
from dedupsql.grouping.constraint import Constraint, SqlConstraint
from dedupsql.grouping.evidence.families import Family, Listed
from dedupsql.grouping.expression import aggregate_calls, function_name, sql_of
from dedupsql.grouping.noise import NOISE

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: np.divide,
    exp.Neg: operator.neg,
    exp.Abs: abs,
    exp.Paren: lambda value: value,
    exp.Coalesce: lambda value, *_: value,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    exp.EQ: operator.eq,
    exp.NullSafeEQ: operator.eq,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_ADDITIVE = {"sum", "fsum", "kahan_sum", "sumkahan", "count", "count_if", "countif"}


class Reading(NamedTuple):
    """One entry per group. A missing amount is 0, and so are both where the condition compares no amounts."""

    holds: Bools
    left: Floats
    right: Floats


class Summed:
    """Comparisons of sums and counts. DuckDB computes each node's share once, and groups add those up."""

    def __init__(self, constraint: SqlConstraint, trees: list[exp.Expr], rows: Listed) -> None:
        self._trees, self._sides = trees, _sides(trees[0])
        calls = {_name(call): exp.cast(call, "DOUBLE") for tree in trees for call in aggregate_calls(tree)}
        shares = map(_amounts, constraint.select(rows.groups(), list(calls.values())))
        self._shares = dict(zip(calls, shares, strict=True))
        self._size = sum(map(np.abs, self._shares.values()), np.zeros(len(rows.sizes)))
        self.is_exact = len(trees) == 1 and isinstance(trees[0], exp.EQ | exp.NullSafeEQ)
        self.alone = self.read(Listed.of_table(np.arange(len(self._size))[:, None]))
        self.speaks: Bools = self._size > 0

    def read(self, family: Family) -> Reading:
        sums = {name: family.total(shares) for name, shares in self._shares.items()}
        noise = NOISE * family.total(self._size)

        def value(tree: exp.Expr) -> Any:
            if type(tree) in _ARITHMETIC:
                return _ARITHMETIC[type(tree)](*map(value, tree.iter_expressions()))
            return float(tree.name) if isinstance(tree, exp.Literal) else sums[_name(tree)]

        holds = np.ones(len(noise), np.bool_)
        with np.errstate(all="ignore"):
            for tree in self._trees:
                gap = value(tree.this) - value(tree.expression)
                holds &= _COMPARISONS[type(tree)](np.where(np.abs(gap) <= noise, 0, gap), 0)
            return Reading(holds, *(np.broadcast_to(value(side), len(holds)) for side in self._sides))


class Evaluated:
    """Any other condition. The constraint's own evaluator is asked about every group."""

    is_exact = False

    def __init__(self, constraint: Constraint, trees: list[exp.Expr], rows: Listed) -> None:
        self._constraint, self._trees, self._rows = constraint, trees, rows
        self.alone = self.read(Listed.of_table(np.arange(len(rows.sizes))[:, None]))

    @cached_property
    def speaks(self) -> Bools:
        if not self._sides:
            return np.ones(len(self.alone.holds), np.bool_)
        return (self.alone.left != 0) | (self.alone.right != 0)

    def read(self, family: Family) -> Reading:
        groups = family.listed().through(self._rows).groups()
        nothing = [np.zeros(len(groups.starts))] * 2
        if not isinstance(self._constraint, SqlConstraint):
            return Reading(self._constraint.holds(groups), *nothing)
        holds, *sides = self._constraint.select(groups, [exp.and_(*self._trees), *self._sides])
        truth = holds.cast(pa.bool_()).fill_null(False).to_numpy(zero_copy_only=False)
        return Reading(truth, *(map(_amounts, sides) if sides else nothing))

    @cached_property
    def _sides(self) -> list[exp.Expr]:
        """The sides, if both are numbers that come from the rows."""
        if not isinstance(self._constraint, SqlConstraint) or type(self._trees[0]) not in _COMPARISONS:
            return []
        sides = _sides(self._trees[0])
        samples = self._constraint.select(self._rows.where(np.arange(1)).groups(), sides)
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        are_numbers = all(any(is_kind(sample.type) for is_kind in kinds) for sample in samples)
        from_rows = all(list(aggregate_calls(side)) for side in sides)
        return [exp.cast(side, "DOUBLE") for side in sides] if are_numbers and from_rows else []


Condition = Summed | Evaluated


def conditions_of(constraint: Constraint, rows: Listed) -> list[Condition]:
    """Conditions on the same aggregates, such as the two ends of a tolerance, are one condition."""
    if not isinstance(constraint, SqlConstraint):
        return [Evaluated(constraint, [], rows)]
    alike = defaultdict(list)
    for tree in constraint.conditions:
        alike[frozenset(map(_name, aggregate_calls(tree)))].append(tree)
    return [
        (Summed if calls and all(map(_compares_sums, trees)) else Evaluated)(constraint, trees, rows)
        for calls, trees in alike.items()
    ]


def _compares_sums(tree: exp.Expr) -> bool:
    return type(tree) in _COMPARISONS and all(map(_is_of_sums, tree.iter_expressions()))


def _is_of_sums(tree: exp.Expr) -> bool:
    if isinstance(tree, exp.Coalesce) and any(_name(default) != "0" for default in tree.expressions):
        return False
    if type(tree) in _ARITHMETIC:
        return all(map(_is_of_sums, tree.iter_expressions()))
    call = tree.this if isinstance(tree, exp.Filter) else tree
    is_additive = isinstance(call, exp.Func) and function_name(call) in _ADDITIVE and not call.find(exp.Distinct)
    return is_additive or (isinstance(tree, exp.Literal) and tree.is_number)


def _sides(comparison: exp.Expr) -> list[exp.Expr]:
    """What is meant to be alike: a and b in `a >= b`, and also in `abs(a - b) < 5` and `a / b > 0.9`."""
    for side in comparison.iter_expressions():
        inner = side.unnest()
        while isinstance(inner, exp.Abs | exp.Div) and (inner.find(exp.Abs) or not _has_two_amounts(inner)):
            inner = inner.this.unnest()
        if isinstance(inner, exp.Sub | exp.Div) and _has_two_amounts(inner):
            others = [other for other in comparison.iter_expressions() if other is not side]
            if side.find(exp.Abs) or not _has_two_amounts(comparison) or not others:
                return [inner.this, inner.expression]
    return [comparison.this, comparison.expression]


def _has_two_amounts(tree: exp.Expr) -> bool:
    return all(list(aggregate_calls(part)) for part in tree.iter_expressions())


def _name(tree: exp.Expr) -> str:
    return sql_of(tree)


def _amounts(values: pa.Array) -> Floats:
    return np.nan_to_num(values.fill_null(0).to_numpy(), posinf=0, neginf=0)
