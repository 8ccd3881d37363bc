"""What a sample of each field's values shows: how to read and compare them, and which of them stand for nothing."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from dedupsql.arrays import Bools, Ints, codes_of
from dedupsql.matching.closeness import quantities
from dedupsql.matching.readings import MONTHS
from dedupsql.matching.text import as_text, normalise
from dedupsql.model.format import Field
from dedupsql.sources.shred import Node

SAMPLE = 5_000
MOST_PLACEHOLDERS = 4  # a field with more common values than this is one of categories
_MONTH = rf"(?:{'|'.join(MONTHS)})\pL*\.?"
DATE = (
    rf"(?i)^\s*(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}|{_MONTH} \d\d?\pL*,? \d{{4}}"
    rf"|\d\d?\pL*\.?[- ]{_MONTH}[- ,]+(?:\d\d){{1,2}})(?:[T ].*)?$"
)
COMPACT_DATE = r"^\s*[12]\d{3}[01]\d[0-3]\d\s*$"
CODE = r"^\s*[+(]*(?:\d[-+() ./]*){7,}$"  # such as a phone number, however it is punctuated
UUID = r"^[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}$"
COUNTER = r"^[\pL_#-]{0,12}(?P<count>\d{1,15})$"


def describe(tree: Node, paths: list[str], table_rows: int) -> tuple[Field, ...]:
    """A field for each path. Its weight is 0 if it cannot help, and otherwise still to be fitted."""
    nodes = [tree.find(path) for path in paths]
    rows = min(len(tree.offsets) - 1, SAMPLE)
    samples = [as_text(node.values.slice(0, node.row_offsets[rows])) for node in nodes if node.values is not None]
    by_row = [_by_row(node, sample, rows) for node, sample in zip(nodes, samples, strict=True)]
    # Without its key, a table of categories alone would be nothing but duplicates.
    can_spare_keys = sum(len(values) >= min(rows / 5, 50) for _, values in by_row) > 1
    is_useful = [
        not (_is_constant(node, len(values)) or (can_spare_keys and _is_key(node, sample, len(values), table_rows)))
        for node, sample, (_, values) in zip(nodes, samples, by_row, strict=True)
    ]
    fields = []
    for node, sample, (codes, values), useful in zip(nodes, samples, by_row, is_useful, strict=True):
        others = [other for other, _ in compress(by_row, is_useful) if other is not codes]
        placeholders = () if _repeats(node) else _placeholders(codes, values.to_pylist(), others)
        field = Field(node.path, "words", weight=float(useful), default=0.0, joined=True, placeholders=placeholders)
        fields.append(_read_as_it_looks(field, node, sample))
    return tuple(field if any(f.weight for f in fields) else replace(field, weight=1.0) for field in fields)


def _read_as_it_looks(field: Field, node: Node, sample: pa.Array) -> Field:
    sample = sample.filter(pc.match_substring_regex(sample, r"[\pL\pN]"))
    if not len(sample):
        return field
    dates = _share(sample, DATE)
    if dates > 0 and dates + _share(sample, COMPACT_DATE) > 0.5:
        return replace(field, reading="date")
    numbers = quantities(sample)
    if np.mean(~np.isnan(numbers)) > 0.9 and np.mean(numbers % 1 > 0) > 0.2 and not _repeats(node):
        return replace(field, measure="closeness")
    return replace(field, reading="code") if _share(sample, CODE) > 0.6 else field


def _repeats(node: Node) -> bool:
    return bool(np.diff(node.row_offsets).max(initial=0) > 1)


def _share(sample: pa.Array, pattern: str) -> float:
    return pc.match_substring_regex(sample, pattern).true_count / len(sample)


def _is_constant(node: Node, distinct_in_sample: int) -> bool:
    """Or empty. Among a handful of rows, one value is no sign of a constant."""
    most = int(node.row_offsets[-1] >= 10)
    return distinct_in_sample <= most and pc.count_distinct(normalise(as_text(node.values).unique())).as_py() <= most


def _is_key(node: Node, sample: pa.Array, distinct_in_sample: int, table_rows: int) -> bool:
    """Whether the field only counts or tags the rows."""
    if node.row_offsets[-1] != len(node.row_offsets) - 1 or not 0 < distinct_in_sample == len(sample):
        return False
    counts = pc.struct_field(pc.extract_regex(sample, COUNTER), "count").cast(pa.int64())
    return _share(sample, UUID) == 1 if counts.null_count else np.ptp(counts.to_numpy()) < 1.5 * table_rows


def _by_row(node: Node, sample: pa.Array, rows: int) -> tuple[Ints, pa.Array]:
    """A number for each sampled row's first value, -1 for none, and the values that the numbers stand for."""
    codes, values = codes_of(normalise(sample))
    by_row = np.full(rows, -1)
    holders = np.flatnonzero(np.diff(node.row_offsets[: rows + 1]))
    by_row[holders] = codes[node.row_offsets[holders]]
    return by_row, values


def _placeholders(codes: Ints, values: list[str], other_fields: list[Ints]) -> tuple[str, ...]:
    """Values that are far commoner than the rest of their field, in rows that have nothing else in common."""
    counts = np.bincount(codes[codes >= 0])
    is_common = counts >= max(5, len(codes) / 100)
    rest = counts[~is_common]
    if rest.sum() < 10 or is_common.sum() > MOST_PLACEHOLDERS:
        return ()
    chance_of_equal = (rest @ (rest - 1) + 1) / rest.sum() ** 2
    suspects = np.flatnonzero(is_common & (counts >= 30 * chance_of_equal * len(codes))).tolist()
    return tuple(
        values[code]
        for code in suspects
        if _are_strangers(codes == code, other_fields) and not _is_often_mistyped(values[code], values)
    )


def _is_often_mistyped(value: str, values: list[str]) -> bool:
    edits = cdist([value], values, scorer=OSA.distance, score_cutoff=2)
    return bool(np.mean(edits == 1) > 0.1)


def _are_strangers(chosen: Bools, fields: list[Ints]) -> bool:
    """Whether these rows differ in some field, and agree unusually in none."""
    differ = False
    for codes in fields:
        counts = np.bincount(codes[chosen & (codes >= 0)], minlength=1)
        share, elsewhere = counts.max() / chosen.sum(), np.mean(codes[~chosen] == counts.argmax())
        if share >= 0.3 and share > 3 * elsewhere:
            return False
        differ |= bool(np.count_nonzero(counts) > 0.7 * chosen.sum())
    return differ
