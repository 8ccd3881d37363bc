"""The typed copy of a column, which constraints see: text becomes exact amounts, dates or booleans."""

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import whole
from dedupsql.errors import DedupError
from dedupsql.options import ReadOptions
from dedupsql.sources.amounts import as_amounts
from dedupsql.sources.dates import as_dates
from dedupsql.sources.texts import Texts

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def typed(
    values: pa.Array,
    name: str,
    decimal: str | None,
    need_number: bool,
    row_names: pa.Array,
    date_format: str | None = None,
) -> pa.Array:
    """Blank text and NaN are NULL. With `need_number`, anything but amounts or dates is an error that names a row."""
    if decimal not in (None, ".", ","):
        raise DedupError(f'decimal: "{decimal}" is no decimal mark. Give . or ,')
    values = whole(values)
    if pa.types.is_floating(values.type):
        return _finite(values, name, row_names)
    if values.type not in TEXT_TYPES:
        return values
    texts = Texts(values.cast(pa.string()), name, row_names)
    if not len(texts.distinct):
        return pa.nulls(len(values))
    converted = as_dates(texts, date_format)
    if converted is None:
        converted = as_amounts(texts, decimal, need_number)
    if converted is None and texts.all_match("(?i)true|false"):
        converted = texts.distinct.cast(pa.bool_())
    return pc.if_else(texts.codes.is_valid(), texts.written, None) if converted is None else converted.take(texts.codes)


def typed_as_set(values: pa.Array, name: str, options: ReadOptions, need_number: bool, row_names: pa.Array) -> pa.Array:
    """If the rows are part of a table, witnesses from the rest make them read as they would in the whole."""
    count, witnesses = len(values), getattr(options, "witnesses", None)
    if witnesses is not None and values.type in TEXT_TYPES:
        witnesses = witnesses.filter(pc.field("path") == name)
        values = pa.concat_arrays([whole(values), whole(witnesses["value"]).cast(values.type)])
        row_names = pa.concat_arrays([row_names, whole(witnesses["id"]).cast(row_names.type)])
    return typed(values, name, options.decimal, need_number, row_names, options.date_format)[:count]


def _finite(values: pa.Array, name: str, row_names: pa.Array) -> pa.Array:
    """Infinity equals itself, so it would balance any group."""
    row = pc.index(pc.is_inf(values), True).as_py()
    if row >= 0:
        raise DedupError(f'"{name}", row {row_names[row]}: {values[row]} is no amount. Correct it, or make it NULL.')
    return pc.if_else(pc.is_nan(values), None, values)
