"""The Python interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, getdoc, signature
from os import PathLike, fspath
from typing import Any, NamedTuple, TypeVar, cast

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dedupsql.errors import DedupError
from dedupsql.interfaces.call import Input, Job
from dedupsql.interfaces.jobs import DEDUP, EXPLAIN, PAIRS
from dedupsql.interfaces.tables import Finished, finish, is_on_spark, lent, load
from dedupsql.interfaces.workflow_jobs import CHANGES, GOLDEN, LINK, RECONCILE
from dedupsql.options import EvaluateOptions, ReadOptions
from dedupsql.result import Reconciliation, Result
from dedupsql.workflows import evaluate as evaluation

Function = TypeVar("Function", bound=Callable[..., Any])


def _shows_options(job: Job) -> Callable[[Function], Function]:
    """For help() and completion: each option as a keyword, with its meaning."""

    def decorate(function: Function) -> Function:
        plain, options = signature(function), job.options.offered()
        keywords = [Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default) for option in options]
        meanings = "".join(f"\n{option.name}: {option.metadata['help']}" for option in options)
        function.__doc__ = f"{getdoc(function)}\n{meanings}"
        function.__dict__["__signature__"] = plain.replace(parameters=[*[*plain.parameters.values()][:-1], *keywords])
        return function

    return decorate


@_shows_options(DEDUP)
def dedup(source: Any, con: DuckDBPyConnection | None = None, **options: Any) -> Result:
    """Group the rows that stand for the same thing.

    `source` is the name of a table or view on `con`, a file, a DataFrame, an Arrow table or a relation.
    A Spark DataFrame gives a result of Spark DataFrames.
    """
    if is_on_spark(source):
        from dedupsql.interfaces import spark

        if con is not None:
            raise DedupError("con: this option does not work on Spark. Leave it out.")
        return cast(Result, spark.dedup(source, options))
    return Result(_run(DEDUP, [source], con, options))


@_shows_options(PAIRS)
def pairs(source: Any, con: DuckDBPyConnection | None = None, **options: Any) -> DuckDBPyRelation:
    """The scored pairs (id_a, id_b, score), best first, without grouping them."""
    return _run(PAIRS, [source], con, options).relation()


@_shows_options(RECONCILE)
def reconcile(
    sources: Sequence[Any] | Mapping[str, Any], con: DuckDBPyConnection | None = None, **options: Any
) -> Reconciliation:
    """Compare two or more ledgers entity by entity. They come as a list, or as a dict from labels to sources."""
    if isinstance(sources, Mapping):
        sources, options = list(sources.values()), {"labels": list(sources)} | options
    return Reconciliation(_run(RECONCILE, sources if isinstance(sources, list | tuple) else [sources], con, options))


@_shows_options(LINK)
def link(source: Any, master: Any, con: DuckDBPyConnection | None = None, **options: Any) -> DuckDBPyRelation:
    """Every row of `source`, with its master_id and score, and the runner-up's."""
    return _run(LINK, [source, master], con, options).relation()


@_shows_options(GOLDEN)
def golden(source: Any, con: DuckDBPyConnection | None = None, **options: Any) -> DuckDBPyRelation:
    """One row per group of a result: a Result, a saved result's name, or stored rows."""
    return source.golden(**options) if isinstance(source, Result) else _run(GOLDEN, [source], con, options).relation()


@_shows_options(DEDUP)
def explain(
    source: Any, id_a: Any, id_b: Any = None, con: DuckDBPyConnection | None = None, **options: Any
) -> DuckDBPyRelation:
    """Why two rows are grouped or not. Unless `source` is a Result, it is matched first."""
    if isinstance(source, Result):
        return source.explain(id_a, id_b)
    return _run(EXPLAIN, [source], con, options | {"id_a": id_a, "id_b": id_b}).relation()


@_shows_options(CHANGES)
def changes(before: Any, after: Any, con: DuckDBPyConnection | None = None, **options: Any) -> DuckDBPyRelation:
    """How rows moved between the groups of two stored results."""
    sources = [source.rows if isinstance(source, Result) else source for source in (before, after)]
    return _run(CHANGES, sources, con, options).relation()


def evaluate(found: Any, truth: Any, con: DuckDBPyConnection | None = None, **options: Any) -> evaluation.Evaluation:
    """Measure a result, or a source of groups or of pairs, against a source of (id, entity)."""
    if isinstance(found, Result):
        options = {"group": found.options.prefix + "id"} | options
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
    call = job.call(sources, options)
    previous = options.get("previous")
    if isinstance(previous := previous.spellings if isinstance(previous, Reconciliation) else previous, Result):
        saved = {"previous": previous.rows, "saved_model": previous.model_table(), "keeps_state": False}
        call = replace(call, options=replace(call.options, **saved))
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
