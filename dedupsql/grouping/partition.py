"""Chooses the groups: by the objective that the user names, and always within the hard rules."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from dedupsql.arrays import Floats, Ints
from dedupsql.edges import Edges
from dedupsql.grouping.groups import Groups
from dedupsql.grouping.initial import closure, initial_partition
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Grouping, Problem
from dedupsql.grouping.rules import objective_name
from dedupsql.grouping.tree import join, links
from dedupsql.progress import in_background

if TYPE_CHECKING:
    from dedupsql.grouping.constraint import Constraint
    from dedupsql.grouping.objectives import Goal

MAX_RESCORED_ROWS = 32


def group(problem: Problem) -> Grouping:
    problem, options = with_initial_partition(problem), problem.options
    if options.such_that is None and options.require is None and objective_name(options):
        return _judged(problem, _by_text(problem), None)

    from dedupsql.grouping.objectives import Goal  # brings in sqlglot

    goal = Goal(problem)
    return _judged(problem, _towards(goal, problem), goal.such_that)


def with_initial_partition(problem: Problem) -> Problem:
    """Under every objective, rows of different initial groups stay apart."""
    if problem.options.initial is None:
        return problem
    return replace(problem, rules=problem.rules._replace(block=initial_partition(problem)))


def as_grouping(problem: Problem, labels: Ints) -> Grouping:
    """Groups that were chosen elsewhere, with their weakest links and their verdicts."""
    if problem.options.such_that is None:
        return _judged(problem, labels, None)
    from dedupsql.grouping.constraint import constraint_of

    return _judged(problem, labels, constraint_of(problem))


def _judged(problem: Problem, labels: Ints, such_that: "Constraint | None") -> Grouping:
    if such_that is None:
        return Grouping(labels, _weakest_links(problem, labels), None)
    weakest_links, groups = in_background(partial(_weakest_links, problem, labels)), Groups.of_labels(labels)
    holds = groups.per_row(such_that.holds(groups))
    return Grouping(labels, weakest_links.result(), holds)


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


def _weakest_links(problem: Problem, labels: Ints) -> Floats:
    """For each row, the weakest edge of its group's maximum spanning tree.

    `same` links rows with a score of 1. Where edges do not connect a small group, its pairs are scored now; pieces
    that are still apart are linked with a score of 0.
    """
    sizes = np.bincount(labels, minlength=len(labels))
    edges = links(problem.edges, problem.rules._replace(block=labels))
    weakest = _bottlenecks(edges, labels, sizes)
    loose = np.flatnonzero(((weakest == 0) & (sizes <= MAX_RESCORED_ROWS))[labels])
    if len(loose) and problem.score:
        left, right = Groups.of_pairs(labels[loose], loose).neighbours(MAX_RESCORED_ROWS)
        edges = edges.where(np.flatnonzero(weakest[labels[edges.left]] == 0))
        edges = Edges.joined([edges, Edges(left, right, problem.score(left, right))])
        weakest = np.maximum(weakest, _bottlenecks(edges, labels, sizes))
    return np.where(sizes > 1, weakest, np.nan)[labels]


def _bottlenecks(edges: Edges, labels: Ints, sizes: Ints) -> Floats:
    edges = edges.where(np.argsort(-edges.score))
    spanning = edges.where(join(len(labels), edges)[2])
    weakest = np.ones(len(labels))
    np.minimum.at(weakest, labels[spanning.left], spanning.score)
    weakest[np.bincount(labels[spanning.left], minlength=len(labels)) < sizes - 1] = 0
    return weakest
