import csv
import gzip
import io
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.files import MAX_VALUE_BYTES, is_file, read_file

CLEAN = 'id,name,amount\n1,José Müller,"1,50"\n2,"Ann ""A""\nLee",€7\n3,Bob,\n'
COLUMNS = {"id": ["1", "2", "3"], "name": ["José Müller", 'Ann "A"\nLee', "Bob"], "amount": ["1,50", "€7", None]}


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
def test_encodings_and_delimiters(read, encoding, delimiter):
    text = saved(csv.reader(io.StringIO(CLEAN)), delimiter=delimiter)
    assert read("a.csv", text.encode(encoding)).to_pydict() == COLUMNS


@pytest.mark.parametrize(
    "text",
    [
        "Customers\n" + CLEAN,
        "Customers,,\n,,\n" + CLEAN,
        "Customers, March 2024\nExported on,2024-04-01\n\n" + CLEAN,
        '"A title\non two lines"\r\n\r\n' + CLEAN,
        "\r\r" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("id,name,amount", " id , name,amount,,"),
        CLEAN.replace("\n3", "\n\n,,\n \n3") + "\n\n",
        CLEAN.replace("\n1", "\r1").replace("\n2", "\r\n2"),
        CLEAN.replace("Bob,\n", "Bob"),
        CLEAN.replace("Bob,", "Bob,,,"),
    ],
)
def test_layouts(read, text):
    assert read("a.csv", text).to_pydict() == COLUMNS


def test_a_skipped_title_is_reported(read, caplog):
    read("a.csv", "Customers\n\n" + CLEAN)
    assert "taking row 3 for the header" in caplog.text


def test_a_legacy_encoding_is_never_taken_in_silence(read, caplog):
    read("a.csv", CLEAN)
    assert not caplog.text
    read("a.csv", "name\nИван\n".encode("cp1251"))
    assert "Windows-1252" in caplog.text and "Èâàí" in caplog.text and "option encoding" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "ascii"])
def test_a_long_file_without_accents(read, encoding):
    assert read("a.csv", ("a,b\n" + "1,x\n" * 30_000).encode(encoding))["b"].to_pylist() == ["x"] * 30_000


def test_gzip(read):
    assert read("it's [1].CSV.gz", gzip.compress(CLEAN.encode("cp1252"))).to_pydict() == COLUMNS


def test_late_values_stay_as_typed(read):
    late = ["01234", "12E3", "NO", "12345678901234567890", "NULL", " é "]
    text = "a,b\n" + "1,2\n" * 100_000 + "".join(f"1,{value}\n" for value in late)
    assert read("a.csv", text.encode("cp1252"))["b"].to_pylist()[100_000:] == late


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("name\nAnn\n\nBob\n\n\n", {"name": ["Ann", None, "Bob"]}),
        ('name\r\n"Doe, J"\r\n""\r\n', {"name": ["Doe, J", None]}),
        ("name\nA;B\nC\nD\n", {"name": ["A;B", "C", "D"]}),
        ("a,b\n", {"a": [], "b": []}),
        ("a,A,a_1,\n1,2,3,4\n", {"a": ["1"], "A_2": ["2"], "a_1": ["3"], "column4": ["4"]}),
        (",name\n0,Ann\n", {"column1": ["0"], "name": ["Ann"]}),
        ("Customers\nid,name\n1,Ann\n", {"id": ["1"], "name": ["Ann"]}),
        ("id\tname\n1\tA, B, C\n2\tD, E, F\n", {"id": ["1", "2"], "name": ["A, B, C", "D, E, F"]}),
        ('id\tname\n1\t"Al" Y\n2\t"Bo\n', {"id": ["1", "2"], "name": ['"Al" Y', '"Bo']}),
        ('id,name\n1,12" disc\n', {"id": ["1"], "name": ['12" disc']}),
    ],
)
def test_odd_tables(read, text, columns):
    assert read("a.csv", text).to_pydict() == columns


def test_options_settle_what_is_unclear(read):
    assert read("a.csv", "имя\nИван\n".encode("cp1251"), encoding="cp1251").to_pydict() == {"имя": ["Иван"]}
    assert read("a.txt", "name\nDoe, J\nRoe, K\n", delimiter="tab").to_pydict() == {"name": ["Doe, J", "Roe, K"]}
    assert read("a.csv", "name,\nAnn,5\n", header_row=1).to_pydict() == {"name": ["Ann"], "column2": ["5"]}
    assert read("a.csv", "Ann,5\n", header_row=0).to_pydict() == {"column1": ["Ann"], "column2": ["5"]}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", 'a,b\n1,2\n3,"x\n4,y\n', {}, "line 3: a cell starts with a quote"),
        ("a.csv", "a,b\n" + "1,2\n" * 999 + '3,"x\n4,"y"\n', {}, "line 1001: a cell starts with a quote"),
        ("a.csv", "a,b\n1,2\n3,Doe, J\n4,5\n", {}, "line 3: the row has 3 cells but the header has 2"),
        ("a.csv", "name\nDoe, J\nRoe, K\n", {}, "option header_row"),
        ("a.csv", "name,\nAnn,5\nBob,6\n", {}, "option header_row"),
        ("a.csv", "", {}, "nothing in it"),
        ("a.csv", b"a\n\xe9\n", {"encoding": "utf-8"}, "line 2: .* option encoding"),
        ("a.csv", "a\n", {"encoding": "klingon"}, "klingon"),
        ("a.csv", "a\n", {"delimiter": "::"}, "delimiter: '::'"),
        ("a.csv", "a\n", {"header_row": 7}, "header_row: 7"),
        ("a.csv.gz", gzip.compress(b"a\n1\n")[:-6], {}, "cannot be read"),
        ("a.parquet", "a,b\n1,2\n3,4\n", {}, "cannot be read"),
        ("a.doc", "a\n", {}, "no known format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(read, name, content, options, message):
    with pytest.raises(DedupError, match=message) as refusal:
        read(name, content, **options)
    assert "\n" not in str(refusal.value)


def test_missing_file():
    assert is_file("x.tsv.gz") and not is_file("main.customers")
    with pytest.raises(DedupError, match="no such file"):
        read_file("x.tsv.gz", ReadOptions())


def test_value_size_limit(read):
    assert len(read("a.csv", f'a,b\n1,"{"x" * 2**20}"\n')["b"][0].as_py()) == 2**20
    with pytest.raises(DedupError, match='row 2: "b" is longer than the limit'):
        read("a.csv", f"a,b\n1,x\n2,{'x' * MAX_VALUE_BYTES}x\n")


@settings(derandomize=True, max_examples=80, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.text('ab,;"\n\r é\\', max_size=5), max_size=3), max_size=6), st.sampled_from(",;\t"))
def test_every_row_comes_back(read, rows, delimiter):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    table = read("a.csv", saved([list("wxyz"), *rows], delimiter=delimiter), delimiter=delimiter)
    padded = [[cell or None for cell in row] + [None] * (4 - len(row)) for row in rows]
    assert [list(row.values()) for row in table.to_pylist()] == padded


def test_csv_needs_no_heavy_import(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.encode())
    script = (
        "import sys; from dedupsql.sources.files import ReadOptions, read_file; read_file('a.csv', ReadOptions());"
        "sys.exit(bool({'pandas', 'lxml', 'clevercsv'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
