"""Small charts of traces, side by side in one picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.site.charts.axes import TOOLTIP, layer, layered, position, wrapped
from reportgen.site.charts.chart import Chart, Columns, Variant, columns_of
from reportgen.site.charts.compiling import Kind
from reportgen.site.charts.theme import expr
from reportgen.site.charts.traces import LevelAxis, line_set, palette_colour, unpacked_lines

WIDE_LETTERS, NARROW_LETTERS = 110, 58
"""How much small text fits across the whole panel."""
LINE, GUTTER, INSET = 13, 0.04, 0.1


@dataclass(frozen=True)
class Tile:
    axis: LevelAxis
    domain: Sequence[float]
    lines: np.ndarray
    """Lines x levels."""
    colours: np.ndarray
    bridged: np.ndarray
    mean: np.ndarray
    weight: float
    """From 0 to 1: how strongly the tile is tinted."""
    title: Sequence[str]
    """Phrases, on one line if they fit."""
    note: str
    """Shown beneath, where there is room."""
    tip: str
    link: str
    outcome: str
    """The slug of the outcome that the link opens on."""


def panel(rows: Sequence[tuple[str, Sequence[Tile]]], headers: Sequence[tuple[str, str]] = ()) -> Chart:
    """Each row has a heading. `headers` stand over the columns, as (name, smaller text)."""
    columns = max(len(tiles) for _, tiles in rows)
    tall = int(np.clip(620 // len(rows), 62, 130))
    wide, height = _layout(rows, headers, columns, WIDE_LETTERS, tall)
    narrow, narrow_height = _layout(rows, headers, columns, NARROW_LETTERS, min(tall, 300 // columns))
    sets, means = [], []
    for number, (row, column, tile) in enumerate(_placed(rows)):
        places = column + INSET + (1 - 2 * INSET) * np.array(tile.axis.places)
        lines = line_set(places.tolist(), tile.lines, tile.colours, tile.domain, tile.bridged)
        sets.append(lines | {"ends": [0, 1], "row": row})
        heights = (tile.mean - tile.domain[0]) / (tile.domain[1] - tile.domain[0])
        points = zip(places[~tile.bridged].tolist(), heights[~tile.bridged].tolist(), strict=True)
        means += [{"x": x, "y": y, "row": row, "tile": number} for x, y in points]
    tiles = [
        {
            "column": column,
            "row": row,
            "weight": tile.weight,
            "tip": tile.tip,
            "link": tile.link,
            "outcome": tile.outcome,
        }
        for row, column, tile in _placed(rows)
    ]
    data = {"lines": columns_of(sets), "mean": columns_of(means), "tiles": columns_of(tiles), **wide.data}
    most = max(len(tile.lines) for _, _, tile in _placed(rows))
    signals = {"columns": columns, "height": height, **wide.signals}
    signals |= {"line_opacity": 0.5, "line_width": 0.9} if most > 12 else {"line_opacity": 0.85, "line_width": 1.3}
    small = Variant(signals={**narrow.signals, "height": narrow_height}, data=narrow.data)
    return Chart(Kind(_panel), data, signals, narrow=small)


def _placed(rows: Sequence[tuple[str, Sequence[Tile]]]) -> list[tuple[int, int, Tile]]:
    return [(row, column, tile) for row, (_, tiles) in enumerate(rows) for column, tile in enumerate(tiles)]


def _layout(
    rows: Sequence[tuple[str, Sequence[Tile]]],
    headers: Sequence[tuple[str, str]],
    columns: int,
    letters: int,
    tall: int,
) -> tuple[Variant, int]:
    """Where each row's tiles start, in pixels, and all the text around them."""
    texts: list[dict[str, Any]] = []
    fit, tops, y = letters // columns - 1, [], 0

    def write(x: float, y: int, phrases: Sequence[str], room: int, style: str, align: str = "center") -> int:
        whole = "; ".join(filter(None, phrases))
        parts = [whole] if len(whole) <= room else phrases
        lines = [line for part in parts if part for line in wrapped(part, room, 4)]
        texts.extend([{"x": x, "y": y, "text": lines, "style": style, "align": align}] if lines else [])
        return LINE * len(lines) + 2 * bool(lines)

    # Where the columns are too narrow for their names, they get letters and a key.
    keys = [f"{chr(ord('A') + i)}: " if headers and fit < 16 else "" for i in range(columns)]
    if any(keys):
        for key, (name, scale) in zip(keys, headers, strict=True):
            y += write(GUTTER, y, [f"{key}{name}, {scale}"], letters, "plain", "left")
    else:
        for part, style in enumerate(("name", "small") if headers else ()):
            y += max(write(i + 0.5, y, [header[part]], fit, style) for i, header in enumerate(headers))
    for heading, tiles in rows:
        y += 10 + write(GUTTER, y + 8, [heading], letters * 5 // 6, "heading", "left")
        tops.append(y)
        y += tall + 3
        if not headers:
            for i, tile in enumerate(tiles):
                ends = [" ".join(wrapped(tile.axis.labels[end], max(fit // 4, 5), 2)) for end in (0, -1)]
                write(i + GUTTER, y, ends[:1], letters, "small", "left")
                write(i + 1 - GUTTER, y, ends[1:], letters, "small", "right")
            y += LINE + 2
        titles = [[keys[i] + tile.title[0], *tile.title[1:]] for i, tile in enumerate(tiles)]
        y += max(write(i + 0.5, y, title, fit, "plain") for i, title in enumerate(titles))
        if fit > 16:
            y += max(write(i + 0.5, y, [tile.note], fit + 3, "small") for i, tile in enumerate(tiles))
    data: dict[str, Columns] = {"texts": columns_of(texts)}
    return Variant(signals={"tops": tops, "tall": tall}, data=data), y


def _panel() -> Any:
    x, y = position("x", "[0, columns]"), position("down", "[height, 0]")
    down = "isValid(datum.y) ? tops[datum.row] + tall * (1 - datum.y) : null"
    tiles = (
        layer("tiles")
        .transform_calculate(x=f"datum.column + {GUTTER}", right=f"datum.column + {1 - GUTTER}")
        .transform_calculate(down="tops[datum.row]", foot="tops[datum.row] + tall")
        .encode(x=x, x2={"field": "right"}, y=y, y2={"field": "foot"})
    )
    mean = layer("mean").transform_calculate(down=down).encode(x=x, y=y, detail={"field": "tile", "type": "nominal"})
    # The wide layout's text shrinks to fit paper or a tablet.
    fit = "(width < 560 ? 1 : min(width / 760, 1))"
    size = "datum.style == 'heading' ? 12.5 : datum.style == 'name' && width >= 560 ? 12 : 10.5"
    layers = [
        tiles.mark_rect(color=expr("palette[4]"), fillOpacity=expr("0.24 * datum.weight"), stroke=expr("grid")),
        unpacked_lines()
        .transform_calculate(down=down)
        .encode(x=x, y=y, color=palette_colour(), detail={"field": "line", "type": "nominal"}),
        mean.mark_line(color=expr("ink"), strokeWidth=2.4, strokeCap="round", invalid="break-paths-show-domains"),
        layer("texts")
        .transform_calculate(down="datum.y")
        .mark_text(
            text=expr("datum.text"),
            align=expr("datum.align"),
            baseline="top",
            lineHeight=LINE,
            color=expr("datum.style == 'small' ? muted : ink"),
            fontSize=expr(f"({size}) * {fit}"),
            fontWeight=expr("datum.style == 'heading' || datum.style == 'name' && width >= 560 ? 600 : 400"),
        )
        .encode(x=x, y=y),
        tiles.mark_rect(opacity=0).encode(tooltip=TOOLTIP),
    ]
    return layered(layers, columns=1, tops=[], tall=0, line_opacity=0.5, line_width=0.9)
