"""A sample of pairs, whose fields are compared once, so that the network can score them under many models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, pair_keys
from dedupsql.grouping.problem import Rules
from dedupsql.grouping.rules import allowed
from dedupsql.matching.candidates import Index, Neighbours, neighbours
from dedupsql.matching.leaves import Leaf
from dedupsql.matching.network import Network
from dedupsql.matching.wording import Wording
from dedupsql.model.format import Field, Model
from dedupsql.progress import batches, in_parallel
from dedupsql.sources.shred import Node

BATCH = 16_384
WHOLE_TABLE, SEEDS = 12_000, 5_000  # a table past the first size is fitted on the neighbourhoods of that many rows


class Sample(NamedTuple):
    left: Ints
    right: Ints
    keys: Ints
    overlap: Floats
    counted: Bools  # the other pairs are there to show how these lie in their groups


def neighbourhoods(index: Index, wording: Wording, rules: Rules) -> Sample:
    """The candidates of the first rows, which are as good as random, and those of their two closest."""
    rows = len(index.source)
    seeds = rows if rows <= WHOLE_TABLE else SEEDS
    found = neighbours(index, wording.words, np.arange(seeds))
    is_closest = np.arange(len(found.left)) - np.searchsorted(found.left, found.left) < 2
    beyond = neighbours(index, wording.words, np.unique(found.right[is_closest & (found.right >= seeds)]))
    left, right, keys, overlap = Neighbours.joined([found, beyond])
    once = np.unique(pair_keys(left, right), return_index=True)[1]
    once = once[allowed(rules, left[once], right[once])]
    return Sample(left[once], right[once], keys[once], overlap[once], np.minimum(left, right)[once] < seeds)


@dataclass
class Compared:
    """A leaf that has its answers ready. Its values are pairs, and it is present where both rows hold the field."""

    present: Bools
    similarity: Floats

    def compare(self, left: Ints, right: Ints) -> Floats:
        return self.similarity[left]

    def where(self, chosen: Bools | Ints) -> "Compared":
        return Compared(self.present[chosen], self.similarity[chosen])

    def above(self, cutoff: float) -> "Compared":
        return Compared(self.present, self.similarity * (self.similarity >= cutoff))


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
