"""The one engine: rows, then fields, pairs, edges and groups. Arrow goes in and Arrow comes out."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from dedupsql.arrays import Ints, firsts_of
from dedupsql.edges import Edges
from dedupsql.errors import DedupError
from dedupsql.grouping.given import given_edges
from dedupsql.grouping.partition import group
from dedupsql.grouping.problem import Grouping, Problem
from dedupsql.grouping.rules import allowed, build_rules, checked_expressions
from dedupsql.kernels import warm_up
from dedupsql.matching.matcher import Matcher, given_model
from dedupsql.memory import explaining_lack_of_memory, release_memory
from dedupsql.model.format import Model
from dedupsql.options import Options
from dedupsql.progress import report
from dedupsql.records import Records, prepare

GIVEN_EDGES_THRESHOLD = 0.5
SURE_TO_COMPILE = 800  # cells


@dataclass(frozen=True)
class Matching:
    """The scored pairs of some rows, and what is needed to group or to explain them."""

    records: Records
    problem: Problem  # in the order of the records
    matcher: Matcher | None  # None when the user gave the edges

    @property
    def model(self) -> Model | None:
        return self.matcher.model if self.matcher else None

    @property
    def threshold(self) -> float:
        return self.problem.threshold

    @property
    def comparisons(self) -> int:
        return self.matcher.comparisons if self.matcher else 0

    def edges(self) -> Edges:
        """The edges between input positions, best first."""
        edges = self.problem.edges.where(self.problem.edges.score > 0)
        one, other = self.records.position[edges.left], self.records.position[edges.right]
        edges = Edges(np.minimum(one, other), np.maximum(one, other), edges.score)
        return edges.where(np.argsort(-edges.score, kind="stable"))


@dataclass(frozen=True)
class Outcome:
    matching: Matching
    grouping: Grouping  # in the order of the records
    added: pa.Table  # the columns to add to the rows, in input order


def added_columns(options: Options, columns: list[str]) -> list[str]:
    """The names of the columns that a run adds to these."""
    names = [options.prefix + name for name in ("id", "size", "score", *(["ok"] if options.such_that else []))]
    for column in columns:
        if column.casefold() in map(str.casefold, names):
            raise DedupError(f'The input already has a column "{column}". Choose other names with the option prefix.')
    return names


@explaining_lack_of_memory()
def run(rows: pa.Table, options: Options) -> Outcome:
    added_columns(options, rows.column_names)
    return grouped(pairs(rows, options))


def grouped(matching: Matching) -> Outcome:
    names = added_columns(matching.problem.options, [])
    report("grouping")
    grouping = group(matching.problem)
    release_memory()
    return Outcome(matching, grouping, _in_input_order(grouping, matching.records.position, names))


@explaining_lack_of_memory()
def pairs(rows: pa.Table, options: Options) -> Matching:
    model = given_model(options)
    if len(rows) * rows.num_columns > SURE_TO_COMPILE and options.edges is None:
        warm_up()
    records = prepare(rows, options, model)
    release_memory()
    return match(records, options, model)


def match(
    records: Records, options: Options, model: Model | None, scored: Edges | None = None, are_complete: bool = False
) -> Matching:
    """`scored` holds pairs that were found elsewhere: the candidates, or those and the pairs around the matches."""
    rules = build_rules(records.named, records.ids, options)
    checked = checked_expressions(records.named, records.ids, options)
    problem_of = partial(Problem, records.named, records.ids, options, rules, checked=checked)
    if options.edges is not None:
        edges = given_edges(options.edges, records.ids) if scored is None else scored
        return Matching(records, problem_of(edges, threshold_of_given_edges(options)), None)
    matcher = Matcher(records, rules, options, model)
    if scored is None:
        edges = matcher.edges()
    else:
        edges = scored.where(allowed(rules, scored.left, scored.right))
        edges = edges if are_complete else matcher.completed(edges)
    return Matching(records, problem_of(edges, matcher.threshold, matcher.score), matcher)


def threshold_of_given_edges(options: Options) -> float:
    return GIVEN_EDGES_THRESHOLD if options.threshold is None else options.threshold


def model_of(rows: pa.Table, options: Options) -> Model:
    model = pairs(rows, options).model
    if model is None:
        raise DedupError("edges: no model is needed to group your own scored pairs. Leave out edges.")
    return model


def _in_input_order(grouping: Grouping, position: Ints, names: list[str]) -> pa.Table:
    count = len(position)
    record = np.empty(count, np.int64)
    record[position] = np.arange(count)
    label = grouping.label[record]
    first_row = firsts_of(label)
    group_id = np.cumsum(first_row == np.arange(count))[first_row]
    weakest_link = grouping.weakest_link[record]
    columns = [group_id, np.bincount(label)[label], pa.array(weakest_link, mask=np.isnan(weakest_link))]
    return pa.table(columns if grouping.ok is None else [*columns, grouping.ok[record]], names)
