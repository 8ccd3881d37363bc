"""Group ids that last: a run that follows a previous one keeps its model, its undisturbed groups and their ids."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import pipeline, steps
from dedupsql.arrays import Bools, Ints, components, firsts_of
from dedupsql.grouping.groups import tally
from dedupsql.grouping.partition import as_grouping
from dedupsql.model.format import loads
from dedupsql.options import Options
from dedupsql.pipeline import Outcome
from dedupsql.workflows.changes import Members, members_of
from dedupsql.workflows.saved import DECIDING, Saved, read_saved, saved_of, settings_of, state_column

log = logging.getLogger("dedupsql")


@dataclass(frozen=True)
class Continued(Outcome):
    saved: Saved
    before: Members
    after: Members


def run(rows: pa.Table, options: Options) -> Outcome:
    """`pipeline.run`, with the option previous."""
    if options.previous is None:
        return pipeline.run(rows, options)
    before = members_of(options.previous, options.id, options.prefix, "previous")
    saved = read_saved(options.previous, options.saved_model, state_column(options)) or _recovered(rows, options)
    fresh = pipeline.run(rows, _with_model(options, saved))
    now, records = saved_of(fresh, options), fresh.matching.records

    earlier_row = pc.index_in(records.ids, before.id).fill_null(-1).to_numpy()
    earlier_id = np.append(before.group_id, 0)[earlier_row]  # 0 for a new row
    grouping = fresh.grouping
    has_functions = any(callable(getattr(options, name)) for name in DECIDING)  # which may have changed unseen
    if (saved.settings, saved.model) == (now.settings, now.model) and not has_functions:
        used = [*(column.path for column in records.tree.children), *records.named.column_names]
        is_news = _is_news(rows, options.previous, used, records.position, earlier_row)
        bereft = np.delete(before.group_id, earlier_row[earlier_row >= 0])
        labels = _settled(grouping.label, earlier_id, is_news | np.isin(earlier_id, bereft))
        grouping = as_grouping(fresh.matching.problem, labels) if (labels != grouping.label).any() else grouping

    highest = max(saved.highest_group_id, int(before.group_id.max(initial=0)))
    group_id = _inherited(grouping.label, earlier_id, records.position, highest)
    label, weakest_link, ok = grouping
    columns = [group_id, np.bincount(label)[label], pa.array(weakest_link, mask=np.isnan(weakest_link)), ok]
    added = pa.table(dict(zip(fresh.added.column_names, columns, strict=False))).take(np.argsort(records.position))
    now = replace(now, highest_group_id=max(highest, int(group_id.max(initial=0))))
    return Continued(fresh.matching, grouping, added, now, before, Members(records.ids, group_id))


def with_previous_model(options: Options) -> Options:
    """For jobs that match and do not group."""
    if options.previous is None:
        return options
    return _with_model(options, read_saved(options.previous, options.saved_model, state_column(options)) or Saved())


def _with_model(options: Options, saved: Saved) -> Options:
    """The saved model, unless the options ask for another."""
    wanted = Saved(settings=settings_of(options))
    is_alike = all(saved.setting(name) == wanted.setting(name) for name in ("model", "match"))
    keeps_threshold = saved.setting("threshold") is None or options.threshold is not None
    if options.refit or not (saved.model and is_alike and keeps_threshold) or options.model not in ("auto", "xmldup"):
        return options
    return replace(options, model=loads(saved.model, "previous"))


def _recovered(rows: pa.Table, options: Options) -> Saved:
    """A first run's rows carry no model. If these options give the same groups again, they also give that model."""
    previous = options.previous
    if state_column(options) in previous.column_names:
        log.warning(f'previous: the row that held "{state_column(options)}" is gone, so a retired id may be reused.')
    names_new_rows = options.edges is not None or options.candidates is not None
    if options.refit or names_new_rows or not set(rows.column_names) <= set(previous.column_names):
        return Saved()
    again = pipeline.run(previous.select(rows.column_names), options)
    then, now = members_of(previous, options.id, options.prefix, "previous").group_id, again.added.column(0).to_numpy()
    then = np.unique(then, return_inverse=True)[1]
    is_same = len(tally(then, now)[0]) == now.max(initial=0) == then.max(initial=-1) + 1
    return saved_of(again, options) if is_same and len(now) else Saved()


def _is_news(rows: pa.Table, previous: pa.Table, used: list[str], position: Ints, earlier_row: Ints) -> Bools:
    """For each record, whether it is new or differs in a column that is used."""
    is_news = earlier_row < 0
    known = np.flatnonzero(~is_news)
    for name in dict.fromkeys(used):
        if name not in previous.column_names:
            return np.ones_like(is_news)
        versions = pa.table(
            {"earlier": previous[name].take(earlier_row[known]), "later": rows[name].take(position[known])}
        )
        is_news[known] |= steps.run("differs", {"versions": versions})["differs"].to_numpy()
    return is_news


def _settled(fresh: Ints, earlier_id: Ints, is_disturbed: Bools) -> Ints:
    """The earlier groups, except where earlier and fresh groups chain them to a disturbed row.

    Rarities are counted afresh in each run, so borderline scores drift. Groups must not drift with them.
    """
    count = len(fresh)
    _, first_row, code = np.unique(earlier_id, return_index=True, return_inverse=True)
    earlier = np.where(earlier_id > 0, first_row[code], np.arange(count))
    fresh = fresh.astype(np.int64) + count  # apart from the earlier labels
    region = components(2 * count, earlier, fresh)[earlier]
    is_open = np.isin(region, region[is_disturbed])
    return np.unique(np.where(is_open, fresh, earlier), return_inverse=True)[1]


def _inherited(labels: Ints, earlier_id: Ints, position: Ints, highest: int) -> Ints:
    """Each record's id. An earlier group offers its id to its largest part, and a group takes the largest offer."""
    known = np.flatnonzero(earlier_id)
    ids, earlier = np.unique(earlier_id[known], return_inverse=True)
    giver, taker, shared = tally(earlier, firsts_of(labels)[known])
    offers = np.argsort(-shared, kind="stable")  # ties go to the lower id, and then to the canonical order
    for party in (giver, taker):
        offers = offers[np.sort(np.unique(party[offers], return_index=True)[1])]
    group_id = np.zeros(len(labels), np.int64)
    group_id[labels[taker[offers]]] = ids[giver[offers]]

    in_input_order = labels[np.argsort(position)]
    new, first = np.unique(in_input_order[group_id[in_input_order] == 0], return_index=True)
    group_id[new[np.argsort(first)]] = highest + 1 + np.arange(len(new))
    return group_id[labels]
