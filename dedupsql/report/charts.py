"""The charts, drawn by pygal as SVG. Their colours and fonts come from the page's style sheet."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from dedupsql.arrays import Floats, Ints
from dedupsql.model.format import Model
from dedupsql.report.text import clipped

SCORE_BINS = 20
SCORE_TICKS = [0, 0.25, 0.5, 0.75, 1]
SIZE_BINS = {"1": 1, "2": 2, "3": 3, "4": 4, "5": 5, "6–10": 6, "11–20": 11, "21–100": 21, "over 100": 101}
MAX_FIELDS = 12
WIDTH, HEIGHT = 380, 240


class Chart(NamedTuple):
    svg: Markup
    facts: dict[str, Any]  # for its caption


def scores(score: Floats, threshold: float) -> Chart | None:
    """Scores crowd near 0 and 1, so counts are on a log scale. No bar straddles the threshold."""
    score = score[score > 0]
    if not len(score):
        return None
    cuts = np.arange(SCORE_BINS + 1) / SCORE_BINS
    if threshold == 1:
        cuts = np.append(cuts, 1 + 1 / SCORE_BINS)  # a bar of its own for equal rows
    elif threshold > 0:
        cuts[np.clip(round(threshold * SCORE_BINS), 1, SCORE_BINS - 1)] = threshold
    counts = np.histogram(score, cuts)[0].tolist()
    powers = range(len(str(max(counts))) + 1)
    ticks = [{"value": _height(10**power), "label": _short(10**power)} for power in powers]
    top = ticks[-1]["value"]
    chart = _chart("Histogram", y_labels=ticks, range=(0, top), xrange=(0, cuts[-1]), x_labels=SCORE_TICKS)
    bars: list[dict[str, Any]] = [
        {"value": (_height(count), low, high), "tooltip": f"{low:.2f} to {min(high, 1):.2f}: {count:,}"}
        for count, low, high in zip(counts, cuts.tolist(), cuts[1:].tolist(), strict=False)
        if count
    ]
    chart.add("at or above", [bar for bar in bars if bar["value"][1] >= threshold])
    chart.add("below", [bar for bar in bars if bar["value"][1] < threshold])
    chart.add("threshold", [{"value": (top, threshold, threshold + 0.002), "tooltip": f"threshold {threshold:.3g}"}])
    above = int(np.count_nonzero(score >= threshold))
    return Chart(_svg(chart), {"above": above, "below": len(score) - above})


def sizes(label: Ints) -> Chart | None:
    """Rows that stay alone would dwarf the rest, so only the caption counts them."""
    size = np.bincount(label)
    counts = np.histogram(size, [*SIZE_BINS.values(), np.inf])[0]
    counts = np.trim_zeros(counts, "b").tolist()
    if len(counts) < 2:
        return None
    bars = [(f"{name} rows", count) for name, count in zip(SIZE_BINS, counts, strict=False)][1:]
    return Chart(_bars(bars, "{:,}"), {"alone": counts[0], "largest": int(size.max())})


def weights(model: Model | None) -> Chart | None:
    if model is None:
        return None
    fields = sorted((field for field in model.fields if field.role != "veto"), key=lambda field: -field.weight)
    vetoes = [clipped(field.path, 40) for field in model.fields if field.role == "veto"]
    bars = [(_label(field.path), field.weight) for field in fields]
    facts = {"left_out": len(bars[MAX_FIELDS:]), "vetoes": vetoes[:MAX_FIELDS]}
    return Chart(_bars(bars[:MAX_FIELDS], "{:.3g}"), facts)


def _bars(bars: list[tuple[str, float]], spelling: str) -> Markup:
    longest = max((value for _, value in bars), default=0) or 1
    chart = _chart(
        "HorizontalBar",
        height=max(min(HEIGHT, 36 + 44 * len(bars)), 26 + 20 * len(bars)),
        x_labels=[name for name, _ in reversed(bars)],
        range=(0, longest * 1.2),
        print_values=True,
        print_values_position="top",
        value_formatter=spelling.format,
        y_labels=[{"value": 0, "label": " "}],
    )
    chart.add("", [value for _, value in reversed(bars)])
    return _svg(chart)


def _label(path: str) -> str:
    """The end of a path, in characters that SVG can hold."""
    short = path if len(path) <= 22 else "…" + path[-21:]
    return "".join(character if character.isprintable() else " " for character in short)


def _height(count: int) -> float:
    """On the log scale, where a count of 1 still shows."""
    return float(np.log10(count)) + 0.5


def _short(count: int) -> str:
    return f"{count // 10**6}M" if count >= 10**6 else f"{count // 1000}k" if count >= 1000 else str(count)


def _chart(kind: str, **settings: Any) -> Any:
    import pygal

    style = pygal.style.Style(label_font_size=11, major_label_font_size=11, value_font_size=11)
    plain = {"width": WIDTH, "height": HEIGHT, "margin": 8, "show_legend": False, "truncate_label": -1}
    return getattr(pygal, kind)(style=style, css=[], js=[], **plain | settings)


def _svg(chart: Any) -> Markup:
    """Without pygal's script. Its serialiser escapes the labels."""
    from lxml import etree

    root = chart.render_tree()
    etree.strip_elements(root, "{*}defs", "{*}desc", etree.Comment, etree.ProcessingInstruction)
    root.remove(root.find("{*}title"))
    del root.attrib["id"]  # random, and the same run should give the same file
    return Markup(etree.tostring(root, encoding="unicode"))
