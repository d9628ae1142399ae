"""A value over two labelled axes, as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from reportgen.site.charts.axes import TOOLTIP, layer, layered, span, wrapped
from reportgen.site.charts.chart import Chart, Columns, Variant
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import colours, expr
from reportgen.site.formats import known


def surface(
    x_labels: Sequence[str],
    y_labels: Sequence[str],
    cells: Columns,
    x_title: str,
    y_title: str,
    value_title: str,
    *,
    diverging: float | None = None,
    percent: bool = False,
    triangle: bool = False,
) -> Chart:
    """`cells` has x and y (positions in the labels, y from the top), value and tip. An absent cell gets a cross.

    With `diverging`, colours part at 0 and are full at that value. A `triangle` has no cells above its diagonal.
    """
    low, high = (-diverging, diverging) if diverging else span(np.asarray(cells["value"], dtype=float), pad=0)
    slanted = max(map(len, x_labels)) * len(x_labels) > 40

    def layout(letters: int) -> dict[str, Any]:
        lines = [wrapped(label, letters, 2) for label in y_labels]
        step = max(10 + 12 * max(map(len, lines)), min(44, 260 // len(y_labels)))
        return {"y_labels": lines, "height": step * len(y_labels)}

    signals = {
        "x_labels": [" ".join(wrapped(label, 16, 2)) for label in x_labels],
        "x_angle": -90 if slanted else 0,
        "x_title": wrapped(x_title, 36) if x_title else "",
        "y_title": wrapped(y_title, 30) if y_title else "",
        "value_title": value_title,
        "value_domain": [low, (low + high) / 2, high],
        "value_format": ".3~p" if percent else ",.3~r",
    }
    kind = Kind(_surface, (diverging is not None,))
    data = {"cells": cells, "gaps": _gaps(x_labels, y_labels, cells, triangle)}
    return Chart(kind, data, signals | layout(30), narrow=Variant(signals=layout(17)))


def _gaps(x_labels: Sequence[str], y_labels: Sequence[str], cells: Columns, triangle: bool) -> Columns:
    """The cells with no value. Left blank, they would read as the palest colour."""
    filled = {(x, y) for x, y, value in zip(cells["x"], cells["y"], cells["value"], strict=True) if known(value)}
    every = product(range(len(x_labels)), range(len(y_labels)))
    gaps = [(x, y) for x, y in every if (x, y) not in filled and (x <= y or not triangle)]
    tips = [f"{x_labels[x]}\n{y_labels[y]}\nNo value" for x, y in gaps]
    return {"x": [x for x, _ in gaps], "y": [y for _, y in gaps], "tip": tips}


def _surface(diverging: bool) -> Any:
    def band(channel: str, **axis: Any) -> dict[str, Any]:
        axis |= {"title": f"${channel}_title", "labelExpr": f"{channel}_labels[datum.value]", "labelLimit": 0}
        scale = {"domain": expr(f"sequence(length({channel}_labels))"), "paddingInner": 0.04}
        return {"field": channel, "type": "ordinal", "scale": scale, "axis": axis | {"ticks": False, "domain": False}}

    key = {"title": "$value_title", "labelExpr": "format(datum.value, value_format)", "direction": "horizontal"}
    colour = {
        "field": "value",
        "type": "quantitative",
        "scale": {
            "domain": expr("value_domain"),
            "range": colours("diverging" if diverging else "ramp"),
            "interpolate": "rgb",
        },
        "legend": key | {"gradientThickness": 8, "gradientLength": 170, "titleLimit": 0, "tickCount": 3},
    }
    x = band("x", labelAngle=expr("x_angle"))
    y = band("y", labelLineHeight=12, labelOffset=expr("-6 * (length(y_labels[datum.value]) - 1)"))
    cells = layer("cells").mark_rect().encode(x=x, y=y, color=colour, tooltip=TOOLTIP)
    cross = {"shape": "M-1,-1L1,1M-1,1L1,-1", "size": 50, "strokeWidth": 1.2, "color": expr("muted"), "opacity": 1}
    gaps = layer("gaps").mark_point(**cross).encode(x=x, y=y, tooltip=TOOLTIP)
    return layered([cells, gaps], x_labels=[], y_labels=[], x_angle=0, value_title="", value_domain=[], value_format="")
