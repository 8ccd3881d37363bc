"""Long work in batches: spread over the cores, reported to whoever watches, and stopped when they ask."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

# Called with the stage and the share of it that is done. It raises to stop the run.
Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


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
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(stage: str, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
    """`work` on each item, in order. It pays where `work` releases the interpreter lock."""
    report(stage)
    if len(items) <= 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(cores())
    try:
        results = []
        for result in pool.map(work, items):
            results.append(result)
            report(stage, len(results) / len(items))
        return results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def batches(count: int, size: int) -> list[slice]:
    """Slices that cover range(count); one even when it is empty, so that results can be concatenated."""
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
