"""Rows as words, each weighted by how rare it is."""

from collections.abc import Callable
from importlib.resources import files
from operator import call
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dedupsql.arrays import Bools, Floats, Ints, codes_of, offsets_of
from dedupsql.kernels import AHEAD, kernel, kernel_helper, prefetch
from dedupsql.matching.census import Census
from dedupsql.matching.readings import FieldWords
from dedupsql.matching.text import hashes
from dedupsql.memory import release_memory
from dedupsql.progress import in_parallel

# A small table says little about how rare a word is. It is topped up with this many imagined rows, in which a word is
# as common as its length suggests.
IMAGINED_ROWS = 300
INFORMATION_PER_BYTE = 1.6
MOST_WORDS = 2_000  # of one value are compared
HOLDERS_TRIED, WORDS_TRIED, ALIKE_BY_CHANCE = 16, 64, 2
HASH_PRIME = 2**31 - 1


# What is known of a word. One record holds it all, since it is read together.
WORD = np.dtype(
    [
        ("letters", np.int64),  # a bit for each character that it holds
        ("hash", np.int32),
        ("head", np.int32),  # the hash of its first four characters
        ("tail", np.int32),  # and of its last four
        ("initial", np.int32),
        ("second", np.int16),  # of these two characters, only the low bits
        ("last", np.int16),
        ("length", np.int16),
        ("family", np.uint8),  # its line in synonyms.txt, or 0
        ("has_digit", np.bool_),
    ],
    align=True,
)
Vocabulary = NDArray[np.void]


class Words(NamedTuple):
    """Every row's words, field after field."""

    fields: int
    offsets: Ints  # field f of row r holds word[offsets[r * fields + f]:offsets[r * fields + f + 1]], each word once
    starts: Ints  # every offset at which a row starts, kept together for speed
    word: Ints
    weight: Floats  # the information in each of those words, shared among the fields of its row that repeat it
    can_stray: Bools  # whether finding that word in another field means anything: for a lone character it does not
    holders: Ints  # per word of the vocabulary, how many rows hold it
    vocabulary: Vocabulary

    def sizes(self, field: int) -> Ints:
        return self.offsets[field + 1 :: self.fields] - self.offsets[field : -1 : self.fields]


class Weighed(NamedTuple):
    words: Words
    spellings: pa.Array  # this and the next two: per word of the vocabulary
    tokens: Ints  # a hash of its spelling
    alike: Ints  # how many of its first holders look like the one before
    fingerprints: Ints  # equal for rows that hold the same words in the same places


def weigh(parts: list[FieldWords], fields: int, census: Census | None = None) -> Weighed:
    """All words in one vocabulary.

    `parts` holds batches of rows, field after field. It is emptied, to free their memory.
    """
    shared_code, spellings = codes_of(pa.concat_arrays([part.vocabulary for part in parts]))
    starts = offsets_of(np.array([len(part.vocabulary) for part in parts]))
    sizes = np.concatenate([part.sizes for part in parts]).reshape(fields, -1)
    codes = np.empty((ends := np.cumsum([len(part.codes) for part in parts]))[-1], np.int32)

    def recode(number: int) -> None:
        own, end = parts[number].codes, ends[number]
        shared_code[starts[number] :].take(own, out=codes[end - len(own) : end], mode="clip")

    in_parallel("weighing words", recode, range(len(parts)))
    cursors, sizes = offsets_of(sizes.sum(axis=1))[:-1], sizes.T.copy()
    parts.clear()
    release_memory()

    def hashed() -> tuple[Ints, Ints]:
        tokens = hashes(spellings)
        return tokens, kernel(_fingerprints, 2 * len(codes))(sizes, codes, cursors.copy(), tokens)

    tasks: list[Callable[[], Any]] = [
        lambda: kernel(_interleave, 10 * len(codes))(sizes, codes, cursors.copy(), len(spellings)),
        hashed,
        lambda: _vocabulary(spellings),
    ]
    laid_out, (tokens, fingerprints), vocabulary = in_parallel("weighing words", call, tasks)
    (offsets, word, repeats, holders, alike), rows = laid_out, len(sizes)
    if census:
        rows, holders[word], alike[word] = census.rows, census.holders, census.alike
    # The words of an entity with many rows are rare all the same: rows that look alike count as one holder.
    chance_alike = np.maximum(alike - ALIKE_BY_CHANCE, 0) / np.clip(holders - 1, 1, HOLDERS_TRIED)
    entities = holders / (1 + chance_alike * np.maximum(holders - 1, 0))
    imagined = IMAGINED_ROWS * np.exp(-2 - INFORMATION_PER_BYTE * pc.binary_length(spellings).to_numpy())
    information = np.log((rows + IMAGINED_ROWS) / (np.maximum(entities - 1, 1) + imagined))
    information *= 1 - (np.maximum(entities - 2, 0) / (rows + 3)) ** 2  # yet a word in every row is not rare
    weight = information.astype(np.float32)[word] / repeats
    words = Words(
        fields, offsets, offsets[::fields].copy(), word, weight, (vocabulary["length"] > 1)[word], holders, vocabulary
    )
    return Weighed(words, spellings, tokens, alike, fingerprints)


def _vocabulary(spellings: pa.Array) -> Vocabulary:
    length = pc.utf8_length(spellings).to_numpy().astype(np.int32)
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(spellings)], spellings), pa.scalar("", spellings.type))
    characters = np.frombuffer(text[0].as_py().encode("utf-32-le"), np.int32)
    vocabulary = np.zeros(len(spellings), WORD)
    kernel(_describe, 10 * len(characters))(vocabulary, characters, offsets_of(length))
    lines = (files(__package__) / "synonyms.txt").read_text().splitlines()
    family_of = {word: number for number, line in enumerate(lines, 1) for word in line.split()}
    place = pc.index_in(spellings, pa.array(list(family_of), spellings.type))
    vocabulary["family"] = pa.array(family_of.values()).take(place).fill_null(0)
    return vocabulary


def _describe(vocabulary: Vocabulary, characters: Ints, offsets: Ints) -> None:
    for number in range(len(vocabulary)):
        word, start, stop = vocabulary[number], offsets[number], offsets[number + 1]
        for place in range(start, stop):
            word["letters"] |= 1 << int(characters[place]) % 61
            word["has_digit"] |= 48 <= characters[place] <= 57
        word["hash"] = _hash(characters, start, stop)
        word["head"] = _hash(characters, start, min(start + 4, stop))
        word["tail"] = _hash(characters, max(stop - 4, start), stop)
        word["initial"], word["length"] = characters[start], min(stop - start, 999)
        word["second"], word["last"] = characters[min(start + 1, stop - 1)] & 0x7FFF, characters[stop - 1] & 0x7FFF


@kernel_helper
def _hash(characters: Ints, start: int, stop: int) -> int:
    value = 1
    for place in range(start, stop):
        value = hash_step(value, characters[place])
    return value


@kernel_helper
def hash_step(value: int, character: int) -> int:
    return (value * 1_000_003 + int(character)) % HASH_PRIME


def _fingerprints(sizes: Ints, codes: Ints, cursors: Ints, tokens: Ints) -> Ints:
    fingerprints = np.empty(len(sizes), np.int64)
    for row in range(len(sizes)):
        high = low = 1  # two hashes of 31 bits
        for field in range(sizes.shape[1]):
            for place in range(cursors[field], cursors[field] + sizes[row, field]):
                prefetch(tokens, codes[min(place + AHEAD, len(codes) - 1)])
                token = int(tokens[codes[place]])
                high = (high * 950_706_376 + (token >> 32 & HASH_PRIME)) % HASH_PRIME
                low = (low * 742_938_285 + (token & HASH_PRIME)) % HASH_PRIME
            high, low = high * 950_706_376 % HASH_PRIME, low * 742_938_285 % HASH_PRIME
            cursors[field] += sizes[row, field]
        fingerprints[row] = high << 31 | low
    return fingerprints


def _interleave(sizes: Ints, codes: Ints, cursors: Ints, vocabulary: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Lay the words out row by row. Count each word's holders, and how many of the first look like the one before."""
    rows, fields = sizes.shape
    offsets = np.zeros(rows * fields + 1, np.int32)
    word, repeats = np.empty(len(codes), np.int32), np.empty(len(codes), np.uint8)
    seen = np.zeros((vocabulary, 4), np.int32)  # side by side, as they are read together
    last_row, last_field, times, holders = seen[:, 0], seen[:, 1], seen[:, 2], seen[:, 3]
    last_row[:] = -1
    holders_alike = np.zeros(vocabulary, np.int32)
    earlier_holder = np.empty(fields * MOST_WORDS, np.int32)
    end = 0
    for row in range(rows):
        start = end
        for field in range(fields):
            for place in range(cursors[field], cursors[field] + min(sizes[row, field], MOST_WORDS)):
                code = codes[place]
                prefetch(seen, 4 * codes[min(place + AHEAD, len(codes) - 1)])
                earlier_holder[end - start] = -1
                if last_row[code] != row:
                    if holders[code] <= HOLDERS_TRIED:
                        earlier_holder[end - start] = last_row[code]
                    last_row[code], times[code] = row, 0
                    holders[code] += 1
                elif last_field[code] == field:
                    continue
                word[end], last_field[code] = code, field
                times[code] += 1
                end += 1
            cursors[field] += sizes[row, field]
            offsets[row * fields + field + 1] = end
        tried, alike = -1, False
        for slot in range(start, end):
            repeats[slot] = min(times[word[slot]], 255)
            other = earlier_holder[slot - start]
            if other >= 0 and holders[word[slot]] > 2:
                if other != tried:
                    first, shared = offsets[other * fields], 0
                    size = min(offsets[other * fields + fields] - first, WORDS_TRIED)
                    for theirs in range(first, first + size):
                        shared += int(last_row[word[theirs]] == row)
                    tried, alike = other, 5 * shared >= 3 * max(size, min(end - start, WORDS_TRIED))
                holders_alike[word[slot]] += alike
    return offsets, word[:end], repeats[:end], holders.copy(), holders_alike
