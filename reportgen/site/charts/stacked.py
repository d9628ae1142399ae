"""One bar per group, parted into the shares of an ordered scale's levels, from light to dark."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from reportgen.site.charts.axes import TOOLTIP, layer, layered, row_axis, series_signals, value_axis, wrapped
from reportgen.site.charts.chart import Chart, Columns, Variant
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.ranking import NARROW_LETTERS, WIDE_LETTERS
from reportgen.site.charts.theme import colours, expr

BAR = 28


def stacked_bars(labels: Sequence[str], levels: Sequence[str], parts: Columns, title: str) -> Chart:
    """parts: y (a position in `labels`), series (one in `levels`), x, x2, text, tip."""

    def layout(letters: int) -> dict[str, Any]:
        lines = [wrapped(label, letters) for label in labels]
        return {"labels": lines, "height": len(labels) * max(BAR + 10, 10 + 14 * max(map(len, lines)))}

    signals = {"x_domain": [0, 1], "x_format": "~%", "x_title": wrapped(title, 52)} | series_signals(levels)
    narrow = Variant(signals=layout(NARROW_LETTERS - 6) | {"x_title": wrapped(title, 28)})
    return Chart(Kind(_stacked), {"parts": parts}, signals | layout(WIDE_LETTERS), narrow=narrow)


def _stacked() -> Any:
    import altair as alt

    y = alt.Y("y:Q", **row_axis())
    x = value_axis("x", grid=False)
    ramp = {"domain": expr("[-0.7, length(series) - 1]"), "range": colours("ramp"), "interpolate": "rgb"}
    key = {"type": "symbol", "title": None, "values": expr("sequence(length(series))"), "direction": "horizontal"}
    key |= {"labelExpr": "series[datum.value]", "symbolType": "square", "symbolSize": 160, "labelOverlap": False}
    key |= {"columns": expr("max(1, floor(width / series_width))"), "symbolStrokeWidth": 0}
    dark = "datum.series + 0.7 > 0.68 * (length(series) - 0.3)"
    layers = [
        layer("parts")
        .mark_bar(height=BAR, stroke=expr("paper"), strokeWidth=1, orient="horizontal", opacity=1)
        .encode(
            x=alt.X(field="x", stack=None, **x),
            x2="x2",
            y=y,
            fill=alt.Fill("series:Q", scale=ramp, legend=key),
            tooltip=alt.Tooltip(**TOOLTIP),
        ),
        layer("parts")
        .transform_calculate(middle="(datum.x + datum.x2) / 2")
        .mark_text(
            color=expr(f"{dark} ? paper : ink"), opacity=expr("(datum.x2 - datum.x) * width > 34 ? 1 : 0"), fontSize=11
        )
        .encode(x=alt.X(field="middle", **x), y=y, text="text:N", tooltip=alt.Tooltip(**TOOLTIP)),
    ]
    return layered(layers, labels=[])
