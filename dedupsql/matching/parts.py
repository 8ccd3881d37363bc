"""The nodes of the network, and Algorithm 1 of XMLDup over batches of pairs.

Each score comes with a `need`: a pair that is certain to stay under it may be given 0 without further comparisons.
"""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any, cast

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, offsets_of
from dedupsql.matching import sieve
from dedupsql.matching.leaves import Leaf, MeasuredLeaf
from dedupsql.matching.sets import Sets, every_member, score_sets
from dedupsql.model.format import Field, Model
from dedupsql.model.order import sort_key
from dedupsql.sources.shred import Node

SLACK = 1e-9  # far above any rounding, so that rounding never prunes a pair or cuts off a similarity
KEPT_WEIGHT = {"default": 1.0, "skip": 0.0}

PerPair = Any  # an array, or one number that holds for every pair


class Tally:
    """A count that several threads add to."""

    def __init__(self) -> None:
        self.count = 0
        self._lock = threading.Lock()

    def add(self, count: int) -> None:
        with self._lock:
            self.count += int(count)


class Values:
    """A leaf with its cut-off."""

    def __init__(self, field: Field, leaf: Leaf, factor: float, columns: list[Node], comparisons: Tally) -> None:
        self.field, self.leaf, self.factor, self.columns = field, leaf, factor, columns
        self.present = leaf.present
        self.comparisons = comparisons

    def score(self, left: Ints, right: Ints, need: PerPair) -> Floats:
        self.comparisons.add(len(left))
        return self.similarity(left, right)

    def similarity(self, left: Ints, right: Ints) -> Floats:
        scores = np.asarray(self.leaf.compare(left, right), np.float64)
        return scores * (scores >= self.field.cutoff - SLACK) if self.field.cutoff else scores


class Part:
    """A field as its parent sees it: each occurrence of the parent holds none, one or a set of it (CP4)."""

    def __init__(self, field: Field, content: "Values | Branch", offsets: Ints, symmetric: bool) -> None:
        self.field, self.content, self.symmetric = field, content, symmetric
        kept = KEPT_WEIGHT[field.missing] if isinstance(field.missing, str) else field.missing
        self.missing_weight = 0.0 if field.role == "veto" else kept * field.weight
        self.skipped = self.missing_weight == 0
        self._offsets = offsets
        self._aligned = np.array_equal(offsets, np.arange(len(offsets)))  # the parent's numbers are the field's
        self.present: Bools = content.present if self._aligned else self.sets.sizes > 0
        self.complete = bool(self.present.all())
        self.repeated = not self._aligned and self.sets.sizes.max(initial=0) > 1

    @property
    def factor(self) -> float:
        return self.content.factor if self.field.pruning_factor is None else self.field.pruning_factor

    @cached_property
    def occurrences(self) -> Ints:
        """Those that hold something to compare. Members of `sets` are positions in this array."""
        return np.flatnonzero(self.content.present)

    @cached_property
    def sets(self) -> Sets:
        bounds = offsets_of(self.content.present)[self._offsets]
        return Sets(bounds[:-1], np.diff(bounds))

    def score(self, left: Ints, right: Ints, need: PerPair) -> Floats:
        """For pairs of the parent's occurrences that both hold the field."""
        if not self.repeated:
            return self.content.score(self._only(left), self._only(right), need)
        need = np.broadcast_to(need, len(left))
        scores = np.zeros(len(left))
        lone = self.sets.sizes[left] + self.sets.sizes[right] == 2
        if len(at := np.flatnonzero(lone)):
            scores[at] = self.content.score(self._only(left[at]), self._only(right[at]), need[at])
        if len(at := np.flatnonzero(~lone)):
            scores[at] = self.score_sets(self.sets.where(left[at]), self.sets.where(right[at]), need[at])
        return scores

    def score_sets(self, left: Sets, right: Sets, need: Floats) -> Floats:
        return score_sets(left, right, need, self.against, self.symmetric)

    def against(self, left: Ints, right: Sets) -> tuple[Ints, Ints, Floats]:
        position, member = every_member(right)
        return position, member, self.content.score(self.occurrences[left][position], self.occurrences[member], 0.0)

    def held_by(self, parent: int) -> Ints:
        return self.occurrences[self.sets.starts[parent] :][: self.sets.sizes[parent]]

    def _only(self, parents: Ints) -> Ints:
        return parents if self._aligned else self.occurrences[self.sets.starts[parents]]


class SievedPart(Part):
    """Sets of texts under a cut-off on edit distance. Most pairs of them are ruled out without measuring it."""

    content: Values

    def score_sets(self, left: Sets, right: Sets, need: Floats) -> Floats:
        if min(len(self.occurrences), int(left.sizes @ right.sizes)) < sieve.WORTH_SIEVING:
            return super().score_sets(left, right, need)
        kept, comparisons = sieve.hopeful(self._signed, left, right, need, self.symmetric)
        self.content.comparisons.add(comparisons)
        scores = np.zeros(len(need))
        if len(at := np.flatnonzero(kept)):
            scores[at] = score_sets(left.where(at), right.where(at), need[at], self._against_close, self.symmetric)
        return scores

    def _against_close(self, left: Ints, right: Sets) -> tuple[Ints, Ints, Floats]:
        self.content.comparisons.add(right.sizes.sum())
        position, member = sieve.close_members(self._signed, left, right)
        return position, member, self.content.similarity(self.occurrences[left[position]], self.occurrences[member])

    @cached_property
    def _signed(self) -> Ints:
        leaf = cast(MeasuredLeaf, self.content.leaf)
        return sieve.signatures(leaf.distinct, self.field.cutoff)[leaf.codes[self.occurrences]]


def part_of(field: Field, content: "Values | Branch", offsets: Ints, symmetric: bool) -> Part:
    measured = isinstance(content, Values) and type(content.leaf) is MeasuredLeaf
    kind = SievedPart if measured and field.measure == "edit" and field.cutoff else Part
    return kind(field, content, offsets, symmetric)


class Branch:
    """An inner node: the mean of its values (CP1), times the mean of its children (CP2), times each veto (CP3)."""

    def __init__(self, parts: Sequence[Part], model: Model, default: float) -> None:
        self.parts, self.default = parts, default
        self.columns: list[Node] = [column for part in parts for column in part.content.columns]
        self.present: Bools = np.logical_or.reduce([part.present for part in parts])
        self.order = sorted(range(len(parts)), key=lambda i: sort_key(model.order, parts[i].content.columns))
        self.mean_of = [i if part.field.role == "veto" else part.field.role for i, part in enumerate(parts)]

    @property
    def factor(self) -> float:
        """The parts' pruning factors, propagated as if they were scores."""
        weights, factors = [part.field.weight for part in self.parts], [part.factor for part in self.parts]
        return prod(self._means(weights, factors).values())

    def leaves(self) -> Iterator[Values]:
        for part in self.parts:
            yield from part.content.leaves() if isinstance(part.content, Branch) else [part.content]

    def score(self, left: Ints, right: Ints, need: PerPair) -> Floats:
        shared, weights = self.weights(left, right)
        scores = np.empty((len(self.parts), len(left)))
        scores[:] = [[part.field.default] for part in self.parts]
        live: Ints | slice = slice(None)
        if np.any(need > 0):
            live = self._compare_while_hopeful(left, right, need, shared, weights, scores)
        else:
            for part, both, part_scores in zip(self.parts, shared, scores, strict=True):
                at = live if part.complete else np.flatnonzero(both)
                if len(part_left := left[at]):
                    part_scores[at] = part.score(part_left, right[at], 0.0)

        # The exact score adds up in the model's order, whatever the order of comparison was.
        weights = [_at(weight, live) for weight in weights]
        evidence = sum(weight for part, weight in zip(self.parts, weights, strict=True) if part.field.role != "veto")
        result = np.zeros(len(left))
        result[live] = prod(self._means(weights, list(scores[:, live])).values()) * np.where(evidence, 1, self.default)
        return result

    def _compare_while_hopeful(
        self, left: Ints, right: Ints, need: PerPair, shared: list[PerPair], weights: list[PerPair], scores: Floats
    ) -> Ints:
        """Fill in `scores` part by part, dropping each pair once it cannot reach its need. Gives those that remain."""
        count, totals = len(left), self.sums(weights)
        assumed = [
            part.factor if part.skipped else np.where(both, part.factor, part.field.default)
            for part, both in zip(self.parts, shared, strict=True)
        ]
        # What each mean comes to if every part not yet compared scores its pruning factor.
        hopes = {mean: np.full(count, hope) for mean, hope in self._means(weights, assumed).items()}
        alive = np.ones(count, np.bool_)
        for i in self.order:
            part, mean = self.parts[i], self.mean_of[i]
            chosen = alive if part.complete else alive & shared[i]
            at = slice(None) if chosen.all() else np.flatnonzero(chosen)
            if not len(part_left := left[at]):
                continue
            share = part.field.weight / _at(totals[mean], at)
            rest = hopes[mean][at] - share * part.factor
            other_means = prod(hope[at] for other, hope in hopes.items() if other != mean)
            target = _at(need, at) / np.maximum(other_means, SLACK) - SLACK
            can_stop_early = part.repeated or isinstance(part.content, Branch)
            scores[i, at] = found = part.score(part_left, right[at], (target - rest) / share if can_stop_early else 0.0)
            hopes[mean][at] = hope = rest + share * found
            alive[at] = hope >= target
        return np.flatnonzero(alive)

    def weights(self, left: Ints, right: Ints) -> tuple[list[PerPair], list[PerPair]]:
        """For each part, whether both sides hold it, and its weight. Neither depends on any comparison."""
        shared = [part.complete or part.present[left] & part.present[right] for part in self.parts]
        held = zip(self.parts, shared, strict=True)
        return shared, [np.where(both, part.field.weight, part.missing_weight) for part, both in held]

    def sums(self, terms: Sequence[PerPair]) -> dict[int | str, PerPair]:
        sums: dict[int | str, PerPair] = {}
        for mean, term in zip(self.mean_of, terms, strict=True):
            sums[mean] = sums[mean] + term if mean in sums else term
        return sums

    def _means(self, weights: Sequence[PerPair], scores: Sequence[PerPair]) -> dict[int | str, PerPair]:
        """A mean of nothing is 1, which leaves the product as it is."""
        sums = self.sums([weight * score for weight, score in zip(weights, scores, strict=True)])
        return {
            mean: (sums[mean] + (total == 0)) / (total + (total == 0)) for mean, total in self.sums(weights).items()
        }


def _at(values: PerPair, chosen: Ints | slice) -> PerPair:
    return values[chosen] if np.ndim(values) else values
