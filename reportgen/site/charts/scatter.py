"""Dots against two axes, coloured by a share, filled or hollow, with a box drawn among them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reportgen.site.charts.axes import TOOLTIP, layer, layered, value_axis, wrapped
from reportgen.site.charts.chart import Chart, Columns
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import colours, expr

HEIGHT = 340


@dataclass(frozen=True)
class Side:
    title: str
    domain: Sequence[float]
    ticks: Mapping[float, str] = field(default_factory=dict)
    """Where the axis has levels: the name at each place."""


def scatter(across: Side, down: Side, dots: Columns, boxes: Columns, key: tuple[str, str]) -> Chart:
    """`dots` has x, y, share, filled, size and tip; `boxes` has x, x2, y and y2. `key` names the shares 0 and 1."""
    signals: dict[str, Any] = {"height": HEIGHT, "key": list(key)}
    for channel, side in (("x", across), ("y", down)):
        signals |= {f"{channel}_domain": list(side.domain), f"{channel}_title": wrapped(side.title, 36)}
        signals |= {f"{channel}_places": list(side.ticks), f"{channel}_names": list(side.ticks.values())}
    return Chart(Kind(_scatter, (bool(across.ticks), bool(down.ticks))), {"dots": dots, "boxes": boxes}, signals)


def _scatter(x_named: bool, y_named: bool) -> Any:
    import altair as alt

    def axis(channel: str, named: bool) -> dict[str, Any]:
        name = f"{channel}_names[indexof({channel}_places, datum.value)]"
        levels = {"values": expr(f"{channel}_places"), "labelExpr": name}
        encoding = value_axis(channel)
        return encoding | {"field": channel, "axis": encoding["axis"] | (levels if named else {})}

    place: dict[str, Any] = {"x": alt.X(**axis("x", x_named)), "y": alt.Y(**axis("y", y_named))}
    key = {"title": None, "values": [0, 1], "labelExpr": "key[datum.value]", "direction": "horizontal"}
    colour = {
        "field": "share",
        "type": "quantitative",
        "scale": {"domain": [0, 0.5, 1], "range": colours("diverging"), "interpolate": "rgb"},
        "legend": key | {"gradientThickness": 8, "gradientLength": 200},
    }
    box = layer("boxes").mark_rect(fill=expr("muted"), fillOpacity=0.1, stroke=expr("ink"), strokeWidth=1.2)
    dots = layer("dots").encode(**place, color=colour, size=alt.Size("size:Q", scale=None), tooltip=TOOLTIP)
    layers = [
        box.encode(**place, x2=alt.X2("x2"), y2=alt.Y2("y2")),
        dots.transform_filter("!datum.filled").mark_point(strokeWidth=1.2, opacity=0.65),
        dots.transform_filter("datum.filled").mark_circle(opacity=0.95),
    ]
    return layered(layers, key=["", ""], x_places=[], y_places=[], x_names=[], y_names=[])
