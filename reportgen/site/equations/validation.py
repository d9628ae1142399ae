"""Another study's equation, tested on this study's people."""

from __future__ import annotations

from collections.abc import Iterator

from reportgen.results.report import Report, Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table, Text
from reportgen.site.equations.printed import figure, printed, recalibrated, tested_equation, title_of
from reportgen.site.findings.external import external_finding, external_test
from reportgen.site.findings.models import metric_name, quality_text
from reportgen.site.panels import Blocks
from reportgen.site.wording import estimate_text, interval_text, marked, marked_count, summary_title, value_text, words

SLOPES = (
    "A calibration slope under 1 means that the predictions are too extreme, and a calibration intercept above 0 or "
    "an observed / expected above 1 that they are too low."
)


def result(report: Report, outcome: Variable, model: str) -> Blocks:
    test, said = external_test(report, outcome, model), words(outcome)
    source = report.rows("external", outcome=outcome.name, model=model).first.source
    at = f" at {outcome.horizon}" if outcome.horizon else ""
    predicted, seen = test.row("predicted"), test.row("observed")
    lines = [
        (said.score.name, test.score, quality_text(test.score)),
        (f"Mean predicted {said.predicted.name}", predicted, value_text(said.observed, predicted.estimate, 1)),
        (f"Observed {said.summary}", seen, interval_text(said.observed, seen)),
    ]
    names = {
        metric: metric_name(metric) + at
        for metric in ("observed_expected", "calibration_intercept", "calibration_slope")
    }
    if test.slope.metric == "slope":
        names["slope"] = "Calibration slope" + " over all follow-up" * bool(at)
    lines += [(name, test.row(metric), estimate_text(test.row(metric), 2)) for metric, name in names.items()]
    rows = [[name, marked(row, text)] for name, row, text in lines if row]
    note = f"The equation comes from {source}, and was applied unchanged. {said.score.meaning} {SLOPES}"
    table = Table(["Measure", "Estimate (95% CI)"], rows, f"How {report.model_label(model)} does here", note)
    return [Text(external_finding(report, outcome, model).text, "lead"), table]


def cohorts(report: Report, outcome: Variable, model: str) -> Blocks:
    equation = tested_equation(report, outcome, model)
    if equation is None:
        return []
    about, observed = {"outcome": outcome.name, "model": model}, words(outcome).observed

    def theirs(feature: str | None) -> dict[str | None, Row]:
        rows = report.rows("external_baseline", **about, their_feature=feature)
        plain = [Row({key.removeprefix("their_"): row[key] for key in row if key.startswith("their_")}) for row in rows]
        return {row.level: row for row in plain}

    totals = theirs(None).get(None, Row()), report.totals(outcome)
    rows: list[list[str | Cell]] = [
        ["People", *(marked_count(row) for row in totals), ""],
        [summary_title(outcome), *(marked(row, value_text(observed, row.estimate, 1)) for row in totals), ""],
    ]
    for term in equation.terms:
        here = {row.level: row for row in report.rows("summary", outcome=outcome.name, feature=term.feature)}
        outside = _outside(report.rows("external_ranges", **about, feature=term.feature).first)
        span = None if term.levels else f"range {figure(term.range[0])} to {figure(term.range[1])}"
        if term.levels and term.feature in report.features and report.features[term.feature].kind == "number":
            span = "levels there; described as a number here, but scored by its levels"
        rows += _side_by_side(Cell(title_of(report, term), note=span), [theirs(term.feature), here], outside)
    note = (
        "Numbers are means (SD). People outside the range that the equation was developed on were scored like the "
        "rest. A dash means withheld, or not given, and ≈ marks a rounded figure."
    )
    columns = ["Feature", "Where developed", "Here", "People outside the range"]
    return [Table(columns, rows, f"The people behind {report.model_label(model)}, and those here", note)]


def _side_by_side(head: Cell, sides: list[dict[str | None, Row]], outside: str) -> Iterator[list[str | Cell]]:
    """Each side has a feature's rows of the summary, by level."""
    yield [head, *(_mean(side.get(None, Row())) for side in sides), outside]
    for level in filter(None, sides[0] | sides[1]):
        shares = [side.get(level, Row()) for side in sides]
        yield [Cell(level, indent=True), *(marked(row, formats.percent(row.estimate)) for row in shares), ""]
    firsts = [next(iter(side.values()), Row()) for side in sides]
    if any(row.missing for row in firsts):
        counts = [marked_count(row, "missing") for row in firsts]
        yield [Cell("not recorded, people", indent=True), *counts, ""]


def _mean(row: Row) -> str:
    if row.estimate is None:
        return formats.ABSENT if row else ""
    return marked(row, f"{formats.number(row.estimate)} ({formats.number(row.sd)})")


def _outside(row: Row) -> str:
    if row.metric in ("empty", "constant"):
        return "no one has a value" if row.metric == "empty" else "everyone has the same value"
    return "" if not row else "withheld" if row.n is None else marked_count(row)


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
