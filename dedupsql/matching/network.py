"""The one scorer: XMLDup's Bayesian network, shaped by a model, over rows that are flat or nested."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dedupsql.arrays import Floats, Ints
from dedupsql.errors import DedupError
from dedupsql.matching.leaves import Leaf, MeasuredLeaf
from dedupsql.matching.parts import Branch, Part, Tally, Values, part_of
from dedupsql.matching.text import as_text
from dedupsql.model.factors import pruning_factor
from dedupsql.model.format import Field, Model
from dedupsql.sources.shred import Node

EXPLAINED_OCCURRENCES = 50  # of one repeated inner node


@dataclass(frozen=True)
class Explanation:
    """One node's part in a pair's score. The root has the path "" and the score itself."""

    path: str
    role: str
    weight: float  # its share of its mean; 0 if it is missing and skipped
    similarity: float
    missing: bool = False
    left: tuple[Any, ...] = ()  # a leaf's values
    right: tuple[Any, ...] = ()
    children: tuple["Explanation", ...] = ()  # under a repeated node: for each left occurrence, with its best match

    def walk(self) -> Iterator["Explanation"]:
        """Every node below this one, parents first."""
        for child in self.children:
            yield child
            yield from child.walk()


class Network:
    """Scores pairs of rows. Several threads may call `score` at once.

    `leaves` holds ready-made leaves, by field or by path. A joined one need not stand for a column.
    """

    def __init__(
        self,
        model: Model,
        root: Node,
        leaves: Mapping[Any, Leaf] | None = None,
        make_leaf: Callable[[Field, Node], Leaf] = MeasuredLeaf,
    ) -> None:
        self.model = model
        self.rows = len(root.offsets) - 1
        self._ready, self._make_leaf, self._comparisons = leaves or {}, make_leaf, Tally()
        self._nodes = {node.path: node for node in root.walk()}
        self._fields = [
            field if self._ready_leaf(field) else replace(field, path=root.find(field.path, "model").path)
            for field in model.fields
        ]
        joined = [(i, self._joined(field, root)) for i, field in enumerate(self._fields) if field.joined]
        parts = _in_listed_order(self._parts(root) + joined)
        if all(part.field.role == "veto" for part in parts):
            raise DedupError("model: there is nothing to compare. Give it a value or a child with a weight above 0.")
        self.root = Branch(parts, model, default=0.0)

    @property
    def comparisons(self) -> int:
        """How many pairs of values have been looked at so far."""
        return self._comparisons.count

    def score(self, left: Ints, right: Ints, floor: float = 0.0) -> Floats:
        """The score of each pair of rows, or 0 if that is under the floor."""
        need = 0.0 if self.model.pruning == "off" else floor
        scores = self.root.score(np.asarray(left, np.intp), np.asarray(right, np.intp), need)
        scores[scores < floor] = 0
        return scores

    def explain(self, left_row: int, right_row: int) -> Explanation:
        score = self.score(np.array([left_row]), np.array([right_row])).item()
        return Explanation("", "child", 1.0, score, children=tuple(self._explained(self.root, left_row, right_row)))

    def _explained(self, branch: Branch, left: int, right: int) -> Iterator[Explanation]:
        pair = np.array([left]), np.array([right])
        shared, weights = ([np.asarray(one).item() for one in each] for each in branch.weights(*pair))
        totals = branch.sums(weights)
        for part, both, weight, mean in zip(branch.parts, shared, weights, branch.mean_of, strict=True):
            similarity = part.score(*pair, 0.0).item() if both else part.field.default
            told = Explanation(part.field.path, part.field.role, weight and weight / totals[mean], similarity, not both)
            if isinstance(part.content, Values):
                yield replace(told, left=_values(part, left), right=_values(part, right))
                continue
            children: list[Explanation] = []
            others = part.held_by(right)
            for one in part.held_by(left)[: EXPLAINED_OCCURRENCES if both else 0]:
                best = others[part.content.score(np.full(len(others), one), others, 0.0).argmax()]
                children += self._explained(part.content, one, best)
            yield replace(told, children=tuple(children))

    def _parts(self, parent: Node) -> list[tuple[int, Part]]:
        """The model's parts under a node, each with the position of its first field."""
        parts = []
        for node in parent.children:
            own = [(i, field) for i, field in enumerate(self._fields) if field.path == node.path and not field.joined]
            if node.values is not None:
                parts += [(i, self._part(field, self._values(field, node), node.offsets)) for i, field in own]
            elif below := _in_listed_order(numbered := self._parts(node)):
                implied = Field(node.path, missing="skip" if all(part.skipped for part in below) else "default")
                field = own[0][1] if own else implied
                branch = Branch(below, self.model, field.default)
                parts.append((min(i for i, _ in numbered), self._part(field, branch, node.offsets)))
            elif own and not numbered:
                inside = ", ".join(f'"{leaf.path}"' for leaf in node.leaves()[:3])
                raise DedupError(f'model: "{node.path}" has no value of its own. Add a field such as {inside}.')
        return parts

    def _joined(self, field: Field, root: Node) -> Part:
        return self._part(field, self._values(field, self._nodes.get(field.path)), root.offsets)

    def _part(self, field: Field, content: Values | Branch, offsets: Ints) -> Part:
        return part_of(field, content, offsets, self.model.symmetric)

    def _values(self, field: Field, node: Node | None) -> Values:
        leaf = self._ready_leaf(field) or self._make_leaf(field, self._nodes[field.path])
        columns = node.leaves() if node else []
        return Values(field, leaf, pruning_factor(self.model, field, columns), columns, self._comparisons)

    def _ready_leaf(self, field: Field) -> Leaf | None:
        return self._ready.get(field, self._ready.get(field.path))


def _in_listed_order(parts: list[tuple[int, Part]]) -> list[Part]:
    """Without those of weight 0, which cannot change a score."""
    return [part for _, part in sorted(parts, key=lambda numbered: numbered[0]) if part.field.weight]


def _values(part: Part, parent: int) -> tuple[Any, ...]:
    found: list[Any] = []
    for column in part.content.columns:
        start, stop = (column.row_offsets if part.field.joined else column.offsets)[parent : parent + 2]
        found += as_text(column.values[start:stop]).to_pylist() if column.values is not None else []
    return tuple(found)
