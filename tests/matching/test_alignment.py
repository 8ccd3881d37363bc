"""The word measures against plain set arithmetic, and their kernels against their interpreted selves."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from people import people

from dedupsql import kernels, pipeline
from dedupsql.matching.text import normalise
from dedupsql.matching.wording import Wording
from dedupsql.model.format import Field
from dedupsql.options import Options
from dedupsql.sources.shred import shred

UNLIKE = ["aaaa", "bbbb", "cccc", "dddd", "eeee", "ffff", "y", "z"]
values = st.lists(st.sampled_from(UNLIKE), min_size=1, max_size=6)


def leaf(columns, path, **settings):
    fields = [Field(name, **{"measure": "words", **settings}) for name in columns]
    wording = Wording(shred(pa.table(columns)), fields)
    return wording, wording.leaves(fields)[fields[list(columns).index(path)]]


def similarity(one, other, **settings):
    return leaf({"value": [one, other]}, "value", **settings)[1].compare(np.array([0]), np.array([1])).item()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(values, values, values), min_size=2, max_size=5))
def test_equal_words_pair_as_sets_do(rows):
    wording, middle = leaf({name: [" ".join(row[i]) for row in rows] for i, name in enumerate("abc")}, "b")
    words = wording.words

    def weights(row):
        slots = slice(*words.offsets[3 * row + 1 : 3 * row + 3])
        return dict(zip(dict.fromkeys(rows[row][1]), words.weight[slots].tolist(), strict=True))

    def split(row, other):
        held = {*rows[other][1], *(word for value in rows[other] for word in value if len(word) > 1)}
        found = sum(weight for word, weight in weights(row).items() if word in held)
        return found, sum(weights(row).values()) - found

    left, right = np.triu_indices(len(rows), 1)
    expected = []
    for one, other in zip(left, right, strict=True):
        (found, rest), (other_found, other_rest) = split(one, other), split(other, one)
        shared = (found + other_found) / 2
        expected.append(shared / (shared + 2 * min(rest, other_rest) + abs(rest - other_rest) / 4 + 2))
    assert middle.compare(left, right) == pytest.approx(expected)
    assert middle.compare(right, left).tolist() == middle.compare(left, right).tolist()


def test_likeness_falls_from_equal_to_contradicted():
    others = ["Margaret Olsen", "Margeret Olsen", "Maggie Olsen", "M. Olsen", "Maureen Olsen", "Judith Olsen"]
    scores = [similarity("Margaret Olsen", other) for other in others]
    assert scores == sorted(set(scores), reverse=True)


@pytest.mark.parametrize(
    ("measure", "other", "expected"),
    [
        ("conflict", "Hollis Trading 2", 1),
        ("conflict", "Hollis", 1),
        ("conflict", "Hollis Tradnig 2", 1),
        ("conflict", "Hollis Marine 2", 0.5),
        ("number_conflict", "Hollis Marine 2", 1),
        ("number_conflict", "Hollis Trading II", 1),
        ("number_conflict", "Hollis Trading 3", 0.5),
    ],
)
def test_a_veto_needs_a_word_left_on_both_sides(measure, other, expected):
    assert similarity("Hollis Trading 2", other, measure=measure, weight=0.5) == expected


@pytest.mark.parametrize(
    ("reading", "spellings"),
    [
        ("date", ["1980-03-04", "4/3/1980", "4. März 1980", "Mar 4th, 1980", "19800304", "1980-03-04T00:00:00Z"]),
        ("code", ["(555) 123-4567", "555.123.4567", "5551234567"]),
        ("text", ["Track 007", "track 7"]),
    ],
)
def test_spellings_of_one_value_are_as_good_as_equal(reading, spellings):
    scores = {similarity(spellings[0], other, reading=reading) for other in spellings}
    assert max(scores) == pytest.approx(min(scores))


def test_closeness_falls_with_distance():
    prices = ["19.99", "$19.99", "20.49", "35.00", "1,900.00", "free"]
    _, price = leaf({"price": prices}, "price", measure="closeness")
    scores = price.compare(np.zeros(4, int), np.arange(1, 5)).tolist()
    assert scores == sorted(set(scores), reverse=True)
    assert price.present.tolist() == [True] * 5 + [False]


def test_normalise():
    values = pa.array(["skipped", " Łódź--Süd ", None, "?!", "İZMİR", "ΟΔΟΣ οδός", "हिन्दी", "Ｆｕｌｌ"])[1:]
    assert normalise(values).to_pylist() == ["lodz sud", None, None, "izmir", "οδοσ οδοσ", "हिन्दी", "full"]


def test_interpreted_and_compiled_kernels_agree(monkeypatch):
    rows, edges = people(40)[0], []
    for steps in (10**12, -1):
        monkeypatch.setattr(kernels, "INTERPRETED_STEPS", steps)
        with monkeypatch.context() as patch:
            if steps > 0:
                patch.setattr(kernels, "_compiled", {})
            edges.append([column.tolist() for column in pipeline.pairs(rows, Options()).edges()])
    assert edges[0] == edges[1]
