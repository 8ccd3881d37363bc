"""Writes a table in the format that the file's extension names: all of it or nothing, and never over an input."""

import gzip
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import TextIO

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import progress, steps
from dedupsql.errors import DedupError
from dedupsql.sources.formats import format_of, is_gzipped

COPY_OPTIONS = {
    "csv": "FORMAT csv",
    "tsv": "FORMAT csv, DELIMITER '\t'",
    "json": "FORMAT json, ARRAY true",
    "jsonl": "FORMAT json",
}


def write_file(table: pa.Table, path: str | None, inputs: Sequence[str] = ()) -> None:
    """Without a path, CSV goes to standard output."""
    check_output(path, inputs)
    progress.report("Writing")
    if path is None:
        _print_csv(table)
        return
    file_format = format_of(path)
    with atomically(path) as draft:
        if file_format == "parquet":
            from pyarrow.parquet import write_table

            with draft.open("wb") as file:  # a dictionary that outgrows this would soon be given up anyway
                write_table(_with_text(table, _is_foreign_to_parquet), file, dictionary_pagesize_limit=1 << 16)
        elif file_format == "xlsx":
            from dedupsql.sources.xlsx import write_xlsx

            flat = steps.run("flat_rows", {"rows": table}, columns=_flat_columns(table))
            write_xlsx(_with_text(flat, _is_foreign_to_python), draft, path)
        elif file_format == "xml":
            from dedupsql.sources.xml_writer import write_xml

            with gzip.open(draft, "wb") if is_gzipped(path) else draft.open("wb") as stream:
                write_xml(_with_text(table, _is_foreign_to_python), stream, path)
        else:
            _copy(table, draft, file_format, is_gzipped(path))


def check_output(path: str | None, inputs: Sequence[str] = ()) -> None:
    """Refuse, before the work starts, a path that could not or should not be written."""
    if path is None:
        return
    target = _target(path)
    if target.is_dir():
        raise DedupError(f"{path}: this is a folder. Name a file.")
    if not target.parent.is_dir():
        raise DedupError(f"{path}: there is no folder {target.parent}. Create it first.")
    if target.exists() and any(_target(source).exists() and target.samefile(_target(source)) for source in inputs):
        raise DedupError(f"{path}: the output would overwrite an input. Choose another name.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise DedupError(f"{path}: you may not write there. Choose another place.")


@contextmanager
def atomically(path: str) -> Iterator[Path]:
    """A place to write to, which becomes `path` only once the block has ended well."""
    target = _target(path)
    named = target.with_name(f".dedupsql-{token_hex(6)}.part")
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            yield target
            return
        with _draft(named) as draft:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, named)
        named.replace(target)
    except (OSError, duckdb.IOException) as error:
        raise _unwritable(path, error) from None
    finally:
        with suppress(OSError):
            named.unlink()


@contextmanager
def standard_output() -> Iterator[TextIO]:
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough
        raise
    except (OSError, duckdb.IOException) as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try again as it ends
        raise _unwritable("standard output", error) from None


def _unwritable(place: str, error: Exception) -> DedupError:
    cause = getattr(error, "strerror", None) or str(error).rpartition(": ")[2].partition('"')[0]
    return DedupError(f"{place}: cannot be written ({cause}). Check the folder and its free space.")


def _target(path: str) -> Path:
    return Path(path).expanduser().resolve()


@contextmanager
def _draft(named: Path) -> Iterator[Path]:
    """On Linux the file gets its name only at the end, so that not even a kill leaves it behind."""
    descriptor = None
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # some file systems have no nameless files
            descriptor = os.open(named.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    if descriptor is None:
        yield named
        return
    try:
        yield (nameless := Path(f"/proc/self/fd/{descriptor}"))
        os.link(nameless, named, src_dir_fd=descriptor)  # with a descriptor, Python calls linkat, which follows links
    finally:
        os.close(descriptor)


def _with_text(table: pa.Table, is_foreign: Callable[[pa.ChunkedArray], bool]) -> pa.Table:
    """The columns that a writer cannot take become text, as DuckDB prints them."""
    for position, column in enumerate(table.columns):
        if is_foreign(column):
            text = steps.run("as_text", {"items": pa.table({"value": column})})["value"]
            table = table.set_column(position, table.column_names[position], text)
    return table


def _is_foreign_to_parquet(column: pa.ChunkedArray) -> bool:
    return "month_day_nano_interval" in str(column.type) or "_union<" in str(column.type)


def _is_foreign_to_python(column: pa.ChunkedArray) -> bool:
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        try:
            pc.min_max(column).as_py()
        except (OverflowError, ValueError):  # such as infinity
            return True
    return _is_foreign_to_parquet(column) or pa.types.is_binary(column.type)


def _flat_columns(table: pa.Table) -> str:
    """The select list that turns nested columns into JSON text."""
    names = [steps.identifier(field.name) for field in table.schema if pa.types.is_nested(field.type)]
    return f"* REPLACE ({', '.join(f'to_json({name})::VARCHAR AS {name}' for name in names)})" if names else "*"


def _copy(table: pa.Table, draft: Path, file_format: str, gzipped: bool = False) -> None:
    statement = steps.render(
        "copy_to_file",
        columns=_flat_columns(table) if file_format in ("csv", "tsv") else "*",
        file=steps.literal(str(draft)),
        options=COPY_OPTIONS[file_format],
        compression="gzip" if gzipped else "uncompressed",
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as con:
        con.register("rows", table)
        con.execute("SET enable_progress_bar = false")
        con.execute(statement)


def _print_csv(table: pa.Table) -> None:
    with standard_output() as output, TemporaryDirectory() as folder:
        _copy(table, draft := Path(folder, "rows.csv"), "csv")
        output.flush()
        with draft.open("rb") as file:
            shutil.copyfileobj(file, output.buffer)
