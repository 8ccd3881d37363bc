"""How groups fare against such_that: each condition, its two sides, and their difference."""

from decimal import Context, Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Floats, Ints
from dedupsql.grouping.groups import Groups
from dedupsql.grouping.problem import Problem
from dedupsql.matching.text import as_text
from dedupsql.report.text import clipped

if TYPE_CHECKING:
    from dedupsql.grouping.constraint import Condition

MAX_CONDITIONS = 12
EXACT = Context(prec=80, traps=[])


class Checks:
    """Computes the constraint once more, but only for the chosen groups, whose numbers are in order."""

    def __init__(self, problem: Problem, groups: Groups, chosen: Ints) -> None:
        self._chosen = chosen
        self._conditions: list[Condition] = []
        self.headings: list[dict[str, Any]] = []
        if problem.options.such_that is None or not len(chosen):
            return
        from dedupsql.grouping.constraint import SqlConstraint, constraint_of  # brings in sqlglot
        from dedupsql.grouping.expression import sql_of
        from dedupsql.grouping.noise import sides_of

        constraint = constraint_of(problem)
        self._conditions = [_readable(one) for one in constraint.evaluate(groups.where(chosen)).conditions]
        for number, condition in enumerate(self._conditions[:MAX_CONDITIONS]):
            sides = sides_of(constraint.conditions[number]) if isinstance(constraint, SqlConstraint) else []
            names = [clipped(sql_of(side), 40) for side in sides]
            self.headings.append({"text": clipped(condition.text), "sides": names})

    @property
    def left_out(self) -> int:
        return len(self._conditions[MAX_CONDITIONS:])

    def of(self, group: int) -> list[dict[str, Any]]:
        entry = int(np.searchsorted(self._chosen, group))
        return [_check(condition, entry) for condition in self._conditions[:MAX_CONDITIONS]]

    def by_difference(self, groups: Ints) -> Ints:
        """In order of the widest gap between the sides of a condition that they break."""
        widest = np.zeros(len(self._chosen))
        for condition in filter(_compares_numbers, self._conditions):
            with np.errstate(invalid="ignore"):
                gap = np.abs(_floats(condition.left) - _floats(condition.right))
            widest = np.fmax(widest, np.where(condition.holds, 0, gap))
        return groups[np.argsort(-widest[np.searchsorted(self._chosen, groups)], kind="stable")]


def _readable(condition: "Condition") -> "Condition":
    """With sides that are numbers, or else text."""
    if condition.left is None or _compares_numbers(condition):
        return condition
    return condition._replace(left=as_text(condition.left), right=as_text(condition.right))


def _check(condition: "Condition", entry: int) -> dict[str, Any]:
    check: dict[str, Any] = {"holds": bool(condition.holds[entry])}
    if condition.left is None or condition.right is None:
        return check
    sides = condition.left[entry].as_py(), condition.right[entry].as_py()
    spell = _figure if _compares_numbers(condition) else lambda side: clipped(side, 80)
    check["sides"] = ["no value" if side is None else spell(side) for side in sides]
    if not check["holds"] and _compares_numbers(condition):
        check["difference"] = _figure(EXACT.subtract(*map(_decimal, sides)))
    return check


def _compares_numbers(condition: "Condition") -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    sides = (condition.left, condition.right)
    return all(side is not None and any(is_kind(side.type) for is_kind in kinds) for side in sides)


def _floats(values: pa.Array) -> Floats:
    return values.cast(pa.float64(), safe=False).fill_null(0).to_numpy()


def _decimal(value: float | Decimal | None) -> Decimal:
    """A float loses its rounding noise, a decimal keeps every digit, and NULL counts as 0."""
    return Decimal(f"{value:.15g}" if isinstance(value, float) else 0 if value is None else value)


def _figure(value: float | Decimal) -> str:
    return f"{_decimal(value):,f}"
