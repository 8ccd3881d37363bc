"""Users' values as short, readable text."""

import json

import numpy as np
import pyarrow.compute as pc
from jinja2.utils import htmlsafe_json_dumps

from dedupsql.arrays import owners_of
from dedupsql.matching.text import as_text
from dedupsql.sources.shred import Node

MAX_CHARACTERS = 300
MAX_OCCURRENCES = 20


def clipped(text: str, length: int = MAX_CHARACTERS) -> str:
    return text if len(text) <= length else text[:length] + "…"


def cells(leaf: Node, length: int) -> list[str]:
    """For each row, its first occurrences of a path, one a line."""
    rows, counts = owners_of(leaf.row_offsets), np.diff(leaf.row_offsets)
    is_shown = np.arange(len(rows)) - leaf.row_offsets[rows] < MAX_OCCURRENCES
    texts = pc.utf8_slice_codeunits(as_text(leaf.values).filter(is_shown).fill_null(""), 0, length + 1)
    lines: list[list[str]] = [[] for _ in counts]
    for row, text in zip(rows[is_shown].tolist(), texts.to_pylist(), strict=True):
        lines[row].append(text)
    return [_cell(shown, count, length) for shown, count in zip(lines, counts.tolist(), strict=True)]


def _cell(lines: list[str], count: int, length: int) -> str:
    text = "\n".join(lines)
    if count > 1 and (count > len(lines) or len(text) > length):
        return f"{text[:length]}… ({count:,} in all)"
    return clipped(text, length)


def as_json(value: object) -> str:
    """Safe inside a script element."""
    return htmlsafe_json_dumps(value, json.dumps, ensure_ascii=False, separators=(",", ":"))
