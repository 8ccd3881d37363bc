import runpy

import duckdb
import pytest


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("parks_members", '"Ellison, Margaret; Margaret Ellison; Margret Ellison",95.00,true'),
        ("parks_members", "Priya Ramesh,25.00,true"),
        ("billing_shipping", "Harbour Lights Limited,1250.00,1250.00,0.00,balanced after merging"),
        ("films", "f3,1"),
    ],
)
def test_scripts(shell, script, line):
    assert line in shell("sql", "-f", f"examples/{script}.sql").stdout.splitlines()


def test_authors(folder, capsys):
    runpy.run_path("examples/authors.py")
    assert capsys.readouterr().out == "Ingrid Halvorsen 2\nMontoya, Rafael 1\nWei Chen 1\nWendy Cheng 1\n"


def test_nightly(shell):
    shell("sql", "w.duckdb", "CREATE TABLE customers AS FROM 'examples/customers.csv'")
    shell("sql", "w.duckdb", "-f", "examples/nightly.sql")
    shell("sql", "w.duckdb", "INSERT INTO customers VALUES (10, 'Juniper Print Works Ltd', 0, 38.90)")
    shell("sql", "w.duckdb", "-f", "examples/nightly.sql")
    shell("sql", "w.duckdb", "INSERT INTO customers VALUES (10, 'An id that is taken', 0, 0)")
    shell("sql", "w.duckdb", "-f", "examples/nightly.sql", status=2)
    with duckdb.connect("w.duckdb") as con:
        assert con.sql("FROM customer_changes").fetchall() == [("grown", None, 5, 1)]
        assert con.sql("SELECT shipped, group_ok FROM golden_customers WHERE group_id = 5").fetchall() == [(58.9, True)]
