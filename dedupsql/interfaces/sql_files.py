"""Files named in SQL. A query can learn columns only from DuckDB's own readers, so ours leaves it a Parquet copy."""

import threading
from functools import cache
from glob import has_magic
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pyarrow as pa

from dedupsql.errors import DedupError
from dedupsql.interfaces.call import Input
from dedupsql.progress import interruptibly
from dedupsql.sources.files import read_file
from dedupsql.sources.formats import extension

_lock = threading.Lock()
_copies: dict[tuple[object, ...], tuple[object, Path]] = {}  # the latest of each file, with the version that it shows


@cache
def _folder() -> TemporaryDirectory[str]:
    """Only this user can read it, and it goes when the process ends."""
    return TemporaryDirectory(prefix="dedupsql-")


def as_parquet(given: Input, nodes: bool = False) -> str:
    """The file's rows, or its XML nodes. The file is read again only if it has changed."""
    from pyarrow.parquet import write_table

    path = Path(given.source).expanduser().resolve()
    status = path.stat() if path.is_file() else None
    if status and extension(path.name) == ".parquet" and not nodes and not has_magic(str(path)):
        return str(path)
    key, version = (path, given.reading, nodes), status and (status.st_ino, status.st_size, status.st_ctime_ns)
    with _lock:
        known_version, outdated = _copies.get(key, (None, None))
        if outdated and known_version == version:
            return str(outdated)
        copy = Path(_folder().name, f"{uuid4().hex}.parquet")
        try:
            write_table(interruptibly(lambda: _read(given, nodes)), copy, compression="none", use_dictionary=False)
        except (OSError, pa.ArrowException) as error:
            raise DedupError(f"{given.source}: cannot be copied to {copy.parent} for SQL to read: {error}") from None
        if outdated:
            outdated.unlink()
        _copies[key] = version, copy
        return str(copy)


def remove_copies() -> None:
    with _lock:
        if _folder.cache_info().currsize:
            _folder().cleanup()
        _folder.cache_clear()
        _copies.clear()


def _read(given: Input, nodes: bool) -> pa.Table:
    if not nodes:
        return read_file(given.source, given.reading)
    from dedupsql.sources.xml import read_nodes

    return read_nodes(given.source, given.reading)
