"""Which elements of an XML document are its objects."""

from collections import defaultdict

import numpy as np

from dedupsql.errors import DedupError, resolve
from dedupsql.sources.xml_parser import Document, Tags


def local_name(tag: str) -> str:
    return ("@" if tag.startswith("@") else "") + tag.lstrip("@").rpartition("}")[2]


def object_paths(document: Document, element: str | None, file: str) -> set[Tags]:
    return _root_children(document, file) if element is None else _named(document, element, file)


def may_be_in_object(element: str, tags: Tags) -> bool:
    """What can be told while the file is still being read."""
    names = {ending.rpartition("/")[2].strip().casefold() for ending in _endings(element)}
    return any(local_name(tag).casefold() in names for tag in tags)


def _endings(element: str) -> list[str]:
    """`element` is a name or the end of a path, or several with commas between them."""
    return ["/".join(step.rpartition(":")[2] for step in name.strip(" /").split("/")) for name in element.split(",")]


def _named(document: Document, element: str, file: str) -> set[Tags]:
    by_ending: dict[str, set[Tags]] = defaultdict(set)
    elements = [tags for tags in document.paths if tags and not tags[-1].startswith("@")]
    for length in range(1, max(map(len, elements)) + 1):
        for tags in elements:
            by_ending["/".join(map(local_name, tags[-length:]))].add(tags)
    return set().union(*(by_ending[resolve("element", ending, by_ending, file)] for ending in _endings(element)))


def _root_children(document: Document, file: str) -> set[Tags]:
    """The root's repeated child, looked for below any wrapper. A header beside the objects is no object."""
    counts = dict(zip(document.paths, np.bincount(document.path), strict=True))
    below: dict[Tags, list[Tags]] = defaultdict(list)
    for tags in document.paths[1:]:
        below[tags[:-1]].append(tags)

    def elements(tags: Tags) -> list[Tags]:
        return [child for child in below[tags] if not child[-1].startswith("@")]

    def wraps(tags: Tags) -> bool:
        """Whether it holds nothing but records, which repeat and have parts."""
        inner = elements(tags)
        return len(inner) == 1 and (bool(below[inner[0]]) if counts[inner[0]] > 1 else wraps(inner[0]))

    def alike(one: Tags, other: Tags) -> bool:
        parts = {child[-1] for child in below[one]}
        return 2 * len(parts & {child[-1] for child in below[other]}) > max(len(parts), 2)

    children = elements(document.paths[1])
    while children:
        repeated = [child for child in children if counts[child] > 1]
        repeated = [child for child in repeated if below[child]] or repeated
        wrappers = [child for child in children if wraps(child)]
        if not repeated and len(wrappers) == 1:
            children = elements(wrappers[0])
            continue
        chosen = [child for child in children if child in repeated or any(alike(child, other) for other in repeated)]
        chosen = chosen or [inner for wrapper in wrappers for inner in elements(wrapper)] or children
        if len(chosen) > 1:
            names = list(dict.fromkeys(local_name(tags[-1]) for tags in chosen))[:10]
            raise DedupError(
                f"{file}: it is not clear which element is one object. "
                f"Set the option element to one, such as {names[0]}, or to several: {','.join(names)}"
            )
        return set(chosen)
    return set()
