import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import dedupsql
from dedupsql import pipeline, progress
from dedupsql.interfaces import sql_runs

PEOPLE = "FROM (VALUES (7, 'Ada Lovelace', 5, 0), (8, 'Kurt Godel', 1, 2), (9, 'Ada Lovelace', 0, 5)) v(id, name, a, b)"
GROUPS = [(1,), (2,), (1,)]


def groups(con, source="people", before=""):
    return con.sql(f"{before} SELECT group_id FROM dedup('{source}', match := ['name'])").fetchall()


@pytest.fixture
def con(con):
    con.execute(f"CREATE TABLE people AS {PEOPLE}")
    return con


def test_sources(con):
    con.execute('CREATE SCHEMA s; CREATE VIEW s."it\'s" AS FROM people; CREATE TEMP TABLE t AS FROM people')
    frame = pd.DataFrame({"name": ["Ada Lovelace", "Kurt Godel", "Ada Lovelace"]})
    con.register("frame", frame)
    assert groups(con, "s.\"it''s\"") == groups(con, "t") == groups(con, "frame") == GROUPS
    assert groups(con, before="WITH people AS (FROM main.people WHERE id <> 8)") == [(1,), (1,)]


def test_no_rows(con):
    assert groups(con, "nobody", "WITH nobody AS (FROM people LIMIT 0)") == []


def test_uncommitted_rows_are_seen_and_stay_uncommitted(con):
    con.execute("BEGIN; INSERT INTO people VALUES (10, 'Kurt Godel', 0, 0)")
    assert groups(con) == [*GROUPS, (2,)]
    con.rollback()
    assert groups(con) == GROUPS


def test_source_options_may_be_ctes_and_files(con, folder):
    Path("apart.csv").write_text("set_id,id\n1,7\n1,9\n")
    query = """WITH known AS (SELECT 1 AS set_id, unnest([7, 8]) AS id)
               SELECT group_id FROM dedup('people', id := 'id', match := 'name',
                                          same := 'known', different := 'apart.csv')"""
    assert con.sql(query).fetchall() == [(1,), (1,), (2,)]


def test_a_file_goes_through_our_reader_and_is_read_again_when_it_changes(con, folder):
    query = "SELECT code, group_id FROM dedup('x.csv', match := 'name')"
    Path("x.csv").write_text("name;code\nAda;01234\n")
    assert con.sql(query).fetchall() == [("01234", 1)]
    Path("x.csv").write_text("name;code\nAda;12E3\nAda;NO\n")
    assert con.sql(query).fetchall() == [("12E3", 1), ("NO", 1)]


@pytest.mark.parametrize("arguments", ["'examples/customers.csv'", "'people', model := 'examples/xmldup/cora.toml'"])
def test_files_are_refused_without_external_access(con, folder, arguments):
    con.execute("SET enable_external_access = false")
    with pytest.raises(duckdb.Error, match="enable_external_access"):
        con.sql(f"FROM dedup({arguments})").fetchall()


def test_groups_pairs_and_model(con):
    options = "id := 'id', such_that := 'sum(a) = sum(b) AND count(*) < max(a)'"
    found = con.sql(f"FROM dedup_groups('people', {options})")
    assert found.columns[4:] == ["sum(a)", "sum(b)", "count(*)", "max(a)"]
    assert found.fetchall() == [(1, 2, 1.0, True, 5, 5, 2, 5), (2, 1, None, False, 1, 2, 1, 1)]
    assert con.sql(f"FROM dedup_pairs('people', {options}) LIMIT 1").fetchall() == [(7, 9, 1.0)]
    assert con.sql("FROM dedup_pairs('people', match := 'name') LIMIT 1").fetchall() == [(1, 3, 1.0)]
    assert 'path = "name"' in con.sql(f"FROM dedup_model('people', {options})").fetchall()[0][0]


def test_struct_fields_in_a_constraint(con):
    query = """WITH nested AS (SELECT name, {'a': a, 'b': b} AS paid FROM people)
               SELECT group_ok FROM dedup('nested', such_that := 'sum(paid.a) = sum("paid/b")')"""
    assert con.sql(query).fetchall() == [(True,), (False,), (True,)]


def test_edited_xml_nodes_are_a_source(con, folder):
    con.execute("CREATE TABLE nodes AS FROM dedup_xml('examples/films.xml')")
    con.execute("DELETE FROM nodes WHERE path LIKE 'cast%'")
    con.execute("UPDATE nodes SET value = 'Nine Winters North' WHERE path = 'title' AND object = 1")
    found = con.sql("SELECT value, group_id FROM dedup('nodes', id := 'id') WHERE path = '@id'")
    assert found.fetchall() == [("f1", 1), ("f2", 1), ("f3", 2)]
    assert con.sql("FROM dedup_pairs('nodes', id := 'id') LIMIT 1").fetchall() == [("f1", "f2", 1.0)]


def test_two_calls_side_by_side_and_one_inside_another(con):
    both = "FROM dedup('people', match := 'name') a JOIN dedup('people', match := 'name', within := 'a') b USING (id)"
    assert con.sql(f"SELECT a.group_id, b.group_id {both} ORDER BY id").fetchall() == [(1, 1), (2, 2), (1, 3)]
    inner = "WITH once AS (FROM dedup('people', match := 'name', prefix := 'first_'))"
    assert groups(con, "once", inner) == GROUPS


def test_a_prepared_statement_runs_again(con):
    con.execute("PREPARE again AS SELECT max(group_size) FROM dedup('people', match := 'name')")
    assert con.execute("EXECUTE again").fetchall() == [(2,)]
    con.execute("INSERT INTO people FROM people")
    assert con.execute("EXECUTE again").fetchall() == [(4,)]


def test_register_twice_after_a_rollback_and_on_cursors():
    con = duckdb.connect()
    con.execute(f"CREATE TABLE people AS {PEOPLE}; BEGIN")
    dedupsql.register(con)
    con.rollback()
    first = con.cursor()
    for connection in (first, con, con):
        dedupsql.register(connection)
    first.close()
    del first
    gc.collect()
    assert groups(con) == GROUPS


def test_threads(con):
    def on_a_cursor(_):
        with con.cursor() as cursor:
            dedupsql.register(cursor)
            return groups(cursor), dedupsql.dedup("people", cursor, match="name").summary.groups

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(on_a_cursor, range(3))) == [(GROUPS, 2)] * 3


def test_threads_may_all_be_the_first_to_register():
    with duckdb.connect() as con, ThreadPoolExecutor(6) as pool:
        cursors = [con.cursor() for _ in range(6)]
        list(pool.map(dedupsql.register, cursors))
        assert [cursor.sql("SELECT similarity_exact('a', 'a')").fetchall() for cursor in cursors] == [[(1.0,)]] * 6


def test_a_read_only_database(tmp_path):
    with duckdb.connect(tmp_path / "x.duckdb") as con:
        con.execute(f"CREATE TABLE people AS {PEOPLE}")
    with duckdb.connect(tmp_path / "x.duckdb", read_only=True) as con:
        dedupsql.register(con)
        assert groups(con) == dedupsql.dedup("people", con, match="name").rows["group_id"].fetchall() == GROUPS


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("FROM dedup('people', threshold := 3)", "threshold: 3.0 is not between 0 and 1."),
        ("SELECT count(*) FROM dedup('people', id := 'idd')", 'id: there is no column "idd". Did you mean "id"?'),
        ("FROM dedup(NULL)", "dedup: null is no source. Give a table's or file's name in quotes."),
        ("SELECT dedup_similarity('edt', 'a', 'b')", 'there is no measure "edt". Did you mean "edit"?'),
    ],
)
def test_an_error_is_one_line(con, query, message):
    with pytest.raises(duckdb.Error) as error:
        con.sql(query).fetchall()
    assert str(error.value) == f"Invalid Input Error: {message}"


def test_the_rows_of_a_failed_query_are_forgotten(con):
    before = set(sql_runs._runs)
    with pytest.raises(duckdb.Error, match="boom"):
        con.sql("WITH bad AS (SELECT error('boom' || id) FROM people) FROM dedup('people', same := 'bad')").fetchall()
    assert groups(con) == GROUPS
    assert set(sql_runs._runs) <= before


def test_an_interrupt_ends_the_query_and_then_the_work(con, monkeypatch):
    stopped = threading.Event()

    def endless(rows, options):
        con.interrupt()
        try:
            while not stopped.wait(0.01):
                progress.report("working")
        finally:
            stopped.set()

    monkeypatch.setattr(pipeline, "run", endless)
    with pytest.raises(duckdb.InterruptException):
        groups(con)
    assert stopped.wait(30)
    monkeypatch.undo()
    assert groups(con) == GROUPS


def test_ctrl_c_reaches_a_query():
    script = """if True:
        import os, signal, time, duckdb, dedupsql
        from dedupsql import pipeline, progress
        from dedupsql.interfaces.interrupts import is_ctrl_c
        def endless(rows, options):
            time.sleep(0.02)
            os.kill(os.getpid(), signal.SIGINT)
            while not time.sleep(0.01):
                progress.report("working")
        pipeline.run = endless
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dedupsql.register(con := duckdb.connect())
        for _ in range(6):  # DuckDB's choice of thread varies
            try:
                con.sql("WITH t AS (SELECT 'a') FROM dedup('t')").fetchall()
            except Exception as error:
                print(is_ctrl_c(error))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "True\n" * 6


def test_measures(con):
    dedupsql.register_measure("same_length", lambda a, b: float(len(a) == len(b)))
    query = """SELECT dedup_similarity(measure, a, 'abcd')
               FROM (VALUES ('edit', 'abcx'), ('same_length', 'wxyz'), ('edit', NULL)) v(measure, a)"""
    assert con.sql(query).fetchall() == [(0.75,), (1.0,), (None,)]
    dedupsql.register(con)
    assert con.sql("SELECT similarity_same_length('a', 'bc'), similarity_number(3, 4)").fetchall() == [(0.0, 0.75)]
