"""The one reader: a file of any supported format as one Arrow table."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import progress
from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.formats import FORMATS, extension, format_of, is_gzipped
from dedupsql.sources.shred import shred

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
MAX_VALUE_BYTES = 16 * 2**20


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
    table = table.combine_chunks()
    _check_value_sizes(table, path)
    return table


@contextmanager
def opened(path: str) -> Iterator[io.BufferedIOBase]:
    """The file's bytes, unzipped. A failure to read them becomes the user's error."""
    try:
        location = Path(path).expanduser()
        with gzip.open(location) if is_gzipped(path) else location.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise DedupError(f"{path}: there is no such file. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0].rstrip(".")
        raise DedupError(f"{path}: cannot be read: {cause}. Check the file, or export it again.") from None


def _read_parquet(path: str) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with opened(path) as file:
        return ParquetFile(file).read()


def _read_text(path: str, encoding: str | None) -> str:
    import chardet

    with opened(path) as file:
        data = file.read()
    encoding = encoding or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise DedupError(f"{path}: this does not look like text. If it is, name its encoding with the option encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise DedupError(f'encoding: "{encoding}" is not known. Give a name such as cp1251 or shift_jis.') from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DedupError(f"{path}, line {line}: this is not {encoding} text. Set the option encoding.") from None


def _check_value_sizes(table: pa.Table, path: str) -> None:
    if table.nbytes <= MAX_VALUE_BYTES:
        return
    for leaf in shred(table).leaves():
        if leaf.values is not None and pa.types.is_string(leaf.values.type):
            lengths = pc.binary_length(leaf.values)
            if (pc.max(lengths).as_py() or 0) > MAX_VALUE_BYTES:
                row = leaf.rows[lengths.to_numpy().argmax()] + 1
                raise DedupError(
                    f'{path}, row {row}: "{leaf.path}" is longer than the limit of '
                    f"{MAX_VALUE_BYTES // 2**20} MB for one value. Shorten or remove it."
                )
