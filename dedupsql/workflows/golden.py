"""What golden records need beyond a choice among stored values: sums, and the user's own aggregates."""

import logging
import re
from contextlib import suppress
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from dedupsql import steps
from dedupsql.arrays import Floats, Ints, whole
from dedupsql.errors import DedupError, resolve
from dedupsql.grouping.constraint import SqlConstraint
from dedupsql.grouping.expression import function_name, parse, parse_without_rows
from dedupsql.grouping.groups import Groups
from dedupsql.grouping.noise import NOISE
from dedupsql.matching.text import as_text
from dedupsql.options import GoldenOptions
from dedupsql.sources.shred import shred
from dedupsql.workflows.amounts import exact, is_number
from dedupsql.workflows.changes import group_ids
from dedupsql.workflows.saved import read_saved

log = logging.getLogger("dedupsql")

SUMS = ("sum", "fsum", "kahan_sum", "sumkahan")
KEEPS_AN_AMOUNT = (exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Coalesce, exp.Cast)


def aggregates(options: GoldenOptions) -> dict[str, str]:
    """Each output column's SQL. `latest=max(day)` names an expression, and `day=max` is short for `day=max(day)`."""
    found = {}
    for written in options.aggregate:
        name, _, sql = (part.strip() for part in written.partition("="))
        if not (name and sql) or "(" in name:
            raise DedupError(f'aggregate: "{written}" names no column. Write it as in last_order=max(order_date).')
        found[name] = f"{sql}({steps.identifier(name)})" if re.fullmatch(r"\w+", sql) else sql
    return found


def computed(rows: pa.Table, options: GoldenOptions) -> list[pa.Array]:
    """For each group: its id, a map from each summed column to its sum, and each aggregate. Values are text."""
    ids, group = np.unique(group_ids(rows, options.prefix, "golden"), return_inverse=True)
    sums = _sums(rows, group, options)
    names = pa.array(list(sums), pa.string()).take(np.tile(np.arange(len(sums)), len(ids)))
    values = pa.concat_arrays([pa.array([], pa.large_string()), *map(as_text, sums.values())])
    by_group = np.arange(len(values)).reshape(len(sums), len(ids)).T.ravel()
    found = [pa.array(ids), pa.MapArray.from_arrays(np.arange(len(ids) + 1) * len(sums), names, values.take(by_group))]
    row_names = as_text(pa.array(np.arange(1, len(rows) + 1)))
    for sql in aggregates(options).values():
        aggregate = SqlConstraint("aggregate", sql, rows, row_names, options)
        found += map(as_text, aggregate.select(Groups.of_labels(group), [aggregate.tree]))
    return found


def _sums(rows: pa.Table, group: Ints, options: GoldenOptions) -> dict[str, pa.Array]:
    saved = read_saved(rows, options.saved_model, options.prefix + "state")
    remembered = saved and saved.setting("such_that")
    names = [resolve("column", name, rows.column_names, "sum") for name in options.sum]
    if options.such_that:
        names += _summed_by(parse("such_that", options.such_that, shred(rows[:0])).tree, rows)
    elif not names and isinstance(remembered, str):  # it may name child tables, which are not stored with the rows
        names = _summed_by(parse_without_rows("such_that", remembered), rows)
    elif not names and options.prefix + "ok" in rows.column_names:
        return _balancing(rows, group, options)
    amounts = {name: exact(rows[name], name, options.decimal) for name in names}
    for name, values in amounts.items():
        if values.null_count < len(values) and not is_number(values):
            raise DedupError(f'sum: "{name}" holds no amounts. Give it an aggregate instead, as in {name}=max.')
    return _totals({name: values for name, values in amounts.items() if is_number(values)}, group)


def _summed_by(constraint: exp.Expr, rows: pa.Table) -> list[str]:
    """Not the factors of a product: sum(price * quantity) sums neither."""
    summed = set()
    for column in constraint.find_all(exp.Column):
        use = column.parent
        while isinstance(use, KEEPS_AN_AMOUNT):
            use = use.parent
        if function_name(use) in SUMS:
            summed.add(column.meta["path"].strip().casefold())
    flat = (field.name for field in rows.schema if not pa.types.is_nested(field.type))
    return [name for name in flat if name.strip().casefold() in summed]


def _totals(amounts: dict[str, pa.Array], group: Ints) -> dict[str, pa.Array]:
    if not amounts:
        return {}
    items = pa.table([group, *amounts.values()], ["code", *map(str, range(len(amounts)))])
    return dict(zip(amounts, map(whole, steps.run("sums_per_group", {"items": items}).columns), strict=True))


def _balancing(rows: pa.Table, group: Ints, options: GoldenOptions) -> dict[str, pa.Array]:
    """Stored rows do not name their constraint. But group_ok gives it away, if it says that some sums are equal."""
    amounts = {}
    added = [options.prefix + name for name in ("id", "size", "score", "ok")]
    for name in (name for name in rows.column_names if name not in added):
        with suppress(DedupError):
            if is_number(values := exact(rows[name], name, options.decimal, need_number=False)):
                amounts[name] = values
    sums = _totals(amounts, group)
    is_ok = as_text(rows[options.prefix + "ok"].take(np.unique(group, return_index=True)[1])).fill_null("")
    ok = pc.equal(pc.ascii_lower(is_ok), "true").to_numpy(zero_copy_only=False)
    numbers = {name: _floats(total) for name, total in sums.items()}
    agreeing = {
        (one, other): agree
        for one, other in combinations(sums, 2)
        if (agree := np.isclose(numbers[one], numbers[other], rtol=NOISE, atol=0))[ok].all()
    }
    # Copies of one column agree under any constraint, so they count only if nothing else agrees.
    telling = [
        (a, b) for a, b in agreeing if not np.array_equal(_floats(amounts[a]), _floats(amounts[b]), equal_nan=True)
    ]
    pairs = telling or (list(agreeing) if len(agreeing) == 1 else [])
    is_shown = len(pairs) == 1 or (len(pairs) > 1 and ok.any())
    if is_shown and np.array_equal(np.logical_and.reduce([agreeing[pair] for pair in pairs]), ok):
        return {name: sums[name] for pair in pairs for name in pair}
    if len(rows):
        log.warning(
            "golden: these rows do not show which columns their constraint sums, so none is. Set sum or such_that."
        )
    return {}


def _floats(amounts: pa.Array) -> Floats:
    return amounts.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
