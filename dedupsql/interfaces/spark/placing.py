"""Sends rows that may share a group to one task, with the pairs among them."""

from math import inf
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql import pipeline
from dedupsql.arrays import Ints
from dedupsql.edges import Edges
from dedupsql.interfaces.spark.neighbours import copies_in
from dedupsql.interfaces.spark.pieces import pieces
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import settled


class Placed(NamedTuple):
    rows: DataFrame
    pairs: DataFrame  # those whose rows are in one task
    parted: DataFrame  # the others, with the positions of their rows
    cut: DataFrame  # the ties that did not hold


def placed(plan: Plan, rows: DataFrame, pairs: DataFrame, least_score: float) -> Placed:
    """Pairs tie their rows together from that score up."""
    ties = _ties(plan, rows, pairs.where((F.col("score") > 0) & (F.col("score") >= least_score)))
    task = F.pmod(F.xxhash64(F.coalesce("piece", "row")), F.lit(plan.tasks_for(plan.rows)))
    places = rows.select("row", "position").join(pieces(ties, plan.share), "row", "left")
    places = settled(places.select("row", "position", task.alias("task")))

    def with_places(frame: DataFrame, one: str, other: str) -> DataFrame:
        frame = frame.join(places.toDF(one, "position", "task"), one)
        return frame.join(places.toDF(other, "other_position", "other_task"), other)

    pairs, is_together = settled(with_places(pairs, "left", "right")), F.col("task") == F.col("other_task")
    rows = rows.drop("task").join(places.select("row", "task"), "row")
    return Placed(
        rows, pairs.where(is_together), pairs.where(~is_together), with_places(ties, "one", "other").where(~is_together)
    )


def _ties(plan: Plan, rows: DataFrame, pairs: DataFrame) -> DataFrame:
    options, ties = plan.options, pairs.select("left", "right", "score").toDF("one", "other", "strength")
    if options.edges is None:
        copies = copies_in(rows).select("original", "row").toDF("one", "other")
        ties = ties.union(ties.join(copies, ["one", "other"]).withColumn("strength", F.lit(inf)))
    if options.initial is not None:
        ties = ties.union(_to_first(rows.select("row", F.col("initial").alias("set_id")), 1.0))
    if options.same is not None:
        sets = rows.sparkSession.createDataFrame(options.same, "set_id string, id string")
        ties = ties.union(_to_first(rows.select("row", "id").join(sets, "id"), inf))
    return ties


def _to_first(sets: DataFrame, strength: float) -> DataFrame:
    firsts = sets.groupBy("set_id").agg(F.min("row").alias("first"))
    return sets.join(firsts, "set_id").select("first", "row", F.lit(strength))


def matching_of(plan: Plan, rows: pa.Table, pairs: pa.Table, are_complete: bool) -> tuple[pipeline.Matching, Ints]:
    """Inside a task: what a single machine would hold before grouping these rows, and their numbers."""
    records, numbers = plan.records(rows)
    return pipeline.match(records, plan.options, plan.model, edges_of(pairs, numbers), are_complete), numbers


def edges_of(pairs: pa.Table, numbers: Ints) -> Edges:
    left, right = (np.searchsorted(numbers, pairs[end]).astype(np.int32) for end in ("left", "right"))
    return Edges(left, right, pairs["score"].to_numpy()).in_order()
