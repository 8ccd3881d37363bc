"""What the driver knows of a run and tells every task. Making it checks the options, before any work starts."""

from dataclasses import dataclass, replace
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from dedupsql import pipeline
from dedupsql.arrays import Ints, whole
from dedupsql.errors import DedupError, resolve
from dedupsql.interfaces.call import Input
from dedupsql.interfaces.spark.tasks import arrow_schema, items
from dedupsql.interfaces.tables import load
from dedupsql.matching import measures
from dedupsql.matching.census import Census, Ranks
from dedupsql.matching.matcher import given_model
from dedupsql.matching.text import as_text
from dedupsql.model.format import Field, Model
from dedupsql.options import Options, ReadOptions
from dedupsql.records import Layout, Records, arranged, layout_of
from dedupsql.sources.grid import distinct_names
from dedupsql.sources.nodes import is_node_table
from dedupsql.workflows.review import with_verdicts

SHARE_SETTING, SHARE = "spark.dedupsql.rowsPerTask", 200_000
MOST_RULE_ROWS = 1_000_000  # of same, different and review, which every task gets
EDGE_COLUMNS = ("id_a", "id_b", "score")
REFUSED = {
    **dict.fromkeys(["element", "sheet", "encoding", "delimiter", "header_row"], "Give it to Spark's reader."),
    **dict.fromkeys(["previous", "refit"], "Give the earlier run's model, and join the two results on id."),
    "children": "Nest them in the DataFrame, with collect_list.",
    "candidates": "Run it on one machine.",
}


@dataclass(frozen=True)
class Plan:
    options: Options
    outline: pa.Table  # the user's columns, without rows
    layout: Layout
    share: int  # of rows, for one task
    model: Model | None
    measures: dict[str, measures.Measure]  # those that the user registered
    rows: int = 0
    fields: tuple[Field, ...] = ()
    quantities: tuple[tuple[str, int], ...] = ()  # each path that is compared by closeness, and how many rows hold it

    @property
    def used(self) -> list[str]:
        """Without a key, ties between rows follow all their columns."""
        key, _, compared, named = self.layout
        return [name for name in self.outline.column_names if not key or name in (key, *compared, *named)]

    @property
    def compares_all_pairs(self) -> bool:
        by_model = self.model.candidates == "all" if self.model else self.options.model == "xmldup"
        return by_model and self.options.edges is None

    @property
    def threshold(self) -> float:
        return self.model.threshold if self.model else pipeline.threshold_of_given_edges(self.options)

    def tasks_for(self, rows: int) -> int:
        return max(-(-rows // self.share), 1)

    def user_rows(self, table: pa.Table) -> pa.Table:
        measures.registered.update(self.measures)  # a task's process is not the one that they were registered in
        return pa.table(whole(table["data"]).flatten(), self.used)

    def ids(self, table: pa.Table) -> pa.Array:
        return as_text(self.user_rows(table)[self.layout.key] if self.layout.key else pc.add(table["position"], 1))

    def without_rows(self) -> pipeline.Outcome:
        """It shows mistakes in the options, and the types of the results."""
        return pipeline.run(self.outline, self.options)

    def records(self, table: pa.Table) -> tuple[Records, Ints]:
        """Some of the rows, and their numbers in the whole table, which ascend."""
        order = np.argsort(numbers := table["row"].to_numpy())
        ids = whole(table["id"]).cast(pa.large_string())
        census = self._census(table.drop_columns("data").take(order)) if "holders" in table.column_names else None
        return arranged(self.user_rows(table), ids, self.layout, order, census), numbers[order]

    def _census(self, table: pa.Table) -> Census:
        ranks = {
            path: Ranks(table[f"below_{number}"].to_numpy(), table[f"equal_{number}"].to_numpy(), among)
            for number, (path, among) in enumerate(self.quantities)
        }
        return Census(self.rows, items(table, "holders"), items(table, "alike"), ranks)


def plan_of(frame: DataFrame, given: dict[str, Any]) -> tuple[Plan, DataFrame | None]:
    """The plan, and the user's own edges."""
    options = Options.of(**given)
    for name, advice in REFUSED.items():
        if getattr(options, name) != getattr(Options, name):
            raise DedupError(f"{name}: this option does not work on Spark. {advice}")
    if (model := given_model(options)) and model.pruning == "auto":
        raise DedupError('model: pruning = "auto" does not work on Spark. Give pruning a number, or leave it out.')
    outline = arrow_schema(frame.schema).empty_table().rename_columns(distinct_names(frame.columns))
    if is_node_table(outline):
        raise DedupError("A table of XML nodes is no source on Spark. Give one nested row for each object.")
    share = frame.sparkSession.conf.get(SHARE_SETTING, str(SHARE))
    if not (share and share.isdecimal() and int(share) > 0):
        raise DedupError(f'{SHARE_SETTING}: "{share}" is no number of rows. Give one such as {SHARE}.')

    pipeline.added_columns(options, outline.column_names)
    layout = layout_of(outline, options, model)
    edges = None if options.edges is None else _edges(frame, options.edges)
    rules: dict[str, Any] = {name: _on_driver(name, getattr(options, name)) for name in ("same", "different", "review")}
    no_edges = None if edges is None else arrow_schema(edges.schema).empty_table()
    options = with_verdicts(replace(options, model=model or options.model, edges=no_edges, **rules))
    plan = Plan(options, outline, layout, int(share), model if edges is None else None, dict(measures.registered))
    return plan, edges


def _edges(frame: DataFrame, source: Any) -> DataFrame:
    edges = source if isinstance(source, DataFrame) else frame.sparkSession.createDataFrame(_loaded(source))
    place = f"edges needs the columns {', '.join(EDGE_COLUMNS)}"
    return edges.select(*(resolve("column", name, edges.columns, place) for name in EDGE_COLUMNS)).toDF(*EDGE_COLUMNS)


def _on_driver(option: str, source: Any) -> pa.Table | None:
    if source is None:
        return None
    table = source.limit(MOST_RULE_ROWS + 1).toArrow() if isinstance(source, DataFrame) else _loaded(source)
    if len(table) > MOST_RULE_ROWS:
        raise DedupError(f"{option}: on Spark it takes at most {MOST_RULE_ROWS:,} rows. Give fewer, or use within.")
    return table


def _loaded(source: Any) -> pa.Table:
    return load(Input(source, ReadOptions()), duckdb.default_connection()).table
