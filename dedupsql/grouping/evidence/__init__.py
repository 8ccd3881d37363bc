"""The objective `evidence`: the groups that text and constraint together make likeliest."""

import numpy as np

from dedupsql.arrays import Ints
from dedupsql.grouping.constraint import Constraint
from dedupsql.grouping.evidence.conditions import Summed, conditions_of
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import neighbours_of, nodes_of, renumbered
from dedupsql.grouping.evidence.likelihood import Likelihood, P
from dedupsql.grouping.evidence.search import Search
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Problem
from dedupsql.matching.scorer import log_odds

P.update(rounds=3, low=-7)


def partition(problem: Problem, constraint: Constraint) -> Ints:
    by_text = link(problem.edges, problem.threshold, problem.rules)
    if len(by_text) < 2:
        return by_text
    nodes = nodes_of(problem)
    labels = renumbered(by_text[nodes.first_row])
    conditions = conditions_of(constraint, nodes.rows)
    likelihoods = [Likelihood(condition) for condition in conditions]
    width = 8 if all(isinstance(condition, Summed) for condition in conditions) else 5
    edges = nodes.edges(problem.edges)
    neighbours = neighbours_of(edges, len(labels))
    if problem.score:
        fails = np.logical_or.reduce([~each.read(Listed.of_labels(labels)).holds for each in conditions])[labels]
        again = np.flatnonzero((edges.score == 0) & fails[edges.left] & fails[edges.right])
        edges.score[again] = problem.score(nodes.first_row[edges.left[again]], nodes.first_row[edges.right[again]])
    odds = np.clip(log_odds(edges.score) - log_odds(problem.threshold), P["low"], 12)
    for _ in range(P["rounds"]):
        for likelihood in likelihoods:
            likelihood.learn(Listed.of_labels(labels))
        labels = Search(nodes, edges, neighbours, odds, likelihoods, width).improved(labels)
    return labels[nodes.of_row]
