"""Writes rows as XML objects. A table that was read from XML gets its tags, attributes and namespaces back."""

import io
import re
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa
from lxml import etree

from dedupsql import progress
from dedupsql.errors import DedupError
from dedupsql.sources.nested import ATTRIBUTE, OWN_TEXT, ROOT_TAG, TAG

BATCH_ROWS = 5_000


class _Part(NamedTuple):
    """How one field is written."""

    tag: str
    is_attribute: bool
    parts: "dict[str, _Part]"


def write_xml(table: pa.Table, file: io.BufferedIOBase, path: str) -> None:
    metadata = table.schema.metadata or {}
    root = metadata.get(ROOT_TAG, b"objects").decode()
    shape = _Part(metadata.get(TAG, b"object").decode(), False, {field.name: _part(field) for field in table.schema})
    with etree.xmlfile(file, encoding="utf-8") as xml:
        xml.write_declaration()
        with xml.element(root, nsmap=_default_namespace(root)):
            xml.write("\n")
            for batch in progress.batches(table.num_rows, BATCH_ROWS):
                progress.report("Writing", batch.start / max(table.num_rows, 1))
                for number, row in enumerate(table[batch].to_pylist(), batch.start + 1):
                    element = etree.Element(shape.tag, nsmap=_default_namespace(shape.tag))
                    try:
                        _fill(element, shape, row)
                    except ValueError:
                        raise DedupError(
                            f"{path}: row {number} holds a control character, which XML cannot. Use another format."
                        ) from None
                    xml.write(element, pretty_print=True)
    file.write(b"\n")


def _part(field: pa.Field) -> _Part:
    metadata, kind = field.metadata or {}, field.type
    while hasattr(kind, "value_type") and not pa.types.is_map(kind):
        kind = kind.value_type
    if pa.types.is_map(kind):
        kind = pa.struct([kind.key_field, kind.item_field])
    parts = {inner.name: _part(inner) for inner in kind} if pa.types.is_struct(kind) else {}
    is_attribute = (ATTRIBUTE in metadata or field.name.startswith("@")) and not pa.types.is_nested(field.type)
    return _Part(metadata[TAG].decode() if TAG in metadata else _xml_name(field.name), is_attribute, parts)


def _xml_name(name: str) -> str:
    if name == OWN_TEXT:
        return name
    name = re.sub(r"[^-.0-9A-Z_a-zÀ-ÖØ-öø-˿Ͱ-ͽͿ-\u1fff\u3001-\ud7ff]", "_", name.removeprefix("@"))
    return name if re.match(r"[^-.0-9]", name) else f"_{name}"


@cache
def _default_namespace(tag: str) -> dict[None, str] | None:
    namespace = etree.QName(tag).namespace
    return {None: namespace} if namespace else None


def _fill(element: Any, part: _Part, value: Any) -> None:
    if isinstance(value, tuple) and part.parts:  # an entry of a map
        value = dict(zip(part.parts, value, strict=True))
    if isinstance(value, dict):
        for name, inner in value.items():
            if inner is not None:
                _add(element, part.parts[name], inner)
    elif isinstance(value, list):  # a list in a list
        _add(element, part._replace(tag="item"), value)
    elif value is not None:
        element.text = _text(value)


def _add(parent: Any, part: _Part, value: Any) -> None:
    if part.tag == OWN_TEXT:
        parent.text = _text(value)
    elif part.is_attribute:
        parent.set(part.tag, _text(value))
    else:
        for item in value if isinstance(value, list) else [value]:
            _fill(etree.SubElement(parent, part.tag, nsmap=_default_namespace(part.tag)), part, item)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
