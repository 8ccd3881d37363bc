"""The model `auto`: the network's weights and its midpoint, fitted to the data without labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, distinct_pairs, pair_keys
from dedupsql.edges import Edges, Examples
from dedupsql.grouping.problem import Rules
from dedupsql.grouping.rules import allowed
from dedupsql.matching.candidates import Index, neighbours
from dedupsql.matching.wording import Wording
from dedupsql.model.format import Field, Model
from dedupsql.model.sample import Compared, compare, similarities
from dedupsql.model.threshold import Joins, joins, midpoint

WHOLE_TABLE, SEEDS = 12_000, 5_000  # a table past the first size is fitted on the neighbourhoods of that many rows
RANDOM_PAIRS = 10_000
MOST_INFORMATION = 10.0
FLOOR = 0.01
P = dict(missing=0.3, veto=2.0, most_veto=0.6, least=0.7, rounds=1, most_least=0.6, red=0.0)
TRACE: dict = {}


def fit(described: Sequence[Field], wording: Wording, index: Index, rules: Rules, examples: Examples) -> Model:
    rows = len(index.source)
    fields = [replace(field, missing=P["missing"]) for field in described if field.weight]
    masses = np.array([_typical_weight(wording, field) for field in fields])
    leaves = wording.leaves(fields)
    filled = np.array([leaf.present.sum() / max(rows, 1) for leaf in leaves.values()])
    information = _information(compare(leaves, *_random_pairs(rows)), fields, masses)
    fields = _weighted(fields, information)
    veto = _veto(fields, wording, masses, filled)

    left, right, overlap, seeded = _neighbourhoods(index, wording, rules)
    compared = compare(wording.leaves(fields + veto), left, right)
    least = min(P["least"] * np.log(rows + 1000) / max(information @ filled, 1e-9), P["most_least"])
    cautious = float(np.interp(np.log(rows + 1), np.log([50, 2000]), [0.6, 0.8]))

    def cut(fields: list[Field]) -> tuple[Floats, Joins, float]:
        similarity = similarities(fields + veto, compared)
        found = joins(Edges(left, right, similarity), index.source)
        found = Joins(*(column[seeded[found.pair]] for column in found))
        TRACE.update(found=found, left=left, right=right, least=least)
        return similarity, found, midpoint(found.similarity, found.stands_out, least, cautious)

    similarity, found, level = cut(fields)
    for _ in range(P["rounds"]):
        matches = found.pair[found.similarity >= level]
        reliability = np.array([_reliability(field.where(matches)) for field in compared[: len(fields)]])
        fields = _weighted(fields, information * reliability)
        similarity, found, level = cut(fields)

    matches = found.pair[found.similarity >= level]
    least_overlap = 0.9 * np.quantile(overlap[matches], 0.002) if len(matches) >= 500 and rows > WHOLE_TABLE else 0.0
    unused = [field for field in described if not field.weight]
    return Model(
        (*sorted(fields, key=lambda field: -field.weight), *veto, *unused),
        floor=FLOOR,
        midpoint=round(level, 3),
        least_overlap=round(float(least_overlap), 2),
        order="listed",
    )


def _weighted(fields: list[Field], weights: Floats) -> list[Field]:
    return [replace(f, weight=max(round(float(weight), 2), 0.01)) for f, weight in zip(fields, weights, strict=True)]


def _sampled_words(wording: Wording, field: Field) -> tuple[Ints, int]:
    """The slots of the field's words in the first rows, and how many of those rows hold any."""
    from dedupsql.arrays import ranges

    words, number = wording.words, wording.number(field)
    offsets = words.offsets[: SEEDS * words.fields + 1]
    starts = offsets[number : -1 : words.fields]
    sizes = offsets[number + 1 :: words.fields] - starts
    return ranges(starts, sizes), max(int(np.count_nonzero(sizes)), 1)


def _typical_weight(wording: Wording, field: Field) -> float:
    slots, values = _sampled_words(wording, field)
    return float(wording.words.weight[slots].sum(dtype=np.float64)) / values


def _random_pairs(rows: int) -> tuple[Ints, Ints]:
    """Rows are in the order of a hash, so any will do."""
    left, right = np.random.default_rng(0).integers(0, max(rows, 1), (2, RANDOM_PAIRS))
    return distinct_pairs(left, right)


def _information(random: list[Compared], fields: list[Field], masses: Floats) -> Floats:
    """How surprising it is, for each field, that two different entities agree in it."""
    expected = np.minimum(masses, MOST_INFORMATION)
    strangers = similarities(_weighted(fields, expected), random) < 0.5
    chances = []
    for field, mass in zip(random, masses, strict=True):
        agreeing = field.similarity[strangers] > 0.7 * mass / (mass + 2)
        chances.append(agreeing.sum() / (field.present[strangers].sum() + 50))
    return np.maximum(-np.log(chances + np.exp(-expected)), 0.01)


def _reliability(matches: Compared) -> float:
    """How well matches agree in a field. A few are not enough to lose faith in it."""
    return (matches.similarity.sum() + 4) / (matches.present.sum() + 5)


def _veto(fields: list[Field], wording: Wording, masses: Floats, filled: Floats) -> list[Field]:
    """Entities share addresses, phones and authors, but not names: a conflict in the field that names them is a veto."""
    words = wording.words
    worth = np.array([field.weight for field in fields]) * filled
    with_digits = [words.vocabulary.has_digit[words.word[_sampled_words(wording, field)[0]]] for field in fields]
    could_name = np.array([digits.sum() < 0.15 * len(digits) for digits in with_digits]) & (masses < 45)
    name = int(np.argmax(worth * could_name))
    if not could_name[name] or fields[name].measure != "words":
        return []
    strength = min(P["veto"] * worth[name] / sum(field.weight for field in fields), P["most_veto"])
    return [replace(fields[name], measure="conflict", role="veto", weight=round(float(strength), 2), missing="default")]


def _neighbourhoods(index: Index, wording: Wording, rules: Rules) -> tuple[Ints, Ints, Floats, Bools]:
    """Candidate pairs around the first rows, their overlap, and which of them hold one of those rows."""
    rows = len(index.source)
    seeds = rows if rows <= WHOLE_TABLE else SEEDS
    found = neighbours(index, wording.words, np.arange(seeds))
    is_closest = np.arange(len(found[0])) - np.searchsorted(found[0], found[0]) < 2
    beyond = np.unique(found[1][is_closest & (found[1] >= seeds)])
    left, right, overlap = map(np.concatenate, zip(found, neighbours(index, wording.words, beyond), strict=True))
    once = np.unique(pair_keys(left, right), return_index=True)[1]
    once = once[allowed(rules, left[once], right[once])]
    return left[once], right[once], overlap[once], np.minimum(left, right)[once] < seeds
