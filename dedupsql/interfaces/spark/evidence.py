"""The steps of the objective `evidence` that look at the whole table: learning on a sample, and proposing pairs."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql.arrays import distinct_pairs, firsts_of
from dedupsql.grouping.constraint import constraint_of
from dedupsql.grouping.evidence.conditions import conditions_of
from dedupsql.grouping.evidence.graph import Graph, Start
from dedupsql.grouping.evidence.lessons import SEEDS, Lessons, fitting_a_sample, learn
from dedupsql.grouping.evidence.proposals import NEAREST, balancing, gaps_of, groups_of, opposite
from dedupsql.grouping.partition import with_initial_partition
from dedupsql.interfaces.spark.placing import matching_of, placed
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import (
    OWN_PAIRS,
    PAIRS,
    Columns,
    among,
    bundled,
    in_tasks,
    numbered,
    own_pairs,
    settled,
)

STARTS = "row long, node long, group long, size long, block long, gaps array<double>"
COMPARED = -1  # in place of a condition: the pair was a candidate, and fell below the floor
ROWS_PER_TRIAL = 4  # about so many are in the two groups


class Briefed(NamedTuple):
    lessons: Lessons
    pairs: DataFrame  # now with those around the matches
    proposals: DataFrame


def briefed(plan: Plan, rows: DataFrame, pairs: DataFrame) -> Briefed:
    by_text = placed(plan, rows, pairs, plan.threshold)
    starts = settled(in_tasks(partial(_starts, plan), f"{STARTS}, {OWN_PAIRS}", by_text.rows, by_text.pairs))
    pairs = own_pairs(starts, "row")
    pairs = pairs.union(by_text.parted.select(pairs.columns))
    rows = rows.drop("task").join(starts.select("row", "node", "group"), "row")
    lessons = _lessons(plan, rows, pairs, starts)
    if not lessons.beliefs or plan.model is None:
        return Briefed(lessons, pairs, pairs.limit(0))

    gaps = starts.select("group", "block", F.posexplode("gaps").alias("condition", "gap"))
    gaps = gaps.where(F.col("condition").isin(*lessons.beliefs) & ~F.isnan("gap"))
    trials = settled(_opposite(plan, gaps).union(_pruned(pairs, starts.join(gaps.select("group"), "group", "semi"))))
    trials = trials.withColumn(
        "task", F.pmod(F.xxhash64("one", "other"), F.lit(plan.tasks_for(ROWS_PER_TRIAL * trials.count())))
    )
    groups = trials.select("task", F.explode(F.array("group", "other_group")).alias("group")).distinct()
    proposals = in_tasks(partial(_proposals, plan, lessons.floor), PAIRS, rows.join(groups, "group"), trials)
    return Briefed(lessons, pairs, settled(proposals.distinct()))


def _starts(plan: Plan, rows: pa.Table, pairs: pa.Table) -> Columns:
    """Each row's node, group and pairs. A group's first row also has its gaps."""
    matching, numbers = matching_of(plan, rows, pairs, are_complete=False)
    problem = with_initial_partition(matching.problem)
    graph, (left, right, score) = Graph(problem, start := Start.of(problem)), problem.edges
    groups = groups_of(graph)
    gaps = np.column_stack([gaps_of(one, groups) for one in conditions_of(constraint_of(problem), graph.rows)])
    within = rows["block"].to_numpy()[matching.records.position]
    return {
        "row": numbers,
        "node": numbers[start.node],
        "group": numbers[start.group],
        "size": np.bincount(start.group)[start.group],
        "block": within if plan.options.initial is None else numbers[firsts_of(problem.rules.block)],
        **bundled(np.repeat(graph.first_row[groups.firsts], gaps.shape[1]), len(numbers), gaps=gaps.ravel()),
        **bundled(left, len(numbers), others=numbers[right], scores=score),
    }


def _lessons(plan: Plan, rows: DataFrame, pairs: DataFrame, starts: DataFrame) -> Lessons:
    seeds = starts.select("row").where(F.col("row") < SEEDS)
    near = starts.join(seeds.union(pairs.where(F.col("left") < SEEDS).select("right")), "row", "semi")
    groups = near.select("group", "size").distinct().toArrow().sort_by("group")
    sample = among(rows, "group", groups["group"].filter(fitting_a_sample(groups["size"].to_numpy()))).toArrow()
    if not len(sample):
        return Lessons({})
    inside = among(among(pairs, "left", sample["row"]), "right", sample["row"]).toArrow()
    matching, numbers = matching_of(plan, sample, inside, are_complete=True)
    problem, start = with_initial_partition(matching.problem), _start_of(sample)
    return learn(problem, constraint_of(problem), Graph(problem, start), int(np.searchsorted(numbers, SEEDS)))


def _start_of(rows: pa.Table) -> Start:
    rows = rows.select(["row", *Start._fields]).sort_by("row")
    return Start(*(np.searchsorted(rows["row"], rows[name]).astype(np.int32) for name in Start._fields))


def _opposite(plan: Plan, gaps: DataFrame) -> DataFrame:
    """Trials (condition, one, other, group, other_group) of groups whose gaps are about opposite."""

    def of_stretch(gaps: pa.Table) -> Columns:
        gaps = gaps.sort_by("place")
        condition, block, group = (gaps[name].to_numpy() for name in ("condition", "block", "group"))
        run = np.cumsum(np.insert((np.diff(condition) != 0) | (np.diff(block) != 0), 0, False))
        ones, others = opposite(run, gaps["gap"].to_numpy())
        return {"condition": condition[ones], "one": group[ones], "other": group[others]}

    gaps = numbered(gaps.orderBy("condition", "block", F.abs("gap"), "group"), "place")[0]
    overlapping = F.array(*(F.floor((F.col("place") - back) / max(plan.share, NEAREST)) for back in (0, NEAREST)))
    found = in_tasks(
        of_stretch,
        "condition int, one long, other long",
        gaps.withColumn("task", F.explode(F.array_distinct(overlapping))),
    )
    return found.withColumns({"group": F.col("one"), "other_group": F.col("other")})


def _pruned(pairs: DataFrame, troubled: DataFrame) -> DataFrame:
    """Trials of the pairs that fell below the floor, between groups that both break a condition."""
    ends = troubled.select("row", "node", "group")
    pruned = pairs.where("score = 0").join(ends.toDF("left", "one", "group"), "left")
    pruned = pruned.join(ends.toDF("right", "other", "other_group"), "right")
    return pruned.select(F.lit(COMPARED), "one", "other", "group", "other_group")


def _proposals(plan: Plan, floor: float, rows: pa.Table, trials: pa.Table) -> Columns:
    no_pairs = pa.table(dict.fromkeys(["left", "right", "score"], np.zeros(0)))
    matching, numbers = matching_of(plan, rows, no_pairs, are_complete=True)
    graph, kind = Graph(matching.problem, _start_of(rows)), trials["condition"].to_numpy()
    ends, groups = graph.node_of_row[np.searchsorted(numbers, [trials["one"], trials["other"]])], groups_of(graph)
    pairs = [ends[:, kind == COMPARED]]
    for number, condition in enumerate(conditions_of(constraint_of(matching.problem), graph.rows)):
        pairs.append(balancing(condition, groups, *np.searchsorted(groups.firsts, ends[:, kind == number])))
    edges = graph.scored(*distinct_pairs(*np.concatenate(pairs, axis=1)))
    left, right, score = edges.where((edges.score >= floor) & (edges.score > 0))
    return {"left": numbers[graph.first_row[left]], "right": numbers[graph.first_row[right]], "score": score}
