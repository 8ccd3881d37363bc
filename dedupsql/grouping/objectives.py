"""The paper's objectives: a benefit for every candidate group, and the partition with the greatest total."""

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, pair_keys
from dedupsql.edges import Edges
from dedupsql.errors import DedupError
from dedupsql.grouping.constraint import Constraint, constraint_of
from dedupsql.grouping.groups import Groups, named
from dedupsql.grouping.min_cut import in_cut_order
from dedupsql.grouping.packing import greedy_packing, usable_candidates
from dedupsql.grouping.problem import Problem, Rules
from dedupsql.grouping.rules import objective_name
from dedupsql.grouping.tree import Tree, best_frontier, grow, links, strongest_first

REJOINED_REACH = 16  # how many other rows of a group that broke `require` each row is compared with
REJOINED_ROUNDS = 20  # in each, a part joins at most one other


class Goal:
    """What the options ask of the groups. A group that is ruled out has a benefit of minus infinity."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.name = objective_name(problem.options)
        self.such_that, self.require, self.cost = map(self._constraint, ("such_that", "require", "cost"))
        self.benefit = None if self.name else self._constraint("objective")

    def optimum(self) -> Ints:
        """The best frontier of the tree of valid groups."""
        rules = self.problem.rules
        tree = self._tree(rules, None if self.problem.options.initial is None else rules.block)
        return self._best_frontier(tree, self._benefits(tree.groups))

    def best_packing(self) -> Ints:
        """GreedyDedup over the user's candidates."""
        groups = usable_candidates(self.problem)
        benefits = self._benefits(groups)
        for group in np.flatnonzero(benefits < 0)[:1]:
            rows = named(self.problem.ids, groups.members(group))
            raise DedupError(f"objective: the benefit of {rows} is negative. With candidates it must be 0 or more.")
        labels = greedy_packing(groups, np.where(self._permitted(groups), benefits, -np.inf), len(self.problem.ids))
        for row in np.flatnonzero(labels < 0)[:1]:
            raise self._same_against_require(np.flatnonzero(self.problem.rules.together == row))
        return labels

    def keeping_require(self, labels: Ints) -> Ints:
        """The partition, with each group that breaks `require` replaced by the best frontier of its own tree."""
        if self.require is None:
            return labels
        groups = Groups.of_labels(labels)
        broken = groups.per_row(~self._permitted(groups))
        if not broken.any():
            return labels
        rules, alone = self.problem.rules, np.arange(len(labels), dtype=np.int32)
        labels = groups.per_row(groups.rows[groups.starts])  # named by a row, like the frontier's, so that none clash
        block, together = np.where(broken, labels, alone), np.where(broken, rules.together, alone)
        tree = self._tree(rules._replace(block=block, together=together))
        benefits = np.zeros(len(tree.parent))
        if self.name == "evidence" and self.such_that:
            asked = broken[tree.groups.rows[tree.groups.starts]]
            benefits[asked] = self.such_that.holds(tree.groups.where(asked)) * tree.groups.sizes[asked]
        parts = np.where(broken, self._best_frontier(tree, benefits), labels)
        return self._rejoined(parts, block) if self.name == "evidence" else parts

    def _rejoined(self, parts: Ints, block: Ints) -> Ints:
        """One offending row low in a tree parts all the rows above it. They join again, as far as `require` allows.

        Under `such_that` only equal rows do, so that text alone does not undo a balance.
        """
        problem = self.problem
        edges = problem.edges.where(block[problem.edges.left] == block[problem.edges.right])
        if problem.score:
            left, right = Groups.of_labels(block).neighbours(REJOINED_REACH)
            edges = Edges.joined([edges, Edges(left, right, problem.score(left, right))])
        needed = 1 if self.such_that else problem.threshold
        edges = strongest_first(edges.where((edges.score >= needed) & (edges.score > 0)))
        for _ in range(REJOINED_ROUNDS):
            edges = edges.where(parts[edges.left] != parts[edges.right])
            best = edges.where(np.unique(pair_keys(parts[edges.left], parts[edges.right]), return_index=True)[1])
            ends = np.column_stack([parts[best.left], parts[best.right]]).ravel()
            pairs = Groups.of_offsets(ends, np.arange(0, len(ends) + 1, 2))
            permitted = self._permitted(Groups.of_pairs(parts, np.arange(len(parts))).unions(pairs))
            if not permitted.any():
                break
            joined = greedy_packing(pairs.where(permitted), best.score[permitted], len(parts))[parts]
            parts = np.where(joined < 0, parts, joined)
        return parts

    def _constraint(self, option: str) -> Constraint | None:
        return None if getattr(self.problem.options, option) is None else constraint_of(self.problem, option)

    def _tree(self, rules: Rules, roots: Ints | None = None) -> Tree:
        edges = strongest_first(links(self.problem.edges, rules))
        if self.problem.options.split.strip().casefold() == "min_cut":
            edges = in_cut_order(edges, self.problem.ids)
        return grow(edges, rules, roots)

    def _benefits(self, groups: Groups) -> Floats:
        if self.benefit:
            return self._finite(self.benefit, groups)
        assert self.such_that is not None
        holds = self.such_that.holds(groups)
        if self.name != "repair":
            return holds * (groups.sizes if self.name == "maxtup" else 1) * 1.0
        benefits = np.where(holds, 0, -np.inf)
        if self.cost:
            benefits[holds] = -self._finite(self.cost, groups.where(holds))
        return benefits

    def _finite(self, expression: Constraint, groups: Groups) -> Floats:
        numbers = expression.numbers(groups)
        for group in np.flatnonzero(~np.isfinite(numbers))[:1]:
            rows = named(self.problem.ids, groups.members(group))
            raise DedupError(
                f"{expression.option}: it is {numbers[group]} for {rows}. Make it a finite number or NULL."
            )
        return numbers

    def _permitted(self, groups: Groups) -> Bools:
        permitted = np.ones(len(groups.starts), np.bool_)
        if self.require:
            several = groups.sizes > 1
            permitted[several] = self.require.holds(groups.where(several))
        return permitted

    def _best_frontier(self, tree: Tree, benefits: Floats) -> Ints:
        benefits = np.where(self._permitted(tree.groups), benefits, -np.inf)
        whole, hopeless = best_frontier(tree, benefits, self.problem.threshold)
        if len(roots := np.flatnonzero(hopeless & (tree.parent < 0))):
            raise self._no_frontier(tree, roots)
        return tree.labels(whole)

    def _no_frontier(self, tree: Tree, roots: Ints) -> DedupError:
        rows = tree.groups.members(roots[0])
        if self.name == "repair":
            others = f" ({len(roots) - 1} other sets of rows have none either)" if len(roots) > 1 else ""
            return DedupError(
                f"objective repair: there is no repair. No partition of {named(self.problem.ids, rows)} into valid "
                f"groups satisfies such_that throughout{others}. Loosen it, or use the objective maxtup."
            )
        sets = Groups.of_pairs(np.unique(self.problem.rules.together[rows], return_inverse=True)[1], rows)
        return self._same_against_require(sets.members(int(np.argmin(self._permitted(sets)))))

    def _same_against_require(self, rows: Ints) -> DedupError:
        return DedupError(
            f"same: {named(self.problem.ids, np.sort(rows))} must be together, but they break require, and no larger "
            "group was found that keeps it. Drop one of the two rules."
        )
