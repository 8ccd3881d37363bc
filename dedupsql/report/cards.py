"""The cards that a reviewer sees, each a few rows side by side, within a fixed number of bytes."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Floats, Ints, offsets_of
from dedupsql.grouping.groups import Groups
from dedupsql.pipeline import Outcome
from dedupsql.report import selection
from dedupsql.report.checks import Checks
from dedupsql.report.text import MAX_CHARACTERS, as_json, cells, clipped
from dedupsql.sources.shred import shred

# For each list, the most cards and the most bytes.
LIMITS = {"groups": (2000, 2_400_000), "near": (500, 700_000), "differences": (500, 700_000)}
MAX_ROWS_PER_CARD = 30
MAX_ROWS_PER_LIST = 8000
MAX_COLUMNS = 40
MAX_CHARACTERS_PER_ROW = 3000

Card = dict[str, Any]


class Deck:
    """Rows are numbered as in the run's records, and groups in the order of their labels."""

    def __init__(self, rows: pa.Table, outcome: Outcome) -> None:
        self._outcome, self._records, problem = outcome, outcome.matching.records, outcome.matching.problem
        self._group_ids = outcome.added.column(0).to_numpy()
        self._rows = rows
        self._groups = Groups.of_labels(outcome.grouping.label)
        self._first_rows = self._groups.rows[self._groups.starts]

        compared, key = self._records.paths, (problem.options.id or "").casefold()
        named = problem.rows.column_names
        paths = [leaf.path for leaf in shred(rows.schema.empty_table()).leaves()]
        paths = [path for path in paths if path.casefold() != key or path in compared]
        paths.sort(key=lambda path: (path not in compared, path not in named))
        self._paths, self.columns_left_out = paths[:MAX_COLUMNS], len(paths[MAX_COLUMNS:])
        self.columns = [
            {"name": clipped(path, 80), "compared": path in compared or not compared} for path in self._paths
        ]

        ok = outcome.grouping.ok
        self._uncertain = selection.least_certain(outcome, self._first_rows)
        self._broken = np.zeros(0, np.int64) if ok is None else np.flatnonzero(~ok[self._first_rows])
        self.checks = Checks(problem, self._groups, np.union1d(self._broken, self._uncertain[: LIMITS["groups"][0]]))

    def lists(self) -> dict[str, dict[str, Any]]:
        lists = {"groups": self._group_list("groups", self._uncertain), "near": self._near_list()}
        if self._outcome.grouping.ok is not None:
            lists["differences"] = self._group_list("differences", self.checks.by_difference(self._broken))
        return lists

    def _group_list(self, name: str, groups: Ints) -> dict[str, Any]:
        chosen = groups[: LIMITS[name][0]]
        chosen = chosen[np.cumsum(np.minimum(self._groups.sizes[chosen], MAX_ROWS_PER_CARD)) <= MAX_ROWS_PER_LIST]
        cards = [self._group_card(group) for group in chosen]
        return {"total": len(groups), "cards": self._with_rows(name, cards, [self._shown(group) for group in chosen])}

    def _near_list(self) -> dict[str, Any]:
        edges = selection.near_misses(self._outcome)
        left, right, scores = edges.where(slice(LIMITS["near"][0]))
        pairs = [self._in_input_order(pair) for pair in np.stack([left, right], axis=1)]
        cards = [
            {"groups": [self._group_id(row) for row in pair], "score": score}
            for pair, score in zip(pairs, scores.tolist(), strict=True)
        ]
        return {"total": len(edges.score), "cards": self._with_rows("near", cards, pairs)}

    def _group_card(self, group: int) -> Card:
        members = self._groups.members(group)
        return {
            "groups": [self._group_id(members[0])],
            "size": len(members),
            "score": float(self._outcome.grouping.weakest_link[members[0]]) if len(members) > 1 else None,
            "checks": self.checks.of(group),
        }

    def _group_id(self, row: int) -> str:
        return str(self._group_ids[self._records.position[row]])

    def _shown(self, group: int) -> Ints:
        """Of a large group, the rows that are held most loosely, as these are the likeliest not to belong."""
        members = self._groups.members(group)
        if len(members) > MAX_ROWS_PER_CARD:
            members = members[np.argsort(self._attachment[members], kind="stable")[:MAX_ROWS_PER_CARD]]
        return self._in_input_order(members)

    @cached_property
    def _attachment(self) -> Floats:
        return selection.attachment(self._outcome)

    def _in_input_order(self, rows: Ints) -> Ints:
        return rows[np.argsort(self._records.position[rows])]

    def _with_rows(self, name: str, cards: list[Card], members: list[Ints]) -> list[Card]:
        """The first cards, with their rows' ids and values, that fit into the list's bytes."""
        if not cards:
            return []
        rows, offsets = np.concatenate(members), offsets_of(np.array([len(part) for part in members]))
        leaves = {leaf.path: leaf for leaf in shred(self._rows.take(self._records.position[rows])).leaves()}
        length = min(MAX_CHARACTERS, MAX_CHARACTERS_PER_ROW // max(len(self._paths), 1))
        columns = [cells(leaves[path], length) for path in self._paths]
        ids, room = self._records.ids.take(rows).to_pylist(), LIMITS[name][1]
        for number, (card, start, stop) in enumerate(zip(cards, offsets, offsets[1:], strict=False)):
            card.update(ids=ids[start:stop], cells=[column[start:stop] for column in columns])
            room -= len(as_json(card).encode())
            if room < 0:
                return cards[:number]
        return cards
