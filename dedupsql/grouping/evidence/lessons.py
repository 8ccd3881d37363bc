"""What a sample teaches. Around its rows, regrouping and learning take turns."""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.edges import Edges
from dedupsql.grouping.constraint import Constraint
from dedupsql.grouping.evidence.beliefs import Beliefs, learnt
from dedupsql.grouping.evidence.calibration import PRIOR, calibrated, even_at_threshold, fitted
from dedupsql.grouping.evidence.conditions import conditions_of
from dedupsql.grouping.evidence.families import Listed
from dedupsql.grouping.evidence.graph import Graph, Start
from dedupsql.grouping.evidence.likelihood import Likelihood
from dedupsql.grouping.evidence.proposals import above_strangers, proposed
from dedupsql.grouping.evidence.search import Search
from dedupsql.grouping.evidence.states import States
from dedupsql.grouping.problem import Problem

SEEDS = 10_000  # the first rows, which are in the order of a hash
LARGEST_GROUP, MOST_ROWS = 10_000, 200_000  # in the sample
ROUNDS, PASSES_PER_ROUND = 5, 2


class Lessons(NamedTuple):
    beliefs: dict[int, Beliefs]  # by the number of each condition that is more than noise
    scale: Floats = PRIOR  # what the text's scores are worth
    floor: float = 0.0  # the least score of a proposed pair


def sampled_rows(edges: Edges, start: Start) -> Bools:
    """The groups of the seeds, and of the rows that they were compared with."""
    is_near = np.zeros(len(start.group), np.bool_)
    is_near[start.group[:SEEDS]] = is_near[start.group[edges.right[edges.left < SEEDS]]] = True
    is_near[is_near] = fitting_a_sample(np.bincount(start.group, minlength=len(is_near))[is_near])
    return is_near[start.group]


def fitting_a_sample(sizes: Ints) -> Bools:
    return (sizes <= LARGEST_GROUP) & (np.cumsum(sizes * (sizes <= LARGEST_GROUP)) <= MOST_ROWS)


def learn(problem: Problem, constraint: Constraint, graph: Graph, seed_rows: int) -> Lessons:
    """From a graph of the sampled rows. The first so many of the problem's rows are the seeds."""
    seeds, labels = np.flatnonzero(graph.first_row < seed_rows), graph.labels
    if not len(seeds):
        return Lessons({})
    pairs = graph.compared.where(np.minimum(graph.compared.left, graph.compared.right) < len(seeds))
    apart = pairs.where(labels[pairs.left] != labels[pairs.right])
    strangers, groups = Listed.of_table(np.column_stack([apart.left, apart.right])), Listed.around(seeds, labels)
    states = dict(enumerate(map(States, conditions_of(constraint, graph.rows))))
    beliefs = {number: learnt(one, groups, strangers) for number, one in states.items()}
    # Judged by the groups of the text alone, which no search for balances has flattered.
    beliefs = {number: one for number, one in beliefs.items() if Likelihood(states[number], one).is_useful(groups)}
    if not beliefs:
        return Lessons({})

    pruned = pairs.score == 0
    pairs.score[pruned] = graph.scored(pairs.left[pruned], pairs.right[pruned]).score
    graph.add(pairs.where(pruned))
    floor = above_strangers(graph, len(seeds))
    graph.add(proposed(graph, [states[number].condition for number in beliefs], floor))
    links, scale = graph.links(), PRIOR
    for _ in range(ROUNDS):
        likelihoods = [Likelihood(states[number], one) for number, one in beliefs.items()]
        labels = Search(calibrated(links, scale), graph.marks, likelihoods).improved(labels, seeds, PASSES_PER_ROUND)
        beliefs = {number: learnt(states[number], Listed.around(seeds, labels), strangers) for number in beliefs}
        scale = fitted(graph.odds(pairs.score), labels[pairs.left] == labels[pairs.right])
        if problem.options.threshold is not None:
            scale = even_at_threshold(scale)
    return Lessons(beliefs, scale, floor)
