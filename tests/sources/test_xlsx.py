import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from dedupsql.errors import DedupError
from dedupsql.sources.write import write_file


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_cells_keep_their_kind(read):
    rows = [
        ["Customers"],
        [],
        [None, "id", "zip", "amount", "day", "ratio"],
        [None, 1, "01234", 1.234, date(2024, 1, 31), 0.5],
        [],
        [None, 2, 90210, 7, None, "#DIV/0!"],
    ]
    assert read("a.xlsx", workbook(data=rows)).to_pydict() == {
        "id": [1, 2],
        "zip": ["01234", "90210"],
        "amount": [1.234, 7.0],
        "day": [date(2024, 1, 31), None],
        "ratio": ["0.5", "#DIV/0!"],
    }


def test_choice_of_sheet(read):
    content = workbook(North=[["a"], ["x"]], South=[["b"], ["y"]])
    assert read("a.xlsx", content, sheet="south").to_pydict() == {"b": ["y"]}
    with pytest.raises(DedupError, match=r'"North", "South".*option sheet'):
        read("a.xlsx", content)
    with pytest.raises(DedupError, match='Did you mean "North"'):
        read("a.xlsx", content, sheet="Nort")


def test_a_sheet_of_notes_is_passed_over(read, caplog):
    content = workbook(Notes=[["Exported today"]], Data=[["a", "b"], ["x", "y"]])
    assert read("a.xlsx", content).to_pydict() == {"a": ["x"], "b": ["y"]}
    assert 'reading the sheet "Data"' in caplog.text


def test_not_a_workbook(read):
    with pytest.raises(DedupError, match="not a readable workbook"):
        read("a.xlsx", "a,b\n")


def test_written_text_is_never_a_formula_and_numbers_keep_their_digits(tmp_path):
    cells = {
        "=name": ("=1+1", "=1+1"),
        "array": ("{=A1}", "{=A1}"),
        "markup": ("<r>x</r>", "<r>x</r>"),
        "zip": ("01234", "01234"),
        "long": (2**62, str(2**62)),
        "amount": (Decimal("12.50"), 12.5),
        "nan": (float("nan"), "nan"),
        "day": (date(2024, 1, 31), datetime(2024, 1, 31)),
        "old": (date(1850, 1, 1), "1850-01-01"),
        "tags": (["a"], '["a"]'),
    }
    write_file(pa.table({name: [given] for name, (given, _) in cells.items()}), str(tmp_path / "a.xlsx"))
    header, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert {name.value: cell.value for name, cell in zip(header, row, strict=True)} == {
        name: written for name, (_, written) in cells.items()
    }
    assert all(cell.data_type != "f" for cell in header + row)


@pytest.mark.parametrize(
    ("column", "message"), [(pa.nulls(2**20), "1,048,575 rows"), (["x" * 32_768], "32,767 characters")]
)
def test_limits(tmp_path, column, message):
    with pytest.raises(DedupError, match=message):
        write_file(pa.table({"a": column}), str(tmp_path / "a.xlsx"))
    assert not list(tmp_path.iterdir())
