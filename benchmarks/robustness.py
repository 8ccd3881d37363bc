"""The model auto on variants of the labelled sets: what its candidates cost, and tables with few or no duplicates.

python benchmarks/robustness.py --data DIR [SET ...]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from dedupsql import pipeline
from dedupsql.options import Options
from dedupsql.sources.files import read_file

SETS = "restaurant cora movies country febrl3 musicbrainz dblp_acm abt_buy affiliations authors".split()  # noqa: SIM905
SMALL_ENOUGH = 5_000  # rows, to score all pairs


def load(folder: Path) -> tuple[pa.Table, np.ndarray, Options]:
    rows = read_file(str(next(folder.glob("records.*"))), Options())
    entity = pd.read_csv(folder / "truth.csv", dtype=str).set_index("id").entity
    truth = pd.factorize(entity[rows["id"].cast(pa.string()).to_pylist()])[0]
    one_per = ["source"] if "source" in rows.column_names else None
    return rows, truth, Options.of(id="id", one_per=one_per, match=["name"] if folder.name == "authors" else None)


def f1(rows: pa.Table, truth: np.ndarray, options: Options) -> float:
    found = pipeline.run(rows, options).added["group_id"].to_numpy()
    sizes = (np.unique(labels, return_counts=True)[1] for labels in (found << 32 | truth, found, truth))
    both, ours, true = (size @ (size - 1) for size in sizes)
    return 2 * both / (ours + true)


def measured(folder: Path) -> list[str]:
    rows, truth, options = load(folder)
    rng = np.random.default_rng(0)
    is_first = np.isin(np.arange(len(rows)), np.unique(truth, return_index=True)[1])
    subsets = [
        rng.random(len(rows)) < 0.5,
        is_first | (rng.random(len(rows)) < 0.05),
        np.isin(truth, rng.permutation(truth.max() + 1)[:60]),
    ]
    all_pairs = replace(options, model=replace(pipeline.model_of(rows, options), candidates="all"))
    sizes = pipeline.run(rows.filter(is_first), options).added["group_size"].to_numpy()
    return [
        f"{f1(rows, truth, options):.3f}",
        f"{f1(rows, truth, all_pairs):.3f}" if len(rows) <= SMALL_ENOUGH else "",
        *(f"{f1(rows.filter(kept), truth[kept], options):.3f}" for kept in subsets),
        f"{np.mean(sizes > 1):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    print("| Set | F1 | All pairs | Half the rows | 5% of the duplicates | 60 entities | Grouped, with no duplicates |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.sets:
        print("|", " | ".join([name, *measured(arguments.data / name)]), "|", flush=True)


if __name__ == "__main__":
    main()
