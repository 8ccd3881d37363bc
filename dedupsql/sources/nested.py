"""Builds nested Arrow columns, the same way for XML, JSON and child tables."""

import pyarrow as pa

from dedupsql.arrays import Bools, Ints, offsets_of

OWN_TEXT = "#text"
MAX_PATHS = 2_000

# Keys of field and schema metadata, which let XML be written back as it came.
ATTRIBUTE, TAG, ROOT_TAG = b"xml_attribute", b"xml_tag", b"xml_root"

Field = tuple[pa.Field, pa.Array]


def value_field(name: str, array: pa.Array) -> pa.Field:
    """The field of an attribute, or of an element's own text."""
    return pa.field(name, array.type, metadata={ATTRIBUTE: b"1"})


def as_table(fields: list[Field], count: int) -> pa.Table:
    fields = fields or [(pa.field("value", pa.string()), pa.nulls(count, pa.string()))]
    return pa.Table.from_arrays([array for _, array in fields], schema=pa.schema(field for field, _ in fields))


def as_struct(fields: list[Field], missing: Bools) -> pa.Array:
    if not fields:  # neither DuckDB nor Parquet has a struct without fields
        return pa.nulls(len(missing), pa.string())
    arrays = [array for _, array in fields]
    return pa.StructArray.from_arrays(arrays, fields=[field for field, _ in fields], mask=pa.array(missing))


def as_list(items: pa.Array, counts: Ints, missing: Bools | None = None) -> pa.Array:
    mask = None if missing is None else pa.array(missing)
    return pa.ListArray.from_arrays(pa.array(offsets_of(counts), pa.int32()), items, mask=mask)
