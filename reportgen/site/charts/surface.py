"""A value over two labelled axes, as a heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.site.charts.axes import TOOLTIP, layer, layered, span, wrapped
from reportgen.site.charts.chart import Chart, Columns, Variant
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import colours, expr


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
) -> Chart:
    """`cells` has x and y (positions in the labels, y from the top), value and tip. An absent cell stays blank.

    With `diverging`, colours part at 0 and are full at that value.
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
        "value_format": "~%" if percent else ",.3~r",
    }
    kind = Kind(_surface, (diverging is not None,))
    return Chart(kind, {"cells": cells}, signals | layout(30), narrow=Variant(signals=layout(17)))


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
    return layered([cells], x_labels=[], y_labels=[], x_angle=0, value_title="", value_domain=[], value_format="")
