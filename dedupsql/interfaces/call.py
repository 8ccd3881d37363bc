"""A job is written once, on Arrow tables. A call is a job with a user's arguments, from any of the interfaces."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.options import GoldenOptions, Options, ReadOptions
from dedupsql.sources.files import is_file
from dedupsql.workflows.review import with_verdicts

ROW = "__dedupsql_row"  # numbers the rows of each table in a job's query, from 0
FOUND_TYPES = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "BOOLEAN": pa.bool_(), "VARCHAR": pa.string()}


def carrier_of(kind: str) -> str:
    """Values of any other type reach SQL as text."""
    return kind if kind in FOUND_TYPES else "VARCHAR"


def rows_with_found(options: Any) -> str:
    """The query of a job that finds something about each row of its first source."""
    return steps.render("rows_with_found")


def found_alone(options: Any) -> str:
    """The query of a job that takes nothing from its sources."""
    return steps.render("found_alone", columns=f"* EXCLUDE ({ROW})")


def type_in_source(column: str, source: int = 1) -> str:
    """For a job's query: a NULL of the column's type, or of VARCHAR if the source has no such column."""
    return steps.render("type_in_source", column=steps.identifier(column), number=str(source))


def type_of_sum(column: str, source: int = 1) -> str:
    return steps.render("type_of_sum", like_column=type_in_source(column, source))


def as_sum(name: str, like: str) -> str:
    """An exact sum reaches SQL as text, and there takes this type. In Python and the shell it already has its own."""
    return f"replace_type({steps.identifier(name)}, NULL::VARCHAR, {like}) AS {steps.identifier(name)}"


def name_parts(name: str) -> list[str]:
    from dedupsql.sources.combine import table_name  # brings in sqlglot

    return [part.name for part in table_name(name).parts]


def saved_table(name: str, suffix: str) -> str:
    """One of a saved result's tables, as SQL. `name` may be qualified and quoted."""
    *place, start = name_parts(name)
    return ".".join(map(steps.identifier, [*place, f"{start}_{suffix}"]))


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
    completed: Callable[["Call"], "Call"] = lambda call: call  # fills in options that follow from the sources' names

    def call(self, sources: Sequence[Any], given: dict[str, Any]) -> "Call":
        return self.completed(Call(self, sources, self.options.of(**given)))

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

    def model_table(self) -> str | None:
        """The table that exists if the stored rows that this call reads are part of a saved result."""
        stored = self._stored()
        if not isinstance(stored, str) or is_file(stored):
            return None
        return self._saved_table("model")

    def of_saved_result(self) -> "Call":
        """The call, now that its model table is known to exist. The result was named as NAME, or as NAME_rows."""
        rows = self._saved_table("rows")
        options = replace(self.options, saved_model=self.model_table())
        if isinstance(options, GoldenOptions):
            return replace(self, sources=[rows], options=options)
        stands_alone = name_parts(rows) == name_parts(self._stored())
        return replace(self, options=replace(options, previous=rows, keeps_state=stands_alone))

    def _saved_table(self, suffix: str) -> str:
        return saved_table(re.sub(r'(?i)_rows(?="?$)', "", self._stored()), suffix)

    def _stored(self) -> Any:
        return self.sources[0] if isinstance(self.options, GoldenOptions) else getattr(self.options, "previous", None)

    def work(self, inputs: Sequence[pa.Table]) -> Any:
        """Do the job, given a table for each of the inputs."""
        loaded = iter(inputs)
        sources = [next(loaded) for _ in self.sources]
        options = replace(self.options, **{name: next(loaded) for name in self._source_options()})
        for source, foreign_key in self._children():
            from dedupsql.sources.children import fold

            sources[0] = fold(sources[0], options.id, next(loaded), foreign_key, _child_name(source, foreign_key))
        return self.job.work(*sources, with_verdicts(options) if isinstance(options, Options) else options)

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
