"""A constraint reads a column of text by all its values. A few of them, one of each shape, tell every task how."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from dedupsql.arrays import codes_of
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import Columns, in_tasks
from dedupsql.sources.shred import Node, shred
from dedupsql.sources.typed import TEXT_TYPES

MOST_SHAPES = 2_000  # a column with more is no column of amounts or dates, as these will show
LONGEST = 100
# A shape keeps all but the digits. Of those it keeps what tells a day from a month, and a code from a number.
SHAPING = [(r"\b(1[3-9]|2\d|3[01])\b", "<day>"), (r"\b(1[0-2])\b", "<month>"), (r"\B0|[1-9]", "1")]


def with_witnesses(plan: Plan, used: DataFrame) -> Plan:
    options = plan.options
    has_constraint = options.such_that or options.require or options.objective != "evidence"
    if not (has_constraint and _text_leaves(plan, plan.outline)):
        return plan
    found = in_tasks(partial(_shapes, plan), "path string, shape string, value string, id string", used)
    found = found.groupBy("path", "shape").agg(F.min(F.struct("value", "id")).alias("one"))
    rank = F.row_number().over(Window.partitionBy("path").orderBy(F.xxhash64("shape")))
    few = found.withColumn("rank", rank).where(F.col("rank") <= MOST_SHAPES).select("path", "one.*").toArrow()
    return replace(plan, options=replace(options, witnesses=few))


def _text_leaves(plan: Plan, rows: pa.Table) -> list[Node]:
    leaves = shred(rows.select(plan.layout.named)).leaves()
    return [leaf for leaf in leaves if leaf.values is not None and leaf.values.type in TEXT_TYPES]


def _shapes(plan: Plan, table: pa.Table) -> Columns:
    found, ids = [], plan.ids(table)
    for leaf in _text_leaves(plan, plan.user_rows(table)):
        shapes = values = pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(leaf.values), 0, LONGEST)
        for pattern, replacement in SHAPING:
            shapes = pc.replace_substring_regex(shapes, pattern, replacement)
        first = np.unique(codes_of(shapes)[0], return_index=True)[1][:MOST_SHAPES]
        columns = pa.repeat(leaf.path, len(first)), shapes.take(first), values.take(first), ids.take(leaf.rows[first])
        found.append(pa.table(columns, ["path", "shape", "value", "id"]))
    return {name: pa.concat_tables(found)[name] for name in found[0].column_names}
