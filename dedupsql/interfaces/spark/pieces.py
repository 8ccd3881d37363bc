"""Parts the rows into pieces that fit a task: connected components, cut at their weakest ties where too large.

Two rows with a tie of infinite strength are never parted.
"""

from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from dedupsql.arrays import Floats, Ints
from dedupsql.interfaces.spark.tasks import Columns, in_tasks, settled
from dedupsql.kernels import find, kernel

TIES_PER_ROW = 10  # a task holds this many ties in the room of one row
GROWTH = 4
FITS = "size + other_size <= {most} OR strength = double('inf')"


def pieces(ties: DataFrame, most: int) -> DataFrame:
    """From ties (one, other, strength) to (row, piece). A piece is named by one of its rows, which is left out."""
    joined = ties.select(F.col("one").alias("row"), F.col("one").alias("piece")).limit(0)
    ties = ties.withColumns({"size": F.lit(1).cast("long"), "other_size": F.lit(1).cast("long")})
    for turn in count():
        ties = settled(ties.where("one <> other").where(FITS.format(most=most)))
        if ties.count() <= TIES_PER_ROW * most:
            break
        moves = settled(_moves(ties, most, turn))
        joined = settled(_moved(joined, moves, "piece").union(moves))
        ties = _between(_moved(_moved(ties, moves, "one"), moves, "other"), joined)
    moves = settled(in_tasks(partial(_last_moves, most), "row long, piece long", ties.withColumn("task", F.lit(0))))
    return _moved(joined, moves, "piece").union(moves)


def _moves(ties: DataFrame, most: int, turn: int) -> DataFrame:
    """A round of Boruvka's algorithm: by lot, some pieces join the one that they are most strongly tied to."""
    ties = ties.select("one", "size", "other", "other_size", "strength")
    both_ways = ties.union(ties.select("other", "other_size", "one", "size", "strength"))
    rank = F.struct("strength", F.xxhash64(F.least("one", "other"), F.greatest("one", "other")))
    best = both_ways.groupBy("one").agg(
        F.max_by(F.struct("other", "strength", "size", "other_size"), rank).alias("tie")
    )
    leaving = best.select("one", "tie.*").where(F.xxhash64("other", F.lit(turn)) < F.xxhash64("one", F.lit(turn)))
    arriving = leaving.join(leaving.select(F.col("one").alias("other")), "other", "anti")
    so_far = F.sum("size").over(Window.partitionBy("other").orderBy(F.desc("strength"), "one"))
    admitted = arriving.withColumn("size", so_far).where(FITS.format(most=most))
    return admitted.select(F.col("one").alias("row"), F.col("other").alias("piece"))


def _moved(frame: DataFrame, moves: DataFrame, column: str) -> DataFrame:
    moved = frame.join(moves.toDF(column, "moved_to"), column, "left")
    return moved.withColumn(column, F.coalesce("moved_to", column)).select(frame.columns)


def _between(ties: DataFrame, joined: DataFrame) -> DataFrame:
    """The strongest tie between each two pieces, and their sizes."""
    ends = F.least("one", "other").alias("one"), F.greatest("one", "other").alias("other")
    ties = ties.groupBy(*ends).agg(F.max("strength").alias("strength"))
    sizes = joined.groupBy("piece").agg(F.count("*") + 1)
    ties = ties.join(sizes.toDF("one", "size"), "one", "left").join(sizes.toDF("other", "other_size"), "other", "left")
    return ties.fillna(1, ["size", "other_size"])


def _last_moves(most: int, ties: pa.Table) -> Columns:
    ties = ties.sort_by([("strength", "descending"), ("one", "ascending"), ("other", "ascending")])
    names, ends = np.unique([ties["one"], ties["other"]], return_inverse=True)
    size = np.empty(len(names), np.int64)
    size[ends] = [ties["size"], ties["other_size"]]
    root = kernel(_join_while_fitting, 30 * len(ties))(ends[0], ends[1], ties["strength"].to_numpy(), size, most)
    has_moved = root != np.arange(len(root))
    return {"row": names[has_moved], "piece": names[root[has_moved]]}


def _join_while_fitting(ones: Ints, others: Ints, strength: Floats, size: Ints, most: int) -> Ints:
    """Pieces grow in step. If one filled up early, it would turn away small ones that have no other tie."""
    root, limit = np.arange(len(size)), 0
    while limit < most:
        limit = min(GROWTH * max(limit, 1), most)
        for tie in range(len(ones)):
            one, other = find(root, ones[tie]), find(root, others[tie])
            if one != other and (size[one] + size[other] <= limit or strength[tie] == np.inf):
                root[other] = one
                size[one] += size[other]
    for node in range(len(root)):
        root[node] = find(root, node)
    return root
