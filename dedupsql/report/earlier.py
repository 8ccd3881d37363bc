"""The marks that this run obeyed. The next download repeats them, so that one file carries every round of review."""

from typing import Any

from dedupsql.grouping.given import given_sets
from dedupsql.grouping.problem import Problem
from dedupsql.report.text import as_json

MAX_BYTES = 800_000


def earlier_sets(problem: Problem) -> list[dict[str, Any]] | None:
    """None if there are too many to hold."""
    sets: list[dict[str, Any]] = []
    for verdict in ("same", "different"):
        given, _ = given_sets(verdict, getattr(problem.options, verdict), problem.ids)
        ids = problem.ids.take(given.rows)
        if ids.nbytes > MAX_BYTES:
            return None
        names, given = ids.to_pylist(), given.where(given.sizes > 1)
        sets += [
            {"verdict": verdict, "ids": names[start:stop]}
            for start, stop in zip(given.starts, given.stops, strict=True)
        ]
    return sets if len(as_json(sets).encode()) <= MAX_BYTES else None
