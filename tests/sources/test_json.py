from decimal import Decimal

import pytest

from dedupsql.errors import DedupError


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '[{"a": "x"}, {"a": "é"}]'),
        ("a.json", '{"count": 2, "data": {"people": [{"a": "x"}, {"a": "é"}]}, "errors": []}'),
        ("a.json", '{"a": "x"}\n{"a": "é"}'),
        ("a.ndjson", '\ufeff{"a": "x"}\r\n\r\n{"a": "\\u00e9"}\r\n'),
    ],
)
def test_layouts(read, name, text):
    assert read(name, text).to_pydict() == {"a": ["x", "é"]}


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1", "null", "9007199254740993"], [1, None, 9007199254740993]),
        (["12.50", "1.00"], [Decimal("12.50"), Decimal("1.00")]),
        (["12345678901234567890", "1"], [Decimal("12345678901234567890"), Decimal(1)]),
        (["1.234", "5"], [1.234, 5.0]),
        (["1.10", "12E3"], ["1.10", "12E3"]),
        (['"01234"', "1.50", "true"], ["01234", "1.50", "true"]),
        (['"2024-01-31"'], ["2024-01-31"]),
        (["true", "null"], [True, None]),
        (['"x"', '["y", "z"]', "null"], [["x"], ["y", "z"], None]),
        (['"x"', '{"b": "y"}'], [{"#text": "x", "b": None}, {"#text": None, "b": "y"}]),
        (['{"b": 1}', '[{"B": 2}]'], [[{"b": 1, "B_1": None}], [{"b": None, "B_1": 2}]]),
        (["{}", "null"], [None, None]),
        (['1, "a": 2'], [[1, 2]]),
    ],
)
def test_no_value_is_lost_or_changed(read, written, values):
    found = read("a.jsonl", "".join(f'{{"a": {value}}}\n' for value in written))["a"].to_pylist()
    assert repr(found) == repr(values)


def test_choice_of_list(read):
    text = '{"people": [{"a": "x"}], "firms": [{"b": "y"}]}'
    assert read("a.json", text, element="firms").to_pydict() == {"b": ["y"]}
    with pytest.raises(DedupError, match=r"people, firms .* option element"):
        read("a.json", text)


def test_no_objects(read):
    assert read("a.json", "[]").num_rows == read("a.jsonl", "").num_rows == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": }\n', "line 2, column 7"),
        ("[" * 100_000, "levels deep"),
        ('{"a":' * 70 + "1" + "}" * 70, "levels deep"),
        ('{"a": "\\ud800"}', "surrogate"),
        ("".join(f'{{"k{number}": 1}}' for number in range(3000)), "different"),
        ("".join(f'{{"k{number % 50}": {{"k{number}": 1}}}}' for number in range(3000)), "different"),
    ],
    ids=lambda value: value[:12],
)
def test_refusals(read, text, message):
    with pytest.raises(DedupError, match=message):
        read("a.jsonl", text)
