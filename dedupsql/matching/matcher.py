"""From records to edges: choose or fit a model, find candidate pairs, and score them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Bools, Floats, Ints, distinct_pairs, is_among, pair_keys
from dedupsql.edges import Edges
from dedupsql.grouping.problem import Rules
from dedupsql.grouping.rules import allowed, examples
from dedupsql.kernels import AHEAD, kernel, prefetch
from dedupsql.matching.all_pairs import all_pairs
from dedupsql.matching.candidates import Index, Neighbours, build_index, neighbours, overlaps
from dedupsql.matching.scorer import Scorer
from dedupsql.matching.wording import Wording
from dedupsql.memory import release_memory
from dedupsql.model.auto import fit
from dedupsql.model.fields import describe
from dedupsql.model.format import Field, Model, load
from dedupsql.model.paper import paper_model
from dedupsql.model.sample import neighbourhoods
from dedupsql.options import Options
from dedupsql.progress import batches, in_parallel
from dedupsql.records import Records

BATCH = 16_384
FLOOR, CONSTRAINED_FLOOR = 0.05, 0.01  # the lowest scores that the model auto keeps
ROUNDS_AROUND = 2
CLOSEST = 3  # how many of a row's own matches each of its matches is also compared with


def given_model(options: Options) -> Model | None:
    """The user's own model, if they gave one."""
    if isinstance(options.model, Model):
        return options.model
    return None if options.model in ("auto", "xmldup") else load(options.model)


def fitted_model(
    fields: Sequence[Field], wording: Wording, near: Neighbours, rules: Rules, options: Options, ids: pa.Array
) -> Model:
    fitted = fit(fields, wording, near, rules, examples(rules, options, ids))
    return replace(fitted, floor=CONSTRAINED_FLOOR if options.such_that else FLOOR)


def with_threshold(model: Model, threshold: float | None) -> Model:
    if threshold is None:
        return model
    return replace(model, threshold=threshold, floor=model.floor and min(model.floor, threshold))


class Matcher:
    def __init__(self, records: Records, rules: Rules, options: Options, model: Model | None) -> None:
        self._rules, count = rules, len(records)
        if model is None and options.model == "xmldup":
            model = paper_model(records.tree, records.paths)
        fields = model.fields if model else describe(records.tree, records.paths, count)
        self._wording = Wording(records.tree, fields, records.census)
        if model is None:
            near = neighbourhoods(partial(neighbours, self._index, table_rows=count), count)
            model = fitted_model(fields, self._wording, near, rules, options, records.ids)
        self.model = with_threshold(model, options.threshold)
        self.threshold, self.scorer = self.model.threshold, Scorer(self.model, self._wording)

    @property
    def comparisons(self) -> int:
        return self.scorer.network.comparisons

    def score(self, left: Ints, right: Ints, floor: float = 0.0) -> Floats:
        def of_batch(batch: slice) -> Floats:
            return self.scorer.score(left[batch], right[batch], floor)

        return np.concatenate(in_parallel("scoring pairs", of_batch, batches(len(left), BATCH)))

    def edges(self) -> Edges:
        if self.model.candidates == "keys":
            return self.completed(self.scored(*self._candidates()))
        edges = all_pairs(self.scorer, self.model.lowest_score, partial(allowed, self._rules))
        return edges if self.model.midpoint is None else self.completed(edges)  # the first is XMLDup as published

    def overlap_enough(self, left: Ints, right: Ints) -> Bools:
        """Whether a row's neighbour is worth scoring."""
        return overlaps(self._wording.words, left, right) >= self.model.least_overlap

    def scored(self, left: Ints, right: Ints) -> Edges:
        """Each of these pairs that the rules allow, once."""
        left, right = distinct_pairs(left, right)
        chosen = allowed(self._rules, left, right)
        left, right = left[chosen], right[chosen]
        return Edges(left, right, self.score(left, right, self.model.lowest_score))

    def completed(self, edges: Edges) -> Edges:
        """With the pairs that lie around the matches."""
        is_unsettled = np.ones(len(self._rules.block), np.bool_)
        for _ in range(ROUNDS_AROUND):
            is_near = (is_unsettled[edges.left] | is_unsettled[edges.right]) & (edges.score >= self.threshold)
            left, right = _around_matches(edges.where(np.flatnonzero(is_near)), len(is_unsettled))
            is_new = ~is_among(pair_keys(left, right), pair_keys(edges.left, edges.right))
            edges = Edges.joined([edges, new := self.scored(left[is_new], right[is_new])])
            is_unsettled[:] = False
            is_unsettled[new.left] = is_unsettled[new.right] = True
        return edges.in_order()

    def _candidates(self) -> tuple[Ints, Ints]:
        rows, sift = (
            np.arange(len(self._original), dtype=np.int32),
            self.overlap_enough if self.model.least_overlap else None,
        )
        release_memory()
        found = neighbours(self._index, rows, len(rows), self.model.least_keys, sift)
        del self._index  # the largest thing in memory
        release_memory()
        copies = np.flatnonzero(self._original != rows)
        return np.append(found.left, copies), np.append(found.right, self._original[copies])

    @cached_property
    def _original(self) -> Ints:
        """For each row, the first that equals it. A hard rule may part two equal rows, so such rows are originals."""
        rows = np.arange(len(self._rules.block), dtype=np.int32)
        free = rows[np.diff(self._rules.mark_offsets) == 0]
        keys = (self._wording.weighed.fingerprints + self._rules.block.astype(np.int64) * 2_654_435_761)[free]
        in_order = np.sort(keys)
        repeated = np.flatnonzero(pc.is_in(keys, pa.array(in_order[1:][np.diff(in_order) == 0])))
        _, first, kind = np.unique(keys[repeated], return_index=True, return_inverse=True)
        rows[free[repeated]] = free[repeated[first[kind]]]
        return rows

    @cached_property
    def _index(self) -> Index:
        return build_index(self._wording.words, self._original == np.arange(len(self._original)), self._rules)


def _around_matches(matches: Edges, count: int) -> tuple[Ints, Ints]:
    """Each row with the closest matches of its matches. This finds what the keys missed, and exposes weak bridges."""
    return distinct_pairs(*kernel(_with_closest, 20 * len(matches.left) + count // 8)(matches, count))


def _with_closest(matches: Edges, count: int) -> tuple[Ints, Ints]:
    left, right, score = matches
    closest, found = np.full((count, CLOSEST + 1), -1, np.int32), np.empty((2, 2 * CLOSEST * len(left)), np.int32)
    for edge in range(len(left)):  # each row's strongest edges
        prefetch(closest, (CLOSEST + 1) * right[min(edge + AHEAD, len(left) - 1)])
        for row in (left[edge], right[edge]):
            place = CLOSEST
            while place and (closest[row, place - 1] < 0 or score[closest[row, place - 1]] < score[edge]):
                closest[row, place], place = closest[row, place - 1], place - 1
            closest[row, place] = edge
    end = 0
    for edge in range(len(left)):
        prefetch(closest, (CLOSEST + 1) * right[min(edge + AHEAD, len(left) - 1)])
        for row, match in ((left[edge], right[edge]), (right[edge], left[edge])):
            for place in range(CLOSEST):
                other = closest[row, place]
                if other >= 0 and other != edge:
                    found[0, end], found[1, end] = match, right[other] if left[other] == row else left[other]
                    end += 1
    return found[0, :end], found[1, :end]
