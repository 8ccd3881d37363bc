"""The jobs that SQL, Python and the shell all offer."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dedupsql import pipeline, steps
from dedupsql.interfaces.call import Job, found_alone, type_in_source
from dedupsql.interfaces.workflow_jobs import WORKFLOWS
from dedupsql.model.format import dumps
from dedupsql.options import ExplainOptions, Options
from dedupsql.sources.nodes import is_node_table, to_objects
from dedupsql.workflows import changes, explain, lasting
from dedupsql.workflows.saved import state_column

log = logging.getLogger("dedupsql")


def _objects(rows: pa.Table) -> pa.Table:
    return to_objects(rows) if is_node_table(rows) else rows


def _run(rows: pa.Table, options: Options) -> pipeline.Outcome:
    """Each of a table of XML nodes gets the group of its object."""
    if not is_node_table(rows):
        return lasting.run(rows, options)
    pipeline.added_columns(options, rows.column_names)
    if options.previous is not None:
        options = replace(options, previous=_stored_objects(options.previous, options))
    outcome = lasting.run(to_objects(rows), options)
    object_of_node = np.unique(rows["object"].cast(pa.int64()), return_inverse=True)[1]
    return replace(outcome, added=outcome.added.take(object_of_node))


def _stored_objects(rows: pa.Table, options: Options) -> pa.Table:
    """Stored output with one row per object, even if it was stored as nodes."""
    if not is_node_table(rows):
        return rows
    objects, first_nodes = to_objects(rows), np.unique(rows["object"].cast(pa.int64()), return_index=True)[1]
    for name in _stored_columns(rows, options):
        objects = objects.append_column(name, rows[name].take(first_nodes))
    return objects


def _stored_columns(rows: pa.Table, options: Options) -> list[str]:
    """Those that an earlier run added."""
    names = (options.prefix + name for name in ("id", "size", "score", "ok", "state"))
    return [name for name in names if name in rows.column_names]


def _added_columns(options: Options) -> dict[str, str]:
    return dict(zip(pipeline.added_columns(options, []), ["BIGINT", "BIGINT", "DOUBLE", "BOOLEAN"], strict=False))


def _row_columns(options: Options) -> dict[str, str]:
    carries_state = options.previous is not None and options.keeps_state
    return _added_columns(options) | ({state_column(options): "VARCHAR"} if carries_state else {})


def _rows(outcome: pipeline.Outcome) -> list[Any]:
    if isinstance(outcome, lasting.Continued) and outcome.matching.problem.options.keeps_state:
        return [*outcome.added.columns, outcome.saved.as_column(len(outcome.added))]
    return list(outcome.added.columns)


def _explained(rows: pa.Table, options: ExplainOptions) -> pa.Table:
    """Stored output is explained as it was grouped."""
    if not set(pipeline.added_columns(options, [])[:3]) <= set(rows.column_names):
        return explain.explain(_run(rows, options), options.id_a, options.id_b)
    rows = _stored_objects(rows, options)
    if options.prefix + "ok" in rows.column_names and options.such_that is None:
        log.warning("explain: these rows were grouped under a constraint. Give such_that, as in that run.")
    if options.id and options.previous is None:
        options = replace(options, previous=rows)  # for its model
    outcome = _run(rows.drop_columns(_stored_columns(rows, options)), options)
    stored = explain.as_stored(outcome, changes.group_ids(rows, options.prefix, "explain"))
    return explain.explain(stored, options.id_a, options.id_b)


def _pairs(matching: pipeline.Matching) -> list[Any]:
    edges, ids = matching.edges(), matching.records.ids.take(np.argsort(matching.records.position))
    return [ids.take(edges.left), ids.take(edges.right), edges.score]


def _pairs_query(options: Options) -> str:
    return steps.render("typed_pairs", id_type=type_in_source(options.id) if options.id else "NULL::BIGINT")


def _groups(outcome: pipeline.Outcome) -> list[Any]:
    first_rows = np.unique(outcome.added.column(0), return_index=True)[1]
    columns = outcome.added.take(first_rows).columns
    if isinstance(outcome.matching.problem.options.such_that, str):
        from dedupsql.interfaces import totals

        columns += [total.take(np.argsort(np.argsort(first_rows))) for total in totals.values(outcome)]
    return list(columns)


def _group_columns(options: Options) -> dict[str, str]:
    if not isinstance(options.such_that, str):
        return _added_columns(options)
    from dedupsql.interfaces import totals

    return _added_columns(options) | totals.columns(options.such_that)


def _groups_query(options: Options) -> str:
    columns = [steps.identifier(name) for name in _added_columns(options)]
    if isinstance(options.such_that, str):
        from dedupsql.interfaces import totals

        columns += totals.select_list(options.such_that)
    return steps.render("found_alone", columns=", ".join(columns))


DEDUP = Job("dedup", work=_run, found=_rows, columns=_row_columns)
GROUPS = Job("dedup_groups", work=_run, found=_groups, columns=_group_columns, query=_groups_query)
PAIRS = Job(
    "dedup_pairs",
    work=lambda rows, options: pipeline.pairs(_objects(rows), lasting.with_previous_model(options)),
    found=_pairs,
    columns=lambda options: {"id_a": "VARCHAR", "id_b": "VARCHAR", "score": "DOUBLE"},
    query=_pairs_query,
)
MODEL = Job(
    "dedup_model",
    work=lambda rows, options: pipeline.model_of(_objects(rows), lasting.with_previous_model(options)),
    found=lambda model: [[dumps(model)]],
    columns=lambda options: {"model": "VARCHAR"},
    query=found_alone,
)
EXPLAIN = Job(
    "dedup_explain",
    work=_explained,
    found=lambda table: table.columns,
    columns=lambda options: explain.COLUMNS,
    query=found_alone,
    options=ExplainOptions,
)
JOBS = {job.function: job for job in (DEDUP, GROUPS, PAIRS, MODEL, EXPLAIN, *WORKFLOWS)}
