import datetime
from decimal import Decimal

import pytest

import dedupsql

CONSTRAINT = "sum(billed) = sum(shipped)"


@pytest.fixture
def stored(con):
    con.execute("""
        CREATE TABLE stored AS FROM (VALUES
            (1, 'Ann Lee',  'n/a',   NULL,  DATE '2020-01-02', 600.00, 0.00,   7, true),
            (1, 'A. Lee',   'n/a',   true,  DATE '2020-01-01', 700.00, 500.00, 7, true),
            (1, 'A. Lee',   '555-1', false, NULL,              0.00,   800.00, 9, true),
            (2, 'Bo Kim',   ' ',     NULL,  NULL,              5.00,   1.00,   1, false),
            (2, 'Bob Kim',  NULL,    NULL,  NULL,              NULL,   1.00,   2, false),
            (5, 'Unknown',  '',      true,  NULL,              3.00,   3.00,   4, true)
        ) v(group_id, name, "the phone", active, since, billed, shipped, floor, group_ok)""")
    return con


def test_values_and_sums_whatever_the_order(stored):
    expected = [
        (1, "A. Lee", "555-1", False, datetime.date(2020, 1, 1), 1300, 1300, 7, True),
        (2, "Bob Kim", None, None, None, 5, 2, 1, False),
        (5, "Unknown", None, True, None, 3, 3, 4, True),
    ]
    for order in ("name", "name DESC"):
        query = f"WITH shuffled AS (FROM stored ORDER BY {order}) FROM dedup_golden('shuffled')"
        assert stored.sql(query).fetchall() == expected
    assert dedupsql.golden("stored", stored).fetchall() == expected


def test_own_aggregates(stored):
    asked = "aggregate := ['since=max', 'names=list(DISTINCT name ORDER BY name)', 'n=count(*)'], sum := 'floor'"
    found = stored.sql(f"SELECT since, names, n, floor, billed FROM dedup_golden('stored', {asked}) LIMIT 1")
    assert found.fetchall() == [(datetime.date(2020, 1, 2), ["A. Lee", "Ann Lee"], 3, 23, 0)]


def test_a_constraint_that_the_rows_do_not_show(stored, caplog):
    stored.execute("UPDATE stored SET group_ok = true")
    assert dedupsql.golden("stored", stored).select("shipped").fetchall()[1] == (1,)
    assert "Set sum or such_that" in caplog.text
    told = dedupsql.golden("stored", stored, such_that="abs(sum(billed - shipped)) < sum(floor * floor)")
    assert told.select("shipped, floor").fetchall()[1] == (2, 1)


def test_a_saved_result_knows_its_constraint(con, folder):
    result = dedupsql.dedup("examples/customers.csv", con, id="id", such_that="abs(sum(billed) - sum(shipped)) < 50")
    result.save("kept")
    expected = result.golden().fetchall()
    assert expected[0][2:5] == ("Harbour Lights Limited", "1250.00", "1250.00")
    for name in ("kept", "kept_rows", "main.kept"):
        assert con.sql(f"FROM dedup_golden('{name}')").fetchall() == expected


def test_files_are_read_as_amounts(shell, con):
    shell("run", "examples/customers.csv", "--id", "id", "--such-that", CONSTRAINT, "-o", "groups.csv")
    shell(
        "golden",
        "groups.csv",
        "--aggregate",
        "most=max(shipped)",
        "--aggregate",
        "net=sum(billed) - sum(shipped)",
        "-o",
        "g.parquet",
    )
    assert con.sql("SELECT shipped, most, net FROM 'g.parquet'").fetchall()[4] == ("20.00", "20.00", Decimal("38.90"))
    assert 'no column "group_id"' in shell("golden", "examples/customers.csv", status=2).stderr
    assert 'no column "nam"' in shell("golden", "groups.csv", "--aggregate", "n=max(nam)", status=2).stderr


def test_other_types_come_back(con):
    values = "[1, 2] AS list, {'is': true} AS struct, uuid() AS uuid, 'x'::BLOB AS blob, INTERVAL 1 DAY AS span"
    con.execute(f"CREATE TABLE t AS SELECT 1 AS group_id, {values}, 1.5::DOUBLE AS number")
    con.execute("CREATE TABLE stored AS FROM t UNION ALL SELECT t.* REPLACE ('nan'::DOUBLE AS number) FROM t, range(2)")
    found = con.sql("FROM dedup_golden('stored')")
    assert found.fetchall() == con.sql("FROM t").fetchall()


def test_no_rows(stored):
    stored.execute("DELETE FROM stored")
    assert stored.sql("FROM dedup_golden('stored', aggregate := 'n=count(*)')").fetchall() == []


def test_dedup_groups_sums_exactly(con):
    con.execute("CREATE TABLE t AS SELECT 'Ada Lovelace' AS name, 12345678901234567.89 AS a, '0.10' AS b FROM range(3)")
    found = con.sql("""SELECT "sum(a)", "sum(b)" FROM dedup_groups('t', such_that := 'sum(a) > sum(b)')""")
    assert found.fetchall() == [(Decimal("37037036703703703.67"), Decimal("0.30"))]


def test_a_constraint_may_name_child_tables_that_are_not_stored(con):
    con.execute("""
        CREATE TABLE orders AS FROM (VALUES (1, 'Ann Lee', 4), (2, 'Ann Lee', 6)) t(id, name, billed);
        CREATE TABLE lines AS FROM (VALUES (1, 5), (2, 5)) t(order_id, price)""")
    such_that = 'sum("lines/price") = sum(BILLED)'
    result = dedupsql.dedup("orders", con, id="id", children="lines:order_id", such_that=such_that)
    assert result.golden().select("name, billed").fetchall() == [("Ann Lee", 10)]
