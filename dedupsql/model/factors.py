"""Pruning factors: the score that a field is assumed to have until it is compared. Below 1, pruning is lossy."""

import tomllib
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Floats, Ints, codes_of
from dedupsql.errors import DedupError
from dedupsql.matching.text import normalise
from dedupsql.model.format import Field, Model
from dedupsql.sources.shred import Node

FEATURE_GROUPS = {
    "uniqueness": ("distinctiveness", "entropy", "harmonic_rarity", "rarity_deviation", "diversity"),
    "format": ("numeric", "alphabetic", "mixed"),
    "length": ("size", "size_entropy"),
    "absence": ("absence",),
    "occurrence": ("occurrences",),
}
FEATURES = tuple(name for group in FEATURE_GROUPS.values() for name in group)

Coefficients = dict[str, float]  # "intercept", and the slope of any of the features


def pruning_factor(model: Model, field: Field, columns: list[Node]) -> float:
    """What the model's `pruning` gives a leaf that has no factor of its own."""
    if field.role == "veto" or model.pruning in ("off", "lossless"):
        return 1.0
    if not isinstance(model.pruning, str):
        return model.pruning
    return predict(load_coefficients(model.coefficients), features(columns)) if columns else 1.0


def predict(coefficients: Coefficients, described: dict[str, float]) -> float:
    factor = coefficients["intercept"] + sum(coefficients.get(name, 0) * value for name, value in described.items())
    return round(min(max(factor, 0.0), 1.0), 6)


def features(columns: list[Node]) -> dict[str, float]:
    """The twelve features of a field, each scaled to about 0 to 1, so that they carry over between data sets."""
    values = pa.concat_arrays([normalise(column.values) for column in columns])
    rows = np.concatenate([column.rows for column in columns])[values.is_valid().to_numpy(zero_copy_only=False)]
    values = values.drop_null()
    if len(values) < 2:
        return dict.fromkeys(FEATURES, 0.0)
    counts = np.sort(np.bincount(codes_of(values)[0]))
    shares, most = counts / len(values), np.log(len(values) + 1)
    rarity = np.log((len(values) + 1) / counts) / most
    digits, letters = (pc.match_substring_regex(values, kind).to_numpy(False) for kind in (r"\pN", r"\pL"))
    sizes = pc.utf8_length(values).to_numpy()
    rows_with = np.count_nonzero(np.bincount(rows))
    described = (
        np.log(len(values) / len(counts)) / most,
        _entropy(counts) / most,
        1 / np.mean(1 / rarity),
        rarity.std(),
        1 - np.sum(shares**2),
        np.mean(digits & ~letters),
        np.mean(letters & ~digits),
        np.mean(digits & letters),
        np.log(sizes.mean()) / np.log(100),
        _entropy(np.bincount(sizes)) / np.log(100),
        1 - rows_with / (len(columns[0].row_offsets) - 1),
        1 - rows_with / len(values),
    )
    return dict(zip(FEATURES, map(float, described), strict=True))


def load_coefficients(path: str | None) -> Coefficients:
    """A user's, or else those that come with dedupsql."""
    source = Path(path) if path else files("dedupsql.model") / "coefficients.toml"
    remedy = "Write the file with dedupsql train-pruning."
    try:
        table = tomllib.loads(source.read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise DedupError(f"coefficients: cannot read {source}: {error}. {remedy}") from None
    numbers = all(isinstance(value, int | float) and np.isfinite(value) for value in table.values())
    if not (numbers and {"intercept"} <= table.keys() <= {"intercept", *FEATURES}):
        raise DedupError(f"coefficients: {source} must hold an intercept and a number for each feature. {remedy}")
    return table


def _entropy(counts: Ints) -> Floats:
    shares = counts[counts > 0] / counts.sum()
    return -np.sum(shares * np.log(shares))
