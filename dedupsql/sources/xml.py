"""An XML file as a table of nodes: one row for each element and attribute of each object."""

from collections import defaultdict
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Bools, Ints
from dedupsql.memory import release_memory
from dedupsql.options import ReadOptions
from dedupsql.sources.nested import ROOT_TAG, as_list
from dedupsql.sources.xml_objects import local_name, may_be_in_object, object_paths
from dedupsql.sources.xml_parser import Document, Tags, parse

LAYOUT = r"^\s*\n\s*|\s*\n\s*$"  # a line break around a value, and its indent


def read_nodes(path: str, options: ReadOptions) -> pa.Table:
    """Paths start below the object, whose own path is empty. Numbers count from 1, and position among namesakes."""
    document = parse(path, options.encoding, partial(may_be_in_object, options.element) if options.element else None)
    objects = object_paths(document, options.element, path)
    inner = [_below_object(tags, objects) for tags in document.paths]
    in_object = np.array([tags is not None for tags in inner])[document.path]
    holder = _holders(document, inner)
    kept = np.flatnonzero(in_object & (holder == np.arange(len(holder))))
    number = np.zeros(len(holder), np.int32)
    number[kept] = np.arange(1, len(kept) + 1)
    paths, parent = document.path[kept], number[document.parent[kept]]
    values = _values(document.pieces, number[holder[document.owner]], len(kept))
    document = document._replace(pieces=pa.nulls(0))
    release_memory()
    columns = {
        "object": np.cumsum(parent == 0, dtype=np.int32),
        "node": number[kept],
        "parent": pa.array(parent, mask=parent == 0),
        "path": pa.array(_path_names(inner, document.prefixes), pa.string()).take(paths),
        "position": _positions(parent, np.where(parent == 0, 0, paths)),
        "value": values,
        "tag": pa.array([tags[-1].lstrip("@") if tags else None for tags in document.paths], pa.string()).take(paths),
    }
    return pa.table(columns, metadata={ROOT_TAG: document.paths[1][0]})


def _below_object(tags: Tags, objects: set[Tags]) -> Tags | None:
    return next((tags[depth:] for depth in range(len(tags) + 1) if tags[:depth] in objects), None)


def _path_names(inner: list[Tags | None], prefixes: dict[str, str]) -> list[str | None]:
    """Namespaces are left out, unless that would give two siblings one name."""
    names: dict[Tags, str] = {(): ""}
    namesakes: dict[tuple[Tags, str], list[str]] = defaultdict(list)
    paths = [tags for tags in dict.fromkeys(inner) if tags]
    for tags in paths:
        namesakes[tags[:-1], local_name(tags[-1])].append(tags[-1])
    for tags in paths:
        above, tag, name = tags[:-1], tags[-1], local_name(tags[-1])
        siblings = namesakes[above, name]
        names[tags] = f"{names[above]}/{_prefixed(tag, siblings, prefixes) if siblings[1:] else name}".lstrip("/")
    return [None if tags is None else names[tags] for tags in inner]


def _prefixed(tag: str, namesakes: list[str], prefixes: dict[str, str]) -> str:
    """The name with the file's own prefix, or with a new one if an earlier namesake has taken that."""
    namesakes = sorted(namesakes, key=lambda namesake: "{" in namesake)
    used = [prefixes.get(namesake.lstrip("@{").rpartition("}")[0], "") for namesake in namesakes]
    index = namesakes.index(tag)
    prefix = f"ns{index}" if used[index] in used[:index] else used[index]
    _, at, name = local_name(tag).rpartition("@")
    return f"{at}{prefix}:{name}" if prefix else at + name


def _holders(document: Document, inner: list[Tags | None]) -> Ints:
    """The node that each node's text belongs to: itself, or the running text that it marks up, or 0 for none."""
    is_attribute = np.array([bool(tags) and tags[-1].startswith("@") for tags in document.paths])[document.path]
    is_prose = _is_prose(document, inner, is_attribute)
    holder = np.arange(len(document.path), dtype=np.int32)
    inside = np.flatnonzero(is_prose[document.parent] & ~is_attribute)
    while len(inside):  # one level deeper each turn
        holder[inside] = np.where(is_attribute[inside], 0, holder[document.parent[inside]])
        is_above = np.zeros(len(holder), np.bool_)
        is_above[inside] = True
        inside = np.flatnonzero(is_above[document.parent])
    return holder


def _is_prose(document: Document, inner: list[Tags | None], is_attribute: Bools) -> Bools:
    """A path is running text if some of its elements mix text with markup, and most of them hold text."""
    has_text, has_markup = np.zeros((2, len(document.path)), np.bool_)
    has_text[document.owner[~pc.utf8_is_space(document.pieces).to_numpy(zero_copy_only=False)]] = True
    has_markup[document.parent[~is_attribute]] = True
    numbers = {tags: number for number, tags in enumerate(dict.fromkeys([None, *inner]))}
    path = np.array([numbers[tags] for tags in inner], np.int32)[document.path]
    mixed, texts, filled = (
        np.bincount(path[chosen], minlength=len(numbers))
        for chosen in (has_text & has_markup, has_text, has_text | has_markup)
    )
    return ((mixed > 0) & (2 * texts > filled))[path] & (path > 0)


def _positions(parent: Ints, path: Ints) -> Ints:
    order = np.lexsort((path, parent))
    is_first = np.diff(parent[order], prepend=-1).astype(np.bool_) | np.diff(path[order], prepend=-1).astype(np.bool_)
    steps = np.arange(len(order), dtype=np.int32)
    positions = np.empty_like(steps)
    positions[order] = steps - np.maximum.accumulate(steps * is_first) + 1
    return positions


def _values(pieces: pa.Array, owner: Ints, count: int) -> pa.Array:
    """The text of nodes 1 to `count`. The pieces of node 0 belong to none."""
    is_blank = pc.or_(pc.utf8_is_space(pieces), pc.equal(pc.binary_length(pieces), 0)).to_numpy(zero_copy_only=False)
    has_text = np.zeros(count + 1, np.bool_)
    has_text[owner[~is_blank]] = True
    has_text[0] = False
    used = np.flatnonzero(has_text[owner])
    used = used[np.argsort(owner[used], kind="stable")]
    counts = np.bincount(owner[used], minlength=count + 1)[1:]
    text = pc.binary_join(as_list(pieces.take(used).cast(pa.string()), counts, missing=counts == 0), "")
    laid_out = pc.match_substring(text, "\n").fill_null(False)
    if not laid_out.true_count:
        return text
    return pc.replace_with_mask(text, laid_out, pc.replace_substring_regex(text.filter(laid_out), LAYOUT, ""))
