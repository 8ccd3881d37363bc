"""What holds for any input, in each interface."""

import random
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dedupsql
from dedupsql import progress

WORDS = ["alder", "brook", "castle", "dunmore", "elm", "fenwick", "garnet", "holt", "ives", "joss", "O'Neil", "Zoë"]
BALANCE = "sum(billed) = sum(shipped)"
ODD_TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE odd AS SELECT
        uuid() AS u, 170141183460469231731687303715884105727::HUGEINT - i AS h,
        340282366920938463463374607431768211455::UHUGEINT - i::UHUGEINT AS uh, 'Ada Lovelace' AS "a""b",
        'glad'::mood AS "order", '{"a":  1}'::JSON AS "a.b", now() AS tz, '12:00:00+02'::TIMETZ AS "Given Name",
        [uuid()] AS list, {'x': 1.50, 'y': [i]} AS s, MAP {'k': i} AS m, '101'::BIT AS bits, 'nan'::DOUBLE AS nan,
        INTERVAL 1 MONTH AS span, '\\xFF'::BLOB AS blob, i::VARIANT AS v, i = 1 AS flag, NULL AS nothing,
        union_value(n := i) AS either, [i, i]::INTEGER[2] AS fixed, 'infinity'::DATE AS never
    FROM range(3) r(i)"""


def ledger(seed):
    rng, rows = random.Random(seed), []
    for _ in range(rng.randrange(20, 80)):
        name, amount = " ".join(rng.sample(WORDS, 3)), rng.randrange(4)
        cut = rng.randrange(len(name))
        spellings = [(name, amount, 0), (name[:cut] + name[cut + 1 :], 0, amount), (rng.choice([name, None]), 1, 1)]
        rows += spellings[: rng.randrange(1, 4)]
    return pa.table([range(len(rows)), *zip(*rows, strict=True)], ["id", "name", "billed", "shipped"])


def partition(rows):
    groups = defaultdict(set)
    for key, group in rows.select("id, group_id").fetchall():
        groups[group].add(key)
    return set(map(frozenset, groups.values()))


@pytest.mark.parametrize("seed", range(2))
def test_the_interfaces_agree_and_return_every_row_unchanged(con, shell, seed):
    pq.write_table(rows := ledger(seed), "in.parquet")
    con.from_arrow(rows).create("t")
    shell("run", "in.parquet", "--such-that", BALANCE, "--match", "name", "-o", "out.parquet")
    written = pq.read_table("out.parquet")
    assert written.select(rows.column_names).equals(rows)
    for source in ("t", "in.parquet"):
        in_python = dedupsql.dedup(source, con, such_that=BALANCE, match="name").rows
        in_sql = con.sql("FROM dedup(?, such_that := ?, match := 'name')", params=[source, BALANCE])
        assert in_python.fetchall() == in_sql.fetchall() == con.from_arrow(written).fetchall()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("such_that", [None, BALANCE])
def test_row_order_and_thread_count_change_no_group(monkeypatch, seed, such_that):
    rows = ledger(seed)
    shuffled = rows.take(random.Random(seed).sample(range(len(rows)), len(rows)))
    partitions = []
    for source, cores in ((rows, 1), (shuffled, 1), (rows, 5)):
        monkeypatch.setattr(progress, "cores", lambda cores=cores: cores)
        partitions.append(partition(dedupsql.dedup(source, id="id", match="name", such_that=such_that).rows))
    assert partitions[0] == partitions[1] == partitions[2]
    assert len(partitions[0]) < len(rows)


def test_many_batches_keep_their_rows_apart(con):
    con.execute("SET threads = 4; CREATE TABLE t AS SELECT i AS id FROM range(130000) r(i)")
    con.execute("CREATE TABLE e AS SELECT id AS id_a, id + 1 AS id_b, 1.0 AS score FROM t WHERE id % 2 = 0")
    in_sql = con.sql("FROM dedup('t', id := 'id', edges := 'e')")
    for rows in (in_sql, dedupsql.dedup("t", con, id="id", edges="e").rows):
        assert rows.select("id, group_id").fetchall() == [(i, i // 2 + 1) for i in range(130000)]


@pytest.mark.parametrize(("key", "lossless"), [("u", False), ("h", False), ("uh", False), ("h", True)])
def test_odd_types_come_back_untouched(con, key, lossless):
    con.execute(f"SET arrow_lossless_conversion = {lossless}; {ODD_TYPES}")
    con.execute(f"CREATE VIEW apart AS SELECT 1 AS set_id, {key}::VARCHAR AS id FROM odd LIMIT 2")
    result = dedupsql.dedup("odd", con, id=key, match='a"b', different="apart")
    in_sql = con.sql(f"FROM dedup('odd', id := '{key}', match := 'a\"b', different := 'apart')")
    odd, as_text = con.table("odd"), "COLUMNS(* EXCLUDE (group_id, group_size, group_score))::VARCHAR"
    for rows in (result.rows, in_sql):
        assert rows.types[:-3] == odd.types
        assert rows.select(as_text).fetchall() == odd.select("COLUMNS(*)::VARCHAR").fetchall()
    assert (result.summary.groups, result.summary.skipped_ids) == (2, 0)
    assert result.edges.types[:2] == odd[key].types * 2
    assert set(result.edges["id_a"].fetchall()) <= set(odd[key].fetchall())
