"""Reconcile ledgers: total each spelling in each, group the spellings under the constraint that totals agree."""

from dataclasses import dataclass, fields
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import whole
from dedupsql.errors import DedupError
from dedupsql.matching.text import as_text
from dedupsql.options import Options, ReconcileOptions
from dedupsql.pipeline import Outcome, added_columns
from dedupsql.progress import in_parallel, report
from dedupsql.steps import identifier
from dedupsql.workflows import lasting
from dedupsql.workflows.amounts import LARGEST, SCALES, exact, is_number
from dedupsql.workflows.columns import check_free, first_names, in_each, per_source

STATUSES = ("balanced", "balanced after merging", "differs", "only in one source")
SPELLING, LEDGER, ROW = "spelling", "dedupsql ledger", "dedupsql row"
COUNTED = "*"


@dataclass(frozen=True)
class Reconciled:
    options: ReconcileOptions
    ledger_columns: list[str]
    booked: pa.Table  # every transaction's ledger, row, keys and amount
    tallied: pa.Table  # one row per spelling
    settings: Options  # of the deduplication
    outcome: Outcome

    @property
    def spellings(self) -> pa.Table:
        """The rows that were deduplicated."""
        return _spellings(self.tallied, self.options)

    @cached_property
    def _grouped(self) -> pa.Table:
        return self.tallied.append_column("dedupsql group", self.outcome.added.column(0))

    @cached_property
    def _judged(self) -> pa.Table:
        keys, totals = ([identifier(name) for name in names(self.options)] for names in (key_names, total_names))
        sums = [
            f"sum({total}){'::BIGINT' * _is_count(self.tallied[name])}"
            for total, name in zip(totals, total_names(self.options), strict=True)
        ]
        return steps.run(
            "reconcile_entities",
            {"spellings": self._grouped},
            keys=", ".join(
                f'first({key} ORDER BY "dedupsql transactions" DESC, length(spelling) DESC, spelling) AS {key}'
                for key in keys
            ),
            totals=", ".join(f"{value} AS {total}" for value, total in zip(sums, totals, strict=True)),
            difference=difference(sums),
            agree=_agreement(sums, self.options),
            agree_alone=_agreement(totals, self.options),
        )

    @property
    def entities(self) -> pa.Table:
        return self._judged.drop_columns("dedupsql agrees")

    @cached_property
    def transactions(self) -> pa.Table:
        """For each transaction: its ledger's number, its row there, its entity and that entity's status."""
        same_keys = (
            f"booked.{key} IS NOT DISTINCT FROM spellings.{key}" for key in map(identifier, key_names(self.options))
        )
        entities = pa.table({"id": self._judged.column(0), "status": self._judged["status"]})
        tables = {"booked": self.booked, "spellings": self._grouped, "entities": entities}
        return steps.run("reconcile_transactions", tables, same_keys=" AND ".join(same_keys))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Amounts are exact, so they are text."""
        entities, counts = self._judged, np.bincount(self.booked[LEDGER], minlength=len(self.options.labels))
        statuses = {found["values"]: found["counts"] for found in pc.value_counts(entities["status"]).to_pylist()}
        return {
            "sources": [
                {"label": label, "transactions": int(count), "total": _total(entities[total])}
                for label, count, total in zip(self.options.labels, counts, total_names(self.options), strict=True)
            ],
            "spellings": len(self.tallied),
            "entities": len(entities),
            "statuses": {status: statuses.get(status, 0) for status in STATUSES},
            "differences": whole(entities["dedupsql agrees"]).false_count,
            "absolute_difference": _total(pc.abs(entities["difference"])),
        }

    def __str__(self) -> str:
        summary = self.summary
        figures = {"spellings": summary["spellings"], "entities": summary["entities"], **summary["statuses"]}
        lines = [
            f"{one['label']}: {one['transactions']:,} transactions, total {one['total']}" for one in summary["sources"]
        ]
        return "\n".join([*lines, "; ".join(f"{name}: {figure:,}" for name, figure in figures.items())])


def key_names(options: ReconcileOptions) -> list[str]:
    return list(dict.fromkeys(first_names([*options.match, *options.within])))


def amount_columns(options: ReconcileOptions) -> list[str]:
    return per_source("total", options.total or COUNTED, len(options.labels))


def total_names(options: ReconcileOptions) -> list[str]:
    amounts = zip(options.labels, amount_columns(options), strict=True)
    return [f"{label}_{'count' if column == COUNTED else 'total'}" for label, column in amounts]


def difference(totals: list[str]) -> str:
    return " - ".join(totals) if len(totals) == 2 else "greatest({0}) - least({0})".format(", ".join(totals))


def reconcile(ledgers: list[pa.Table], options: ReconcileOptions) -> Reconciled:
    keys, totals = key_names(options), total_names(options)
    added = [SPELLING, "spellings", "difference", "status", *totals, *added_columns(options, [])]
    check_free(added, keys, "Rename the column.")
    booked = _booked(dict(zip(options.labels, ledgers, strict=True)), options)
    report("totalling")
    tallied = steps.run(
        "reconcile_spellings",
        {"booked": booked},
        keys=", ".join(map(identifier, keys)),
        escaped_keys=", ".join(f"coalesce(replace({identifier(key)}, '|', '||'), '')" for key in keys),
        totals=", ".join(
            f"coalesce(sum({identifier(name)}), 0){'::BIGINT' * _is_count(booked[name])} AS {identifier(name)}"
            for name in totals
        ),
    )
    own: dict[str, Any] = {
        "id": SPELLING,
        "match": first_names(options.match),
        "within": first_names(options.within),
        "such_that": _agreement([f"sum({identifier(name)})" for name in totals], options),
    }
    settings = Options(**{option.name: getattr(options, option.name) for option in fields(Options)} | own)
    outcome = lasting.run(_spellings(tallied, options), settings)
    return Reconciled(
        options, [name for rows in ledgers for name in rows.column_names], booked, tallied, settings, outcome
    )


def _spellings(tallied: pa.Table, options: ReconcileOptions) -> pa.Table:
    return tallied.select([SPELLING, *key_names(options), *total_names(options)])


def _agreement(totals: list[str], options: ReconcileOptions) -> str:
    """The predicate that these totals agree."""
    conditions = []
    for one, other in combinations(totals, 2):
        allowed = [np.format_float_positional(options.tolerance, trim="-")] if options.tolerance else []
        if options.relative_tolerance:
            allowed.append(
                f"{np.format_float_positional(options.relative_tolerance)} * greatest(abs({one}), abs({other}))"
            )
        if allowed:
            limit = allowed[0] if len(allowed) == 1 else f"greatest({', '.join(allowed)})"
            conditions.append(f"abs({one} - {other}) <= {limit}")
        elif one == totals[0]:
            conditions.append(f"{one} = {other}")
    return " AND ".join(conditions)


def _booked(ledgers: dict[str, pa.Table], options: ReconcileOptions) -> pa.Table:
    """All ledgers in one table, where each has an amount column of its own."""
    keys = {
        first_names([written])[0]: in_each(option, written, ledgers)
        for option in ("match", "within")
        for written in getattr(options, option)
    }

    def of_ledger(number: int) -> pa.Table:
        label, column = options.labels[number], amount_columns(options)[number]
        count = len(ledgers[label])
        columns = {LEDGER: np.full(count, number, np.int16), ROW: np.arange(count)}
        for name, values in keys.items():
            text = as_text(values[number])
            columns[name] = pc.if_else(pc.equal(pc.utf8_trim_whitespace(text), ""), None, text)
        amounts = np.ones(count, np.int8) if column == COUNTED else _amounts(label, ledgers[label], column, options)
        return pa.table(columns | {total_names(options)[number]: amounts})

    return pa.concat_tables(in_parallel("totalling", of_ledger, range(len(ledgers))), promote_options="default")


def _amounts(label: str, ledger: pa.Table, column: str, options: ReconcileOptions) -> pa.Array:
    (written,) = in_each("total", column, {label: ledger})
    try:
        values = exact(written, column, options.decimal)
    except DedupError as error:
        raise DedupError(f"{label}: {error}") from None
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.decimal128(38, 0))
    if not is_number(values):
        raise DedupError(f'total: "{column}" in {label} holds no amounts. Name another column, or set count.')
    if pa.types.is_decimal(values.type):
        return values
    if pc.sum(pc.abs(values)).as_py() >= LARGEST:
        raise DedupError(f'total: "{column}" in {label} is too large to sum exactly. Correct it.')
    return values.cast(pa.decimal128(38, SCALES[-1]), safe=False)


def _is_count(values: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(values.type)


def _total(values: pa.ChunkedArray) -> str:
    total = pc.sum(values, min_count=0).as_py()
    return str(total) if isinstance(total, int) else f"{total:f}"
