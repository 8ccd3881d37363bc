"""Accuracy, time and peak memory of whole processes, file to file, beside the rivals that are installed.

    python benchmarks/run.py --data DIR                           every set
    python benchmarks/run.py --data DIR cora 'febrl*' authors+    some: NAME+ runs with the set's constraint
    python benchmarks/run.py --data DIR customers_1m customers_1m+ --repeat 3 --interface shell --interface sql

Each folder of DIR holds records.* and truth.csv. The ledgers customers_ROWS and members_ROWS are generated from
DIR/vocab, at any size. The contenders take turns, and each figure is the median of the repeats.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from fnmatch import filter as matching
from importlib.util import find_spec
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

HERE = Path(__file__).parent
ONE_PER_SOURCE = {"one_per": "source"}
PAPERS = {"such_that": "sum(dblp_papers) = sum(acm_papers)"}
SETS: dict[str, dict[str, Any]] = {
    **{name: {} for name in ("restaurant", "cora", "movies", "country", "cd2", "febrl3", "historical_50k")},
    **dict.fromkeys(("musicbrainz", "dblp_acm", "abt_buy"), ONE_PER_SOURCE),
    "affiliations": {},
    "authors": {"match": ["name"]},
    "customers": {"match": ["name", "address", "town", "postcode"]},
    "members": {"match": ["name"]},
    "authors+": PAPERS,
    "authors_uneven+": PAPERS,
    "election+": {"within": "county", "such_that": "sum(precinct_votes) = sum(county_votes)"},
    "members+": {"such_that": "sum(fees_stored) = sum(fees_derived)"},
    "customers+": {"such_that": "sum(billed) = sum(shipped)"},
}
LEDGER = re.compile(r"(customers|members)_(\d+)([km]?)(\+?)")
DEFAULT_LEDGERS = {"customers": "customers_100k", "members+": "members_20k+", "customers+": "customers_100k+"}
DEFAULT_SETS = [DEFAULT_LEDGERS.get(name, name) for name in SETS if name != "members"]
SPLINK_SETS = ("febrl3", "historical_50k", "musicbrainz", "dblp_acm", "customers")

PYTHON_JOB = """
import json, sys, dedupsql
dedupsql.dedup(sys.argv[1], **json.loads(sys.argv[3])).rows.write_parquet(sys.argv[2])
"""
SQL_JOB = """
import json, sys, duckdb, dedupsql
options = json.loads(sys.argv[3])
dedupsql.register(con := duckdb.connect())
call = f"FROM dedup($source, {', '.join(f'{name} := ${name}' for name in options)})"
con.sql(call, params={"source": sys.argv[1], **options}).write_parquet(sys.argv[2])
"""


class Contender(NamedTuple):
    command: list[Any]
    output: Path


class Measured(NamedTuple):
    f1: float
    precision: float
    recall: float
    wall_s: float
    cpu_s: float
    peak_mb: float


def kind_of(name: str) -> str:
    """Its key in SETS."""
    return LEDGER.sub(r"\1\4", name)


def folder_of(name: str, args: argparse.Namespace) -> Path:
    if not (ledger := LEDGER.fullmatch(name)):
        return args.data / name.rstrip("+")
    kind, rows = ledger[1], int(ledger[2]) * {"": 1, "k": 10**3, "m": 10**6}[ledger[3]]
    folder = args.work / f"{kind}_{rows}_seed{args.seed}"
    if not folder.exists():
        draft = folder.with_suffix(".part")
        command = [HERE / "make_ledger.py", kind, rows, draft, "--data", args.data, "--seed", args.seed]
        subprocess.run([sys.executable, *map(str, command)], check=True)
        draft.rename(folder)
    return folder


def ways_in(records: Path, output: Path, options: dict[str, Any]) -> dict[str, list[Any]]:
    """The command that runs one job through each interface."""
    flags = [
        f"--{option.replace('_', '-')}={value}"
        for option, values in options.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return {
        "shell": [sys.executable, "-m", "dedupsql", "run", records, *flags, "-o", output],
        "python": [sys.executable, "-c", PYTHON_JOB, records, output, json.dumps(options, default=str)],
        "sql": [sys.executable, "-c", SQL_JOB, records, output, json.dumps(options, default=str)],
    }


def contenders(name: str, folder: Path, scratch: Path, args: argparse.Namespace) -> dict[str, Contender]:
    options = {"id": "id"} | SETS[kind_of(name)]
    ours, theirs = scratch / "groups.parquet", scratch / "groups.csv"
    commands = ways_in(next(folder.glob("records.*")), ours, options)
    found = {f"dedupsql {way}": Contender(commands[way], ours) for way in args.interface or ["shell"]}
    if args.no_rivals:
        return found
    if find_spec("splink") and kind_of(name).rstrip("+") in SPLINK_SETS:
        found["splink"] = Contender([sys.executable, HERE / "run_splink.py", folder, theirs], theirs)
    if args.goldenmatch_python and "such_that" not in options:
        for mode in ["auto", "probabilistic", *(["link"] if name in ("dblp_acm", "abt_buy") else [])]:
            command = [args.goldenmatch_python, HERE / "run_goldenmatch.py", folder, theirs, "--mode", mode]
            found[f"goldenmatch {mode}"] = Contender(command, theirs)
    return found


def cost(command: list[Any]) -> tuple[float, float, float] | None:
    """A process's wall seconds, CPU seconds and peak MB, or None if it fails."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            print(f"exit status {process.returncode}:", *log.readlines()[-1:], file=sys.stderr)
            return None
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(contender: Contender, truth: Path) -> Measured | None:
    """None if it fails. Scoring has a process of its own too, since a child's peak memory starts from its parent's."""
    contender.output.unlink(missing_ok=True)
    if not (spent := cost(contender.command)):
        return None
    command = [sys.executable, "-m", "dedupsql", "evaluate", contender.output, truth, "--json"]
    scores = json.loads(subprocess.check_output(command))
    return Measured(scores["f1"], scores["precision"], scores["recall"], *spent)


def medians(name: str, args: argparse.Namespace) -> dict[str, Measured | None]:
    folder = folder_of(name, args)
    with tempfile.TemporaryDirectory(dir=args.work) as scratch:
        field = contenders(name, folder, Path(scratch), args)
        rounds = [[measure(one, folder / "truth.csv") for one in field.values()] for _ in range(args.repeat)]
    return {
        tool: Measured(*map(median, zip(*runs, strict=True))) if all(runs) else None
        for tool, runs in zip(field, zip(*rounds, strict=True), strict=True)
    }


def print_row(name: str, tool: str, cells: list[str]) -> None:
    print(f"| {name:<17} | {tool:<25} |", *(f"{cell:>9} |" for cell in cells), flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"default: {' '.join(DEFAULT_SETS)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--work", type=Path, default=HERE.parent / "build/benchmarks", help="keeps generated ledgers")
    parser.add_argument("--seed", type=int, default=1, help="of the generated ledgers")
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--interface", action="append", choices=["shell", "python", "sql"], help="default: shell")
    parser.add_argument("--goldenmatch-python", help="an interpreter that has goldenmatch[polars]")
    parser.add_argument("--no-rivals", action="store_true")
    args = parser.parse_intermixed_args()
    args.sets = [name for pattern in args.sets or ["*"] for name in matching(DEFAULT_SETS, pattern) or [pattern]]
    for name in args.sets:
        if (
            kind_of(name) not in SETS
            or not (args.data / ("vocab" if LEDGER.fullmatch(name) else name.rstrip("+"))).is_dir()
        ):
            parser.error(f"{args.data} has no set {name}. The sets are: {' '.join(DEFAULT_SETS)}")
    return args


def main() -> int:
    """The exit status is 1 if dedupsql failed on any set."""
    args = parse_arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    print_row("set", "tool", ["F1", "precision", "recall", "wall s", "CPU s", "peak MB"])
    print_row("---", "---", ["---:"] * len(Measured._fields))
    text_only, failed = [], False
    for name in args.sets:
        results = medians(name, args)
        for tool, figures in results.items():
            cells = map(format, figures, [".3f"] * 3 + [".1f", ".1f", ".0f"]) if figures else ["failed"] * 6
            print_row(name, tool, list(cells))
            failed |= tool.startswith("dedupsql") and not figures
        if not name.endswith("+"):
            ours = next(iter(results.values()))
            text_only.append(ours.f1 if ours else 0)
    if len(text_only) > 1:
        print(f"\nMean F1 of dedupsql over {len(text_only)} sets without a constraint: {mean(text_only):.3f}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
