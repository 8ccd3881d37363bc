"""The objective `evidence`: the groups that text and constraint together make likeliest.

It starts from the groups of the text alone. Around a sample of the rows it regroups and learns in turn: what the
conditions say, and what the text's scores are worth. Then it regroups everywhere.
"""

import numpy as np

from dedupsql.arrays import Ints
from dedupsql.edges import Edges
from dedupsql.grouping.constraint import Constraint
from dedupsql.grouping.evidence.calibration import PRIOR, calibrated, even_at_threshold, fitted
from dedupsql.grouping.evidence.conditions import conditions_of
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Graph
from dedupsql.grouping.evidence.likelihood import Likelihood
from dedupsql.grouping.evidence.proposals import proposed
from dedupsql.grouping.evidence.search import Search
from dedupsql.grouping.linkage import link
from dedupsql.grouping.problem import Problem

SAMPLE = 10_000  # the first nodes; rows are in the order of a hash
ROUNDS, PASSES_PER_ROUND = 5, 2


def partition(problem: Problem, constraint: Constraint) -> Ints:
    """Each row's group. Every hard rule holds, except for `require`."""
    by_text = link(problem.edges, problem.threshold, problem.rules)
    if len(by_text) < 2:
        return by_text
    graph = Graph(problem, by_text)
    labels, nodes = graph.node_of_row[by_text[graph.first_row]], np.arange(len(graph.first_row))
    pairs = graph.compared(nodes < SAMPLE, np.logical_or)
    likelihoods = _useful_likelihoods(constraint, graph, labels, pairs)
    if not likelihoods:
        return by_text
    conditions = [likelihood.condition for likelihood in likelihoods]

    pruned = pairs.score == 0
    pairs.score[pruned] = graph.scored(pairs.left[pruned], pairs.right[pruned]).score
    graph.add(pairs.where(pruned))
    graph.add(proposed(graph, Listed.around(nodes, labels), conditions))
    links, scale = graph.links(), PRIOR
    for _ in range(ROUNDS):
        labels = Search(calibrated(links, scale), graph.marks, likelihoods).improved(
            labels, nodes[:SAMPLE], PASSES_PER_ROUND
        )
        groups = Listed.around(nodes[:SAMPLE], labels)
        for likelihood in likelihoods:
            likelihood.learn(groups)
        scale = fitted(graph.odds(pairs.score), labels[pairs.left] == labels[pairs.right])
        if problem.options.threshold is not None:
            scale = even_at_threshold(scale)
    labels = Search(calibrated(links, scale), graph.marks, likelihoods).improved(labels, nodes)

    del links
    late = proposed(graph, Listed.around(nodes, labels), conditions)
    graph.add(late)
    search = Search(calibrated(graph.links(), scale), graph.marks, likelihoods)
    return search.improved(labels, late.left)[graph.node_of_row]


def _useful_likelihoods(constraint: Constraint, graph: Graph, labels: Ints, pairs: Edges) -> list[Likelihood]:
    """Judged by the groups of the text alone, which no search for balances has flattered."""
    groups = Listed.around(np.arange(min(len(labels), SAMPLE)), labels)
    apart = pairs.where(labels[pairs.left] != labels[pairs.right])
    strangers = Listed.of_table(np.column_stack([apart.left, apart.right]))
    likelihoods = [Likelihood(condition, groups, strangers) for condition in conditions_of(constraint, graph.rows)]
    return [likelihood for likelihood in likelihoods if likelihood.is_useful(groups)]
