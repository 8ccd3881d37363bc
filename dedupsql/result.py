"""What `dedupsql.dedup` returns."""

from functools import cached_property
from os import PathLike, fspath

from duckdb import DuckDBPyRelation

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.jobs import GROUPS, PAIRS
from dedupsql.interfaces.saving import save_tables
from dedupsql.interfaces.summary import Summary, summarise
from dedupsql.interfaces.tables import Finished
from dedupsql.model.format import Model, dumps
from dedupsql.options import Options
from dedupsql.pipeline import Outcome
from dedupsql.sources.write import atomically, check_output

SAVED_FORMAT = 1  # of the table NAME_model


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

    def save_model(self, path: str | PathLike[str]) -> None:
        """Write the model as TOML, for the option `model`."""
        if self.model is None:
            raise DedupError("There is no model to save, as the edges were given.")
        check_output(fspath(path), [given.path for given in self._finished.call.inputs() if given.path])
        with atomically(fspath(path)) as draft:
            draft.write_text(dumps(self.model), encoding="utf-8")

    def save(self, name: str, *, replace: bool = False) -> None:
        """Create the tables NAME_rows, NAME_groups, NAME_edges and NAME_model: all of them, or none."""
        tables = {"rows": self.rows, "groups": self.groups, "edges": self.edges, "model": self._saved_model()}
        save_tables(self._finished.con, name, tables, replace)

    def _saved_model(self) -> DuckDBPyRelation:
        values = {
            "format": SAVED_FORMAT,
            "model": self.model and dumps(self.model),
            "threshold": self.threshold,
            "id": self.options.id,
            "prefix": self.options.prefix,
            "highest_group_id": int(self._outcome.added.column(0).to_numpy().max(initial=0)),
        }
        return self._finished.con.sql(steps.render("saved_model"), params=values).materialize()
