import math
import random
from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from dedupsql.errors import DedupError
from dedupsql.grouping import aggregation
from dedupsql.grouping.constraint import SqlConstraint
from dedupsql.grouping.groups import Groups
from dedupsql.options import ReadOptions

rng = random.Random(0)
COUNT = 12


def column(*choices):
    return [rng.choice([None, *choices, *choices]) for _ in range(COUNT)]


ROWS = pa.table(
    {
        "a": column(1, 2, 3, -4),
        "b": column(1, 2, 5),
        "x": column(0.5, 1.25, -2.0),
        "price": column(Decimal("1.10"), Decimal("2.25")),
        "kind": column("p", "q", "it's"),
        "day": column(date(2020, 1, 1), date(2021, 6, 1)),
        "tags": column([], ["u"], ["u", "v", None]),
        "address": column({"zip": 1}, {"zip": 2}, {"zip": None}),
        "tracks": column([], [{"length": 3, "plays": [1, 2]}], [{"length": 4, "plays": []}, {"plays": [7]}]),
        'odd "name"; {x}': column(1, 2),
        "candidate": column(1, 2),
    }
)
ORDER = np.array(rng.sample(range(COUNT), COUNT))
RANGES = Groups(ORDER, *np.array([sorted(rng.sample(range(COUNT + 1), 2)) for _ in range(8)] + [[3, 4], [5, 6]]).T)

AS_IN_DUCKDB = [
    "sum(a) >= 0.95 * sum(B) AND NOT count(*) > 5 OR min(a) IS NULL",
    "sum(a) // 2 + sum(b) % 3 - sum(a) / 4",
    "sum(price * a) BETWEEN -1 AND 6.75",
    "avg(x) IN (0.5, 1.25) OR sum(x) NOT BETWEEN -1 AND 1 OR max(x) IS NOT DISTINCT FROM min(x)",
    "[sum(x) < 0.5, sum(x) <> 0.5, sum(DISTINCT x) > 1, sum(x) FILTER (a > 1) = 0.5, bool_or(x + x = 1)]",
    "[count(DISTINCT kind), count(DISTINCT (a, b)), count(kind), count(), count_if(a > b)]",
    "[sum(a) FILTER (WHERE kind = 'p'), count(*) FILTER (kind = 'it''s'), count(*) FILTER (false), sum(b)]",
    "list(a) FILTER (WHERE b > 1)",
    "[median(a), quantile_cont(a, 0.25), percentile_disc(0.5) WITHIN GROUP (ORDER BY a DESC)]",
    "[fsum(x), mean(a), product(b), round(entropy(a), 9), round(stddev(a), 9), round(geomean(b), 9), bit_or(b)]",
    "[first(a), last(a), any_value(a), first(a ORDER BY b DESC, a), arg_max(a, a * 10 + b)]",
    "[string_agg(kind, '|'), string_agg(kind ORDER BY a, kind), string_agg(DISTINCT kind, '' ORDER BY kind)]",
    "max(day) - min(day) <= 365 AND max(day) > '2020-06-01'",
    "[count(tags), len(list(tags)), list_unique(flatten(list(tags))), sum(len(tags))]",
    "list_filter(list(a), lambda a: a > 1) || [b + 1 FOR b IN list(b) IF b > 1]",
    "sum(address.zip) + max(address['zip'])",
    'sum("odd ""name""; {x}") + sum(candidate) -- a comment',
    "CASE WHEN count(*) > 2 THEN histogram(kind)['p'] ELSE 0 END",
    "max(day) < min(day) + INTERVAL 2 MONTH OR max(extract(year FROM day)) - min(date_part('year', day)) = 1",
    "max(struct_pack(b := a, c := {'d': b})).b + count_if('u' IN tags) + sum(tags[1:1].len()) + max(if(a > b, a, b))",
    "[regr_count(a, b), round(corr(a, b).nullif('nan'), 9), approx_count_distinct(a), mad(a), len(max(a, 2))]",
    "1 = 1 AND max(a) = ANY(list(b))",
]
WITH_OCCURRENCES = {
    'sum("tracks/length")': "sum(list_sum([t.length FOR t IN tracks]))",
    'sum("tracks/length" * b) + sum(a)': "sum(list_sum([t.length FOR t IN tracks]) * b) + sum(a)",
    'count("tracks/plays")': "coalesce(sum(len(flatten([t.plays FOR t IN tracks]))), 0)",
    'sum("tracks/plays") FILTER ("tracks/length"=3)': "sum(list_sum(flatten([t.plays FOR t IN tracks IF t.length=3])))",
    'count("tracks/length") FILTER (a > 1)': "coalesce(sum(list_count([t.length FOR t IN tracks IF a > 1])), 0)",
    'sum(coalesce("address/zip", 9))': "sum(coalesce(address.zip, 9))",
    "count(DISTINCT unnest(tags))": "list_unique(flatten(list(tags)))",
    "count(unnest(tracks))": "coalesce(sum(len(tracks)), 0)",
}


def constraint(text, columns=ROWS, **options):
    rows = pa.table(columns)
    return SqlConstraint(
        "such_that", text, rows, pa.array([f"r{row}" for row in range(len(rows))]), ReadOptions(**options)
    )


def holds_on_all(text, **columns):
    return constraint(text, columns).holds(Groups.of_labels(np.zeros(len(pa.table(columns)), int))).item()


@pytest.mark.parametrize("text", [*AS_IN_DUCKDB, *WITH_OCCURRENCES])
def test_expressions_mean_what_duckdb_makes_of_each_group(text, monkeypatch):
    group, row = RANGES.pairs()
    order = np.lexsort((row, group))
    members = ROWS.take(row[order]).append_column("g", pa.array(group[order]))
    query = f"SELECT {WITH_OCCURRENCES.get(text, text)}\nFROM members GROUP BY g ORDER BY g"
    expected = duckdb.from_arrow(members).query("members", query).to_arrow_table()[0].to_pylist()
    evaluator = constraint(text)
    for overlap in (0, 1000):  # as windows, and member by member
        monkeypatch.setattr(aggregation, "MAX_OVERLAP", overlap)
        assert evaluator.select(RANGES, [evaluator.tree])[0].to_pylist() == expected


def test_each_condition_comes_with_its_sides_and_null_is_not_satisfied():
    columns = {"a": [1, 2, None], "b": [3, 0, 0], "fees": [[1, 2], [4], []]}
    evaluator = constraint("(sum(a) = SUM(b)) AND bool_or(b = 3) AND count(*) BETWEEN 2 AND sum(fees)", columns)
    groups = Groups.of_pairs(np.array([0, 0, 1]), np.array([0, 1, 2]))
    holds, (equal, other, lower, upper) = evaluator.evaluate(groups)
    assert holds.tolist() == evaluator.holds(groups).tolist() == [True, False]
    assert (equal.text, equal.left.to_pylist(), equal.right.to_pylist()) == ("sum(a) = sum(b)", [3, None], [3, 0])
    assert (equal.holds.tolist(), other.holds.tolist(), other.left) == ([True, False], [True, False], None)
    assert (lower.text, upper.right.to_pylist()) == ("count(*) >= 2", [7, None])
    assert evaluator.summed == ["a", "b", "fees"]
    assert evaluator.aggregates(groups).to_pylist()[0] == {
        "sum(a)": 3,
        "sum(b)": 3,
        "bool_or(b = 3)": True,
        "count(*)": 2,
        "sum(fees)": 7,
    }


@pytest.mark.parametrize("kind", [pa.float64(), pa.float32()])
def test_floating_point_noise_decides_nothing(kind):
    equal = (
        "sum(a) = sum(b) AND sum(a) <= sum(b) AND sum(b) >= sum(a) AND sum(a - b) = 0 AND sum(a) - sum(b) = 0"
        " AND sum(a) BETWEEN 0 AND 0.3 AND sum(a) IN (0.3, 7) AND abs(sum(a) - 0.29) <= 0.01 AND 2 * avg(a) = max(b)"
        " AND coalesce(sum(a - b) FILTER (a > 0), 0) / 3 = 0 AND NOT (sum(a) > sum(b) OR sum(a) <> sum(b))"
    )
    assert holds_on_all(equal, a=pa.array([0.1, 0.2], kind), b=pa.array([0.3, 0], kind))


def test_noise_does_not_grow_with_the_rows():
    assert holds_on_all("sum(a) = 20000", a=np.full(200_000, 0.1))


@pytest.mark.parametrize(
    ("a", "b"),
    [(1e9 + 0.01, 1e9), (1e-20, 0.0), (10**18 + 1, 10**18)],
)
def test_real_differences_count(a, b):
    assert holds_on_all("sum(a) > sum(b) AND NOT (sum(a) = sum(b) OR sum(a) <= sum(b))", a=[a], b=[b])


@pytest.mark.parametrize(
    "text",
    [
        "max(amount) = 100 AND sum(amount) = 109",
        "max(day) - min(day) = 31 AND min(day) = '2020-01-01'",
        "bool_and(zip LIKE '9%') AND max(length(zip)) = 5 AND count(*) FILTER (zip = 'n/a') = 0 AND max(zip) > 99",
        "count(DISTINCT lower(name)) = 1 AND max(amount::VARCHAR) = '9.00'",
        'sum("items/price") = 3.5',
    ],
)
def test_text_is_typed_except_where_it_is_used_as_text(text):
    columns = {"amount": ["9.00", "100.00"], "day": ["2020-01-01", "2020-02-01"], "zip": ["98052", "90210"]}
    assert holds_on_all(text, **columns, name=["Ann", "ANN"], items=[[{"price": "1.5"}, {"price": "2"}], []])


def test_the_formats_of_amounts_and_dates_are_the_options():
    columns, formats = {"fee": ["1,250"], "day": ["01/02/2020"]}, {"decimal": ",", "date_format": "%d/%m/%Y"}
    evaluator = constraint("sum(fee) = 1.25 AND max(month(day)) = 2", columns, **formats)
    assert evaluator.holds(Groups.of_labels(np.array([0]))).all()


def test_a_column_without_values_adds_up_to_null():
    assert holds_on_all("sum(a) IS NULL AND sum(b) IS NULL AND coalesce(sum(a), 0) = 0", a=[""], b=[math.nan])


@pytest.mark.parametrize("text", ["sum(amount) = 1", "max(amount) <= 5"])
def test_text_that_is_no_number_is_named_with_its_row(text):
    with pytest.raises(DedupError, match="r1") as raised:
        holds_on_all(text, amount=["1", "twelve"])
    assert "twelve" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sum(a) = sum(prise)", r'at character 14 \(`prise\)`\): there is no column "prise". Did you mean "price"'),
        ('sum("tracks/lenght") = 1', 'Did you mean "tracks/length"'),
        ("sum(a) = b", r"at character 10 .*: b is outside an aggregate. Write sum\(b\)"),
        ("sum(a) = (SELECT 1)", "a subquery is not allowed"),
        ("sum(a) IN (FROM 'secrets.csv')", "a subquery is not allowed"),
        ("DROP TABLE t", "not a valid SQL expression"),
        ("sum(a) = 1; DROP TABLE t", "at character 11 .*a second statement"),
        ("sum(a) OVER () = 1", "a window"),
        ("sum(a) = ?", "a parameter"),
        ("sum(COLUMNS('a')) = 1", "a column without its name"),
        ("sum(max(a)) = 1", "at character 5 .*an aggregate cannot hold another"),
        ("sum(a) = = 1", "not a valid SQL expression"),
        ("max(kind) = 'p", "left open"),
        (" ", "the expression is empty"),
        ("summ(a) = 1", 'at character 1 .*there is no function "summ". Did you mean "sum"'),
        ("sum(a)", "is not a condition"),
        ("sum(day) = 1", "DuckDB cannot compute"),
        ("[unnest(list(a))] = [1]", "unnest"),
        ('max("tracks/length" + len(unnest(tags))) = 1', "repeat independently"),
        ("max(unnest(tracks)) = 1", 'has parts. Name one of them, such as "tracks/length"'),
    ],
)
def test_mistakes_are_reported_in_one_line(text, message):
    with pytest.raises(DedupError, match=message) as raised:
        constraint(text).holds(RANGES)
    assert str(raised.value).startswith("such_that") and "\n" not in str(raised.value)
