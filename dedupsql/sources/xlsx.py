"""Excel workbooks, read and written."""

import io
import logging
import math
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from dedupsql import progress
from dedupsql.errors import DedupError, resolve
from dedupsql.options import ReadOptions
from dedupsql.sources.grid import HEAD_ROWS, find_header, labelled

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
EXACT_DIGITS = 15  # Excel rounds a number that has more
FIRST_YEAR = 1900

log = logging.getLogger("dedupsql")


def read_xlsx(file: BinaryIO, path: str, options: ReadOptions) -> pa.Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheet = _chosen_sheet(book, options.sheet, path)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise DedupError(f"{path}: not a readable workbook ({error}). Save it again as xlsx, unprotected.") from None
    head = [[_text(cell) for cell in row] for row in rows[: HEAD_ROWS + int(options.header_row or 0)]]
    header, skipped = find_header(head, options.header_row, f'{path}, sheet "{sheet.name}"')
    columns = list(zip(*rows[skipped:], strict=True)) or [()] * len(header)
    return labelled(header, [_column(cells) for cells in columns])


def _chosen_sheet(book: Any, name: str | None, path: str) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if name is not None:
        names = [resolve("sheet", str(name), book.sheet_names, path)]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names or book.sheet_names]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if sheet.width > 1]
    if len(filled) > len(tables) == 1:  # the others are notes
        log.warning('%s: reading the sheet "%s". The option sheet names another.', path, tables[0].name)
        return tables[0]
    if len(filled) > 1:
        listed = ", ".join(f'"{sheet.name}"' for sheet in filled)
        raise DedupError(f"{path}: the sheets {listed} all hold data. Choose one with the option sheet.")
    return (filled or sheets)[0]


def _column(cells: Sequence[Any]) -> pa.Array:
    """A column of one kind of cell keeps its type. Any other is text."""
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float}:
        whole = all(value is None or (value % 1 == 0 and abs(value) < 2**53) for value in values)
        return pa.array(values, pa.float64()).cast(pa.int64() if whole else pa.float64())
    if kinds == {date, datetime}:
        return pa.array([datetime.combine(value, time()) if type(value) is date else value for value in values])
    if kinds in ({date}, {datetime}, {time}, {bool}):
        return pa.array(values)
    return pa.array([_text(cell) or None for cell in cells], pa.string())


def _text(cell: Any) -> str:
    return f"{cell:.{EXACT_DIGITS}g}" if isinstance(cell, float) else str(cell)


def write_xlsx(table: pa.Table, draft: Path, path: str) -> None:
    """Write a table that has no nested columns."""
    from xlsxwriter import Workbook

    if table.num_rows >= MAX_ROWS or table.num_columns > MAX_COLUMNS:
        raise DedupError(
            f"{path}: a sheet holds {MAX_ROWS - 1:,} rows and {MAX_COLUMNS:,} columns, and this table has "
            f"{table.num_rows:,} and {table.num_columns:,}. Write CSV or Parquet instead."
        )
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        dates = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for index, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
            progress.report("Writing", index / table.num_columns)
            sheet.write_string(0, index, name, bold)
            sheet.set_column(index, index, 19 if pa.types.is_temporal(column.type) else max(len(name) + 2, 10))
            for row, value in enumerate(column.to_pylist(), 1):
                if value is None:
                    continue
                if isinstance(value, bool):
                    sheet.write_boolean(row, index, value)
                elif _is_exact_number(value):
                    sheet.write_number(row, index, value)
                elif isinstance(value, date) and value.year > FIRST_YEAR and not getattr(value, "tzinfo", None):
                    sheet.write_datetime(row, index, value, dates.get(type(value), dates[datetime]))
                elif sheet.write_string(row, index, str(value)):
                    raise DedupError(
                        f'{path}: "{name}" in row {row} is longer than the {MAX_CHARACTERS:,} characters that a cell '
                        "holds. Write CSV or Parquet instead."
                    )
    draft.write_bytes(content.getbuffer())


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and len(str(value).replace(".", "").lstrip("-0")) <= EXACT_DIGITS
