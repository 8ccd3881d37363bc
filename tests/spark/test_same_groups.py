"""Spread over several tasks, a run gives what a single machine gives."""

import random
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pytest
from matching.people import f1, people
from pyspark.sql.classic.dataframe import DataFrame

import dedupsql
from dedupsql.grouping.evidence.lessons import SEEDS
from dedupsql.model.format import Field, Model

BALANCED = "sum(billed) = sum(shipped)"


def with_columns(table, **columns):
    return pa.table({**table.to_pydict(), **columns})


def ledger(entities):
    """People whose first row holds all that was billed. Some are known by half a name and their balance."""
    table, entity = people(entities)
    rng, rows, firsts = random.Random(1), table.to_pylist(), {}
    for number, (row, one) in enumerate(zip(rows, entity, strict=True)):
        row.update(id=number, billed=Decimal("0.00"), shipped=Decimal(rng.randrange(100, 10**6)) / 100)
        first = firsts.setdefault(one, row)
        first["billed"] += row["shipped"]
        if row is not first and rng.random() < 0.1:
            row.update(name=row["name"].split()[-1], street=None, phone=None)
    return pa.Table.from_pylist(rows), entity


def in_tasks(spark, table, tasks, **options):
    spark.conf.set("spark.dedupsql.rowsPerTask", len(table) // tasks + 1)
    return dedupsql.dedup(spark.createDataFrame(table), **options)


def assert_same(result, expected):
    assert result.cut_links == 0
    for name in ("rows", "groups"):
        assert getattr(result, name).toArrow().to_pylist() == getattr(expected, name).to_arrow_table().to_pylist()
    edges = [tuple(edge) for edge in result.edges.collect()]
    assert sorted(edges) == sorted(expected.edges.fetchall())
    assert [score for *_, score in edges] == sorted((score for *_, score in edges), reverse=True)
    assert result.model == expected.model
    assert result.summary == replace(expected.summary, comparisons=None)


def test_a_model_fitted_under_hard_rules(spark):
    table, entity = people(900)
    rng, count = random.Random(0), len(table)
    table = with_columns(
        table,
        id=[f"r{number}" for number in range(count)],
        price=[None if rng.random() < 0.1 else round(one * 1.37 + rng.choice([0, 0, 0.5]), 2) for one in entity],
        region=[None if one % 3 == 0 else "NS"[one % 2] for one in entity],
        system=[rng.choice([None, None, "a", "b"]) for _ in entity],
    )
    free = [row for row in table.to_pylist() if row["system"] is None and row["region"] == "N"]
    table = pa.concat_tables(
        [table, pa.Table.from_pylist([free[0] | {"id": f"c{n}"} for n in range(30)], table.schema)]
    )
    sets = [(free[5]["id"], free[6]["id"]), (free[6]["id"], free[7]["id"], "gone")]
    by_system = {(one, row["system"]): row["id"] for one, row in zip(entity, table.to_pylist(), strict=False)}
    sets += [
        (by_system[one, None], by_system[one, "a"])
        for one in range(900)
        if {(one, None), (one, "a")} <= by_system.keys()
    ]
    same = pa.Table.from_pylist([{"set_id": number, "id": one} for number, ids in enumerate(sets) for one in ids])
    different = pa.table({"set_id": [1, 1], "id": ["c0", "c1"]})
    options = {"id": "id", "within": "region", "one_per": "system", "different": different, "threshold": 0.95}

    expected = dedupsql.dedup(table, same=same, **options)
    assert "closeness" in [field.measure for field in expected.model.fields]
    assert_same(in_tasks(spark, table, 4, same=spark.createDataFrame(same), **options), expected)


def test_a_constraint_weighed_as_evidence(spark):
    table, entity = ledger(7000)
    assert len(table) > SEEDS
    options = {"id": "id", "such_that": BALANCED}
    expected, by_text = dedupsql.dedup(table, **options), dedupsql.dedup(table, match=table.column_names[:4])
    errors = [1 - f1(result.rows.to_arrow_table()["group_id"].to_pylist(), entity) for result in (expected, by_text)]
    assert errors[0] < errors[1] / 2
    assert_same(in_tasks(spark, table, 3, **options), expected)


def test_nested_rows_with_a_saved_model_and_little_on_the_driver(spark, monkeypatch, tmp_path):
    rows = [
        {
            "who": {"name": row["name"]},
            "contact": [{"line": row[key]} for key in ("street", "phone", "town") if row[key]],
        }
        for row in people(800)[0].to_pylist()
    ]
    table = pa.Table.from_pylist(rows)
    dedupsql.register_measure("same_start", lambda one, other: float(one[:5] == other[:5]))
    fields = Field("who/name", "words"), Field("who/name", "same_start"), Field("contact/line", cutoff=0.7)
    expected = dedupsql.dedup(table, model=Model(fields, threshold=0.55), require="count(*) < 3")
    expected.save_model(tmp_path / "model.toml")
    assert 800 < expected.summary.groups < 1200

    collected = []
    for method in ("collect", "toArrow", "toPandas"):
        plain = getattr(DataFrame, method)
        monkeypatch.setattr(
            DataFrame, method, lambda frame, plain=plain: collected.append(plain(frame)) or collected[-1]
        )
    result = in_tasks(spark, table, 3, model=tmp_path / "model.toml", require="count(*) < 3")
    assert 0 < sum(map(len, collected)) < len(table) / 4
    assert_same(result, expected)


@pytest.fixture
def chain():
    """Entities of three rows that balance, in one chain of weak edges."""
    rows = range(900)
    table = pa.table({"id": rows, "billed": [2, 0, 0] * 300, "shipped": [0, 1, 1] * 300, "kind": ["a", "b", "c"] * 300})
    scores = [0.1 + row / 10**4 if row % 3 == 2 else 0.9 for row in rows]
    return table, pa.table({"id_a": rows[:-1], "id_b": rows[1:], "score": scores[:-1]})


def test_a_giant_component_is_cut_at_weak_edges_and_says_so(spark, chain, caplog):
    table, edges = chain
    same, different = pa.table({"set_id": [1, 1], "id": [0, 898]}), pa.table({"set_id": [1, 1], "id": [300, 301]})
    options = {"id": "id", "such_that": BALANCED, "objective": "maxpart", "same": same, "different": different}
    result = in_tasks(spark, table, 8, edges=spark.createDataFrame(edges), **options)
    groups = result.rows.toArrow()["group_id"].to_pylist()
    assert 0 < result.cut_links < 30
    assert f"cut links: {result.cut_links}" in repr(result)
    assert "links were cut" in caplog.text
    assert groups[0] == groups[898]
    assert groups[300] != groups[301]
    assert f1(groups, dedupsql.dedup(table, edges=edges, **options).rows.df()["group_id"]) > 0.995
    assert result.edges.count() == len(edges)


def test_an_initial_partition_holds_rows_that_no_edge_joins(spark, chain):
    table, edges = chain
    table = with_columns(table, account=[None if row < 30 else row // 3 for row in range(len(table))])
    options = {"id": "id", "such_that": BALANCED, "objective": "maxtup", "initial": "account", "edges": edges[::3]}
    expected = dedupsql.dedup(table, **options)
    assert expected.summary.groups < 330
    assert_same(in_tasks(spark, table, 4, **options), expected)


def test_every_task_reads_text_as_the_whole_column_shows(spark):
    spark.conf.set("spark.sql.execution.arrow.useLargeVarTypes", True)
    columns = {
        "id": range(12),
        "code": ["A", "A", *["1.10", "1.1"] * 4, "7", "7"],
        "amount": ["0,00000012", *["1.000"] * 11],
        "day": ["13/01/2020", *["01/02/2020"] * 11],
    }
    options = {
        "id": "id",
        "edges": pa.table({"id_a": [0.0, 2, 4, 6, 8, 10], "id_b": range(1, 12, 2), "score": [0.9] * 6}),
        "require": "count(DISTINCT code) = 1 AND date_diff('day', min(day), max(day)) < 20",
        "such_that": "sum(amount) > 0 AND median(day) > DATE '2000-01-01' AND len(list(code)) > 0",
        "objective": "closure",
    }
    expected = dedupsql.dedup(pa.table(columns), **options)
    assert expected.summary.groups == 10
    assert_same(in_tasks(spark, pa.table(columns), 6, **options), expected)
