"""Several lines over one grid, each with a band of its own colour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.site.charts.axes import TOOLTIP, layer, layered, series_colour, series_signals, span, value_axis, wrapped
from reportgen.site.charts.chart import Chart
from reportgen.site.charts.compiling import Kind

HEIGHT = 280


def bands(
    x: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray, names: Sequence[str], x_title: str, y_title: str
) -> Chart:
    """`y`, `low` and `high` are lines x points."""
    points = {"x": x, "y": y.ravel(), "low": low.ravel(), "high": high.ravel()}
    signals = {"x_domain": span(x, pad=0), "y_domain": span(y.ravel(), low.ravel(), high.ravel(), pad=0.02)}
    titles = {"x_title": wrapped(x_title, 34), "y_title": wrapped(y_title, HEIGHT // 7)}
    data = {"points": points | {"series": np.repeat(np.arange(len(names)), len(x))}}
    return Chart(Kind(_bands), data, signals | titles | series_signals(names) | {"height": HEIGHT})


def _bands() -> Any:
    x = {"field": "x", **value_axis("x", grid=False)}
    y_axis = value_axis("y", domain=False, ticks=False, labelPadding=6)
    y, colour = {"field": "y", **y_axis}, series_colour(legend=True)
    number = "format(datum.{}, ',.3~r')".format
    spread = f"' (' + {number('low')} + ' to ' + {number('high')} + ')'"
    tip = f"series[datum.series] + ', at ' + datum.x + '\\n' + {number('y')} + {spread}"
    points = layer("points").encode(x=x, color=colour)
    layers = [
        points.mark_area(opacity=0.13, clip=True).encode(y={"field": "low", **y_axis}, y2={"field": "high"}),
        points.mark_line(strokeWidth=2, clip=True).encode(y=y),
        points.transform_calculate(tip=tip).mark_circle(size=120, opacity=0, clip=True).encode(y=y, tooltip=TOOLTIP),
    ]
    return layered(layers)
