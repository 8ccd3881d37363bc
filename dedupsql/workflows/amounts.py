"""Amounts as decimals, so that their sums are exact."""

import numpy as np
import pyarrow as pa

from dedupsql.sources.typed import typed

SCALES = (2, 4, 6, 9)
LARGEST = 1e27  # a sum of this size still fits a DECIMAL at each of those scales


def exact(values: pa.ChunkedArray, name: str, decimal: str | None, need_number: bool = True) -> pa.Array:
    """A floating-point amount becomes the short decimal that it stands for, if it stands for one."""
    if pa.types.is_float32(values.type):
        values = values.cast(pa.string()).cast(pa.float64())
    amounts = typed(values, name, decimal, need_number, pa.array(np.arange(1, len(values) + 1)))
    if pa.types.is_integer(amounts.type):
        return amounts.cast(pa.decimal128(38, 0))
    if pa.types.is_floating(amounts.type) and np.abs(floats := amounts.fill_null(0).to_numpy()).sum() < LARGEST:
        for scale in SCALES:
            if np.allclose(floats.round(scale), floats, rtol=1e-13, atol=0):
                return amounts.cast(pa.decimal128(38, scale), safe=False)
    return amounts


def is_number(values: pa.Array) -> bool:
    return pa.types.is_decimal(values.type) or pa.types.is_floating(values.type)
