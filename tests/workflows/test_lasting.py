from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dedupsql
from dedupsql import DedupError, pipeline

WORDS = dict(
    zip(
        "abcdefg",
        ["alder wharf", "birch mill", "cedar gate", "dunlin quay", "elm yard", "fen lock", "gorse hill"],
        strict=True,
    )
)


def rows_of(letters):
    """Row n has the name that its letter stands for, and a dot leaves it out."""
    kept = {number: WORDS[letter] for number, letter in enumerate(letters) if letter != "."}
    return pa.table({"id": pa.array(kept, pa.int64()), "name": pa.array(kept.values(), pa.string())})


def run(letters, previous=None, **options):
    return dedupsql.dedup(rows_of(letters), id="id", model="xmldup", threshold=0.99, previous=previous, **options)


def ids(result):
    return [group for (group,) in result.rows.select("group_id").fetchall()]


@pytest.mark.parametrize(
    ("before", "after", "expected", "changes"),
    [
        ("abb", "abb", [1, 2, 2], []),
        ("abb", "abbac", [1, 2, 2, 1, 3], [("grown", None, 1, 1), ("new", None, 3, 1)]),
        ("abb", "bbb", [2, 2, 2], [("merged", 1, 2, 1)]),
        ("aaa", "baa", [2, 1, 1], [("split", 1, 2, 1)]),
        ("aabb", "a.bb", [1, 2, 2], [("shrunk", 1, None, 1)]),
        ("aaabb", "aabbb", [1, 1, 2, 2, 2], [("moved", 1, 2, 1)]),
        ("ab", "a.c", [1, 3], [("retired", 2, None, 1), ("new", None, 3, 1)]),
    ],
)
def test_who_keeps_an_id(before, after, expected, changes):
    first = run(before)
    second = run(after, first)
    assert ids(second) == expected
    assert second.changes.fetchall() == dedupsql.changes(first, second, id="id").fetchall() == changes
    assert second.groups.select("group_id, group_size").fetchall() == [
        (n, expected.count(n)) for n in sorted({*expected})
    ]


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.text("abcd..", min_size=6, max_size=6), min_size=4, max_size=4))
def test_groups_are_right_and_retired_ids_stay_retired(nights):
    previous, issued, living = None, set(), set()
    for letters in nights:
        previous = run(letters, previous)
        found, kept = ids(previous), letters.replace(".", "")
        assert len({*zip(kept, found, strict=True)}) == len({*kept}) == len({*found})
        assert all(group in living or group > max(issued, default=0) for group in found)
        issued, living = issued | {*found}, {*found}


@pytest.mark.parametrize("way", ["saved", "table", "file"])
def test_each_night_replaces_the_result_that_it_read(way, con, shell):
    seen = []
    for night, letters in enumerate(["abc", "ab.", "ab.d", "ab..", "ab..e"]):
        con.from_arrow(rows_of(letters)).write_csv("rows.csv")
        if way == "saved":
            dedupsql.dedup("rows.csv", con, id="id", previous="kept" if night else None).save("kept", replace=True)
        elif way == "table":
            previous = "'kept'" if night else "NULL"
            con.execute(f"CREATE OR REPLACE TABLE kept AS FROM dedup('rows.csv', id := 'id', previous := {previous})")
        else:
            shell("run", "rows.csv", "--id", "id", "-o", "kept.csv", *["--previous", "kept.csv"] * bool(night))
        source = {"saved": "kept_rows", "table": "kept", "file": "'kept.csv'"}[way]
        seen += con.sql(f"SELECT max(group_id) FROM {source}").fetchall()
    assert seen == [(3,), (2,), (4,), (2,), (5,)]


def test_sql_reads_a_saved_result_inside_a_transaction(con):
    con.register("rows", rows_of("ab.d"))
    con.begin()
    dedupsql.dedup(rows_of("abc"), con, id="id").save("kept")
    found = con.sql("FROM dedup('rows', id := 'id', previous := 'kept')")
    assert found.columns[-1] == "group_score"
    assert found.select("group_id").fetchall() == [(1,), (2,), (4,)]
    con.rollback()


def test_the_model_is_reused_unless_something_asks_for_another(folder):
    first = dedupsql.dedup("examples/customers.csv", id="id", match="name")
    later = {"source": rows_of("abcdefg"), "id": "id", "match": "name"}
    assert dedupsql.dedup(**later, previous=first).model == first.model
    assert dedupsql.dedup(**later, previous=first, refit=True).model == dedupsql.dedup(**later).model != first.model
    other = dedupsql.dedup("examples/customers.csv", id="id", match="billed", previous=first)
    assert {field.path for field in other.model.fields} == {"billed"}


def test_drift_reaches_only_groups_that_new_rows_touch(monkeypatch):
    first, group = run("aabb"), pipeline.group

    def drifting(problem):
        """Parts every row, but for the new one, which joins row 0."""
        labels, names = np.arange(5), problem.ids.to_pylist()
        labels[names.index("4")] = names.index("0")
        return group(problem)._replace(label=labels)

    monkeypatch.setattr(pipeline, "group", drifting)
    second = run("aabba", first)
    assert ids(second)[2:4] == [2, 2]
    assert ids(second)[0] == ids(second)[4] != ids(second)[1]
    assert second.rows.select("group_size, group_score").fetchall()[2] == (2, 1)


def test_a_new_rule_overrides_an_old_group():
    apart = pa.table({"set_id": [1, 1], "id": [0, 1]})
    assert sorted(ids(run("aab", run("aab"), different=apart))) == [1, 2, 3]


def test_totals_follow_lasting_ids(folder):
    options = {"id": "id", "such_that": "sum(billed) = sum(shipped)"}
    first = dedupsql.dedup("examples/customers.csv", **options)
    backwards = first.rows.select("id, name, billed, shipped").order("id DESC")
    assert dedupsql.dedup(backwards, previous=first, **options).groups.fetchall() == first.groups.fetchall()


def test_bad_input(shell):
    with pytest.raises(DedupError, match="Name the key column"):
        dedupsql.dedup(rows_of("ab"), previous=run("ab"))
    with pytest.raises(DedupError, match='no column "group_id"'):
        run("ab", rows_of("ab"))
    Path("rows.csv").write_text("id,name\n1,a\n")
    assert (
        "overwrite an input"
        in shell("run", "rows.csv", "--id", "id", "--previous", "rows.csv", "-o", "rows.csv", status=2).stderr
    )
    assert "needs --previous" in shell("run", "rows.csv", "--changes", "changes.csv", status=2).stderr


def test_a_replaced_result_takes_its_changes_with_it(con):
    run("ab", con=con).save("kept")
    run("abc", "kept", con=con).save("kept", replace=True)
    run("a", con=con).save("kept", replace=True)
    con.execute("CREATE TABLE kept_changes AS SELECT 'my own' AS note")
    run("a", con=con).save("kept", replace=True)
    assert con.table("kept_changes").fetchall() == [("my own",)]


def test_a_table_of_nodes_keeps_its_ids(con, folder):
    con.execute("CREATE TABLE nodes AS FROM dedup_xml('examples/films.xml')")
    con.execute("CREATE TABLE stored AS FROM dedup('nodes', id := 'id')")
    con.execute("DELETE FROM nodes WHERE object = 1")
    for _ in range(2):
        con.execute("CREATE OR REPLACE TABLE stored AS FROM dedup('nodes', id := 'id', previous := 'stored')")
        assert con.sql("SELECT value, group_id FROM stored WHERE path = '@id'").fetchall() == [("f2", 2), ("f3", 1)]
    told = con.sql("SELECT note FROM dedup_explain('stored', 'f2', 'f3', id := 'id') WHERE section = 'group'")
    assert told.fetchall() == [("different groups",)]
