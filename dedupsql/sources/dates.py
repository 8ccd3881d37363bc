"""Dates and times as people write them. One format holds for a whole column."""

from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import whole
from dedupsql.errors import DedupError
from dedupsql.sources.texts import Texts

ISO = r"\d{4}-\d\d-\d\d(?:[T ].*)?"
DATE = r"(?:\d{1,4}[-./]\d\d?[-./]\d{2,4}|\d{4}[-./]\d\d?[-./]\d|\d\d?[- ]\pL{3,9}[- ]\d{2,4}|\pL{3,9} \d\d?,? \d{4})"
TIME = r"(?: \d\d?:\d\d.*)?"
DAYS = [
    *(mark.join(order) for mark in "-/." for order in (("%Y", "%m", "%d"), ("%d", "%m", "%Y"))),
    *("%m/%d/%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
]
TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def as_dates(texts: Texts, date_format: str | None) -> pa.Array | None:
    """A DATE or TIMESTAMP for each distinct text, or None if they are not all dates."""
    if date_format is not None:
        try:
            if (given := _parsed(texts.distinct, [date_format])) is not None:
                return given
        except duckdb.Error:
            raise DedupError(f'date_format: "{date_format}" is no strptime format. Give one like %d/%m/%Y.') from None
    if texts.all_match(ISO):
        for kind in (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                return texts.distinct.cast(kind)
    if not texts.all_match(DATE + TIME):
        return None
    formats = [day for day in DAYS if texts.all_match(_shape(day) + TIME)]
    parsed = {day: _parsed(texts.distinct, [day + time for time in TIMES]) for day in formats}
    readings = [(day, dates) for day, dates in parsed.items() if dates is not None]
    for day, dates in readings[1:]:
        if (differs := pc.not_equal(dates, readings[0][1])).true_count:
            raise texts.error(differs, f"may be {readings[0][0]} or {day}. Say which with the option date_format.")
    return readings[0][1] if readings else None


def _shape(day: str) -> str:
    """The pattern of a format. strptime alone would take 01 for the year 1."""
    shapes = {"Y": r"\d{4}", "y": r"\d\d", "m": r"\d\d?", "d": r"\d\d?", "b": r"\pL{3}", "B": r"\pL+"}
    return "".join(shapes[part[0]] + part[1:].replace(".", r"\.") for part in day.split("%")[1:])


def _parsed(texts: pa.Array, formats: list[str]) -> pa.Array | None:
    moments = whole(steps.run("parse_dates", {"texts": pa.table({"text": texts})}, {"formats": formats})["moment"])
    if moments.null_count:
        return None
    days = moments.cast(pa.date32())
    return days if days.cast(moments.type).equals(moments) else moments
