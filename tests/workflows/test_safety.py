import duckdb
import pytest

import dedupsql

QUERIES = [
    """FROM dedup_reconcile(['"it''s"', 'other'], match := 'a"b', total := 'order')""",
    """FROM dedup_reconcile_transactions(['"it''s"', 'other'], match := 'a"b', within := 'id', count := true)""",
    """FROM dedup_link('"it''s"', 'other', id := 'id')""",
    """FROM dedup_golden('kept', aggregate := {'a.b': 'max("order")'})""",
    """FROM dedup_explain('other', 1, 2, id := 'id')""",
    """FROM dedup('other', id := 'id', previous := 'kept')""",
    """FROM dedup('other', id := 'id', previous := 'kept_rows')""",
    """FROM dedup_changes('kept_rows', 'kept_rows', id := 'id')""",
]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("safety") / "odd.duckdb"
    with duckdb.connect(path) as con:
        con.execute("""
            CREATE TABLE other AS FROM (VALUES (1, 'Ann O''Neil', 5), (2, 'Ann ONeil', 7)) v(id, "a""b", "order");
            CREATE TABLE "it's" AS FROM other""")
        dedupsql.dedup("other", con, id="id", such_that='sum("order") > 0').save("kept")
    return path


@pytest.mark.parametrize("query", QUERIES)
def test_odd_names_on_a_read_only_database_inside_a_transaction(database, query):
    with duckdb.connect(database, read_only=True) as con:
        dedupsql.register(con)
        con.begin()
        state = "SELECT list(table_name ORDER BY table_name), txid_current() FROM information_schema.tables"
        before = con.sql(state).fetchall()
        assert bool(con.sql(query).fetchall()) == ("changes" not in query)
        assert con.sql(state).fetchall() == before
