"""The jobs beyond deduplication: reconcile, link, golden records and changes."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import ROW, Call, Input, Job, as_sum, found_alone, type_in_source, type_of_sum
from dedupsql.options import ChangesOptions, GoldenOptions, LinkOptions, ReconcileOptions
from dedupsql.steps import identifier
from dedupsql.workflows import changes, link, reconcile
from dedupsql.workflows.columns import check_free

TRANSACTION_COLUMNS = ("source", "id", "status")


def _labelled(call: Call) -> Call:
    """Ledgers are called by the first part of their names that tells them apart: billing for billing.orders."""
    count, labels = len(call.sources), call.options.labels
    if count < 2:
        raise DedupError("reconcile: give two or more ledgers, as a list.")
    if labels and not len(labels) == len(set(map(str.casefold, labels))) == count:
        raise DedupError(f"labels: give {count} different ones, a label for each ledger.")
    parts = (_name_parts(Input(source, call.options)) for source in call.sources)
    distinct = (names for names in zip(*parts, strict=False) if len(set(map(str.casefold, names))) == count)
    labels = labels or next(distinct, tuple(f"source_{number + 1}" for number in range(count)))
    return replace(call, options=replace(call.options, labels=labels))


def _name_parts(given: Input) -> list[str]:
    if given.path:
        return [Path(given.path).name.partition(".")[0], *filter(None, [Path(given.path).parent.name])]
    return given.source.replace('"', "").split(".")[::-1] if isinstance(given.source, str) else []


def _entity_columns(options: ReconcileOptions) -> dict[str, str]:
    texts = [*reconcile.key_names(options), "spellings", *reconcile.total_names(options), "difference", "status"]
    return {options.prefix + "id": "BIGINT"} | dict.fromkeys(texts, "VARCHAR") | {"spellings": "VARCHAR[]"}


def _entities_query(options: ReconcileOptions) -> str:
    types = [
        "NULL::BIGINT"
        if column == reconcile.COUNTED
        else f"replace_type({type_of_sum(column, number)}, NULL::DOUBLE, NULL::DECIMAL(38, 6))"
        for number, column in enumerate(reconcile.amount_columns(options), 1)
    ]
    typed = dict(zip(reconcile.total_names(options), types, strict=True)) | {"difference": " - ".join(types)}
    columns = (as_sum(name, typed[name]) if name in typed else identifier(name) for name in _entity_columns(options))
    return steps.render("found_alone", columns=", ".join(columns))


def _transactions(done: reconcile.Reconciled) -> list[Any]:
    check_free([done.options.prefix + name for name in TRANSACTION_COLUMNS], done.ledger_columns)
    return done.transactions.columns


def _transactions_query(options: ReconcileOptions) -> str:
    ledgers = (f"SELECT {n} AS __dedupsql_ledger, * FROM __dedupsql_source_{n + 1}" for n in range(len(options.labels)))
    return steps.render(
        "transactions_with_found",
        labels=", ".join(map(steps.literal, options.labels)),
        ledgers=" UNION ALL BY NAME ".join(ledgers),
        **{name: identifier(options.prefix + name) for name in TRANSACTION_COLUMNS},
    )


def _links_query(options: LinkOptions) -> str:
    id_type = type_in_source(options.master_key, 2) if options.master_key else "NULL::BIGINT"
    names = {name: identifier(options.prefix + name) for name in link.COLUMNS}
    return steps.render("typed_links", id_type=id_type, **names)


def _golden(rows: Any, options: GoldenOptions) -> Any:
    from dedupsql.workflows import golden  # brings in sqlglot

    return golden.computed(rows, options)


def _golden_columns(options: GoldenOptions) -> dict[str, str]:
    from dedupsql.workflows.golden import aggregates

    own = {"__dedupsql_group": "BIGINT", "__dedupsql_sums": "MAP(VARCHAR, VARCHAR)"}
    return own | {f"__dedupsql_{number}": "VARCHAR" for number in range(len(aggregates(options)))}


def _golden_query(options: GoldenOptions) -> str:
    from dedupsql.interfaces.totals import type_of_aggregate
    from dedupsql.matching.readings import PLACEHOLDERS
    from dedupsql.workflows.golden import aggregates

    own, gap = aggregates(options), "[[:punct:][:space:]]*"
    words = "|".join(gap.join(map(re.escape, placeholder.split())) for placeholder in PLACEHOLDERS)
    left_out = [ROW, options.prefix + "id", options.prefix + "state", *own]
    return steps.render(
        "golden",
        group=identifier(options.prefix + "id"),
        left_out=", ".join(steps.literal(name.lower()) for name in left_out),
        each="COLUMNS(* EXCLUDE (__dedupsql_group))",
        own="COLUMNS(widened.* EXCLUDE (__dedupsql_group))",
        placeholder=steps.literal(f"(?i){gap}(?:{words}|(?:0{gap}){{7,}})?{gap}"),
        aggregates="".join(
            f", cast_to_type(found.__dedupsql_{number}, {type_of_aggregate(sql)}) AS {identifier(name)}"
            for number, (name, sql) in enumerate(own.items())
        ),
    )


RECONCILE = Job(
    "dedup_reconcile",
    work=lambda *given: reconcile.reconcile(list(given[:-1]), given[-1]),
    found=lambda done: done.entities.columns,
    columns=_entity_columns,
    query=_entities_query,
    sources=("sources",),
    options=ReconcileOptions,
    completed=_labelled,
)
TRANSACTIONS = replace(
    RECONCILE,
    function="dedup_reconcile_transactions",
    found=_transactions,
    columns=lambda options: {"ledger": "BIGINT", "position": "BIGINT", "entity": "BIGINT", "status": "VARCHAR"},
    query=_transactions_query,
)
SUMMARY = replace(
    RECONCILE,
    function="dedup_reconcile_summary",
    found=lambda done: [[json.dumps(done.summary)]],
    columns=lambda options: {"summary": "JSON"},
    query=found_alone,
)
LINK = Job(
    "dedup_link",
    work=link.link,
    found=lambda links: links.added.columns,
    columns=lambda options: link.COLUMNS,
    query=_links_query,
    sources=("source", "master"),
    options=LinkOptions,
)
GOLDEN = Job(
    "dedup_golden", work=_golden, found=list, columns=_golden_columns, query=_golden_query, options=GoldenOptions
)
CHANGES = Job(
    "dedup_changes",
    work=changes.changes,
    found=lambda table: table.columns,
    columns=lambda options: changes.COLUMNS,
    query=found_alone,
    sources=("before", "after"),
    options=ChangesOptions,
)
WORKFLOWS = (RECONCILE, TRANSACTIONS, SUMMARY, LINK, GOLDEN, CHANGES)
