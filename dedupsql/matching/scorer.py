"""The score of a pair: the network's result, on a scale that means the same for every table."""

from dataclasses import replace

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.matching.measures import TABLE_MEASURES
from dedupsql.matching.network import Network
from dedupsql.matching.wording import Wording
from dedupsql.model.format import Model

HIGHEST_UNEQUAL = 1 - 1e-9
TELLING_SHARE = 0.6  # of the heaviest field's weight; a row that holds less, such as a country alone, matches nothing


class Scorer:
    def __init__(self, model: Model, wording: Wording) -> None:
        self.model, self.wording = model, wording
        fields = tuple(
            replace(field, joined=True) if field.measure in TABLE_MEASURES else field
            for field in model.fields
            if field.weight or field.measure not in TABLE_MEASURES
        )
        self.network = Network(replace(model, fields=fields), wording.tree, wording.leaves(fields))
        self.rows = self.network.rows
        parts = [part for part in self.network.root.parts if part.field.role != "veto"]
        held = sum((part.field.weight * part.present for part in parts), np.zeros(self.rows))
        self.telling: Bools = held >= TELLING_SHARE * max(part.field.weight for part in parts)
        for part in self.network.root.parts:
            if part.field.measure == "conflict":  # a name is always telling
                self.telling |= part.present

    def score(self, left: Ints, right: Ints, floor: float = 0.0) -> Floats:
        """0 for a pair under the floor."""
        midpoint, steepness = self.model.midpoint, self.model.steepness
        if midpoint is None:
            return self.network.score(left, right, floor)
        least = float(from_log_odds(log_odds(floor) / steepness + log_odds(midpoint))) if floor else 0.0
        scores = np.minimum(rescaled(self.network.score(left, right, least), midpoint, steepness), HIGHEST_UNEQUAL)
        fingerprints = self.wording.weighed.fingerprints
        scores[fingerprints[left] == fingerprints[right]] = 1
        return scores * (self.telling[left] & self.telling[right])


def rescaled(similarity: Floats, midpoint: float, steepness: float) -> Floats:
    return from_log_odds(steepness * (log_odds(similarity) - log_odds(midpoint))) * (similarity > 0)


def log_odds(share: Floats | float) -> Floats:
    share = np.clip(share, 1e-12, 1 - 1e-12)
    return np.log(share / (1 - share))


def from_log_odds(odds: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-odds, 700)))
