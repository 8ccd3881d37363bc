"""What `dedupsql.dedup` returns for a Spark DataFrame."""

import logging
from dataclasses import replace
from functools import cached_property
from os import PathLike

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql import pipeline
from dedupsql.interfaces.spark.grouping import Grouped, totals_of
from dedupsql.interfaces.spark.plan import SHARE_SETTING, Plan
from dedupsql.interfaces.spark.table import alias
from dedupsql.interfaces.spark.tasks import numbered, own_pairs
from dedupsql.interfaces.summary import Summary
from dedupsql.model.format import Model, loads
from dedupsql.result import write_model

log = logging.getLogger("dedupsql")


class SparkResult:
    """The DataFrames are snapshots: later changes to the source do not reach them."""

    def __init__(self, plan: Plan, source: DataFrame, grouped: Grouped) -> None:
        self._plan, self._source, (self._found, self._parted, self.cut_links) = plan, source, grouped
        self.options = plan.options
        self._added = pipeline.added_columns(plan.options, [])
        if self.cut_links:
            log.warning(
                f"{self.cut_links:,} links were cut, weakest first, so that no task got more than its share of "
                f"{plan.share:,} rows. To keep more of them, raise {SHARE_SETTING}."
            )

    @cached_property
    def model(self) -> Model | None:
        """None when the edges were given."""
        if not self._plan.rows:
            return self._plan.without_rows().matching.model
        text = self._found.where("position = 0").select("model").collect()[0].model
        return text and loads(text)

    @property
    def threshold(self) -> float:
        return replace(self._plan, model=self.model).threshold

    @cached_property
    def rows(self) -> DataFrame:
        """Every input row, in input order, with its group's id, size, score and, with such_that, ok."""
        found = self._found.join(self._groups.select("first", "id"), "first")
        rows = self._source.join(found, "position").orderBy("position")
        names = self._plan.outline.column_names
        return rows.select(*map(alias, range(len(names))), *self._group_columns).toDF(*names, *self._added)

    @cached_property
    def groups(self) -> DataFrame:
        """One row per group: the same four columns, and each aggregate of such_that."""
        names = totals_of(self._plan.without_rows())
        columns = *self._group_columns, *(f"total_{number}" for number in range(len(names)))
        return self._groups.orderBy("id").select(*columns).toDF(*self._added, *names)

    @cached_property
    def edges(self) -> DataFrame:
        """The scored pairs (id_a, id_b, score), best first."""
        edges = own_pairs(self._found, "position")
        edges = edges if self._parted is None else edges.union(self._parted)
        key = self._plan.layout.key
        ids = self._source.select(
            "position", alias(self._plan.outline.column_names.index(key)) if key else F.col("position") + 1
        )
        edges = edges.join(ids.toDF("left", "id_a"), "left").join(ids.toDF("right", "id_b"), "right")
        return edges.orderBy(F.desc("score"), "left", "right").select("id_a", "id_b", "score")

    @cached_property
    def summary(self) -> Summary:
        groups, broken = self._groups.select(F.count("*"), F.count_if(~F.col("ok"))).collect()[0]
        broken = broken if self.options.such_that else None
        return Summary(self._plan.rows, self.threshold, None, self._skipped_ids(), groups, broken, self.cut_links)

    def __repr__(self) -> str:
        return f"<dedupsql.SparkResult {self.summary}>"

    def save_model(self, path: str | PathLike[str]) -> None:
        """Write the model as TOML on the driver, for the option `model`."""
        write_model(self.model, path)

    @cached_property
    def _groups(self) -> DataFrame:
        firsts = self._found.where("position = first").drop("others", "scores", "model")
        return numbered(firsts.orderBy("first"), "id")[0].withColumn("id", F.col("id") + 1)

    @property
    def _group_columns(self) -> list[str]:
        return ["id", "size", "score", "ok"][: len(self._added)]

    def _skipped_ids(self) -> int:
        """Each task skips all the ids that are not among its own rows."""
        if not (named := self._plan.without_rows().matching.problem.rules.skipped_ids):
            return 0
        return named - sum(
            named - task.skipped_ids for task in self._found.select("task", "skipped_ids").distinct().collect()
        )
