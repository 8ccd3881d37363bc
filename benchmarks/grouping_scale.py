"""Times the grouping stage as the paper's section 7.3 does: by size, by initial groups and by Zipf skew.

python benchmarks/grouping_scale.py [--objective maxtup] [--sweep skew]
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dedupsql.arrays import offsets_of
from dedupsql.edges import Edges
from dedupsql.grouping.partition import group
from dedupsql.grouping.problem import Problem
from dedupsql.grouping.rules import build_rules
from dedupsql.options import Options

NEW_ENTITY = 0.4  # the chance that a row starts an entity, so entities have 2.5 rows on average
WEAK_EDGES_PER_ROW = 2


class Shape(NamedTuple):
    rows: int = 100_000
    initial_groups: int = 1000
    skew: float = 0
    chain: bool = False  # a tree as deep as the rows are many


SWEEPS = {
    "size": [Shape(rows=rows) for rows in (100_000, 500_000, 1_000_000)],
    "groups": [Shape(initial_groups=groups) for groups in (10, 100, 1000, 10_000)],
    "skew": [Shape(skew=skew) for skew in (0, 0.5, 1, 1.5, 2)],
    "chain": [Shape(rows, initial_groups=1, chain=True) for rows in (100_000, 1_000_000)],
}


def generate(shape: Shape, objective: str) -> Problem:
    """Entities that balance, with strong edges inside them and weak ones at random across each initial group."""
    rng, row = np.random.default_rng(0), np.arange(shape.rows)
    shares = np.arange(1, shape.initial_groups + 1) ** -float(shape.skew)
    sizes = 1 + rng.multinomial(shape.rows - shape.initial_groups, shares / shares.sum())
    part, starts = np.repeat(np.arange(len(sizes)), sizes), offsets_of(sizes)[:-1]
    is_first = rng.random(shape.rows) < NEW_ENTITY
    is_first[starts] = True
    billed, shipped = rng.integers(1, 100_000, shape.rows), np.zeros(shape.rows, np.int64)
    shipped[is_first] = np.add.reduceat(billed, row[is_first])

    if shape.chain:
        left, right, score = row[:-1], row[1:], np.linspace(0.99, 0.2, shape.rows - 1)
    else:
        strong, weak = row[~is_first], np.repeat(row, WEAK_EDGES_PER_ROW)
        left = np.concatenate([strong - 1, weak])
        right = np.concatenate([strong, starts[part[weak]] + rng.integers(sizes[part[weak]])])
        score = np.concatenate([rng.uniform(0.55, 1, len(strong)), rng.uniform(0.2, 0.6, len(weak))])
    shuffled = rng.permutation(shape.rows).astype(np.int32)  # the pipeline hands rows over in hash order
    left, right = np.sort([shuffled[left], shuffled[right]], axis=0)
    edges = Edges(left, right, score).where(np.unique(left.astype(np.int64) << 32 | right, return_index=True)[1])

    rows = pa.table({"part": part, "billed": billed, "shipped": shipped}).take(np.argsort(shuffled))
    ids = pa.array(row).cast(pa.string())
    options = Options(such_that="sum(billed) = sum(shipped)", objective=objective, initial="part")
    return Problem(rows, ids, options, build_rules(rows, ids, options), edges.where(edges.left < edges.right), 0.6)


def seconds(problem: Problem) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    group(problem)
    return time.perf_counter() - wall, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objective", default="maxpart")
    parser.add_argument("--sweep", choices=SWEEPS, action="append", help="default: all")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each case, of which the fastest counts")
    arguments = parser.parse_args()
    group(
        generate(Shape(rows=250_000), arguments.objective)
    )  # loads the compiled kernels, which no case should pay for
    print("| Sweep | Rows | Initial groups | Skew | Edges | Seconds | CPU seconds |\n|---|---|---|---|---|---|---|")
    for sweep in arguments.sweep or SWEEPS:
        for shape in SWEEPS[sweep]:
            problem = generate(shape, arguments.objective)
            wall, cpu = min(seconds(problem) for _ in range(arguments.repeat))
            case = f"{sweep} | {shape.rows:,} | {shape.initial_groups:,} | {shape.skew} | {len(problem.edges.score):,}"
            print(f"| {case} | {wall:.2f} | {cpu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
