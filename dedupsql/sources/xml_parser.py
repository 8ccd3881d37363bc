"""Streams an XML file into flat arrays. No tree is built, and no file is read but a DTD beside it."""

from array import array
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from lxml import etree

from dedupsql import progress
from dedupsql.arrays import Ints
from dedupsql.errors import DedupError
from dedupsql.sources.files import opened
from dedupsql.sources.nested import MAX_PATHS
from dedupsql.sources.shred import MAX_DEPTH

CHUNK_BYTES = 2**18
DTD_SUFFIXES = (".dtd", ".ent", ".mod")
NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"

Tags = tuple[str, ...]  # from the root down, as {namespace}name, with @ before an attribute


class Document(NamedTuple):
    """Elements and attributes are nodes, numbered in the order of the file. Node 0 is the document itself."""

    paths: list[Tags]
    path: Ints  # of each node
    parent: Ints  # of each node
    pieces: pa.Array  # all text, in the order of the file
    owner: Ints  # of each piece
    prefixes: dict[str, str]  # by namespace


def parse(path: str, encoding: str | None, is_wanted: Callable[[Tags], bool] | None = None) -> Document:
    """Of the paths that are not wanted, only the elements above a wanted one are kept, without their text."""
    recorder = _Recorder(path) if is_wanted is None else _ChoosingRecorder(path, is_wanted)
    try:
        parser = etree.XMLParser(
            target=recorder, encoding=encoding, load_dtd=True, resolve_entities=True, no_network=True, huge_tree=True
        )
    except LookupError:
        raise DedupError(f'encoding: "{encoding}" is not known. Give a name such as cp1251 or shift_jis.') from None
    parser.resolvers.add(_DtdResolver(path))
    try:
        with opened(path) as file:
            while chunk := file.read(CHUNK_BYTES):
                parser.feed(chunk)
                recorder.flush()
                progress.report("Reading")
        document: Document = parser.close()
    except etree.XMLSyntaxError as error:
        _raise_first(parser.feed_error_log, path)
        raise DedupError(f"{path}: broken XML ({error.msg}). Check the file, or export it again.") from None
    _raise_first(parser.feed_error_log, path)  # the parser goes on past some errors, and leaves text out
    return document


def _raise_first(log: Any, path: str) -> None:
    for error in log.filter_from_errors():
        cause, remedy = " ".join(error.message.split()), "Mend it there."
        if "UNDECLARED_ENTITY" in error.type_name:
            remedy = "Put the DTD that defines it in the same folder, or write & as &amp;."
        elif "ENCODING" in error.type_name:
            remedy = "Set the option encoding."
        elif "amplification" in cause:
            cause, remedy = "its entities expand to over 5 times the size of the file", "Write their text out."
        place = error.filename if error.filename.lower().endswith(DTD_SUFFIXES) else path
        raise DedupError(f"{place}, line {error.line}: broken XML ({cause}). {remedy}") from None


class _DtdResolver(etree.Resolver):
    """Wherever the file says that its DTD is, it is looked for in the file's own folder, and nowhere else."""

    def __init__(self, path: str) -> None:
        self.path = path

    def resolve(self, url: str, public_id: str | None, context: Any) -> Any:
        folder = Path(self.path).expanduser().parent.resolve()
        dtd = folder / Path(unquote(url)).name
        if dtd.suffix.lower() not in DTD_SUFFIXES:
            raise DedupError(f'{self.path}: it includes "{url}", but only a DTD is read. Put that text in the file.')
        is_there = dtd.is_file() and dtd.resolve().parent == folder
        return self.resolve_string(dtd.read_bytes() if is_there else b" ", context, base_url=dtd.name)


class _Recorder:
    """The parser's target. Its methods run once per node, so they only append."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.paths: list[Tags] = [()]
        self.steps: list[dict[str, int]] = [{}]  # for each path, the paths one step below it
        self.path, self.parent, self.owner = array("i", [0]), array("i", [0]), array("i")
        self.current = 0
        self.pieces: list[str] = []
        self.chunks: list[pa.Array] = []
        self.prefixes = {"http://www.w3.org/XML/1998/namespace": "xml"}

    def start(self, tag: str, attributes: dict[str, str] | None) -> None:
        parent = self.current
        above = self.path[parent]
        self.current = len(self.path)
        self.path.append(self.steps[above].get(tag) or self._new_path(above, tag))
        self.parent.append(parent)
        if attributes:
            for name, value in attributes.items():
                if name != NIL:
                    self.start("@" + name, None)
                    self.data(value)
                    self.end(name)

    def data(self, text: str) -> None:
        self.pieces.append(text)
        self.owner.append(self.current)

    def end(self, tag: str) -> None:
        self.current = self.parent[self.current]

    def start_ns(self, prefix: str, namespace: str) -> None:
        self.prefixes.setdefault(namespace, prefix)

    def flush(self) -> None:
        self.chunks.append(pa.array(self.pieces, pa.large_string()))
        self.pieces.clear()

    def close(self) -> Document:
        self.flush()
        path, parent, owner = (np.frombuffer(numbers, np.intc) for numbers in (self.path, self.parent, self.owner))
        pieces, self.chunks = pa.concat_arrays(self.chunks), []
        return Document(self.paths, path, parent, pieces, owner, self.prefixes)

    def _new_path(self, above: int, tag: str) -> int:
        if len(self.paths[above]) >= MAX_DEPTH:
            raise DedupError(f"{self.file}: <{tag}> is nested more than {MAX_DEPTH} levels deep. Flatten it first.")
        if len(self.paths) > MAX_PATHS:
            raise DedupError(f"{self.file}: over {MAX_PATHS:,} different paths, as to <{tag}>. Make such names values.")
        self.steps[above][tag] = len(self.paths)
        self.paths.append((*self.paths[above], tag))
        self.steps.append({})
        return len(self.paths) - 1


class _ChoosingRecorder(_Recorder):
    """Needs memory only for the part of the file that is wanted."""

    def __init__(self, file: str, is_wanted: Callable[[Tags], bool]) -> None:
        super().__init__(file)
        self.is_wanted = cache(lambda path: is_wanted(self.paths[path]))

    def data(self, text: str) -> None:
        if self.is_wanted(self.path[self.current]):
            super().data(text)

    def end(self, tag: str) -> None:
        node, self.current = self.current, self.parent[self.current]
        if node == len(self.path) - 1 and not self.is_wanted(self.path[node]):
            del self.path[node], self.parent[node]
