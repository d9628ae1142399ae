"""Where a factor's levels lie along an axis, and the range that all charts of an outcome share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from reportgen.results.report import Report, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.charts.axes import span
from reportgen.site.charts.traces import LevelAxis
from reportgen.site.findings.factor_effects import level_text
from reportgen.site.wording import words

Level = float | str


def levels_in(rows: Rows) -> list[Level]:
    """Each row's number, or else its level's name."""
    return [x if x == x else level for x, level in zip(rows["x"].tolist(), rows["level"].tolist(), strict=True)]


def level_axis(report: Report, factor: Variable, levels: Sequence[Level]) -> LevelAxis:
    labels = [level_text(factor, level) for level in levels]
    if len(levels) < 2:
        return LevelAxis(factor.title, [0.5] * len(levels), labels, True)
    if any(isinstance(level, str) for level in levels):
        return LevelAxis(factor.title, np.linspace(0, 1, len(levels)).tolist(), labels, True)
    x, title = np.array(levels, dtype=float), factor.title
    if any(label != f"{level:.10g}".replace("-", "−") for label, level in zip(labels, x, strict=True)):
        labels = formats.numbers(x.tolist())
    if _logarithmic(x, report.settings(factor.name).get("scale")):
        logs = np.log(x[x > 0])
        if x[0] == 0:
            # Zero has no place on a log scale, so it stands one good step before the rest.
            logs = np.r_[logs[0] - max(np.median(np.diff(logs)), np.ptp(logs) / 6), logs]
        x, title = logs, f"{title}, log scale{' after 0' if x[0] == 0 else ''}"
    return LevelAxis(title, ((x - x[0]) / np.ptp(x)).tolist(), labels)


def _logarithmic(x: np.ndarray, asked: str | None) -> bool:
    """Unless the study says which: where the levels are wide apart and far more evenly spaced as ratios."""
    positive = x[x > 0]
    if x[0] < 0 or len(positive) < 2 or asked:
        return asked == "log" and x[0] >= 0 and len(positive) >= 2

    def unevenness(values: np.ndarray) -> float:
        return float(np.diff(values).max() / np.diff(values).min())

    wide = positive[-1] >= 15 * positive[0] and unevenness(x) > 4
    return bool(wide and 2 * unevenness(np.log(positive)) < unevenness(x))


@per_report
def outcome_range(report: Report, outcome: Variable) -> tuple[float, float]:
    def values(table: str, column: str = "estimate") -> np.ndarray:
        return report.rows(table, outcome=outcome.name)[column]

    drawn = [values(table) for table in ("traces", "main_effects", "explorer")]
    low, high = span(*drawn, values("traces_density", "y_low"), values("traces_density", "y_high"), pad=0)
    return low, high


def traces_domain(report: Report, outcome: Variable, *more: np.ndarray) -> list[float]:
    return span(outcome_range(report, outcome), *more, pad=0.03, cross_zero=True)


def outcome_title(outcome: Variable) -> str:
    return f"{outcome.label} (share of runs)" if words(outcome).observed.percent else outcome.title
