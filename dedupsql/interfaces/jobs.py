"""The jobs that SQL, Python and the shell all offer."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from dedupsql import pipeline, steps
from dedupsql.interfaces.call import Job, type_in_source
from dedupsql.model.format import dumps
from dedupsql.options import Options
from dedupsql.sources.nodes import is_node_table, to_objects


def _objects(rows: pa.Table) -> pa.Table:
    return to_objects(rows) if is_node_table(rows) else rows


def _run(rows: pa.Table, options: Options) -> pipeline.Outcome:
    """Each of a table of XML nodes gets the group of its object."""
    if not is_node_table(rows):
        return pipeline.run(rows, options)
    pipeline.added_columns(options, rows.column_names)
    outcome = pipeline.run(to_objects(rows), options)
    object_of_node = np.unique(rows["object"].cast(pa.int64()), return_inverse=True)[1]
    return replace(outcome, added=outcome.added.take(object_of_node))


def _added_columns(options: Options) -> dict[str, str]:
    return dict(zip(pipeline.added_columns(options, []), ["BIGINT", "BIGINT", "DOUBLE", "BOOLEAN"], strict=False))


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

        columns += totals.values(outcome)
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


DEDUP = Job("dedup", work=_run, found=lambda outcome: outcome.added.columns, columns=_added_columns)
GROUPS = Job("dedup_groups", work=_run, found=_groups, columns=_group_columns, query=_groups_query)
PAIRS = Job(
    "dedup_pairs",
    work=lambda rows, options: pipeline.pairs(_objects(rows), options),
    found=_pairs,
    columns=lambda options: {"id_a": "VARCHAR", "id_b": "VARCHAR", "score": "DOUBLE"},
    query=_pairs_query,
)
MODEL = Job(
    "dedup_model",
    work=lambda rows, options: pipeline.model_of(_objects(rows), options),
    found=lambda model: [[dumps(model)]],
    columns=lambda options: {"model": "VARCHAR"},
    query=lambda options: steps.render("found_alone", columns="model"),
)
JOBS = {job.function: job for job in (DEDUP, GROUPS, PAIRS, MODEL)}
