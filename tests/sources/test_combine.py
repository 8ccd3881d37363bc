import duckdb
import pytest
import sqlglot

from dedupsql.aggregates import aggregate_names, is_aggregate
from dedupsql.errors import DedupError
from dedupsql.sources.combine import combine

TABLES = """
CREATE TABLE bills AS FROM (VALUES ('Ann', 'x', 1), ('Ann', 'y', 2), ('Bob', 'x', 4), (NULL, 'x', 8)) t(name, city, n);
CREATE TABLE ships AS FROM (VALUES ('Ann', 'x', 3), ('Cy', 'x', 5), (NULL, 'x', 7)) t(client, city, n);
"""
BILLED = "SELECT name, sum(n) AS billed FROM bills GROUP BY ALL"
SHIPPED = "SELECT client AS name, sum(n) AS shipped FROM ships GROUP BY ALL"
ROWS = [("Ann", 3, 3), ("Bob", 4, 0), ("Cy", 0, 5), (None, 8, 7)]


@pytest.fixture
def con():
    with duckdb.connect() as con:
        yield con.execute(TABLES)


def combined(con, *queries):
    combine(con, "all names", *queries)
    return con.sql('FROM "all names"').fetchall()


@pytest.mark.parametrize(
    "shipped",
    [SHIPPED, "SELECT fsum(n) AS shipped, client FROM ships; -- no GROUP BY", "(FROM ships SELECT client, sum(n))"],
)
def test_no_name_is_lost(con, shipped):
    assert combined(con, BILLED, shipped) == ROWS


def test_only_sums_and_counts_become_zero(con):
    totals = "count(*) FILTER (n > 0), round(sum(n) / 2), sum(n) - count(n), max(n), sum(n) / count(n), product(n)"
    assert combined(con, BILLED, f"SELECT client, {totals} FROM ships")[1] == ("Bob", 4, 0, 0, 0, None, None, None)


def test_several_keys_pair_up_by_name(con):
    rows = combined(con, "SELECT name, city, sum(n) AS a FROM bills", "SELECT CITY, client, sum(n) AS b FROM ships")
    assert rows[:2] == [("Ann", "x", 1, 3), ("Ann", "y", 2, 0)]


def test_a_query_may_only_add_names(con):
    assert combined(con, BILLED, SHIPPED, "SELECT unnest(['Al', 'Al']) AS name")[:2] == [("Al", 0, 0), ("Ann", 3, 3)]


def test_a_filtered_outer_join_keeps_its_keys(con):
    con.execute("CREATE TABLE authors AS SELECT unnest(['Ann', 'Bob', 'Di', 'Ed']) AS name")
    counted = (
        "SELECT A.name, count(P.n) AS {0} FROM authors A LEFT JOIN {0} P ON A.name = P.{1} "
        "WHERE P.city = 'y' AND A.name <> 'Ed' GROUP BY A.name"
    )
    rows = combined(con, counted.format("bills", "name"), counted.format("ships", "client"))
    assert rows == [("Ann", 1, 0), ("Bob", 0, 0), ("Di", 0, 0)]


def test_the_view_follows_its_tables_and_replaces_only_its_own_kind(con):
    con.execute("CREATE SCHEMA s; CREATE VIEW mine AS SELECT 1")
    for _ in range(2):
        combine(con, "s.both", BILLED, SHIPPED)
    con.execute("DELETE FROM ships WHERE client = 'Cy'")
    assert con.sql('FROM s."both"').fetchall() == [row for row in ROWS if row[0] != "Cy"]
    for name in ("mine", "bills"):
        with pytest.raises(DedupError, match="already exists"):
            combine(con, name, BILLED, SHIPPED)


def test_read_only_database(tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as con:
        con.execute(TABLES)
    with duckdb.connect(tmp_path / "a.duckdb", read_only=True) as con:
        assert combined(con, BILLED, SHIPPED) == combined(con, BILLED, SHIPPED) == ROWS


def test_several_rows_for_a_key_are_not_dropped(con):
    with pytest.raises(duckdb.Error, match="query 2 has several rows for one key"):
        combined(con, SHIPPED, "SELECT name, max(n) FROM bills GROUP BY name, city")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (BILLED, 'called "billed" too'),
        ("SELECT client, city, sum(n) FROM ships", r"keys are \(client, city\)"),
        ("SELECT sum(n) FROM ships", "no key"),
        ("FROM ships", "lists its columns"),
        (f"{SHIPPED}; DROP TABLE ships", "one SELECT"),
        ("SELECT client, sum(n FROM ships", "Correct the SQL"),
        ("SELECT client, sum(m) FROM ships", '"m" not found'),
    ],
)
def test_refusals(con, query, message):
    with pytest.raises(DedupError, match=f"query 2: .*{message}"):
        combine(con, "v", BILLED, query)


def test_aggregates_that_sqlglot_does_not_know():
    assert {"sum", "fsum", "geomean"} <= aggregate_names()
    calls = {"entropy(x)": True, "list(x)": True, "MEAN(x)": True, "upper(x)": False, "x": False}
    assert {call: is_aggregate(sqlglot.parse_one(call, read="duckdb")) for call in calls} == calls
