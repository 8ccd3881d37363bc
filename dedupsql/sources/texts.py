"""A text column as its distinct values, so that each is parsed once and an error can still name a row."""

import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.errors import DedupError

PROBE = 100  # this many values rule most readings out


class Texts:
    def __init__(self, written: pa.Array, name: str, row_names: pa.Array) -> None:
        self.written, self.name, self.row_names = written, name, row_names
        trimmed = pc.utf8_trim_whitespace(written)
        encoded = pc.if_else(pc.is_in(trimmed, pa.array(["", "NaN"])), None, trimmed).dictionary_encode()
        self.codes, self.distinct = encoded.indices, encoded.dictionary

    def matches(self, pattern: str) -> pa.Array:
        return pc.match_substring_regex(self.distinct, f"^(?:{pattern})$")

    def may_all_match(self, pattern: str) -> bool:
        return not pc.match_substring_regex(self.distinct[:PROBE], f"^(?:{pattern})$").false_count

    def all_match(self, pattern: str) -> bool:
        return self.may_all_match(pattern) and not self.matches(pattern).false_count

    def first(self, chosen: pa.Array) -> tuple[str, str]:
        """The first chosen value, in quotes, and the name of the first row that holds it."""
        code = pc.index(chosen, True).as_py()
        value = " ".join(self.distinct[code].as_py()[:60].split())
        return f'"{value}"', str(self.row_names[pc.index(self.codes, code).as_py()])

    def error(self, chosen: pa.Array, complaint: str) -> DedupError:
        value, row = self.first(chosen)
        return DedupError(f'"{self.name}", row {row}: {value} {complaint}')
