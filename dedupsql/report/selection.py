"""Which groups, pairs and rows deserve a reviewer's time, most deserving first."""

import numpy as np

from dedupsql.arrays import Floats, Ints, pair_keys
from dedupsql.edges import Edges
from dedupsql.grouping.rules import allowed
from dedupsql.pipeline import Outcome


def least_certain(outcome: Outcome, first_rows: Ints) -> Ints:
    """Among groups, each given by a row, those of two or more rows: weakest link first, then the broken ones."""
    _, weakest_link, ok = outcome.grouping
    merged = np.flatnonzero(~np.isnan(weakest_link[first_rows]))
    rows = first_rows[merged]
    return merged[np.lexsort((np.zeros(len(rows)) if ok is None else ok[rows], weakest_link[rows]))]


def near_misses(outcome: Outcome) -> Edges:
    """The best edge between two groups, if it reaches half the threshold and no rule parts them. Best first."""
    problem, label = outcome.matching.problem, outcome.grouping.label
    edges = problem.edges.where((problem.edges.score > 0) & (problem.edges.score >= problem.threshold / 2))
    edges = edges.where(label[edges.left] != label[edges.right])
    edges = edges.where(allowed(problem.rules._replace(together=label), edges.left, edges.right))
    edges = edges.where(np.argsort(-edges.score, kind="stable"))
    return edges.where(np.sort(np.unique(pair_keys(label[edges.left], label[edges.right]), return_index=True)[1]))


def attachment(outcome: Outcome) -> Floats:
    """Each row's best score with another row of its group."""
    edges, label = outcome.matching.problem.edges, outcome.grouping.label
    edges = edges.where(label[edges.left] == label[edges.right])
    best = np.zeros(len(label))
    np.maximum.at(best, edges.left, edges.score)
    np.maximum.at(best, edges.right, edges.score)
    return best
