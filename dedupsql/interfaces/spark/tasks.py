"""How Arrow functions run on Spark: a task is the rows of a DataFrame that share a number in the column `task`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import DataType, StructType

from dedupsql.arrays import Ints, offsets_of, whole
from dedupsql.errors import DedupError

Columns = Mapping[str, Any]
PAIRS = "left long, right long, score double"  # the columns of Edges
OWN_PAIRS = "others array<long>, scores array<double>"  # the same, listed in the left row
PARTITION_BITS = 33  # where monotonically_increasing_id keeps the partition


def in_tasks(work: Callable[..., Columns], columns: str | StructType, *frames: DataFrame) -> DataFrame:
    """`work` gets a task's rows from one frame or two, and returns these columns."""
    return _applied(work, schema_of(columns) if isinstance(columns, str) else columns, frames)


def extended(work: Callable[..., Columns], columns: str, *frames: DataFrame) -> DataFrame:
    """The first frame, with the columns that `work` returns for each task's rows."""

    def with_its_own(rows: pa.Table, *more: pa.Table) -> Columns:
        return {**dict(zip(rows.column_names, rows.columns, strict=True)), **work(rows, *more)}

    return _applied(with_its_own, StructType([*frames[0].schema, *schema_of(columns)]), frames)


def _applied(work: Callable[..., Columns], schema: StructType, frames: tuple[DataFrame, ...]) -> DataFrame:
    is_large = frames[0].sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true"
    expected = arrow_schema(schema, is_large)

    def run(*tables: pa.Table) -> pa.Table:
        if not len(tables[0]):
            return expected.empty_table()
        return pa.table(dict(work(*tables))).select(expected.names).cast(expected)

    first, *more = (frame.toDF(*frame.columns).groupBy("task") for frame in frames)  # renamed, as two may share a past
    if more:  # Spark counts the parameters
        return first.cogroup(more[0]).applyInArrow(lambda one, other: run(one, other), schema)
    return first.applyInArrow(lambda one: run(one), schema)  # type: ignore[arg-type]


def schema_of(columns: str) -> StructType:
    schema = DataType.fromDDL(columns)
    assert isinstance(schema, StructType)
    return schema


def arrow_schema(schema: StructType, is_large: bool = False) -> pa.Schema:
    return to_arrow_schema(schema, timezone="UTC", prefers_large_types=is_large)


def fetched(rows: DataFrame, wanted: DataFrame) -> DataFrame:
    """The rows that each task wants, from (task, row)."""
    return wanted.distinct().join(rows.drop("task"), "row")


def among(frame: DataFrame, column: str, values: Any) -> DataFrame:
    """The rows that hold one of some values that the driver has."""
    wanted = frame.sparkSession.createDataFrame(pa.table({column: values}), frame.select(column).schema)
    return frame.join(F.broadcast(wanted), column, "semi")


def bundled(owner: Ints, owners: int, **columns: Any) -> dict[str, pa.Array]:
    """For each owner, its items as lists. Spark moves a long list far faster than as many rows."""
    order, offsets = np.argsort(owner, kind="stable"), offsets_of(np.bincount(owner, minlength=owners))
    return {name: pa.LargeListArray.from_arrays(offsets, items[order]) for name, items in columns.items()}


def items(table: pa.Table, column: str) -> Ints:
    """A column of lists, end to end."""
    return whole(table[column]).flatten().to_numpy()


def own_pairs(frame: DataFrame, left: str) -> DataFrame:
    return frame.select(left, F.inline(F.arrays_zip("others", "scores"))).toDF("left", "right", "score")


def settled(frame: DataFrame) -> DataFrame:
    """Computed now and kept where the loss of an executor spares it, so that no later stage computes it again."""
    context = frame.sparkSession.sparkContext
    if context.getCheckpointDir():
        return frame.checkpoint()
    has_peers = not re.fullmatch(r"local(\[.*\])?", str(context.master))
    return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2 if has_peers else StorageLevel.DISK_ONLY)


def numbered(frame: DataFrame, column: str) -> tuple[DataFrame, int]:
    """The frame with its rows numbered in order from 0, and their count."""
    frame = settled(frame.withColumn(column, F.monotonically_increasing_id()))
    partition = F.shiftright(column, PARTITION_BITS).cast("int")
    counts = dict(map(tuple, frame.groupBy(partition).count().collect()))
    starts = list(accumulate((counts.get(number, 0) for number in range(max(counts, default=0) + 1)), initial=0))
    start = F.get(F.from_json(F.lit(str(starts)), "array<long>"), partition)
    return frame.withColumn(column, start + F.col(column) % 2**PARTITION_BITS), starts[-1]


@contextmanager
def with_errors_of_tasks() -> Iterator[None]:
    """Spark hands a task's error to the driver as text."""
    try:
        yield
    except PySparkException as error:
        if found := re.search(rf"^\s*{DedupError.__module__}.DedupError: (.*)$", str(error), re.MULTILINE):
            raise DedupError(found[1]) from None
        raise
