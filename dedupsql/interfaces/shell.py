"""A job as the command line runs it: from files or a database, with progress on a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from dedupsql import progress, steps
from dedupsql.arrays import Ints
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import Job
from dedupsql.interfaces.jobs import DEDUP, MODEL
from dedupsql.interfaces.summary import summarise
from dedupsql.interfaces.tables import Finished, as_dedup_errors, finish, plain
from dedupsql.pipeline import Outcome
from dedupsql.sources.files import is_file
from dedupsql.sources.formats import format_of
from dedupsql.sources.nodes import is_node_table
from dedupsql.sources.shred import shred
from dedupsql.sources.write import atomically, check_output, standard_output, write_file


def is_database(name: str) -> bool:
    return name.lower().endswith((".duckdb", ".db", ".ddb"))


@contextmanager
def finished(
    job: Job,
    sources: Sequence[str],
    table: Sequence[str],
    options: dict[str, Any],
    output: str | None,
    *others: str | None,
    kept: str | None = None,
) -> Iterator[Finished]:
    """With tables, the first source is a database, and any option's source may be one of its tables.

    `others` are further files that the command will write. Only the grouped rows may replace the previous result:
    they go to `output` in a deduplication, and otherwise to `kept`.
    """
    call = job.call([*table, *sources[1:]] if table else sources, options)
    if job.sources != ("sources",) and len(call.sources) != len(job.sources):
        raise DedupError(f"Give {' and '.join(job.sources).upper()}: each as a file, or as a database's --table.")
    named = [sources[0], *(given.source for given in call.inputs()), getattr(call.options, "model", "")]
    _check_outputs([output, *others, kept], output if job is DEDUP else kept, named, options.get("previous"))
    if output and job is not MODEL:
        format_of(output)
    if table and is_file(sources[0]):
        raise DedupError(f"{sources[0]}: only a DuckDB database has tables. Leave out --table.")
    if not table:
        for given in call.inputs():
            if is_database(given.source):
                raise DedupError(f"{given.source}: name the table to read, with --table.")
            format_of(given.source)
    with as_dedup_errors():
        con = duckdb.connect(sources[0], read_only=True) if table else steps.connect()
    with shown_progress():
        done = finish(call, con)
    yield done
    con.close()  # not after Ctrl-C, when it would wait for the query


def _check_outputs(paths: list[str | None], successor: str | None, inputs: list[str], previous: str | None) -> None:
    spared = list(inputs)
    if previous:
        spared.remove(previous)
    written = set()
    for path in filter(None, paths):
        check_output(path, spared if path == successor else inputs)
        if Path(path).resolve() in written:
            raise DedupError(f"{path}: two outputs name this file. Give each its own.")
        written.add(Path(path).resolve())


@contextmanager
def shown_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("", total=1, visible=False)

        def show(stage: str, done: float) -> None:
            display.update(task, description=stage.lower(), completed=0.99 * done, visible=True)

        with progress.watched_by(show):
            yield


def write_rows(done: Finished, output: str | None) -> None:
    """XML gets one object per group."""
    rows = done.table()
    if output and format_of(output) == "xml":
        if is_node_table(rows):
            raise DedupError(f"{output}: a table of nodes cannot be written as XML. Give its objects as the source.")
        rows = rows.take(_fullest_rows(done.outcome, rows))
    write_file(rows, output)


def _fullest_rows(outcome: Outcome, rows: pa.Table) -> Ints:
    """The row with the most values in each group. Ties follow the canonical order, not the input's."""
    position = outcome.matching.records.position
    values = sum(np.diff(leaf.row_offsets) for leaf in shred(plain(rows)).leaves())
    ranked = position[np.argsort(-np.take(values, position), kind="stable")]
    return ranked[np.unique(outcome.added.column(0).to_numpy()[ranked], return_index=True)[1]]


def write_text(text: str, output: str | None) -> None:
    if output is None:
        with standard_output() as stream:
            stream.write(text)
        return
    with atomically(output) as draft:
        draft.write_text(text, encoding="utf-8")


def print_summary(done: Finished) -> None:
    print(summarise(done.outcome), file=sys.stderr)
