"""From candidates to scored pairs. The driver fits the model, on the same bounded sample as a single machine."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql.arrays import Ints, whole
from dedupsql.grouping.given import given_edges, unknown_id
from dedupsql.grouping.rules import MAX_EXAMPLES, build_rules
from dedupsql.interfaces.spark.plan import EDGE_COLUMNS, Plan
from dedupsql.interfaces.spark.tasks import PAIRS, Columns, among, extended, fetched, in_tasks, settled
from dedupsql.matching.candidates import Neighbours
from dedupsql.matching.matcher import Matcher, fitted_model, with_threshold
from dedupsql.matching.text import as_text
from dedupsql.matching.wording import Wording
from dedupsql.model.fields import SAMPLE, describe
from dedupsql.model.format import Model
from dedupsql.model.sample import neighbourhoods, seed_count
from dedupsql.options import Options


def with_fields(plan: Plan, rows: DataFrame) -> Plan:
    if plan.model:
        return replace(plan, fields=plan.model.fields)
    records, _ = plan.records(rows.where(F.col("row") < SAMPLE).toArrow())
    return replace(plan, fields=describe(records.tree, records.paths, plan.rows))


def with_model(plan: Plan, rows: DataFrame, near: DataFrame) -> Plan:
    return replace(plan, model=with_threshold(plan.model or _fitted(plan, rows, near), plan.options.threshold))


def _fitted(plan: Plan, rows: DataFrame, near: DataFrame) -> Model:
    def neighbours_of(wanted: Ints) -> Neighbours:
        best_first = [("left", "ascending"), ("keys", "descending"), ("right", "ascending")]
        found = among(near, "left", wanted).toArrow().sort_by(best_first)
        return Neighbours(*(found[name].to_numpy() for name in Neighbours._fields))

    found, options = neighbourhoods(neighbours_of, plan.rows), plan.options
    wanted = [np.arange(seed_count(plan.rows)), found.left, found.right]
    for sets in (options.same, options.different):
        if sets is not None:
            examples = sets.sort_by("set_id")["id"][: 2 * MAX_EXAMPLES]
            wanted.append(among(rows.select("id", "row"), "id", examples).toArrow()["row"].to_numpy())
    records, numbers = plan.records(among(rows, "row", np.unique(np.concatenate(wanted))).toArrow())
    left, right = np.searchsorted(numbers, [found.left, found.right]).astype(np.int32)
    wording = Wording(records.tree, plan.fields, records.census)
    rules = build_rules(records.named, records.ids, options)
    return fitted_model(plan.fields, wording, Neighbours(left, right, found.keys), rules, options, records.ids)


def scored(plan: Plan, rows: DataFrame, near: DataFrame, copies: DataFrame) -> DataFrame:
    assert plan.model
    pairs = near.where(F.col("keys") > plan.model.least_keys).select("left", "right", F.lit(False).alias("is_copy"))
    pairs = pairs.union(copies.select("row", "original", F.lit(True)))
    # By the later row, so that the two directions of a pair meet, and the copies of one row do not.
    pairs = pairs.withColumn("task", F.greatest("left", "right") % plan.tasks_for(pairs.count()))
    wanted = pairs.select("task", F.explode(F.array("left", "right")).alias("row"))
    ends = fetched(rows.drop("usable", "fingerprint", "block", "source", "initial"), _with_partners(plan, rows, wanted))
    return settled(in_tasks(partial(_scored, plan), PAIRS, ends, pairs))


def _with_partners(plan: Plan, rows: DataFrame, wanted: DataFrame) -> DataFrame:
    """A row that `same` binds to others must keep away from all that they must."""
    if (same := plan.options.same) is None or not (plan.options.one_per or plan.options.different is not None):
        return wanted
    ids = whole(same["id"]).unique()
    together = build_rules(plan.outline, ids, Options(same=same)).together
    sets = rows.sparkSession.createDataFrame(pa.table({"id": ids, "together": together}), "id string, together int")
    sets = sets.join(rows, "id").select("together", "row")
    return wanted.union(wanted.join(sets, "row").drop("row").distinct().join(sets, "together").select("task", "row"))


def _scored(plan: Plan, rows: pa.Table, pairs: pa.Table) -> Columns:
    records, numbers = plan.records(rows)
    matcher = Matcher(records, build_rules(records.named, records.ids, plan.options), plan.options, plan.model)
    ends, is_copy = np.searchsorted(numbers, [pairs["left"], pairs["right"]]), pairs["is_copy"].to_numpy()
    left, right, score = matcher.scored(*ends[:, is_copy | matcher.overlap_enough(*ends)])
    return {"left": numbers[left], "right": numbers[right], "score": score}


def given_pairs(plan: Plan, rows: DataFrame, edges: DataFrame) -> DataFrame:
    """The user's edges, between the numbers of their rows."""
    tasks = F.lit(plan.tasks_for(edges.count()))
    edges = extended(
        _ids_as_text,
        "text_a string, text_b string",
        edges.withColumn("task", F.pmod(F.xxhash64("id_a", "id_b"), tasks)),
    )
    edges = edges.select("text_a", "text_b", "score").toDF(*EDGE_COLUMNS)
    for given, end in (("id_a", "left"), ("id_b", "right")):
        ids = rows.select(F.col("id").alias(given), F.col("row").alias(end))
        edges = edges.join(ids, given, "left")
    edges = settled(edges)
    for edge in edges.where("left IS NULL OR right IS NULL").take(1):
        raise unknown_id("edges", edge.id_a if edge.left is None else edge.id_b)
    edges = edges.withColumn("task", F.greatest("left", "right") % tasks)
    return settled(in_tasks(_checked, PAIRS, edges))


def _ids_as_text(edges: pa.Table) -> Columns:
    return {"text_a": as_text(edges["id_a"]), "text_b": as_text(edges["id_b"])}


def _checked(edges: pa.Table) -> Columns:
    numbers, first = np.unique([edges["left"], edges["right"]], return_index=True)
    ids = pa.concat_arrays([whole(edges["id_a"]), whole(edges["id_b"])]).take(first)
    left, right, score = given_edges(edges, ids)
    return {"left": numbers[left], "right": numbers[right], "score": score}
