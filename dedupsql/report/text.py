"""Users' values as short, readable text."""

import json
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jinja2.utils import htmlsafe_json_dumps

from dedupsql.arrays import owners_of
from dedupsql.matching.text import as_text
from dedupsql.sources.shred import Node

MAX_CHARACTERS = 300
MAX_OCCURRENCES = 8


def clipped(text: str, length: int = MAX_CHARACTERS) -> str:
    return text if len(text) <= length else text[:length] + "…"


def cells(leaf: Node) -> list[str]:
    """For each row, its first occurrences of a path, one a line."""
    rows, counts = owners_of(leaf.row_offsets), np.diff(leaf.row_offsets)
    is_shown = np.arange(len(rows)) - leaf.row_offsets[rows] < MAX_OCCURRENCES
    texts = pc.utf8_slice_codeunits(as_text(leaf.values).filter(is_shown).fill_null(""), 0, MAX_CHARACTERS + 1)
    lines: list[list[str]] = [[] for _ in counts]
    for row, text in zip(rows[is_shown].tolist(), texts.to_pylist(), strict=True):
        lines[row].append(text)
    return [
        clipped("\n".join(shown)) + (f"\n… and {count - len(shown):,} more" if count > len(shown) else "")
        for shown, count in zip(lines, counts.tolist(), strict=True)
    ]


def figure(value: Any) -> str:
    """One side of a condition. A float loses its rounding noise, and a decimal keeps every digit."""
    if value is None:
        return "no value"
    if isinstance(value, float):
        return f"{value:,.15g}"
    if is_number(value):
        return f"{Decimal(value):,f}"
    return clipped(str(value), 80)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_numeric(values: pa.Array | None) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return values is not None and any(is_kind(values.type) for is_kind in kinds)


def as_json(value: object) -> str:
    """Safe inside a script element."""
    return htmlsafe_json_dumps(value, json.dumps, ensure_ascii=False, separators=(",", ":"))
