import pyarrow as pa
import pytest

import dedupsql
from dedupsql import DedupError

CONSTRAINT = "sum(billed) = sum(shipped)"


def lines(relation, section):
    return {item: rest for found, item, *rest in relation.fetchall() if found == section}


def test_the_three_interfaces_show_the_score_of_the_edge(con, shell):
    result = dedupsql.dedup("examples/customers.csv", con, id="id", such_that=CONSTRAINT)
    told = result.explain(1, 3)
    assert [(lines(told, "score")["pair"][3],)] == result.edges.filter("id_a = '1' AND id_b = '3'").select(
        "score"
    ).fetchall()
    assert lines(told, "row totals")["sum(shipped)"][:3] == ["400.00", "850.00", "1250.00"]
    assert lines(told, "row totals")[CONSTRAINT][:3] == ["fails", "fails", "holds"]
    result.rows.write_csv("groups.csv")
    shell("explain", "groups.csv", 1, 3, "--id", "id", "--such-that", CONSTRAINT, "-o", "told.parquet")
    in_sql = con.sql(f"FROM dedup_explain('examples/customers.csv', 1, 3, id := 'id', such_that := '{CONSTRAINT}')")
    assert in_sql.fetchall() == con.sql("FROM 'told.parquet'").fetchall() == told.fetchall()
    with pytest.raises(DedupError, match='no row has the id "99"'):
        result.explain(1, 99)


def test_the_fields_add_up_to_the_score(folder):
    told = dedupsql.explain("examples/films.xml", "f1", "f3", id="id", model="xmldup", match=["title", "cast"])
    fields = lines(told, "field")
    assert any("/" in path for path in fields)
    assert sum(score * weight for path, (*_, score, weight, _) in fields.items() if "/" not in path) == pytest.approx(
        lines(told, "score")["pair"][3]
    )


def test_mends_are_nearest_first_and_keep_the_rules():
    rows = pa.table(
        {
            "id": [1, 2, 3, 4, 5, 6],
            "name": ["Ada Lovelace", "Ada Byron", "Kurt Vonnegut", "Emmy Noether", "Emmy Noether", "Ada King"],
            "billed": [50, 0, 0, 10, 7, 0],
            "shipped": [0, 50, 50, 10, 0, 50],
        }
    )
    options = {"id": "id", "such_that": CONSTRAINT, "objective": "closure", "threshold": 0.99}
    result = dedupsql.dedup(rows, different=pa.table({"set_id": [1, 1], "id": [1, 6]}), **options)
    assert list(lines(result.explain(1), "mend a")) == ["add row 2", "add row 3"]
    assert list(lines(result.explain(1, 4), "mend b")) == ["remove row 5"]
    assert list(lines(result.explain(1, 6), "rule")) == ["one_per or different"]


def test_given_edges():
    edges = pa.table({"id_a": [1], "id_b": [2], "score": [0.3]})
    told = dedupsql.explain(pa.table({"id": [1, 2]}), 2, 1, id="id", edges=edges)
    assert lines(told, "score")["pair"][3:] == [0.3, None, "no match by text"]


def test_stored_rows_are_explained_in_their_stored_groups(con, folder, caplog):
    con.execute(f"CREATE TABLE stored AS FROM dedup('examples/customers.csv', id := 'id', such_that := '{CONSTRAINT}')")
    con.execute("UPDATE stored SET group_id = 1 WHERE id = '7'")
    told = con.sql("FROM dedup_explain('stored', 1, 7, id := 'id')")
    assert lines(told, "group")["members"][::5] == ["rows 1, 3, 7", "one group"]
    assert "Give such_that" in caplog.text
