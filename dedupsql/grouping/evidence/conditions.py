"""A constraint's conditions, read on candidate groups: whether each holds, and the two amounts that it compares."""

import operator
from collections import defaultdict
from collections.abc import Callable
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
        calls = {sql_of(call): exp.cast(call, "DOUBLE") for tree in trees for call in aggregate_calls(tree)}
        shares = map(_amounts, constraint.select(rows.groups(), list(calls.values())))
        self._shares = dict(zip(calls, shares, strict=True))
        self._size = np.max([np.abs(shares) for shares in self._shares.values()], axis=0)
        self._share_of = {id(call): sql_of(call) for tree in trees for call in aggregate_calls(tree)}
        self._is_ratio = any(_is_from_rows(ratio.expression) for tree in trees for ratio in tree.find_all(exp.Div))
        self.is_equality = len(trees) == 1 and isinstance(trees[0], exp.EQ | exp.NullSafeEQ) and not self._is_ratio
        self.is_bound = _is_bound(trees)
        self.speaks: Bools = self._size > 0
        self.alone = self._read(lambda values: values)

    def read(self, family: Family) -> Reading:
        return self._read(family.total)

    @np.errstate(all="ignore")
    def _read(self, total: Callable[[Floats], Floats]) -> Reading:
        sums, size = {name: total(shares) for name, shares in self._shares.items()}, total(self._size)

        def value(tree: exp.Expr) -> Any:
            if type(tree) in _ARITHMETIC:
                return _ARITHMETIC[type(tree)](*map(value, tree.iter_expressions()))
            return float(tree.name) if isinstance(tree, exp.Literal) else sums[self._share_of[id(tree)]]

        holds = np.ones(len(size), np.bool_)
        for tree in self._trees:
            left, right = value(tree.this), value(tree.expression)
            is_noise = np.abs(left - right) < 2 * NOISE * (np.abs(left) if self._is_ratio else size)
            holds &= _COMPARISONS[type(tree)](np.where(is_noise, 0, left - right), 0)
        return Reading(holds, *(np.broadcast_to(value(side), len(holds)) for side in self._sides))


class Evaluated:
    """Any other condition. The constraint's own evaluator is asked, and about no group twice."""

    is_equality = False

    def __init__(self, constraint: Constraint, trees: list[exp.Expr], rows: Listed) -> None:
        self._constraint, self._trees, self._rows = constraint, trees, rows
        self._sides = _numeric_sides(constraint, trees[0], rows) if isinstance(constraint, SqlConstraint) else []
        self.is_bound = _is_bound(trees)
        nodes = np.arange(len(rows.sizes))
        self._tokens = np.random.default_rng(0).integers(1 << 64, size=len(nodes), dtype=np.uint64)
        self._asked, self._answers = np.zeros(0, np.uint64), np.zeros((3, 0))  # by the sum of a group's tokens
        self.alone = self.read(Listed.of_table(nodes[:, None]))
        self.speaks: Bools = (self.alone.left != 0) | (self.alone.right != 0) | (not self._sides)

    def read(self, family: Family) -> Reading:
        keys, first, code = np.unique(family.total(self._tokens), return_index=True, return_inverse=True)
        is_new = np.searchsorted(self._asked, keys) == np.searchsorted(self._asked, keys, side="right")
        if is_new.any():
            places = np.searchsorted(self._asked, keys[is_new])
            self._answers = np.insert(self._answers, places, self._ask(family.listed().where(first[is_new])), axis=1)
            self._asked = np.insert(self._asked, places, keys[is_new])
        holds, left, right = self._answers[:, np.searchsorted(self._asked, keys)[code]]
        return Reading(holds > 0, left, right)

    def _ask(self, nodes: Listed) -> Floats:
        groups, answers = nodes.through(self._rows).groups(), np.zeros((3, len(nodes.sizes)))
        if isinstance(self._constraint, SqlConstraint):
            trees: list[exp.Expr] = [exp.cast(tree, "DOUBLE") for tree in (exp.and_(*self._trees), *self._sides)]
            answers[: len(trees)] = list(map(_amounts, self._constraint.select(groups, trees)))
        else:
            answers[0] = self._constraint.holds(groups)
        return answers


Condition = Summed | Evaluated


def conditions_of(constraint: Constraint, rows: Listed) -> list[Condition]:
    """Conditions on the same aggregates, such as the two ends of a tolerance, are one condition."""
    if not isinstance(constraint, SqlConstraint):
        return [Evaluated(constraint, [], rows)]
    alike = defaultdict(list)
    for tree in constraint.conditions:
        alike[frozenset(map(sql_of, aggregate_calls(tree)))].append(tree)
    return [
        (Summed if calls and all(map(_compares_sums, trees)) else Evaluated)(constraint, trees, rows)
        for calls, trees in alike.items()
    ]


def _compares_sums(tree: exp.Expr) -> bool:
    return type(tree) in _COMPARISONS and all(map(_is_of_sums, tree.iter_expressions()))


def _is_of_sums(tree: exp.Expr) -> bool:
    if isinstance(tree, exp.Coalesce) and any(sql_of(default) != "0" for default in tree.expressions):
        return False
    if type(tree) in _ARITHMETIC:
        return all(map(_is_of_sums, tree.iter_expressions()))
    call = tree.this if isinstance(tree, exp.Filter) else tree
    is_additive = isinstance(call, exp.Func) and function_name(call) in _ADDITIVE and not call.find(exp.Distinct)
    return is_additive or (isinstance(tree, exp.Literal) and tree.is_number)


def _is_bound(trees: list[exp.Expr]) -> bool:
    """Whether it limits an amount on one side only, which is easy to meet by chance."""
    return len(trees) == 1 and isinstance(trees[0], exp.LT | exp.LTE | exp.GT | exp.GTE) and not trees[0].find(exp.Abs)


def _is_from_rows(tree: exp.Expr) -> bool:
    return next(aggregate_calls(tree), None) is not None


def _sides(comparison: exp.Expr) -> list[exp.Expr]:
    """The amounts that are meant to be alike: a and b in `a >= b`, `abs(a - b) < 0.1 * a` and `a / b > 0.9`."""
    sides = [side.unnest() for side in comparison.iter_expressions()]
    varying = list(filter(_is_from_rows, sides))
    insides = [size.this.unnest() for size in comparison.find_all(exp.Abs)]
    for inner in insides + (varying if len(varying) == 1 else []):
        if isinstance(inner, exp.Sub | exp.Div) and all(map(_is_from_rows, inner.iter_expressions())):
            return [inner.this, inner.expression]
    return sides


def _numeric_sides(constraint: SqlConstraint, tree: exp.Expr, rows: Listed) -> list[exp.Expr]:
    """The sides, if it is a comparison of two numbers that both come from the rows."""
    if type(tree) not in _COMPARISONS or not all(map(_is_from_rows, sides := _sides(tree))):
        return []
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    samples = constraint.select(rows.where(np.arange(1)).groups(), sides)
    return sides if all(any(is_kind(sample.type) for is_kind in kinds) for sample in samples) else []


def _amounts(values: pa.Array) -> Floats:
    return np.nan_to_num(values.fill_null(0).to_numpy(), posinf=0, neginf=0)
