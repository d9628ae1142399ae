"""A flow diagram: stages down the left, and to the right of each arrow those who leave."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.site.charts.axes import layer, layered, position, wrapped
from reportgen.site.charts.chart import Chart, Variant, columns_of
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import expr

LINE, PADDING, GAP = 16, 8, 14
STAGE, EXIT, ARROW, BETWEEN = (0.0, 0.5), (0.36, 1.0), 0.25, 0.03
"""As shares of the width."""
WIDEST = 640


@dataclass(frozen=True)
class Box:
    count: str
    text: str
    leaves: bool = False


def flow(boxes: Sequence[Box], branches: Sequence[Box] = ()) -> Chart:
    """The first and the last are stages. The last then parts into the `branches`, side by side."""
    wide, narrow = _layout(boxes, branches, 92), _layout(boxes, branches, 48)
    return Chart(Kind(_flow), wide.data, wide.signals, narrow=narrow)


def _layout(boxes: Sequence[Box], branches: Sequence[Box], letters: int) -> Variant:
    placed, links, heads = [], [], []
    top, last_stage = 1, None
    for box in boxes:
        left, right = EXIT if box.leaves else STAGE
        lines = wrapped(box.text, int(letters * (right - left)) - 2, 6)
        bottom = top + 2 * PADDING + LINE * (len(lines) + 1)
        placed.append({"x": left, "x2": right, "y": top, "y2": bottom, "count": box.count, "lines": lines})
        placed[-1]["leaves"] = box.leaves
        if box.leaves:
            middle = (top + bottom) // 2
            links.append({"x": ARROW, "x2": left, "y": middle, "y2": middle})
            heads.append({"x": left, "y": middle, "down": False})
        else:
            if last_stage is not None:
                links.append({"x": ARROW, "x2": ARROW, "y": last_stage, "y2": top})
                heads.append({"x": ARROW, "y": top, "down": True})
            last_stage = bottom
        top = bottom + GAP + GAP // 2 * (not box.leaves)
    if branches:
        width, fork, top = 1 / len(branches), top - GAP // 2, top + GAP // 2
        texts = [wrapped(box.text, int(letters * (width - BETWEEN)) - 3, 6) for box in branches]
        bottom, middles = top + 2 * PADDING + LINE * (max(map(len, texts)) + 1), [ARROW]
        for i, (box, lines) in enumerate(zip(branches, texts, strict=True)):
            left, right = i * width + BETWEEN * (i > 0), (i + 1) * width
            placed.append({"x": left, "x2": right, "y": top, "y2": bottom, "count": box.count, "lines": lines})
            placed[-1]["leaves"] = False
            middles.append((left + right) / 2)
            links.append({"x": middles[-1], "x2": middles[-1], "y": fork, "y2": top})
            heads.append({"x": middles[-1], "y": top, "down": True})
        links.append({"x": ARROW, "x2": ARROW, "y": last_stage or 0, "y2": fork})
        links.append({"x": min(middles), "x2": max(middles), "y": fork, "y2": fork})
        last_stage = bottom
    data = {"boxes": columns_of(placed), "links": columns_of(links), "heads": columns_of(heads)}
    return Variant(signals={"height": (last_stage or 0) + 1}, data=data)


def _flow() -> Any:
    x, y = position("x", f"[0, max(width / {WIDEST}, 1)]"), position("y", "[height, 0]")
    spanning = {"x": x, "y": y, "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    text = {"align": "left", "baseline": "top", "dx": PADDING + 2, "color": expr("ink"), "lineHeight": LINE}
    outline = expr("datum.leaves ? muted : palette[0]")
    head = expr("datum.down ? 'M-1,-2L1,-2L0,0Z' : 'M-2,-1L-2,1L0,0Z'")
    layers = [
        layer("links").mark_rule(color=expr("muted")).encode(**spanning),
        layer("heads").mark_point(shape=head, size=64, filled=True, opacity=1, color=expr("muted")).encode(x=x, y=y),
        layer("boxes")
        .mark_rect(fill=expr("palette[0]"), fillOpacity=expr("datum.leaves ? 0 : 0.07"), stroke=outline, cornerRadius=3)
        .encode(**spanning),
        layer("boxes")
        .mark_text(text=expr("datum.count"), dy=PADDING + 1, fontSize=13, fontWeight=600, **text)
        .encode(x=x, y=y),
        layer("boxes").mark_text(text=expr("datum.lines"), dy=PADDING + LINE + 2, **text).encode(x=x, y=y),
    ]
    return layered(layers)
