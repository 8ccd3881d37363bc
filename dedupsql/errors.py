"""The one error that users see: it says what is wrong, where, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class DedupError(Exception):
    """Bad input or usage."""


def unknown(kind: str, name: str, known: Iterable[str], place: str = "") -> DedupError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        advice = f'Did you mean "{by_folded[nearest[0]]}"?'
    else:
        advice = f"Choose from: {', '.join(list(by_folded.values())[:20])}."
    return DedupError(f'{place + ": " if place else ""}there is no {kind} "{name}". {advice}')


def resolve(kind: str, name: str, known: Iterable[str], place: str = "") -> str:
    """The known name that the user means. As in DuckDB, letter case does not matter."""
    known = list(known)
    if name in known:
        return name
    for candidate in known:
        if candidate.strip().casefold() == name.strip().casefold():
            return candidate
    raise unknown(kind, name, known, place)
