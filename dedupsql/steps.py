"""Runs the named SQL steps in sql/. Values are bound, and names are quoted here and nowhere else."""

import logging
import os
from functools import cache
from importlib.resources import files
from typing import Any

import duckdb
import pyarrow as pa

from dedupsql.progress import cores

log = logging.getLogger("dedupsql.sql")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For the few places where DuckDB takes no bound value."""
    return "'" + text.replace("'", "''") + "'"


@cache
def _template(name: str) -> str:
    return (files("dedupsql") / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def render(name: str, /, **fragments: str) -> str:
    """The text of sql/NAME.sql, with each {fragment} of ready SQL filled in."""
    sql = _template(name).format(**fragments)
    log.debug("-- step %s\n%s", name, sql)
    return sql


def connect() -> duckdb.DuckDBPyConnection:
    """A private database that sees only what is handed to it: no files, no network, no Python variables."""
    return duckdb.connect(
        config={"enable_external_access": False, "python_enable_replacements": False, "threads": cores()}
    )


@cache
def _scratch(process: int) -> duckdb.DuckDBPyConnection:
    """Opening a database takes longer than most steps. What is registered on a cursor goes when that is closed."""
    return connect()


def run(name: str, tables: dict[str, pa.Table], values: dict[str, Any] | None = None, **fragments: str) -> pa.Table:
    """Run one step on Arrow tables, in a private database."""
    with _scratch(os.getpid()).cursor() as con:
        for table_name, table in tables.items():
            con.register(table_name, table)
        try:
            return con.sql(render(name, **fragments), params=values).to_arrow_table()
        except duckdb.Error as error:
            error.add_note(f"in the step {name}")
            raise
