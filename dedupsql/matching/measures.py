"""Similarity measures: each scores two values from 0 to 1."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import JaroWinkler, Levenshtein
from rapidfuzz.process import cdist, cpdist

from dedupsql.arrays import Floats, Ints, codes_of, offsets_of, ranges, whole
from dedupsql.errors import DedupError, resolve
from dedupsql.matching.text import as_text, normalise

Compare = Callable[[Ints, Ints], Floats]

TABLE_MEASURES = ("words", "conflict", "number_conflict", "closeness")  # they weigh a value against all others
GRID_GAIN = 10  # rapidfuzz fills about this many cells of a grid in the time that it takes for one lone pair
MOST_CHARACTERS = 10_000  # of a value, for the measures whose time grows with the square of its length
DAYS_APART = 365  # at which two dates score 0


class Measure(NamedTuple):
    read: Callable[[pa.Array], pa.Array]  # the values as they are compared; NULL is missing
    over: Callable[[pa.Array], Compare]  # given the distinct values, scores pairs of their positions
    symmetric: bool = True


def register_measure(name: str, function: Callable[[str, str], float]) -> None:
    """Let model files and SQL name `function`, which scores two strings, as written, from 0 to 1."""
    if name.casefold() in (*BUILT_IN, *TABLE_MEASURES):
        raise DedupError(f'"{name}" is a built-in measure. Register yours under another name.')
    if not callable(function):
        raise DedupError(f'measure "{name}": {function!r} is not a function of two strings.')
    registered[name] = Measure(_as_written, partial(_by_function, name, function), symmetric=False)


def measure_names() -> list[str]:
    return [*BUILT_IN, *registered]


def find_measure(name: str, place: str = "") -> Measure:
    known = BUILT_IN | registered
    if (name := resolve("measure", name, [*known, *TABLE_MEASURES], place)) in TABLE_MEASURES:
        raise DedupError(f'{place or "measure"}: "{name}" depends on the whole table, so only a model can name it.')
    return known[name]


def similarity(name: str, left: pa.Array, right: pa.Array) -> pa.Array:
    """The measure on each pair of values; NULL where either is NULL or holds nothing to compare."""
    measure = find_measure(name)
    codes, distinct = codes_of(pa.concat_arrays([measure.read(whole(side)) for side in (left, right)]))
    left_codes, right_codes = np.split(codes, 2)
    present = (left_codes >= 0) & (right_codes >= 0)
    scores = np.zeros(len(present))
    scores[present] = measure.over(distinct)(left_codes[present], right_codes[present])
    return pa.array(scores, mask=~present)


def grams(texts: pa.Array, size: int) -> tuple[Ints, Ints]:
    """Each text's runs of up to three characters as numbers, with a space at either end, and their offsets."""
    characters = np.frombuffer(f" {' '.join(texts.to_pylist())} ".encode("utf-32-le"), np.uint32).astype(np.int64)
    lengths = pc.utf8_length(texts).to_numpy()
    counts = lengths + 3 - size
    starts = ranges(offsets_of(lengths + 1)[:-1], counts)
    return np.sum([characters[starts + step] << 21 * step for step in range(size)], axis=0), offsets_of(counts)


def _once_each(compare: Compare) -> Compare:
    """`compare`, asked about no equal values and about no pair twice."""

    def compare_distinct(left: Ints, right: Ints) -> Floats:
        scores = np.ones(len(left))
        differ = np.flatnonzero(left != right)
        if len(differ):
            codes, distinct = codes_of(pa.array(left[differ].astype(np.int64) << 32 | right[differ]))
            pairs = distinct.to_numpy()
            scores[differ] = compare(pairs >> 32, pairs & 0xFFFFFFFF)[codes]
        return scores

    return compare_distinct


def _by_rapidfuzz(scorer: Any, values: pa.Array) -> Compare:
    texts = values.to_numpy(zero_copy_only=False)
    one_by_one = _once_each(lambda left, right: cpdist(texts[left], texts[right], scorer=scorer, dtype=np.float64))

    def compare(left: Ints, right: Ints) -> Floats:
        rows, columns = _used(left, len(texts)), _used(right, len(texts))
        if len(rows) * len(columns) >= GRID_GAIN * len(left):
            return one_by_one(left, right)
        grid = cdist(texts[rows], texts[columns], scorer=scorer, dtype=np.float64)
        row_start, column = np.empty((2, len(texts)), np.intp)
        row_start[rows], column[columns] = np.arange(len(rows)) * len(columns), np.arange(len(columns))
        return grid.ravel()[row_start[left] + column[right]]

    return compare


def _used(codes: Ints, count: int) -> Ints:
    used = np.zeros(count, np.bool_)
    used[codes] = True
    return np.flatnonzero(used)


def _overlap(items: pa.Array, offsets: Ints) -> Compare:
    """Jaccard's index of the sets items[offsets[i]:offsets[i + 1]]."""
    from scipy.sparse import csr_array

    codes, distinct = codes_of(items)
    shape = (len(offsets) - 1, len(distinct))
    sets = csr_array((np.ones(len(codes), np.bool_), codes, offsets), shape=shape, copy=True)
    sets.sum_duplicates()
    sizes = np.diff(sets.indptr)

    def compare(left: Ints, right: Ints) -> Floats:
        shared = np.diff(sets[left].multiply(sets[right]).indptr)
        return shared / (sizes[left] + sizes[right] - shared)

    return _once_each(compare)


def _by_tokens(values: pa.Array) -> Compare:
    words = pc.split_pattern(values, " ")
    return _overlap(words.flatten(), words.offsets.to_numpy())


def _by_ngrams(values: pa.Array) -> Compare:
    trigrams, offsets = grams(values, 3)
    return _overlap(pa.array(trigrams), offsets)


def _by_equality(values: pa.Array) -> Compare:
    return lambda left, right: (left == right).astype(np.float64)


def _by_number(values: pa.Array) -> Compare:
    readable = pc.match_substring_regex(values, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
    numbers = pc.if_else(readable, values, None).cast(pa.float64())
    return _by_distance(numbers, lambda a, b: np.maximum(np.maximum(abs(a), abs(b)), np.finfo(float).tiny))


def _by_date(values: pa.Array) -> Compare:
    days = pc.utf8_slice_codeunits(values, 0, 10)
    dates = pc.strptime(days, "%Y-%m-%d", "s", error_is_null=True).cast(pa.date32())
    dates = pc.if_else(pc.equal(dates.cast(days.type), days), dates, None)  # strptime takes 31 February for 3 March
    return _by_distance(dates.cast(pa.int32()).cast(pa.float64()), lambda a, b: DAYS_APART)


def _by_distance(numbers: pa.Array, scale: Callable[[Floats, Floats], Floats | float]) -> Compare:
    """1 less the distance over its scale. A value that could not be read matches only itself."""
    positions = numbers.to_numpy(zero_copy_only=False)

    def compare(left: Ints, right: Ints) -> Floats:
        a, b = positions[left], positions[right]
        with np.errstate(invalid="ignore", over="ignore"):
            return np.fmax(1 - abs(a - b) / scale(a, b), left == right)

    return compare


def _by_function(name: str, function: Callable[[str, str], float], values: pa.Array) -> Compare:
    texts = values.to_numpy(zero_copy_only=False)

    def checked(left: str, right: str) -> float:
        try:
            score = float(function(left, right))
        except Exception as error:
            raise DedupError(f'measure "{name}" failed on {left!r} and {right!r}: {error!r}.') from error
        if not 0 <= score <= 1:
            raise DedupError(f'measure "{name}" gave {score} for {left!r} and {right!r}. It must give 0 to 1.')
        return score

    return _once_each(lambda left, right: np.fromiter(map(checked, texts[left], texts[right]), np.float64))


def _as_written(values: pa.Array) -> pa.Array:
    texts = as_text(values)
    return pc.if_else(pc.equal(pc.utf8_trim_whitespace(texts), ""), None, texts)


def _beginning(values: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(normalise(values), 0, MOST_CHARACTERS)


def _trimmed(values: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(_as_written(values))


BUILT_IN = {
    "edit": Measure(_beginning, partial(_by_rapidfuzz, Levenshtein.normalized_similarity)),
    "jaro_winkler": Measure(_beginning, partial(_by_rapidfuzz, JaroWinkler.normalized_similarity)),
    "tokens": Measure(normalise, _by_tokens),
    "ngrams": Measure(normalise, _by_ngrams),
    "exact": Measure(normalise, _by_equality),
    "number": Measure(_trimmed, _by_number),
    "date": Measure(_trimmed, _by_date),
}
registered: dict[str, Measure] = {}
