"""Find fuzzy duplicates inside DuckDB, guided by aggregate constraints."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dedupsql.errors import DedupError

if TYPE_CHECKING:
    from dedupsql.interfaces.python import dedup, evaluate, pairs, read_xml
    from dedupsql.interfaces.sql import register
    from dedupsql.matching.measures import register_measure
    from dedupsql.result import Result
    from dedupsql.sources.combine import combine

__all__ = ["DedupError", "Result", "combine", "dedup", "evaluate", "pairs", "read_xml", "register", "register_measure"]

# Each name is loaded on first use, so that the command line starts at once.
_HOMES = {
    "Result": "result",
    "combine": "sources.combine",
    "dedup": "interfaces.python",
    "evaluate": "interfaces.python",
    "pairs": "interfaces.python",
    "read_xml": "interfaces.python",
    "register": "interfaces.sql",
    "register_measure": "matching.measures",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dedupsql' has no attribute '{name}'")
    return getattr(import_module(f"dedupsql.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
