"""Learning automatic pruning factors from labelled data: simulated annealing, then a linear regression."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from dedupsql import progress
from dedupsql.arrays import Floats, Ints, offsets_of
from dedupsql.errors import DedupError
from dedupsql.matching.scorer import Scorer
from dedupsql.matching.wording import Wording
from dedupsql.model.factors import FEATURES, Coefficients, features, predict
from dedupsql.model.format import Model
from dedupsql.sources.shred import Node

RECALL = 0.9  # the share of the duplicates that lossless pruning finds, which the factors must keep
SAMPLED_DUPLICATES, SAMPLED_PAIRS = 500, 3000
ANNEALING_STEPS = 250
START_TEMPERATURE = 0.05  # in shares of the comparisons that lossless pruning makes
FACTOR_STEPS = 10  # factors are tried in tenths


class LabelledSet:
    """Rows, the model that scores them, and the true entity of each: a number from 0, or -1 where unknown."""

    def __init__(self, model: Model, root: Node, entity: Ints, recall: float = RECALL) -> None:
        plain_fields = tuple(replace(field, pruning_factor=None) for field in model.fields)
        self._scorer = Scorer(replace(model, fields=plain_fields, pruning="lossless"), Wording(root, plain_fields))
        self._leaves = [leaf for leaf in self._scorer.network.root.leaves() if leaf.field.role != "veto"]
        self._floor, self.recall = model.lowest_score, recall
        self.features = [features(leaf.columns) for leaf in self._leaves]
        random = np.random.default_rng(0)
        left, right = _sample_duplicates(entity, random)
        found = self._scorer.score(left, right, self._floor) > 0
        if not found.any():
            raise DedupError("truth: the model finds none of its duplicates, so there is nothing to learn from.")
        self._duplicates = left[found], right[found]
        self._pairs = random.integers(len(entity), size=(2, SAMPLED_PAIRS))

    def recall_with(self, factors: Sequence[float]) -> float:
        """As a share of the lossless recall."""
        return float(np.mean(self._scores(factors, *self._duplicates) > 0))

    def comparisons_with(self, factors: Sequence[float]) -> int:
        before = self._scorer.network.comparisons
        self._scores(factors, *self._pairs)
        return self._scorer.network.comparisons - before

    @cached_property
    def best_factors(self) -> list[float]:
        """For each field, by simulated annealing: the fewest comparisons that keep the recall."""
        random = np.random.default_rng(0)
        state = best = np.full(len(self._leaves), FACTOR_STEPS)

        @cache
        def cost_of(*tenths: int) -> float:
            factors = [tenth / FACTOR_STEPS for tenth in tenths]
            return self.comparisons_with(factors) if self.recall_with(factors) >= self.recall else math.inf

        cost = least = lossless = max(1, cost_of(*state))
        for step in range(ANNEALING_STEPS):
            progress.report("annealing", step / ANNEALING_STEPS)
            moved = state.copy()
            moved[random.integers(len(state))] += random.choice([-3, -2, -1, 1, 2, 3])
            moved = moved.clip(0, FACTOR_STEPS)
            moved_cost = cost_of(*moved)
            temperature = START_TEMPERATURE * lossless * (1 - step / ANNEALING_STEPS)
            if moved_cost <= cost or random.random() < math.exp((cost - moved_cost) / temperature):
                state, cost = moved, moved_cost
            if cost < least:
                best, least = state, cost
        return (best / FACTOR_STEPS).tolist()

    def _scores(self, factors: Sequence[float], left: Ints, right: Ints) -> Floats:
        for leaf, factor in zip(self._leaves, factors, strict=True):
            leaf.factor = factor
        return self._scorer.score(left, right, self._floor)


def train(sets: Sequence[LabelledSet], names: Sequence[str] = FEATURES) -> Coefficients:
    """The linear map from the named features of a field to its pruning factor."""
    try:
        from sklearn.svm import SVR
    except ImportError:
        raise DedupError('Training needs scikit-learn. Install it with: pip install "dedupsql[train]"') from None

    described = np.array([[field[name] for name in names] for one in sets for field in one.features])
    penalty = len(described) / max(
        np.sum(described**2), 1
    )  # scaled to the features, so that few examples cannot overfit
    svr = SVR(kernel="linear", C=penalty).fit(described, [factor for one in sets for factor in one.best_factors])
    slopes = np.round([svr.intercept_[0], *svr.coef_[0]], 4).tolist()
    coefficients = dict(zip(["intercept", *names], slopes, strict=True))
    # Annealing ends at the very edge of the recall floor, and a regression errs to both sides of that edge. So raise
    # all factors until the known sets lose only half of what they may, which leaves the other half for unseen data.
    while any(_recall(one, coefficients) < (1 + one.recall) / 2 for one in sets):
        coefficients["intercept"] = round(coefficients["intercept"] + 0.01, 4)
    return coefficients


def _recall(labelled: LabelledSet, coefficients: Coefficients) -> float:
    return labelled.recall_with([predict(coefficients, field) for field in labelled.features])


def _sample_duplicates(entity: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Pairs of rows of one entity, each such pair as likely as any other."""
    rows = np.argsort(entity, kind="stable")[np.count_nonzero(entity < 0) :]
    sizes = np.bincount(entity[rows])
    later_rows = np.repeat(offsets_of(sizes)[1:], sizes) - np.arange(len(rows)) - 1
    first_pair = offsets_of(later_rows)
    pairs = random.choice(first_pair[-1], min(first_pair[-1], SAMPLED_DUPLICATES), replace=False)
    left = np.searchsorted(first_pair, pairs, side="right") - 1
    return rows[left], rows[left + 1 + pairs - first_pair[left]]
