"""Made-up people with duplicates, for tests of the model auto."""

import random
from collections import Counter

import pyarrow as pa

from dedupsql import pipeline
from dedupsql.options import Options

SYLLABLES = [start + vowel + end for start in "bdfghklmnprstvwz" for vowel in "aeiou" for end in ("", "n", "r", "l")]


def word(rng, syllables=2):
    return "".join(rng.choices(SYLLABLES, k=syllables)).title()


def typo(rng, text):
    place = rng.randrange(1, len(text))
    return text[:place] + rng.choice("aeiounrst") + text[place + rng.randrange(2) :]


def people(entities, copies=lambda rng: rng.choice([1, 1, 2, 3]), seed=0):
    """A table, and each row's entity."""
    rng = random.Random(seed)
    first_names, towns = [word(rng) for _ in range(150)], [word(rng) for _ in range(12)]
    rows = []
    for entity in range(entities):
        person = {
            "name": f"{rng.choice(first_names)} {word(rng, 3)}",
            "street": f"{rng.randrange(1, 99)} {word(rng)} Road",
            "town": rng.choice(towns),
            "phone": f"{rng.randrange(200, 999)}-{rng.randrange(10**6, 10**7)}",
        }
        for copy in range(copies(rng)):
            row = dict(person)
            if copy:
                mistyped = rng.choice(["name", "street"])
                row[mistyped] = typo(rng, row[mistyped])
                row[rng.choice(["town", "phone", "none"])] = None
            rows.append((entity, {field: row[field] for field in person}))
    rng.shuffle(rows)
    return pa.Table.from_pylist([row for _, row in rows]), [entity for entity, _ in rows]


def groups(table, **options):
    return pipeline.run(table, Options.of(**options)).added["group_id"].to_pylist()


def f1(found, truth):
    both, ours, true = (
        sum(size * (size - 1) for size in Counter(labels).values())
        for labels in (zip(found, truth, strict=True), found, truth)
    )
    return 2 * both / (ours + true) if ours + true else 1
