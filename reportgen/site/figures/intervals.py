"""Charts of a few labelled estimates with their intervals: effects, and models' scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.results.report import Row, Variable
from reportgen.site.blocks import Table
from reportgen.site.charts.axes import span
from reportgen.site.charts.chart import Chart
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.wording import effect_title, words

ABOVE_GUESSING = "Further right is better, and the dashed line is guessing. Bars are 95% intervals."


def effect_chart(outcome: Variable, labels: Sequence[str], marks: list[Mark], step: str = "", **options: Any) -> Chart:
    """Odds ratios or their like, about the line of no effect. `options` are those of `ranking`."""
    said = words(outcome)
    options.setdefault("domain", effect_domain(marks, said.ratio))
    return ranking(labels, marks, effect_title(outcome, step), log=said.ratio, reference=said.no_effect, **options)


def effect_domain(marks: list[Mark], log: bool) -> list[float]:
    """Wide enough for the estimates and most intervals. One wild interval ends in an arrow, and squashes nothing."""
    values = np.array([[mark.estimate, mark.low, mark.high] for mark in marks], dtype=float)
    values = np.log(np.clip(values, 1e-3, 1e3)) if log else values
    reach = np.nanmax(abs(values[:, 0]), initial=0) + 2 * np.nanmedian(np.nan_to_num(values[:, 2] - values[:, 1]))
    low, high = span(np.clip(values, -reach, reach), [0.0, -0.04 * reach, 0.04 * reach])
    return [float(np.exp(low)), float(np.exp(high))] if log else [low, high]


def score_chart(labels: Sequence[str], rows: Sequence[Row], texts: Sequence[str], name: str, **options: Any) -> Chart:
    """One row to a label, with its text beside it. A row that pools sites is a diamond."""
    marks = []
    for i, (label, row, text) in enumerate(zip(labels, rows, texts, strict=True)):
        by_site = "site" in row
        tip = f"{label}\n{text}" if by_site else f"{label}: {text}"
        marks.append(Mark(i, row.estimate, row.ci_low, row.ci_high, tip, summary=by_site and row.site is None))
    return ranking(labels, marks, name, texts=texts, **options)


def score_table(heading: str, labels: Sequence[str], texts: Sequence[str], name: str) -> Table:
    return Table([heading, f"{name} (95% CI)"], list(zip(labels, texts, strict=True)))
