"""The model `auto`: the network's weights and its midpoint, fitted to the data without labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dedupsql.arrays import Floats, Ints, distinct_pairs
from dedupsql.edges import Edges, Examples
from dedupsql.grouping.problem import Rules
from dedupsql.matching.candidates import Neighbours, sources
from dedupsql.matching.wording import Wording
from dedupsql.model import weights
from dedupsql.model.format import Field, Model
from dedupsql.model.sample import Compared, Sample, compare, sample_of, seed_count, similarities
from dedupsql.model.teaching import taught
from dedupsql.model.threshold import Cut, cut, joins

RANDOM_PAIRS = 10_000
SERIES_BURDEN = 5.0
ENOUGH_MATCHES = 500  # to learn how little overlap a match can have
MATCHES_RISKED = 0.002  # most of them are found again through a third row


def fit(described: Sequence[Field], wording: Wording, near: Neighbours, rules: Rules, examples: Examples) -> Model:
    rows, source = wording.table_rows, sources(rules)
    fields = [field for field in described if field.weight]
    typical = weights.profile(wording, fields)
    fields = weights.tolerant(fields, typical, rows)
    random_pairs = distinct_pairs(*np.random.default_rng(0).integers(0, max(seed_count(rows), 1), (2, RANDOM_PAIRS)))
    by_chance = compare(wording.leaves(fields), *random_pairs)
    fields = [
        weights.cut_off(field, pairs, wording, *random_pairs) if numbered else field
        for field, pairs, numbered in zip(fields, by_chance, typical.with_digits > 0.15, strict=True)
    ]
    surprise = weights.surprise(typical, [pairs.above(f.cutoff) for f, pairs in zip(fields, by_chance, strict=True)])
    fields = weights.weighted(fields, surprise)

    sample = sample_of(near, wording, rules)
    compared = compare(wording.leaves(fields), sample.left, sample.right)
    least = _least_midpoint(rows, surprise, typical)

    def cut_under(fields: list[Field], burden: float = 1.0) -> Cut:
        scored = Edges(sample.left, sample.right, similarities(fields, compared))
        return cut(joins(scored, source, sample.counted), least, burden)

    def likely_matches(vetoes: list[Field]) -> list[Compared]:
        pairs = cut_under(fields + vetoes).likely_matches
        return [field.where(pairs) for field in compared[: len(fields)]]

    vetoes = weights.vetoes(fields, typical, likely_matches([]))
    compared += compare(wording.leaves(vetoes), sample.left, sample.right)
    reliability = weights.reliability(matches := likely_matches(vetoes))
    # Look-alikes that mostly differ in a small number, such as a year or a volume, may well be a series.
    mostly_differ = [2 * np.count_nonzero(field.similarity) < field.present.sum() for field in matches]
    is_series = (typical.with_digits > 0.9) & (typical.filled > 0.9) & (surprise < 4) & mostly_differ
    found = cut_under(
        weights.weighted(fields, surprise * reliability) + vetoes, SERIES_BURDEN if is_series.any() else 1.0
    )

    fields, midpoint = weights.weighted(fields, surprise * reliability**found.confidence) + vetoes, found.midpoint
    if len(examples.match):
        fields, midpoint = taught(fields, found, compared, wording, examples)
    vetoed = {field.path for field in vetoes}
    fields.sort(key=lambda f: (f.path not in vetoed, f.role == "veto", -f.weight))  # so that pruning pays best
    unused = [field for field in described if not field.weight]
    model = Model((*fields, *unused), midpoint=midpoint, order="listed")
    return model if len(examples.match) else _sparing(model, sample, found.matches, rows)


def _sparing(model: Model, sample: Sample, matches: Ints, rows: int) -> Model:
    """The model, set to pass over candidates that share less than nearly every match does, where that saves time."""
    if len(matches) < ENOUGH_MATCHES or sample.counted.all():
        return model
    haste = np.interp(np.log10(rows), [4, 6], [0.3, 1])
    least_keys = int(0.9 * haste * np.quantile(sample.keys[matches], MATCHES_RISKED))
    least_overlap = round(float(haste * np.quantile(sample.overlap[matches], MATCHES_RISKED)), 2)
    return replace(model, least_keys=least_keys, least_overlap=least_overlap)


def _least_midpoint(rows: int, surprise: Floats, typical: weights.Profile) -> float:
    """A match shares enough to single one row out of all, and more than the one short value that namesakes share."""
    worth = surprise * typical.filled
    length = np.sqrt(np.maximum(typical.information / weights.MOST_INFORMATION, 1))
    singling_out = 0.9 * np.log(rows + 1000) / (worth @ length)
    namesakes = 0.9 * (worth * (typical.words < 4)).max() / worth.sum()
    return float(max(singling_out, namesakes))
