"""The view that a constraint needs: one row per key in any source, with each source's aggregates side by side."""

from contextlib import suppress
from typing import NamedTuple

import duckdb
import sqlglot
from sqlglot import exp

from dedupsql import steps
from dedupsql.aggregates import is_aggregate
from dedupsql.errors import DedupError

SUMS_AND_COUNTS = {"fsum", "kahan_sum", "sumkahan", "count_star", "approx_count_distinct"}  # unknown to sqlglot


class _Query(NamedTuple):
    place: str
    select: exp.Select
    keys: list[str]
    aggregates: dict[str, bool]  # whether each is 0 over no rows


def combine(con: duckdb.DuckDBPyConnection, name: str, *queries: str) -> None:
    """Create the view `name` from aggregate queries over the same keys.

    A key that a query lacks gets 0 for that query's sums and counts, and NULL for its other aggregates.
    On a read-only database the view is TEMP. Only a view that `combine` made is replaced.
    """
    if len(queries) < 2:
        raise DedupError("combine: give two or more queries, each as an argument of its own.")
    parsed = [_parse(con, query, f"combine, query {number}") for number, query in enumerate(queries, 1)]
    keys = parsed[0].keys
    _check_names(parsed)
    sources = [_source(query.select, query, keys, number) for number, query in enumerate(parsed, 1)]
    for query in parsed:
        if (unfiltered := _without_outer_filters(query.select)) is not None:
            sources.append(_source(unfiltered, query._replace(aggregates={}), keys, None))
    aggregates = (
        f"coalesce(any_value({column}), 0) AS {column}" if is_zero else f"any_value({column}) AS {column}"
        for query in parsed
        for column, is_zero in zip(map(steps.identifier, query.aggregates), query.aggregates.values(), strict=True)
    )
    view = table_name(name)
    try:
        parts = [view.catalog, view.db, view.name]
        [(is_read_only, is_ours)] = con.execute(steps.render("combine_target"), parts).fetchall()
        statement = steps.render(
            "combine",
            create="CREATE" + " OR REPLACE" * is_ours + " TEMP" * is_read_only,
            view=steps.identifier(view.name) if is_read_only else view.sql("duckdb", identify=True),
            keys=", ".join(map(steps.identifier, keys)),
            aggregates=", ".join(aggregates),
            sources="\nUNION ALL BY NAME\n".join(sources),
        )
        con.execute(statement)
    except duckdb.Error as error:
        raise DedupError(f'combine: cannot create the view "{name}". {_one_line(error)}') from None


def table_name(name: str) -> exp.Table:
    """A qualified or quoted name is read as SQL, and any other as it stands."""
    with suppress(sqlglot.errors.SqlglotError):
        if "." in name or '"' in name:
            return sqlglot.parse_one(name, read="duckdb", into=exp.Table)
    return exp.table_(name, quoted=True)


def _one_line(error: duckdb.Error) -> str:
    return " ".join(str(error).partition("\n\n")[0].partition("Candidate functions")[0].split())


def _parse(con: duckdb.DuckDBPyConnection, query: str, place: str) -> _Query:
    try:
        statements = [
            statement for statement in sqlglot.parse(query, read="duckdb") if statement and statement.key != "semicolon"
        ]
    except sqlglot.errors.SqlglotError as error:
        raise DedupError(f"{place}: {str(error).splitlines()[0]} Correct the SQL.") from None
    select = statements[0].unnest() if len(statements) == 1 else None
    if not isinstance(select, exp.Select) or select.is_star:
        raise DedupError(f"{place}: write one SELECT that lists its columns, as in SELECT name, sum(amount) FROM t.")
    is_total = [_holds_aggregate(column) for column in select.expressions]
    if all(is_total):
        raise DedupError(f"{place}: it has no key. Select the column to group by too, such as the name.")
    if not any(is_total):
        select = select.distinct()
    elif not select.args.get("group"):
        select.set("group", exp.Group(all=True))
    try:
        names = con.sql(select.sql("duckdb")).columns
    except duckdb.Error as error:
        raise DedupError(f"{place}: {_one_line(error)}") from None
    if len(names) != len(is_total) or len({name.casefold() for name in names}) < len(names):
        raise DedupError(f"{place}: list each column on its own, under a name of its own.")
    columns = list(zip(names, select.expressions, is_total, strict=True))
    keys = [name for name, _, total in columns if not total]
    return _Query(place, select, keys, {name: _is_zero_when_empty(column) for name, column, total in columns if total})


def _holds_aggregate(column: exp.Expr) -> bool:
    nodes = column.walk(prune=lambda node: isinstance(node, exp.Query))
    return any(map(is_aggregate, nodes))


def _is_zero_when_empty(node: exp.Expr) -> bool:
    """Whether this is a sum or a count, perhaps rounded, scaled or added to another."""
    match node:
        case exp.Sum() | exp.Count() | exp.CountIf() | exp.ApproxDistinct():
            return True
        case exp.Anonymous():
            return node.name.lower() in SUMS_AND_COUNTS
        case exp.Alias() | exp.Paren() | exp.Filter() | exp.Neg() | exp.Abs() | exp.Round() | exp.Floor() | exp.Ceil():
            return _is_zero_when_empty(node.this)
        case exp.Cast():
            return node.to.is_type(*exp.DataType.NUMERIC_TYPES) and _is_zero_when_empty(node.this)
        case exp.Coalesce() | exp.Add() | exp.Sub():
            return all(part.name == "0" or _is_zero_when_empty(part) for part in node.iter_expressions())
        case exp.Mul():
            return any(map(_is_zero_when_empty, node.iter_expressions()))
        case exp.Div() | exp.IntDiv():
            return _is_zero_when_empty(node.left) and not _holds_aggregate(node.right)
    return False


def _check_names(queries: list[_Query]) -> None:
    keys = queries[0].keys
    taken = {key.casefold() for key in keys}
    if not any(query.aggregates for query in queries):
        raise DedupError("combine: no query has an aggregate. Select one, as in sum(amount) AS billed.")
    for query in queries:
        if len(query.keys) != len(keys):
            raise DedupError(
                f"{query.place}: its keys are ({', '.join(query.keys)}), but those of query 1 are ({', '.join(keys)}). "
                "Select the same keys in each, and put other columns in an aggregate such as any_value()."
            )
        for name in query.aggregates:
            if name.casefold() in taken:
                raise DedupError(f'{query.place}: an earlier column is called "{name}" too. Rename one with AS.')
            taken.add(name.casefold())


def _source(select: exp.Select, query: _Query, keys: list[str], number: int | None) -> str:
    """The query under the view's names. Keys pair up by name, and those left over by position."""
    own, wanted = {key.casefold(): key for key in query.keys}, {key.casefold() for key in keys}
    left_over = (key for folded, key in own.items() if folded not in wanted)
    renamed = [
        f"{steps.identifier(own.get(key.casefold()) or next(left_over))} AS {steps.identifier(key)}" for key in keys
    ]
    columns = ", ".join([*renamed, *map(steps.identifier, query.aggregates)])
    return f"SELECT {columns}, {number or 'NULL'} AS dedupsql_query FROM ({select.sql('duckdb')})"


def _without_outer_filters(select: exp.Select) -> exp.Select | None:
    """A WHERE on the right side of a LEFT JOIN drops the very keys that the join is there to keep."""
    optional = {join.alias_or_name.casefold() for join in select.args.get("joins") or [] if join.side == "LEFT"}

    def is_optional(node: exp.Expr) -> bool:
        return any(column.table.casefold() in optional for column in node.find_all(exp.Column))

    where = select.args.get("where")
    if not where or any(is_optional(column) for column in select.expressions if not _holds_aggregate(column)):
        return None
    conditions = list(where.this.flatten()) if isinstance(where.this, exp.And) else [where.this]
    kept = [condition for condition in conditions if not is_optional(condition) or condition.find(exp.Is)]
    if len(kept) == len(conditions) or select.args.get("having") or select.args.get("limit"):
        return None
    return select.where(exp.and_(exp.true(), *kept), append=False)
