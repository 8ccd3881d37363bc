"""Puts the text's log-odds on the scale of the constraint's: a monotone map, learnt from the groups found so far."""

import numpy as np

from dedupsql.arrays import Bools, Floats
from dedupsql.grouping.evidence.graph import Links

# The map is straight between these log-odds. It starts by taking the text at its word, short of certainty.
KNOTS = np.array([-28.0, -16, -13, -11, -9, -6, -3, -1.5, 0, 1.5, 3, 6, 12, 28])
PRIOR = np.interp(KNOTS, [-28, -12, -3, 6, 28], [-16, -8, -3, 6, 14])
STIFFNESS, ANCHOR = 2.0, 0.1  # what it costs to bend the prior, and to shift it
CELLS = np.linspace(KNOTS[0], KNOTS[-1], 225)
RIVALRY = np.interp(CELLS, [0, 3], [0.6, 0])  # a weak pair is grouped less often than its odds say: it has rivals
NEWTON_STEPS = 20
FAINTEST = 0.05  # of the prior


def fitted(odds: Floats, grouped: Bools) -> Floats:
    """The map's value at each knot, by logistic regression of whether a pair shares a group."""
    cell = np.rint(np.interp(odds, CELLS, np.arange(len(CELLS)))).astype(np.int64)
    pairs, matches = np.bincount(cell, minlength=len(CELLS)), np.bincount(cell, grouped, len(CELLS))
    shifts = np.eye(len(KNOTS))
    basis, bends = np.column_stack([np.interp(CELLS, KNOTS, shift) for shift in shifts]), np.diff(shifts, axis=0)
    penalty = STIFFNESS * bends.T @ bends + ANCHOR * shifts
    values = PRIOR.copy()
    for _ in range(NEWTON_STEPS):
        chance = 1 / (1 + np.exp(RIVALRY - basis @ values))
        slope = basis.T @ (matches - pairs * chance) - penalty @ (values - PRIOR)
        curvature = basis.T * (pairs * chance * (1 - chance)) @ basis + penalty
        values += np.clip(np.linalg.solve(curvature, slope), -1, 1)
    return (np.maximum.accumulate(values) + np.minimum.accumulate(values[::-1])[::-1]) / 2


def even_at_threshold(values: Floats) -> Floats:
    """Where the user has set the threshold, text alone still makes a match above it and none below."""
    return np.sign(KNOTS) * np.maximum(np.sign(KNOTS) * values, FAINTEST * np.abs(PRIOR))


def calibrated(links: Links, values: Floats) -> Links:
    """A score of 0 stays impossible."""
    odds = np.interp(links.odds, KNOTS, values)
    odds[links.odds == -np.inf] = -np.inf
    return links._replace(odds=odds)
