"""What keeps each task within its share."""

from collections import Counter
from math import inf

import numpy as np
import pyarrow as pa
import pytest

from dedupsql.arrays import components, firsts_of
from dedupsql.interfaces.spark import pieces
from dedupsql.interfaces.spark.neighbours import KEYS, without_commonest
from dedupsql.interfaces.spark.tasks import numbered


def labels_of(spark, count, one, other, strength, most):
    ties = spark.createDataFrame(pa.table({"one": one, "other": other, "strength": strength}))
    moved, labels = pieces.pieces(ties, most).toArrow(), np.arange(count)
    labels[moved["row"].to_numpy()] = moved["piece"].to_numpy()
    return labels


@pytest.mark.parametrize("ties_per_row", [1000, 5], ids=["in one task", "in rounds"])
def test_pieces_are_components_until_those_grow_too_large(spark, monkeypatch, ties_per_row):
    monkeypatch.setattr(pieces, "TIES_PER_ROW", ties_per_row)
    rng, most = np.random.default_rng(0), 60
    small = rng.integers(0, 1000, (2, 250))
    chain, bound = 1000 + np.array([np.arange(599), np.arange(1, 600)]), 1600 + np.array([[0] * 99, range(1, 100)])
    strength = np.concatenate([rng.random(250), np.where(chain[0] % 2, 0.2, 0.9), np.full(99, inf)])
    labels = labels_of(spark, 1700, *np.hstack([small, chain, bound]), strength, most)

    assert firsts_of(labels[:1000]).tolist() == firsts_of(components(1000, *small)).tolist()
    sizes = Counter(labels[1000:1600])
    assert max(sizes.values()) <= most
    assert len(sizes) < 3 * 600 / most
    assert labels[1000:1600:2].tolist() == labels[1001:1600:2].tolist()
    assert len(set(labels[1600:])) == 1


def test_a_key_too_common_to_list_is_not_sent(spark):
    keys = [7] * 30 + [8] * 5 + [9]
    bundles = [(0, sender, keys, list(range(sender * 36, sender * 36 + 36)), [-1] * 36) for sender in range(4)]
    left = without_commonest(spark.createDataFrame(bundles, KEYS), senders=4, longest=50).collect()
    assert Counter(key for bundle in left for key in bundle["keys"]) == {8: 20, 9: 4}
    assert sorted(row for bundle in left for row in bundle["rows"]) == [row for row in range(144) if row % 36 >= 30]


def test_rows_are_numbered_across_partitions_some_of_them_empty(spark):
    frame, count = numbered(spark.range(100, numPartitions=10).where("id < 15 OR id >= 70"), "place")
    assert (count, [row.place for row in frame.collect()]) == (45, list(range(45)))
