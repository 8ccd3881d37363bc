"""A job is written once, on Arrow tables. A call is a job with a user's arguments, from any of the interfaces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.options import Options, ReadOptions
from dedupsql.sources.files import is_file

ROW = "__dedupsql_row"  # numbers the rows of each table in a job's query, from 0
FOUND_TYPES = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "BOOLEAN": pa.bool_(), "VARCHAR": pa.string()}


def rows_with_found(options: Any) -> str:
    """The query of a job that finds something about each row of its first source."""
    return steps.render("rows_with_found")


def type_in_source(column: str, source: int = 1) -> str:
    """For a job's query: a NULL of the column's type, or of VARCHAR if the source has no such column."""
    return steps.render("type_in_source", column=steps.identifier(column), number=str(source))


@dataclass(frozen=True)
class Job:
    """SQL must know a function's columns before any row is read, so a job comes in two halves.

    `work` and `found` compute on Arrow, and give columns whose types follow from the options alone. Then `query` runs
    in the user's database, on the tables __dedupsql_found, __dedupsql_source_1, _2 and so on. Whatever it takes from
    the sources keeps its type, as it never left DuckDB.
    """

    function: str  # its name in SQL
    work: Callable[..., Any]  # takes a table for each source, and then the options
    found: Callable[[Any], Sequence[Any]]  # the outcome of the work, as arrays
    columns: Callable[[Any], dict[str, str]]  # from the options: each array's name, and its type in SQL
    query: Callable[[Any], str] = rows_with_found  # from the options
    sources: tuple[str, ...] = ("source",)  # the leading parameters; in SQL, one named "sources" is a list
    options: type[ReadOptions] = Options

    def table(self, outcome: Any, options: ReadOptions) -> pa.Table:
        return pa.table(list(self.found(outcome)), list(self.columns(options)))


class Input(NamedTuple):
    source: Any  # a table's name, a file's path or, in Python, the data itself
    reading: ReadOptions

    @property
    def path(self) -> str | None:
        if isinstance(self.source, PathLike):
            return fspath(self.source)
        return self.source if isinstance(self.source, str) and is_file(self.source) else None


@dataclass(frozen=True)
class Call:
    job: Job
    sources: Sequence[Any]
    options: Any

    def inputs(self) -> list[Input]:
        """Everything to load: the job's sources, then those of its options, then child tables."""
        further = [*self._source_options().values(), *(source for source, _ in self._children())]
        alike = ReadOptions(encoding=self.options.encoding)
        reading = ReadOptions(**{option.name: getattr(self.options, option.name) for option in fields(ReadOptions)})
        return [Input(source, reading) for source in self.sources] + [Input(source, alike) for source in further]

    def work(self, inputs: Sequence[pa.Table]) -> Any:
        """Do the job, given a table for each of the inputs."""
        loaded = iter(inputs)
        sources = [next(loaded) for _ in self.sources]
        options = replace(self.options, **{name: next(loaded) for name in self._source_options()})
        for source, foreign_key in self._children():
            from dedupsql.sources.children import fold

            sources[0] = fold(sources[0], options.id, next(loaded), foreign_key, _child_name(source, foreign_key))
        return self.job.work(*sources, options)

    def _source_options(self) -> dict[str, Any]:
        names = [option.name for option in fields(self.options) if option.metadata["kind"] == "source"]
        return {name: getattr(self.options, name) for name in names if getattr(self.options, name) is not None}

    def _children(self) -> Iterator[tuple[Any, str]]:
        for child in getattr(self.options, "children", ()):
            source, foreign_key = child.rpartition(":")[::2] if isinstance(child, str) else child
            if isinstance(source, str) and not (source and foreign_key):
                raise DedupError(f'children: "{child}" names no foreign key. Write SOURCE:FOREIGN_KEY.')
            if self.options.id is None:
                raise DedupError("children: name the column that their foreign keys refer to, with the option id.")
            yield source, foreign_key


def _child_name(source: Any, foreign_key: str) -> str:
    """The start of a child table's paths."""
    if path := Input(source, ReadOptions()).path:
        return Path(path).name.partition(".")[0]
    return source.rpartition(".")[2].strip('"') if isinstance(source, str) else f"{foreign_key}_rows"
