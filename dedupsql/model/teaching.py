"""Moves a fitted model towards pairs that are known to match, or known not to."""

from dataclasses import replace

import numpy as np

from dedupsql.arrays import Floats
from dedupsql.edges import Examples
from dedupsql.matching.scorer import from_log_odds, log_odds, rescaled
from dedupsql.matching.wording import Wording
from dedupsql.model.format import Field, Model
from dedupsql.model.sample import Compared, compare, similarities
from dedupsql.model.threshold import Cut
from dedupsql.model.weights import weighted

MOST_PAIRS = 2_000
OWN_FINDINGS = 10.0  # what the model found without labels counts for this many examples
# The standard deviation expected of a change in the log of a weight, and in the log-odds of the midpoint.
WEIGHT_LEEWAY, MIDPOINT_LEEWAY = 0.7, 0.4
EXCEPTIONS = 0.1  # the share of examples that text cannot explain, and that must not drag the model along


def taught(
    fields: list[Field], found: Cut, sample: list[Compared], wording: Wording, examples: Examples
) -> tuple[list[Field], float]:
    """The fields with new weights, and a new midpoint."""
    from scipy.optimize import minimize

    step = len(examples.match) // MOST_PAIRS + 1
    left, right, known = examples.left[::step], examples.right[::step], examples.match[::step]
    step = len(found.joins.pair) // MOST_PAIRS + 1
    own, believed = found.joins.pair[::step], found.joins.similarity[::step] >= found.midpoint
    compared = [
        Compared(np.concatenate([given.present, ours.present[own]]), np.append(given.similarity, ours.similarity[own]))
        for given, ours in zip(compare(wording.leaves(fields), left, right), sample, strict=True)
    ]
    is_match = np.concatenate([known, believed])
    importance = np.concatenate([np.ones(len(known)), np.full(len(own), min(OWN_FINDINGS / max(len(own), 1), 0.1))])
    weights, is_veto = np.array([field.weight for field in fields]), np.array([f.role == "veto" for f in fields])

    def changed(change: Floats) -> tuple[Floats, float]:
        new = weights * np.exp(change[1:])
        return np.where(is_veto, np.minimum(new, 1), new), float(from_log_odds(log_odds(found.midpoint) + change[0]))

    def loss(change: Floats, exceptions: float) -> float:
        new, midpoint = changed(change)
        leaves = [
            replace(leaf, similarity=1 - (1 - leaf.similarity) * factor) if veto else leaf
            for leaf, veto, factor in zip(compared, is_veto, new / weights, strict=True)
        ]
        similarity = similarities([replace(f, weight=w) for f, w in zip(fields, new.tolist(), strict=True)], leaves)
        score = rescaled(similarity, midpoint, Model.steepness)
        likelihood = exceptions + np.where(is_match, score, 1 - score)
        strain = (change[0] / MIDPOINT_LEEWAY) ** 2 + change[1:] @ change[1:] / WEIGHT_LEEWAY**2
        return float(strain / 2 - importance @ np.log(likelihood))

    def best_from(start: Floats, exceptions: float) -> Floats:
        return minimize(loss, start, (exceptions,), bounds=[(-4, 4)] * len(start), options={"maxiter": 20}).x

    # Examples that are far off all pass for exceptions, unless the search first takes them at their word.
    unchanged = np.zeros(len(fields) + 1)
    ends = [best_from(start, EXCEPTIONS) for start in (unchanged, best_from(unchanged, 1e-9))]
    new, midpoint = changed(min(ends, key=lambda end: loss(end, EXCEPTIONS)))
    return weighted(fields, new), round(midpoint, 3)
