"""Creates several tables in the user's database: all of them, or none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import name_parts, saved_table
from dedupsql.interfaces.tables import as_dedup_errors, lent
from dedupsql.workflows import changes


def save_tables(con: DuckDBPyConnection, name: str, tables: dict[str, DuckDBPyRelation], replace: bool) -> None:
    """Each table is named NAME_ and its key. `name` may be qualified and quoted, as in SQL."""
    start = name_parts(name)[-1]
    with as_dedup_errors(), ExitStack() as stack:
        # Any failure would abort the user's own transaction, so look first for those that can be foreseen.
        for suffix in tables:
            if (kind := _existing(con, name, suffix)) == "VIEW" or (kind and not replace):
                remedy = "choose another name" if kind == "VIEW" else "pass replace=True"
                raise DedupError(f'save: "{start}_{suffix}" already exists. Drop it, or {remedy}.')
        statements = [f"DROP TABLE {saved_table(name, 'changes')}"] if replace and _has_changes(con, name) else []
        for suffix, relation in tables.items():
            source = stack.enter_context(lent(con, relation))
            statements.append(f"CREATE {'OR REPLACE ' * replace}TABLE {saved_table(name, suffix)} AS FROM {source}")
        with _transaction(con):
            for statement in statements:
                con.execute(statement)


def _existing(con: DuckDBPyConnection, name: str, suffix: str) -> str | None:
    """The kind of table or view that already has this name."""
    *_, database, schema, start = None, None, *name_parts(name)
    values = {"database": database, "schema": schema, "name": f"{start}_{suffix}"}
    return next((kind for (kind,) in con.sql(steps.render("existing_table"), params=values).fetchall()), None)


def _has_changes(con: DuckDBPyConnection, name: str) -> bool:
    """Those of the result that is replaced. A table of the user's own may have the same name."""
    is_table = _existing(con, name, "changes") not in (None, "VIEW")
    return is_table and con.sql(f"FROM {saved_table(name, 'changes')}").columns == list(changes.COLUMNS)


@contextmanager
def _transaction(con: DuckDBPyConnection) -> Iterator[None]:
    """The user's transaction if one is open, else one of our own."""
    first, second = (con.sql("SELECT txid_current()").fetchall() for _ in range(2))
    is_ours = first != second
    if is_ours:
        con.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):  # the user's is aborted, so that a part cannot be committed
            con.execute("ROLLBACK" if is_ours else "SELECT error('abort')").fetchall()
        raise
    if is_ours:
        con.commit()
