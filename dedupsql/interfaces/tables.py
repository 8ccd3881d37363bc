"""Between sources, Arrow tables and a connection's relations. Python and the shell run jobs through here."""

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import duckdb
import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import ROW, Call, Input, Job, rows_with_found
from dedupsql.interfaces.interrupts import is_ctrl_c
from dedupsql.progress import interruptibly
from dedupsql.sources.files import read_file
from dedupsql.sources.grid import distinct_names

# Types that Arrow would garble, or that only DuckDB can compare. The engine sees them as text.
SEEN_AS_TEXT = ("UUID", "JSON", "UHUGEINT", "BIGNUM", "BIT", "TIMETZ", "VARIANT", "GEOMETRY")
RARE_IN_ARROW = re.compile(r"extension<|_union<|(string|binary|list)_view\b(?!:)|run_end_encoded<")
UNREADABLE = "DuckDB cannot read this source ({}). Give it columns of ordinary types, such as text."
SAME_IN_ARROW = re.compile(r"VARCHAR|BOOLEAN|(TINY|SMALL|BIG)INT|INTEGER|FLOAT|DOUBLE|DECIMAL\([\d,]+\)|DATE|TIMESTAMP")


class Loaded(NamedTuple):
    table: pa.Table  # what the engine sees
    snapshot: pa.Table | DuckDBPyRelation  # what the user gets back; a relation has its rows numbered


def is_on_spark(source: Any) -> bool:
    return "pyspark.sql" in sys.modules and isinstance(source, sys.modules["pyspark.sql"].DataFrame)


def load(given: Input, con: DuckDBPyConnection) -> Loaded:
    source = given.source
    if is_on_spark(source):  # which would else be collected, whatever its size
        raise DedupError(
            "Only dedup() runs on Spark, on a Spark source. If this DataFrame is small, pass its toArrow()."
        )
    if given.path:
        source = interruptibly(partial(read_file, given.path, given.reading))
    elif isinstance(source, str):
        with as_dedup_errors():
            source = con.table(source)
    elif "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        named_levels = [name for name in source.index.names if name is not None and name not in source.columns]
        with as_dedup_errors(UNREADABLE):
            source = con.from_df(source.reset_index(named_levels) if named_levels else source)
    if isinstance(source, DuckDBPyRelation):
        with as_dedup_errors():
            if _survives_arrow(source):  # one copy then serves as both
                return Loaded(plain(table := source.to_arrow_table()), table)
            snapshot = source.project(f"row_number() OVER () - 1 AS {ROW}, *").materialize()
            return Loaded(in_row_order(snapshot.project(plain_columns()).to_arrow_table()), snapshot)
    if not hasattr(source, "__arrow_c_stream__"):
        kinds = "a table's name, a file, a DataFrame, an Arrow table or a relation"
        raise DedupError(f"A {type(source).__name__} is no source. Give {kinds}.")
    table = source if isinstance(source, pa.Table) else pa.table(source)
    with as_dedup_errors(UNREADABLE):
        con.from_arrow(table.slice(0, 0))  # refuses what DuckDB could not hand back
    if (names := distinct_names(table.column_names)) != table.column_names:
        table = table.rename_columns(names)
    return Loaded(plain(table), table)


def _survives_arrow(rows: DuckDBPyRelation) -> bool:
    has_unique_names = len({name.lower() for name in rows.columns}) == len(rows.columns)
    return has_unique_names and all(SAME_IN_ARROW.fullmatch(str(kind)) for kind in rows.types)


def plain_columns() -> str:
    """The select list that hands any table's columns to the engine."""
    columns = "COLUMNS(*)"
    for kind in SEEN_AS_TEXT:
        columns = f"replace_type({columns}, NULL::{kind}, NULL::VARCHAR)"
    return columns


def for_a_file(rows: DuckDBPyRelation) -> pa.Table:
    """Parquet and JSON files can hold UUID and JSON columns as such. DuckDB's rarer types become text."""
    table = rows.project(plain_columns()).to_arrow_table()
    for position, kind in enumerate(map(str, rows.types)):
        if kind == "UUID":
            packed = steps.run("uuid_bytes", {"items": pa.table({"value": table.column(position)})}).column(0)
            table = table.set_column(position, rows.columns[position], packed.cast(pa.binary(16)).cast(pa.uuid()))
        elif kind == "JSON":
            table = table.set_column(position, rows.columns[position], table.column(position).cast(pa.json_()))
    return table


def plain(table: pa.Table) -> pa.Table:
    """The table without Arrow's extension, union, view and run-end types, on which few functions work."""
    for position, column in enumerate(table.schema):
        if RARE_IN_ARROW.search(kind := str(column.type)):
            columns = "COLUMNS(*)::VARCHAR" if "_union<" in kind else plain_columns()
            values = steps.run("plain_values", {"items": table.select([position])}, columns=columns)
            table = table.set_column(position, column.name, values.column(0))
    return table


def in_row_order(rows: pa.Table) -> pa.Table:
    """Rows that came from DuckDB in any order, as the engine takes them."""
    if (np.diff(rows[ROW].to_numpy()) < 0).any():
        rows = rows.sort_by(ROW)
    return plain(rows.drop_columns(ROW))


class Finished(NamedTuple):
    """A call whose work is done."""

    call: Call
    con: DuckDBPyConnection
    sources: list[Loaded]
    outcome: Any

    def relation(self) -> DuckDBPyRelation:
        output = self._output()
        return self.con.from_arrow(output) if isinstance(output, pa.Table) else output

    def table(self) -> pa.Table:
        output = interruptibly(self._output)
        return output if isinstance(output, pa.Table) else for_a_file(output)

    def seen_as(self, job: Job, outcome: Any) -> "Finished":
        """Another job's output, from work that this one has already done."""
        return self._replace(call=replace(self.call, job=job), outcome=outcome)

    def _output(self) -> pa.Table | DuckDBPyRelation:
        job, options = self.call.job, self.call.options
        found, rows = job.table(self.outcome, options), self.sources[0].snapshot
        if job.query is rows_with_found and isinstance(rows, pa.Table):  # no need to copy them
            schema = pa.schema([*rows.schema, *found.schema], rows.schema.metadata)
            return pa.table([*rows.columns, *found.columns], schema=schema)
        tables = {"found": found} | {f"source_{n}": source.snapshot for n, source in enumerate(self.sources, 1)}
        with as_dedup_errors(), ExitStack() as stack:
            names = {role: stack.enter_context(lent(self.con, _numbered(table))) for role, table in tables.items()}
            named = ", ".join(f"__dedupsql_{role} AS (FROM {name})" for role, name in names.items())
            return self.con.sql(f"WITH {named} FROM ({job.query(options)})").materialize()


def finish(call: Call, con: DuckDBPyConnection) -> Finished:
    if (table := call.model_table()) and con.sql(f"SELECT {has_saved_model(table)}").fetchall() == [(True,)]:
        call = call.of_saved_result()
    inputs = [load(given, con) for given in call.inputs()]
    outcome = interruptibly(partial(call.work, [loaded.table for loaded in inputs]))
    return Finished(call, con, inputs[: len(call.sources)], outcome)


def has_saved_model(table: str) -> str:
    return steps.render("has_saved_model", query=steps.literal(f"SELECT highest_group_id FROM {table}"))


def _numbered(table: pa.Table | DuckDBPyRelation) -> pa.Table | DuckDBPyRelation:
    return table.add_column(0, ROW, [np.arange(len(table))]) if isinstance(table, pa.Table) else table


@contextmanager
def lent(con: DuckDBPyConnection, table: pa.Table | DuckDBPyRelation) -> Iterator[str]:
    """A name by which the connection knows the table, for the length of the block."""
    name = f"__dedupsql_{uuid4().hex}"
    con.register(name, table)
    try:
        yield name
    finally:
        with suppress(duckdb.TransactionException):  # an aborted transaction takes the name with it
            con.unregister(name)


@contextmanager
def as_dedup_errors(wording: str = "{}") -> Iterator[None]:
    """DuckDB's complaints about the user's tables, each as one line."""
    try:
        yield
    except (duckdb.Error, RuntimeError) as error:
        if is_ctrl_c(error):
            raise KeyboardInterrupt from None
        if isinstance(error, RuntimeError | duckdb.InterruptException):
            raise
        cause = str(error).removeprefix("Invalid Input Error: ").partition("\n\nLINE")[0]
        raise DedupError(wording.format(" ".join(cause.split()))) from error
