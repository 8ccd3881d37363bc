"""What a result remembers for later runs: a table NAME_model, or one cell among rows that are stored alone."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa

from dedupsql import steps
from dedupsql.errors import DedupError
from dedupsql.model.format import dumps
from dedupsql.options import Options
from dedupsql.pipeline import Outcome

FORMAT = 1
DECIDING = (
    *("id", "match", "model", "threshold", "such_that", "require", "within", "one_per", "same", "different"),
    *("objective", "edges", "initial", "split", "cost", "candidates", "decimal", "date_format"),
)


@dataclass(frozen=True)
class Saved:
    format: int = FORMAT
    model: str | None = None
    threshold: float | None = None
    id_column: str | None = None
    prefix: str = "group_"
    highest_group_id: int = 0
    settings: str = "{}"  # as JSON, the options that decide the groups

    def setting(self, name: str) -> Any:
        return json.loads(self.settings).get(name)

    def as_column(self, count: int) -> pa.Array:
        """The first row holds it, and the others are NULL."""
        return pa.array([json.dumps(asdict(self))]).take(pa.array(np.zeros(count, np.int8), mask=np.arange(count) > 0))


def saved_of(outcome: Outcome, options: Options) -> Saved:
    model, highest = outcome.matching.model, int(outcome.added.column(0).to_numpy().max(initial=0))
    threshold = outcome.matching.threshold
    return Saved(
        FORMAT, dumps(model) if model else None, threshold, options.id, options.prefix, highest, settings_of(options)
    )


def settings_of(options: Options) -> str:
    return json.dumps(
        {name: value for name in DECIDING if (value := getattr(options, name)) not in (None, ())}, default=_token
    )


def _token(value: Any) -> Any:
    """For what JSON cannot hold. Tables with the same rows, in any order, have the same token."""
    if not isinstance(value, pa.Table):
        return [type(value).__name__]
    digest = steps.run("table_digest", {"items": value}).to_pylist()
    return hashlib.sha256(repr(digest).encode()).hexdigest()[:16]


def state_column(options: Options) -> str:
    return options.prefix + "state"


def read_saved(rows: pa.Table, model_table: pa.Table | None, column: str) -> Saved | None:
    """Rows that were replaced on their own are newer than the model table beside them."""
    found: list[Any] = model_table.to_pylist() if model_table else []
    try:
        found += map(json.loads, rows[column].drop_null().unique().to_pylist() if column in rows.column_names else [])
        states = [Saved(**{key.name: state[key.name] for key in fields(Saved) if key.name in state}) for state in found]
    except (ValueError, TypeError):
        raise DedupError(f'The column "{column}" is not as dedupsql wrote it. Restore it, or drop it.') from None
    if any(state.format > FORMAT for state in states):
        raise DedupError("The result was saved by a later version of dedupsql. Upgrade it.")
    return replace(states[-1], highest_group_id=max(state.highest_group_id for state in states)) if states else None
