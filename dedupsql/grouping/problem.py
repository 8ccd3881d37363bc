"""What grouping is given, and what it answers. Rows are in canonical order, so ties may follow their numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.edges import Edges
from dedupsql.options import Options

if TYPE_CHECKING:
    from dedupsql.grouping.constraint import SqlConstraint
    from dedupsql.grouping.evidence import Briefing


class Rules(NamedTuple):
    """The hard rules that can be checked without SQL, as int32 arrays."""

    block: Ints  # per row: rows of different blocks are never grouped (within)
    together: Ints  # per row: the first row of those that it must be grouped with (same), else itself
    mark_offsets: Ints  # row i carries marks[mark_offsets[i]:mark_offsets[i + 1]]
    marks: Ints  # rows that share a mark are never grouped (one_per, different); numbered from 0
    skipped_ids: int = 0  # ids in same and different that no row has


@dataclass(frozen=True)
class Problem:
    rows: pa.Table  # the columns that options other than match name, as the user gave them
    ids: pa.Array  # as text, for looking rows up and naming them in errors
    options: Options
    rules: Rules
    edges: Edges
    threshold: float
    score: Callable[[Ints, Ints], Floats] | None = None  # scores any pairs, unpruned; None with the user's edges
    checked: Sequence["SqlConstraint"] = ()  # before matching; kept so that their columns are read only once
    briefing: "Briefing | None" = None  # for the objective evidence, if these are only some of a table's rows


class Grouping(NamedTuple):
    """One entry per row."""

    label: Ints  # equal within a group, and below the number of rows
    weakest_link: Floats  # NaN for a singleton
    ok: Bools | None  # whether the group satisfies such_that
