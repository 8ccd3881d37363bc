"""Each row's candidates. Keys go to the tasks that list them, and stretches of those lists come back to the rows."""

from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from dedupsql.arrays import Ints, codes_of, offsets_of, owners_of, ranges
from dedupsql.interfaces.spark.plan import Plan
from dedupsql.interfaces.spark.tasks import Columns, bundled, in_tasks, items, settled
from dedupsql.matching.candidates import Index, entries_by_size, index_of, neighbours, packed, reach_of, unpacked
from dedupsql.matching.keys import BATCH, LONGEST_LIST, SMALL_BLOCK, KeyLists, keys_of, lists_of
from dedupsql.matching.wording import Wording
from dedupsql.progress import batches

KEYS = "task long, sender long, keys array<long>, rows array<long>, sources array<int>"
STRETCHES = (
    "task long, rows array<long>, worths array<short>, lengths array<short>, met array<long>, sources array<int>"
)
FINER = 4  # a row's stretches take more room than the row, so these tasks are smaller


def copies_in(rows: DataFrame) -> DataFrame:
    """Each `row` that equals an earlier one and carries no mark, with the first such: its `original`."""
    free = rows.where("source < 0").select("row", "fingerprint", "block")
    originals = free.groupBy("fingerprint", "block").agg(F.min("row").alias("original"))
    return settled(free.join(originals, ["fingerprint", "block"]).where("row > original").select("row", "original"))


def nearest(plan: Plan, rows: DataFrame, copies: DataFrame) -> DataFrame:
    """The columns of `Neighbours`."""
    tasks = FINER * plan.tasks_for(plan.rows)
    small_blocks = rows.groupBy("block").agg((F.count("*") <= SMALL_BLOCK).alias("in_small_block"))
    searched = rows.join(copies, "row", "anti").join(small_blocks, "block")
    keys = settled(in_tasks(partial(_keys, plan, tasks), KEYS, searched))
    if plan.rows > LONGEST_LIST:
        keys = without_commonest(keys, plan.tasks_for(plan.rows), LONGEST_LIST)

    sizes = in_tasks(_sizes, "size int, entries long", keys).groupBy("size").sum("entries").collect()
    reach = reach_of(np.array([entries for _, entries in sorted(sizes)]))
    stretches = in_tasks(partial(_stretches, tasks, reach), STRETCHES, keys)
    return in_tasks(partial(_neighbours, plan), "left long, right long, keys int", stretches)


def without_commonest(keys: DataFrame, senders: int, longest: int) -> DataFrame:
    """No list is made of a key with more than `longest` holders. One with twice as many is not even sent."""

    def frequent(bundle: pa.Table) -> Columns:
        key, count = np.unique(items(bundle, "keys"), return_counts=True)
        return {"key": key[count * senders > longest], "holders": count[count * senders > longest]}

    def spared(bundles: pa.Table) -> Columns:
        kept = ~np.isin(items(bundles, "keys"), commonest)
        owner = np.repeat(np.arange(len(bundles)), bundles["keys"].combine_chunks().value_lengths())[kept]
        columns = {name: items(bundles, name)[kept] for name in ("keys", "rows", "sources")}
        return {"task": bundles["receiver"], "sender": bundles["task"], **bundled(owner, len(bundles), **columns)}

    by_sender = keys.withColumnRenamed("task", "receiver").withColumnRenamed("sender", "task")
    counts = in_tasks(frequent, "key long, holders long", by_sender).groupBy("key").sum("holders")
    commonest = [key for key, _ in counts.where(F.col("sum(holders)") > longest).collect()]
    return in_tasks(spared, KEYS, by_sender) if commonest else keys


def _keys(plan: Plan, tasks: int, rows: pa.Table) -> Columns:
    records, numbers = plan.records(rows)
    words = Wording(records.tree, plan.fields, records.census).words
    rows = rows.drop_columns("data").take(records.position)
    usable = np.zeros(len(words.holders), np.int8)
    usable[words.word] = items(rows, "usable")
    block, in_small_block, source = (rows[name].to_numpy() for name in ("block", "in_small_block", "source"))
    found = [
        keys_of(words, np.arange(len(rows))[batch], usable, block, in_small_block)
        for batch in batches(len(rows), BATCH)
    ]
    keys, owners = map(np.concatenate, zip(*found, strict=True))
    return {
        "task": np.arange(tasks),
        "sender": pa.repeat(rows["task"][0], tasks),
        **bundled(keys % tasks, tasks, keys=keys, rows=numbers[owners], sources=source[owners]),
    }


def _renumbered(rows: Ints, sources: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct rows in order, the place of each row among them, and their sources."""
    codes, distinct = codes_of(pa.array(rows))
    order = np.argsort(distinct)
    place = np.argsort(order).astype(np.int32)[codes]
    source = np.empty(len(order), np.int32)
    source[place] = sources
    return distinct.to_numpy()[order], place, source


def _lists(keys: pa.Table) -> tuple[KeyLists, Ints, Ints]:
    numbers, row, source = _renumbered(items(keys, "rows"), items(keys, "sources"))
    return lists_of(codes_of(pa.array(items(keys, "keys")))[0].astype(np.int64) << 32 | row, 32), numbers, source


def _sizes(keys: pa.Table) -> Columns:
    entries = entries_by_size(_lists(keys)[0])
    return {"size": np.arange(len(entries)), "entries": entries}


def _stretches(tasks: int, reach: int, keys: pa.Table) -> Columns:
    lists, numbers, source = _lists(keys)
    index = index_of(lists, reach, source)
    starts, lengths, worths = unpacked(index.stretches)
    rows, met = numbers[owners_of(index.stretch_offsets)], index.rows[ranges(starts, lengths)]
    return {
        "task": np.arange(tasks),
        **bundled(rows % tasks, tasks, rows=rows, worths=worths, lengths=lengths),
        **bundled(np.repeat(rows % tasks, lengths), tasks, met=numbers[met], sources=source[met]),
    }


def _neighbours(plan: Plan, stretches: pa.Table) -> Columns:
    numbers, met, source = _renumbered(items(stretches, "met"), items(stretches, "sources"))
    row = np.searchsorted(numbers, items(stretches, "rows"))  # a row lies in each of its own stretches
    lengths, counts = items(stretches, "lengths").astype(np.int64), np.bincount(row, minlength=len(numbers))
    in_order = packed(offsets_of(lengths)[:-1], lengths, items(stretches, "worths"))[np.argsort(row)]
    index, least_keys = Index(met, offsets_of(counts), in_order, source), plan.model.least_keys if plan.model else 0
    left, right, keys = neighbours(index, np.flatnonzero(counts), plan.rows, least_keys)
    return {"left": numbers[left], "right": numbers[right], "keys": keys}
