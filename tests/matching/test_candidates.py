"""The fast parts of finding candidates, against slow and obvious twins."""

from collections import defaultdict

import numpy as np
import pytest
from people import people

from dedupsql.edges import Edges
from dedupsql.matching import candidates, matcher
from dedupsql.matching.census import Census
from dedupsql.matching.scorer import Scorer
from dedupsql.matching.wording import Wording
from dedupsql.model.format import Field, Model
from dedupsql.sources.shred import shred

TABLE = people(150, copies=lambda rng: rng.choice([1, 2, 9]))[0]
FIELDS = tuple(Field(name, "words", joined=True) for name in TABLE.column_names)


@pytest.mark.parametrize("buckets", [4, candidates.BUCKETS])
def test_overlap_is_exact_however_words_collide(monkeypatch, buckets):
    monkeypatch.setattr(candidates, "BUCKETS", buckets)
    words = Wording(shred(TABLE), FIELDS).words
    left, right = np.repeat(np.arange(20), 100), np.tile(np.arange(100), 20)

    def plain(one, other):
        own, theirs = (slice(*words.starts[row : row + 2]) for row in (one, other))
        shared = words.weight[theirs] @ np.isin(words.word[theirs], words.word[own])
        return shared / min(words.weight[own].sum(), words.weight[theirs].sum())

    found = candidates._overlaps(words.word, words.weight, words.starts, left, right)
    assert found == pytest.approx(list(map(plain, left, right)), abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_each_match_meets_the_closest_matches_of_its_row(seed):
    rng = np.random.default_rng(seed)
    left, right = np.nonzero(np.triu(rng.random((30, 30)) < 0.15, 1))
    edges, matches = Edges(left.astype(np.int32), right.astype(np.int32), rng.random(len(left))), defaultdict(list)
    for one, other, score in zip(*edges, strict=True):
        matches[one].append((-score, other))
        matches[other].append((-score, one))
    expected = {
        (min(match, close), max(match, close))
        for own in matches.values()
        for _, match in own
        for _, close in sorted(own)[: matcher.CLOSEST]
        if match != close
    }
    assert set(zip(*matcher._around_matches(edges, 30), strict=True)) == expected


def test_with_a_census_some_rows_score_as_they_do_among_all():
    model, whole = Model(FIELDS, midpoint=0.5), Wording(shred(TABLE), FIELDS)
    word = whole.words.word[whole.words.starts[100] : whole.words.starts[200]]
    census = Census(len(TABLE), whole.words.holders[word], whole.weighed.alike[word], {})
    left, right = np.triu_indices(100, 1)
    expected = Scorer(model, whole).score(left + 100, right + 100)
    told, alone = (Scorer(model, Wording(shred(TABLE[100:200]), FIELDS, given)) for given in (census, None))
    assert np.array_equal(told.score(left, right), expected)
    assert not np.allclose(alone.score(left, right), expected)
