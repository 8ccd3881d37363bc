"""The one reader: a file of any supported format as one Arrow table."""

import gzip
import logging
import re
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import progress
from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.formats import FORMATS, extension, format_of, is_gzipped

ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
MAX_VALUE_BYTES = 16 * 2**20
SAMPLE_BYTES = 2**16

log = logging.getLogger("dedupsql")


def is_file(name: str) -> bool:
    return extension(name) in FORMATS


def read_file(path: str, options: ReadOptions) -> pa.Table:
    """One row per record, with struct and list columns where the records are nested."""
    progress.report("Reading")
    match format_of(path):
        case "parquet":
            return _read_parquet(path)
        case "xlsx":
            from dedupsql.sources.xlsx import read_xlsx

            with opened(path) as file:
                table = read_xlsx(file, path, options)
        case "xml":
            from dedupsql.sources.nodes import to_objects
            from dedupsql.sources.xml import read_nodes

            table = to_objects(read_nodes(path, options))
        case "json" | "jsonl":
            from dedupsql.sources.json import read_json

            table = read_json(_read_text(path, options.encoding), path, options)
        case _:
            from dedupsql.sources.csv import read_csv

            table = read_csv(_read_text(path, options.encoding), path, options)
    for name in table.column_names:
        _check_value_size(table[name], name, path)
    return table


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """The file's bytes, unzipped. A failure to read them becomes the user's error."""
    try:
        location = Path(path).expanduser()
        with gzip.open(location) if is_gzipped(path) else location.open("rb") as file:
            yield cast(BinaryIO, file)
    except FileNotFoundError:
        raise DedupError(f"{path}: there is no such file. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0].rstrip(".")
        raise DedupError(f"{path}: cannot be read: {cause}. Check the file, or export it again.") from None


def _read_parquet(path: str) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with opened(path) as file:
        return ParquetFile(file.name).read()  # by name, Arrow reads without the interpreter lock


def _read_text(path: str, encoding: str | None) -> str:
    import chardet

    with opened(path) as file:
        data = file.read()
    if encoding is None:
        telling = data[:SAMPLE_BYTES] if data.isascii() else data
        encoding = chardet.detect(telling, max_bytes=len(telling) + 1, include_encodings=ENCODINGS)["encoding"]
        # Any legacy encoding passes for this one, and only a person can tell.
        if encoding == "Windows-1252" and (found := re.search(rb"[\x80-\xff]", data)):
            example = data[max(found.start() - 10, 0) : found.end() + 10].decode(encoding, "replace")
            log.warning("%s: reading it as %s, as in %r. The option encoding names another.", path, encoding, example)
    if encoding is None:
        raise DedupError(f"{path}: this does not look like text. If it is, name its encoding with the option encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise DedupError(f'encoding: "{encoding}" is not known. Give a name such as cp1251 or shift_jis.') from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DedupError(f"{path}, line {line}: this is not {encoding} text. Set the option encoding.") from None


def _check_value_size(column: pa.ChunkedArray, name: str, path: str) -> None:
    def too_long_within(rows: int) -> bool:
        return any(_longest(chunk) > MAX_VALUE_BYTES for chunk in column[:rows].chunks)

    if too_long_within(len(column)):
        row = bisect_left(range(len(column)), True, key=too_long_within)
        raise DedupError(
            f'{path}, row {row}: "{name}" is longer than the limit of {MAX_VALUE_BYTES // 2**20} MB for one value. '
            "Shorten or remove it."
        )


def _longest(values: pa.Array) -> int:
    if pa.types.is_struct(values.type):
        return max(map(_longest, values.flatten()))
    if pa.types.is_list(values.type):
        return _longest(values.flatten())
    return (pc.max(pc.binary_length(values)).as_py() or 0) if pa.types.is_string(values.type) else 0
