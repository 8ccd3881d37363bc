"""Average linkage against a plain version of it."""

from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dedupsql.edges import Edges
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Rules


def linked(count, scores):
    left, right = np.array(list(scores), np.int32).reshape(-1, 2).T
    rules = Rules(np.zeros(count, "i4"), np.arange(count, dtype="i4"), np.zeros(count + 1, "i4"), np.zeros(0, "i4"), 0)
    labels = link(Edges(left.copy(), right.copy(), np.array(list(scores.values()), float)), 0.5, rules)
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in labels}


def plainly_linked(count, scores):
    group_of, asked = {row: frozenset([row]) for row in range(count)}, set()
    for (a, b), score in sorted(scores.items(), key=lambda item: -item[1]):
        one, other = group_of[a], group_of[b]
        if score >= 0.5 and one != other and (a, b) not in asked:
            between = {pair for pair in scores if {group_of[pair[0]], group_of[pair[1]]} == {one, other}}
            asked |= between
            if score == 1 or sum(scores[pair] for pair in between) >= len(between) / 2:
                group_of |= dict.fromkeys(one | other, one | other)
    return set(group_of.values())


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(list(combinations(range(8), 2))), st.integers(0, 8).map(lambda n: n / 8)))
def test_agrees_with_the_plain_version(scores):
    assert linked(8, scores) == plainly_linked(8, scores)


def test_a_weak_bridge_joins_nothing():
    scores = {(0, 1): 0.99, (2, 3): 0.99, (1, 2): 0.7, (0, 2): 0.1, (1, 3): 0.0}
    assert linked(4, scores) == {frozenset([0, 1]), frozenset([2, 3])}


def test_pairs_that_were_never_compared_do_not_count():
    assert linked(200, {(row, row + 1): 0.9 for row in range(199)}) == {frozenset(range(200))}
