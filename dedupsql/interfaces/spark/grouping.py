"""Each task groups its rows, as a single machine would."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import PySparkTypeError
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructType

from dedupsql import pipeline
from dedupsql.grouping.evidence import Briefing
from dedupsql.grouping.evidence.lessons import Lessons
from dedupsql.grouping.rules import objective_name
from dedupsql.interfaces import totals
from dedupsql.interfaces.spark.evidence import briefed
from dedupsql.interfaces.spark.placing import edges_of, matching_of, placed
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import OWN_PAIRS, Columns, bundled, in_tasks, schema_of, settled
from dedupsql.matching.text import as_text
from dedupsql.model.format import dumps

# Rows go by their positions. What concerns a whole group stands in its first row, and the model in the table's.
FOUND = f"""position long, first long, size long, score double, ok boolean, {OWN_PAIRS}, model string,
    task long, skipped_ids int"""


class Grouped(NamedTuple):
    found: DataFrame
    parted: DataFrame | None = None  # the edges (position, other, score) whose rows went to different tasks
    cut_links: int = 0


def in_one_task(plan: Plan, used: DataFrame, edges: DataFrame | None) -> Grouped:
    def work(rows: pa.Table, edges: pa.Table | None = None) -> Columns:
        rows = rows.sort_by("position")
        return _found(pipeline.run(plan.user_rows(rows), replace(plan.options, edges=edges)), rows)

    frames = (frame.withColumn("task", F.lit(0)) for frame in (used, edges) if frame is not None)
    return Grouped(settled(in_tasks(work, _columns(plan), *frames)))


def in_many_tasks(plan: Plan, rows: DataFrame, pairs: DataFrame) -> Grouped:
    objective, lessons, proposals = objective_name(plan.options), None, pairs.limit(0)
    needs_weak_pairs = plan.options.such_that is not None or objective is None
    if objective == "evidence" and plan.options.such_that is not None:
        lessons, pairs, proposals = briefed(plan, rows, pairs)
        needs_weak_pairs = bool(lessons.beliefs)
    pairs = pairs.withColumn("is_proposed", F.lit(False)).union(proposals.withColumn("is_proposed", F.lit(True)))
    rows, pairs, parted, cut = placed(plan, rows, pairs, 0 if needs_weak_pairs else plan.threshold)
    found = settled(in_tasks(partial(_grouped, plan, lessons), _columns(plan), rows, pairs))
    ends = F.least("position", "other_position"), F.greatest("position", "other_position")
    return Grouped(found, parted.where("score > 0 AND NOT is_proposed").select(*ends, "score"), cut.count())


def _grouped(plan: Plan, lessons: Lessons | None, rows: pa.Table, pairs: pa.Table) -> Columns:
    rows, is_proposed = rows.sort_by("position"), pc.field("is_proposed")
    matching, numbers = matching_of(plan, rows, pairs.filter(~is_proposed), are_complete=lessons is not None)
    if lessons is not None:
        briefing = Briefing(lessons, edges_of(pairs.filter(is_proposed), numbers))
        matching = replace(matching, problem=replace(matching.problem, briefing=briefing))
    return _found(pipeline.grouped(matching), rows)


def totals_of(outcome: pipeline.Outcome) -> dict[str, pa.ChunkedArray]:
    """Each aggregate of such_that for each group, as text where Spark lacks its type."""
    such_that = outcome.matching.problem.options.such_that
    if not isinstance(such_that, str):
        return {}
    found = dict(zip(totals.columns(such_that), totals.values(outcome), strict=True))
    for name, values in found.items():
        try:
            from_arrow_type(values.type)
        except PySparkTypeError:
            found[name] = as_text(values)
    return found


def _columns(plan: Plan) -> StructType:
    schema = schema_of(FOUND)
    for number, values in enumerate(totals_of(plan.without_rows()).values()):
        schema.add(f"total_{number}", from_arrow_type(values.type))
    return schema


def _found(outcome: pipeline.Outcome, rows: pa.Table) -> Columns:
    position, (group_id, size, score, *ok) = rows["position"].to_numpy(), outcome.added.columns
    _, first, group = np.unique(group_id, return_index=True, return_inverse=True)
    only_firsts = pa.array(group, mask=first[group] != np.arange(len(group)))
    edges, model = outcome.matching.edges(), outcome.matching.model
    return {
        "position": position,
        "first": position[first[group]],
        "size": size,
        "score": score,
        "ok": ok[0] if ok else pa.nulls(len(rows)),
        **bundled(edges.left, len(rows), others=position[edges.right], scores=edges.score),
        "task": rows["task"],
        "skipped_ids": np.full(len(rows), outcome.matching.problem.rules.skipped_ids),
        "model": pc.if_else(position == 0, pa.scalar(model and dumps(model), pa.string()), None),
        **{f"total_{number}": values.take(only_firsts) for number, values in enumerate(totals_of(outcome).values())},
    }
