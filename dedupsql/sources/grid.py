"""What CSV files and sheets share: rows of cells under a header, perhaps with a title above it."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import count, takewhile

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.errors import DedupError

HEAD_ROWS = 200  # how many rows are looked at to find the header

Row = Sequence[str]

log = logging.getLogger("dedupsql")


def find_header(head: Sequence[Row], header_row: float | None, place: str) -> tuple[Row, int]:
    """The header's cells, and the number of rows before the first row of data."""
    if header_row == 0:
        return [""] * max(map(len, head), default=0), 0
    if header_row is not None:
        if header_row not in range(1, len(head) + 1):
            raise DedupError(f"header_row: {header_row:g} is not a row from 1 to {len(head)} of {place}, nor 0.")
        return head[int(header_row) - 1], int(header_row)
    filled = [row for row in head if _extent(row)]
    if not filled:
        raise DedupError(f"{place}: there is nothing in it. It needs at least a header that names the columns.")
    extents = Counter(map(_extent, filled))
    width = max(extents, key=lambda extent: (extents[extent], extent))
    index = next(index for index, row in enumerate(head) if _extent(row) and not _is_title(head[index:], width))
    if head[index] is not filled[0]:
        if not _is_surely_header(head, index):
            raise DedupError(
                f"{place}: the header may be row {head.index(filled[0]) + 1}, or row {index + 1} under a title. "
                "Say which with the option header_row."
            )
        log.warning("%s: taking row %d for the header. The option header_row names another.", place, index + 1)
    return head[index], index + 1


def labelled(header: Row, columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    """The table, without the columns and rows that are only spacing."""
    names = [" ".join(name.split()) for name in header]
    kept = [index for index, column in enumerate(columns) if names[index] or column.null_count < len(column)]
    table = pa.Table.from_arrays(
        [columns[index] for index in kept], distinct_names([names[index] or f"column{index + 1}" for index in kept])
    )
    if len(kept) <= 1 or any(column.null_count == 0 for column in table.columns):
        return table
    return table.filter(reduce(pc.or_, (column.is_valid() for column in table.columns)))


def distinct_names(names: Sequence[str]) -> list[str]:
    """A second "name" becomes "name_1". As in DuckDB, letter case makes no difference."""
    given = {name.casefold() for name in names}
    chosen: dict[str, str] = {}
    for name in names:
        if name.casefold() in chosen:
            numbered = (f"{name}_{number}" for number in count(1))
            name = next(new for new in numbered if new.casefold() not in given and new.casefold() not in chosen)
        chosen[name.casefold()] = name
    return list(chosen.values())


def _extent(row: Row) -> int:
    """How far the row's values reach."""
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)


def _is_title(rows: Sequence[Row], width: int) -> bool:
    """Whether the first row falls far short of the table's width, or short of it and a gap follows."""
    first, block = rows[0], list(takewhile(_extent, rows))
    if _extent(first) >= width:
        return False
    set_apart = len(block) < len(rows) and all(_extent(row) < width for row in block)
    return set_apart or 2 * _extent(first) <= width or sum(bool(cell.strip()) for cell in first) == 1


def _is_surely_header(head: Sequence[Row], index: int) -> bool:
    """Taking a row of data for the header would lose it."""
    header = head[index]
    if any(re.fullmatch(r"[-\d.,/ ]+", cell) for cell in header if cell.strip()):
        return False
    if _extent(header) > 2 or not _extent(head[index - 1]) or len(head[index - 1][0].split()) > 2:
        return True
    # "name" above "Doe, John" is no title, but "Customers" above "id,name" and "1,John" is.
    digits = [any(map(str.isdigit, "".join(row))) for row in head[index : index + 2]]
    return digits == [False, True]
