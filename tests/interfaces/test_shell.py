import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

JOB = ["examples/customers.csv", "--id", "id", "--such-that", "sum(billed) = sum(shipped)"]


def test_the_main_job(shell):
    assert "rows: 9; groups: 6; groups that break the constraint: 1" in shell("run", *JOB, "-o", "out.csv").stderr
    assert shell("run", *JOB).stdout == Path("out.csv").read_text()
    assert json.loads(shell("evaluate", "out.csv", "examples/customers_truth.csv", "--json").stdout)["f1"] == 1


def test_skipped_ids_and_sql_steps_are_reported(shell):
    Path("same.csv").write_text("set_id,id\n1,4\n1,99\n")
    report = shell("run", *JOB, "--same", "same.csv", "--show-sql").stderr
    assert "skipped ids: 1" in report
    assert "-- step per_candidate" in report


def test_a_model_can_be_passed_back(shell):
    shell("model", *JOB, "-o", "model.toml")
    assert shell("pairs", *JOB, "--model", "model.toml").stdout == shell("pairs", *JOB).stdout


def test_xml_gets_the_fullest_object_of_each_group(shell):
    shell("run", "examples/films.xml", "--id", "id", "--match", "title", "-o", "out.xml")
    assert shell("sql", "SELECT id FROM dedup_xml('out.xml', objects := true)").stdout == "id\nf3\nf2\n"


def test_tables_of_a_database(shell):
    script = """CREATE TABLE t AS FROM (VALUES (1, 'Ada'), (2, 'Ada')) v(id, name);
                CREATE VIEW d AS SELECT 1 AS set_id, id FROM t"""
    assert shell("sql", "x.duckdb", input=script).stdout == ""
    assert "groups: 1" in shell("run", "x.duckdb", "--table", "t", "--id", "id").stderr
    assert "groups: 2" in shell("run", "x.duckdb", "--table", "t", "--id", "id", "--different", "d").stderr
    shell("sql", "x.duckdb", "FROM dedup('t', id := 'id')", "--read-only", "-o", "out.parquet")
    assert duckdb.sql("SELECT id, group_id FROM 'out.parquet'").fetchall() == [(1, 1), (2, 1)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "missing.csv"], "no such file"),
        (["run", "notes.doc"], "no known format"),
        (["run", "x.duckdb"], "--table"),
        (["run", "x.duckdb", "--table", "t"], "x.duckdb"),
        (["run", *JOB, "--match", "nmae"], 'Did you mean "name"'),
        (["run", *JOB, "--threshold", "high"], "not a number"),
        (["run", *JOB, "--nope"], "No such option"),
        (["run", *JOB, "-o", "out.doc"], "no known format"),
        (["run", *JOB, "-o", "examples/customers.csv"], "overwrite an input"),
        (["run", *JOB, "--children", "orders.csv"], "SOURCE:FOREIGN_KEY"),
        (["evaluate", "examples/customers.csv", "examples/customers_truth.csv"], "group_id"),
        (["sql", "FROM nothing_here"], "does not exist"),
        (["sql", "FROM dedup('examples/customers.csv')", "-o", "examples/customers.csv"], "overwrite an input"),
    ],
)
def test_bad_input_is_one_line_and_status_2(shell, words, message):
    result = shell(*words, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [(["--help"], {"duckdb", "numpy", "pyarrow"}), (["run", *JOB, "-o", "out.csv"], {"numba", "pandas", "rich"})],
)
def test_heavy_libraries_stay_unloaded(folder, words, unwanted):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import dedupsql.__main__"
    loaded = subprocess.check_output([sys.executable, "-c", script, *words], text=True).splitlines()[-1].split()
    assert "click" in loaded
    assert unwanted.isdisjoint(loaded)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_prompt_takes_several_lines_and_outlives_an_error(folder):
    ours, theirs = os.openpty()
    os.write(ours, b"FROM nowhere;\nSELECT max(group_size) AS largest\n")
    os.write(ours, b"FROM dedup('examples/films.xml', id := 'id');\n\x04")
    done = subprocess.run(
        [sys.executable, "-m", "dedupsql", "sql"], stdin=theirs, capture_output=True, text=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, done.stderr.count("nowhere does not exist")) == (0, 1)
    assert "largest\n2\n" in done.stdout
