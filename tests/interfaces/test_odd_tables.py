"""Tables that are small, strange or huge, through the whole engine."""

import subprocess
import sys
from pathlib import Path
from uuid import UUID

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import dedupsql
from dedupsql import DedupError

NAMES = ["Ann O'Lee", "Ann O'Lee", "Bob Stone"]
VIEW = pa.string_view()


def table(**columns):
    return pa.table({"id": [1, 2, 3], "name": NAMES, "paid": [1.0, 2.0, 3.0]} | columns)


def column(rows, name):
    return [value for (value,) in rows.select(name).fetchall()]


@pytest.mark.parametrize(
    "source",
    [
        table(name=pa.array(NAMES, VIEW), id=pa.array("123", VIEW), paid=pa.array("123", VIEW)),
        table(name=pa.DictionaryArray.from_arrays([0, 0, 1], pa.array(NAMES[1:], VIEW))),
        table(x=pa.array([b"\xff", None, b""], pa.binary_view()), y=pa.array([["a"], None, []], pa.large_list(VIEW))),
        table(name=pc.run_end_encode(pa.array(NAMES))),
        table().append_column("name", [NAMES]),
        table(**dict.fromkeys(["Given Name", "order", 'a"b', "a.b"], NAMES)),
        table(name=pa.array(NAMES).dictionary_encode()).to_pandas().assign(x=[1, "a", 2.5]).set_index("id"),
    ],
    ids=["views", "dictionary", "nested views", "run ends", "a name twice", "odd names", "pandas"],
)
def test_every_job_takes_it(con, source):
    result = dedupsql.dedup(source, con, id="id", such_that="sum(paid) = 3")
    assert result.rows.select("name, group_id, group_ok").fetchall() == list(
        zip(NAMES, [1, 1, 2], [True] * 3, strict=True)
    )
    assert column(result.golden(), "name") == NAMES[1:]
    assert column(dedupsql.link(source, table()[1:], con, match="name"), "master_id") == [1, 1, 2]
    assert dedupsql.reconcile([source, table()], con, match="name", total="paid").summary["differences"] == 0


@pytest.mark.parametrize("count", [0, 1])
def test_no_rows_and_one_row(con, count):
    rows = table()[:count]
    result = dedupsql.dedup(rows, con, id="id", such_that="sum(paid) = 1")
    assert column(result.rows, "group_ok") == [True] * count
    assert len(result.golden()) == len(dedupsql.link(rows, rows, con, id="id")) == count
    assert len(dedupsql.reconcile([rows, rows], con, match="name", total="paid").entities) == count


def test_long_ids_come_back_intact(con):
    ids = ["x" * 299 + end for end in "abc"]
    result = dedupsql.dedup(table(id=ids), con, id="id", match="name")
    assert column(result.rows, "id") == ids
    assert result.edges.select("id_a, id_b").fetchall()[0] == (ids[0], ids[1])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (table(id=[1, 2, 2]), '"id" holds "2" 2 times'),
        (table(id=[1, None, 2]), '"id" is NULL in row 2'),
        (table(paid=[float("nan"), float("inf"), 1]), '"paid", row 2: inf is no amount'),
        (pa.table({}), "at least one column"),
        (pd.DataFrame(), "at least one column"),
        (pd.DataFrame({"id": pd.period_range("2024", periods=3, freq="M")}), "cannot read this source .*period"),
    ],
)
def test_refusals(con, source, message):
    with pytest.raises(DedupError, match=message):
        dedupsql.dedup(source, con, id="id", such_that="sum(paid) = 3")


def test_sql_needs_no_optimizer(con):
    con.from_arrow(table()).create("t")
    con.execute("PRAGMA disable_optimizer; CREATE TABLE stored AS FROM dedup('t', match := 'name')")
    assert column(con.sql("FROM dedup_golden('stored')"), "name") == NAMES[1:]


def test_the_connection_is_left_as_it_was_found(con):
    con.begin()
    con.from_arrow(table()).create("t")
    state = """
        SELECT (SELECT list((name, value) ORDER BY name) FROM duckdb_settings()),
               (SELECT list(table_name) FROM information_schema.tables), txid_current()"""
    before = con.sql(state).fetchall()
    result = dedupsql.dedup("t", con, id="id", such_that="sum(paid) = 3")
    ledgers = dedupsql.reconcile(["t", "t"], con, match="name", total="paid")
    for rows in (result.golden(), result.explain(1, 2), ledgers.transactions, dedupsql.link("t", "t", con)):
        assert rows.fetchall()
    with pytest.raises(DedupError):
        dedupsql.dedup(pd.DataFrame(), con)
    assert con.sql(state).fetchall() == before


@pytest.mark.parametrize("extension", ["parquet", "json", "csv", "xlsx", "xml"])
def test_rare_types_reach_every_format(shell, extension):
    key = UUID(int=2**127 + 7)
    with duckdb.connect("odd.duckdb") as con:
        con.execute(f"""
            CREATE TABLE t AS SELECT '{key}'::UUID AS id, '{{"a":1}}'::JSON AS doc, INTERVAL 1 DAY AS span,
                'infinity'::DATE AS never, '\\xFF'::BLOB AS blob, union_value(n := 1) AS either""")
    shell("run", "odd.duckdb", "--table", "t", "-o", output := f"out.{extension}")
    printed = shell("sql", f"SELECT id, span, never, blob FROM dedup('{output}', prefix := 'again_')").stdout
    assert printed == f"id,span,never,blob\n{key},1 day,infinity,\\xFF\n"
    if extension == "parquet":
        assert list(map(str, duckdb.read_parquet(output).types[:2])) == ["UUID", "JSON"]
    if extension == "json":
        assert '"doc":{"a":1}' in Path(output).read_text()


def test_huge_tables_under_a_cap_on_memory_and_time():
    """Work in the square of any of these sizes would pass a cap. The time allows for a first run's compiling."""
    script = """if True:
        import random, resource, string, pyarrow as pa, dedupsql
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
        rng = random.Random(1)
        words = ["".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(100_000)]
        children = [{"title": word} for word in words[:10_000]]
        for values in (
            ["Ann Lee"] * 100_000,
            [f"{word} Holdings" for word in words[:30_000]],
            [" ".join(words), " ".join(words[1:]), *words[-8:]],
            [children, children[1:], *([{"title": word}] for word in words[-8:])],
        ):
            print(dedupsql.dedup(pa.table({"value": values})).summary.groups)
        try:
            dedupsql.dedup(pa.table({"value": words}), model="xmldup")
        except dedupsql.DedupError as error:
            print(error)"""
    *groups, refusal = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    identical, sharing_a_word, long_cells, many_children = map(int, groups)
    assert (identical, long_cells, many_children) == (1, 9, 9)
    assert sharing_a_word > 29_900
    assert "the limit is 200,000,000" in refusal


@pytest.mark.parametrize("days", [[], [None, " "]])
@pytest.mark.parametrize(
    "such_that",
    ["date_diff('day', min(day), max(day)) < 5", "max(day) < min(day) + INTERVAL 5 DAY", "max(year(day)) > sum(n)"],
)
def test_a_column_of_dates_that_holds_none_yet(days, such_that):
    names, days = pa.array(["Ann Lee"] * len(days), pa.string()), pa.array(days, pa.string())
    result = dedupsql.dedup(pa.table({"name": names, "day": days, "n": days}), match="name", such_that=such_that)
    assert result.rows.select("group_id, group_ok").fetchall() == [(1, False)] * len(days)
