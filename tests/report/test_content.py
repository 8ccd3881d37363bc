"""What the file holds, read without a browser."""

import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from lxml import html

import dedupsql
from dedupsql import pipeline
from dedupsql.options import Options
from dedupsql.report import notebook_summary, write_report

LEDGER = {
    "id": list("abcdefg"),
    "name": ["Acme", "Acme Ltd", "Bolt", "Bolt plc", "Crane", "Dray", "Dray & Co"],
    "billed": ["10.00", "0.00", "1500.25", "0.00", "7.00", "3.00", "0.00"],
    "shipped": ["0.00", "10.00", "0.00", "200.00", "2007.00", "0.00", "2.99"],
}
EDGES = [("a", "b", 0.9), ("c", "d", 0.6), ("f", "g", 0.75), ("a", "e", 0.45), ("b", "e", 0.3), ("c", "f", 0.1)]
BALANCED = {"id": "id", "such_that": "sum(billed) = sum(shipped)", "objective": "closure"}


def text_of(path, element_id):
    return " ".join(html.fromstring(path.read_text("utf-8")).get_element_by_id(element_id).text_content().split())


def cards(path, name):
    return json.loads(html.fromstring(path.read_text("utf-8")).get_element_by_id("data").text)["lists"][name]["cards"]


def test_groups_come_least_certain_first_under_the_ids_of_the_output(report):
    shown = [(card["groups"], card["ids"], card["score"]) for card in cards(report(LEDGER, EDGES, id="id"), "groups")]
    assert shown == [(["2"], ["c", "d"], 0.6), (["4"], ["f", "g"], 0.75), (["1"], ["a", "b"], 0.9)]


def test_a_near_miss_is_the_best_edge_between_groups_that_may_merge(report):
    assert [card["ids"] for card in cards(report(LEDGER, EDGES, id="id"), "near")] == [["a", "e"]]
    parted = pa.table({"set_id": [1, 1], "id": ["b", "e"]})
    assert cards(report(LEDGER, EDGES, id="id", different=parted), "near") == []


def test_differences_are_exact_and_come_largest_first(report):
    assert [card["checks"] for card in cards(report(LEDGER, EDGES, **BALANCED), "differences")] == [
        [{"holds": False, "sides": ["7.00", "2,007.00"], "difference": "-2,000.00"}],
        [{"holds": False, "sides": ["1,500.25", "200.00"], "difference": "1,300.25"}],
        [{"holds": False, "sides": ["3.00", "2.99"], "difference": "0.01"}],
    ]


@pytest.mark.parametrize(
    ("x", "y", "check"),
    [
        (0.1 + 0.2, 0.1, {"sides": ["0.3", "0.1"], "difference": "0.2"}),
        (5, None, {"sides": ["5", "no value"], "difference": "5"}),
        (Decimal(10**30 + 1), Decimal(10**30), {"sides": [f"{10**30 + 1:,}", f"{10**30:,}"], "difference": "1"}),
        (pa.scalar(2**31 - 1, pa.date32()), pa.scalar(0, pa.date32()), {"sides": ["infinity", "1970-01-01"]}),
        ("north", "south", {"sides": ["north", "south"]}),
    ],
)
def test_sides_of_every_kind(report, x, y, check):
    path = report({"name": ["Acme", "Bolt"], "x": [x, x], "y": [y, x]}, such_that="max(x) = max(y)")
    assert cards(path, "differences")[0]["checks"] == [{"holds": False, **check}]


def test_the_histogram_counts_edges_on_each_side_of_the_threshold(report):
    path = report(LEDGER, [*EDGES, ("a", "g", 0.0), ("d", "e", 0.61)], id="id", threshold=0.61)
    assert "4 below threshold 0.61 3 at or above" in text_of(path, "scores")
    assert "0.55 to 0.61: 1" in text_of(path, "scores")
    assert "no fields were weighed" in text_of(path, "weights")


@pytest.mark.parametrize(("threshold", "bar"), [(0, "0.95 to 1.00: 2"), (1, "1.00 to 1.00: 1")])
def test_thresholds_at_either_end(report, threshold, bar):
    assert bar in text_of(report(LEDGER, [("a", "b", 1.0), ("c", "d", 0.99)], id="id", threshold=threshold), "scores")


def test_values_of_every_type_are_shown(con, report):
    values = {
        "1.50::DECIMAL(9, 2)": "1.50",
        "DATE '2024-02-29'": "2024-02-29",
        "'\\xFF'::BLOB": "\\xFF",
        "MAP {'k': 1}": "k",
        "[[1], [2, 3]]": "1\n2\n3",
        "'x'::ENUM('x')": "x",
        "'00000000-0000-0000-0000-000000000001'::UUID": "00000000-0000-0000-0000-000000000001",
        "NULL": "",
    }
    con.execute("SET arrow_lossless_conversion = true")
    for value, shown in values.items():
        rows = con.sql(f"SELECT range AS id, {value} AS value FROM range(2)").to_arrow_table()
        assert cards(report(rows, [(0, 1, 0.9)], id="id"), "groups")[0]["cells"][0] == [shown, shown]


def test_nested_values_are_columns_by_path(report):
    cast = [[{"name": "Ana"}, {"name": "Bo"}], [{"name": str(number)} for number in range(25)]]
    (card,) = cards(report({"id": [1, 2], "cast": cast}, [(1, 2, 0.9)], id="id"), "groups")
    assert card["cells"] == [["Ana\nBo", "\n".join(map(str, range(20))) + "… (25 in all)"]]


def test_xml_nodes_are_shown_as_their_objects(folder):
    tables = dedupsql.read_xml("examples/films.xml")
    for name, table in tables._asdict().items():
        dedupsql.dedup(table).report(f"{name}.html")
    assert cards(folder / "nodes.html", "groups") == cards(folder / "objects.html", "groups") != []


def test_a_large_group_shows_its_loosest_rows(report):
    edges = [(0, row, 0.6 if row == 77 else 0.9) for row in range(1, 100)]
    (card,) = cards(report({"id": range(100), "name": ["x"] * 100}, edges, id="id"), "groups")
    assert (card["size"], len(card["ids"]), "77" in card["ids"]) == (100, 30, True)


@pytest.mark.parametrize(("count", "size", "width", "length"), [(60_000, 2, 1, 5), (900, 30, 45, 400)])
def test_the_file_stays_small_and_says_what_it_left_out(tmp_path, count, size, width, length):
    ids, path = np.arange(count), tmp_path / "report.html"
    rows = pa.table({"id": ids, **{f"c{number}": pa.repeat("<" * length, count) for number in range(width)}})
    edges = pa.table({"id_a": ids[:-1], "id_b": ids[1:], "score": np.where(ids[1:] % size, 0.9, 0.4)})
    options = Options.of(id="id", edges=edges, such_that="count(*) = 1", objective="closure")
    write_report(rows, pipeline.run(rows, options), str(path))
    assert path.stat().st_size < 5_000_000
    assert all(cards(path, name) for name in ("groups", "near", "differences"))
    total = count // size
    assert f"groups: {total - len(cards(path, 'groups')):,} of {total:,} are left out" in text_of(path, "left-out")
    assert ("5 columns" in text_of(path, "left-out")) == (width == 45)


def test_the_same_run_gives_the_same_file(report):
    assert report(LEDGER, id="id").read_bytes() == report(LEDGER, id="id").read_bytes()


def test_the_notebook_summary():
    such_that = "max(name) <> '<b>' AND sum(billed) = sum(shipped)"
    edges = pa.table({"id_a": ["a"], "id_b": ["b"], "score": [0.9]})
    outcome = pipeline.run(pa.table(LEDGER), Options.of(**BALANCED | {"such_that": such_that, "edges": edges}))
    lines = html.fromstring(notebook_summary(outcome)).findall(".//tr")
    assert {name.text_content(): figure.text for name, figure in lines} == {
        "Rows": "7",
        "Groups": "6",
        "Duplicate rows": "1",
        f"Groups that break {such_that}": "5",
        "Threshold": "0.5",
    }


def test_a_reconciliation_shows_its_statuses_and_totals(shell, folder):
    ledgers, options = ["examples/billing.csv", "examples/shipping.csv"], {"match": "custname=client"}
    dedupsql.reconcile(ledgers, total="totalprice=amount", **options).report("python.html")
    shell("reconcile", *ledgers, "--match", options["match"], "--total", "totalprice=amount", "--report", "shell.html")
    for path in (folder / "python.html", folder / "shell.html"):
        assert text_of(path, "summary") == "Balanced2 Balanced after merging3 Differs1 Only in one source1"
        assert "total 4,469.94" in path.read_text("utf-8")
