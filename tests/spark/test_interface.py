import datetime
from decimal import Decimal

import pytest
from pyspark.sql import functions as F
from test_docs import SPARK_PAGE, run_examples

import dedupsql
from dedupsql import DedupError


def test_the_page_of_examples(spark, folder):
    run_examples(SPARK_PAGE, {"spark": spark})


def test_values_types_and_odd_names_come_back_untouched(spark):
    columns = "`a.b` string, `x``y` decimal(9, 2), position timestamp, tags map<string, int>, `Given Name` binary"
    moment = datetime.datetime(2020, 1, 2, 3, 4, 5)
    rows = [(name, Decimal("1.50"), moment, {"k": 1}, b"\0") for name in ("Ada Lovelace", "Bo", "ada lovelace")]
    frame = spark.createDataFrame(rows, columns)
    result = dedupsql.dedup(frame, match="a.b", prefix="entity_", such_that='max("x`y") = 1.5 AND count(*) > 1')
    assert result.rows.schema[:5] == frame.schema
    assert [row[:5] for row in result.rows.collect()] == [tuple(row) for row in frame.collect()]
    assert [row[5:] for row in result.rows.collect()] == [(1, 2, 1.0, True), (2, 1, None, False), (1, 2, 1.0, True)]
    assert [row[4:] for row in result.groups.collect()] == [(Decimal("1.50"), 2), (Decimal("1.50"), 1)]
    assert result.edges.collect() == [(1, 3, 1.0)]


def test_no_rows(spark):
    result = dedupsql.dedup(spark.createDataFrame([], "id int, name string"), id="id")
    assert result.rows.columns == ["id", "name", "group_id", "group_size", "group_score"]
    assert (result.rows.count(), result.edges.count(), result.summary.groups) == (0, 0, 0)


def test_all_pairs_and_a_python_constraint(spark):
    spark.conf.set("spark.dedupsql.rowsPerTask", 1)
    frame = spark.createDataFrame([("Jon Smith", 1), ("John Smith", 2), ("John Smyth", 9)], "name string, age int")
    result = dedupsql.dedup(frame, match="name", model="xmldup", require=lambda rows: rows["age"].max() < 5)
    assert [row.group_id for row in result.rows.collect()] == [1, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({name: "x"}, f"^{name}: .* not work on Spark") for name in ("previous", "candidates", "children", "sheet")),
        ({"con": object()}, "^con: .* not work on Spark"),
        ({"match": "nmae"}, 'Did you mean "name"'),
        ({"such_that": "sum(name) ="}, "^such_that"),
        ({"treshold": 0.5}, 'Did you mean "threshold"'),
    ],
)
def test_options_are_refused_before_any_row_is_read(spark, options, message):
    frame = spark.range(1).select(F.raise_error("a row was read").cast("string").alias("name"))
    with pytest.raises(DedupError, match=message):
        dedupsql.dedup(frame, **options)


def test_other_jobs_do_not_collect_a_dataframe(spark):
    with pytest.raises(DedupError, match=r"Only dedup\(\) runs on Spark"):
        dedupsql.pairs(spark.range(3))


@pytest.mark.parametrize(
    ("ids", "billed", "message"),
    [
        ([1, 2, 2], "3", 'id: the column "id" holds "2" 2 times'),
        ([1, None, 1], "3", 'id: the column "id" is NULL in row 2'),
        ([1, 2, 3], "lots", '"billed", row 3: "lots" is no amount'),
    ],
)
def test_bad_rows_get_the_usual_error(spark, ids, billed, message):
    spark.conf.set("spark.dedupsql.rowsPerTask", 1)
    frame = spark.createDataFrame(
        zip(ids, "abc", ["1", "2", billed], strict=True), "id int, name string, billed string"
    )
    with pytest.raises(DedupError, match=f"^{message}"):
        dedupsql.dedup(frame, id="id", such_that="sum(billed) > 0")


def test_an_error_inside_a_task_reaches_the_user_as_usual(spark):
    frame = spark.createDataFrame([("Ann", 1.0), ("Bo", float("inf"))], "name string, billed double")
    with pytest.raises(DedupError, match=r'^"billed", row 2: inf is no amount'):
        dedupsql.dedup(frame, such_that="sum(billed) > 0")
