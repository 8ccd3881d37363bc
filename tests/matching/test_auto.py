"""The model auto, from the outside: rows in, groups out."""

import random
import uuid
from dataclasses import replace

import pyarrow as pa
import pytest
from people import f1, groups, people, word

from dedupsql import pipeline
from dedupsql.model.format import dumps, loads
from dedupsql.options import Options


def table(columns, *rows):
    return pa.table(dict(zip(columns.split(), map(list, zip(*rows, strict=True)), strict=True)))


def names(*values):
    return pa.table({"name": pa.array(values, pa.string())})


@pytest.fixture(scope="module")
def town():
    return people(400)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        (["Ann Lee"], [1]),
        ([None, None, "", " "], [1, 2, 3, 4]),
        (["unknown", "Unknown", "n/a", "N/A", "000-000-0000", "000-000-0000"], [1, 2, 3, 4, 5, 6]),
        (["Jo", "JO"], [1, 1]),
        (["John Doe", "J. Doe"], [1, 1]),
        (["John Doe", "Doe, John"], [1, 1]),
        (["John Smith", "Jane Smith"], [1, 2]),
        (["Robert Kingsley", "Bob Kingsley"], [1, 1]),
        (["Jörg Straßer", "Jorg Strasser", "J&ouml;rg Stra&szlig;er"], [1, 1, 1]),
        (["Microsoft", "Microsfot", "Apple"], [1, 1, 2]),
        (["Acme Corporation", "ACME Corp.", "Stark Industries", "Stark Foods"], [1, 1, 2, 3]),
        (["Hollis Water Works", "Hollis Waterworks"], [1, 1]),
        (["Tarn Valley B.B.C. Studios", "Tarn Valley BBC Studios"], [1, 1]),
        (["Иван Петров", "Петров Иван", "Анна Соколова"], [1, 1, 2]),
        (["北京市海淀区颐和园路", "北京海淀区颐和园路", "上海市浦东新区世纪大道"], [1, 1, 2]),
        (["Nova Phone 13 128GB black", "Nova Phone 13 (128 GB), Black", "Nova Phone 14 128GB black"], [1, 1, 2]),
        ([f"Customer {number}" for number in range(30)], list(range(1, 31))),
    ],
)
def test_a_few_names(values, expected):
    assert groups(names(*values)) == expected


def test_a_newcomers_table_with_its_key_left_in():
    rows = table(
        "id name email city",
        (1, "John Smith", "john.smith@example.com", "London"),
        (2, "Jon Smith", "john.smith@example.com", "London"),
        (3, "Mary Jones", "mary.j@example.org", "Leeds"),
        (4, "Jones, Mary", "mary.j@example.org", None),
        (5, "Peter Brown", "pbrown@example.com", "London"),
        (6, "Sarah Smith", "sarah.smith@example.com", "London"),
        (7, "Peter Brown", "peter77@example.net", "Bath"),
    )
    assert groups(rows) == [1, 1, 2, 2, 3, 4, 5]


def test_dates_phones_and_swapped_fields():
    rows = table(
        "first last born phone",
        ("John", "Smith", "1980-03-04", "(555) 123-4567"),
        ("Jon", "Smith", "04/03/1980", "555.123.4567"),
        ("Smith", "John", "March 4th, 1980", "5551234567"),
        ("Jane", "Smith", "1982-07-09", "555-999-1212"),
        ("Omar", "Haddad", "1975-11-30", "555-222-8080"),
        ("Omar", "Hadad", "19751130", "+1 555 222 8080"),
    )
    assert groups(rows) == [1, 1, 1, 2, 3, 3]


def test_a_branch_and_a_neighbour_are_other_firms():
    rows = table(
        "name address",
        ("Acme Ltd", "12 High Street"),
        ("Acme Limited", "12 High St"),
        ("Acme Ltd", "99 Mill Road"),
        ("Zenith plc", "12 High Street"),
    )
    assert groups(rows) == [1, 1, 2, 3]


@pytest.mark.parametrize(
    "rows",
    [
        table("name city", ("Ann Lee", "Paris"), ("Bob Ray", "Paris"), ("Cy Young", "Paris")),
        table("name phone", *[(name, "") for name in ("Ann Lee", "Bob Ray", "Cy Young", "Di Fox", "Ed Poe")]),
        table("name town age", *[("UNKNOWN", word(random.Random(i)), 20 + 3 * i) for i in range(20)]),
        table("name country", ("Ann Lee", "France"), (None, "France"), (None, "France"), ("Di Fox", "Spain")),
        table("name city", *[(f"Person {i}", f"City {i % 3}") for i in range(30)]),
        table("code kind", *[(f"A{i}", ["bolt", "screw", "washer"][i % 3]) for i in range(300)]),
        table("name phone email", *[("UNKNOWN", f"555-01{i:02}", f"user{i}@example.com") for i in range(20)]),
        table("name street born", *[("UNKNOWN", f"{i + 1} Main St", f"{1950 + i}-01-{i + 1:02}") for i in range(20)]),
        table("name phone", *[(f"Name{i}", f"020 7946 {i:04}") for i in range(200)]),
        table("name city", *[(f"Customer {i:05}", ["Paris", "Lyon"][i % 2]) for i in range(1500)]),
        people(600, copies=lambda rng: 1)[0],
    ],
    ids=[
        "one city",
        "blank phones",
        "unknown",
        "only a country",
        "numbered",
        "key and kind",
        "serial",
        "one street",
        "all serial",
        "padded",
        "no duplicates",
    ],
)
def test_strangers_stay_alone(rows):
    assert groups(rows) == list(range(1, len(rows) + 1))


def test_two_identical_rows_among_ten():
    rows = people(9, copies=lambda rng: 1)[0]
    assert groups(pa.concat_tables([rows, rows[:1]])) == [*range(1, 10), 1]


@pytest.mark.parametrize("entities", [3, 20, 400])
@pytest.mark.parametrize("copies", [lambda rng: 2, lambda rng: rng.choice([1, 1, 2, 3])], ids=["all", "some"])
def test_finds_the_duplicates_at_any_size(entities, copies):
    rows, truth = people(entities, copies, seed=1)
    assert f1(groups(rows), truth) > 0.99


@pytest.mark.parametrize("others", [100, 500])
def test_an_entity_of_200_rows_comes_out_whole(others):
    sizes = iter([200] + [1] * others)
    rows, truth = people(1 + others, copies=lambda rng: next(sizes))
    assert f1(groups(rows), truth) == 1


def test_an_empty_column_changes_nothing(town):
    rows, _ = town
    assert groups(rows.append_column("fax", pa.nulls(len(rows), pa.string()))) == groups(rows)


@pytest.mark.parametrize(
    "value",
    [
        lambda rng, row, number: str(number),
        lambda rng, row, number: str(uuid.UUID(int=rng.getrandbits(128))),
        lambda rng, row, number: "Head office",
        lambda rng, row, number: word(rng, 4),
        lambda rng, row, number: f"2021-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02} 10:{number % 60:02}:00",
        lambda rng, row, number: row["town"],
        lambda rng, row, number: "Ask at the desk" if rng.random() < 0.3 else row["street"],
    ],
    ids=["counter", "uuid", "constant", "noise", "load time", "repeated", "placeholder"],
)
def test_a_useless_column_does_no_harm(town, value):
    (rows, truth), rng = town, random.Random(0)
    extra = [value(rng, row, number) for number, row in enumerate(rows.to_pylist())]
    assert f1(groups(rows.append_column("extra", pa.array(extra))), truth) > 0.99


def test_a_placeholder_of_the_tables_own_is_found(town):
    rows, _ = town
    phones = ["555-0100199" if number % 10 == 0 else phone for number, phone in enumerate(rows["phone"].to_pylist())]
    model = pipeline.model_of(rows.drop_columns("phone").append_column("phone", pa.array(phones)), Options())
    assert {field.path: field.placeholders for field in model.fields if field.placeholders} == {
        "phone": ("555 0100199",)
    }


def test_a_rare_value_says_more_than_a_common_one():
    rng = random.Random(0)
    rows = names(
        "Ann Smith", "Ann B. Smith", "Ann Quixley", "Ann B. Quixley", *(f"{word(rng)} Smith" for _ in range(99))
    )
    score = {(a, b): score for a, b, score in zip(*pipeline.pairs(rows, Options()).edges(), strict=True)}
    assert score[2, 3] > score[0, 1]


def test_a_saved_model_gives_the_same_result(town):
    rows = town[0].append_column("key", pa.array(range(len(town[0]))))
    fitted = pipeline.run(rows, Options())
    assert pipeline.run(rows, Options(model=loads(dumps(fitted.matching.model)))).added == fitted.added


def test_keys_find_what_all_pairs_find(town):
    rows, _ = town
    model = pipeline.model_of(rows, Options())
    assert f1(groups(rows, model=replace(model, candidates="all")), groups(rows)) > 0.995


def test_a_table_too_large_to_fit_whole():
    rows, truth = people(9_000)
    outcome = pipeline.run(rows, Options())
    assert outcome.matching.model.least_overlap > 0
    assert f1(outcome.added["group_id"].to_pylist(), truth) > 0.99


def test_identical_rows_make_linear_work():
    outcome = pipeline.run(table("name city", *[("Ann Lee", "Paris")] * 20_000), Options())
    assert set(outcome.added["group_size"].to_pylist()) == {20_000}
    assert len(outcome.matching.edges().score) < 10 * 20_000


def sets(*members):
    return table("set_id id", *[(number, row) for number, rows in enumerate(members) for row in rows])


def test_examples_teach_which_field_to_trust():
    """Everyone has moved house, and a few examples say that they are the same people still."""
    rng, rows = random.Random(0), []
    for _ in range(40):
        name = f"{word(rng)} {word(rng, 3)}"
        rows += [(len(rows) + copy, name, f"{word(rng, 3)} {word(rng)}") for copy in range(2)]
    rows, truth = table("id name address", *rows), [number // 2 for number in range(80)]
    assert f1(groups(rows, id="id"), truth) == 0
    assert f1(groups(rows, id="id", same=sets(*[(2 * i, 2 * i + 1) for i in range(10)])), truth) == 1


def test_examples_teach_that_look_alikes_differ():
    rng, rows = random.Random(0), []
    for _ in range(40):
        name, address = f"{word(rng)} {word(rng, 3)}", f"{word(rng, 3)} {word(rng)}"
        rows += [(len(rows), name, address), (len(rows) + 1, f"{name} {word(rng)}", address)]
    rows = table("id name address", *rows)
    assert max(groups(rows, id="id")) == 40
    assert max(groups(rows, id="id", different=sets(*[(2 * i, 2 * i + 1) for i in range(15)]))) == 80


def test_one_example_against_the_text_parts_no_other_group():
    rows = table(
        "id name",
        *enumerate(["Harbour Lights Limited", "Harbour Lights Ltd", "Vasquez & Lindqvist", "VASQUEZ AND LINDQVIST"]),
    )
    assert groups(rows, id="id", different=sets((0, 1))) == [1, 2, 3, 3]
