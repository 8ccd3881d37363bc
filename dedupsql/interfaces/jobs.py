"""The jobs that SQL, Python and the shell all offer."""

from typing import Any

import numpy as np
import pyarrow as pa

from dedupsql import pipeline, steps
from dedupsql.interfaces.call import Job
from dedupsql.options import Options


def _added_columns(options: Options) -> dict[str, str]:
    return dict(zip(pipeline.added_columns(options, []), ["BIGINT", "BIGINT", "DOUBLE", "BOOLEAN"], strict=False))


def _pairs(matching: pipeline.Matching) -> list[Any]:
    edges, ids = matching.edges(), matching.records.ids.take(np.argsort(matching.records.position))
    return [ids.take(edges.left), ids.take(edges.right), edges.score]


def _pairs_query(options: Options) -> str:
    if options.id is None:
        return steps.render("typed_pairs", id_type="NULL::BIGINT")
    key = steps.identifier(options.id)
    return steps.render("typed_pairs", id_type=_type_of(key, {key: "VARCHAR"}))


def _type_of(expression: str, stand_ins: dict[str, str]) -> str:
    """A NULL of the type that the expression has on the source, where a stand-in serves for any column it lacks."""
    columns = ", ".join(f"NULL::{kind} AS {name}" for name, kind in stand_ins.items())
    return f"(SELECT (SELECT {expression} FROM __dedupsql_source_1 LIMIT 0) FROM (SELECT {columns}))"


def _groups(outcome: pipeline.Outcome) -> list[Any]:
    first_rows = np.unique(outcome.added.column(0).to_numpy(), return_index=True)[1]
    return outcome.added.take(first_rows).columns


def _found_alone(options: Options) -> str:
    return steps.render("found_alone")


def _model_text(rows: pa.Table, options: Options) -> str:
    from dedupsql.model.format import dumps

    return dumps(pipeline.model_of(rows, options))


DEDUP = Job("dedup", pipeline.run, lambda outcome: outcome.added.columns, _added_columns)
GROUPS = Job("dedup_groups", pipeline.run, _groups, _added_columns, _found_alone)
PAIRS = Job(
    "dedup_pairs",
    pipeline.pairs,
    _pairs,
    lambda _: {"id_a": "VARCHAR", "id_b": "VARCHAR", "score": "DOUBLE"},
    _pairs_query,
)
MODEL = Job("dedup_model", _model_text, lambda text: [[text]], lambda _: {"model": "VARCHAR"}, _found_alone)
JOBS = [DEDUP, GROUPS, PAIRS, MODEL]
