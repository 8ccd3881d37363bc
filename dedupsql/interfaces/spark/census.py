"""Counts the table's words and ranks its quantities, and hands each row what concerns it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from dedupsql.arrays import Ints, offsets_of, owners_of, whole
from dedupsql.grouping.groups import tally
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import Columns, bundled, extended, fetched, in_tasks, numbered, settled
from dedupsql.matching.closeness import quantity_by_row
from dedupsql.matching.keys import usable_parts
from dedupsql.matching.wording import Wording
from dedupsql.matching.words import ALIKE_BY_CHANCE, HOLDERS_TRIED, Weighed


def taken(plan: Plan, rows: DataFrame) -> tuple[Plan, DataFrame]:
    """The rows with their `fingerprint`, and with `holders`, `alike` and `usable` for each of their words."""
    held = in_tasks(
        partial(_words, plan), "task long, token long, head int, tail int, holders long, first array<long>", rows
    )
    held = settled(held)
    words = held.groupBy("token", "head", "tail").agg(
        F.sum("holders").alias("holders"),
        F.slice(F.sort_array(F.flatten(F.collect_list("first"))), 1, HOLDERS_TRIED + 1).alias("first"),
    )
    words = settled(words)
    sums = {part: F.sum("holders").over(Window.partitionBy(part)) for part in ("head", "tail")}
    counts = words.drop("first").withColumns(sums).join(_alike(plan, rows, words), "token", "left").fillna(0)

    paths = [field.path for field in plan.fields if field.measure == "closeness" and field.weight]
    columns = "fingerprint long, holders array<int>, alike array<tinyint>, usable array<tinyint>"
    columns += "".join(f", quantity_{number} double" for number in range(len(paths)))
    rows = extended(partial(_told, plan, paths), columns, rows, held.select("task", "token").join(counts, "token"))
    rows = settled(rows)
    for number, path in enumerate(paths):
        rows, among = _ranked(rows, number)
        plan = replace(plan, quantities=(*plan.quantities, (path, among)))
    return plan, rows


def _weighed(plan: Plan, rows: pa.Table) -> tuple[Weighed, Ints]:
    records, numbers = plan.records(rows)
    return Wording(records.tree, plan.fields).weighed, numbers


def _words(plan: Plan, rows: pa.Table) -> Columns:
    """Each word of these rows, with its first holders among them."""
    (words, _, tokens, _, _), numbers = _weighed(plan, rows)
    word, holder, _ = tally(words.word, owners_of(words.starts))
    is_early = np.arange(len(word)) - offsets_of(words.holders)[word] <= HOLDERS_TRIED
    return {
        "task": np.full(len(tokens), rows["task"][0].as_py()),
        "token": tokens,
        **{part: words.vocabulary[part].copy() for part in ("head", "tail")},
        "holders": words.holders,
        **bundled(word[is_early], len(tokens), first=numbers[holder[is_early]]),
    }


def _alike(plan: Plan, rows: DataFrame, words: DataFrame) -> DataFrame:
    """Only a word's first holders are compared, so any rows that include those give the whole table's answer."""

    def counted(asked: pa.Table, holders: pa.Table) -> Columns:
        weighed = _weighed(plan, holders)[0]
        return {"token": asked["token"], "alike": weighed.alike[pc.index_in(asked["token"], pa.array(weighed.tokens))]}

    words = words.where(F.col("holders") > 2 + ALIKE_BY_CHANCE)
    tasks = plan.tasks_for(words.select(F.sum(F.size("first"))).collect()[0][0] or 0)
    words = words.withColumn("task", F.pmod("token", F.lit(tasks)))
    holders = fetched(rows, words.select("task", F.explode("first").alias("row")))
    return in_tasks(counted, "token long, alike int", words.select("task", "token"), holders)


def _told(plan: Plan, paths: list[str], rows: pa.Table, counts: pa.Table) -> Columns:
    records, _ = plan.records(rows)
    words, _, tokens, _, fingerprints = Wording(records.tree, plan.fields).weighed
    counts = counts.take(pc.index_in(tokens, whole(counts["token"])))
    holders, head, tail, alike = (counts[name].to_numpy() for name in ("holders", "head", "tail", "alike"))
    per_word = {"holders": holders, "alike": alike, "usable": usable_parts(holders, head, tail, plan.rows)}
    owner = records.position[owners_of(words.starts)]
    record = np.argsort(records.position)
    return {
        "fingerprint": fingerprints[record],
        **bundled(owner, len(rows), **{name: values[words.word] for name, values in per_word.items()}),
        **{f"quantity_{n}": quantity_by_row(records.tree.find(path))[record] for n, path in enumerate(paths)},
    }


def _ranked(rows: DataFrame, number: int) -> tuple[DataFrame, int]:
    """The rows with the rank of one of their quantities, and how many hold it."""
    quantity, below, equal = (f"{name}_{number}" for name in ("quantity", "below", "equal"))
    in_order, among = numbered(rows.select(quantity).where(~F.isnan(quantity)).orderBy(quantity), below)
    ranks = in_order.groupBy(quantity).agg(F.min(below).alias(below), F.count("*").alias(equal))
    return settled(rows.join(ranks, quantity, "left").fillna(0, [below, equal]).drop(quantity)), among
