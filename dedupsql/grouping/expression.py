"""Parses and checks SQL over aggregates: a constraint, a benefit or a cost."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parsers.duckdb import DuckDBParser

from dedupsql import steps
from dedupsql.aggregates import is_aggregate
from dedupsql.errors import DedupError, resolve
from dedupsql.sources.shred import Node

_STUDIED = {"ABS", "AVG", "COALESCE", "COLUMNS", "COUNT", "IF", "MAX", "MIN", "SUM", "UNNEST"}
_WITH_KEYWORDS = {"CAST", "EXTRACT", "OVERLAY", "POSITION", "SUBSTRING", "TRIM", "TRY_CAST"}
_NOT_ALLOWED = (
    ((exp.Query, exp.Subquery, exp.Exists), "a subquery"),
    ((exp.Window,), "a window (OVER)"),
    ((exp.Placeholder, exp.Parameter), "a parameter"),
    ((exp.Columns, exp.PositionalColumn), "a column without its name"),
)


class _Parser(DuckDBParser):
    """sqlglot translates the functions that it knows. All but a few are left anonymous, to reach DuckDB as written."""

    FUNCTIONS: ClassVar = {name: DuckDBParser.FUNCTIONS[name] for name in _STUDIED}
    FUNCTION_PARSERS: ClassVar = {name: DuckDBParser.FUNCTION_PARSERS[name] for name in _WITH_KEYWORDS}


class _Generator(DuckDBGenerator):
    MULTI_ARG_DISTINCT = True  # string_agg(DISTINCT x, ',') keeps its two arguments


class _AnyColumns(Node):
    def find(self, path: str, place: str = "") -> Node:
        return replace(self, path=path)


class Expression(NamedTuple):
    tree: exp.Expr  # every column in it has meta["path"], the resolved name
    paths: list[str]


def sql_of(node: exp.Expr) -> str:
    return _Generator(dialect="duckdb", normalize_functions="lower", comments=False).generate(node)


def function_name(node: exp.Expr | None) -> str:
    """In lower case, and empty for anything but a call."""
    if not isinstance(node, exp.Func):
        return ""
    return (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()


def aggregate_calls(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The outermost aggregates from left to right, each with its FILTER."""

    def is_call(node: exp.Expr) -> bool:
        return is_aggregate(node.this if isinstance(node, exp.Filter) else node)

    return (node for node in tree.walk(bfs=False, prune=is_call) if is_call(node))


def parse(option: str, text: str, root: Node) -> Expression:
    def place(node: exp.Expr) -> str:
        return _place(
            option, text, min((part.meta["start"] for part in node.walk() if "start" in part.meta), default=0)
        )

    tree = exp.Paren(this=_one_expression(option, text))  # so that any node can be replaced
    for kinds, name in _NOT_ALLOWED:
        if node := tree.find(*kinds):
            raise DedupError(f"{place(node)}: {name} is not allowed. Write an expression over aggregates, like sum(x).")
    for ordered_set in list(tree.find_all(exp.WithinGroup)):
        ordered_set.replace(_as_plain_call(ordered_set))
    aggregated = {id(node) for call in aggregate_calls(tree) for node in call.walk()}
    for call in aggregate_calls(tree):
        for inner in [node for node in call.walk() if is_aggregate(node)][1:]:
            raise DedupError(f"{place(inner)}: an aggregate cannot hold another. Take one out.")
    for unnest in tree.find_all(exp.Explode):
        if not isinstance(unnest.this, exp.Column) or id(unnest) not in aggregated:
            raise DedupError(f"{place(unnest)}: unnest takes a column, inside an aggregate. Write count(unnest(x)).")

    paths = []
    for column in list(tree.find_all(exp.Column, bfs=False)):
        if _is_loop_variable(column):
            column.replace(column.to_dot())
            continue
        paths.append(root.find("/".join(part.name for part in column.parts), place(column)).path)
        if id(column) not in aggregated:
            if misspelt := column.find_ancestor(exp.Anonymous):
                resolve("function", misspelt.name, steps.run("function_names", {})[0].to_pylist(), place(misspelt))
            name = sql_of(column)
            raise DedupError(f"{place(column)}: {name} is outside an aggregate. Write sum({name}) or the like.")
        head, *fields = column.parts
        resolved = exp.Column(this=head)
        resolved.meta["path"] = root.find(head.name, place(column)).path
        column.replace(exp.Dot.build([resolved, *fields]) if fields else resolved)
    return Expression(tree.this.pop(), list(dict.fromkeys(paths)))


def parse_without_rows(option: str, text: str) -> exp.Expr:
    """Any name passes for a column, and keeps its spelling."""
    nowhere = np.zeros(1, np.int64)
    return parse(option, text, _AnyColumns("", nowhere, nowhere)).tree


def _one_expression(option: str, text: str) -> exp.Expr:
    try:
        tokens = DuckDB().tokenize(text)
    except sqlglot.TokenError:
        raise DedupError(f"{option}: a quote or a comment is left open in `{' '.join(text.split())}`.") from None
    for token in tokens[:-1]:
        if token.token_type == sqlglot.TokenType.SEMICOLON:
            place = _place(option, text, token.start)
            raise DedupError(f"{place}: a second statement is not allowed. Join conditions with AND.")
    try:
        trees = _Parser(dialect="duckdb").parse_into(exp.Condition, tokens, text) if tokens else []
    except sqlglot.ParseError as error:
        place = _place(option, text, len(error.errors[0]["start_context"] or ""))
        raise DedupError(f"{place}: this is not a valid SQL expression. Check it from there on.") from None
    if not trees or trees[0] is None:
        raise DedupError(f"{option}: the expression is empty. Write one over aggregates, like sum(x) = sum(y).")
    return trees[0]


def _as_plain_call(ordered_set: exp.WithinGroup) -> exp.Expr:
    """percentile_cont(0.9) WITHIN GROUP (ORDER BY x) is quantile_cont(x, 0.9), which also runs as a window."""
    call, key = ordered_set.this, ordered_set.expression.expressions[0]
    fractions = [-fraction if key.args.get("desc") else fraction for fraction in call.expressions]
    return exp.Anonymous(this=function_name(call).replace("percentile", "quantile"), expressions=[key.this, *fractions])


def _is_loop_variable(column: exp.Column) -> bool:
    """As x is in [x + 1 FOR x IN ...]."""
    node: exp.Expr = column
    while node.parent:
        in_scope = isinstance(node.parent, exp.Comprehension) and node.arg_key != "iterator"
        if in_scope and node.parent.expression.name.casefold() == column.parts[0].name.casefold():
            return True
        node = node.parent
    return False


def _place(option: str, text: str, start: int) -> str:
    return f"{option}, at character {start + 1} (`{' '.join(text[start:].split())[:30]}`)"
