"""Cumulative risks over time, with their bands, and the numbers at risk beneath the axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from reportgen.site.charts.axes import TOOLTIP, layer, layered, series_colour, series_signals, span, value_axis, wrapped
from reportgen.site.charts.chart import Chart, Columns, Variant
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import expr

HEIGHT = 300
UNDER_AXIS, LINE = 62, 16
"""Pixels from the plot to the table's heading, and from one of its lines to the next."""


def over_time(
    curves: Columns,
    at_risk: Columns,
    horizon: Columns,
    x_title: str,
    y_title: str,
    ticks: Sequence[float],
    series: Sequence[str],
    counted: Sequence[str],
) -> Chart:
    """curves: x, y, low, high, series, tip     at_risk: x, series, text     horizon: x, text

    `counted` names the first series, which have numbers at risk. A lone one needs no name.
    """
    named = len(counted) > 1
    lines = 2 if named else 1
    data: dict[str, Columns] = {
        "curves": curves,
        "at_risk": {**at_risk, "down": [UNDER_AXIS + LINE * lines * (each + 1) for each in at_risk["series"]]},
        "names": {
            "text": [wrapped(name, 44, 1 << 10)[0] for name in counted] if named else [],
            "series": list(range(len(counted))),
            "down": [UNDER_AXIS + LINE * (2 * i + 1) for i in range(len(counted))],
        },
        "horizon": horizon,
    }
    signals: dict[str, Any] = series_signals(series) | {
        "x_domain": [0, float(max(*curves["x"], *ticks)) * 1.02],
        "y_domain": [0, min(span(curves["y"], curves["high"], [0])[1], 1.0)],
        "x_ticks": list(ticks),
        "x_title": wrapped(x_title, 46),
        "y_title": wrapped(y_title, HEIGHT // 7),
        "y_format": "~%",
        "band_opacity": 0.14 if len(series) < 3 else 0.07,
        "height": HEIGHT,
    }
    narrow = Variant(signals={"x_title": wrapped(x_title, 34)[:1]})
    return Chart(Kind(_over_time, (len(series) > 1,)), data, signals, narrow=narrow)


def _over_time(legend: bool) -> Any:
    import altair as alt

    x = alt.X(field="x", **value_axis("x", grid=False, values=expr("x_ticks")))
    y_axis = value_axis("y", domain=False, ticks=False, labelPadding=6)
    y, colour, text = alt.Y(field="y", **y_axis), alt.Color(**series_colour(legend)), alt.Text("text:N")
    curves, down = layer("curves").encode(x=x, color=colour), expr("height + datum.down")
    inwards = expr("datum.x == 0 ? 'left' : scale('x', datum.x) > width - 16 ? 'right' : 'center'")
    layers = [
        curves.mark_area(opacity=expr("band_opacity"), clip=True).encode(y=alt.Y(field="low", **y_axis), y2="high"),
        layer("horizon").mark_rule(color=expr("muted"), strokeDash=[4, 4]).encode(x=x),
        layer("horizon").mark_text(y=expr("height - 8"), dx=-4, align="right").encode(x=x, text=text),
        # Only the points were computed, so what joins them must not look like data.
        curves.mark_line(strokeWidth=1.2, strokeDash=[2, 3], clip=True).encode(y=y),
        curves.mark_circle(size=28, opacity=1).encode(y=y),
        curves.mark_circle(size=160, opacity=0, clip=True).encode(y=y, tooltip=alt.Tooltip(**TOOLTIP)),
        layer().mark_text(
            text="Number at risk",
            x=0,
            y=expr(f"height + {UNDER_AXIS}"),
            align="left",
            color=expr("ink"),
            fontWeight=500,
        ),
        layer("names").mark_text(x=0, y=down, align="left", fontWeight=500).encode(text=text, color=colour),
        layer("at_risk").mark_text(y=down, align=inwards, color=expr("ink"), fontSize=11).encode(x=x, text=text),
    ]
    return layered(layers, band_opacity=0.14)
