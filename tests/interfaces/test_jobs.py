"""A job is declared once, and every interface can then run it."""

from pathlib import Path

import pyarrow.compute as pc
import pytest

import dedupsql
from dedupsql.interfaces import jobs, shell
from dedupsql.interfaces.call import Call, Job
from dedupsql.interfaces.tables import finish
from dedupsql.options import Options


def look_up(sources):
    """Gives each row of the first source the other columns of the second's row with the same name."""
    return Job(
        "dedup_look_up",
        sources=sources,
        work=lambda rows, master, options: pc.index_in(rows["name"], master["name"]),
        found=lambda positions: [positions],
        columns=lambda options: {"position": "BIGINT"},
        query=lambda options: (
            """
            SELECT rows.name, master.* EXCLUDE (__dedupsql_row, name)
            FROM __dedupsql_source_1 AS rows JOIN __dedupsql_found AS found USING (__dedupsql_row)
            LEFT JOIN __dedupsql_source_2 AS master ON master.__dedupsql_row = found.position
            ORDER BY rows.__dedupsql_row"""
        ),
    )


@pytest.mark.parametrize(
    ("sources", "arguments"),
    [(("source", "master"), "'rows.csv', 'master.parquet'"), (("sources",), "['rows.csv', 'master.parquet']")],
)
def test_a_job_with_two_sources_and_their_columns(con, folder, monkeypatch, sources, arguments):
    monkeypatch.setitem(jobs.JOBS, "dedup_look_up", job := look_up(sources))
    dedupsql.register(con)
    Path("rows.csv").write_text("name\nKurt\nEmmy\nAda\n")
    con.sql("FROM (VALUES ('Ada', [1]), ('Kurt', [2, 3])) v(name, accounts)").write_parquet("master.parquet")
    files, expected = ["rows.csv", "master.parquet"], [("Kurt", [2, 3]), ("Emmy", None), ("Ada", [1])]
    assert con.sql(f"FROM dedup_look_up({arguments})").fetchall() == expected
    assert finish(Call(job, files, Options()), con).relation().fetchall() == expected
    with shell.finished(job, files, (), {}, None) as done:
        assert con.from_arrow(done.table()).fetchall() == expected
