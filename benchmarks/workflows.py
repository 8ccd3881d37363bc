"""Linking's accuracy, the cost of reconciling, and how far new rows disturb a previous result.

    python benchmarks/workflows.py --data DIR [link] [reconcile] [lasting]

DIR is as for run.py. The customers are generated from DIR/vocab, unless DIR holds them as customers_100k.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
from make_ledger import make

import dedupsql

MATCH = ["name", "address", "town", "postcode"]
TRANSACTIONS = (500_000, 1_000_000)  # about as many in each of the two ledgers
REPEATS = 3


def link(data: Path, con: duckdb.DuckDBPyConnection) -> None:
    masters = {"dblp_acm": "source = 'dblp'", "febrl3": "id::INT = min(id::INT) OVER (PARTITION BY entity)"}
    for name, is_master in masters.items():
        for table in ("records", "truth"):
            con.register(table, con.read_csv(str(data / name / f"{table}.csv"), all_varchar=True))
        sides = con.sql(f"SELECT *, {is_master} AS is_master FROM records JOIN truth USING (id)").materialize()
        columns = "COLUMNS(lambda name: name NOT IN ('is_master', 'entity', 'source'))"
        source, master = (sides.filter(side).select(columns) for side in ("NOT is_master", "is_master"))
        con.register("linked", dedupsql.link(source, master, con, id="id"))
        con.register("masters", sides.filter("is_master"))
        [(correct, found, true)] = con.sql("""
            SELECT count_if(own.entity = chosen.entity), count(master_id),
                   count_if(own.entity IN (SELECT entity FROM masters))
            FROM linked JOIN truth AS own USING (id)
            LEFT JOIN truth AS chosen ON chosen.id = master_id""").fetchall()
        precision, recall = correct / found, correct / true
        print(f"link {name}: F1 {2 * correct / (found + true):.4f}, precision {precision:.4f}, recall {recall:.4f}")


def reconcile(data: Path, con: duckdb.DuckDBPyConnection) -> None:
    _customers(data, con)
    for transactions in TRANSACTIONS:
        _reconcile(con, transactions)


def _reconcile(con: duckdb.DuckDBPyConnection, transactions: int) -> None:
    """Each spelling's total is cut into transactions. The deduplication starts from totals that are in memory."""
    with tempfile.TemporaryDirectory() as folder:
        for side in ("billed", "shipped"):
            con.execute(f"""
                CREATE OR REPLACE TABLE {side} AS
                WITH owed AS (
                    SELECT *, round({side} * 100)::BIGINT AS cents,
                           ceil({transactions} / count(*) OVER ())::INT AS parts
                    FROM customers WHERE {side} > 0
                )
                SELECT {", ".join(MATCH)},
                       (cents // parts + if(part = 0, cents % parts, 0))::DECIMAL(14, 0) * 0.01 AS amount
                FROM (SELECT *, unnest(range(parts)) AS part FROM owed) ORDER BY hash(id, part)""")
            con.table(side).write_csv(f"{folder}/{side}.csv")
        print(f"{len(con.table('billed')):,} and {len(con.table('shipped')):,} transactions")
        for kind, ledgers in {
            "tables": ["billed", "shipped"],
            "CSV": [f"{folder}/billed.csv", f"{folder}/shipped.csv"],
        }.items():
            whole = partial(dedupsql.reconcile, ledgers, con, match=MATCH, total="amount")
            inside = whole().spellings
            spellings = inside.rows.select("COLUMNS(lambda name: NOT starts_with(name, 'group_'))").to_arrow_table()
            part = partial(
                dedupsql.dedup, spellings, con, id="spelling", match=MATCH, such_that=inside.options.such_that
            )
            runs = [(_seconds(whole, "entities"), _seconds(part, "rows")) for _ in range(REPEATS)]
            for clock, name in enumerate(("wall", "CPU")):
                total, alone = (median(run[which][clock] for run in runs) for which in (0, 1))
                print(
                    f"reconcile {kind}, {name}: {total:.1f} s, deduplication {alone:.1f} s, ratio {total / alone:.2f}"
                )


def lasting(data: Path, con: duckdb.DuckDBPyConnection) -> None:
    """The groups of 99% of the rows that change when the rest arrive, although none of their rows joins a new one."""
    _customers(data, con)
    for constraint in (None, "sum(billed) = sum(shipped)"):
        run = partial(dedupsql.dedup, con=con, id="id", match=MATCH, such_that=constraint)
        before = run(con.sql("FROM customers WHERE id % 100 <> 0"))
        for way, previous in {"afresh": None, "with previous": before}.items():
            after = run("customers", previous=previous)
            for name, relation in {"earlier": before.rows, "later": after.rows, "edges": after.edges}.items():
                con.register(name, relation)
            [(groups, unjoined, unlinked)] = con.sql("""
                WITH pairs AS (SELECT id, earlier.group_id AS was, later.group_id AS now, later.group_size AS size
                               FROM later LEFT JOIN earlier USING (id)),
                joined AS (SELECT now FROM pairs WHERE was IS NULL),
                linked AS (SELECT unnest([id_a, id_b]) FROM edges WHERE id_a % 100 = 0 OR id_b % 100 = 0),
                judged AS (
                    SELECT (count(DISTINCT now) > 1 OR max(size) <> count(*))
                               AND NOT bool_or(now IN (FROM joined)) AS changed,
                           bool_or(id IN (FROM linked)) AS has_edge
                    FROM pairs WHERE was IS NOT NULL GROUP BY was
                )
                SELECT count(*), count_if(changed), count_if(changed AND NOT has_edge) FROM judged""").fetchall()
            print(
                f"lasting, {constraint or 'text alone'}, {way}: of {groups:,} groups, {unjoined} changed without "
                f"joining a new row, {unlinked} of them without an edge to one"
            )


def _customers(data: Path, con: duckdb.DuckDBPyConnection) -> None:
    ready = data / "customers_100k" / "records.parquet"
    rows = (
        con.read_parquet(str(ready)) if ready.exists() else con.from_df(make(data, "customers", 100_000, 1, 1.0, 0.03))
    )
    con.register("customers", rows.select("id", *MATCH, "billed", "shipped").materialize())


def _seconds(run: Callable[[], Any], relation: str) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    getattr(run(), relation).to_arrow_table()
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    parts = {part.__name__: part for part in (link, reconcile, lasting)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.data, duckdb.connect())
