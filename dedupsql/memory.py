"""A run holds its table in memory. If that cannot work, it says so before the system kills it."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from dedupsql import steps
from dedupsql.errors import DedupError

BASE_BYTES, PER_COMPARED_BYTE = 350e6, 8
WORTH_CHECKING = 20e6  # bytes compared
REMEDY = "Give it more, compare fewer columns, or run it on Spark."


def check_memory(rows: pa.Table, compared: list[str]) -> None:
    if (compared_bytes := rows.select(compared).nbytes) > WORTH_CHECKING:
        needed, available = BASE_BYTES + rows.nbytes + PER_COMPARED_BYTE * compared_bytes, _available()
        if needed > available:
            need = f"Matching {len(rows):,} rows needs about {needed / 1e9:.1f} GB of memory"
            raise DedupError(f"{need}, and this process may have {available / 1e9:.1f} GB. {REMEDY}")


@contextmanager
def explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise DedupError(f"The run is out of memory. It needs about ten times the size of its text. {REMEDY}") from None


def release_memory() -> None:
    """Hand back what a finished stage has freed. Allocators keep it, but the next stage's arrays cannot use it."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _available() -> float:
    available = float(steps.run("machine_memory", {})["bytes"][0].as_py())
    if sys.platform != "win32":
        import resource

        limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        available = min([available, *(limit for limit in limits if limit != resource.RLIM_INFINITY)])
    return available
