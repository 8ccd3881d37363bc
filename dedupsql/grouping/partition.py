"""Chooses the groups: by the objective that the user names, and always within the hard rules."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dedupsql.arrays import Floats, Ints, ranges
from dedupsql.edges import Edges
from dedupsql.grouping.groups import Groups
from dedupsql.grouping.initial import closure, initial_partition
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Grouping, Problem
from dedupsql.grouping.rules import objective_name
from dedupsql.grouping.tree import join, links

if TYPE_CHECKING:
    from dedupsql.grouping.objectives import Goal

MAX_RESCORED_ROWS = 32


def group(problem: Problem) -> Grouping:
    options = problem.options
    if options.initial is not None:  # under every objective, rows of different initial groups stay apart
        problem = replace(problem, rules=problem.rules._replace(block=initial_partition(problem)))
    if options.such_that is None and options.require is None and objective_name(options):
        labels = _by_text(problem)
        return Grouping(labels, weakest_links(problem, labels), None)

    from dedupsql.grouping.objectives import Goal  # brings in sqlglot

    goal = Goal(problem)
    labels = _towards(goal, problem)
    if goal.such_that is None:
        return Grouping(labels, weakest_links(problem, labels), None)
    groups = Groups.of_labels(labels)
    return Grouping(labels, weakest_links(problem, labels), groups.per_row(goal.such_that.holds(groups)))


def _by_text(problem: Problem) -> Ints:
    method = closure if objective_name(problem.options) == "closure" else link
    return method(problem.edges, problem.threshold, problem.rules)


def _towards(goal: "Goal", problem: Problem) -> Ints:
    if problem.options.candidates is not None:
        return goal.best_packing()
    if goal.name == "closure" or (goal.name == "evidence" and goal.such_that is None):
        return goal.keeping_require(_by_text(problem))
    if goal.name == "evidence" and goal.such_that:
        from dedupsql.grouping import evidence

        return goal.keeping_require(evidence.partition(problem, goal.such_that))
    return goal.optimum()


def weakest_links(problem: Problem, labels: Ints) -> Floats:
    """For each row, the weakest edge of its group's maximum spanning tree.

    `same` links rows with a score of 1. Where edges do not connect a small group, its pairs are scored now; pieces
    that are still apart are linked with a score of 0.
    """
    sizes = np.bincount(labels, minlength=len(labels))
    edges = links(problem.edges, problem.rules._replace(block=labels))
    weakest = _bottlenecks(edges, labels, sizes)
    loose = np.flatnonzero(((weakest == 0) & (sizes <= MAX_RESCORED_ROWS))[labels])
    if len(loose) and problem.score:
        loose = loose[np.argsort(labels[loose], kind="stable")]
        later = np.searchsorted(labels[loose], labels[loose], side="right") - np.arange(1, len(loose) + 1)
        left, right = np.repeat(loose, later), loose[ranges(np.arange(1, len(loose) + 1), later)]
        left, right = left.astype(np.int32), right.astype(np.int32)
        weakest = _bottlenecks(Edges.joined([edges, Edges(left, right, problem.score(left, right))]), labels, sizes)
    return np.where(sizes > 1, weakest, np.nan)[labels]


def _bottlenecks(edges: Edges, labels: Ints, sizes: Ints) -> Floats:
    edges = edges.where(np.argsort(-edges.score))
    spanning = edges.where(join(len(labels), edges)[2])
    weakest = np.ones(len(labels))
    np.minimum.at(weakest, labels[spanning.left], spanning.score)
    weakest[np.bincount(labels[spanning.left], minlength=len(labels)) < sizes - 1] = 0
    return weakest
