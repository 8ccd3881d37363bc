"""Columns across several sources: `a=b` gives a column's name in each."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from dedupsql.errors import DedupError, resolve
from dedupsql.records import checked_ids


def key_values(option: str, key: str | None, rows: pa.Table) -> pa.Array:
    """Each row's id as text: its value of the key, which must be unique, or else its position."""
    key = key and resolve("column", key, rows.column_names, option)
    try:
        return checked_ids(rows, key)
    except DedupError as error:
        raise DedupError(f"{option}: {str(error).removeprefix('id: ').replace(', or leave out id', '')}") from None


def per_source(option: str, written: str, count: int) -> list[str]:
    names = [name.strip() for name in written.split("=")]
    if len(names) not in (1, count):
        raise DedupError(f'{option}: "{written}" has {len(names)} names for {count} sources. Give one, or one each.')
    return names * (count // len(names))


def in_each(option: str, written: str, sources: dict[str, pa.Table]) -> list[pa.ChunkedArray]:
    names = per_source(option, written, len(sources))
    try:
        return [
            table[resolve("column", name, table.column_names, f"{option}, in {label}")]
            for name, (label, table) in zip(names, sources.items(), strict=True)
        ]
    except DedupError as error:
        raise DedupError(
            f"{error}{' Write a=b where the sources name it differently.' * ('=' not in written)}"
        ) from None


def first_names(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(name.partition("=")[0].strip() for name in written)


def check_free(added: Iterable[str], columns: Sequence[str], remedy: str = "Choose the option prefix.") -> None:
    taken = {name.casefold() for name in added}
    for column in columns:
        if column.casefold() in taken:
            raise DedupError(f'The input has a column "{column}", and the output needs that name. {remedy}')
