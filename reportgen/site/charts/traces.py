"""Many faint lines across a factor's levels, with their mean on top and the density of all beneath."""

from __future__ import annotations

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.site.charts.axes import TOOLTIP, layer, layered, series_signals, value_axis, wrapped
from reportgen.site.charts.chart import Chart, Columns
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import THEME, colours, expr

DIGITS = string.digits + string.ascii_letters + "-_"
STEPS, BRIDGED, BROKEN = 4093, 4094, 4095
"""A point takes two digits: a step of the axis, finer than any screen, or one of two kinds of gap."""
GREY = 9
BETWEEN = (2, 3, 5, 4, 8, 7, 6)


@dataclass(frozen=True)
class LevelAxis:
    """Levels are placed beforehand, so one kind of chart serves linear, log and text axes."""

    title: str
    places: Sequence[float]
    """From 0 to 1."""
    labels: Sequence[str]
    named: bool = False
    """The levels are text, not numbers."""

    @property
    def signals(self) -> dict[str, Any]:
        letters = max(36 // len(self.labels), 7)
        labels = [wrapped(label, letters, 3) if self.named else [label] for label in self.labels]
        # Numbers that would collide can be left out, but a name cannot be guessed from its neighbours.
        crowded = self.named and len(labels) * max(len(line) for lines in labels for line in lines) > 32
        if crowded:
            labels = [[" ".join(wrapped(label, 14, 2))] for label in self.labels]
        margin = 0.3 / max(len(labels) - 1, 2) if self.named else 0.06
        return {
            "x_title": wrapped(self.title, 46),
            "x_ticks": list(self.places),
            "x_labels": labels,
            "x_overlap": False if self.named and len(labels) <= 20 else "greedy",
            "x_angle": -90 if crowded else 0,
            "x_domain": [-margin, 1 + margin],
        }


def ordered_colours(count: int) -> list[int]:
    """Places in the palette for up to nine levels. The first is always blue and the last orange."""
    return [0, *BETWEEN[: max(count - 2, 0)], 1][:count]


def packed(numbers: np.ndarray, width: int) -> str:
    """Whole numbers as `width` digits each. Two thousand lines as JSON would outweigh the rest of a page."""
    digits = np.stack([numbers.ravel() // 64**place % 64 for place in reversed(range(width))], axis=1)
    return np.frombuffer(DIGITS.encode(), dtype=np.uint8)[digits.astype(int)].tobytes().decode()


def line_set(
    places: Sequence[float], values: np.ndarray, colour: np.ndarray, domain: Sequence[float], bridged: np.ndarray
) -> dict[str, Any]:
    """One row of the dataset `lines`. `values` is lines x places; a line breaks at NaN, except at `bridged` places."""
    steps = np.round((values - domain[0]) / (domain[1] - domain[0]) * STEPS).clip(0, STEPS)
    steps = np.where(np.isnan(values), np.where(bridged, BRIDGED, BROKEN), steps).astype(int)
    at = [round(float(place), 4) for place in places]
    return {"places": at, "points": packed(steps, 2), "colours": packed(colour, 1), "ends": list(domain)}


def traces(
    axis: LevelAxis,
    y_title: str,
    y_domain: Sequence[float],
    data: Mapping[str, Columns],
    *,
    percent: bool = False,
    key: tuple[str, Sequence[str]] | None = None,
    height: int = 300,
) -> Chart:
    """`key` is the legend: a title, and a name for each of `ordered_colours`. Every dataset is optional:

    lines: rows from `line_set`      mean: x, y, low, high, tip
    curves: x, y, colour, tip        density: x, low, high, width (0 to 1)
    """
    count = sum(map(len, data.get("lines", {}).get("colours", ())))
    signals = axis.signals | {"y_domain": list(y_domain), "y_title": wrapped(y_title, height // 7), "height": height}
    signals |= {"y_format": "~%" if percent else ""} | line_style(count)
    if key:
        signals |= series_signals(key[1]) | {"key_title": wrapped(key[0], 46), "key": ordered_colours(len(key[1]))}
    return Chart(Kind(_traces, (key is not None,)), data, signals)


def line_style(count: int) -> dict[str, float]:
    """The more lines, the fainter and thinner, so that the darkness shows how many pass."""
    count = max(count, 1)
    opacity, width = np.clip(3.2 / count**0.45, 0.1, 0.85), np.clip(3 / count**0.2, 0.7, 2)
    return {"line_opacity": round(float(opacity), 2), "line_width": round(float(width), 1)}


def palette_colour(legend: Any = None) -> dict[str, Any]:
    scale = {"domain": list(range(len(THEME["light"]["palette"]))), "range": colours("palette")}
    return {"field": "colour", "type": "nominal", "scale": scale, "legend": legend}


def unpacked_lines() -> Any:
    """The layer of `line_set`s, with the fields x, y, colour and line."""

    def digit(field: str, at: str) -> str:
        return f"indexof('{DIGITS}', substring(datum.{field}, {at}, {at} + 1))"

    return (
        layer("lines")
        .transform_window(set="row_number()")
        .transform_calculate(point="sequence(length(datum.points) / 2)")
        .transform_flatten(["point"])
        .transform_calculate(
            step=f"64 * {digit('points', '2 * datum.point')} + {digit('points', '2 * datum.point + 1')}",
            number="floor(datum.point / length(datum.places))",
        )
        .transform_filter(f"datum.step != {BRIDGED}")
        .transform_calculate(
            x="datum.places[datum.point % length(datum.places)]",
            y=f"datum.step == {BROKEN} ? null : lerp(datum.ends, datum.step / {STEPS})",
            colour=digit("colours", "datum.number"),
            line="datum.set + ' ' + datum.number",
        )
        .mark_line(
            opacity=expr("line_opacity"),
            strokeWidth=expr("line_width"),
            strokeCap="round",
            invalid="break-paths-show-domains",
            order=False,
        )
    )


def _traces(legend: bool) -> Any:
    ticks = {"values": expr("x_ticks"), "labelExpr": "x_labels[indexof(x_ticks, datum.value)]", "labelFlush": False}
    ticks |= {"labelAngle": expr("x_angle"), "labelLimit": 0, "labelSeparation": 2, "grid": False}
    ticks |= {"labelOverlap": expr("x_overlap"), "tickCount": expr("max(length(x_ticks), 2)")}
    ticks |= {"labelAlign": expr("x_angle ? 'right' : 'center'"), "labelBaseline": expr("x_angle ? 'middle' : 'top'")}
    x, y_axis = {"field": "x", **value_axis("x", **ticks)}, value_axis("y")
    y, low, high = {"field": "y", **y_axis}, {"field": "low", **y_axis}, {"field": "high"}
    key = {"title": "$key_title", "values": expr("key"), "labelExpr": "series[indexof(key, datum.value)]"}
    key |= {"columns": expr("max(1, floor(width / series_width))"), "symbolType": "stroke", "titleLimit": 0}
    key["orient"] = "bottom"  # so that the plot stands level with the one beside it
    colour = palette_colour(key | {"symbolOpacity": 1, "symbolStrokeWidth": 3, "symbolSize": 160} if legend else None)
    ink, paper = expr("ink"), expr("paper")
    reach = "datum.width * min(0.055, 0.4 / length(x_ticks))"
    mean, curves = layer("mean").encode(x=x), layer("curves").encode(x=x, y=y, color=colour)
    layers = [
        layer("density")
        .transform_calculate(left=f"datum.x - {reach}", right=f"datum.x + {reach}")
        .mark_rect(color=expr("muted"), opacity=0.45)
        .encode(x=x | {"field": "left"}, x2={"field": "right"}, y=low, y2=high),
        unpacked_lines().encode(x=x, y=y, color=colour, detail={"field": "line", "type": "nominal"}),
        curves.mark_line(strokeWidth=2, invalid="break-paths-show-domains"),
        curves.mark_circle(size=48, opacity=1).encode(tooltip=TOOLTIP),
        mean.mark_line(color=paper, strokeWidth=5, opacity=0.8, invalid="break-paths-show-domains").encode(y=y),
        mean.mark_line(color=ink, strokeWidth=2.4, invalid="break-paths-show-domains").encode(y=y),
        mean.mark_rule(color=ink, strokeWidth=1.5, clip=True).encode(y=low, y2=high),
        mean.mark_circle(
            color=ink, stroke=paper, strokeWidth=1, opacity=1, size=expr("length(x_ticks) > 30 ? 12 : 56")
        ).encode(y=y, tooltip=TOOLTIP),
    ]
    return layered(layers, x_labels=[], x_angle=0, x_overlap=False, key=[0], key_title="", line_opacity=1, line_width=1)
