"""A sample of pairs, whose fields are compared once, so that the network can score them under many models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dedupsql.arrays import Bools, Floats, Ints, pair_keys
from dedupsql.grouping.problem import Rules
from dedupsql.grouping.rules import allowed
from dedupsql.matching.candidates import Neighbours, overlaps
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


def seed_count(table_rows: int) -> int:
    """The model is fitted around so many of the first rows, which are as good as random."""
    return table_rows if table_rows <= WHOLE_TABLE else SEEDS


def neighbourhoods(neighbours_of: Callable[[Ints], Neighbours], table_rows: int) -> Neighbours:
    """The candidates of the seeds, and those of their two closest."""
    found = neighbours_of(np.arange(seeds := seed_count(table_rows)))
    is_closest = np.arange(len(found.left)) - np.searchsorted(found.left, found.left) < 2
    return Neighbours.joined([found, neighbours_of(np.unique(found.right[is_closest & (found.right >= seeds)]))])


def sample_of(found: Neighbours, wording: Wording, rules: Rules) -> Sample:
    found = found.where(np.unique(pair_keys(found.left, found.right), return_index=True)[1])
    left, right, keys = found.where(allowed(rules, found.left, found.right))
    counted = np.minimum(left, right) < seed_count(wording.table_rows)
    return Sample(left, right, keys, overlaps(wording.words, left, right), counted)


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
