"""Another study's equation, tested on this study's people."""

from __future__ import annotations

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table, Text
from reportgen.site.equations.printed import figure, printed, recalibrated, tested_equation, title_of
from reportgen.site.findings.external import external_finding, external_test
from reportgen.site.findings.models import metric_name, quality_text
from reportgen.site.panels import Blocks
from reportgen.site.wording import interval_text, marked, summary_title, value_text, words

SLOPES = (
    "A calibration slope under 1 means that the predictions are too extreme, and a calibration intercept above 0 or "
    "an observed / expected above 1 that they are too low."
)


def result(report: Report, outcome: Variable, model: str) -> Blocks:
    test, said = external_test(report, outcome, model), words(outcome)
    source = report.rows("external", outcome=outcome.name, model=model).first.source
    at = f" at {outcome.horizon}" if outcome.horizon else ""
    lines = [
        (said.score.name, test.score, quality_text(test.score)),
        (
            f"Mean predicted {said.predicted.name}",
            row := test.row("predicted"),
            value_text(said.observed, row.estimate, 1),
        ),
        (f"Observed {said.summary}", row := test.row("observed"), interval_text(said.observed, row)),
    ]
    names = {
        metric: metric_name(metric) + at
        for metric in ("observed_expected", "calibration_intercept", "calibration_slope")
    }
    if test.slope.metric == "slope":
        names["slope"] = "Calibration slope" + " over all follow-up" * bool(at)
    for metric, name in names.items():
        lines.append((name, row := test.row(metric), formats.interval(row.estimate, row.ci_low, row.ci_high, 2)))
    rows = [[name, marked(row, text)] for name, row, text in lines if row]
    note = f"The equation comes from {source}, and was applied unchanged. {said.score.meaning} {SLOPES}"
    table = Table(["Measure", "Estimate (95% CI)"], rows, f"How {report.model_label(model)} does here", note)
    return [Text(external_finding(report, outcome, model).text, "lead"), table]


def cohorts(report: Report, outcome: Variable, model: str) -> Blocks:
    equation = tested_equation(report, outcome, model)
    if equation is None:
        return []
    about, observed, ours = {"outcome": outcome.name, "model": model}, words(outcome).observed, report.totals(outcome)
    theirs = report.rows("external_baseline", **about, their_feature=None).first
    averages = [value_text(observed, value, 1) for value in (theirs.their_estimate, ours.estimate)]
    rows: list[list[str | Cell]] = [
        ["People", formats.count(theirs.their_n), marked(ours, formats.count(ours.n)), ""],
        [summary_title(outcome), *averages, ""],
    ]
    for term in equation.terms:
        there = {row.their_level: row for row in report.rows("external_baseline", **about, their_feature=term.feature)}
        here = {row.level: row for row in report.rows("summary", outcome=outcome.name, feature=term.feature)}
        levels = [level for level in there | here if level is not None]
        outside = _outside(report.rows("external_ranges", **about, feature=term.feature).first)
        span = None if term.levels else f"range {figure(term.range[0])} to {figure(term.range[1])}"
        means = [_mean(there.get(None, Row()), "their_"), _mean(here.get(None, Row()), "")]
        rows.append([Cell(title_of(report, term), note=span), *means, outside])
        for level in levels:
            shares = there.get(level, Row()).their_estimate, here.get(level, Row()).estimate
            rows.append([Cell(level, indent=True), *map(formats.percent, shares), ""])
        missing = next(iter(there.values()), Row()).their_missing, next(iter(here.values()), Row()).missing
        if any(missing):
            rows.append([Cell("not recorded, people", indent=True), *map(formats.count, missing), ""])
    note = (
        "Numbers are means (SD). People outside the range that the equation was developed on were scored like the "
        "rest. A dash means withheld, or not given."
    )
    columns = ["Feature", "Where developed", "Here", "People outside the range"]
    return [Table(columns, rows, f"The people behind {report.model_label(model)}, and those here", note)]


def _mean(row: Row, prefix: str) -> str:
    if not row:
        return ""
    mean, sd = row[f"{prefix}estimate"], row[f"{prefix}sd"]
    return formats.ABSENT if mean is None else f"{formats.number(mean)} ({formats.number(sd)})"


def _outside(row: Row) -> str:
    if row.metric == "empty":
        return "no one has a value"
    return "" if not row else "withheld" if row.n is None else marked(row, formats.count(row.n))


def recalibration(report: Report, outcome: Variable, model: str) -> Blocks:
    test, equation = external_test(report, outcome, model), tested_equation(report, outcome, model)
    intercept, slope = test.row("intercept").estimate, test.row("slope").estimate
    if equation is None or intercept is None or slope is None or not test.ranks:
        return []
    how = (
        f"Its score is {figure(intercept)} + {figure(slope)} × the published score. It ranks people in the same "
        "order. It was fitted to these people, so it needs a test of its own before use."
    )
    caption = f"{report.model_label(model)}, recalibrated"
    return [Text(how), *printed(report, outcome, recalibrated(equation, intercept, slope), caption)]


def as_published(report: Report, outcome: Variable, model: str) -> Blocks:
    equation = tested_equation(report, outcome, model)
    return printed(report, outcome, equation, f"{report.model_label(model)}, as published") if equation else []
