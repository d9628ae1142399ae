"""Why a model predicts what it does for a few example profiles."""

from __future__ import annotations

from functools import partial
from itertools import pairwise

import numpy as np

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Page, Section, Table
from reportgen.site.charts.axes import span
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.panels import Blocks, pair, per_model
from reportgen.site.wording import value_text, words

MOST_ROWS = 8
DIRECTIONS = ["Lowers it", "Raises it"]
AXES = {
    "log_odds": "Log-odds of the outcome",
    "log_hazard": "Logarithm of the relative hazard",
    "log_outcome": "Logarithm of the prediction",
}


def cases_page(report: Report) -> Page:
    def figures(case: str, outcome: Variable, model: str) -> Blocks:
        return [pair(_waterfall(report, outcome, model, case), _lime(report, outcome, model, case))]

    names = dict.fromkeys([*report.rows("shap_totals")["case"], *report.rows("lime")["case"]])
    sections = [
        Section(case, per_model(report, partial(figures, case), warn=True), paper="none")
        for case in names
        if isinstance(case, str)
    ]
    subtitle = "These profiles are averages of many rows, not real individuals."
    if report.study.get("cases"):
        subtitle = "The authors invented these profiles. "
        subtitle += f"{report.noun.capitalize()}s that they did not set take typical values."
    return Page("cases.html", "Cases", sections, subtitle)


def _value(report: Report, row: Row) -> str:
    feature = report.features[row.feature]
    if row.x is not None:
        return f"{feature.label} = {feature.with_unit(formats.number(row.x))}"
    return f"{feature.label}: not measured" if row.level in (None, "missing") else f"{feature.label} = {row.level}"


def _waterfall(report: Report, outcome: Variable, model: str, case: str) -> Figure | None:
    about = {"outcome": outcome.name, "model": model, "case": case}
    total = report.rows("shap_totals", **about).first
    top = [row for row in report.rows("shap_cases", **about).largest(MOST_ROWS, size=True) if row.estimate]
    if total.estimate is None or not top:
        return None
    steps = [(Cell(_value(report, row), report.href(row.feature)), row.estimate) for row in top]
    if abs(rest := total.estimate - total.base - sum(size for _, size in steps)) > 1e-9:
        steps.append((Cell(f"All other {report.noun}s"), rest))
    ends = (total.base + np.cumsum([0, *(size for _, size in steps)])).tolist()
    texts = formats.column([size for _, size in steps])
    predicted = words(outcome).predicted
    start, end = value_text(predicted, total.base_prediction), value_text(predicted, total.prediction)
    marks = _cascade([cell for cell, _ in steps], texts, ends, (start, end))
    labels = [f"Baseline: {start}", *(cell.text for cell, _ in steps), f"This profile: {end}"]
    log_scale = AXES.get(total.metric)
    axis = log_scale or f"Predicted {predicted.title}"
    percent = total.metric == "probability"
    baseline = "the average prediction"
    if log_scale:
        baseline = f"the average on this logarithmic scale, so it differs from the overall {predicted.name}"
    return Figure(
        f"Predicted {predicted.name} is {end}, against a baseline of {start}",
        ranking(
            labels,
            marks,
            axis,
            series=DIRECTIONS,
            dodge=False,
            reference=total.base,
            percent=percent,
            domain=span(ends, pad=0.08),
        ),
        f"SHAP waterfall: from the baseline, each bar adds one {report.noun}’s part in this prediction. "
        f"The baseline is {baseline}.",
        Table(
            [report.noun.capitalize(), "Contribution"],
            [[cell, text] for (cell, _), text in zip(steps, texts, strict=True)],
        ),
        "shap_cases",
    )


def _cascade(cells: list[Cell], texts: list[str], ends: list[float], tips: tuple[str, str]) -> list[Mark]:
    """A bar from each of `ends` to the next, between diamonds at the first and the last."""
    bars = [
        Mark(i + 1, stop, start=start, series=int(stop > start), tip=f"{cells[i].text}\n{texts[i]}", link=cells[i].href)
        for i, (start, stop) in enumerate(pairwise(ends))
    ]
    side = int(ends[-1] > ends[0])
    first = Mark(0, ends[0], series=side, tip=tips[0], summary=True)
    return [*bars, first, Mark(len(ends), ends[-1], series=side, tip=tips[1], summary=True)]


def _lime(report: Report, outcome: Variable, model: str, case: str) -> Figure | None:
    rows = report.rows("lime", outcome=outcome.name, model=model, case=case)
    top = [row for row in rows.largest(MOST_ROWS + 2, size=True) if row.estimate]
    if not top:
        return None
    labels = [_value(report, row) if row.level else f"Higher {report.label(row.feature)}" for row in top]
    texts = formats.column([row.estimate for row in top])
    marks = [
        Mark(
            i,
            row.estimate,
            start=0,
            series=int(row.estimate > 0),
            tip=f"{labels[i]}\n{texts[i]}",
            link=report.href(row.feature),
        )
        for i, row in enumerate(top)
    ]
    fit = top[0].r2
    guide = formats.sentences(
        "LIME: a straight-line fit to the model around this profile.",
        "A number’s weight is the effect of raising it by one standard deviation.",
        fit is not None and f"It captures {formats.percent(fit)} of the model’s behaviour there (R²).",
        fit is not None and fit < 0.5 and "Read it with care.",
    )
    return Figure(
        f"Near this profile, the prediction responds most to {report.label(top[0].feature)}",
        ranking(labels, marks, "Local weight", series=DIRECTIONS, dodge=False, reference=0),
        guide,
        Table([report.noun.capitalize(), "Local weight"], list(zip(labels, texts, strict=True))),
        "lime",
    )
