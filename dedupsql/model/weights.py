"""How much each field counts, before and after some matches are known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Floats, Ints, ranges
from dedupsql.matching.wording import Wording
from dedupsql.matching.words import IMAGINED_ROWS
from dedupsql.model.format import Field
from dedupsql.model.sample import Compared

PROFILED_ROWS = 5_000
MOST_INFORMATION = 10.0  # a sample of random pairs cannot tell rarer agreement apart
MISSING = 0.3  # the share of its weight that a usually filled field keeps, scoring 0, when a row lacks it
DOUBT_SHARE, MOST_DOUBT = 0.4, 2.0
AGREEING = 0.55
VETO_PER_SHARE, STRONGEST_VETO = 2.0, 0.6


class Profile(NamedTuple):
    """A typical value of each field."""

    filled: Floats  # the share of rows that have one
    words: Floats
    with_digits: Floats  # the share of its words
    information: Floats  # in those words


def profile(wording: Wording, fields: list[Field]) -> Profile:
    words = wording.words
    offsets = words.offsets[: PROFILED_ROWS * words.fields + 1]
    columns = []
    for number in map(wording.number, fields):
        starts = offsets[number : -1 : words.fields]
        sizes = offsets[number + 1 :: words.fields] - starts
        slots, values = ranges(starts, sizes), max(int(np.count_nonzero(sizes)), 1)
        with_digits = words.vocabulary["has_digit"][words.word[slots]].sum() / max(len(slots), 1)
        information = words.weight[slots].sum(dtype=np.float64) / values
        columns.append((values / max(len(sizes), 1), len(slots) / values, with_digits, information))
    return Profile(*np.array(columns).T)


def tolerant(fields: list[Field], typical: Profile, rows: int) -> list[Field]:
    """The fields, set to doubt common values and to mind missing ones as far as suits each."""
    most_doubt = min(np.log(rows + IMAGINED_ROWS) / 4, MOST_DOUBT)  # in a small table, no word is very rare
    doubts = np.minimum(DOUBT_SHARE * typical.information, most_doubt).round(2).tolist()
    missing = (MISSING * np.sqrt(typical.filled)).round(2).tolist()
    return [replace(f, doubt=doubt, missing=kept) for f, doubt, kept in zip(fields, doubts, missing, strict=True)]


def weighted(fields: list[Field], weights: Floats) -> list[Field]:
    """No weight is 0, as that would take the field's words out of the counts of the others."""
    return [replace(f, weight=max(round(weight, 2), 0.01)) for f, weight in zip(fields, weights.tolist(), strict=True)]


def cut_off(field: Field, random_pairs: Compared, wording: Wording, left: Ints, right: Ints) -> Field:
    """Where most values look alike, as serial numbers do, only equal ones count."""
    pairs = np.flatnonzero(random_pairs.present)
    if len(pairs) < 10 or np.median(random_pairs.similarity[pairs]) < 0.25:
        return field
    leaf, similarity = wording.leaves([field])[field], random_pairs.similarity[pairs]
    if_equal = np.minimum(leaf.compare(left[pairs], left[pairs]), leaf.compare(right[pairs], right[pairs]))
    unequal = similarity[similarity < if_equal - 1e-9]
    return replace(field, cutoff=round(float(np.quantile(unequal, 0.98)) + 0.01, 2)) if len(unequal) else field


def surprise(typical: Profile, random_pairs: list[Compared]) -> Floats:
    """For each field, minus the log of the chance that two different entities agree in it."""
    at_most = np.minimum(typical.information, MOST_INFORMATION)
    if len(random_pairs) == 1:  # nothing tells its matches from chance
        return np.maximum(at_most, 0.01)
    similarity = np.array([field.similarity for field in random_pairs])
    present = np.array([field.present for field in random_pairs])
    # A pair that agrees in the other fields is likely a match, and says nothing of chance.
    lead = at_most[:, None] * (similarity - np.where(present, 0.5, MISSING / 2))
    strangers = present & (lead.sum(axis=0) - lead <= 0)
    agreeing, compared = (strangers & (similarity > AGREEING)).astype(np.float64), strangers.sum(axis=1)
    alone = -np.log(agreeing.sum(axis=1) / (compared + 50) + np.exp(-MOST_INFORMATION))
    return np.clip(alone / _echoes(agreeing), 0.01, np.maximum(at_most, 0.01))


def _echoes(agreeing: Floats) -> Floats:
    """How many fields say what each one says, itself included: a town agrees when its coordinates do."""
    centred = agreeing - agreeing.sum(axis=1, keepdims=True) / max(agreeing.shape[1], 1)
    products = np.einsum("ip,jp->ij", centred, centred)
    spread = np.diag(products) + 2  # one coincidence is no correlation
    squared_correlation = np.maximum(products, 0) ** 2 / np.outer(spread, spread)
    np.fill_diagonal(squared_correlation, 1)
    return squared_correlation.sum(axis=1)


def reliability(matches: list[Compared]) -> Floats:
    """How well matches agree in each field. A few of them are not enough to lose faith in it."""
    return np.array([(field.similarity.sum() + 4) / (field.present.sum() + 5) for field in matches])


def vetoes(fields: list[Field], typical: Profile, matches: list[Compared]) -> list[Field]:
    """Entities share addresses, phones and authors, but not names: the field that names them gets a veto."""
    is_noise = np.array([field.similarity.sum() + 0.3 < 0.1 * field.present.sum() for field in matches])
    weights = np.array([field.weight for field in fields]) * ~is_noise + 1e-9
    share = weights * typical.filled / weights.sum() * [field.measure == "words" for field in fields]
    names = share * (typical.with_digits < 0.2) * (typical.words < 15)
    # A product's title or an address is worded too freely for that, but its numbers must agree.
    titles = share * (typical.with_digits < 0.55) * (typical.words > 1.5) * (typical.words < 30)
    measure, share = ("conflict", names) if 2 * names.max() >= titles.max() else ("number_conflict", titles)
    strength = round(min(VETO_PER_SHARE * float(share.max()), STRONGEST_VETO), 2)
    name = fields[np.argmax((share > 0) * np.minimum(weights, 8) * typical.filled)]  # weights above 8 differ by chance
    veto = replace(name, measure=measure, role="veto", weight=strength, missing="default", doubt=Field.doubt)
    return [veto] if strength else []
