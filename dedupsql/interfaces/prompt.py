"""The command `sql`: statements from a script or a prompt, on a connection that knows dedup()."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

from dedupsql.errors import DedupError
from dedupsql.interfaces.shell import shown_progress
from dedupsql.interfaces.sql import register
from dedupsql.interfaces.sql_files import remove_copies
from dedupsql.interfaces.tables import as_dedup_errors, for_a_file
from dedupsql.sources.files import is_file
from dedupsql.sources.write import write_file


@contextmanager
def connected(database: str, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    with as_dedup_errors():
        con = duckdb.connect(database, read_only=read_only, config={"python_enable_replacements": False})
    with con:
        con.execute("SET enable_progress_bar = false")
        register(con)
        try:
            yield con
        finally:
            remove_copies()  # after Ctrl-C, the command leaves without Python's own clearing up


def files_named(script: str) -> list[str]:
    """The files in the strings of the script, which its output must not replace."""
    from sqlglot import TokenError, tokenize

    with suppress(TokenError):  # DuckDB reports it
        return [token.text for token in tokenize(script, "duckdb") if is_file(token.text)]
    return []


def run_script(con: duckdb.DuckDBPyConnection, script: str, output: str | None = None) -> None:
    """Print each query's rows, as CSV unless a person is watching. `output` takes those of the last statement."""
    with as_dedup_errors():
        statements = con.extract_statements(script)
        if output and not (statements and statements[-1].type == duckdb.StatementType.SELECT):
            raise DedupError(f"{output}: there is nothing to write. End with a query.")
        for statement in statements:
            target = output if statement is statements[-1] else None
            with shown_progress():
                rows = con.sql(statement.query)
                if rows is None or _is_a_count_of_changes(statement, rows):
                    continue
                fetched = str(rows) if not target and sys.stdout.isatty() else for_a_file(rows)
            if isinstance(fetched, str):
                print(fetched)
            else:
                write_file(fetched, target)


def _is_a_count_of_changes(statement: duckdb.Statement, rows: duckdb.DuckDBPyRelation) -> bool:
    return statement.type != duckdb.StatementType.SELECT and rows.columns in (["Count"], ["Success"])


def _is_ended(script: str) -> bool:
    return any(script.encode()[start:].startswith(b";") for start, _ in duckdb.tokenize(script)[-1:])


def converse(con: duckdb.DuckDBPyConnection) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  gives input() its history and line editing
    print("End each statement with a semicolon. Ctrl-C stops one, and Ctrl-D leaves.", file=sys.stderr)
    while True:
        try:
            script = input("dedupsql> ")
            while script.strip() and not _is_ended(script):
                script += "\n" + input("     ...> ")
            run_script(con, script)
        except DedupError as error:
            print(f"Error: {error}", file=sys.stderr)
        except KeyboardInterrupt:
            print(file=sys.stderr)
        except EOFError:
            return
