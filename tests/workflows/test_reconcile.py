import json
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dedupsql
from dedupsql import DedupError

FILES = ["examples/billing.csv", "examples/shipping.csv"]
OPTIONS = {"match": "custname=client", "total": "totalprice=amount"}
COMMAND = ["reconcile", *FILES, "--match", "custname=client", "--total", "totalprice=amount"]
ARGUMENTS = f"{FILES}, match := ['custname=client'], total := 'totalprice=amount'"
NAMES = ["Harbour Lights Limited", "Harbour Lights Ltd", "Okafor Dental", "unknown", "a|b", "", " ", None]


def ledger(*rows):
    return pa.table(
        {"name": pa.array([name for name, _ in rows], pa.string()), "amount": [amount for _, amount in rows]}
    )


def statuses(*ledgers, **options):
    entities = dedupsql.reconcile(ledgers, **{"match": "name", "total": "amount"} | options).entities
    return {name: rest for name, *rest in entities.select("name, difference, status").fetchall()}


def test_the_three_interfaces_agree(con, shell):
    result = dedupsql.reconcile(FILES, con, **OPTIONS)
    entities = result.entities.select("custname, len(spellings), difference, status").fetchall()
    assert entities[-1] == (None, 1, Decimal("12.50"), "only in one source")
    assert entities[:3] == [
        ("Harbour Lights Limited", 2, 0, "balanced after merging"),
        ("Juniper Print Works", 1, Decimal("38.90"), "differs"),
        ("Northfield Bakery", 1, 0, "balanced"),
    ]
    shell(*COMMAND, "-o", "e.parquet", "--transactions", "t.parquet", "--summary", "s.json", "--report", "r.html")
    for relation, function, file in (result.entities, "", "e"), (result.transactions, "_transactions", "t"):
        assert con.sql(f"FROM dedup_reconcile{function}({ARGUMENTS})").fetchall() == relation.fetchall()
        assert con.sql(f"FROM '{file}.parquet'").fetchall() == relation.fetchall()
    [(summary,)] = con.sql(f"FROM dedup_reconcile_summary({ARGUMENTS})").fetchall()
    assert json.loads(summary) == json.loads(Path("s.json").read_text()) == result.summary
    assert [source["total"] for source in result.summary["sources"]] == ["4469.94", "4418.54"]
    assert "Juniper Print Works" in Path("r.html").read_text()


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from(NAMES), st.integers(-(10**12), 10**12)), max_size=8), min_size=2, max_size=3
    )
)
def test_no_money_and_no_transaction_is_lost(books):
    forms = [
        lambda cents: cents / 100,
        lambda cents: f"{Decimal(cents) / 100:,.2f}",
        lambda cents: Decimal(cents) / 100,
    ]
    ledgers = [ledger(*((name, form(cents)) for name, cents in rows)) for rows, form in zip(books, forms, strict=False)]
    result = dedupsql.reconcile(ledgers, match="name", total="amount")
    booked = result.transactions.select("name, group_source, group_id").fetchall()
    expected = defaultdict(Decimal)
    for (name, cents), (returned, source, entity) in zip((row for rows in books for row in rows), booked, strict=True):
        assert returned == name
        expected[entity, f"{source}_total"] += Decimal(cents) / 100
    found = {
        (entity["group_id"], column): total
        for entity in result.entities.to_arrow_table().to_pylist()
        for column, total in entity.items()
        if column.endswith("_total") and total
    }
    assert found == {key: total for key, total in expected.items() if total}


def test_tolerances_hold_up_to_their_limit():
    one, other = ledger(("Ada", "100.00"), ("Kurt", "1000.00")), ledger(("Ada", "99.95"), ("Kurt", "990.00"))
    for options, expected in [
        ({"tolerance": 0.04}, ["differs", "differs"]),
        ({"tolerance": 0.05}, ["balanced", "differs"]),
        ({"relative_tolerance": 0.01}, ["balanced", "balanced"]),
        ({"relative_tolerance": 0.0001, "tolerance": 0.05}, ["balanced", "differs"]),
    ]:
        assert [status for _, status in statuses(one, other, **options).values()] == expected


def test_counts_and_three_ledgers():
    one, two = ledger(("Ada", 2), ("Kurt", 1)), ledger(("Ada", 1), ("Ada", 1), ("Kurt", 7))
    assert statuses(one, two, total=None, count=True) == {"Ada": [-1, "differs"], "Kurt": [0, "balanced"]}
    assert statuses(one, two, total="amount=*") == {"Ada": [0, "balanced"], "Kurt": [0, "balanced"]}
    assert statuses(one, two, one) == {"Ada": [0, "balanced"], "Kurt": [6, "differs"]}


def test_floats_stand_for_their_decimals(con):
    con.execute("CREATE TABLE a AS SELECT 'Ada' AS name, unnest([0.1, 0.2, 1e9])::DOUBLE AS amount")
    con.execute("CREATE TABLE b AS SELECT 'Ada' AS name, 1000000000.31 AS amount")
    found = con.sql(
        "SELECT a_total, difference, status FROM dedup_reconcile(['a', 'b'], match := 'name', total := 'amount')"
    )
    assert found.fetchall() == [(Decimal("1000000000.30"), Decimal("-0.01"), "differs")]


def test_differences_fail_only_on_request(shell):
    shell(*COMMAND, "--fail-on-difference", "-o", "out.csv", status=1)
    assert Path("out.csv").exists()
    shell(*COMMAND, "--fail-on-difference", "--tolerance", "40")


def test_spellings_are_ids_for_reviews_and_later_runs(con, shell):
    shell(*COMMAND, "--spellings", "spellings.csv")
    Path("review.csv").write_text(
        "verdict,set_id,id\ndifferent,1,Harbour Lights Ltd\ndifferent,1,Harbour Lights Limited\n"
    )
    shell(
        *COMMAND, "--review", "review.csv", "--previous", "spellings.csv", "--spellings", "spellings.csv", "-o", "e.csv"
    )
    ids = dict(con.sql("SELECT custname, group_id FROM 'e.csv'").fetchall())
    assert sorted([ids["Harbour Lights Limited"], ids["Harbour Lights Ltd"]]) == [1, 8]
    assert ids["Juniper Print Works"] == 2


def test_earlier_entities_keep_their_ids(con, shell):
    con.execute(f"CREATE TABLE entities AS FROM dedup_reconcile({ARGUMENTS})")
    shell(*COMMAND, "-o", "entities.csv")
    earlier = con.sql("SELECT group_id, custname FROM entities").fetchall()
    with Path("examples/billing.csv").open("a") as ledger:
        ledger.write("B-900,Aardvark Tyres,5.00\n")
    for previous in ("entities", "entities.csv"):
        found = con.sql(f"SELECT group_id, custname FROM dedup_reconcile({ARGUMENTS}, previous := '{previous}')")
        assert found.fetchall() == [*earlier, (8, "Aardvark Tyres")]
    Path("edited.csv").write_text("group_id,spellings\n1,Harbour\n")
    assert "is not a list" in shell(*COMMAND, "--previous", "edited.csv", status=2).stderr


def test_tables_of_a_database_from_the_shell(shell):
    with duckdb.connect("books.duckdb") as con:
        con.execute(f"CREATE TABLE sold AS FROM '{FILES[0]}'; CREATE TABLE sent AS FROM '{FILES[1]}'")
    printed = shell("reconcile", "books.duckdb", "--table", "sold", "--table", "sent", *COMMAND[3:]).stdout
    assert printed.startswith("group_id,custname,spellings,sold_total,sent_total,difference,status\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--match", "custname", "--count"], 'in shipping: there is no column "custname"'),
        (["--match", "a=b=c", "--count"], "3 names for 2 sources"),
        ([*COMMAND[3:], "--count"], "in place of total"),
        (["--count"], "match: name the column"),
        (
            ["--match", "custname=client", "--total", "invoice=amount"],
            'billing: "invoice", row 1: "B-101" is no amount',
        ),
        ([*COMMAND[3:], "--tolerance", "-1"], "no tolerance"),
        ([*COMMAND[3:], "--transactions", FILES[1]], "overwrite an input"),
        ([*COMMAND[3:], "--transactions", "x.csv", "-o", "x.csv"], "two outputs"),
    ],
)
def test_bad_input(shell, words, message):
    assert message in shell("reconcile", *FILES, *words, status=2).stderr


def test_a_report_never_replaces_a_ledger(folder):
    with pytest.raises(DedupError, match="overwrite an input"):
        dedupsql.reconcile(FILES, **OPTIONS).report(FILES[1])
