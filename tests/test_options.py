import pandas as pd
import pytest

import dedupsql
from dedupsql.options import Options


@pytest.mark.parametrize("match", [["a", "b"], {"b", "a"}, pd.Index(["a", "b"]), {"a": 1, "b": 2}.keys()])
def test_any_collection_is_a_list(match):
    assert Options.of(match=match).match == ("a", "b")


def test_columns_named_by_numbers():
    rows = pd.DataFrame([(7, "Ann Lee"), (8, "Bo Kim"), (9, "Ann Lee")])
    assert dedupsql.dedup(rows, id=0, match=1).edges.select("id_a, id_b").fetchall() == [(7, 9)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"id": ["a", "b"]}, "id: expected text, but got a list"),
        ({"match": [["a"]]}, "match: expected text"),
        ({"refit": "no"}, "refit: 'no' is neither true nor false"),
        ({"threshold": "high"}, "threshold: 'high' is not a number"),
    ],
)
def test_a_value_of_the_wrong_kind_names_its_option(given, message):
    with pytest.raises(dedupsql.DedupError, match=message):
        Options.of(**given)
