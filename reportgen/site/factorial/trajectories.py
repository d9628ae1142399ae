"""On a factor's page: the series that the outcomes come from, over time, by level."""

from __future__ import annotations

import re

import numpy as np

from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table
from reportgen.site.charts.axes import spaced
from reportgen.site.charts.bands import bands
from reportgen.site.findings.factor_effects import level_text

MOST_LEVELS, MOST_POINTS, MOST_ROWS = 6, 1100, 11
"""The points are shared among a page's series and levels."""


def trajectories(report: Report, factor: Variable) -> list[Figure]:
    names = list(dict.fromkeys(report.rows("trajectories", feature=factor.name)["series"]))
    return [
        _figure(report, factor, name, report.rows("trajectories", feature=factor.name, series=name), len(names))
        for name in names
    ]


def _figure(report: Report, factor: Variable, name: str, rows: Rows, figures: int) -> Figure:
    every = list(dict.fromkeys(rows["level"]))
    levels, times = [every[i] for i in spaced(len(every), MOST_LEVELS)], np.unique(rows["x"])
    mean, low, high = (_by_level(rows, column, levels, times) for column in ("estimate", "y_low", "y_high"))
    texts = [level_text(factor, level) for level in levels]
    label, unit = _label_and_unit(report, name)
    time_label, time_unit = _label_and_unit(report, report.study["data"]["series"])

    drawn = spaced(len(times), min(MOST_POINTS // (figures * len(levels)), 150))
    titles = (f"{text} ({unit})" if unit else text for text, unit in ((time_label, time_unit), (label, unit)))
    chart = bands(times[drawn], mean[:, drawn], low[:, drawn], high[:, drawn], texts, *titles)
    guide = formats.sentences(
        f"Each line is the mean of the runs at one level of {factor.title}, whatever the other factors.",
        "Its band holds the middle 80% of those runs; it is their spread, not an interval for the mean.",
        len(levels) < len(every) and f"{len(levels)} of the {len(every)} levels are drawn.",
        *_derivations(report, name),
    )
    cells = [
        [formats.number(times[t], 6), *(_cell(*each) for each in zip(mean[:, t], low[:, t], high[:, t], strict=True))]
        for t in spaced(len(times), MOST_ROWS)
    ]
    note = (
        "The mean, with the 10th and 90th percentiles of the runs. The downloads on the methods page have more times."
    )
    table = Table([time_label, *texts], cells, note=note, groups=[("", 1), (factor.title, len(levels))])
    return Figure(_title(label, time_label, times, mean), chart, guide, table, "trajectories")


def _derivations(report: Report, name: str) -> list[str]:
    """A sentence for each outcome whose formula names this series."""
    formulas, named = report.study.get("derive", {}), re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    outcomes = [outcome for outcome in report.outcomes.values() if named.search(formulas.get(outcome.name, ""))]
    return [f"{formats.capital(outcome.label)} is {formulas[outcome.name]}." for outcome in outcomes]


def _title(label: str, time_label: str, times: np.ndarray, mean: np.ndarray) -> str:
    lowest, highest = np.fmin.reduce(mean), np.fmax.reduce(mean)
    at = int(np.nan_to_num(highest - lowest).argmax())
    if not highest[at] > lowest[at]:
        return f"{formats.capital(label)} follows the same course at every level"
    low, high = formats.numbers([lowest[at], highest[at]])
    when = f"{time_label} {formats.number(times[at], 6)}"
    return f"{formats.capital(label)}: the levels’ means lie furthest apart at {when}, from {low} to {high}"


def _by_level(rows: Rows, column: str, levels: list[str], times: np.ndarray) -> np.ndarray:
    values = np.full((len(levels), len(times)), np.nan)
    for i, level in enumerate(levels):
        own = np.asarray(rows["level"]) == level
        values[i, np.searchsorted(times, rows["x"][own])] = rows[column][own]
    return values


def _cell(mean: float, low: float, high: float) -> str:
    text = formats.number(mean)
    return f"{text} ({formats.number(low)} to {formats.number(high)})" if high > low else text


def _label_and_unit(report: Report, name: str) -> tuple[str, str | None]:
    column = report.rows("columns", feature=name).first
    return column.label or name, column.unit
