"""One labelled row per feature or level, with dots and intervals, bars, or a cloud: forest plots and their kin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.site.charts.axes import (
    TOOLTIP,
    layer,
    layered,
    log_ticks,
    row_axis,
    series_colour,
    series_signals,
    span,
    value_axis,
    wrapped,
)
from reportgen.site.charts.chart import Chart, Columns, Variant, columns_of
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import colours, expr

WIDE_LETTERS, NARROW_LETTERS = 36, 21
LIFT = "indexof(datum.text, '\\n') < 0 ? 0 : -7"
"""Centres a text of two lines on its row."""
FILLED = 0.72
"""The share of a row's height that its marks take."""


@dataclass(frozen=True)
class Mark:
    row: int
    """A position in the chart's labels."""
    estimate: float | None
    low: float | None = None
    high: float | None = None
    tip: str = ""
    series: int = 0
    start: float | None = None
    """With a start, the mark is a bar."""
    link: str | None = None
    summary: bool = False
    """Drawn as a diamond, as a pooled estimate is."""


def ranking(
    labels: Sequence[str],
    marks: Sequence[Mark],
    title: str,
    *,
    log: bool = False,
    reference: float | None = None,
    series: Sequence[str] = (),
    dodge: bool = True,
    texts: Sequence[str] = (),
    cloud: Columns | None = None,
    cloud_key: tuple[str, str] | None = None,
    percent: bool = False,
    domain: Sequence[float] | None = None,
    headings: Sequence[int] = (),
) -> Chart:
    """`texts` stand to the right of the rows where there is room. Intervals that leave `domain` end in an arrow.

    `headings` are the rows whose labels are bold.
    `cloud` has the columns y (the row, plus jitter), x and optionally shade (0 to 1, named at its ends by `cloud_key`).
    """
    marks = [mark for mark in marks if mark.estimate is not None]
    lanes = max(len(series), 1) if dodge else 1
    if domain is None:
        ends = [[mark.estimate, mark.low, mark.high, mark.start] for mark in marks]
        domain = span(np.array(ends, dtype=float), [reference], cloud["x"] if cloud else [], log=log)
    low, high = domain

    def column(name: str) -> list[Any]:
        values = [getattr(mark, name) for mark in marks]
        return values[:1] if len(set(values)) == 1 else values  # a short column repeats

    def inside(name: str) -> np.ndarray:
        return np.clip(np.array(column(name), dtype=float), low, high)

    y = [mark.row + (((mark.series + 0.5) / lanes - 0.5) * FILLED if lanes > 1 else 0) for mark in marks]
    data: dict[str, Columns] = {
        "marks": {
            "y": np.array(y, dtype=float),
            **{name: inside(name) for name in ("estimate", "low", "high", "start")},
            **{name: column(name) for name in ("tip", "series", "link", "summary")},
        },
        "texts": {"y": list(range(len(texts))), "text": texts},
        "cloud": cloud or {},
        "arrows": _arrows(marks, y, low, high),
    }

    roomy = cloud or any("\n" in text for text in texts)

    def layout(letters: int, ticks: int) -> dict[str, Any]:
        lines = [wrapped(label, letters) for label in labels]
        step = max(26, 10 + 14 * max(map(len, lines), default=1), 11 * lanes + 8, 34 if roomy else 0)
        sized = {"labels": lines, "height": step * len(labels), "bar_size": min(16, step * FILLED / lanes - 1)}
        return sized | ({"x_ticks": log_ticks(low, high, ticks)} if log else {})

    signals: dict[str, Any] = {
        "x_domain": [low, high],
        "x_format": "~%" if percent else "",
        "x_title": wrapped(title, 52),
    }
    signals |= {"reference": reference, "cloud_key": cloud_key or ["", ""]} | series_signals(series)
    signals |= layout(WIDE_LETTERS, 7) | ({"headings": list(headings)} if headings else {})
    small = layout(NARROW_LETTERS, 4) | {"x_title": wrapped(title, 28)}
    narrow = Variant(
        signals={name: value for name, value in small.items() if value != signals[name]}, data={"texts": {}}
    )
    kind = Kind(_ranking, (log, len(series) > 1, cloud_key is not None))
    return Chart(kind, data, signals, narrow=narrow)


def _arrows(marks: Sequence[Mark], y: Sequence[float], low: float, high: float) -> Columns:
    """Where intervals leave the axis."""
    arrows = []
    for mark, place in zip(marks, y, strict=True):
        if mark.low is not None and mark.low < low:
            arrows.append({"y": place, "x": low, "series": mark.series, "right": False})
        if mark.high is not None and mark.high > high:
            arrows.append({"y": place, "x": high, "series": mark.series, "right": True})
    return columns_of(arrows)


def _ranking(log: bool, legend: bool, shaded: bool) -> Any:
    import altair as alt

    x = value_axis("x", log)
    y = alt.Y("y:Q", **row_axis(labelFontWeight=expr("indexof(headings, datum.value) < 0 ? 400 : 700")))
    colour = alt.Color(**series_colour(legend))
    marks = layer("marks").encode(y=y, color=colour, tooltip=alt.Tooltip(**TOOLTIP))

    key = {"title": None, "values": [0, 1], "labelExpr": "cloud_key[datum.value]", "gradientLength": 150}
    shade: dict[str, Any] = {
        "field": "shade",
        "type": "quantitative",
        "legend": key | {"gradientThickness": 8, "direction": "horizontal"},
    }
    shade["scale"] = {"domain": [0, 0.5, 1], "range": colours("diverging"), "interpolate": "rgb"}
    cloud = layer("cloud").encode(x=alt.X(field="x", **x), y=y, tooltip=alt.Tooltip(**TOOLTIP))
    plain, coloured = (cloud.transform_filter(f"{sign}isValid(datum.shade)") for sign in ("!", ""))
    layers = [
        plain.mark_circle(size=20, opacity=0.3, color=expr("muted"), clip=True),
        *([coloured.mark_circle(size=20, opacity=0.85, clip=True).encode(fill=alt.Fill(**shade))] if shaded else []),
        layer()
        .transform_calculate(x="reference")
        .mark_rule(color=expr("muted"), strokeDash=[3, 3])
        .encode(x=alt.X(field="x", **x)),
        marks.transform_filter("isValid(datum.start)")
        .mark_rule(strokeWidth=expr("bar_size"), opacity=0.9)
        .encode(x=alt.X(field="start", **x), x2=alt.X2("estimate")),
        marks.transform_filter("isValid(datum.low) && isValid(datum.high)")
        .mark_rule(strokeWidth=1.6)
        .encode(x=alt.X(field="low", **x), x2=alt.X2("high")),
        layer("arrows")
        .mark_point(filled=True, opacity=1, size=44, shape=expr("datum.right ? 'triangle-right' : 'triangle-left'"))
        .encode(x=alt.X(field="x", **x), y=y, color=colour),
        marks.transform_filter("!isValid(datum.start)")
        .mark_point(
            filled=True,
            opacity=1,
            size=expr("datum.summary ? 190 : 58"),
            shape=expr("datum.summary ? 'diamond' : 'circle'"),
        )
        .encode(x=alt.X(field="estimate", **x)),
        layer("texts")
        .mark_text(align="left", x=expr("width + 14"), color=expr("ink"), lineBreak="\n", dy=expr(LIFT))
        .encode(y=y, text=alt.Text("text:N")),
    ]
    return layered(layers, labels=[], headings=[], reference=0, bar_size=14, cloud_key=["", ""]).resolve_scale(
        fill="independent"
    )
