"""From a table of XML nodes, as read or as edited in SQL, to one nested row per object."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dedupsql import progress
from dedupsql.arrays import Ints, codes_of, offsets_of, whole
from dedupsql.errors import DedupError
from dedupsql.sources.grid import distinct_names
from dedupsql.sources.nested import ATTRIBUTE, OWN_TEXT, TAG, Field, as_list, as_struct, as_table, value_field
from dedupsql.sources.shred import MAX_DEPTH

NUMBERS = ("object", "node", "parent", "position")

# A node's key is its object's rank followed by its own number, so numbers need only be unique within an object.
# The number 0 stands for "whichever there is": the parent of a row that names none.
NODE_BITS = 35
NODE_MASK = 2**NODE_BITS - 1


def is_node_table(table: pa.Table) -> bool:
    return {*NUMBERS, "path", "value"} <= set(table.column_names)


def to_objects(table: pa.Table) -> pa.Table:
    """Objects in the order of their numbers. Every row counts, even if its parent's row has been deleted."""
    tree = _Tree(table)
    objects = tree.occurrences("")
    metadata = (table.schema.metadata or {}) | ({TAG: objects.tag} if objects.tag else {})
    return as_table(objects.fields, len(objects.parent)).replace_schema_metadata(metadata)


class _Occurrences(NamedTuple):
    """The nodes of one path, in the order of their keys."""

    path: str
    tag: str | None
    parent: Ints
    position: Ints
    text: pa.Array
    fields: list[Field]


class _Tree:
    def __init__(self, table: pa.Table) -> None:
        if table["object"].null_count:
            raise DedupError('the table of nodes has a row whose "object" is NULL. Give it its object\'s number.')
        objects, nodes, parents, self.position = (_numbers(table, name) for name in NUMBERS)
        ranks = np.unique(objects, return_inverse=True)[1] << NODE_BITS
        self.key, self.parent = ranks + nodes, ranks + parents
        self.values = whole(table["value"]).cast(pa.string())
        self.tags = table["tag"] if "tag" in table.column_names else None
        codes, paths = codes_of(table["path"].cast(pa.string()).fill_null(""))
        by_path = np.split(np.lexsort((self.key, codes)), offsets_of(np.bincount(codes))[1:-1])
        self.rows: dict[str, Ints] = dict(zip(paths.to_pylist(), by_path, strict=False))
        self.children: dict[str, dict[str, None]] = defaultdict(dict)
        for path in sorted(self.rows, key=lambda path: (self.key[self.rows[path][0]], path)):
            if path.count("/") >= MAX_DEPTH:
                raise DedupError(f'"{path[:40]}..." is nested more than {MAX_DEPTH} levels deep. Flatten it first.')
            while path:
                above = path.rpartition("/")[0]
                self.children[above][path] = None
                path = above

    def occurrences(self, path: str) -> _Occurrences:
        progress.report("Reading")
        children = [self.occurrences(child) for child in self.children[path]]
        rows = self.rows.get(path, np.empty(0, np.int64))
        tag = self.tags[int(rows[0])].as_py() if self.tags is not None and len(rows) else None
        keys, parent, position = self.key[rows], self.parent[rows], self.position[rows]
        text = self.values.take(rows)
        if not path:  # an object has one element, whatever its children call it
            keys, children = keys & ~NODE_MASK, [child._replace(parent=child.parent & ~NODE_MASK) for child in children]
        if children and (keys[1:] == keys[:-1]).any():
            raise DedupError(f'the table of nodes has two rows for one "{path or tag}" element. Number them apart.')
        if len(deleted := _deleted_parents(keys, children)):
            keys = np.concatenate([keys, deleted])
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            parent = np.concatenate([parent, deleted & ~NODE_MASK])[order]
            position = np.concatenate([position, np.zeros_like(deleted)])[order]
            text = pa.concat_arrays([text, pa.nulls(len(deleted), text.type)]).take(order)
        fields = _fields(keys, children)
        if (fields or not path) and text.null_count < len(text):
            fields.append((value_field(OWN_TEXT, text), text))
        return _Occurrences(path, tag, parent, position, text, fields)


def _numbers(table: pa.Table, name: str) -> Ints:
    try:
        numbers = whole(table[name]).cast(pa.int64()).fill_null(0).to_numpy()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise DedupError(f'"{name}" in the table of nodes must hold whole numbers. Cast it to BIGINT.') from None
    if name in ("node", "parent") and (numbers >> NODE_BITS).any():
        raise DedupError(f'"{name}" in the table of nodes must be from 0 to {NODE_MASK:,}. Number the nodes again.')
    return numbers


def _absent(wanted: Ints, keys: Ints) -> Ints:
    found = np.append(keys, -1)[np.searchsorted(keys, wanted)]
    return np.unique(wanted[np.where(wanted & NODE_MASK, found, found & ~NODE_MASK) != wanted])


def _deleted_parents(keys: Ints, children: list[_Occurrences]) -> Ints:
    absent = _absent(np.concatenate([keys[:0], *(child.parent for child in children)]), keys)
    named = absent[absent & NODE_MASK > 0]
    return np.concatenate([named, _absent(absent, named)])


def _fields(keys: Ints, children: list[_Occurrences]) -> list[Field]:
    """Each child path as a field of the elements with these keys. It is a list if it ever repeats."""
    steps = [child.path.rpartition("/")[2] for child in children]
    taken = {step.casefold() for step in steps}
    names = distinct_names(
        [step[1:] if step[:1] == "@" and step[1:].casefold() not in taken else step for step in steps]
    )
    fields = []
    for child, step, name in zip(children, steps, names, strict=True):
        items = as_struct(child.fields, np.zeros(len(child.parent), np.bool_)) if child.fields else child.text
        owners = np.searchsorted(keys, child.parent)
        counts = np.bincount(owners, minlength=len(keys))
        order = np.lexsort((child.position, owners))
        if counts.max() > 1:
            array = as_list(items.take(order), counts)
        else:
            array = items.take(pa.array(np.append(order, 0)[offsets_of(counts)[:-1]], mask=counts == 0))
        metadata = {ATTRIBUTE: "1"} if step.startswith("@") else {}
        if child.tag and child.tag != name and child.tag.rpartition("}")[2] == step.lstrip("@").rpartition(":")[2]:
            metadata[TAG] = child.tag
        fields.append((pa.field(name, array.type, metadata=metadata or None), array))
    return fields
