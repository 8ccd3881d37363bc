from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import dedupsql
from dedupsql import DedupError

COLUMNS = {"id": [7, 8, 9], "name": ["Ada Lovelace", "Kurt Godel", "Ada Lovelace"], "a": ["0.10", "1", "0.20"]}
OPTIONS = {"id": "id", "such_that": "sum(a) = 0.3"}
SAVED = ["out_edges", "out_groups", "out_model", "out_rows"]


@pytest.fixture
def con():
    with duckdb.connect() as con:
        con.from_arrow(pa.table(COLUMNS)).create("people")
        yield con


def tables(con):
    return [name for (name,) in con.sql("SELECT table_name FROM information_schema.tables ORDER BY 1").fetchall()]


def test_sources(con, folder):
    con.table("people").write_csv("people.csv")
    for source in (pa.table(COLUMNS), pd.DataFrame(COLUMNS), con.table("people"), "people.csv", Path("people.csv")):
        assert dedupsql.dedup(source, **OPTIONS).rows["group_id"].fetchall() == [(1,), (2,), (1,)]


@pytest.mark.parametrize(("source", "message"), [("peple", 'Did you mean "people"'), ([1], "A list is no source")])
def test_bad_sources(con, source, message):
    with pytest.raises(DedupError, match=message):
        dedupsql.dedup(source, con)


def test_a_relation_of_another_database_is_refused(con):
    with pytest.raises(DedupError, match="another database"):
        dedupsql.dedup(con.table("people"), duckdb.connect())


def test_threads_need_no_connection():
    def groups(_):
        return dedupsql.dedup(pd.DataFrame(COLUMNS), **OPTIONS).rows["group_id"].fetchall()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(groups, range(4))) == [[(1,), (2,), (1,)]] * 4


def test_a_result_is_a_snapshot_and_leaves_nothing_behind(con):
    settings = con.sql("FROM duckdb_settings()").fetchall()
    result = dedupsql.dedup("people", con, **OPTIONS)
    con.execute("DROP TABLE people")
    assert result.rows.select("id, group_id").fetchall() == [(7, 1), (8, 2), (9, 1)]
    assert result.groups.fetchall() == [(1, 2, 1.0, True, Decimal("0.3")), (2, 1, None, False, 1)]
    assert result.edges.limit(1).fetchall() == [(7, 9, 1.0)]
    assert (result.summary.rows, result.summary.groups, result.summary.broken_groups) == (3, 2, 1)
    assert (tables(con), con.sql("FROM duckdb_settings()").fetchall()) == ([], settings)


def test_children_are_compared_but_not_returned(con):
    children = pd.DataFrame({"owner": [7, 8, 9], "pet": ["Bartholomew", "Bartholomew", "Zigzag"]})
    con.from_df(children).create("pets")
    for child, path in (("pets:owner", "pets/pet"), ((children, "owner"), "owner_rows/pet")):
        rows = dedupsql.dedup("people", con, id="id", children=[child], match=path).rows
        assert rows.columns == [*COLUMNS, "group_id", "group_size", "group_score"]
        assert rows["group_id"].fetchall() == [(1,), (1,), (2,)]


def test_save_replaces_only_when_told_and_never_in_part(con):
    result = dedupsql.dedup("people", con, **OPTIONS)
    con.execute("CREATE TABLE OUT_model AS SELECT 1")
    with pytest.raises(DedupError, match="replace=True"):
        result.save("out")
    assert tables(con) == ["OUT_model", "people"]
    result.save("out", replace=True)
    assert tables(con) == [*SAVED, "people"]
    assert con.table("out_rows").fetchall() == result.rows.fetchall()
    assert con.sql("SELECT format, id_column, highest_group_id FROM out_model").fetchall() == [(1, "id", 2)]


@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_save_that_fails_midway_is_undone(con, in_transaction):
    con.execute("CREATE TABLE out_rows AS SELECT 1; CREATE TABLE out_model (k INT PRIMARY KEY)")
    con.execute("CREATE TABLE needs_it (k INT REFERENCES out_model (k))")
    if in_transaction:
        con.begin()
    with pytest.raises(DedupError, match="needs_it"):
        dedupsql.dedup("people", con, **OPTIONS).save("out", replace=True)
    if in_transaction:
        con.commit()
    assert con.table("out_rows").fetchall() == [(1,)]
    assert tables(con) == ["needs_it", "out_model", "out_rows", "people"]


def test_save_joins_an_open_transaction(con):
    con.execute("BEGIN; CREATE SCHEMA s")
    result = dedupsql.dedup("people", con, **OPTIONS)
    result.save("s.out")
    with pytest.raises(DedupError, match="already exists"):
        result.save("s.out")
    assert tables(con) == [*SAVED, "people"]
    con.rollback()
    assert tables(con) == ["people"]


def test_a_saved_model_gives_the_same_edges(con, folder):
    result = dedupsql.dedup("people", con, **OPTIONS)
    result.save_model("model.toml")
    for model in ("model.toml", result.model):
        assert dedupsql.pairs("people", con, model=model, **OPTIONS).fetchall() == result.edges.fetchall()


def test_xml_tables(folder):
    objects, nodes = dedupsql.read_xml("examples/films.xml")
    assert objects["id"].fetchall() == [("f1",), ("f2",), ("f3",)]
    assert nodes.filter("path = 'cast/actor'").count("*").fetchall() == [(6,)]


@pytest.mark.parametrize(("figure", "groups"), [(1, [1, 1]), (2, [1, 2]), (3, [1, 1, 2, 2, 2])])
def test_the_papers_figures(folder, figure, groups):
    result = dedupsql.dedup(f"examples/paper/figure{figure}.csv", such_that="sum(fees_stored) = sum(fees_derived)")
    assert [group for (group,) in result.rows["group_id"].fetchall()] == groups
