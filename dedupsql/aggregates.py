"""Which functions are aggregates. sqlglot knows most of DuckDB's, and DuckDB names the rest."""

from functools import cache

from sqlglot import exp

from dedupsql import steps


@cache
def aggregate_names() -> frozenset[str]:
    """In lower case, with the built-in macros that stand for aggregates, such as geomean."""
    return frozenset(steps.run("aggregate_names", {})["name"].to_pylist())


def is_aggregate(node: exp.Expr) -> bool:
    """Whether the node is the call itself. Its FILTER, if it has one, is its parent."""
    if isinstance(node, exp.AggFunc):
        return True
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in aggregate_names()
    return isinstance(node, exp.Func) and node.sql_name().lower() in aggregate_names()
