"""The examples of every page run, in order, and print what the page says.

A `text` block straight after a `python`, `sql` or `sh` block is its output: for `sql` the last query's rows, as DuckDB
draws them or as CSV; for `sh` standard output, with or without standard error. `...` stands for any text.
"""

import doctest
import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click
import pytest

import dedupsql
from dedupsql.interfaces.cli import main
from dedupsql.interfaces.jobs import JOBS
from dedupsql.interfaces.prompt import run_script
from dedupsql.options import Options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SPARK_PAGE = ROOT / "docs/spark.md"  # make test-spark runs it
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
EXAMPLE = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\s*```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)


def printed(action):
    with io.TextIOWrapper(io.BytesIO(), "utf-8") as stream, redirect_stdout(stream):
        action()
        stream.seek(0)
        return stream.read()


def run_python(code, namespace):
    return [printed(lambda: exec(code, namespace))]


def run_sql(code, namespace):
    con = namespace["con"]
    *earlier, last = con.extract_statements(code)
    for statement in earlier:
        con.execute(statement.query).fetchall()
    if (rows := con.sql(last.query)) is None:
        return [""]
    con.register("shown_rows", rows := rows.materialize())
    as_csv = printed(lambda: run_script(con, "FROM shown_rows"))
    con.unregister("shown_rows")
    return [printed(lambda: rows.show(max_width=120)), as_csv]


def run_sh(code, namespace):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", code], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return [done.stdout + done.stderr, done.stdout, done.stderr + done.stdout]


RUNNERS = {"python": run_python, "sql": run_sql, "sh": run_sh}


def shows(expected, output):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(expected, output, flags)


@pytest.mark.parametrize("page", [page for page in PAGES if page != SPARK_PAGE], ids=lambda page: page.name)
def test_examples(page, folder, con):
    run_examples(page, {"con": con})


def run_examples(page, namespace):
    for language, code, expected in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language in RUNNERS:
            outputs = RUNNERS[language](code, namespace)
            assert not expected or any(shows(expected, output) for output in outputs), f"{code}\nprinted\n{outputs[0]}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^):#]+)[)#]", EXAMPLE.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_page_of_options_lists_each_one():
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/options.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(option.name for option in Options.offered())


def test_every_command_flag_and_function_is_documented():
    shared = {option.name for option in Options.offered()}
    options = [option for command in main.commands.values() for option in command.params]
    flags = [option.opts for option in options if isinstance(option, click.Option)]
    names = [
        *(f"dedupsql {command}" for command in main.commands),
        *(opts[-1] for opts in flags if opts[-1][2:].replace("-", "_") not in shared),
        *(f"{function}(" for function in JOBS),
        *dedupsql.__all__,
    ]
    assert [name for name in names if name not in MANUAL] == []
