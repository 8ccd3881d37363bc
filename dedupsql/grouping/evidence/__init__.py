"""The objective `evidence`: the groups that text and constraint together make likeliest.

It starts from the groups of the text alone. Around a sample of the rows it regroups and learns in turn: what the
conditions say, and what the text's scores are worth. Then it regroups everywhere.
"""

import numpy as np

from dedupsql.arrays import Ints
from dedupsql.grouping.constraint import Constraint
from dedupsql.grouping.evidence.calibration import KNOTS, PRIOR, calibrated, fitted
from dedupsql.grouping.evidence.conditions import conditions_of
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Graph, Links
from dedupsql.grouping.evidence.likelihood import Likelihood, P
from dedupsql.grouping.evidence.proposals import proposed
from dedupsql.grouping.evidence.search import Search
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Problem

SAMPLE = 10_000  # the first nodes; rows are in the order of a hash
ROUNDS = 6


def partition(problem: Problem, constraint: Constraint) -> Ints:
    """Each row's group. Every hard rule holds, except for `require`."""
    by_text = link(problem.edges, problem.threshold, problem.rules)
    if len(by_text) < 2:
        return by_text
    graph = Graph(problem, by_text)
    labels, nodes = graph.node_of_row[by_text[graph.first_row]], np.arange(len(graph.first_row))
    sample = nodes[:SAMPLE]
    pairs = graph.compared(nodes < SAMPLE, np.logical_or)
    strangers = Listed.of_table(np.column_stack(pairs[:2])[labels[pairs.left] != labels[pairs.right]])
    groups = _groups_of(sample, labels)
    likelihoods = [Likelihood(condition, groups, strangers) for condition in conditions_of(constraint, graph.rows)]
    if P["v"]:
        print(
            "   start",
            [
                (round(l.trust, 2), l.weigh(groups.where(np.flatnonzero(groups.sizes > 1))).gain.mean().round(2))
                for l in likelihoods
            ],
        )
    likelihoods = [likelihood for likelihood in likelihoods if likelihood.trust > P["useless"]]
    if not likelihoods:
        return by_text
    conditions = [likelihood.condition for likelihood in likelihoods]

    pruned = pairs.score == 0
    pairs.score[pruned] = graph.scored(pairs.left[pruned], pairs.right[pruned]).score
    graph.add(pairs.where(pruned))
    graph.add(proposed(graph, _groups_of(nodes, labels), conditions))
    links, odds, scale = graph.links(), graph.odds(pairs.score), PRIOR

    def improved(links: Links, doubtful: Ints) -> Ints:
        search = Search(links._replace(odds=calibrated(links.odds, scale)), graph.marks, likelihoods)
        return search.improved(labels, doubtful)

    for _ in range(P["rounds"] - 1):
        labels = improved(links, sample)
        groups = _groups_of(sample, labels)
        for likelihood in likelihoods:
            likelihood.learn(groups)
        scale = fitted(odds, labels[pairs.left] == labels[pairs.right])
        if problem.options.threshold is not None:  # the user has said where text alone breaks even
            scale -= scale[KNOTS == 0]
    if P["v"]:
        print("   end", scale.round(1).tolist(), [(round(l.trust, 2), np.round(l.part_gains, 1)) for l in likelihoods])
    labels = improved(links, nodes)

    edges = proposed(graph, _groups_of(nodes, labels), conditions)
    graph.add(edges)
    return improved(graph.links(), edges.left)[graph.node_of_row]


def _groups_of(nodes: Ints, labels: Ints) -> Listed:
    return Listed.of_labels(labels).where(np.flatnonzero(np.bincount(labels[nodes])))
