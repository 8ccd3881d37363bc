import itertools
import math
import random
import tomllib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from click.testing import CliRunner

from dedupsql.errors import DedupError
from dedupsql.interfaces.train_command import train_pruning
from dedupsql.matching.all_pairs import all_pairs
from dedupsql.matching.network import Network
from dedupsql.model.factors import FEATURES, features, load_coefficients
from dedupsql.model.format import Field, Model
from dedupsql.model.training import LabelledSet, _sample_duplicates
from dedupsql.sources.shred import shred

MODEL = Model((Field("name"), Field("street"), Field("town")), order="listed")


def twins(seed):
    """Rows 2n and 2n + 1 are one entity, with up to half of the letters of a value changed."""
    chance = random.Random(seed)
    rows = []
    for _ in range(60):
        row = {field.path: "".join(chance.choices("abcdefghijkl", k=8)) for field in MODEL.fields}
        rows += [row, {key: value[chance.randrange(5) :].rjust(8, "x") for key, value in row.items()}]
    return pa.Table.from_pylist([{"id": n, **row} for n, row in enumerate(rows)])


def duplicates_and_comparisons(model, rows):
    network = Network(model, shred(rows))
    edges = all_pairs(network, model.threshold)
    return np.sum(edges.left // 2 == edges.right // 2), network.comparisons


def test_the_twelve_features():
    described = features(shred(pa.table({"x": [["ab", "AB"], ["12", "c3d4"], [], ["--"]]})).leaves())
    common, rare, most = math.log(5 / 2), math.log(5), math.log(5)
    expected = {
        "distinctiveness": math.log(4 / 3) / most,
        "entropy": 1.5 * math.log(2) / most,
        "harmonic_rarity": 3 / (1 / common + 2 / rare) / most,
        "rarity_deviation": np.std([common, rare, rare]) / most,
        "diversity": 5 / 8,
        "numeric": 1 / 4,
        "alphabetic": 1 / 2,
        "mixed": 1 / 4,
        "size": math.log(2.5, 100),
        "size_entropy": -0.75 * math.log(0.75, 100) - 0.25 * math.log(0.25, 100),
        "absence": 1 / 2,
        "occurrences": 1 / 2,
    }
    assert described == pytest.approx(expected)


def test_annealing_comes_near_the_best_of_all_factors():
    labelled = LabelledSet(replace(MODEL, fields=MODEL.fields[:2]), shred(twins(0)), np.arange(120) // 2)
    grid = itertools.product(np.arange(11) / 10, repeat=2)
    fewest = min(labelled.comparisons_with(factors) for factors in grid if labelled.recall_with(factors) >= 0.9)
    assert labelled.recall_with(labelled.best_factors) >= 0.9
    assert labelled.comparisons_with(labelled.best_factors) <= 1.02 * fewest < labelled.comparisons_with([1, 1])


def test_duplicates_are_sampled_within_known_entities():
    left, right = _sample_duplicates(np.array([1, -1, 0, 1, -1, 1, 2, 0]), np.random.default_rng(0))
    assert sorted(zip(left, right, strict=True)) == [(0, 3), (0, 5), (2, 7), (3, 5)]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyarrow.csv.write_csv(twins(1), "rows.csv")
    pyarrow.csv.write_csv(pa.table({"id": range(120), "entity": np.arange(120) // 2}), "truth.csv")
    pyarrow.csv.write_csv(pa.table({"id": range(120), "entity": range(120)}), "singles.csv")


@pytest.mark.parametrize("coefficients", [None, "mine.toml"])
def test_automatic_factors_keep_recall_on_unseen_data_with_fewer_comparisons(files, coefficients):
    if coefficients:
        CliRunner().invoke(train_pruning, ["rows.csv", "truth.csv", "-o", coefficients], catch_exceptions=False)
    assert load_coefficients(coefficients).keys() == {"intercept", *FEATURES}
    lossless = duplicates_and_comparisons(MODEL, twins(2))
    automatic = duplicates_and_comparisons(replace(MODEL, pruning="auto", coefficients=coefficients), twins(2))
    assert automatic[0] >= 0.9 * lossless[0]
    assert automatic[1] < lossless[1]


def test_training_takes_a_fitted_model(files, monkeypatch):
    monkeypatch.setattr("dedupsql.model.training.ANNEALING_STEPS", 5)
    result = CliRunner().invoke(train_pruning, ["rows.csv", "truth.csv", "--model", "auto"], catch_exceptions=False)
    assert tomllib.loads(result.stdout).keys() == {"intercept", *FEATURES}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rows.csv", "follow it with"),
        ("rows.csv singles.csv", "nothing to learn from"),
        ("rows.csv rows.csv", 'no column "entity"'),
        ("rows.csv truth.csv -o truth.csv", "also an input"),
        ("rows.csv truth.csv --model a --model b", "one for each"),
    ],
)
def test_training_refuses_bad_input(files, arguments, message):
    with pytest.raises(DedupError, match=message):
        CliRunner().invoke(train_pruning, arguments.split(), catch_exceptions=False)


@pytest.mark.parametrize("text", ["size = 1", "intercept = 1\nsise = 2", 'intercept = "1"', "intercept = nan", "="])
def test_faulty_coefficients(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(DedupError, match="train-pruning"):
        load_coefficients(str(tmp_path / "mine.toml"))
