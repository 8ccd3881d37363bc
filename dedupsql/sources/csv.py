"""CSV and TSV, with every value as text. Arrow reads a regular file, and Python's reader one that is not."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dedupsql import progress
from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.formats import format_of
from dedupsql.sources.grid import HEAD_ROWS, Row, find_header, labelled

DELIMITERS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 8_000
BATCH_ROWS = 50_000


def read_csv(text: str, path: str, options: ReadOptions) -> pa.Table:
    usual = "\t" if format_of(path) == "tsv" else ","
    sample, data = text[:SAMPLE_CHARACTERS], text.encode()
    del text
    delimiter = _sniffed(sample, usual, path) if options.delimiter is None else _checked(options.delimiter)
    # Many programs write tab-separated values without quoting, so that a quote is just a character.
    well_quoted = _is_well_quoted(data, delimiter)
    quoted = well_quoted or delimiter != "\t"

    def rows() -> Iterator[tuple[int, Row]]:
        return _rows(data, delimiter, quoted, path)

    head = list(islice(rows(), HEAD_ROWS + int(options.header_row or 0)))
    header, skipped = find_header([cells for _, cells in head], options.header_row, path)
    if len(header) == 1 and options.delimiter is None and delimiter != usual:  # it occurs only inside values
        return read_csv(data.decode(), path, replace(options, delimiter=usual))
    columns = None
    if skipped < len(head) and (well_quoted or not quoted):
        columns = _regular_columns(data, delimiter, quoted, len(header), lines_above=head[skipped][0] - 1)
    if columns is None:
        columns = _ragged_columns(islice(rows(), skipped, None), len(header), path)
    table = labelled(header, columns)
    if len(header) == 1:
        # In a single column a blank line is a missing value, except at the end of the file.
        ending = data[len(data.rstrip(b"\r\n")) :]
        table = table.slice(0, max(table.num_rows - len(ending.splitlines()[1:]), 0))
    return table


def _checked(delimiter: str) -> str:
    delimiter = {"\\t": "\t", "tab": "\t"}.get(delimiter, delimiter)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise DedupError(f"delimiter: {delimiter!r} cannot separate cells. Give one ASCII character, or tab.")
    return delimiter


def _sniffed(sample: str, usual: str, path: str) -> str:
    present = [delimiter for delimiter in DELIMITERS if delimiter in sample]
    if present in ([], [usual]) or (usual == "\t" and usual in present):
        return usual
    from clevercsv import Detector  # slow to import

    dialect = Detector().detect(sample, delimiters=present)
    if dialect is None:
        raise DedupError(f"{path}: it is not clear what separates the cells. Set the option delimiter.")
    return dialect.delimiter or usual


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Arrow does not check this, and would let an unclosed quote swallow the rows after it."""
    if b'"' not in data:
        return True
    ends = re.escape(delimiter) + r"\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
    offsets = pa.py_buffer(bytes(8) + len(data).to_bytes(8, "little"))
    content = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
    return bool(pc.match_substring_regex(content, rf"^{cell}(?:[{ends}]{cell})*$")[0].as_py())


def _rows(data: bytes, delimiter: str, quoted: bool, path: str) -> Iterator[tuple[int, Row]]:
    """Each row, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), len(data)))
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, quotechar='"' if quoted else None, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise DedupError(
            f"{path}, line {line}: a cell starts with a quote but does not end with one. "
            "Put the whole cell in quotes, and double the quotes inside it."
        ) from None


def _regular_columns(
    data: bytes, delimiter: str, quoted: bool, width: int, lines_above: int
) -> list[pa.ChunkedArray] | None:
    """None if the rows are not all as wide as the header."""
    names = [str(index) for index in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=lines_above, block_size=4 * 2**20),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', newlines_in_values=True, ignore_empty_lines=width > 1
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def _ragged_columns(rows: Iterator[tuple[int, Row]], width: int, path: str) -> list[pa.ChunkedArray]:
    """A short row is filled with NULL. A long one must have nothing in its extra cells."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := [_fitted(line, cells, width, path) for line, cells in islice(rows, BATCH_ROWS)]:
        progress.report("Reading")
        for column, values in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array([value or None for value in values], pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _fitted(line: int, cells: Row, width: int, path: str) -> Row:
    if len(cells) == width:
        return cells
    if "".join(cells[width:]).strip():
        raise DedupError(
            f"{path}, line {line}: the row has {len(cells)} cells but the header has {width}. "
            "Put quotes around values that hold the delimiter, or set the option delimiter or header_row."
        )
    if not "".join(cells).strip():
        return [""] * width
    return [*cells[:width], *[""] * (width - len(cells))]
