"""The SQL interface. DuckDB has no table functions in Python, so each is a macro over a query that Python writes.

The query hands its sources to a run, waits for it, and joins what it found to rows that never left the database.
Reading them through another cursor would be simpler, and wrong: it sees neither CTEs nor uncommitted rows.
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.interfaces import sql_runs
from dedupsql.interfaces.call import FOUND_TYPES, Call, Input, carrier_of
from dedupsql.interfaces.jobs import JOBS
from dedupsql.interfaces.sql_files import as_parquet
from dedupsql.interfaces.tables import has_saved_model, plain_columns
from dedupsql.matching.measures import measure_names, similarity
from dedupsql.options import XmlOptions

_registering = threading.Lock()  # the cursors of a database share its Python functions


def register(con: duckdb.DuckDBPyConnection) -> None:
    """Give this connection dedup() and the other SQL functions. Nothing is stored in its database.

    Each cursor needs its own call. Inside a transaction, a rollback takes the functions away again.
    """
    with _registering:
        present = {name for (name,) in con.sql(steps.render("registered_functions")).fetchall()}
        for name in _FUNCTIONS.keys() - present:
            with suppress(duckdb.InvalidInputException):  # the connection remembers functions that a rollback removed
                con.remove_function(name)
            con.create_function(name, **_FUNCTIONS[name])
    macros = {job.function: (job.sources, job.options) for job in JOBS.values()} | {
        "dedup_xml": (("file",), XmlOptions)
    }
    connection = steps.literal(uuid4().hex)
    for function, (sources, declared) in macros.items():
        options = [steps.identifier(option.name) for option in declared.offered()]
        statement = steps.render(
            "create_table_function",
            name=function,
            parameters=", ".join([*sources, *(f"{option} := NULL" for option in options)]),
            arguments=", ".join(f"{name} := {name}" for name in [*sources, *options]),
            connection=connection,
        )
        con.execute(statement)
    con.execute(steps.render("create_similarity"))
    for measure in measure_names():
        name = steps.identifier(f"similarity_{measure}")
        con.execute(steps.render("create_measure", name=name, measure=steps.literal(measure)))


def _plan(function: str, arguments: str, connection: str, may_read_files: bool, is_saved: bool | None) -> str:
    """The query that a call stands for. DuckDB asks for it while binding, perhaps several times."""
    try:
        if function == "dedup_xml":
            return _xml_query(json.loads(arguments), may_read_files)
        if is_saved is None and (table := _call(function, arguments, False).model_table()):
            asked = ", ".join([*map(steps.literal, (function, arguments, connection)), str(may_read_files)])
            return f"FROM query(__dedupsql_plan({asked}, {has_saved_model(table)}))"  # ask again, with the answer
        return _job_query(function, arguments, connection, may_read_files, bool(is_saved))
    except DedupError as error:
        return f"FROM query(error({steps.literal(str(error))}))"


def _xml_query(arguments: dict[str, Any], may_read_files: bool) -> str:
    file, options = arguments.pop("file"), XmlOptions.of(**arguments)
    copy = _copy(Input(str(file), options), may_read_files, nodes=not options.objects)
    return f"FROM read_parquet({steps.literal(copy)})"


def _job_query(function: str, arguments: str, connection: str, may_read_files: bool, is_saved: bool) -> str:
    sql_runs.listen_for_ctrl_c(connection)
    call = _call(function, arguments, is_saved)
    if not may_read_files and getattr(call.options, "model", "auto") not in ("auto", "xmldup"):
        raise DedupError("model: this connection may not read files, as enable_external_access is off.")
    copies = [_copy(given, may_read_files) if given.path else None for given in call.inputs()]
    sources, feeds = [], ["SELECT 0"]
    for number, (given, copy) in enumerate(zip(call.inputs(), copies, strict=True), 1):
        if copy:
            sources.append(steps.render("numbered_file", number=str(number), file=steps.literal(copy)))
        else:
            sources.append(steps.render("numbered_source", number=str(number), table=steps.literal(given.source)))
            feeds.append(steps.render("feed_source", number=str(number), columns=plain_columns()))
    taken = dict.fromkeys(FOUND_TYPES, 0)
    columns = []
    for name, kind in call.job.columns(call.options).items():
        taken[carrier := carrier_of(kind)] += 1
        columns.append(f'unnest(found."{carrier}"[{taken[carrier]}])::{kind} AS {steps.identifier(name)}')
    return steps.render(
        "run_job",
        sources=",\n".join(sources),
        connection=steps.literal(connection),
        call=steps.literal(json.dumps([function, arguments, is_saved, copies])),
        feeds="\nUNION ALL\n".join(feeds),
        columns=", ".join(columns),
        query=call.job.query(call.options),
    )


def _call(function: str, arguments: str, is_saved: bool) -> Call:
    job, given = JOBS[function], json.loads(arguments)
    leading = [given.pop(name) for name in job.sources]
    sources = leading[0] if job.sources == ("sources",) and isinstance(leading[0], list) else leading
    call = job.call(sources, given)
    for source in (given.source for given in call.inputs()):
        if not isinstance(source, str):
            raise DedupError(f"{function}: {json.dumps(source)} is no source. Give a table's or file's name in quotes.")
    return call.of_saved_result() if is_saved else call


def _copy(given: Input, may_read_files: bool, nodes: bool = False) -> str:
    if not may_read_files:
        raise DedupError(f"{given.source}: this connection may not read files, as enable_external_access is off.")
    return as_parquet(given, nodes)


def _open(connection: str, query: int, planned: str) -> int:
    function, arguments, is_saved, copies = json.loads(planned)
    return sql_runs.open_run(connection, query, _call(function, arguments, is_saved), copies)


def _similarity(measures: pa.ChunkedArray, left: pa.ChunkedArray, right: pa.ChunkedArray) -> pa.Array:
    """Each score, or else why there is none: only SQL's error() can say that without mention of Python."""
    scores, error = pa.nulls(len(measures), pa.float64()), None
    try:
        for measure in measures.unique().drop_null().to_pylist():
            chosen = pc.equal(measures, measure).fill_null(False).combine_chunks()
            scores = pc.replace_with_mask(
                scores, chosen, similarity(measure, left.filter(chosen), right.filter(chosen))
            )
    except DedupError as fault:
        error = str(fault)
    return pa.StructArray.from_arrays(
        [scores, pa.repeat(pa.scalar(error, pa.string()), len(scores))], ["score", "error"]
    )


def _declared(function: Callable[..., Any], takes: list[str] | None, gives: str, **settings: Any) -> dict[str, Any]:
    return {"function": function, "parameters": takes, "return_type": gives, "null_handling": "special", **settings}


_FOUND = f"STRUCT(error VARCHAR, count BIGINT, {', '.join(f'{steps.identifier(t)} {t}[][]' for t in FOUND_TYPES)})"
_SCORED = "STRUCT(score DOUBLE, error VARCHAR)"

# Held by the module: other connections to a database may call these after the one that registered them is gone.
_FUNCTIONS = {
    "__dedupsql_plan": _declared(_plan, ["VARCHAR", "VARCHAR", "VARCHAR", "BOOLEAN", "BOOLEAN"], "VARCHAR"),
    "__dedupsql_open": _declared(_open, ["VARCHAR", "UBIGINT", "VARCHAR"], "BIGINT", side_effects=True),
    "__dedupsql_feed": _declared(sql_runs.feed, None, "BOOLEAN", side_effects=True, type="arrow"),
    "__dedupsql_wait": _declared(sql_runs.wait, ["BIGINT"], "BOOLEAN", side_effects=True),
    "__dedupsql_collect": _declared(sql_runs.collect, ["BIGINT"], _FOUND, side_effects=True, type="arrow"),
    "__dedupsql_similarity": _declared(_similarity, ["VARCHAR"] * 3, _SCORED, type="arrow"),
}
