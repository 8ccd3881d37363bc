"""A reviewer's verdicts (verdict, set_id, id), as the options same and different."""

from dataclasses import replace
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.errors import DedupError, resolve
from dedupsql.matching.text import as_text
from dedupsql.options import Options

VERDICTS = ("same", "different")

Given = TypeVar("Given", bound=Options)


def with_verdicts(options: Given) -> Given:
    """`review` adds to both options. Where either holds verdicts itself, only its own kind counts."""
    rules = {}
    for verdict in VERDICTS:
        given = {option: table for option in (verdict, "review") if (table := getattr(options, option)) is not None}
        if given:
            rules[verdict] = pa.concat_tables(_sets(option, table, verdict) for option, table in given.items())
    return replace(options, review=None, **rules)


def _sets(option: str, table: pa.Table, verdict: str) -> pa.Table:
    has_verdicts = option == "review" or "verdict" in map(str.casefold, table.column_names)
    names = ["verdict"] * has_verdicts + ["set_id", "id"]
    place = f"{option} needs the columns {', '.join(names)}"
    columns = {name: as_text(table[resolve("column", name, table.column_names, place)]) for name in names}
    apart = pc.utf8_replace_slice(columns["set_id"], 0, 0, f"{option} ")  # from the other source's sets
    sets = pa.table({"set_id": apart, "id": columns["id"]})
    if not has_verdicts:
        return sets
    verdicts = pc.utf8_lower(pc.utf8_trim_whitespace(columns["verdict"].fill_null("")))
    for other in sorted(set(verdicts.unique().to_pylist()) - set(VERDICTS)):
        row = pc.index(verdicts, other).as_py() + 1
        raise DedupError(f'{option}, row {row}: "{other}" is no verdict. Write same or different.')
    ids = pc.replace_substring_regex(sets["id"], "^'", "", max_replacements=1)  # it kept a spreadsheet off the id
    return sets.set_column(1, "id", ids).filter(pc.equal(verdicts, verdict))
