"""The nearest rows that would mend a group that breaks the constraint."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dedupsql.arrays import Floats, Ints, offsets_of, ranges
from dedupsql.grouping.groups import Groups
from dedupsql.grouping.rules import allowed
from dedupsql.pipeline import Matching, Outcome

if TYPE_CHECKING:
    from dedupsql.grouping.constraint import Constraint

SHOWN = 5
COMPARED_MEMBERS = 8
SUMMED_ROWS, PYTHON_CALLS = 5_000_000, 2_000  # the most to spend on trying; rows with an edge to the group come first


class Mend(NamedTuple):
    action: str  # add or remove
    rows: Ints
    score: float  # the best between these rows and the group


def mends(outcome: Outcome, constraint: "Constraint", members: Ints) -> list[Mend]:
    """Any one other row, any other broken group, or the group without one of its rows."""
    matching = outcome.matching
    affordable = PYTHON_CALLS if callable(matching.problem.options.such_that) else SUMMED_ROWS // (len(members) + 1)
    edge_score = _edge_scores(matching, members)
    additions = _additions(outcome, members)
    additions = additions.where(np.argsort(-_best(additions, edge_score), kind="stable")[:affordable])
    additions = (
        additions.where(constraint.holds(_each_with(additions, members))) if len(additions.starts) else additions
    )

    rows = np.unique(additions.pairs()[1])
    left, right = np.tile(rows, len(members)), np.repeat(members, len(rows))
    is_barred = np.zeros(len(edge_score))
    is_barred[left[~allowed(matching.problem.rules, left, right)]] = 1
    additions = additions.where(_best(additions, is_barred) == 0)
    scores = edge_score.copy()
    if matching.matcher and len(rows):
        for member in members[:COMPARED_MEMBERS]:
            scores[rows] = np.maximum(scores[rows], matching.matcher.score(np.full_like(rows, member), rows))
    best = _best(additions, scores)
    found = [Mend("add", additions.members(one), best[one]) for one in np.argsort(-best, kind="stable")[:SHOWN]]

    if 1 < len(members) <= affordable:
        after = np.arange(1, len(members) + 1)
        remainders = Groups(np.tile(members, 2), after, after + len(members) - 1)
        leaving = members[constraint.holds(remainders)]
        leaving = leaving[np.argsort(edge_score[leaving], kind="stable")[:SHOWN]]
        found += [Mend("remove", np.array([row]), edge_score[row]) for row in leaving]
    return found


def _edge_scores(matching: Matching, members: Ints) -> Floats:
    """Each row's best edge to a member."""
    edges, scores = matching.problem.edges, np.zeros(len(matching.records))
    for near, far in ((edges.left, edges.right), (edges.right, edges.left)):
        touching = np.isin(near, members)
        np.maximum.at(scores, far[touching], edges.score[touching])
    return scores


def _additions(outcome: Outcome, members: Ints) -> Groups:
    label, _, ok = outcome.grouping
    assert ok is not None
    groups, block = Groups.of_labels(label), outcome.matching.problem.rules.block
    is_outside = (label != label[members[0]]) & (block == block[members[0]])
    broken = groups.where((groups.sizes > 1) & (is_outside & ~ok)[groups.rows[groups.starts]])
    alone = np.flatnonzero(is_outside[groups.rows])
    return Groups(groups.rows, np.append(broken.starts, alone), np.append(broken.stops, alone + 1))


def _each_with(additions: Groups, members: Ints) -> Groups:
    offsets = offsets_of(additions.sizes + len(members))
    rows = np.empty(offsets[-1], np.int32)
    rows[ranges(offsets[:-1], additions.sizes)] = additions.pairs()[1]
    rows[(offsets[1:, None] - np.arange(1, len(members) + 1))] = members
    return Groups.of_offsets(rows, offsets)


def _best(groups: Groups, per_row: Floats) -> Floats:
    best = np.zeros(len(groups.starts))
    group, row = groups.pairs()
    np.maximum.at(best, group, per_row[row])
    return best
