"""The regions that meet a target: their table, the runs inside and outside, and what a smaller box would buy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Block, Figure, Table, Text
from reportgen.site.charts.axes import span
from reportgen.site.charts.chart import Columns
from reportgen.site.charts.scatter import Side, scatter
from reportgen.site.findings.factor_effects import level_text
from reportgen.site.findings.regions import by_factor, conditions, limits, target_name, targets
from reportgen.site.panels import Blocks
from reportgen.site.wording import marked_count

MOST_NAMED = 20
FEW_SPOTS = 150
SIDE_BY_SIDE = 0.16
"""How far a spot's runs inside the region stand from its runs outside, in steps between levels."""


def regions(report: Report) -> Blocks:
    blocks: list[Block | None] = []
    for outcome, rows in targets(report):
        name = target_name(outcome, rows[0].target)
        if rows[0].region is None:
            blocks.append(Text(f"{name}: {rows[0].note}", "note"))
        else:
            blocks += [_table(report, name, rows), _runs(report, name, rows[0]), _tradeoff(report, name, rows[0])]
    return blocks


def _table(report: Report, name: str, rows: list[Row]) -> Table:
    cells = [
        [
            f"{row.region:.0f}. {conditions(report, limits(report, row))}",
            marked_count(row),
            *(
                f"{formats.percent(row[f'{score}_fitted'])} ({formats.percent(row[score])})"
                for score in ("density", "coverage")
            ),
        ]
        for row in rows
    ]
    note = formats.sentences(
        "Density is the share of a region’s runs that reach the target. Coverage is its share of all the runs that do. "
        "In brackets is what to expect of new runs: the search was repeated, and scored on runs that it had not seen.",
        len(rows) > 1 and "A later region counts only the runs that no earlier one holds.",
    )
    return Table(["Region", "Runs", "Density", "Coverage"], cells, f"Regions for {name}", note)


@dataclass(frozen=True)
class _Axis:
    side: Side
    places: np.ndarray
    texts: list[str]
    spans: list[tuple[float, float]]
    """The stretches that the region allows."""


def _axis(factor: Variable, values: np.ndarray, levels: np.ndarray, limit: list[Row]) -> _Axis:
    """A few levels stand evenly apart. Sampled values stand on their own scale."""
    texts = [level_text(factor, value if level is None else level) for value, level in zip(values, levels, strict=True)]
    distinct, first, places = np.unique(values, return_index=True, return_inverse=True)
    low, high = (limit[0].x_low, limit[0].x_high) if limit else (None, None)
    if levels[0] is None and len(distinct) > MOST_NAMED:
        start, stop = span(values, cross_zero=True)
        allowed = (start if low is None else low, stop if high is None else high)
        return _Axis(Side(factor.title, [start, stop]), values, texts, [allowed])
    side = Side(factor.title, [-0.6, len(distinct) - 0.4], {i: texts[row] for i, row in enumerate(first)})
    if limit and limit[0].level is not None:
        named = {row.level for row in limit}
        return _Axis(side, places, texts, [(i - 0.5, i + 0.5) for i, row in enumerate(first) if levels[row] in named])
    start = 0 if low is None else np.searchsorted(distinct, low)
    stop = len(distinct) if high is None else np.searchsorted(distinct, high, side="right")
    return _Axis(side, places, texts, [(start - 0.5, stop - 0.5)])


def _runs(report: Report, name: str, region: Row) -> Figure | None:
    if not (rows := report.rows("regions_runs", outcome=region.outcome, target=region.target)):
        return None
    limited, names = by_factor(limits(report, region)), (rows.first.feature, rows.first.other)
    across = _axis(report.features[names[0]], rows["x"], rows["level"], limited.get(names[0], []))
    down = _axis(report.features[names[1]], rows["y"], rows["other_level"], limited.get(names[1], []))
    inside, hidden = rows["inside"].astype(bool), [report.label(each) for each in limited if each not in names]
    table = [
        [x, y, "Inside" if row.inside else "Outside", marked_count(row), formats.percent(row.estimate)]
        for x, y, row in zip(across.texts, down.texts, rows, strict=True)
    ]
    columns = [across.side.title, down.side.title, "Region", "Runs", "Reach the target"]
    shift = np.where(inside, -SIDE_BY_SIDE, SIDE_BY_SIDE) * _shares_a_spot(rows) * bool(across.side.ticks)
    dots: Columns = {
        "x": across.places + shift,
        "y": down.places.astype(float),
        "share": rows["estimate"],
        "filled": inside.tolist(),
        "size": [130 if len(rows) < FEW_SPOTS else 26],
        "tip": ["\n".join(f"{title}: {cell}" for title, cell in zip(columns, row, strict=True)) for row in table],
    }
    corners = np.array([(*x, *y) for x in across.spans for y in down.spans], dtype=float)
    chart = scatter(
        across.side, down.side, dots, dict(zip(("x", "x2", "y", "y2"), corners.T, strict=True)), ("Misses", "Reaches")
    )
    guide = formats.sentences(
        "Each dot is a run." if rows["n"].max() == 1 else "Each dot stands for the runs at those values.",
        "Orange ones reach the target. Filled dots lie in the region, whose limits are the box.",
        hidden and f"Hollow dots within the box miss its limits on {formats.listed(hidden, 6)}.",
        rows["n"].sum() < region.runs and "These are a random sample of the runs.",
    )
    title = f"The first region holds {formats.percent(region.coverage_fitted)} of the runs that reach {name}"
    return Figure(title, chart, guide, Table(columns, table, text=[2]), "regions")


def _shares_a_spot(rows: Rows) -> np.ndarray:
    _, spot, count = np.unique([rows["x"], rows["y"]], axis=1, return_inverse=True, return_counts=True)
    return count[spot] > 1


def _tradeoff(report: Report, name: str, region: Row) -> Table:
    boxes: dict[float, list[Row]] = {}
    for limit in report.rows("regions_tradeoff", outcome=region.outcome, target=region.target):
        boxes.setdefault(limit.step, []).append(limit)
    cells = [
        [conditions(report, box), formats.percent(box[0].density), formats.percent(box[0].coverage)]
        for box in boxes.values()
    ]
    note = "Other limits on the first region’s factors. They were chosen and scored on all runs, which flatters them."
    caption = f"What a smaller box gains and loses, for {name}"
    return Table(["Box", "Density", "Coverage"], cells if len(cells) > 1 else [], caption, note)
