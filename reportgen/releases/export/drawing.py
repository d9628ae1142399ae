"""Charts as pictures, set as journals ask: on white, in a plain font."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from reportgen.runtime.processes import job_count, side_by_side
from reportgen.site.charts.chart import Chart

T = TypeVar("T")
# vl-convert carries the first, so text is measured alike everywhere. The others have the same widths.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
LEAST_SHARE = 6
"""Charts that repay the start of another renderer."""


def drawn(charts: Sequence[Chart], finish: Callable[[int, str], T]) -> list[T]:
    """`finish(position, svg)` for each chart, in order."""

    def draw(position: int) -> tuple[int, T]:
        return position, finish(position, _svg(charts[position]))

    # The renderer has a thread of its own, which a fork would lack and wait for.
    count = 1 if "vl_convert" in sys.modules else max(min(job_count(None), len(charts) // LEAST_SHARE), 1)
    done = dict(side_by_side([partial(draw, position) for position in range(len(charts))], count))
    return [done[position] for position in range(len(charts))]


def _svg(chart: Chart) -> str:
    import vl_convert

    spec = _without_empty_layers(chart.vega())
    spec.update(marks=[_flattened(mark) for mark in spec["marks"]])
    spec.update(background="white", padding=8, config=_with_font(spec["config"]))
    spec["config"].setdefault("axis", {})["labelLimit"] = 0  # never cut short, and so measured less often
    return vl_convert.vega_to_svg(spec, allowed_base_urls=[])


def _with_font(config: dict[str, object]) -> dict[str, object]:
    return {
        key: _with_font(value) if isinstance(value, dict) else FONT if key.lower().endswith("font") else value
        for key, value in config.items()
    }


def _flattened(mark: dict[str, Any]) -> dict[str, Any]:
    """One clip for all of a mark's lines, and none with an opacity of its own. Each would need a new canvas."""
    if inner := mark.get("marks"):
        clip = mark.get("clip") or ("facet" in mark.get("from", {}) and all(each.get("clip") for each in inner))
        return mark | {"clip": clip, "marks": [_flattened(each | {"clip": False} if clip else each) for each in inner]}
    look = mark.get("encode", {}).get("update", {})
    if mark["type"] in ("line", "rule") and "opacity" in look and "strokeOpacity" not in look:
        look["strokeOpacity"] = look.pop("opacity")
    return mark


def _without_empty_layers(spec: dict[str, Any]) -> dict[str, Any]:
    """A kind of chart has layers for all its uses, and setting up the idle ones takes a third of the time."""
    empty: set[str] = set()
    for dataset in spec["data"]:
        if dataset.get("values") == [] or dataset.get("source") in empty:
            empty.add(dataset["name"])

    def source(mark: dict[str, Any]) -> str | None:
        origin = mark.get("from", {})
        return origin.get("facet", origin).get("data")

    data = [{"name": each["name"], "values": []} if each["name"] in empty else each for each in spec["data"]]
    return spec | {"data": data, "marks": [mark for mark in spec["marks"] if source(mark) not in empty]}
