"""Writes a table in the format that the file's extension names: all of it or nothing, and never over an input."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from dedupsql.errors import DedupError


def check_output(path: str | None, inputs: Sequence[str] = ()) -> None:
    if path and Path(path).exists() and any(Path(source).exists() and Path(path).samefile(source) for source in inputs):
        raise DedupError(f"{path}: the output would overwrite an input. Choose another name.")


@contextmanager
def atomically(path: str) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once the block has ended well."""
    draft = Path(path).with_name(f".{os.getpid()}.{Path(path).name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(table: pa.Table, path: str | None, inputs: Sequence[str] = ()) -> None:
    from pyarrow import csv, parquet

    check_output(path, inputs)
    if path is None:
        csv.write_csv(table, sys.stdout.buffer)
        return
    with atomically(path) as draft:
        (parquet.write_table if path.endswith(".parquet") else csv.write_csv)(table, str(draft))
