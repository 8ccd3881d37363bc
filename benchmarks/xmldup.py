"""Tables 2 to 5 of the XMLDup paper, as Markdown, and its precision-recall curves.

DIR holds a folder for each set, with records.xml and truth.csv (id, entity).
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, get_args

import click
import numpy as np
import pyarrow as pa
import tomli_w

from dedupsql.edges import Edges
from dedupsql.interfaces.train_command import labelled_set
from dedupsql.matching.all_pairs import all_pairs
from dedupsql.matching.network import Network
from dedupsql.model.factors import FEATURE_GROUPS, FEATURES
from dedupsql.model.format import Model, Order, load
from dedupsql.model.training import RECALL, train
from dedupsql.options import EvaluateOptions, Options, ReadOptions
from dedupsql.sources.files import read_file
from dedupsql.sources.shred import shred
from dedupsql.workflows.evaluate import Evaluation, evaluate

MODELS = Path(__file__).parent.parent / "examples" / "xmldup"
SETS = ("restaurant", "cora", "movies", "cd2", "country")
TIMED_ROWS = 2000  # a larger set is timed on its first rows; recall and R-precision are always of the whole set
FACTORS = (0.7, 0.6, 0.5, 0.4)
FEATURE_CHOICES = {"all features": FEATURES, "length": FEATURE_GROUPS["length"]} | {
    f"length, {group}": FEATURE_GROUPS["length"] + names for group, names in FEATURE_GROUPS.items() if group != "length"
}


class Cost(NamedTuple):
    seconds: float
    comparisons: int


class Data:
    def __init__(self, folder: Path) -> None:
        self.name, self.model = folder.name, load(MODELS / f"{folder.name}.toml")
        records, truth = str(folder / "records.xml"), str(folder / "truth.csv")
        self.rows, self.truth = read_file(records, ReadOptions()), read_file(truth, ReadOptions())
        self.labelled = labelled_set(records, truth, Options(id="id", model=MODELS / f"{self.name}.toml"), RECALL)
        self.edges, self.whole_cost = scored(self.model, self.rows)

    def cost(self, **settings: Any) -> Cost:
        return timed(self, replace(self.model, **settings))

    def quality(self, **settings: Any) -> Evaluation:
        """Lossy pruning keeps some of the lossless edges and no others, so only those need scoring again."""
        left, right, _ = self.edges
        scores = Network(replace(self.model, **settings), shred(self.rows)).score(left, right, self.model.threshold)
        ids = self.rows["id"]
        found = pa.table({"id_a": ids.take(left), "id_b": ids.take(right), "score": scores}).filter(scores > 0)
        return evaluate(found, self.truth, EvaluateOptions())

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision at each distinct score."""
        entity_of = dict(zip(self.truth["id"].to_pylist(), self.truth["entity"].to_pylist(), strict=True))
        entity = np.array([entity_of[key] for key in self.rows["id"].to_pylist()])
        edges = self.edges.where(np.argsort(-self.edges.score))
        ends = np.flatnonzero(np.diff(edges.score, append=-1))
        correct = np.cumsum(entity[edges.left] == entity[edges.right])[ends]
        return correct / self.quality().true_pairs, correct / (ends + 1)


def scored(model: Model, rows: pa.Table) -> tuple[Edges, Cost]:
    start = time.process_time()
    network = Network(model, shred(rows))
    edges = all_pairs(network, model.threshold)
    return edges, Cost(time.process_time() - start, network.comparisons)


@cache
def timed(data: Data, model: Model) -> Cost:
    return scored(model, data.rows.slice(0, TIMED_ROWS))[1]


def print_table(title: str, rows: Mapping[str, Iterable[str]]) -> None:
    print(f"\n### {title}\n\n| | {' | '.join(SETS)} |\n|---|{'--:|' * len(SETS)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def millions(cost: Cost) -> str:
    return f"{cost.comparisons / 1e6:,.{2 if cost.comparisons < 1e7 else 0}f}"


def costs(sets: list[Data], **settings: Any) -> list[str]:
    return [f"{cost.seconds:.1f} s, {millions(cost)}" for cost in (data.cost(**settings) for data in sets)]


def qualities(sets: list[Data], **settings: Any) -> list[str]:
    found = (data.quality(**settings) for data in sets)
    return [f"{100 * one.recall:.1f}, {100 * (one.r_precision or 0):.1f}" for one in found]


def recall_and_cost(data: Data, **settings: Any) -> str:
    return f"{100 * data.quality(**settings).recall:.1f}, {millions(data.cost(**settings))}"


def best_factor(data: Data) -> str:
    """The lowest global factor that keeps the share of the lossless recall that training asks for."""
    needed = RECALL * data.quality().recall
    factor = next(tenth / 10 for tenth in range(11) if data.quality(pruning=tenth / 10).recall >= needed)
    return f"{recall_and_cost(data, pruning=factor)} at {factor}"


def automatic(sets: list[Data], features: tuple[str, ...], folder: Path) -> Iterable[str]:
    for data in sets:
        file = folder / f"{data.name} {hash(features)}.toml"
        file.write_text(tomli_w.dumps(train([other.labelled for other in sets if other is not data], features)))
        yield recall_and_cost(data, pruning="auto", coefficients=str(file))


def draw_curves(sets: list[Data], picture: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for data in sets:
        axes.plot(*data.curve(), label=data.name, linewidth=1.5)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(picture, dpi=110)


@click.command(help=__doc__)
@click.option("--data", "folder", metavar="DIR", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--picture", type=Path, default="xmldup-curves.png", show_default=True)
def main(folder: Path, picture: Path) -> None:
    sets = [Data(folder / name) for name in SETS]
    draw_curves(sets, picture)
    whole = {
        "objects": [f"{len(data.rows):,}" for data in sets],
        "recall, R-precision": qualities(sets),
        "CPU seconds, comparisons": [f"{data.whole_cost.seconds:.1f} s, {millions(data.whole_cost)}" for data in sets],
    }
    print_table("All pairs, lossless", whole)
    off = {"pruning off": costs(sets, pruning="off")}
    print_table("Table 2: node order", off | {order: costs(sets, order=order) for order in get_args(Order)})
    factors = {"lossless": "lossless"} | {f"factor {factor}": factor for factor in FACTORS}
    print_table("Table 3: recall, R-precision", {name: qualities(sets, pruning=how) for name, how in factors.items()})
    print_table("Table 4: time", off | {name: costs(sets, pruning=how) for name, how in factors.items()})
    with TemporaryDirectory() as scratch:
        baselines = {"lossless": map(recall_and_cost, sets), "best global factor": map(best_factor, sets)}
        learned = {name: automatic(sets, features, Path(scratch)) for name, features in FEATURE_CHOICES.items()}
        print_table("Table 5: recall, comparisons", {**baselines, **learned})
    print(f"\nComparisons are in millions. In all: {time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main()
