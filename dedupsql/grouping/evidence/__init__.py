"""The objective `evidence`: the groups that text and constraint together make likeliest.

It starts from the groups of the text alone, learns on a sample what the conditions and the scores are worth, proposes
pairs that balance, and then regroups everywhere.
"""

from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Ints
from dedupsql.edges import Edges
from dedupsql.grouping.constraint import Constraint
from dedupsql.grouping.evidence.calibration import calibrated
from dedupsql.grouping.evidence.conditions import conditions_of
from dedupsql.grouping.evidence.graph import Graph, Start
from dedupsql.grouping.evidence.lessons import SEEDS, Lessons, learn, sampled_rows
from dedupsql.grouping.evidence.likelihood import Likelihood
from dedupsql.grouping.evidence.proposals import proposed
from dedupsql.grouping.evidence.search import Search
from dedupsql.grouping.evidence.states import States
from dedupsql.grouping.problem import Problem


class Briefing(NamedTuple):
    """What only the whole table shows, for grouping some of its rows."""

    lessons: Lessons
    proposals: Edges  # between the first rows of nodes


def partition(problem: Problem, constraint: Constraint) -> Ints:
    """Each row's group. Every hard rule holds, except for `require`."""
    start, briefing = Start.of(problem), problem.briefing
    if briefing:
        lessons = briefing.lessons
    else:
        lessons = learn(problem, constraint, Graph(problem, start, sampled_rows(problem.edges, start)), SEEDS)
    if not lessons.beliefs:
        return start.group

    graph = Graph(problem, start)
    conditions = conditions_of(constraint, graph.rows)
    likelihoods = [Likelihood(States(conditions[number]), one) for number, one in lessons.beliefs.items()]
    if briefing:
        new = graph.between_nodes(briefing.proposals)
        graph.add(new.where(graph.is_unknown(new.left, new.right)))
    else:
        graph.add(proposed(graph, [likelihood.condition for likelihood in likelihoods], lessons.floor))
    search = Search(calibrated(graph.links(), lessons.scale), graph.marks, likelihoods)
    return search.improved(graph.labels, np.arange(len(graph.labels)))[graph.node_of_row]
