"""How a field's values are cut into words, so that two spellings of one value give the same words."""

import html
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql.arrays import Ints, codes_of, offsets_of, ranges
from dedupsql.matching.text import as_text, bytes_of, normalise, split_words
from dedupsql.model.format import Field
from dedupsql.sources.shred import Node

# What people type for a value that they do not have, once normalised.
PLACEHOLDERS = (
    *("unknown", "unk", "n a", "na", "n k", "none", "null", "nil", "nan", "missing", "blank", "empty", "undefined"),
    *("tbd", "tba", "tbc", "not available", "not applicable", "not known", "not given", "not provided", "no data"),
    *("not specified", "unspecified", "no name", "unknown unknown", "unbekannt", "k a", "inconnu", "desconocido"),
    *("desconhecido", "sconosciuto", "onbekend", "неизвестно", "不明", "未知"),
)
FILLER_WORD = r"^(0+|9{2,}|x{2,})$"  # a value of these alone, such as 000-000-0000, is a placeholder too
SHORTEST_FILLER = 5
MONTHS = (
    *("jan|ene|gen", "feb|fev", "mar|maa|mrz", "apr|avr|abr", "may|mai|mei|mag", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic"),
)
# Scripts that are written without spaces. Each of their characters stands for a word.
UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\pM*)"
ENTITY = r"&#?\w+;"


class FieldWords(NamedTuple):
    sizes: Ints  # how many words each row holds
    codes: Ints  # those words, row after row
    vocabulary: pa.Array  # may hold a word twice


def read_words(field: Field, node: Node, rows: slice) -> FieldWords:
    """These rows' words at or below a node. Placeholders have none."""
    text, value_offsets = _texts(node, rows)
    offsets, words = split_words(_respelled(text, field.reading))
    codes, vocabulary = codes_of(words)
    placeholder = _placeholders(offsets, codes, vocabulary, field.placeholders)
    if len(placeholder):
        sizes = np.diff(offsets)
        codes = np.delete(codes, ranges(offsets[placeholder], sizes[placeholder]))
        sizes[placeholder] = 0
        offsets = offsets_of(sizes)
    if field.reading == "code":
        values = _joined(pa.LargeListArray.from_arrays(offsets, vocabulary.take(codes)), "")
        offsets = offsets_of(held := np.diff(offsets) > 0)
        codes, vocabulary = codes_of(values.filter(held))
    if field.reading == "date":
        vocabulary = pc.replace_substring_regex(vocabulary, r"^(\d+)(st|nd|rd|th|er)$", r"\1")
        for number, starts in enumerate(MONTHS, 1):
            vocabulary = pc.replace_substring_regex(vocabulary, rf"^({starts})[a-z]*$", str(number))
    return FieldWords(
        np.diff(offsets[value_offsets]).astype(np.int32), codes, _replaced(vocabulary, "0", r"^0+(\d+)$", r"\1")
    )


def _texts(node: Node, rows: slice) -> tuple[pa.Array, Ints]:
    """The values, and where each row's start."""
    if node.values is not None:
        offsets = node.row_offsets[rows.start : rows.stop + 1]
        return as_text(node.values[offsets[0] : offsets[-1]]), offsets - offsets[0]
    lists = [pa.LargeListArray.from_arrays(*_texts(leaf, rows)[::-1]) for leaf in node.leaves()]
    text = pc.binary_join_element_wise(*(_joined(one, " ") for one in lists), pa.scalar(" ", pa.large_string()))
    return text, np.arange(len(text) + 1)


def _joined(lists: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(lists, pa.scalar(separator, pa.large_string()))


def _respelled(text: pa.Array, reading: str) -> pa.Array:
    characters = bytes_of(text)
    if (characters == ord(";")).any() and (escaped := pc.match_substring_regex(text, ENTITY)).true_count:
        unescaped = pa.array(map(html.unescape, text.filter(escaped).to_pylist()), text.type)
        text = pc.replace_with_mask(text, escaped.fill_null(False), unescaped)
    if characters.max(initial=0) >= 0xE0:  # the first byte of any character of those scripts
        text = pc.replace_substring_regex(text, UNSPACED, r" \1 ")
    if reading == "date":
        text = pc.replace_substring_regex(text, r"[T ]00:00(:00)?\S*$", "")
        text = pc.replace_substring_regex(text, r"^\s*([12]\d{3})([01]\d)([0-3]\d)\s*$", r"\1 \2 \3")
    return text


def _replaced(words: pa.Array, start: str, pattern: str, replacement: str) -> pa.Array:
    """A replacement that is tried only on the words with that start, which is far quicker."""
    chosen = pc.starts_with(words, start)
    return pc.replace_with_mask(words, chosen, pc.replace_substring_regex(words.filter(chosen), pattern, replacement))


@lru_cache
def _normalised_placeholders(listed: tuple[str, ...]) -> pa.Array:
    return normalise(_respelled(normalise(pa.array([*PLACEHOLDERS, *listed])).drop_null(), "text"))


def _placeholders(offsets: Ints, codes: Ints, vocabulary: pa.Array, listed: tuple[str, ...]) -> Ints:
    """The values that are placeholders. Only those whose first word could start one are put together to see."""
    known = _normalised_placeholders(listed)
    first_words = pc.list_element(pc.split_pattern(known, " "), 0)
    suspicious = pc.or_(pc.is_in(vocabulary, first_words), pc.match_substring_regex(vocabulary, FILLER_WORD))
    held = np.flatnonzero(np.diff(offsets))
    suspects = held[suspicious.to_numpy(zero_copy_only=False)[codes[offsets[held]]]]
    sizes = offsets[suspects + 1] - offsets[suspects]
    words = vocabulary.take(codes[ranges(offsets[suspects], sizes)])
    values = _joined(pa.LargeListArray.from_arrays(offsets_of(sizes), words), " ")
    filler = "|".join(f"^[{letter} ]{{{SHORTEST_FILLER},}}$" for letter in "09x")
    return suspects[np.flatnonzero(pc.or_(pc.is_in(values, known), pc.match_substring_regex(values, filler)))]
