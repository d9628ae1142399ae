"""A chart is a kind, which Altair builds once, plus data and signals.

Users' text reaches a chart only as data or as a signal's value, never as a field name or an expression.
"""

from __future__ import annotations

import copy
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.site.charts.compiling import Kind, vega_lite_spec, vega_spec
from reportgen.site.formats import known

if TYPE_CHECKING:
    import altair as alt

Columns = Mapping[str, Sequence[Any] | np.ndarray]
STATIC_WIDTH = 640
_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


@dataclass(frozen=True)
class Variant:
    """What changes when the reader picks another view, or has a narrow screen."""

    label: str = ""
    signals: Mapping[str, Any] = field(default_factory=dict)
    data: Mapping[str, Columns] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart:
    kind: Kind
    data: Mapping[str, Columns]
    """Datasets by name. A column that is shorter than the others repeats. A `tip` is a mark's tooltip, and a
    `link` (from the release's root) is followed on a click."""
    signals: Mapping[str, Any]
    """Values of the kind's parameters, and `height`."""
    views: tuple[Variant, ...] = ()
    narrow: Variant = Variant()

    def payload(self) -> str:
        """Compact JSON that is safe inside a script element."""
        views = ",".join(_variant(view.signals, view.data) for view in self.views)
        own, narrow = _variant(self.signals, self.data), _variant(self.narrow.signals, self.narrow.data)
        text = f'{{"kind":"{self.kind.name}","own":{own},"views":[{views}],"narrow":{narrow}}}'
        return text.replace("<", "\\u003c")

    def vega(self, width: int = STATIC_WIDTH) -> dict[str, Any]:
        """A complete Vega spec."""
        spec = copy.deepcopy(vega_spec(self.kind))
        spec.update(width=width, height=self.signals["height"])
        for signal in spec["signals"]:
            if signal["name"] in self.signals:
                signal["value"] = self.signals[signal["name"]]
        for dataset in spec["data"]:
            if "source" not in dataset and "values" not in dataset:
                dataset["values"] = _records(self.data.get(dataset["name"], {}))
        return spec

    def altair(self, title: str) -> alt.TopLevelMixin:
        import altair as alt

        spec = vega_lite_spec(self.kind, lambda name: _title(self.signals.get(name, "")))
        for parameter in spec["params"]:
            parameter["value"] = self.signals.get(parameter["name"], parameter.get("value"))
        spec["datasets"] = {name: _records(self.data.get(name, {})) for name in _dataset_names(spec)}
        spec.update(width=STATIC_WIDTH, height=self.signals["height"], title=title)
        return alt.LayerChart.from_dict(json.loads(json.dumps(spec)), validate=False)


def columns_of(rows: Sequence[Mapping[str, Any]]) -> Columns:
    return {key: [row[key] for row in rows] for key in (rows[0] if rows else ())}


def _title(lines: str | list[str]) -> str | list[str]:
    """A title is kept as its lines, which Vega-Lite takes too."""
    return lines if len(lines) > 1 else "".join(lines)


def _dataset_names(spec: dict[str, Any]) -> set[str]:
    own = {spec["data"]["name"]} if "name" in spec.get("data", {}) else set()
    return own.union(*map(_dataset_names, spec.get("layer", [])))


def _records(columns: Columns) -> list[dict[str, Any]]:
    lists = {name: json.loads(_column(values)) for name, values in columns.items()}
    length = max(map(len, lists.values()), default=0) if all(lists.values()) else 0
    return [{name: values[i % len(values)] for name, values in lists.items()} for i in range(length)]


def _variant(signals: Mapping[str, Any], data: Mapping[str, Columns]) -> str:
    datasets = ",".join(
        f'"{name}":{{' + ",".join(f'"{key}":{_column(values)}' for key, values in columns.items()) + "}"
        for name, columns in data.items()
    )
    return f'{{"signals":{_json(signals)},"data":{{{datasets}}}}}'


def _column(values: Sequence[Any] | np.ndarray) -> str:
    """Numbers keep four digits of their range, which is finer than any screen."""
    items = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if not isinstance(next((item for item in items if item is not None), None), float):
        return _json(items)
    complete = None not in items and math.isfinite(sum(items))
    finite = items if complete else list(filter(known, items))
    low, high = min(finite, default=0), max(finite, default=0)
    digits = 4 + int(math.log10(max(abs(low), abs(high)) / (high - low)) + 0.5) if high > low else 12
    pattern = f"%.{min(digits, 17)}g"
    if complete:
        return "[" + ",".join([pattern] * len(items)) % tuple(items) + "]"
    return "[" + ",".join(pattern % item if known(item) else "null" for item in items) + "]"
