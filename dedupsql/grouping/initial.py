"""The partition that an objective refines (section 5.5): a column, single linkage or compact sets."""

import numpy as np

from dedupsql.arrays import Ints, components
from dedupsql.edges import Edges
from dedupsql.grouping.problem import Problem, Rules
from dedupsql.grouping.rules import initial_method, refined, row_codes
from dedupsql.grouping.tree import Tree, grow, links, strongest_first


def initial_partition(problem: Problem) -> Ints:
    """Labels that keep `within` and `same`: groups are cut along the one, and joined where the other bridges them."""
    rules, count = problem.rules, len(problem.ids)
    if initial_method(problem.options) == "single_linkage":
        return closure(problem.edges, problem.threshold, rules)
    if initial_method(problem.options) == "compact_sets":
        labels = compact_sets(problem.edges, problem.threshold, rules)
    else:
        codes = row_codes(problem.rows, str(problem.options.initial), "initial")
        labels = refined(rules.block, np.where(codes < 0, count + np.arange(count), codes))
    return components(count, labels, labels[rules.together])[labels]


def closure(edges: Edges, threshold: float, rules: Rules) -> Ints:
    """Single linkage: the connected components of the edges that reach the threshold."""
    tree = _strong_tree(edges, threshold, rules)
    return tree.labels(tree.parent < 0)


def compact_sets(edges: Edges, threshold: float, rules: Rules) -> Ints:
    """The largest groups that are both a component and a clique at the threshold, or at some higher one."""
    tree = _strong_tree(edges, threshold, rules._replace(together=np.arange(len(rules.block), dtype=np.int32)))
    inside, sizes = tree.home >= 0, tree.groups.sizes
    weakest, strongest = np.full(len(sizes), np.inf), np.zeros(len(sizes))
    np.minimum.at(weakest, tree.home[inside], tree.edges.score[inside])
    np.maximum.at(strongest, tree.home[inside], tree.edges.score[inside])
    is_clique = tree.totals(tree.home[inside]) == sizes * (sizes - 1) // 2
    return tree.labels(is_clique & (weakest > tree.of_parent(strongest, 0)))


def _strong_tree(edges: Edges, threshold: float, rules: Rules) -> Tree:
    return grow(strongest_first(links(edges.where(edges.score >= threshold), rules)), rules)
