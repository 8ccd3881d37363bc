"""A job that a SQL query has started. It works on a thread of its own, while the query asks again and again whether
it is done. So DuckDB can interrupt the query at any time, and work that nobody asks after stops.
"""

import itertools
import signal
import threading
import time
from collections import defaultdict
from concurrent import futures
from contextvars import Context, copy_context
from functools import partial
from typing import Any

import pyarrow as pa

from dedupsql import progress
from dedupsql.arrays import whole
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import FOUND_TYPES, Call, carrier_of
from dedupsql.interfaces.tables import in_row_order, plain
from dedupsql.matching.text import as_text
from dedupsql.options import ReadOptions
from dedupsql.sources.files import read_file

ASK_SECONDS = 0.05  # how long the query waits for each answer
PATIENCE_SECONDS = 0.5  # how long the work waits to be asked
FORGET_SECONDS = 3600  # how long the rows of a failed query are kept, if its connection makes no further call

_runs: dict[int, "_Run"] = {}
_numbers = itertools.count(1)
_on_main_thread: dict[str, Context] = {}  # the connections whose queries Ctrl-C is meant for, with their watchers


class _Run:
    def __init__(self, connection: str, query: int, call: Call, copies: list[str | None]) -> None:
        self.connection, self.query, self.call, self.copies = connection, query, call, copies
        self.batches: dict[int, list[pa.Array]] = defaultdict(list)
        self.found: pa.Table | Exception | None = None
        self.last_asked = time.monotonic()
        self.is_interrupted = False
        self._asked = threading.Event()
        self._working: futures.Future[None] | None = None

    def wait(self) -> bool:
        self.last_asked = time.monotonic()
        self._asked.set()
        if self._working is None or (self._working.done() and self.found is None):  # it may have given up too soon
            self._working = progress.in_background(self._work)
        futures.wait([self._working], ASK_SECONDS)
        return self.found is not None

    def _work(self) -> None:
        with progress.watched_by(self._watch):
            try:
                outcome = self.call.work([self._input(number) for number in range(1, len(self.copies) + 1)])
                self.found = _as_declared(self.call.job.table(outcome, self.call.options), self.call)
            except Exception as error:  # the query raises it
                self.found = error

    def _watch(self, stage: str, done: float) -> None:
        if self.is_interrupted:
            raise progress.Abandoned
        if time.monotonic() - self.last_asked > PATIENCE_SECONDS:
            self._asked.clear()
            if not self._asked.wait(PATIENCE_SECONDS):
                raise progress.Abandoned
        if (context := _on_main_thread.get(self.connection)) is not None:
            context.copy().run(progress.report, stage, done)

    def _input(self, number: int) -> pa.Table:
        if copy := self.copies[number - 1]:
            rows = read_file(copy, ReadOptions())
            if "file_row_number" in map(str.lower, rows.column_names):  # it would hide DuckDB's own
                raise DedupError('A file has a column "file_row_number". Load it into a table, and name that.')
            return plain(rows)
        schema = pa.schema(self.batches[number][0].type)  # there is always a batch, as a NULL closes the rows
        filled = (batch for batch in self.batches[number] if batch.null_count < len(batch))
        batches = [batch.drop_null() if batch.null_count else batch for batch in filled]
        batches.sort(key=lambda batch: batch.field(0)[0].as_py())
        # One field at a time, as Arrow aborts the process when it flattens a struct that holds a union.
        columns = [pa.chunked_array([batch.field(n) for batch in batches], kind) for n, kind in enumerate(schema.types)]
        return in_row_order(pa.table(columns, schema.names))


def listen_for_ctrl_c(connection: str) -> None:
    """On Ctrl-C, DuckDB waits for its other threads without telling them. So the handler tells their runs as well."""
    if threading.current_thread() is not threading.main_thread():
        _on_main_thread.pop(connection, None)
        return
    _on_main_thread[connection] = copy_context()
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler) and getattr(handler, "func", None) is not _on_ctrl_c:
        signal.signal(signal.SIGINT, partial(_on_ctrl_c, handler))


def _on_ctrl_c(handler: Any, *arguments: Any) -> None:
    try:
        handler(*arguments)
    except BaseException:
        for run in _runs.copy().values():
            run.is_interrupted |= run.connection in _on_main_thread
        raise


def open_run(connection: str, query: int, call: Call, copies: list[str | None]) -> int:
    for number, run in _runs.copy().items():
        is_stale = time.monotonic() - run.last_asked > FORGET_SECONDS
        if is_stale or (run.connection == connection and run.query != query):  # its query failed
            _runs.pop(number, None)
    number = next(_numbers)
    _runs[number] = _Run(connection, query, call, copies)
    return number


def feed(numbers: pa.ChunkedArray, sources: pa.ChunkedArray, rows: pa.ChunkedArray) -> pa.Array:
    run = _runs[numbers[0].as_py()]
    run.batches[sources[0].as_py()].extend(rows.chunks)
    run.last_asked = time.monotonic()
    return pa.repeat(True, len(rows))


def wait(number: int) -> bool:
    if _runs[number].is_interrupted:
        raise KeyboardInterrupt
    return _runs[number].wait()


def collect(numbers: pa.ChunkedArray) -> pa.Array:
    """One struct: the error if there is one, the count of rows found, and for each type a list of whole columns."""
    found = _runs.pop(numbers[0].as_py()).found
    error = str(found) if isinstance(found, DedupError) else None
    if isinstance(found, Exception) and error is None:
        raise found
    found = found if isinstance(found, pa.Table) else pa.table({})
    parts = {"error": pa.array([error], pa.string()), "count": pa.array([len(found)])}
    for name, kind in FOUND_TYPES.items():
        columns = [whole(column) for column in found.columns if column.type == kind]
        values = pa.concat_arrays([pa.array([], kind), *columns])
        lists = pa.ListArray.from_arrays([len(found) * position for position in range(len(columns) + 1)], values)
        parts[name] = pa.ListArray.from_arrays([0, len(columns)], lists)
    return pa.StructArray.from_arrays(parts.values(), list(parts))


def _as_declared(found: pa.Table, call: Call) -> pa.Table:
    """Through text where the type differs, which is how a DECIMAL becomes the nearest DOUBLE."""
    columns = {}
    for name, kind in call.job.columns(call.options).items():
        carrier = FOUND_TYPES[carrier_of(kind)]
        column = found[name] if found[name].type == carrier else as_text(found[name])
        try:
            columns[name] = column.cast(carrier)
        except pa.ArrowInvalid:
            raise DedupError(
                f"{call.job.function}: {name} is no {kind}. Compute it from the rows of dedup()."
            ) from None
    return pa.table(columns)
