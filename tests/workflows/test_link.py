import pyarrow as pa
import pytest

import dedupsql
from dedupsql import DedupError

MASTER = pa.table(
    {
        "account": [10, 20, 30, 40],
        "company": ["Harbour Lights Limited", "Okafor Dental Supplies", "Juniper Print Works", "Juniper Print Works"],
        "town": ["Leeds", "York", "Hull", "Bath"],
    }
)
NAMES = ["Harbour Lights Ltd", "Harbour Lights Limited", "Okafor Dental Suplies", "Juniper Print Works", "Zed", None]
DIRTY = pa.table({"name": NAMES, "town": ["Leeds", "Leeds", "Bath", "Bath", "York", "York"]})
OPTIONS = {"master_id": "account", "match": "name=company"}


def test_many_share_a_master_and_a_tie_stays_unmatched(con, shell):
    linked = dedupsql.link(DIRTY, MASTER, con, **OPTIONS)
    assert linked.select("name, master_id").fetchall() == list(zip(NAMES, [10, 10, 20, None, None, None], strict=True))
    assert linked.select("score, runner_up_id IN (30, 40), runner_up_score").fetchall()[3] == (None, True, 1)
    con.from_arrow(DIRTY).write_parquet("dirty.parquet")
    con.from_arrow(MASTER).write_parquet("master.parquet")
    in_sql = con.sql(
        "FROM dedup_link('dirty.parquet', 'master.parquet', master_id := 'account', match := ['name=company'])"
    )
    printed = shell(
        "link",
        "dirty.parquet",
        "master.parquet",
        "--master-id",
        "account",
        "--match",
        "name=company",
        "-o",
        "l.parquet",
    )
    assert in_sql.fetchall() == con.sql("FROM 'l.parquet'").fetchall() == linked.fetchall()
    assert "linked: 3; ties: 1" in printed.stderr


def test_within_and_the_runner_up():
    found = dedupsql.link(DIRTY, MASTER, within="town", **OPTIONS).select("master_id").fetchall()
    assert found[2:4] == [(None,), (40,)]
    both = dedupsql.link(DIRTY, MASTER, master_id="account", match=["name=company", "town"])
    assert both.select("master_id, runner_up_id, score > runner_up_score").fetchall()[3] == (40, 30, True)


def test_shared_columns_positions_and_empty_sides():
    master = MASTER.rename_columns(["account", "NAME", "place"])
    assert dedupsql.link(DIRTY, master).select("master_id").fetchall()[:3] == [(1,), (1,), (2,)]
    assert dedupsql.link(DIRTY[:0], master).fetchall() == []
    assert dedupsql.link(DIRTY, master[:0]).select("master_id").fetchall() == [(None,)] * 6


def test_bad_input():
    with pytest.raises(DedupError, match='master_id: the column "company" holds'):
        dedupsql.link(DIRTY, MASTER, master_id="company")
    with pytest.raises(DedupError, match="share no column"):
        dedupsql.link(DIRTY.select(["name"]), MASTER)
    scored = DIRTY.rename_columns(["name", "score"])
    with pytest.raises(DedupError, match="option prefix"):
        dedupsql.link(scored, MASTER, **OPTIONS)
    assert dedupsql.link(scored, MASTER, prefix="link_", **OPTIONS).columns[1:4] == [
        "score",
        "link_master_id",
        "link_score",
    ]
