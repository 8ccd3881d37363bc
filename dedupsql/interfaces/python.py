"""The Python interface."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from inspect import Parameter, getdoc, signature
from os import PathLike, fspath
from typing import Any, NamedTuple, TypeVar

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dedupsql.errors import DedupError
from dedupsql.interfaces.call import Call, Input, Job
from dedupsql.interfaces.jobs import DEDUP, PAIRS
from dedupsql.interfaces.tables import Finished, finish, lent, load
from dedupsql.options import EvaluateOptions, Options, ReadOptions
from dedupsql.result import Result
from dedupsql.workflows import evaluate as evaluation

Function = TypeVar("Function", bound=Callable[..., Any])


def _shows_options(function: Function) -> Function:
    """For help() and completion: each option as a keyword, with its meaning."""
    keywords = [Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default) for option in fields(Options)]
    plain = signature(function)
    meanings = "".join(f"\n{option.name}: {option.metadata['help']}" for option in fields(Options))
    function.__doc__ = f"{getdoc(function)}\n{meanings}"
    function.__dict__["__signature__"] = plain.replace(parameters=[*list(plain.parameters.values())[:-1], *keywords])
    return function


@_shows_options
def dedup(source: Any, con: DuckDBPyConnection | None = None, **options: Any) -> Result:
    """Group the rows that stand for the same thing.

    `source` is the name of a table or view on `con`, a file, a DataFrame, an Arrow table or a relation.
    """
    return Result(_run(DEDUP, [source], con, options))


@_shows_options
def pairs(source: Any, con: DuckDBPyConnection | None = None, **options: Any) -> DuckDBPyRelation:
    """The scored pairs (id_a, id_b, score), best first, without grouping them."""
    return _run(PAIRS, [source], con, options).relation()


def evaluate(found: Any, truth: Any, con: DuckDBPyConnection | None = None, **options: Any) -> evaluation.Evaluation:
    """Measure a result, or a source of groups or of pairs, against a source of (id, entity)."""
    if isinstance(found, Result):
        options = {"group": found.rows.columns[-len(DEDUP.columns(found.options))]} | options
        found = found.rows
    given = EvaluateOptions.of(**options)
    inputs = Input(found, given), Input(truth, given)
    found, truth = (load(source, con or _connection([source])).table for source in inputs)
    return evaluation.evaluate(found, truth, given)


class XmlTables(NamedTuple):
    objects: DuckDBPyRelation
    nodes: DuckDBPyRelation


def read_xml(file: str | PathLike[str], con: DuckDBPyConnection | None = None, **options: Any) -> XmlTables:
    """An XML file as two relations, a row per object and a row per node. Either is a source for `dedup`."""
    from dedupsql.sources.nodes import to_objects
    from dedupsql.sources.xml import read_nodes

    con, nodes = con or _connection(), read_nodes(fspath(file), ReadOptions.of(**options))
    return XmlTables(con.from_arrow(to_objects(nodes)), con.from_arrow(nodes))


def _run(job: Job, sources: Sequence[Any], con: DuckDBPyConnection | None, options: dict[str, Any]) -> Finished:
    call = Call(job, sources, job.options.of(**options))
    con = con or _connection(call.inputs())
    for source in sources:
        if isinstance(source, DuckDBPyRelation):
            _check_database(source, con)
    return finish(call, con)


def _connection(inputs: Sequence[Input] = ()) -> DuckDBPyConnection:
    """That of a relation, else the one behind duckdb.sql(): as a cursor, for threads' sake, unless a table is named."""
    for given in inputs:
        if isinstance(given.source, DuckDBPyRelation):
            return given.source._con  # type: ignore[attr-defined]
    names_a_table = any(isinstance(given.source, str) and not given.path for given in inputs)
    return duckdb.default_connection() if names_a_table else duckdb.default_connection().cursor()


def _check_database(source: DuckDBPyRelation, con: DuckDBPyConnection) -> None:
    try:
        with lent(con, source):
            pass
    except duckdb.InvalidInputException:
        raise DedupError("con: the relation belongs to another database. Pass its own connection, or none.") from None
