"""Why two rows are grouped or not, and what would mend a group that breaks the constraint."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Ints
from dedupsql.errors import DedupError
from dedupsql.grouping.groups import Groups, named
from dedupsql.grouping.partition import as_grouping
from dedupsql.grouping.rules import allowed
from dedupsql.matching.network import Explanation
from dedupsql.matching.text import as_text
from dedupsql.pipeline import Matching, Outcome
from dedupsql.workflows.mending import mends

if TYPE_CHECKING:
    from dedupsql.grouping.constraint import Constraint


class Line(NamedTuple):
    section: str
    item: str
    a: str | None = None
    b: str | None = None
    together: str | None = None
    score: float | None = None
    weight: float | None = None
    note: str | None = None


COLUMNS = {name: "DOUBLE" if name in ("score", "weight") else "VARCHAR" for name in Line._fields}


def explain(outcome: Outcome, id_a: Any, id_b: Any = None) -> pa.Table:
    """About two rows, or about one row's group."""
    matching, label = outcome.matching, outcome.grouping.label
    rows = [_row(matching, given) for given in (id_a, id_b) if given is not None]
    if not rows:
        raise DedupError("explain: give the ids of two rows, or of one.")
    groups = [np.flatnonzero(label == own) for own in dict.fromkeys(label[rows])]
    a, b, *_ = *(named(matching.records.ids, members) for members in groups), None
    lines = [Line("group", "members", a, b)]
    if len(rows) == 2:
        lines[0] = lines[0]._replace(note="one group" if len(groups) == 1 else "different groups")
        lines += _of_pair(matching, *rows)
    if matching.problem.options.such_that is not None:
        from dedupsql.grouping.constraint import constraint_of

        constraint = constraint_of(matching.problem)
        if len(rows) == 2:
            lines += _totals("row totals", constraint, [np.array([row]) for row in dict.fromkeys(rows)])
        if len(rows) == 1 or sum(map(len, groups)) > 2:
            lines += _totals("group totals", constraint, groups)
        for side, members in zip("ab", groups, strict=False):
            lines += _mends(outcome, constraint, members, side)
    kinds = {name: pa.float64() if kind == "DOUBLE" else pa.string() for name, kind in COLUMNS.items()}
    return pa.Table.from_pylist([line._asdict() for line in lines], pa.schema(kinds))


def as_stored(outcome: Outcome, group_ids: Ints) -> Outcome:
    """The run, with the groups that stored rows show in place of its own."""
    labels = np.unique(group_ids[outcome.matching.records.position], return_inverse=True)[1]
    return replace(outcome, grouping=as_grouping(outcome.matching.problem, labels))


def _row(matching: Matching, given: Any) -> int:
    row = pc.index(matching.records.ids, str(given)).as_py()
    if row < 0:
        raise DedupError(f'explain: no row has the id "{given}". Check it, and the option id.')
    return row


def _of_pair(matching: Matching, one: int, other: int) -> Iterator[Line]:
    pair, problem = (np.array([one], np.int32), np.array([other], np.int32)), matching.problem
    if matching.matcher is None:
        edges = problem.edges
        score = edges.score[(edges.left == min(one, other)) & (edges.right == max(one, other))].max(initial=0)
        yield Line("score", "given edge", score=score)
    else:
        tree, midpoint = matching.matcher.scorer.network.explain(one, other), matching.matcher.model.midpoint
        yield from map(_of_field, tree.walk())
        score = matching.matcher.score(*pair).item()
        if midpoint is not None:
            note = "but a row holds too little to match" if tree.similarity and not score else None
            yield Line("score", "network", score=tree.similarity, note=note)
            yield Line("score", "midpoint", score=midpoint, note="the network's result that scores 0.5")
    yield Line("score", "pair", score=score, note="a match" if score >= matching.threshold else "no match by text")
    yield Line("score", "threshold", score=matching.threshold)
    if one != other and problem.rules.together[one] == problem.rules.together[other]:
        yield Line("rule", "same", note="always grouped")
    if not allowed(problem.rules, *pair).item():
        is_blocked = problem.rules.block[one] != problem.rules.block[other]
        yield Line("rule", "within" if is_blocked else "one_per or different", note="never grouped")


def _of_field(node: Explanation) -> Line:
    a, b = ("; ".join(map(str, values)) or None for values in (node.left, node.right))
    if node.role == "veto":
        return Line("veto", node.path, a, b, score=node.similarity, note="multiplies the network's result")
    return Line("field", node.path, a, b, None, node.similarity, node.weight, "missing" if node.missing else None)


def _totals(section: str, constraint: "Constraint", parts: Sequence[Ints]) -> Iterator[Line]:
    """Each part alone and, if there are two, both together."""
    sizes = [len(part) for part in parts]
    bounds = [(0, sizes[0]), (sizes[0], sum(sizes)), (0, sum(sizes))][: 2 * len(parts) - 1]
    groups = Groups(np.concatenate(parts), *np.array(bounds).T)
    totals = constraint.aggregates(groups)
    for name in totals.column_names:
        yield Line(section, name, *as_text(totals[name]).to_pylist())
    for condition in constraint.evaluate(groups).conditions:
        verdicts: list[Any] = ["holds" if holds else "fails" for holds in condition.holds]
        yield Line(section, condition.text, *verdicts)


def _mends(outcome: Outcome, constraint: "Constraint", members: Ints, side: str) -> Iterator[Line]:
    if outcome.grouping.ok is None or outcome.grouping.ok[members[0]]:
        return
    records, section = outcome.matching.records, f"mend {side}"
    found = mends(outcome, constraint, members)
    for mend in found:
        leaves: list[Any] = [leaf for leaf in records.tree.leaves() if leaf.path in records.paths]
        values = (leaf.values[slice(*leaf.row_offsets[mend.rows[0] : mend.rows[0] + 2])] for leaf in leaves)
        note = "; ".join(str(value) for some in values for value in some[:3].to_pylist())
        yield Line(section, f"{mend.action} {named(records.ids, mend.rows)}", score=mend.score, note=note)
    if not found:
        yield Line(section, "none", note="no one row or broken group would mend it")
