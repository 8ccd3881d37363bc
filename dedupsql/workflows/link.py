"""Link each row of a dirty source to at most one row of a master list."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dedupsql import pipeline
from dedupsql.arrays import Floats, Ints
from dedupsql.errors import DedupError
from dedupsql.matching.text import as_text
from dedupsql.options import LinkOptions, Options
from dedupsql.workflows.columns import check_free, first_names, in_each, key_values

COLUMNS = {"master_id": "VARCHAR", "score": "DOUBLE", "runner_up_id": "VARCHAR", "runner_up_score": "DOUBLE"}
SIDE = "dedupsql side"
TIE = 1e-12


@dataclass(frozen=True)
class Links:
    added: pa.Table  # for each row of the source, with the masters' ids as text
    ties: int
    threshold: float

    def __str__(self) -> str:
        linked = len(self.added) - self.added["master_id"].null_count
        return f"rows: {len(self.added):,}; linked: {linked:,}; ties: {self.ties:,}; threshold: {self.threshold:.3g}"


def link(source: pa.Table, master: pa.Table, options: LinkOptions) -> Links:
    check_free([options.prefix + name for name in COLUMNS], source.column_names)
    key_values("id", options.id, source)
    master_ids = key_values("master_id", options.master_key, master)
    rows, match = _both_sides(source, master, options)
    settings = Options(
        match=match,
        within=first_names(options.within),
        one_per=(SIDE,),
        threshold=options.threshold,
        model=options.model,
    )
    matching = pipeline.pairs(rows, settings)

    row, candidate, score = _with_runners_up(matching).edges()  # the source's rows come first, so they are on the left
    candidates, scores = _two_best(len(source), row, candidate - len(source), score)
    reaches = (candidates[0] >= 0) & (scores[0] >= matching.threshold)
    is_tie = reaches & (candidates[1] >= 0) & (scores[0] - scores[1] < TIE)
    is_linked = reaches & ~is_tie
    chosen = np.where(is_linked, candidates[0], -1), scores[0]
    passed_over = np.where(is_linked, candidates[1], candidates[0]), np.where(is_linked, scores[1], scores[0])
    columns = []
    for position, score in (chosen, passed_over):
        columns += [master_ids.take(pa.array(position, mask=position < 0)), pa.array(score, mask=position < 0)]
    return Links(pa.table(columns, list(COLUMNS)), int(is_tie.sum()), matching.threshold)


def _both_sides(source: pa.Table, master: pa.Table, options: LinkOptions) -> tuple[pa.Table, tuple[str, ...]]:
    """The rows of both under the source's column names, and what to compare in them."""
    match = options.match or _shared_columns(source, master, options)
    columns = {SIDE: np.repeat([0, 1], [len(source), len(master)])}
    for option, written in [*(("match", name) for name in match), *(("within", name) for name in options.within)]:
        if written.partition("=")[0].strip() not in source.column_names:  # a nested path brings its whole column
            written = "=".join(name.partition("/")[0] for name in written.split("="))
        columns[first_names([written])[0]] = _stacked(in_each(option, written, {"source": source, "master": master}))
    return pa.table(columns), first_names(match)


def _shared_columns(source: pa.Table, master: pa.Table, options: LinkOptions) -> tuple[str, ...]:
    named = {name.casefold() for name in (options.id, options.master_key, *first_names(options.within)) if name}
    offered = {name.strip().casefold() for name in master.column_names} - named
    shared = tuple(name for name in source.column_names if name.strip().casefold() in offered and "=" not in name)
    if not shared:
        raise DedupError("match: the source and the master share no column to compare. Pair them, as in name=company.")
    return shared


def _stacked(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    if parts[0].type != parts[1].type and not all(pa.types.is_nested(part.type) for part in parts):
        parts = [as_text(part) for part in parts]
    try:
        return pa.concat_tables([pa.table({"value": part}) for part in parts], promote_options="permissive")["value"]
    except pa.ArrowException:
        raise DedupError(f"match: {parts[0].type} cannot be compared with {parts[1].type}. Cast one.") from None


def _with_runners_up(matching: pipeline.Matching) -> pipeline.Matching:
    """Pairs under the floor were pruned. Those of a source row that has no second edge are now scored in full."""
    assert matching.matcher
    edges, position = matching.problem.edges, matching.records.position
    row = np.minimum(position[edges.left], position[edges.right])
    wanted = (edges.score == 0) & (np.bincount(row, edges.score > 0)[row] < 2)
    score = edges.score.copy()
    score[wanted] = matching.matcher.score(edges.left[wanted], edges.right[wanted])
    return replace(matching, problem=replace(matching.problem, edges=edges._replace(score=score)))


def _two_best(count: int, row: Ints, candidate: Ints, score: Floats) -> tuple[Ints, Floats]:
    """From edges that come best first, each row's two best candidates, or -1, and their scores."""
    candidates, scores = np.full((2, count), -1), np.zeros((2, count))
    for rank in range(2):
        rows, best = np.unique(row, return_index=True)
        candidates[rank, rows], scores[rank, rows] = candidate[best], score[best]
        row, candidate, score = np.delete(row, best), np.delete(candidate, best), np.delete(score, best)
    return candidates, scores
