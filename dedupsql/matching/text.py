"""Text as it is compared: lower-cased, without accents, and reduced to runs of letters and digits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dedupsql import steps
from dedupsql.arrays import Ints, offsets_of, whole

# Letters that Unicode does not take apart into a base letter and an accent.
PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ς": "σ"}
# Accents, the optional vowel marks of Hebrew and Arabic, and invisible characters. Other scripts' marks are letters.
ACCENTS = r"[\x{300}-\x{36f}\x{591}-\x{5bd}\x{5c1}\x{5c2}\x{640}\x{64b}-\x{65f}\p{Cf}]"
# Bytes past ASCII belong to letters by the time that this table sees them.
_FOLDED_BYTES = bytes(ord(chr(b).lower() if chr(b).isalnum() else " ") if b < 128 else b for b in range(256))


def as_text(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    values = whole(values)
    kind = values.type
    if pa.types.is_floating(kind):
        values = pc.if_else(pc.is_nan(values), None, values)  # how DataFrames spell a missing number
    elif not (pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null())):
        values = whole(steps.run("as_text", {"items": pa.table({"value": values})})["value"])
    return values.cast(pa.large_string())


def hashes(values: pa.Array) -> Ints:
    """64 bits for each value, the same in any table."""
    return steps.run("hash_exactly", {"items": pa.table({"value": values})})["hash"].to_numpy().view(np.int64)


def split_words(text: pa.Array) -> tuple[Ints, pa.Array]:
    """The normalised words of all values, end to end, and where each value's words start."""
    pieces = pc.ascii_split_whitespace(_folded(text.fill_null("")))
    words = pieces.flatten()
    is_word = pc.binary_length(words).to_numpy() > 0  # space at either end leaves an empty piece
    if is_word.all():
        return pieces.offsets.to_numpy(), words
    return offsets_of(is_word)[pieces.offsets.to_numpy()], words.filter(is_word)


def normalise(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Each value's words, joined by spaces; NULL where there are none."""
    offsets, words = split_words(as_text(values))
    lists = pa.LargeListArray.from_arrays(offsets, words, mask=pa.array(np.diff(offsets) == 0))
    return pc.binary_join(lists, pa.scalar(" ", pa.large_string()))


def _folded(text: pa.Array) -> pa.Array:
    beyond_ascii = pc.invert(pc.string_is_ascii(text))
    if beyond_ascii.true_count:
        plain = pc.utf8_lower(pc.utf8_normalize(text.filter(beyond_ascii), "NFKD"))
        for letter, spelling in PLAIN_LETTERS.items():
            plain = pc.replace_substring(plain, letter, spelling)
        plain = pc.replace_substring_regex(plain, ACCENTS, "")
        text = pc.replace_with_mask(text, beyond_ascii, pc.replace_substring_regex(plain, r"[^\pL\pN\pM]+", " "))
    offsets = _offsets(text)
    buffers = pa.py_buffer(offsets - offsets[0]), pa.py_buffer(bytes_of(text).tobytes().translate(_FOLDED_BYTES))
    return pa.Array.from_buffers(text.type, len(text), [None, *buffers])


def bytes_of(text: pa.Array) -> Ints:
    """The UTF-8 of all values, end to end."""
    offsets = _offsets(text)
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def _offsets(text: pa.Array) -> Ints:
    return np.frombuffer(text.buffers()[1] or bytes(8), np.int64, len(text) + 1, 8 * text.offset)
