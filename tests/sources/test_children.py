from uuid import UUID

import pyarrow as pa
import pytest

from dedupsql.errors import DedupError
from dedupsql.sources.children import fold

A, B = UUID(int=1), UUID(int=2)


def names(keys, foreign_keys):
    child = pa.table({"movie": foreign_keys, "name": list("abc")})
    folded = fold(pa.table({"id": keys}), "id", child, "Movie", "cast")
    return [[person.pop("name") for person in cast] for cast in folded["cast"].to_pylist()]


@pytest.mark.parametrize(
    ("keys", "foreign_keys"),
    [
        ([1, 2], [2, 1, 2]),
        (["1", "02"], [2, 1, 2]),
        ([1, 2], ["2", " 1", "002"]),
        (["1", "2"], [2.0, 1.0, 2.0]),
        (["7", "007"], ["007", "7", "007"]),
        (pa.array([A.bytes, B.bytes], pa.uuid()), [str(B), str(A), str(B)]),
    ],
)
def test_keys_meet_across_types(keys, foreign_keys):
    assert names(keys, foreign_keys) == [["b"], ["a", "c"]]


def test_children_lose_only_their_foreign_key():
    folded = fold(pa.table({"id": [1, 2]}), "id", pa.table({"of": [2], "n": [5]}), "of", "kids")
    assert folded.to_pylist() == [{"id": 1, "kids": []}, {"id": 2, "kids": [{"n": 5}]}]


def test_orphans_are_reported(caplog):
    assert names([1, None], [1, 9, None]) == [["a"], []]
    assert "left out: 2, such as movie = 9" in caplog.text


@pytest.mark.parametrize(("keys", "message"), [([1, 1], "holds 1 more than once"), ([7], "Check the foreign key")])
def test_refusals(keys, message):
    with pytest.raises(DedupError, match=message):
        names(keys, [1, 2, 3])
