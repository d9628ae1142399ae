"""Domains, ticks and labels that the kinds of chart share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.site.charts.theme import colours, expr

if TYPE_CHECKING:
    import altair as alt

TOOLTIP: dict[str, Any] = {"field": "tip", "type": "nominal"}
LOG_STEPS = (
    1 + np.arange(450) / 50,
    [1, 1.1, 1.2, 1.3, 1.4, 1.5, 2, 3, 4, 5, 6, 7, 8, 9],
    [1, 1.25, 1.5, 2, 3, 5, 6.5, 8],
    [1, 1.5, 2, 3, 5, 7],
    [1, 2, 5],
    [1, 3],
    [1],
)
"""Ticks within a decade, from fine to coarse."""


def span(
    *columns: Sequence[Any] | np.ndarray, log: bool = False, pad: float = 0.04, cross_zero: bool = False
) -> list[float]:
    """The range of all the finite values, a little widened, but not across zero unless allowed."""
    values = np.concatenate([np.asarray(column, dtype=float).ravel() for column in columns])
    values = values[np.isfinite(values)]
    if log:
        values = values[values > 0]
    if len(values) == 0:
        return [0.5, 2.0]
    low, high = float(values.min()), float(values.max())
    if log:
        margin = (high / low) ** pad if high > low else 1.5
        return [low / margin, high * margin]
    margin = (high - low) * pad if high > low else abs(high) * 0.05 or 1.0
    floor = 0.0 if low >= 0 and high > 0 and not cross_zero else -math.inf
    return [max(low - margin, floor), high + margin]


def spaced(count: int, most: int) -> np.ndarray:
    """The positions of at most `most` of `count` things, evenly spread."""
    return np.arange(count) if count <= most else np.linspace(0, count - 1, most).round().astype(int)


def log_ticks(low: float, high: float, most: int = 7) -> list[float]:
    """Round values, as many as fit."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in LOG_STEPS:
        every = np.outer(10.0 ** np.array(decades), steps)
        if len(ticks := every[(every >= low) & (every <= high)]) <= most:
            break
    return [float(f"{tick:.3g}") for tick in ticks[:: math.ceil(len(ticks) / most) or 1]]


def wrapped(text: str, width: int, most: int = 4) -> list[str]:
    """Lines of at most `width` letters. Past `most` lines the middle goes, since names often differ at the end."""
    if not text.isascii() and any(ord(letter) > 0x2E7F for letter in text):
        width = width * 3 // 5  # East Asian letters are about twice as wide
    if len(text) <= width:
        return [text]
    lines = textwrap.wrap(text, width)
    return lines if len(lines) <= most else [*lines[: most - 2], lines[most - 2] + "…", lines[-1]]


def value_axis(channel: str, log: bool = False, **settings: Any) -> dict[str, Any]:
    """An encoding's scale and axis, from the signals `<channel>_domain`, `_title`, `_format` and `_ticks`."""
    scale = {"domain": expr(f"{channel}_domain"), "type": "log" if log else "linear", "nice": False, "zero": False}
    fit = "clamp(round(width / 80), 3, 9)" if channel == "x" else "clamp(round(height / 48), 3, 7)"
    ticks = {"values": expr(f"{channel}_ticks")} if log else {"tickCount": expr(fit)}
    # Years read badly with a comma, and large numbers without one.
    pattern = f"{channel}_format || (abs(datum.value) >= 10000 ? ',.12~r' : '.6~r')"
    label = f"replace(format(datum.value, {pattern}), '-', '−')"
    axis = {"title": f"${channel}_title", "labelExpr": label, "labelOverlap": "greedy", "labelSeparation": 6}
    if channel == "x":
        # Vega measures what overhangs before it narrows the plot to fit, so a label near the end must turn inwards.
        axis["labelAlign"] = expr("scale('x', datum.value) > width - 16 ? 'right' : 'center'")
    return {"type": "quantitative", "scale": scale, "axis": axis | ticks | settings}


def series_colour(legend: bool) -> dict[str, Any]:
    """Colour by the field `series`: a position in the signal `series`, which holds the names."""
    key = {"title": None, "labelExpr": "series[datum.value]", "symbolType": "circle", "symbolStrokeWidth": 0}
    layout = {"columns": expr("max(1, floor(width / series_width))"), "symbolOpacity": 1, "symbolSize": 80}
    scale = {"domain": expr("sequence(length(series))"), "range": colours("palette")}
    return {"field": "series", "type": "nominal", "scale": scale, "legend": key | layout if legend else None}


def series_signals(names: Sequence[str]) -> dict[str, Any]:
    return {"series": list(names), "series_width": 30 + 7 * min(max(map(len, names)), 44)} if names else {}


def layer(data: str | None = None) -> alt.Chart:
    """A layer over the named dataset, or with None over one empty row."""
    import altair as alt

    return alt.Chart(alt.NamedData(data) if data else alt.InlineData([{}]))


def layered(layers: Sequence[Any], **signals: Any) -> Any:
    """The layers as one chart, with these signals and their defaults."""
    import altair as alt

    defaults = {"series": [""], "series_width": 100, "x_ticks": []}
    for channel in "xy":
        defaults |= {f"{channel}_domain": [0, 1], f"{channel}_title": "", f"{channel}_format": ""}
    return alt.layer(*layers).add_params(*(alt.param(name=k, value=v) for k, v in (defaults | signals).items()))


def row_axis(**settings: Any) -> dict[str, Any]:
    """The scale and axis of rows that are named by the signal `labels`, from the top. A label is a list of lines."""
    axis = {"values": expr("sequence(length(labels))"), "labelExpr": "labels[datum.value]", "labelColor": expr("ink")}
    axis |= {"labelLimit": 0, "labelLineHeight": 14, "labelPadding": 10, "labelOverlap": False, "title": None}
    axis |= {"labelOffset": expr("-7 * (length(labels[datum.value]) - 1)"), **settings}
    scale = {"domain": expr("[length(labels) - 0.5, -0.5]"), "nice": False, "zero": False}
    return {"scale": scale, "axis": axis | {"grid": False, "ticks": False, "domain": False}}


def position(field: str, domain: str) -> dict[str, Any]:
    """An encoding with no axis, for marks that were laid out beforehand."""
    scale = {"domain": expr(domain), "nice": False, "zero": False}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": None}
