"""The options that speak of columns and rows, checked and turned into arrays: within, one_per, same, different."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from dedupsql import steps
from dedupsql.arrays import Bools, Ints, codes_of, components, firsts_of, offsets_of, owners_of, whole
from dedupsql.edges import Examples
from dedupsql.errors import DedupError, resolve
from dedupsql.grouping.given import given_sets
from dedupsql.grouping.groups import Groups, named, tally
from dedupsql.grouping.problem import Rules
from dedupsql.options import Options
from dedupsql.sources.shred import Node, shred

if TYPE_CHECKING:
    from dedupsql.grouping.constraint import SqlConstraint

OBJECTIVES = ("evidence", "maxpart", "maxtup", "repair", "closure")
INITIAL_METHODS = ("single_linkage", "compact_sets")
SPLITS = ("weakest_link", "min_cut")
EXAMPLES_PER_ROW, MAX_EXAMPLES = 4, 20_000


def objective_name(options: Options) -> str | None:
    """None for a benefit of the user's own."""
    if callable(options.objective) or "(" in options.objective:
        return None
    return resolve("objective", options.objective, OBJECTIVES, "objective")


def initial_method(options: Options) -> str | None:
    """None if `initial` is absent or a column."""
    method = (options.initial or "").casefold()
    return method if method in INITIAL_METHODS else None


def named_columns(options: Options, root: Node) -> list[str]:
    """The paths that grouping reads. Mistakes in its options are reported here, before any matching."""
    _check_combination(options)
    paths = [root.find(name, option).path for option in ("within", "one_per") for name in getattr(options, option)]
    if options.initial is not None and not initial_method(options):
        known = [*(node.path for node in root.walk()), *INITIAL_METHODS]
        paths.append(resolve("column", options.initial, known, "initial"))
    for option, text in _expressions(options):
        from dedupsql.grouping.expression import parse  # brings in sqlglot

        paths += parse(option, text, root).paths
    return list(dict.fromkeys(paths))


def _expressions(options: Options) -> Iterator[tuple[str, str]]:
    """The options that are written in SQL."""
    for option in ("such_that", "require", "cost", *(() if objective_name(options) else ("objective",))):
        text = getattr(options, option)
        if isinstance(text, str):
            yield option, text
        elif text is not None and not callable(text):
            raise DedupError(f"{option}: {text!r} is neither SQL text nor a function. Join conditions with AND.")


def checked_expressions(rows: pa.Table, ids: pa.Array, options: Options) -> list["SqlConstraint"]:
    """Each is tried on no groups, so that text that is no amount, or a clash of types, is reported before matching."""
    checked = []
    for option, text in _expressions(options):
        from dedupsql.grouping.constraint import SqlConstraint

        expression = SqlConstraint(option, text, rows, ids, options)
        expression.select(Groups.of_labels(np.zeros(0, np.int32)), [expression.tree])
        checked.append(expression)
    return checked


def _check_combination(options: Options) -> None:
    if not (isinstance(options.objective, str) or callable(options.objective)):
        raise DedupError(f"objective: {options.objective!r} is neither text nor a function.")
    objective, has_candidates = objective_name(options), options.candidates is not None
    resolve("way to split", options.split, SPLITS, "split")
    if has_candidates and objective in ("repair", "closure"):
        raise DedupError(f"candidates: the objective {objective} cannot choose among them. Use maxpart or maxtup.")
    if options.such_that is None and (objective in ("maxpart", "maxtup", "repair") or (objective and has_candidates)):
        needy = "candidates" if has_candidates else f"objective {objective}"
        raise DedupError(f"{needy}: there is no constraint to satisfy. Give such_that, or a SQL objective.")
    if options.cost is not None and objective != "repair":
        raise DedupError("cost: only the objective repair has a cost. Set objective to repair.")
    for option in ("same", "different", "edges", "candidates"):
        if getattr(options, option) is not None and options.id is None:
            raise DedupError(f"{option}: it refers to rows by their key. Name the key column with the option id.")


def build_rules(rows: pa.Table, ids: pa.Array, options: Options) -> Rules:
    count = len(ids)
    same, skipped_same = given_sets("same", options.same, ids)
    different, skipped_different = given_sets("different", options.different, ids)
    together = _together(same, count)
    block: Ints = np.zeros(count, np.int32)
    for name in options.within:
        codes = row_codes(rows, name, "within")
        for row in np.flatnonzero(codes != codes[together])[:1]:
            raise _contradiction(ids, np.array([row, together[row]]), f'differ in the within column "{name}"')
        block = refined(block, codes)

    carried, mark_count = [], 0
    for reason, carriers, marks in _marks(rows, options, different):
        carriers, marks, _ = tally(carriers, marks)
        if len(same.rows):
            _check_marks_against_same(carriers, marks, together, ids, reason)
        carried.append((carriers, marks + mark_count))
        mark_count += int(marks.max(initial=-1)) + 1
    carriers, marks, _ = tally(*np.concatenate(carried, axis=1))
    mark_offsets = offsets_of(np.bincount(carriers, minlength=count)).astype(np.int32)
    return Rules(block, together, mark_offsets, marks, skipped_same + skipped_different)


def row_codes(rows: pa.Table, name: str, option: str) -> Ints:
    """A number for each row's value, -1 for NULL."""
    return _codes(row_values(rows, name, option))


def row_values(rows: pa.Table, name: str, option: str) -> pa.Array:
    """A path's occurrences in a row are together one value."""
    node = shred(rows).find(name, option)
    if node.path in rows.column_names:
        return whole(rows[node.path])
    if node.values is None:
        raise DedupError(f'{option}: "{node.path}" has parts. Name one of them, such as "{node.leaves()[0].path}".')
    return pa.LargeListArray.from_arrays(node.row_offsets, node.values, mask=pa.array(np.diff(node.row_offsets) == 0))


def _codes(values: pa.Array) -> Ints:
    if pa.types.is_nested(values.type) or isinstance(values.type, pa.BaseExtensionType):
        table = pa.table({"position": np.arange(len(values)), "value": values})
        return steps.run("number_values", {"items": table})["code"].to_numpy()
    return codes_of(values)[0]


def refined(block: Ints, codes: Ints) -> Ints:
    """Blocks in which rows agree in both."""
    return codes_of(pa.array(block.astype(np.int64) << 32 | codes + 1))[0]


def _together(same: Groups, count: int) -> Ints:
    if not len(same.rows):
        return np.arange(count, dtype=np.int32)
    group, row = same.pairs()
    return firsts_of(components(count, same.rows[same.starts[group]], row))


def _marks(rows: pa.Table, options: Options, different: Groups) -> Iterator[tuple[str, Ints, Ints]]:
    """For each rule that keeps rows apart: how to say so, and the rows and marks that it pairs."""
    for name in options.one_per:
        node, reason = shred(rows).find(name, "one_per"), f'share a value of the one_per column "{name}"'
        if node.values is not None:
            yield reason, node.rows, _codes(node.values)
        else:
            codes = row_codes(rows, name, "one_per")
            yield reason, np.flatnonzero(codes >= 0), codes[codes >= 0]
    group, row = different.pairs()
    yield "are in one set of different", row, group


def _check_marks_against_same(carriers: Ints, marks: Ints, together: Ints, ids: pa.Array, reason: str) -> None:
    first_row, mark, counts = tally(together[carriers], marks)
    for clash in np.flatnonzero(counts > 1)[:1]:
        raise _contradiction(ids, carriers[(together[carriers] == first_row[clash]) & (marks == mark[clash])], reason)


def _contradiction(ids: pa.Array, rows: Ints, reason: str) -> DedupError:
    return DedupError(f"same: {named(ids, rows)} must be together, but they {reason}. Drop one of the two rules.")


def allowed(rules: Rules, left: Ints, right: Ints) -> Bools:
    """Whether the rules let each pair of rows share a group."""
    allows = rules.block[left] == rules.block[right]
    if len(rules.marks):
        from scipy.sparse import csr_array

        carriers = rules.together[owners_of(rules.mark_offsets)]
        shape = len(rules.block), rules.marks.max() + 1
        carried = csr_array((np.ones(len(carriers), np.bool_), (carriers, rules.marks)), shape=shape)
        one, other = rules.together[left], rules.together[right]
        allows &= (one == other) | (np.diff(carried[one].multiply(carried[other]).indptr) == 0)
    return allows


def examples(rules: Rules, options: Options, ids: pa.Array) -> Examples:
    """Pairs that same and different imply: each row of a set with the next few, and no more than MAX_EXAMPLES."""
    joined = np.flatnonzero(np.bincount(rules.together, minlength=len(ids))[rules.together] > 1)
    matches = _neighbours(Groups.of_pairs(rules.together[joined], joined))
    apart = _neighbours(given_sets("different", options.different, ids)[0])
    left, right = np.concatenate([matches, apart], axis=1).astype(np.int32)
    return Examples(left, right, np.arange(len(left)) < matches.shape[1])


def _neighbours(sets: Groups) -> Ints:
    distinct = np.stack(tally(*sets.neighbours(EXAMPLES_PER_ROW))[:2])
    return distinct[:, :: max(1, -(-distinct.shape[1] // (MAX_EXAMPLES // 2)))]
