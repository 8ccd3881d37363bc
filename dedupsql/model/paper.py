"""The model `xmldup`: the settings of Leitão, Calado and Herschel, for any fields."""

import numpy as np

from dedupsql.model.format import Field, Model
from dedupsql.sources.shred import Node

REPEATED_CUTOFF = 0.7  # without one, CP4 adds up the chance likeness of many values to a match


def paper_model(root: Node, paths: list[str]) -> Model:
    leaves = {leaf.path: leaf for path in paths for leaf in root.find(path, "match").leaves()}
    return Model(tuple(map(_field, leaves.values())), threshold=0.5, candidates="all")


def _field(leaf: Node) -> Field:
    repeats = np.diff(leaf.row_offsets).max(initial=0) > 1
    return Field(leaf.path, role="value" if leaf.is_attribute else "child", cutoff=REPEATED_CUTOFF if repeats else 0.0)
