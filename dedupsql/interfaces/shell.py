"""A job as the command line runs it: from files or a database, with progress on a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from dedupsql import progress, steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import Call, Job
from dedupsql.interfaces.summary import summarise
from dedupsql.interfaces.tables import Finished, as_dedup_errors, finish
from dedupsql.sources.files import read_file
from dedupsql.sources.write import check_output, write_file


@contextmanager
def finished(
    job: Job, sources: Sequence[str], table: str | None, options: dict[str, Any], output: str | None
) -> Iterator[Finished]:
    """With `table`, the first source is a database, and any option's source may be one of its tables."""
    call = Call(job, [table, *sources[1:]] if table else sources, job.options.of(**options))
    named = [sources[0], *(given.source for given in call.inputs()), getattr(call.options, "model", "")]
    check_output(output, named)
    if not table:
        for given in call.inputs():
            if Path(given.source).suffix in (".duckdb", ".db", ".ddb"):
                raise DedupError(f"{given.source}: name the table to read, with --table.")
            if not given.path:
                read_file(given.source, given.reading)  # says which files can be read
    with as_dedup_errors():
        con = duckdb.connect(sources[0], read_only=True) if table else steps.connect()
    with con:
        with shown_progress():
            done = finish(call, con)
        yield done


@contextmanager
def shown_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ["{task.description}", BarColumn(), TimeElapsedColumn()]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("reading", total=1)
        with progress.watched_by(lambda stage, done: display.update(task, description=stage, completed=0.99 * done)):
            yield


def write_rows(done: Finished, output: str | None) -> None:
    write_file(done.table(), output)


def print_summary(done: Finished) -> None:
    print(summarise(done.outcome), file=sys.stderr)
