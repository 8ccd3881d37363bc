"""Find fuzzy duplicates inside DuckDB, guided by aggregate constraints."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dedupsql.errors import DedupError

if TYPE_CHECKING:
    from dedupsql.interfaces.python import changes, dedup, evaluate, explain, golden, link, pairs, read_xml, reconcile
    from dedupsql.interfaces.sql import register
    from dedupsql.matching.measures import register_measure
    from dedupsql.result import Reconciliation, Result
    from dedupsql.sources.combine import combine

__all__ = [
    "DedupError",
    "Reconciliation",
    "Result",
    "changes",
    "combine",
    "dedup",
    "evaluate",
    "explain",
    "golden",
    "link",
    "pairs",
    "read_xml",
    "reconcile",
    "register",
    "register_measure",
]

# Each name is loaded on first use, so that the command line starts at once. The rest are in interfaces.python.
_HOMES = {
    "Reconciliation": "result",
    "Result": "result",
    "combine": "sources.combine",
    "register": "interfaces.sql",
    "register_measure": "matching.measures",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dedupsql' has no attribute '{name}'")
    return getattr(import_module(f"dedupsql.{_HOMES.get(name, 'interfaces.python')}"), name)


def __dir__() -> list[str]:
    return __all__
