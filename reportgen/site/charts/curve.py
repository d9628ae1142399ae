"""Anything against a number: points with intervals, curves with bands, faint lines behind, a histogram beneath."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from reportgen.site.charts.axes import (
    TOOLTIP,
    layer,
    layered,
    log_ticks,
    series_colour,
    series_signals,
    span,
    value_axis,
    wrapped,
)
from reportgen.site.charts.chart import Chart, Columns, Variant
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import expr

STRIP = 30
"""Pixels under the curve for the histogram."""


def curve(
    data: Mapping[str, Columns],
    x_title: str,
    y_title: str,
    *,
    log: bool = False,
    log_y: bool = False,
    percent: str = "",
    series: Sequence[str] = (),
    x_domain: Sequence[float] | None = None,
    y_domain: Sequence[float] | None = None,
    height: int = 300,
    views: Sequence[Variant] = (),
) -> Chart:
    """`percent` names the axes that show shares, such as "y". Every dataset is optional:

    curve: x, y, series, tip         band: x, low, high           points: x, y, low, high, series, tip
    dots: x, y, tip                  guide: x, y, line (dashed)   rules: x, text (vertical)
    lines: x (one grid), y (line after line)                      others: x, y, line (faint)
    strip: x, x2, height (0 to 1)    aside: y, low, high, tip, text (points with no x, right of the plot)
    """
    data = {name: columns for name, columns in data.items() if columns and len(next(iter(columns.values())))}

    def values(*names: str) -> list[Any]:
        return [columns[name] for columns in data.values() for name in names if name in columns]

    xs = list(x_domain or span(*values("x", "x2"), [], log=log, pad=0.02))
    signals: dict[str, Any] = {"x_domain": xs, "y_domain": list(y_domain or span(*values("y", "low", "high"), []))}
    signals |= {f"{channel}_format": "~%" for channel in percent} | series_signals(series)
    signals |= {"x_title": wrapped(x_title, 46), "y_title": wrapped(y_title, height // 7), "height": height}
    signals |= {"strip_height": STRIP} if "strip" in data else {}
    signals |= {"grid_size": len(data["lines"]["x"])} if "lines" in data else {}
    signals |= {"x_ticks": log_ticks(xs[0], xs[1], most=6)} if log else {}
    signals |= {"y_ticks": log_ticks(*signals["y_domain"])} if log_y else {}
    narrow = Variant(signals={"x_title": wrapped(x_title, 34)})
    return Chart(Kind(_curve, (log, len(series) > 1, log_y)), data, signals, tuple(views), narrow)


def _curve(log: bool, legend: bool, log_y: bool) -> Any:
    import altair as alt

    x = alt.X(field="x", **value_axis("x", log, grid=False))
    y_axis = value_axis("y", log_y, domain=False, ticks=False, labelPadding=6)
    y_axis["scale"]["range"] = [expr("height - (strip_height ? strip_height + 6 : 0)"), 0]
    y, low, high, x2 = alt.Y(field="y", **y_axis), alt.Y(field="low", **y_axis), alt.Y2("high"), alt.X2("x2")
    colour, muted, main = alt.Color(**series_colour(legend)), expr("muted"), expr("palette[0]")
    line, text, tip = alt.Detail("line:N"), alt.Text("text:N"), alt.Tooltip(**TOOLTIP)
    aside_x = expr("width + 34")

    def centred(chart: Any, by: str) -> Any:
        first = [{"op": "first_value", "field": "y", "as": "first"}]
        return chart.transform_window(first, groupby=[by]).transform_calculate(
            y="datum.y - (centred ? datum.first : 0)"
        )

    def in_series(name: str) -> Any:
        """A mark with no series would have no colour, and so not show."""
        return layer(name).transform_calculate(series="datum.series || 0")

    numbered = (
        layer("lines").transform_window(row="row_number()").transform_calculate(line="ceil(datum.row / grid_size)")
    )
    curves = centred(in_series("curve"), "series").encode(x=x, y=y, color=colour)
    points, aside = in_series("points").encode(x=x, color=colour, tooltip=tip), layer("aside").encode(tooltip=tip)
    layers = [
        layer("strip")
        .mark_rect(
            color=muted, opacity=0.3, y=expr("height - strip_height * datum.height"), y2=expr("height"), clip=True
        )
        .encode(x=x, x2=x2),
        layer("band").mark_area(color=main, opacity=0.14, clip=True).encode(x=x, y=low, y2=high),
        layer("guide")
        .mark_line(color=muted, strokeDash=[4, 4], strokeWidth=1, clip=True)
        .encode(x=x, y=y, detail=line),
        centred(numbered, "line")
        .mark_line(color=muted, opacity=0.28, strokeWidth=1, clip=True)
        .encode(x=x, y=y, detail=line),
        layer("others")
        .mark_line(color=muted, opacity=0.35, strokeWidth=1, clip=True, order=False)
        .encode(x=x, y=y, detail=line),
        layer("rules").mark_rule(color=expr("palette[1]"), strokeDash=[5, 3], strokeWidth=1.3).encode(x=x),
        layer("rules").mark_text(color=expr("ink"), y=-7).encode(x=x, text=text),
        curves.mark_line(strokeWidth=2.2, clip=True, order=False),
        curves.mark_circle(size=160, opacity=0, clip=True).encode(tooltip=tip),
        layer("dots").mark_circle(color=main, size=24, opacity=0.6, clip=True).encode(x=x, y=y, tooltip=tip),
        points.mark_rule(strokeWidth=1.3, clip=True).encode(y=low, y2=high),
        points.mark_circle(size=52, opacity=1, stroke=expr("paper"), strokeWidth=1).encode(y=y),
        aside.mark_rule(color=muted, x=aside_x, strokeWidth=1.3).encode(y=low, y2=high),
        aside.mark_point(color=muted, x=aside_x, shape="diamond", filled=True, size=64, opacity=1).encode(y=y),
        aside.transform_filter("isValid(datum.text)")
        .mark_text(x=aside_x, y=expr("height + 16"), lineBreak=" ", fontSize=11)
        .encode(text=text),
    ]
    return layered(layers, y_ticks=[], strip_height=0, grid_size=1, centred=False)
