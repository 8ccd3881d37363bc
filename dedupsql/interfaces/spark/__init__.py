"""The same job on a Spark DataFrame. Spark sorts and joins; its tasks call the stages of the single-machine run."""

from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql.interfaces.spark import census, grouping, matching, neighbours, table
from dedupsql.interfaces.spark.plan import Plan, plan_of
from dedupsql.interfaces.spark.result import SparkResult
from dedupsql.interfaces.spark.tasks import numbered, settled, with_errors_of_tasks
from dedupsql.interfaces.spark.witnesses import with_witnesses
from dedupsql.matching.all_pairs import check_pair_count


@with_errors_of_tasks()
def dedup(frame: DataFrame, given: dict[str, Any]) -> SparkResult:
    plan, edges = plan_of(frame, given)
    source, count = numbered(frame.toDF(*map(table.alias, range(len(frame.columns)))), "position")
    plan = replace(plan, rows=count)
    if plan.compares_all_pairs:
        check_pair_count(count)
    used = table.used_columns(source, plan)
    plan = with_witnesses(plan, used)
    plan.without_rows()  # for its errors
    if count <= plan.share or plan.compares_all_pairs:
        return SparkResult(plan, source, grouping.in_one_task(plan, used, edges))

    rows = table.in_canonical_order(plan, used)
    if edges is None:
        plan, rows, pairs = _matched(plan, rows)
    else:
        pairs = matching.given_pairs(plan, rows, edges)
    return SparkResult(plan, source, grouping.in_many_tasks(plan, rows, pairs))


def _matched(plan: Plan, rows: DataFrame) -> tuple[Plan, DataFrame, DataFrame]:
    plan = matching.with_fields(plan, rows)
    plan, rows = census.taken(plan, rows.withColumn("task", F.col("row") % plan.tasks_for(plan.rows)))
    copies = neighbours.copies_in(rows)
    near = settled(neighbours.nearest(plan, rows, copies))
    plan = matching.with_model(plan, rows, near)
    return plan, rows, matching.scored(plan, rows, near, copies)
