"""The typed copy of a text column, which constraints see."""

import pyarrow as pa

from dedupsql.errors import DedupError


def typed(values: pa.Array, name: str, decimal: str | None, need_number: bool, row_names: pa.Array) -> pa.Array:
    if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
        return values
    try:
        return values.cast(pa.decimal128(18, 4))
    except pa.ArrowInvalid as error:
        if need_number:
            raise DedupError(f'"{name}": {error}') from None
        return values
