"""For the methods page: how the study's table was made from the data as they were saved."""

from __future__ import annotations

import re

from reportgen.results.report import Report
from reportgen.site import formats
from reportgen.site.blocks import Block, Cell, Table, Text
from reportgen.study.formulas.language import SUMMARIES

_DEFINITIONS = {
    "years": "A year is 365.25 days.",
    "cut": "In cut, a limit belongs to the group below it.",
    "area": "An area is by trapezoids, from the first known value to the last.",
    "duration": "In a duration, each step lasts until the next, and the last as long as the one before.",
    "baseline": "A baseline is the mean, at the same time, of the control runs that share the other factors.",
}
_LIMITS = {"half": "half the limit if below it, and as the limit if above", "limit": "the limit"}


def preparation(report: Report) -> list[Block]:
    texts = report.study.get("derive", {})
    used = set(re.findall(r"(\w+)\s*\(", " ".join(texts.values())))
    rules = [text for name, text in _DEFINITIONS.items() if name in used]
    if used & SUMMARIES:
        rules.insert(0, "Summaries skip missing values.")
    rules.append("A result that does not exist, as in division by zero, is missing.")
    labels = {row.feature: row.label for row in report.rows("columns") if row.label != row.feature}
    labels |= {name: outcome.label for name, outcome in report.outcomes.items() if outcome.label != name}
    rows: list[list[str | Cell]] = [[Cell(name, note=labels.get(name)), text] for name, text in texts.items()]
    table = Table(["Column", "Formula"], rows, "Derived columns", " ".join(rules), text=[1])
    return [Text(formats.sentences(*_steps(report))), table]


def _steps(report: Report) -> list[str]:
    data, steps = report.study.get("data", {}), []
    unit = "run" if report.about.kind == "factorial" else "person"
    if "dictionary" in data:
        steps.append("Labels, units and the order of levels were taken from the data dictionary.")
    for rule, words in _LIMITS.items():
        if names := [name for name, spec in report.study.get("features", {}).items() if spec.get("limits") == rule]:
            listed = formats.listed([report.label(name) for name in names], 12)
            steps.append(f"In {listed}, a result beyond a limit of detection was taken as {words}.")
    if data.get("series") or data.get("collapse"):
        order = f", in the order of “{data['series']}”" if data.get("series") else ""
        steps.append(f"The rows of each {unit} were summarised in one{order}.")
    if data.get("series") and unit == "run":
        steps.append("A run that stopped early kept its last values until the longest run ended.")
    return steps
