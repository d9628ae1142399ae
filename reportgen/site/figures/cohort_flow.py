"""How the rows that were read became those that were analysed."""

from __future__ import annotations

from collections.abc import Sequence

from reportgen.results.report import Report, Row
from reportgen.results.stages import ANALYSED, COMBINED, READ, STAGES
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table
from reportgen.site.charts.flow import Box, flow
from reportgen.site.findings.population import counted_as
from reportgen.site.wording import WITHHELD


def cohort_flow(report: Report, further: Sequence[Box] = (), branches: Sequence[Box] = ()) -> Figure | Table:
    """A diagram; or, where every row was analysed as it stood, the two counts. `further` boxes lead on from those."""
    rows = list(report.rows("rows"))
    stages = [row for row in rows if row.step in STAGES]
    cells = [
        [row.step if row.step in STAGES else Cell(f"Dropped: {row.step}", indent=True), _count(report, row)]
        for row in rows
    ]
    cells += [[Cell(box.text, indent=box.leaves), box.count] for box in (*further, *branches)]
    table = Table(["Step", "Number"], cells, "The rows that were read, and those that were analysed")
    if len(rows) <= 2 and not further:
        return table
    unit, combined = _unit(report), len(stages) == 3
    meanings = {
        READ: ("rows" if combined else unit, "in the data"),
        COMBINED: (unit, "with the rows of each combined into one"),
        ANALYSED: (unit, "analysed"),
    }
    boxes = []
    for row in rows:
        if row.step not in STAGES:
            boxes.append(Box(f"{_count(report, row)} excluded", formats.capital(row.step), leaves=True))
        elif row.n is None:
            boxes.append(Box(formats.capital(" ".join(meanings[row.step])), "The number is withheld."))
        else:
            boxes.append(Box(f"{_count(report, row)} {meanings[row.step][0]}", meanings[row.step][1]))
    start, end = stages[-2:]
    share = f" of {_count(report, start)}" if start.n not in (None, end.n) else ""
    guide = "Each is counted under the first criterion that excludes them." if len(rows) > len(stages) + 1 else ""
    if start.n is None:
        guide = formats.sentences(guide, "A total is withheld where it would give away a very small count.")
    if further:
        # Those kept need a box of their own only between two exclusions.
        boxes = boxes if len(rows) > 2 and further[0].leaves else boxes[:-1]
        return Figure("The flow of the cohort", flow([*boxes, *further], branches), guide, table, "rows")
    return Figure(f"{_count(report, end)}{share} {unit} were analysed", flow(boxes), guide, table, "rows")


def _unit(report: Report) -> str:
    if report.about.kind == "factorial":
        return "runs"
    several_each = any(row.n != row.rows for row in report.rows("outcomes"))
    return "rows" if several_each else counted_as(report)


def _count(report: Report, row: Row) -> str:
    if row.n is None:
        return WITHHELD if row.step in STAGES else f"Fewer than {report.about.min_cell}"
    return "≈ " * (row.status == "rounded") + formats.count(row.n)
