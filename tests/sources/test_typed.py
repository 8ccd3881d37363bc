from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dedupsql.errors import DedupError
from dedupsql.sources.typed import typed


def read(values, need_number=True, decimal=None, **options):
    ids = pa.array([f"r{number}" for number in range(1, len(values) + 1)])
    return typed(pa.array(values), "total", decimal, need_number, ids, **options).to_pylist()


@pytest.mark.parametrize("need_number", [True, False])
@pytest.mark.parametrize(
    ("text", "amount"),
    [
        *((text, "1234.5") for text in ("1,234.50", "1.234,50", "$1,234.50", "1 234,5\u00a0€", "CHF 1'234.50")),
        *((text, "-12") for text in ("(12.00)", "($12.00)", "$(12)", "-$12", "$-12", "12,00-", "−12", "-1.2E+1")),
        *((text, "12.5") for text in ("12,50 EUR", " +12.5 ", "Rs. 12.50", "kr. 12,50", "R$ 12,50")),
        ("1,23,456.00", "123456"),
        ("1.234.567", "1234567"),
        ("0,125", "0.125"),
        ("1234.567", "1234.567"),
        (".5", "0.5"),
        ("1e-05", "0.00001"),
        ("12345678901234567890.01", "12345678901234567890.01"),
    ],
)
def test_amounts(text, amount, need_number):
    assert read([text, " ", None, "NaN", "3"], need_number) == [Decimal(amount), None, None, None, 3]


def test_one_format_holds_for_the_column():
    assert read(["1,234", "2.50"]) == [1234, Decimal("2.5")]
    assert read(["1,234", "2,50"]) == read(["1,234", "2,5"], decimal=",") == [Decimal("1.234"), Decimal("2.5")]
    assert read(["1,234"], decimal=".") == [1234]


@pytest.mark.parametrize(
    ("values", "decimal", "message"),
    [
        (["5", "1,234"], None, 'row r2: "1,234" .* option decimal'),
        (["1.50", "2,50"], None, 'row r2: "2,50" has a decimal comma, but "1.50" in row r1'),
        (["1", "2,50"], ".", "row r2: .* option decimal"),
        (["1"], ";", "no decimal mark"),
        ([1.0, float("inf")], None, "row r2: inf is no amount"),
        *(
            (["1", "1", text], None, '"total", row r3: .* is no amount')
            for text in ("n/a", "-", "12 abc", "ABC123", "1,2,3", "(12", "--1", "1-2", "inf", "5%", "1\n2")
        ),
    ],
)
def test_refusals(values, decimal, message):
    with pytest.raises(DedupError, match=message):
        read(values, decimal=decimal)


@pytest.mark.parametrize(
    "values", [["01234", "1234"], ["12E3", "12000"], ["1", "x"], ["9" * 40], ["2024-02-30"], ["NO"]]
)
def test_codes_stay_text(values):
    assert read([*values, " "], need_number=False) == [*values, None]


def test_other_types():
    assert read(["007", "12E3"]) == [7, 12000]
    assert read(["1e300", "1e-300"]) == [1e300, 1e-300]
    assert read([1, None]) == [1, None]
    assert read([0.5, float("nan")]) == [0.5, None]
    assert read(["", None]) == [None, None]
    assert read(["True", "false"], need_number=False) == [True, False]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        *(
            (text, date(2024, 1, 31))
            for text in (
                "2024-01-31",
                "2024/1/31",
                "31.01.2024",
                "1/31/2024",
                "31/01/24",
                "31 Jan 2024",
                "January 31, 2024",
            )
        ),
        ("02/02/2024", date(2024, 2, 2)),
        ("2024-01-31T10:30", datetime(2024, 1, 31, 10, 30)),
        ("1/31/2024 1:30 PM", datetime(2024, 1, 31, 13, 30)),
        ("2024-01-31 10:30:00+01:00", datetime(2024, 1, 31, 9, 30, tzinfo=UTC)),
    ],
)
def test_dates(text, moment):
    assert read([text, ""]) == [moment, None]


def test_day_and_month_are_never_guessed():
    assert read(["01/02/2024", "13/02/2024"])[0] == date(2024, 2, 1)
    assert read(["01/02/2024"], date_format="%m/%d/%Y") == [date(2024, 1, 2)]
    with pytest.raises(DedupError, match=r"row r1: .* option date_format"):
        read(["01/02/2024"], need_number=False)
    with pytest.raises(DedupError, match="no strptime format"):
        read(["01/02/2024"], date_format="%Q")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.decimals(-(10**15), 10**15, places=2), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} EUR"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_written_amounts_come_back_exactly(amounts, marks, currency, negative):
    sizes = [currency.format(f"{abs(amount):,}".translate(str.maketrans(",.", marks))) for amount in amounts]
    assert (
        read([negative.format(size) if amount < 0 else size for amount, size in zip(amounts, sizes, strict=True)])
        == amounts
    )
