"""Every option, declared once. SQL, Python and the shell build their parameters from these fields."""
# ruff: noqa: RUF009  (`option` is a `field`)

from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral
from os import PathLike, fspath
from typing import Any, ClassVar, Literal, Self

from dedupsql.errors import DedupError, unknown

Kind = Literal["text", "list", "number", "flag", "source"]
EMPTY: dict[Kind, Any] = {"list": (), "flag": False}


def option(kind: Kind, help: str, default: Any = None) -> Any:
    return field(default=EMPTY.get(kind, default), metadata={"kind": kind, "help": help})


@dataclass(frozen=True, kw_only=True)
class Declared:
    """A set of options. A `source` option holds an Arrow table once an interface has loaded it."""

    withheld: ClassVar[tuple[str, ...]] = ()  # fields that dedupsql fills in itself, or that have no meaning here

    @classmethod
    def offered(cls) -> list[Field[Any]]:
        """The options that a user may give, those of the most particular class first."""
        own = [option for option in fields(cls) if option.name in cls.__annotations__]
        return [option for option in dict.fromkeys([*own, *fields(cls)]) if option.name not in cls.withheld]

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Check options as a user gave them. None stands for the default."""
        offered = {declared.name: declared for declared in cls.offered()}
        for name in given.keys() - offered.keys():
            raise unknown("option", name, offered)
        return cls(**{name: _coerced(offered[name], value) for name, value in given.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Declared):
    element: str | None = option("text", "The XML element that is one object. Default: the root's repeated child.")
    sheet: str | None = option("text", "The sheet of an xlsx file.")
    encoding: str | None = option("text", "The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.")
    delimiter: str | None = option("text", "The character between the cells of a CSV file.")
    header_row: float | None = option("number", "The row of a CSV file or sheet that names the columns; 0 for none.")
    decimal: str | None = option("text", "The decimal mark of amounts written as text: . or ,")
    date_format: str | None = option("text", "The format of dates written as text, such as %d/%m/%Y.")


@dataclass(frozen=True, kw_only=True)
class Options(ReadOptions):
    withheld: ClassVar[tuple[str, ...]] = ("saved_model", "keeps_state", "witnesses")

    id: str | None = option("text", "The key column. Default: the row's position, from 1.")
    match: tuple[str, ...] = option("list", "Columns or nested paths to compare. Default: all that no option names.")
    such_that: str | Callable[..., Any] | None = option("text", "A predicate over aggregates that true groups satisfy.")
    require: str | Callable[..., Any] | None = option("text", "A predicate that no group of two or more rows breaks.")
    within: tuple[str, ...] = option("list", "Rows that differ in these columns are never grouped.")
    one_per: tuple[str, ...] = option("list", "A group has at most one row per value of this column.")
    same: Any = option("source", "Rows (set_id, id) known to belong together.")
    different: Any = option("source", "Rows (set_id, id) known to belong apart.")
    review: Any = option("source", "Verdicts (verdict, set_id, id) from a report, which add to same and different.")
    threshold: float | None = option("number", "The score, 0 to 1, from which text alone makes a match.")
    model: Any = option("text", "auto, xmldup, or a TOML model file.", "auto")
    objective: str | Callable[..., Any] = option(
        "text", "evidence, maxpart, maxtup, repair, closure, or a SQL aggregate to maximise.", "evidence"
    )
    edges: Any = option("source", "Your own scored pairs (id_a, id_b, score), in place of matching.")
    initial: str | None = option("text", "The partition to refine: a column, single_linkage or compact_sets.")
    split: str = option("text", "How the tree splits a group: weakest_link or min_cut.", "weakest_link")
    cost: str | Callable[..., Any] | None = option("text", "The SQL aggregate that the objective repair minimises.")
    candidates: Any = option("source", "Candidate groups (set_id, id) to choose from, in place of the tree.")
    children: tuple[Any, ...] = option("list", "Child tables to fold in, each as SOURCE:FOREIGN_KEY.")
    previous: Any = option("source", "A saved result, whose group ids are kept and whose model is reused.")
    refit: bool = option("flag", "With previous, fit a new model all the same.")
    saved_model: Any = option("source", "The table NAME_model beside the previous rows, if there is one.")
    keeps_state: bool = option("text", "Whether, with previous, the rows carry what the next run needs.", True)
    witnesses: Any = option("text", "Values (path, value, id) of other rows, which show how text columns are read.")
    prefix: str = option("text", "The start of the added columns' names.", "group_")

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise DedupError(f"threshold: {self.threshold} is not between 0 and 1.")


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(Options):
    id_a: Any = option("text", "The id of the row to explain.")
    id_b: Any = option("text", "The id of the row to compare it with.")


@dataclass(frozen=True, kw_only=True)
class ReconcileOptions(Options):
    withheld = (*Options.withheld, "id", "such_that", "one_per", "children")

    match: tuple[str, ...] = option("list", "The columns that name an entity; a=b gives a name in each ledger.")
    total: str | None = option("text", "The column of amounts; a=b gives its name in each ledger.")
    count: bool = option("flag", "Compare the numbers of transactions, as is done without a total.")
    tolerance: float | None = option("number", "The largest difference that counts as balanced.")
    relative_tolerance: float | None = option("number", "The same as a share of the larger total, such as 0.01.")
    labels: tuple[str, ...] = option("list", "What to call each ledger in the output. Default: from its name.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.match:
            raise DedupError("match: name the column that says whose each transaction is, as in name or name=client.")
        if self.count and self.total:
            raise DedupError("count: it stands in place of total. Leave out one of them.")
        for name in ("tolerance", "relative_tolerance"):
            if not 0 <= (getattr(self, name) or 0) < float("inf"):
                raise DedupError(f"{name}: {getattr(self, name)} is no tolerance. Give a number from 0 up.")


@dataclass(frozen=True, kw_only=True)
class LinkOptions(ReadOptions):
    id: str | None = option("text", "The source's key column, which is not compared.")
    master_id: str | None = option("text", "The master's key column. Default: id, or else the row's position, from 1.")
    match: tuple[str, ...] = option(
        "list", "Columns to compare; a=b gives a name in each. Default: all that both have."
    )
    within: tuple[str, ...] = option("list", "A row and its master agree in these columns.")
    threshold: float | None = option("number", "The score, 0 to 1, from which a row is linked.")
    model: Any = option("text", "auto, xmldup, or a TOML model file.", "auto")
    prefix: str = option("text", "The start of the added columns' names.", "")

    @property
    def master_key(self) -> str | None:
        return self.master_id or self.id


@dataclass(frozen=True, kw_only=True)
class GoldenOptions(ReadOptions):
    withheld = Options.withheld

    sum: tuple[str, ...] = option("list", "Columns to sum. Default: those that the constraint sums.")
    such_that: str | None = option("text", "The constraint that made the groups, if the rows do not show it.")
    aggregate: tuple[str, ...] = option("list", "Columns of your own, each as NAME=AGGREGATE, such as last=max(day).")
    prefix: str = option("text", "The start of the group columns' names.", "group_")
    saved_model: Any = option("source", "The table NAME_model beside the rows, if there is one.")


@dataclass(frozen=True, kw_only=True)
class ChangesOptions(ReadOptions):
    id: str | None = option("text", "The key column of both.")
    prefix: str = option("text", "The start of the group columns' names.", "group_")


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(ReadOptions):
    id: str | None = option("text", "The key column of both. Default: the truth's first column.")
    group: str = option("text", "The column that holds the groups found.", "group_id")
    entity: str | None = option("text", "The truth's column of true groups. Default: its only other column.")


@dataclass(frozen=True, kw_only=True)
class XmlOptions(ReadOptions):
    objects: bool = option("flag", "Give one row per object, in place of one per node.")


def _coerced(declared: Field[Any], value: Any) -> Any:
    name, kind = declared.name, declared.metadata["kind"]
    if kind == "list":
        items = _items(value)
        return tuple(_text(name, item) for item in items) if declared.type == tuple[str, ...] else tuple(items)
    if kind == "number":
        try:
            return float(value)
        except (TypeError, ValueError):
            raise DedupError(f"{name}: {value!r} is not a number.") from None
    if kind == "flag" and value not in (True, False):
        raise DedupError(f"{name}: {value!r} is neither true nor false.")
    if declared.type in (str, str | None):
        return _text(name, value)
    return fspath(value) if isinstance(value, PathLike) else value


def _items(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)  # whose own order differs from run to run
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _text(name: str, value: Any) -> str:
    """A DataFrame's columns may be named by numbers."""
    if not isinstance(value, str | Integral):
        raise DedupError(f"{name}: expected text, but got a {type(value).__name__}.")
    return str(value)
