import subprocess
import sys
from pathlib import Path

import pytest

import dedupsql

REVIEW = '\ufeffverdict,set_id,id\r\nsame,1,4\r\nsame,1,"\'6"\r\ndifferent,2,1\r\ndifferent,2,3\r\n'


@pytest.mark.parametrize(
    ("options", "joined", "parted"),
    [
        (["review"], True, True),
        (["same", "different"], True, True),
        (["same"], True, False),
        (["different"], False, True),
    ],
)
def test_one_file_serves_each_option(con, folder, options, joined, parted):
    Path("review.csv").write_bytes(REVIEW.encode())
    given = ", ".join(f"{option} := 'review.csv'" for option in options)
    group = dict(
        con.sql(
            f"SELECT id::INT, group_id FROM dedup('examples/customers.csv', id := 'id', match := 'name', {given})"
        ).fetchall()
    )
    assert (group[4] == group[6], group[1] != group[3]) == (joined, parted)


def test_a_review_adds_to_same_and_is_checked(shell):
    Path("review.csv").write_bytes(REVIEW.encode())
    Path("same.csv").write_text("set_id,id\n1,7\n1,8\n")
    result = dedupsql.dedup("examples/customers.csv", id="id", match="name", review="review.csv", same="same.csv")
    group = dict(result.rows.select("id::INT, group_id").fetchall())
    assert group[4] == group[6] != group[7] == group[8]
    Path("review.csv").write_text("verdict,set_id,id\nmaybe,1,4\n")
    assert (
        '"maybe" is no verdict'
        in shell("run", "examples/customers.csv", "--id", "id", "--review", "review.csv", status=2).stderr
    )


def test_reports(shell):
    shell("run", "examples/customers.csv", "--id", "id", "--match", "name", "--report", "shell.html")
    result = dedupsql.dedup(dedupsql.read_xml("examples/films.xml").nodes, id="id")
    result.report(Path("nodes.html"))
    assert "Harbour Lights Ltd" in Path("shell.html").read_text()
    assert '"f3"' in Path("nodes.html").read_text()
    assert "<th>Groups</th><td>2</td>" in result._repr_html_()


def test_warnings_reach_the_terminal(folder):
    Path("titled.csv").write_text("Customers of 2026,\n\nid,name\n1,Ada\n2,Kurt\n")
    done = subprocess.run(
        [sys.executable, "-m", "dedupsql", "run", "titled.csv", "--show-sql"], capture_output=True, text=True
    )
    assert "header_row" in done.stderr
