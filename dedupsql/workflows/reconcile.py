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
from dedupsql.progress import in_parallel
from dedupsql.sources.typed import TEXT_TYPES
from dedupsql.steps import identifier
from dedupsql.workflows import lasting
from dedupsql.workflows.amounts import LARGEST, SCALES, exact, is_number
from dedupsql.workflows.changes import group_ids
from dedupsql.workflows.columns import check_free, first_names, in_each, per_source

STATUSES = ("balanced", "balanced after merging", "differs", "only in one source")
SPELLING, LEDGER, ROW = "spelling", "dedupsql ledger", "dedupsql row"
COUNTED = "*"


@dataclass(frozen=True)
class Reconciled:
    options: ReconcileOptions
    ledger_columns: list[str]
    booked: dict[str, pa.Table]  # each ledger's keys and amounts, by its name in the steps
    tallied: pa.Table  # one row per spelling
    settings: Options  # of the deduplication
    outcome: Outcome

    @property
    def spellings(self) -> pa.Table:
        """The rows that were deduplicated."""
        return _spellings(self.tallied, self.options)

    @cached_property
    def _grouped(self) -> pa.Table:
        by_standing = np.argsort(-self.tallied["dedupsql standing"].to_numpy(), kind="stable")
        ranked = self.tallied.append_column("dedupsql rank", [-np.argsort(by_standing)])
        return ranked.append_column("dedupsql group", self.outcome.added.column(0))

    @cached_property
    def _judged(self) -> pa.Table:
        keys, totals = map(identifier, key_names(self.options)), [*map(identifier, total_names(self.options))]
        sums = _sums(self.options)
        return steps.run(
            "reconcile_entities",
            {"spellings": self._grouped},
            keys=", ".join(f'arg_max_null({key}, "dedupsql rank") AS {key}' for key in keys),
            totals=", ".join(map("{} AS {}".format, sums, totals)),
            difference=_difference(sums),
            agree=_agreement(sums, self.options),
            agree_alone=_agreement(totals, self.options),
        )

    @property
    def entities(self) -> pa.Table:
        return self._judged.drop_columns("dedupsql agrees")

    @cached_property
    def transactions(self) -> pa.Table:
        """For each transaction: its ledger's number, its row there, its entity and that entity's status."""
        keys = [*map(identifier, key_names(self.options))]
        ledgers = {
            name: rows.append_column(LEDGER, [np.full(len(rows), number)]).append_column(ROW, [np.arange(len(rows))])
            for number, (name, rows) in enumerate(self.booked.items())
        }
        entities = pa.table({"id": self._judged.column(0), "status": self._judged["status"]})
        return steps.run(
            "reconcile_transactions",
            {**ledgers, "spellings": self._grouped, "entities": entities},
            ledgers=" UNION ALL BY NAME ".join(f"FROM {name}" for name in ledgers),
            tidy_keys=_tidy(keys),
            same_keys=" AND ".join(f"booked.{key} IS NOT DISTINCT FROM spellings.{key}" for key in keys),
        )

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Amounts are exact, so they are text."""
        entities, counts = self._judged, map(len, self.booked.values())
        statuses = {found["values"]: found["counts"] for found in pc.value_counts(entities["status"]).to_pylist()}
        return {
            "sources": [
                {"label": label, "transactions": count, "total": _total(entities[total])}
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


def _difference(totals: list[str]) -> str:
    return " - ".join(totals) if len(totals) == 2 else "greatest({0}) - least({0})".format(", ".join(totals))


def reconcile(ledgers: list[pa.Table], options: ReconcileOptions) -> Reconciled:
    keys, totals = key_names(options), total_names(options)
    added = [SPELLING, "spellings", "difference", "status", *totals, *added_columns(options, [])]
    check_free(added, keys, "Rename the column.")
    booked = _booked(dict(zip(options.labels, ledgers, strict=True)), options)
    tallied = _tallied(booked, options)
    own: dict[str, Any] = {
        "id": SPELLING,
        "previous": _previous_spellings(options),
        "match": first_names(options.match),
        "within": first_names(options.within),
        "such_that": _agreement([f"sum({identifier(name)})" for name in totals], options),
    }
    settings = Options(**{option.name: getattr(options, option.name) for option in fields(Options)} | own)
    outcome = lasting.run(_spellings(tallied, options), settings)
    return Reconciled(
        options, [name for rows in ledgers for name in rows.column_names], booked, tallied, settings, outcome
    )


def _previous_spellings(options: ReconcileOptions) -> pa.Table | None:
    """An earlier run's entities serve as well as its spellings, as they list them."""
    previous = options.previous
    if previous is None or SPELLING in previous.column_names or "spellings" not in previous.column_names:
        return previous
    entities = pa.table({"spellings": previous["spellings"], "id": group_ids(previous, options.prefix, "previous")})
    listed = "spellings" if pa.types.is_nested(entities["spellings"].type) else "try(spellings::JSON::VARCHAR[])"
    found = steps.run("reconcile_previous", {"entities": entities}, listed=listed)
    if len(found["id"].unique()) < len(entities):
        raise DedupError('previous: "spellings" is not a list in every row. Give the entities as they were written.')
    return found.rename_columns([SPELLING, options.prefix + "id"])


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


def _booked(ledgers: dict[str, pa.Table], options: ReconcileOptions) -> dict[str, pa.Table]:
    keys = {
        first_names([written])[0]: in_each(option, written, ledgers)
        for option in ("match", "within")
        for written in getattr(options, option)
    }

    def of_ledger(number: int) -> pa.Table:
        label, column = options.labels[number], amount_columns(options)[number]
        rows, own = ledgers[label], {name: values[number] for name, values in keys.items()}
        texts = {name: values if values.type in TEXT_TYPES else as_text(values) for name, values in own.items()}
        amounts = np.ones(len(rows), np.int8) if column == COUNTED else _amounts(label, rows, column, options)
        return pa.table(texts | {total_names(options)[number]: amounts})

    booked = in_parallel("totalling", of_ledger, range(len(ledgers)))
    return {f"ledger_{number}": rows for number, rows in enumerate(booked)}


def _tallied(booked: dict[str, pa.Table], options: ReconcileOptions) -> pa.Table:
    keys, totals = [*map(identifier, key_names(options))], [*map(identifier, total_names(options))]
    per_ledger = (
        steps.render("reconcile_ledger", keys=", ".join(keys), total=total, number=str(number))
        for number, total in enumerate(totals)
    )
    return steps.run(
        "reconcile_spellings",
        booked,
        per_ledger="UNION ALL BY NAME\n".join(per_ledger),
        keys=", ".join(keys),
        tidy_keys=_tidy(keys),
        escaped_keys=", ".join(f"coalesce(replace({key}, '|', '||'), '')" for key in keys),
        totals=", ".join(map("coalesce({}, 0) AS {}".format, _sums(options), totals)),
    )


def _tidy(keys: list[str]) -> str:
    return ", ".join(f"if(trim({key}) = '', NULL, {key}) AS {key}" for key in keys)


def _sums(options: ReconcileOptions) -> list[str]:
    totals = zip(map(identifier, total_names(options)), amount_columns(options), strict=True)
    return [f"sum({total}){'::BIGINT' * (column == COUNTED)}" for total, column in totals]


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


def _total(values: pa.ChunkedArray) -> str:
    total = pc.sum(values, min_count=0).as_py()
    return str(total) if isinstance(total, int) else f"{total:f}"
