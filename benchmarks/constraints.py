"""What a constraint adds to the text, on the same edges: F1 by objective, and against the threshold.

python benchmarks/constraints.py --data DIR [--seed 2] [--plot docs/evidence-thresholds.png] [SET+ ...]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pyarrow as pa
from run import DEFAULT_SETS, SETS, folder_of, kind_of

from dedupsql import pipeline
from dedupsql.grouping.constraint import constraint_of
from dedupsql.grouping.partition import group
from dedupsql.grouping.problem import Problem
from dedupsql.options import EvaluateOptions, Options
from dedupsql.sources.files import read_file
from dedupsql.workflows.evaluate import Evaluation, evaluate

METHODS: dict[str, dict[str, Any]] = {
    "text only": {"such_that": None},
    "maxpart": {"objective": "maxpart"},
    "evidence": {},
}
THRESHOLDS = [0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98]


class Case:
    def __init__(self, name: str, folder: Path) -> None:
        options = Options.of(id="id", **SETS[kind_of(name)])
        self.name = name.rstrip("+")
        self.problem = pipeline.pairs(read_file(str(next(folder.glob("records.*"))), options), options).problem
        self.truth = read_file(str(folder / "truth.csv"), options)

    def measure(self, problem: Problem, **options: Any) -> tuple[Evaluation, float]:
        """The quality of the groups, and the CPU seconds that grouping took."""
        problem = replace(problem, options=replace(problem.options, **options))
        start = time.process_time()
        labels = group(problem).label
        seconds = time.process_time() - start
        return evaluate(pa.table({"id": problem.ids, "group_id": labels}), self.truth, EvaluateOptions()), seconds

    def shuffled(self) -> Problem:
        """With one of the amounts dealt to the rows at random."""
        rows, name = self.problem.rows, constraint_of(self.problem).summed[-1]
        amounts = rows[name].take(np.random.default_rng(0).permutation(len(rows)))
        return replace(self.problem, rows=rows.set_column(rows.column_names.index(name), name, amounts))


def tabulate(cases: list[Case]) -> None:
    print("| Set | Text only | `maxpart` | `evidence` | Shuffled | Found exactly | CPU s added |")
    print("|---" * 7 + "|")
    errors = []
    for case in cases:
        case.measure(case.problem)  # loads the kernels
        runs = [case.measure(case.problem, **options) for options in METHODS.values()]
        (_, text_seconds), (maxpart, _), (evidence, seconds) = runs
        scores = " | ".join(f"{found.f1:.3f}" for found, _ in [*runs, case.measure(case.shuffled())])
        print(f"| {case.name} | {scores} | {evidence.exact_groups:.1%} | {seconds - text_seconds:.1f} |", flush=True)
        errors.append((1 - evidence.f1, 1 - maxpart.f1))
    ours, theirs = map(mean, zip(*errors, strict=True))
    print(f"\nMean error (1 - F1): evidence {ours:.3f}, maxpart {theirs:.3f}.")


def plot(cases: list[Case], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.4 * len(cases), 3), layout="constrained")
    panels = figure.subplots(1, len(cases), sharey=True, squeeze=False)[0]
    for case, panel in zip(cases, panels, strict=True):
        for (method, options), style in zip(METHODS.items(), ("C7.:", "C1.--", "C0.-"), strict=True):
            runs = [case.measure(replace(case.problem, threshold=at), threshold=at, **options) for at in THRESHOLDS]
            panel.plot(THRESHOLDS, [found.f1 for found, _ in runs], style, label=method)
        panel.set(title=case.name, xlabel="threshold", xlim=(0, 1), ylim=(0.4, 1.01))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("pairwise F1")
    panels[-1].legend(loc="lower center")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=[name for name in DEFAULT_SETS if name.endswith("+")])
    parser.add_argument("--data", type=Path, required=True, help="a folder for each set, and vocab/")
    parser.add_argument("--seed", type=int, default=1, help="of the generated ledgers")
    parser.add_argument("--plot", type=Path, help="where to draw F1 against the threshold")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        args.work = Path(work)
        cases = [Case(name, folder_of(name, args)) for name in args.sets]
    tabulate(cases)
    if args.plot:
        plot(cases, args.plot)


if __name__ == "__main__":
    main()
