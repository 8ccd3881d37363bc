"""Parses and checks SQL over aggregates: a constraint, a benefit or a cost."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from dedupsql.aggregates import is_aggregate
from dedupsql.errors import DedupError
from dedupsql.sources.shred import Node

_CALL_WRAPPERS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_NOT_ALLOWED = (
    ((exp.Query, exp.Subquery, exp.Exists, exp.DDL, exp.DML, exp.Command), "a subquery or a statement"),
    ((exp.Window,), "a window (OVER)"),
    ((exp.Placeholder, exp.Parameter), "a parameter"),
    ((exp.Columns, exp.PositionalColumn), "a column without its name"),
    ((exp.Alias,), "an alias, or a missing operator,"),
)


@dataclass(frozen=True)
class Expression:
    option: str
    tree: exp.Expression  # every column in it has meta["path"], the resolved name
    paths: list[str]


def sql_of(node: exp.Expression) -> str:
    return node.sql(dialect="duckdb", normalize_functions="lower", comments=False)


def aggregate_calls(tree: exp.Expression) -> Iterator[exp.Expression]:
    """The outermost aggregates from left to right, each with its FILTER."""

    def is_call(node: exp.Expression) -> bool:
        return is_call(node.this) if isinstance(node, _CALL_WRAPPERS) else is_aggregate(node)

    return (node for node in tree.walk(bfs=False, prune=is_call) if is_call(node))


def parse(option: str, text: str, root: Node) -> Expression:
    tree = exp.Paren(this=_one_expression(option, text))  # so that any node can be replaced
    for kinds, name in _NOT_ALLOWED:
        if node := tree.find(*kinds):
            place = _place(option, text, node)
            raise DedupError(f"{place}: {name} is not allowed. Write one expression over aggregates, such as sum(x).")
    aggregated = set()
    for call in aggregate_calls(tree):
        inner = [node for node in call.walk() if is_aggregate(node)]
        if len(inner) > 1:
            raise DedupError(f"{_place(option, text, inner[1])}: an aggregate cannot hold another. Take one out.")
        aggregated |= {id(column) for column in call.find_all(exp.Column)}
    paths = []
    for column in list(tree.find_all(exp.Column, bfs=False)):
        if _is_loop_variable(column):
            column.replace(column.to_dot())
            continue
        place = _place(option, text, column)
        paths.append(root.find("/".join(part.name for part in column.parts), place).path)
        if id(column) not in aggregated:
            name = sql_of(column)
            raise DedupError(f"{place}: {name} is outside an aggregate. Write sum({name}), max({name}) or the like.")
        head, *fields = column.parts
        resolved = exp.Column(this=head)
        resolved.meta["path"] = root.find(head.name, place).path
        column.replace(exp.Dot.build([resolved, *fields]) if fields else resolved)
    return Expression(option, tree.this.pop(), list(dict.fromkeys(paths)))


def _one_expression(option: str, text: str) -> exp.Expression:
    try:
        statements = [statement for statement in sqlglot.parse(text, dialect="duckdb") if statement]
    except sqlglot.ParseError as error:
        found = error.errors[0] if error.errors else {}
        at = len(found.get("start_context") or "")
        raise DedupError(f"{_at(option, text, at)}: this is not valid SQL. Check it from there on.") from None
    except sqlglot.TokenError:
        raise DedupError(f"{option}: a quote or a comment is left open in `{' '.join(text.split())}`.") from None
    statements = [statement for statement in statements if not isinstance(statement, exp.Semicolon)]
    if not statements:
        raise DedupError(f"{option}: the expression is empty. Write one over aggregates, such as sum(x) = sum(y).")
    if len(statements) > 1:
        place = _at(option, text, text.index(";"))
        raise DedupError(f"{place}: a second statement is not allowed. Join conditions with AND.")
    return statements[0]


def _is_loop_variable(column: exp.Column) -> bool:
    """As x is in [x + 1 FOR x IN ...]."""
    loop = column.find_ancestor(exp.Comprehension)
    while loop and loop.expression.name.casefold() != column.parts[0].name.casefold():
        loop = loop.find_ancestor(exp.Comprehension)
    return loop is not None


def _place(option: str, text: str, node: exp.Expression) -> str:
    return _at(option, text, min((part.meta["start"] for part in node.walk() if "start" in part.meta), default=0))


def _at(option: str, text: str, start: int) -> str:
    return f"{option}, at character {start + 1} (`{' '.join(text[start:].split())[:30]}`)"
