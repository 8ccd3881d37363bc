import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dedupsql.errors import DedupError
from dedupsql.model.format import Field, Model, dumps, load, loads

NAME = '\n[[fields]]\npath = "name"\n'
share = st.floats(0, 1)
field = st.builds(Field, st.text(), weight=st.floats(0, 1e30), cutoff=share, pruning_factor=st.none() | share)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(field, min_size=1, max_size=3), share, st.sampled_from(["off", "auto"]) | share, st.booleans())
def test_a_model_survives_its_file(fields, threshold, pruning, symmetric):
    model = Model(tuple(fields), threshold, threshold / 3, pruning=pruning, symmetric=symmetric)
    assert loads(dumps(model)) == model


def test_only_changed_settings_are_printed():
    model = Model((Field("name", weight=np.float64(0.1)),))
    assert dumps(model) == f"version = 1\nthreshold = 0.5\n{NAME}weight = 0.1\n"
    assert (model.lowest_score, model.pruning) == (0.5, "lossless")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.5" + NAME, 'no setting "treshold". Did you mean "threshold"'),
        (NAME + "wieght = 2", 'field "name": there is no setting "wieght". Did you mean "weight"'),
        (NAME + "threshold = 0.5", 'field "name": "threshold" belongs to the whole model'),
        (NAME + 'role = "vetoe"', 'Did you mean "veto"'),
        (NAME + "cutoff = 70", "cutoff is 70, but must be a number from 0 to 1"),
        (NAME + "weight = -1", "from 0 up"),
        (NAME + "weight = nan", "from 0 up"),
        (NAME + "weight = true", "from 0 up"),
        (NAME + "joined = 1", "true or false"),
        ("pruning = 2" + NAME, '"off" or "lossless" or "auto" or a number from 0 to 1'),
        ("floor = 0.9" + NAME, "above threshold"),
        ("version = 2\nnew = 1" + NAME, "Upgrade dedupsql"),
        ("threshold = 0.5", "section with a path"),
        ("[[fields]]\nweight = 1", "section with a path"),
        ("threshold = ", "not valid TOML"),
    ],
)
def test_errors_name_the_file_and_the_cause(text, message):
    with pytest.raises(DedupError, match=f"^my.toml: .*{message}"):
        loads(text, "my.toml")


def test_coefficients_are_found_beside_the_model(tmp_path):
    (tmp_path / "model.toml").write_text('coefficients = "mine.toml"' + NAME)
    assert load(tmp_path / "model.toml").coefficients == str(tmp_path / "mine.toml")
    with pytest.raises(DedupError, match="cannot read"):
        load(tmp_path / "absent.toml")
