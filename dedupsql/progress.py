"""Long work in batches: spread over the cores, reported to whoever watches, and stopped when they ask."""

import atexit
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

# Called with the stage and the share of it that is done. It raises to stop the run.
Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)

WORKER = "dedupsql"  # the name of each of our threads


class Abandoned(BaseException):
    """Ends work that nobody waits for any more."""


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(stage: str, done: float = 0.0) -> None:
    if watcher := _watcher.get():
        watcher(stage, done)


def cores() -> int:
    """Arrow's count, which heeds the process's affinity, and OMP_NUM_THREADS, by which Spark rations a task."""
    import pyarrow as pa

    return pa.cpu_count()


def in_background(work: Callable[[], Done]) -> Future[Done]:
    """On a daemon thread, as Python would wait for any other before _wait_for_workers could cut its work short."""
    future: Future[Done] = Future()
    threading.Thread(target=_settle, args=(future, work), name=WORKER, daemon=True).start()
    return future


def _settle(future: Future[Done], work: Callable[[], Done]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)


@atexit.register
def _wait_for_workers() -> None:
    """Arrow and DuckDB crash if Python ends in the middle of a call. Such calls are short, but compiling is not."""
    with _compiler_stopped():
        while workers := [thread for thread in threading.enumerate() if thread.name == WORKER and thread.is_alive()]:
            workers[0].join()


def _compiler_stopped() -> AbstractContextManager[object]:
    events: Any = sys.modules.get("numba.core.event")
    if not hasattr(events, "install_listener"):  # numba has not got that far
        return nullcontext()

    class Stop(events.Listener):
        def on_start(self, event: object) -> None:
            if threading.current_thread().name == WORKER:
                raise Abandoned

        def on_end(self, event: object) -> None:
            pass

    return events.install_listener("numba:run_pass", Stop())


def interruptibly(work: Callable[[], Done]) -> Done:
    """Python sees Ctrl-C only between library calls, and the compiler's take seconds. So this thread only waits."""
    watcher, is_abandoned = _watcher.get(), threading.Event()

    def watch(stage: str, done: float) -> None:
        if is_abandoned.is_set():
            raise Abandoned
        if watcher:
            watcher(stage, done)

    try:
        return in_background(watched_by(watch)(work)).result()
    finally:
        is_abandoned.set()


def in_parallel(stage: str, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
    """`work` on each item, in order. It pays where `work` releases the interpreter lock."""
    report(stage)
    if len(items) <= 1:
        return [work(item) for item in items]
    futures: list[Future[Done]] = [Future() for _ in items]
    waiting = iter(list(zip(futures, items, strict=True)))

    def serve() -> None:
        for future, item in waiting:
            _settle(future, partial(work, item))

    try:
        for _ in range(min(cores(), len(items))):
            in_background(serve)
        results = []
        for future in futures:
            results.append(future.result())
            report(stage, len(results) / len(items))
        return results
    finally:
        for future in futures:
            future.cancel()


def batches(count: int, size: int) -> list[slice]:
    """Slices that cover range(count); one even when it is empty, so that results can be concatenated."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
