"""Creates several tables in the user's database: all of them, or none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces.call import name_parts, saved_table
from dedupsql.interfaces.tables import as_dedup_errors, lent


def save_tables(con: DuckDBPyConnection, name: str, tables: dict[str, DuckDBPyRelation], replace: bool) -> None:
    """Each table is named NAME_ and its key. `name` may be qualified and quoted, as in SQL."""
    *place, start = name_parts(name)
    targets = [saved_table(name, suffix) for suffix in tables]
    creations = [f"CREATE {'OR REPLACE ' * replace}TABLE {target}" for target in targets]
    with as_dedup_errors(), ExitStack() as stack:
        # Any failure would abort the user's own transaction, so look first for those that can be foreseen.
        for suffix in tables:
            values = dict(zip(("database", "schema"), [None, None, *place][-2:], strict=True))
            values["name"] = f"{start}_{suffix}"
            for (kind,) in con.sql(steps.render("existing_table"), params=values).fetchall():
                if kind == "VIEW" or not replace:
                    remedy = "choose another name" if kind == "VIEW" else "pass replace=True"
                    raise DedupError(f'save: "{start}_{suffix}" already exists. Drop it, or {remedy}.')
        sources = [stack.enter_context(lent(con, relation)) for relation in tables.values()]
        with _transaction(con):
            for creation, source in zip(creations, sources, strict=True):
                con.execute(f"{creation} AS FROM {source}")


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
