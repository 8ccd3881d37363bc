"""Reads the user's own sources that refer to rows by id: scored pairs, and sets of rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import Ints, codes_of, pair_keys, whole
from dedupsql.edges import Edges
from dedupsql.errors import DedupError, resolve
from dedupsql.grouping.groups import Groups, tally
from dedupsql.matching.text import as_text


def given_edges(table: pa.Table, ids: pa.Array) -> Edges:
    """A pair that is given twice, in either order, keeps its best score. A row paired with itself is no pair."""
    id_a, id_b, given_score = _columns("edges", table, "id_a", "id_b", "score")
    one, other = _known_rows("edges", id_a, ids), _known_rows("edges", id_b, ids)
    score = steps.run("as_score", {"given": pa.table({"score": given_score})})["score"].to_numpy()
    for bad in np.flatnonzero(~((score >= 0) & (score <= 1)))[:1]:
        found = f"the score {given_score[bad]}" if given_score[bad].is_valid else "no score"
        raise DedupError(f"edges: the pair {id_a[bad]}, {id_b[bad]} has {found}. Give a number from 0 to 1.")
    edges = Edges(np.minimum(one, other), np.maximum(one, other), score).where(one != other)
    pair = pair_keys(edges.left, edges.right)
    order = np.argsort(pair)
    firsts = np.flatnonzero(np.diff(pair[order], prepend=-1))
    return edges.where(order[firsts])._replace(score=np.maximum.reduceat(edges.score[order], firsts))


def given_sets(option: str, table: pa.Table | None, ids: pa.Array, skip_unknown: bool = True) -> tuple[Groups, int]:
    """The sets of a (set_id, id) source in order of set_id, and how many of its ids are no longer present."""
    if table is None:
        return Groups.of_labels(np.zeros(0, np.int32)), 0
    set_id, member = _columns(option, table, "set_id", "id")
    if set_id.null_count or member.null_count:
        raise DedupError(f"{option}: a row has no {'set_id' if set_id.null_count else 'id'}. Fill it in or remove it.")
    row = _rows(member, ids) if skip_unknown else _known_rows(option, member, ids)
    codes, names = codes_of(as_text(set_id))
    rank = pc.rank(names).to_numpy().astype(np.int64)[codes]
    rank, present, _ = tally(rank[row >= 0], row[row >= 0])
    sets = Groups.of_pairs(np.unique(rank, return_inverse=True)[1], present)
    return sets, len(member.filter(row < 0).unique())


def _columns(option: str, table: pa.Table, *names: str) -> list[pa.Array]:
    place = f"{option} needs the columns {', '.join(names)}"
    return [whole(table[resolve("column", name, table.column_names, place)]) for name in names]


def _rows(given: pa.Array, ids: pa.Array) -> Ints:
    return pc.index_in(as_text(given).cast(ids.type), ids).fill_null(-1).to_numpy()


def _known_rows(option: str, given: pa.Array, ids: pa.Array) -> Ints:
    rows = _rows(given, ids)
    for missing in np.flatnonzero(rows < 0)[:1]:
        raise unknown_id(option, given[missing])
    return rows


def unknown_id(option: str, given: object) -> DedupError:
    return DedupError(f'{option}: no row has the id "{given}". Remove it, or check the option id.')
