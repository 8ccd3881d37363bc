"""Further outputs of a finished call, for Python and the shell."""

from dataclasses import replace

import numpy as np

from dedupsql.interfaces.jobs import DEDUP
from dedupsql.interfaces.tables import Finished, Loaded
from dedupsql.sources.nodes import is_node_table, to_objects
from dedupsql.workflows.reconcile import Reconciled


def of_spellings(reconciled: Finished) -> Finished:
    """The deduplication inside a reconciliation. Its call keeps the ledgers' names, so that none is overwritten."""
    done, call = reconciled.outcome, reconciled.call
    options = replace(
        done.settings, **{name: getattr(call.options, name) for name in ("same", "different", "review", "previous")}
    )
    return Finished(
        replace(call, job=DEDUP, options=options),
        reconciled.con,
        [Loaded(done.spellings, done.spellings)],
        done.outcome,
    )


def write_report(done: Finished, path: str) -> None:
    from dedupsql import report

    rows, outcome, reconciled = done.sources[0].table, done.outcome, None
    if isinstance(outcome, Reconciled):
        reconciled, rows, outcome = outcome.summary, outcome.spellings, outcome.outcome
    elif is_node_table(rows):
        first_nodes = np.unique(rows["object"].cast("int64"), return_index=True)[1]
        rows, outcome = to_objects(rows), replace(outcome, added=outcome.added.take(first_nodes))
    report.write_report(rows, outcome, path, reconciled)
