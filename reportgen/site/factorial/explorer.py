"""The explorer: the reader fixes factors, and sees the simulated slice. Its script redraws these figures."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

import numpy as np

from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Custom, Figure, Table
from reportgen.site.charts.chart import Columns
from reportgen.site.charts.traces import LevelAxis, ordered_colours, traces
from reportgen.site.factorial.axis import level_axis, outcome_range, outcome_title, traces_domain
from reportgen.site.factorial.lines import MOST_NAMES, coded_levels, level_columns
from reportgen.site.findings.factor_effects import companions, level_text, ranked_factors
from reportgen.site.panels import pair
from reportgen.site.wording import words

SPECK = 1e-14


@dataclass(frozen=True)
class Dimension:
    """A factor, or several that move together."""

    title: str
    axis: LevelAxis
    step: np.ndarray
    """For each combination."""

    def __len__(self) -> int:
        return len(self.axis.labels)

    @property
    def colours(self) -> list[int] | None:
        return ordered_colours(len(self)) if len(self) <= MOST_NAMES else None


def explorer(report: Report) -> Custom | None:
    rows = report.rows("explorer", outcome=report.first_outcome.name)
    outcomes = [each for each in report.outcomes.values() if report.rows("explorer", outcome=each.name)]
    if not rows:
        return None
    groups = dict.fromkeys(tuple(companions(report)[name]) for name in ranked_factors(report))
    dimensions = [_dimension(report, rows, group) for group in groups]
    shape = [len(each) for each in dimensions]
    place = np.zeros(len(rows), dtype=int)
    for each in dimensions:
        place = place * len(each) + each.step
    coloured = next((i for i, each in enumerate(dimensions) if i and len(each) > 1 and each.colours), None)

    values, figures = [], []
    for outcome in outcomes:
        own = report.rows("explorer", outcome=outcome.name)
        means, reached = np.full((2, prod(shape)), np.nan)
        means[place], reached[place] = own["estimate"], own["n"] / (own["n"] + own["missing"])
        percent, spread = words(outcome).observed.percent, float(np.ptp(outcome_range(report, outcome)))
        # Averaging can leave a speck where the runs cancel exactly.
        means[np.abs(means) < SPECK * spread] = 0
        decimals = 3 if percent else max(formats.decimals_for(spread, 4), 0)
        shares = _plain(reached, 3) if own["missing"].any() else None
        values.append({"percent": percent, "means": _plain(means, decimals), "reached": shares})
        figures.append(_first_slice(report, outcome, dimensions, coloured, means))

    offered, run = len(rows), report.rows("design").first.combinations or 0
    thinned = f"This grid is too large to send whole, so {offered:,} of its {formats.count(run)} combinations are "
    settings = {
        "dimensions": [
            {"key": report.features[group[0]].slug, "title": each.title, "colours": each.colours}
            | {"labels": each.axis.labels, "signals": each.axis.signals}
            for group, each in zip(groups, dimensions, strict=True)
        ],
        "outcomes": values,
    }
    note = f"{thinned}offered here, at fewer levels. All else in this report uses every run." * (offered < run)
    return Custom(
        "factorial/explorer.html", {"settings": settings, "coloured": coloured, "note": note}, [pair(*figures)]
    )


def _dimension(report: Report, rows: Rows, group: tuple[str, ...]) -> Dimension:
    factors = [report.features[name] for name in group]
    coded = [coded_levels(report, name, rows[level_columns(report)[name]]) for name in group]
    steps, step = np.unique([codes for codes, _ in coded], axis=1, return_inverse=True)
    first, texts = factors[0], coded[0][1]
    if len(texts) == steps.shape[1]:
        numeric = first.kind == "number" and "missing" not in texts
        axis = level_axis(report, first, [float(text) for text in texts] if numeric else texts)
        return Dimension(first.title + " (and what moves with it)" * (len(group) > 1), axis, step.ravel())
    columns = [
        [level_text(factor, order[code]) for code in codes]
        for factor, (_, order), codes in zip(factors, coded, steps, strict=True)
    ]
    title, labels = (
        " / ".join(factor.title for factor in factors),
        [" / ".join(row) for row in zip(*columns, strict=True)],
    )
    return Dimension(title, LevelAxis(title, np.linspace(0, 1, len(labels)).tolist(), labels, True), step.ravel())


def _plain(values: np.ndarray, decimals: int) -> list[float | None]:
    """To these decimals, or to more where a small value needs them for three digits."""
    rounded = (round(value, max(decimals, formats.decimals_for(value, 3))) for value in values.tolist())
    return [None if value != value else int(value) if value.is_integer() else value for value in rounded]


def _first_slice(
    report: Report, outcome: Variable, dimensions: list[Dimension], coloured: int | None, means: np.ndarray
) -> Figure:
    """What shows on paper, in exports and without scripts: all but two factors at their middle levels."""
    across, by = dimensions[0], None if coloured is None else dimensions[coloured]
    for i, each in reversed(list(enumerate(dimensions))):
        if i not in (0, coloured):
            means = means.reshape(prod(map(len, dimensions[:i])), len(each), -1)[:, len(each) // 2]
    means, names = means.reshape(len(across), -1), list(by.axis.labels) if by else [outcome.label]
    curves: Columns = {
        "x": across.axis.places,
        "y": means.T.ravel(),
        "colour": np.repeat(ordered_colours(len(names)), len(across)),
    }
    chart = traces(
        across.axis,
        outcome_title(outcome),
        traces_domain(report, outcome),
        {"curves": curves},
        percent=words(outcome).observed.percent,
        key=(by.title if by else "", names),
        height=190,
    )
    text = formats.percent if words(outcome).observed.percent else formats.number
    rows = [[label, *map(text, row)] for label, row in zip(across.axis.labels, means.tolist(), strict=True)]
    columns = [across.title, *(f"{by.title}: {name}" if by else name for name in names)]
    return Figure(outcome.label, chart, "", Table(columns, rows), "explorer")
