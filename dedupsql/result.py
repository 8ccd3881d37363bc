"""What `dedupsql.dedup` and `dedupsql.reconcile` return."""

from dataclasses import asdict, replace
from functools import cached_property
from os import PathLike, fspath
from typing import Any

from duckdb import DuckDBPyRelation

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.jobs import EXPLAIN, GROUPS, PAIRS
from dedupsql.interfaces.outputs import of_spellings, write_report
from dedupsql.interfaces.saving import save_tables
from dedupsql.interfaces.summary import Summary, summarise
from dedupsql.interfaces.tables import Finished, finish
from dedupsql.interfaces.workflow_jobs import CHANGES, GOLDEN, TRANSACTIONS
from dedupsql.model.format import Model, dumps
from dedupsql.options import Options
from dedupsql.pipeline import Outcome
from dedupsql.sources.write import atomically, check_output
from dedupsql.workflows.changes import between
from dedupsql.workflows.explain import explain
from dedupsql.workflows.lasting import Continued
from dedupsql.workflows.saved import saved_of


class Result:
    """The relations are snapshots on the caller's connection: later changes to the source do not reach them."""

    def __init__(self, finished: Finished) -> None:
        self._finished = finished
        self._outcome: Outcome = finished.outcome
        self.options: Options = finished.call.options
        self.model: Model | None = self._outcome.matching.model  # None when the edges were given
        self.threshold: float = self._outcome.matching.threshold

    @cached_property
    def rows(self) -> DuckDBPyRelation:
        """Every input row, in input order, with its group's id, size, score and, with such_that, ok."""
        return self._finished.relation()

    @cached_property
    def groups(self) -> DuckDBPyRelation:
        """One row per group: the same four columns, and each aggregate of such_that."""
        return self._finished.seen_as(GROUPS, self._outcome).relation()

    @cached_property
    def edges(self) -> DuckDBPyRelation:
        """The scored pairs (id_a, id_b, score), best first."""
        return self._finished.seen_as(PAIRS, self._outcome.matching).relation()

    @cached_property
    def summary(self) -> Summary:
        return summarise(self._outcome)

    def __repr__(self) -> str:
        return f"<dedupsql.Result {self.summary}>"

    def _repr_html_(self) -> str:
        from dedupsql.report import notebook_summary

        return notebook_summary(self._outcome)

    @cached_property
    def changes(self) -> DuckDBPyRelation:
        """With previous: each flow of rows (change, previous_id, group_id, row_count) since then."""
        if not isinstance(self._outcome, Continued):
            raise DedupError("changes: there is no earlier result to compare with. Give the option previous.")
        return self._finished.seen_as(CHANGES, between(self._outcome.before, self._outcome.after)).relation()

    def golden(self, **options: Any) -> DuckDBPyRelation:
        """One row per group. Takes the options of `dedupsql.golden`."""
        known = {name: getattr(self.options, name) for name in ("prefix", "decimal", "date_format")}
        call = GOLDEN.call([self.rows], known | options)
        call = replace(call, options=replace(call.options, saved_model=self.model_table()))
        return finish(call, self._finished.con).relation()

    def explain(self, id_a: Any, id_b: Any = None) -> DuckDBPyRelation:
        """Why two rows are grouped or not. Given one id, its group's totals and what would mend it."""
        return self._finished.seen_as(EXPLAIN, explain(self._outcome, id_a, id_b)).relation()

    def report(self, path: str | PathLike[str]) -> None:
        """Write one HTML file in which to review the groups."""
        _check_output(self._finished, path)
        write_report(self._finished, fspath(path))

    def save_model(self, path: str | PathLike[str]) -> None:
        """Write the model as TOML, for the option `model`."""
        _check_output(self._finished, path)
        write_model(self.model, path)

    def save(self, name: str, *, replace: bool = False) -> None:
        """Create NAME_rows, NAME_groups, NAME_edges, NAME_model and, with previous, NAME_changes: all, or none."""
        tables = {"rows": self.rows, "groups": self.groups, "edges": self.edges, "model": self.model_table()}
        if isinstance(self._outcome, Continued):
            tables["changes"] = self.changes
        save_tables(self._finished.con, name, tables, replace)

    def model_table(self) -> DuckDBPyRelation:
        """What later runs need, as `save` stores it in NAME_model."""
        outcome = self._outcome
        saved = outcome.saved if isinstance(outcome, Continued) else saved_of(outcome, outcome.matching.problem.options)
        return self._finished.con.sql(steps.render("saved_model"), params=asdict(saved)).materialize()


class Reconciliation:
    """What `dedupsql.reconcile` returns. The relations are snapshots, like those of a Result."""

    def __init__(self, finished: Finished) -> None:
        self._finished = finished
        self.spellings = Result(of_spellings(finished))  # the deduplication inside: to explain, review or save

    @cached_property
    def entities(self) -> DuckDBPyRelation:
        """One row per entity, with its spellings, each ledger's total, their difference and a status."""
        return self._finished.relation()

    @cached_property
    def transactions(self) -> DuckDBPyRelation:
        """Every row of every ledger, with its ledger's label, its entity's id and that entity's status."""
        return self._finished.seen_as(TRANSACTIONS, self._finished.outcome).relation()

    @property
    def summary(self) -> dict[str, Any]:
        """The counts and totals, ready for json.dumps."""
        return self._finished.outcome.summary

    def report(self, path: str | PathLike[str]) -> None:
        """Write one HTML file with the statuses, in which to review the merged spellings."""
        _check_output(self._finished, path)
        write_report(self._finished, fspath(path))

    def __repr__(self) -> str:
        return f"<dedupsql.Reconciliation\n{self._finished.outcome}>"


def write_model(model: Model | None, path: str | PathLike[str]) -> None:
    if model is None:
        raise DedupError("There is no model to save, as the edges were given.")
    with atomically(fspath(path)) as draft:
        draft.write_text(dumps(model), encoding="utf-8")


def _check_output(finished: Finished, path: str | PathLike[str]) -> None:
    check_output(fspath(path), [given.path for given in finished.call.inputs() if given.path])
