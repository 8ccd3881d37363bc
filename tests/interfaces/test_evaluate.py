from itertools import combinations

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dedupsql

LABELS = st.none() | st.integers(0, 3)


def table(name, labels):
    return pa.table({"id": range(len(labels)), name: pa.array(labels, pa.int64())})


def partition(labels):
    return {frozenset([i] if a is None else (j for j, b in enumerate(labels) if a == b)) for i, a in enumerate(labels)}


def pairs(labels):
    return {pair for group in partition(labels) for pair in combinations(sorted(group), 2)}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(LABELS, LABELS), min_size=1, max_size=12))
def test_groups_against_listed_pairs(rows):
    found, truth = zip(*rows, strict=True)
    measured = dedupsql.evaluate(table("group_id", found), table("entity", truth))
    correct = len(pairs(found) & pairs(truth))
    assert measured.precision == (correct / len(pairs(found)) if pairs(found) else 1)
    assert measured.recall == (correct / len(pairs(truth)) if pairs(truth) else 1)
    assert measured.exact_groups == len(partition(found) & partition(truth)) / len(partition(truth))


def test_a_row_that_is_missing_counts_against_recall():
    measured = dedupsql.evaluate(table("group_id", [1, 1]), table("entity", [1, 1, 1]))
    assert (measured.precision, measured.recall, measured.f1) == (1, 1 / 3, 0.5)


def test_r_precision_shares_a_tie_and_counts_a_pair_once():
    found = pa.table({"id_a": [0, 1, 0, 2, 0], "id_b": [1, 0, 2, 3, 3], "score": [0.9, 0.9, 0.5, 0.5, 0.1]})
    measured = dedupsql.evaluate(found, table("entity", [1, 1, 2, 2]))
    assert (measured.r_precision, measured.precision, measured.recall) == (0.75, 0.5, 1)


def test_a_result_with_its_own_prefix():
    result = dedupsql.dedup(pa.table({"id": [0, 1], "name": ["Ada", "Ada"]}), id="id", prefix="x_")
    assert dedupsql.evaluate(result, table("entity", [1, 1])).correct_pairs == 1


def test_ids_that_the_truth_lacks_are_an_error():
    with pytest.raises(dedupsql.DedupError, match="None of the ids"):
        dedupsql.evaluate(pa.table({"id": ["a"], "group_id": [1]}), table("entity", [1]))
