"""JSON and JSON Lines. Objects may differ in shape, and no value is changed to make them fit one type."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from typing import Any

import numpy as np
import pyarrow as pa

from dedupsql import progress
from dedupsql.errors import DedupError, resolve
from dedupsql.options import ReadOptions
from dedupsql.sources.formats import format_of
from dedupsql.sources.grid import distinct_names
from dedupsql.sources.nested import MAX_PATHS, OWN_TEXT, Field, as_list, as_struct, as_table, value_field
from dedupsql.sources.shred import MAX_DEPTH

SPACE = re.compile(r"\s*")


class _Number(str):
    """A number as it was written."""


def read_json(text: str, path: str, options: ReadOptions) -> pa.Table:
    try:
        objects = _documents(text, path)
        if len(objects) == 1 and (format_of(path) == "json" or isinstance(objects[0], list)):
            objects = _objects_in(objects[0], options.element, path)
        if not all(isinstance(item, dict) for item in objects):
            objects = [item if isinstance(item, dict) else {"value": item} for item in objects]
        return as_table(_fields(objects, 1, count(1), path), len(objects))
    except RecursionError:
        raise DedupError(f"{path}: it is nested more than {MAX_DEPTH} levels deep. Flatten it first.") from None
    except UnicodeEncodeError as error:
        raise DedupError(f"{path}: {error.object[:40]!r} holds half of a surrogate pair. Mend that value.") from None


def _documents(text: str, path: str) -> list[Any]:
    """One document, or several after one another."""
    decoder = json.JSONDecoder(
        parse_int=_Number, parse_float=_Number, parse_constant=_Number, object_pairs_hook=_object
    )
    documents, position = [], 0
    try:
        while (gap := SPACE.match(text, position)) and gap.end() < len(text):
            document, position = decoder.raw_decode(text, gap.end())
            documents.append(document)
            if len(documents) % 10_000 == 0:
                progress.report("Reading", position / len(text))
    except json.JSONDecodeError as error:
        raise DedupError(
            f"{path}, line {error.lineno}, column {error.colno}: broken JSON ({error.msg}). Mend it there."
        ) from None
    return documents


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is given twice keeps both of its values."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                fields[key] = [value for other, value in pairs if other == key]
    return fields


def _objects_in(document: Any, element: str | None, path: str) -> list[Any]:
    """The document if it is a list, else the list of objects that it wraps, else the document as one object."""
    if isinstance(document, list):
        return document
    lists = _lists_in(document)
    if element is not None:
        by_key = {place.rpartition("/")[2]: items for place, items in lists.items()} | lists
        return by_key[resolve("list of objects", element, by_key, path)]
    filled = [place for place, items in lists.items() if items]
    if len(filled) > 1:
        raise DedupError(f"{path}: {', '.join(filled)} are all lists of objects. Choose one with the option element.")
    if lists:
        return lists[filled[0]] if filled else []
    if isinstance(document, dict) and len(document) > 1 and all(isinstance(item, dict) for item in document.values()):
        raise DedupError(f"{path}: the objects stand under keys, not in a list. Save them as a list or as JSON Lines.")
    return [document]


def _lists_in(value: Any, place: str = "") -> dict[str, list[Any]]:
    if isinstance(value, dict):
        inner = (_lists_in(item, f"{place}/{key}" if place else key) for key, item in value.items())
        return dict(chain.from_iterable(found.items() for found in inner))
    return {place: value} if isinstance(value, list) and all(isinstance(item, dict) for item in value) else {}


def _fields(objects: list[dict[str, Any]], depth: int, paths: Iterator[int], path: str) -> list[Field]:
    """`paths` counts the keys of the whole file: each becomes a column as long as its parent."""
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    if any(next(paths) > MAX_PATHS for _ in keys):
        raise DedupError(f'{path}: over {MAX_PATHS:,} different keys, such as "{keys[-1]}". Make such keys values.')
    fields = []
    for key, name in zip(keys, distinct_names([key or "column" for key in keys]), strict=True):
        progress.report("Reading")
        array = _array([item.get(key) for item in objects], depth, paths, path)
        fields.append((value_field(name, array) if key == OWN_TEXT else pa.field(name, array.type), array))
    return fields


def _array(values: list[Any], depth: int, paths: Iterator[int], path: str) -> pa.Array:
    """Among lists, a single value is a list of one. Among objects, it is an object's own text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        if depth >= MAX_DEPTH:
            raise RecursionError
        missing = np.array([value is None for value in values])
        if list in kinds:
            lists = [value if isinstance(value, list) else [] if value is None else [value] for value in values]
            items = _array(list(chain.from_iterable(lists)), depth + 1, paths, path)
            return as_list(items, np.fromiter(map(len, lists), np.int64), missing)
        objects = [value if isinstance(value, dict) else {} if value is None else {OWN_TEXT: value} for value in values]
        return as_struct(_fields(objects, depth + 1, paths, path), missing)
    if kinds == {bool}:
        return pa.array(values, pa.bool_())
    if bool in kinds:
        values = [json.dumps(value) if isinstance(value, bool) else value for value in values]
    text = pa.array(values, pa.string())
    return _numbers(text) if kinds == {_Number} else text


def _numbers(text: pa.Array) -> pa.Array:
    """As the first numeric type that gives every number back as it was written, or else as text."""
    places = len(text.drop_null()[0].as_py().partition(".")[2])
    for numeric in (pa.int64(), pa.decimal128(38, min(places, 38)), pa.float64()):
        with suppress(pa.ArrowInvalid):
            numbers = text.cast(numeric)
            if numbers.cast(pa.string()).equals(text):
                return numbers
    return text
