"""GreedyDedup (section 6.2): a partition made of candidate groups that the user supplies."""

import numpy as np

from dedupsql.arrays import Floats, Ints, ranges
from dedupsql.grouping.given import given_sets
from dedupsql.grouping.groups import Groups, tally
from dedupsql.grouping.problem import Problem
from dedupsql.kernels import kernel


def usable_candidates(problem: Problem) -> Groups:
    """Every row alone, or with its `same` rows; then the user's candidates that keep the rules."""
    rules = problem.rules
    given, _ = given_sets("candidates", problem.options.candidates, problem.ids, skip_unknown=False)
    group, row = given.pairs()
    usable = np.ones(len(given.starts), np.bool_)
    usable[group[rules.block[row] != rules.block[given.rows[given.starts[group]]]]] = False
    owner, unit, present = tally(group, rules.together[row])
    usable[owner[present < np.bincount(rules.together)[unit]]] = False
    carried = np.diff(rules.mark_offsets)[row]
    owner, _, carriers = tally(np.repeat(group, carried), rules.marks[ranges(rules.mark_offsets[row], carried)])
    usable[owner[carriers > 1]] = False

    alone, given = Groups.of_labels(rules.together), given.where(usable)
    shifted = Groups(given.rows, given.starts + len(alone.rows), given.stops + len(alone.rows))
    return Groups(*(np.concatenate(parts) for parts in zip(alone, shifted, strict=True)))


def greedy_packing(groups: Groups, benefits: Floats, count: int) -> Ints:
    """Takes groups by falling benefit / sqrt(size), which comes within sqrt(count) of the best total.

    Ties go to the earlier group, so rows that no candidate benefits stay alone. Rows left uncovered get the label -1.
    """
    order = np.argsort(-benefits / np.sqrt(groups.sizes), kind="stable")
    return kernel(_take_disjoint, 2 * len(groups.rows))(*groups.where(order[benefits[order] > -np.inf]), count)


def _take_disjoint(rows: Ints, starts: Ints, stops: Ints, count: int) -> Ints:
    labels = np.full(count, -1, np.int32)
    for group in range(len(starts)):
        members = rows[starts[group] : stops[group]]
        if labels[members].max() < 0:
            labels[members] = members[0]
    return labels
