"""The rows as tasks see them: only the columns in use, checked, and numbered in canonical order."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql.arrays import Ints
from dedupsql.grouping.rules import initial_method, row_values
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import Columns, extended, numbered, settled
from dedupsql.matching.text import hashes
from dedupsql.options import Options
from dedupsql.records import fingerprints_of, missing_id, repeated_id
from dedupsql.sources.shred import shred

ODD = 1_000_003  # mixes hashes


def alias(number: int) -> str:
    """A user's column goes by its number, as Spark would read a dot or a backtick in its name."""
    return f"column_{number}"


def used_columns(source: DataFrame, plan: Plan) -> DataFrame:
    used = (alias(plan.outline.column_names.index(name)) for name in plan.used)
    task = F.col("position") % plan.tasks_for(plan.rows)
    return source.select("position", F.struct(*used).alias("data"), task.alias("task"))


def in_canonical_order(plan: Plan, used: DataFrame) -> DataFrame:
    """Adds `row`, `id` as text, and hashes of what the hard rules read: `block`, `source` and `initial`."""
    columns = "id string, by_values long, by_all long, block long, source int, initial long"
    rows = settled(extended(partial(_identified, plan), columns, used).drop("task"))
    if key := plan.layout.key:
        faulty = rows.groupBy("id").agg(F.count("*").alias("times"), F.min("position").alias("position"))
        for one in faulty.where("id IS NULL OR times > 1").orderBy(F.col("id").isNotNull(), "position").take(1):
            raise missing_id(key, one.position + 1) if one.id is None else repeated_id(key, one.id, one.times)
    rows = rows.orderBy("by_values", "id" if key else "by_all", "position")
    return numbered(rows.drop("by_values", "by_all"), "row")[0]


def _identified(plan: Plan, table: pa.Table) -> Columns:
    rows, options, (key, paths, compared, _) = plan.user_rows(table), plan.options, plan.layout
    ids = plan.ids(table)
    block = np.zeros(len(rows), np.int64)
    for name in options.within:
        block = block * ODD + hashes(row_values(rows, name, "within"))
    initial = pa.nulls(len(rows), pa.int64())
    if options.initial is not None and not initial_method(options):
        values = row_values(rows, options.initial, "initial")
        initial = pc.if_else(values.is_valid(), hashes(values), None)
    return {
        "id": ids,
        "by_values": _signed(fingerprints_of(rows, compared, paths)),
        "by_all": _signed(fingerprints_of(rows, [] if key else rows.column_names)),
        "block": block,
        "source": _sources(rows, ids, options),
        "initial": initial,
    }


def _signed(numbers: Ints) -> Ints:
    """In the same order, as Spark has no unsigned numbers."""
    return (numbers ^ np.uint64(1 << 63)).view(np.int64)


def _sources(rows: pa.Table, ids: pa.Array, options: Options) -> Ints:
    """A hash of each row's first mark, or -1."""
    source = np.full(len(rows), -1)
    if options.different is not None:
        sets = options.different.sort_by("set_id")
        place = pc.index_in(ids, sets["id"]).fill_null(-1).to_numpy()
        source[place >= 0] = hashes(sets["set_id"])[place[place >= 0]] % 2**31
    for number, name in reversed(list(enumerate(options.one_per))):
        node = shred(rows).find(name)
        held = np.flatnonzero(np.diff(node.row_offsets))
        values = (
            row_values(rows, name, "one_per").take(held)
            if node.values is None
            else node.values.take(node.row_offsets[held])
        )
        source[held] = (hashes(values) + number) % 2**31
    return source
