"""Sends rows that may share a group to one task, which groups them as a single machine would."""

from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql import pipeline
from dedupsql.arrays import pair_keys
from dedupsql.edges import Edges
from dedupsql.grouping.rules import objective_name
from dedupsql.interfaces import totals
from dedupsql.interfaces.spark.pieces import pieces
from dedupsql.interfaces.spark.plan import EDGE_COLUMNS, Plan
from dedupsql.interfaces.spark.tasks import Columns, bundled, in_tasks, settled
from dedupsql.matching.text import as_text
from dedupsql.model.format import dumps

# Rows go by their positions. What concerns a whole group stands in its first row, and the model in the table's.
FOUND = "position long, first long, size long, score double, ok boolean, others array<long>, scores array<double>"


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
    ties = _ties(plan, rows, pairs)
    task = F.pmod(F.xxhash64(F.coalesce("piece", "row")), F.lit(plan.tasks_for(plan.rows)))
    places = rows.select("row", "position").join(pieces(ties, plan.share), "row", "left")
    places = settled(places.select("row", "position", task.alias("task")))

    def placed(frame: DataFrame, one: str, other: str) -> DataFrame:
        return frame.join(places.toDF(one, "position", "task"), one).join(
            places.toDF(other, "position_b", "task_b"), other
        )

    pairs = settled(placed(pairs, "left", "right"))
    rows = rows.drop("task").join(places.select("row", "task"), "row")
    found = in_tasks(partial(_grouped, plan), _columns(plan), rows, pairs.where("task = task_b"))
    ends = F.least("position", "position_b").alias("position"), F.greatest("position", "position_b").alias("other")
    parted = pairs.where("task <> task_b AND score > 0").groupBy(*ends).agg(F.max("score").alias("score"))
    return Grouped(settled(found), parted, placed(ties, "one", "other").where("task <> task_b").count())


def _ties(plan: Plan, rows: DataFrame, pairs: DataFrame) -> DataFrame:
    """The pairs of rows that grouping must see together."""
    options, score = plan.options, F.col("score")
    if plan.model is None or options.edges is not None:
        threshold = pipeline.threshold_of_given_edges(options)
        strength = F.when(score.between(0, 1), score).otherwise(inf)  # so that a task sees it, and refuses it
    else:
        threshold, strength = plan.model.threshold, F.when(score < 1, score).otherwise(inf)  # equal rows stay together
    by_text_alone = options.such_that is None and objective_name(options)
    ties = pairs.select(F.col("left").alias("one"), F.col("right").alias("other"), strength.alias("strength"))
    ties = ties.where(F.col("strength") > 0).where(F.col("strength") >= (threshold if by_text_alone else 0))
    if options.initial is not None:
        ties = ties.union(_to_first(rows.select("row", F.col("initial").alias("set_id")), 1.0))
    if options.same is not None:
        sets = rows.sparkSession.createDataFrame(options.same, "set_id string, id string")
        ties = ties.union(_to_first(rows.select("row", "id").join(sets, "id"), inf))
    return ties


def _to_first(sets: DataFrame, strength: float) -> DataFrame:
    firsts = sets.groupBy("set_id").agg(F.min("row").alias("first"))
    return sets.join(firsts, "set_id").select("first", "row", F.lit(strength))


def _grouped(plan: Plan, rows: pa.Table, pairs: pa.Table) -> Columns:
    records, numbers = plan.records(rows := rows.sort_by("position"))
    if plan.options.edges is not None:
        edges = pairs.select(["id_a", "id_b", "given"]).rename_columns(EDGE_COLUMNS)
        matching = pipeline.match(records, replace(plan.options, edges=edges), None)
    else:
        left, right = np.searchsorted(numbers, [pairs["left"], pairs["right"]]).astype(np.int32)
        scored = Edges(left, right, pairs["score"].to_numpy()).where(np.argsort(pair_keys(left, right)))
        matching = pipeline.match(records, plan.options, plan.model, scored)
    return _found(pipeline.grouped(matching), rows)


def _columns(plan: Plan) -> str:
    names = totals.columns(plan.options.such_that) if isinstance(plan.options.such_that, str) else {}
    return f"{FOUND}, model string" + "".join(f", total_{number} string" for number in range(len(names)))


def _found(outcome: pipeline.Outcome, rows: pa.Table) -> Columns:
    position, (group_id, size, score, *ok) = rows["position"].to_numpy(), outcome.added.columns
    _, first, group = np.unique(group_id, return_index=True, return_inverse=True)
    only_firsts = pa.array(group, mask=first[group] != np.arange(len(group)))
    edges, model = outcome.matching.edges(), outcome.matching.model
    aggregates = totals.values(outcome) if isinstance(outcome.matching.problem.options.such_that, str) else []
    return {
        "position": position,
        "first": position[first[group]],
        "size": size,
        "score": score,
        "ok": ok[0] if ok else pa.nulls(len(rows)),
        **bundled(edges.left, len(rows), others=position[edges.right], scores=edges.score),
        "model": pc.if_else(position == 0, pa.scalar(model and dumps(model), pa.string()), None),
        **{f"total_{number}": as_text(values).take(only_firsts) for number, values in enumerate(aggregates)},
    }
