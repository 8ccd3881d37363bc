"""The view that a constraint needs: one row per key in any source, with each source's aggregates side by side."""


import duckdb
import sqlglot

from dedupsql import steps
from dedupsql.aggregates import is_aggregate


def combine(con: duckdb.DuckDBPyConnection, name: str, *queries: str) -> None:
    keys, totals = [], []
    for query in queries:
        for column in sqlglot.parse_one(query, read="duckdb").expressions:
            quoted = steps.identifier(column.alias_or_name)
            if any(map(is_aggregate, column.walk())):
                totals.append(f"coalesce(any_value({quoted}), 0) AS {quoted}")
            elif quoted not in keys:
                keys.append(quoted)
    union = " UNION ALL BY NAME ".join(f"({query})" for query in queries)
    con.execute(f"CREATE VIEW {steps.identifier(name)} AS SELECT {', '.join(keys + totals)} FROM ({union}) GROUP BY ALL")
