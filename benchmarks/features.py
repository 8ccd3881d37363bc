"""Time and peak memory of each feature, and of inputs of awkward shapes, as whole processes.

    python benchmarks/features.py --data DIR [CASE ...] [--interface shell --interface python --interface sql]

The inputs are made from a million generated customers, as for run.py, and kept in the work folder.
"""

import argparse
import sys
from pathlib import Path
from typing import Any, NamedTuple

from run import HERE, SETS, cost, folder_of, ways_in

CUSTOMERS = SETS["customers"]
BALANCED = SETS["customers+"]
CODES = ", ".join(
    f"'v' || hash(if(hash(id, {i}) % 10 = 0, id, entity), {i}) % {10 * 2 ** (i % 14)} AS c{i}" for i in range(46)
)
# Each input is a query on `customers`, which has the truth as `entity`.
INPUTS = {
    "customers.parquet": "SELECT * EXCLUDE (entity) FROM customers",
    "ten.csv": "SELECT * EXCLUDE (entity) FROM customers WHERE entity <= 7 ORDER BY entity LIMIT 10",
    "wide.parquet": f"SELECT * EXCLUDE (entity, billed, shipped), {CODES} FROM customers WHERE entity <= 66000",
    "long.parquet": """
        WITH words AS (SELECT list(split_part(name, ' ', 1)) AS word FROM customers WHERE id <= 50000)
        SELECT id, array_to_string(
            [word[1 + (hash(if(hash(id, i) % 10 = 0, id, entity), i) % 50000)::INT] FOR i IN range(200)], ' '
        ) AS text FROM customers, words WHERE entity <= 33000""",
    "nested.xml": """
        SELECT id, name, {'street': address, 'town': town, 'postcode': postcode} AS place,
               ['Order ' || hash(entity, i) % 100000 FOR i IN range(1 + entity % 5)] AS item
        FROM customers ORDER BY entity LIMIT 200000""",
    "blocks.parquet": "SELECT * EXCLUDE (entity), entity % 100000 AS block FROM customers",
    "identical.parquet": "SELECT id, 'Harbour Lights Ltd' AS name FROM customers WHERE id <= 100000",
    "common.parquet": "SELECT id, 'The ' || name AS name, address, town, postcode FROM customers",
}
MAKE_INPUT = """
import sys, duckdb
from dedupsql.sources.write import write_file
folder, query, path = sys.argv[1:]
records, truth = duckdb.read_parquet(f"{folder}/records.parquet"), duckdb.read_csv(f"{folder}/truth.csv")
customers = records.join(truth, "id").to_arrow_table()
write_file(duckdb.sql(query).to_arrow_table(), path)
"""


class Case(NamedTuple):
    input: str
    options: dict[str, Any]


CASES = {
    "ten_rows": Case("ten.csv", BALANCED),
    "customers": Case("customers.parquet", CUSTOMERS),
    "one_name_column": Case("customers.parquet", {"match": ["name"]}),
    "50_columns_100k": Case("wide.parquet", {}),
    "200_words_50k": Case("long.parquet", {}),
    "xml_200k": Case("nested.xml", {}),
    "within_100k_blocks": Case("blocks.parquet", CUSTOMERS | {"within": "block"}),
    "identical_100k": Case("identical.parquet", {}),
    "one_word_in_every_row": Case("common.parquet", {}),
    "sums": Case("customers.parquet", BALANCED),
    "max_and_median": Case("customers.parquet", {"such_that": "max(billed) >= median(shipped)"}),
    "maxpart": Case("customers.parquet", BALANCED | {"objective": "maxpart"}),
    "require": Case("customers.parquet", CUSTOMERS | {"require": "count(DISTINCT lower(town)) <= 1"}),
}


def commands(case: str, interfaces: list[str], folder: Path, work: Path) -> dict[str, list[Any]]:
    output, grouped = work / "output.parquet", work / "grouped.parquet"
    source = work / CASES.get(case, CASES["customers"]).input
    if not source.exists():
        cost([sys.executable, "-c", MAKE_INPUT, folder, INPUTS[source.name], source])
    if case in CASES:
        return {way: ways_in(source, output, {"id": "id"} | CASES[case].options)[way] for way in interfaces}
    if not grouped.exists():
        cost(ways_in(source, grouped, {"id": "id"} | CUSTOMERS)["shell"])
    if case == "golden":
        return {"shell": [sys.executable, "-m", "dedupsql", "golden", grouped, "-o", output]}
    if case == "report":
        return {"shell": ways_in(source, output, {"id": "id", "report": work / "report.html"} | CUSTOMERS)["shell"]}
    return {way: ways_in(source, output, {"id": "id", "previous": str(grouped)} | CUSTOMERS)[way] for way in interfaces}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[*CASES, "golden", "report", "previous"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/benchmarks")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--interface", action="append", choices=["shell", "python", "sql"], help="default: shell")
    args = parser.parse_intermixed_args()
    folder, work = folder_of("customers_1m", args), args.work / f"features_seed{args.seed}"
    work.mkdir(parents=True, exist_ok=True)
    print("| Case | Interface | Wall s | CPU s | Peak MB |\n|---|---|---:|---:|---:|")
    for case in args.cases:
        for interface, command in commands(case, args.interface or ["shell"], folder, work).items():
            spent = cost(command)
            cells = map(format, spent, [".1f", ".1f", ".0f"]) if spent else ["failed"] * 3
            print(f"| {case} | {interface} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
