"""Fills the templates. They escape every value, and the page's policy lets no script run but its own."""

from base64 import b64encode
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dedupsql.interfaces.summary import summarise
from dedupsql.pipeline import Outcome
from dedupsql.progress import report
from dedupsql.report import charts
from dedupsql.report.cards import Deck
from dedupsql.report.earlier import earlier_sets
from dedupsql.report.text import as_json, clipped
from dedupsql.sources.write import atomically

FOLDER = Path(__file__).parent


def write_report(rows: pa.Table, outcome: Outcome, path: str, reconciled: dict[str, Any] | None = None) -> None:
    """`rows` is the input of the run, one row per object, without the added columns.

    If they are the spellings of some ledgers, `reconciled` is the summary of that reconciliation.
    """
    report("writing the report")
    matching, deck = outcome.matching, Deck(rows, outcome)
    data = {
        "key": matching.problem.options.id and clipped(matching.problem.options.id),
        "columns": deck.columns,
        "conditions": deck.checks.headings,
        "threshold": matching.threshold,
        "lists": deck.lists(),
        "earlier": earlier_sets(matching.problem),
    }
    text = as_json(data)
    script = "\n".join((FOLDER / name).read_text("utf-8") for name in ("marks.js", "cards.js", "report.js"))
    page = _render(
        "report.html",
        outcome,
        **data,
        reconciled=reconciled,
        columns_left_out=deck.columns_left_out,
        conditions_left_out=deck.checks.left_out,
        scores=charts.scores(matching.problem.edges.score, matching.threshold),
        sizes=charts.sizes(outcome.grouping.label),
        weights=charts.weights(matching.model),
        data=text,
        fingerprint=_digest(text),
        script=script,
        script_digest=_digest(script),
    )
    with atomically(path) as draft:
        draft.write_bytes(page.encode())


def notebook_summary(outcome: Outcome) -> str:
    return _render("notebook.html", outcome)


def _render(template: str, outcome: Outcome, **values: object) -> str:
    templates = Environment(loader=FileSystemLoader(FOLDER), autoescape=True, undefined=StrictUndefined)
    templates.filters.update(commas="{:,}".format, clipped=clipped, amount=lambda text: f"{Decimal(text):,f}")
    such_that = outcome.matching.problem.options.such_that
    constraint = getattr(such_that, "__name__", "a Python function") if callable(such_that) else such_that
    return templates.get_template(template).render(summary=summarise(outcome), constraint=constraint, **values)


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()
