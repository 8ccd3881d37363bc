"""Pairs whose fields are compared once, so that the network can score them under many models."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints
from dedupsql.matching.leaves import Leaf
from dedupsql.matching.network import Network
from dedupsql.model.format import Field, Model
from dedupsql.progress import batches, in_parallel
from dedupsql.sources.shred import Node

BATCH = 16_384


@dataclass(frozen=True)
class Compared:
    """A leaf that has its answers ready. Its values are pairs, and it is present where both rows hold the field."""

    present: Bools
    similarity: Floats

    def compare(self, left: Ints, right: Ints) -> Floats:
        return self.similarity[left]

    def where(self, chosen: Bools | Ints) -> "Compared":
        return Compared(self.present[chosen], self.similarity[chosen])


def compare(leaves: Mapping[Field, Leaf], left: Ints, right: Ints) -> list[Compared]:
    def of_leaf(leaf: Leaf) -> Compared:
        present = leaf.present[left] & leaf.present[right]
        pairs, similarity = np.flatnonzero(present), np.zeros(len(left))
        for batch in batches(len(pairs), BATCH):
            similarity[pairs[batch]] = leaf.compare(left[pairs[batch]], right[pairs[batch]])
        return Compared(present, similarity)

    return in_parallel("fitting the model", of_leaf, list(leaves.values()))


def similarities(fields: list[Field], compared: list[Compared]) -> Floats:
    """The network's result for each pair."""
    pairs = np.arange(len(compared[0].present) + 1)
    network = Network(
        Model(tuple(fields), order="listed"), Node("", pairs, pairs), dict(zip(fields, compared, strict=True))
    )
    return network.score(pairs[:-1], pairs[:-1])
