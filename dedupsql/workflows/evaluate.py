"""Groups or scored pairs, measured against the truth."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.errors import DedupError, resolve
from dedupsql.matching.text import as_text
from dedupsql.options import EvaluateOptions

PAIR_COLUMNS = ("id_a", "id_b", "score")


@dataclass(frozen=True)
class Evaluation:
    """Pairwise measures over the rows that the truth labels. Where there is nothing to get wrong, a measure is 1."""

    precision: float
    recall: float
    f1: float
    correct_pairs: int
    found_pairs: int
    true_pairs: int
    exact_groups: float | None = None  # of groups: the share of true groups, singletons included, found exactly
    r_precision: float | None = None  # of pairs


def evaluate(found: pa.Table, truth: pa.Table, options: EvaluateOptions) -> Evaluation:
    """`found` holds pairs (id_a, id_b, score), or else rows with their group."""
    key = resolve("column", options.id or truth.column_names[0], truth.column_names, "truth")
    truth = _labels(truth, key, options.entity or _only_other_column(truth, key), "truth")
    if not len(truth):
        raise DedupError("truth: it has no rows, so there is nothing to measure against.")
    if set(PAIR_COLUMNS) <= set(found.column_names):
        step, found = "evaluate_pairs", _pairs(found)
        ids = pa.chunked_array([*found["id_a"].chunks, *found["id_b"].chunks], pa.large_string())
    else:
        step, found = "evaluate_groups", _labels(found, key, options.group, "groups")
        ids = found["id"]
    if (len(ids) or step == "evaluate_groups") and not pc.any(pc.is_in(ids, truth["id"])).as_py():
        raise DedupError(f'None of the ids is in the truth\'s column "{key}". Name the key that they share, with id.')
    counts = steps.run(step, {"found": found, "truth": truth}).to_pylist()[0]
    correct, claimed, true = counts["correct_pairs"], counts["found_pairs"], counts["true_pairs"]
    return Evaluation(_share(correct, claimed), _share(correct, true), _share(2 * correct, claimed + true), **counts)


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0


def _only_other_column(truth: pa.Table, key: str) -> str:
    others = [name for name in truth.column_names if name != key]
    return others[0] if len(others) == 1 else "entity"


def _labels(table: pa.Table, key: str, label: str, place: str) -> pa.Table:
    ids, labels = (as_text(table[resolve("column", name, table.column_names, place)]) for name in (key, label))
    if pc.count_distinct(ids).as_py() < len(ids):
        raise DedupError(f'{place}: the column "{key}" has NULL or repeated values. Name a unique column, with id.')
    return pa.table({"id": ids, "label": labels})


def _pairs(found: pa.Table) -> pa.Table:
    try:
        score = found["score"].cast(pa.float64())
    except pa.ArrowInvalid as error:
        raise DedupError(f'pairs: the column "score" must hold numbers. {error}') from None
    return pa.table([as_text(found["id_a"]), as_text(found["id_b"]), score], PAIR_COLUMNS)
