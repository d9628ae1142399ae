"""The observed outcome across one feature: its risk curve and its cutoffs."""

from __future__ import annotations

from typing import Any

import numpy as np

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.axes import span, wrapped
from reportgen.site.charts.chart import Chart, Columns, Variant
from reportgen.site.charts.curve import curve
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.figures.feature_axis import FeatureAxis, feature_axis
from reportgen.site.findings.evidence import Evidence, bin_names, effect_name, effect_text, outcome_text
from reportgen.site.findings.features import risk_rows

HEIGHT = 340
UNMEASURED = "Not measured"


@per_report
def outcome_domain(report: Report, outcome: Variable) -> list[float]:
    """An axis that fits most features' curves, so that a weak feature looks weak."""
    values = report.rows("risk_curves", outcome=outcome.name).estimated["estimate"]
    low, high = np.quantile(values, [0.01, 0.99]) if len(values) else (0, 1)
    return span([0 if outcome.binary else low, high])


def outcome_title(outcome: Variable) -> str:
    return f"{outcome.label} (risk)" if outcome.binary else f"{outcome.title}, mean"


def _estimate(outcome: Variable, row: Row) -> str:
    if row.estimate is None:
        return "Withheld"
    text = (formats.percent_interval if outcome.binary else formats.interval)(row.estimate, row.ci_low, row.ci_high)
    return f"≈{text}" if row.approximate else text


def risk_figure(report: Report, found: Evidence) -> Figure | None:
    feature, outcome = found.feature, found.outcome
    groups, unmeasured = risk_rows(report, outcome, feature)
    if sum(row.estimate is not None for row in groups) < 2:
        return None
    numeric = feature.kind == "number"
    names = bin_names(groups, "range" in report.settings(feature.name)) if numeric else [row.level for row in groups]
    rows, names = ([*groups, unmeasured], [*names, UNMEASURED]) if unmeasured else (groups, names)
    texts = [_estimate(outcome, row) for row in rows]
    tips = [f"{name}\n{text}, n = {formats.count(row.n)}" for name, text, row in zip(names, texts, rows, strict=True)]
    overall = report.totals(outcome).estimate
    what = "the risk" if outcome.binary else "the mean outcome"
    if numeric:
        chart = _curve(report, found, rows, tips, overall)
        guide = f"Each dot is {what} in a group of similar values, with its 95% interval; the curve smooths them."
        guide += " The grey dashed line is the overall average, and the grey strip shows where the values lie."
        if outcome.binary:
            guide += " Log ratio compares a group’s share of the events with its share of the rest."
    else:
        marks = [Mark(i, row.estimate, row.ci_low, row.ci_high, tips[i]) for i, row in enumerate(rows)]
        domain = span(outcome_domain(report, outcome), *([row.ci_low, row.ci_high] for row in rows), pad=0.01)
        options: dict[str, Any] = {"reference": overall, "percent": outcome.binary, "domain": domain, "texts": texts}
        chart = ranking(names, marks, outcome_title(outcome), **options)
        guide = f"Each dot is {what} in one group, with its 95% interval. The dashed line is the overall average."
    if any(row.estimate is None or row.approximate for row in rows):
        guide += " Some numbers are withheld or rounded, because they would reveal very few people."

    columns = [feature.title, "n", "Events", "Risk (95% CI)", "Log ratio"]
    cells = [
        [name, formats.count(row.n), formats.count(row.events), text, formats.fixed(row.log_ratio, 2)]
        for name, row, text in zip(names, rows, texts, strict=True)
    ]
    if not outcome.binary:
        columns, cells = [*columns[:2], "Mean (95% CI)"], [[*each[:2], each[3]] for each in cells]
    return Figure(_title(found), chart, guide, Table(columns, cells), "risk_curves")


def _title(found: Evidence) -> str:
    subject, label = "Risk" if found.outcome.binary else f"Mean {found.outcome.label}", found.feature.label
    verbs = {
        "Rising": "rises with",
        "Falling": "falls with higher",
        "U-shaped": "falls, then rises, with",
        "Inverted U": "rises, then falls, with",
        "No clear pattern": "shows no clear pattern across",
    }
    return f"{subject} {verbs.get(found.pattern, 'varies with')} {label}"


def _curve(report: Report, found: Evidence, rows: list[Row], tips: list[str], overall: float) -> Chart:
    feature, outcome = found.feature, found.outcome
    axis = feature_axis(report, outcome, feature)
    about = {"outcome": outcome.name, "feature": feature.name}
    spline = report.rows("risk_curves_spline", **about).estimated
    data = _points(rows, tips, axis, ("estimate", "ci_low", "ci_high"), overall)
    inside = (spline["x"] >= axis.domain[0]) & (spline["x"] <= axis.domain[1]) if axis.domain else slice(None)
    domain = span(outcome_domain(report, outcome), spline["estimate"][inside], *_extent(data), pad=0.02)
    domain[1] = min(domain[1], 1.0) if outcome.binary else domain[1]
    views = []
    if outcome.binary and any(formats.known(row.log_ratio) for row in rows):
        ratios = _points(rows, tips, axis, ("log_ratio", "log_ratio_low", "log_ratio_high"), 0.0)
        signals = {"y_domain": span([-1, 1], *_extent(ratios)), "y_format": "", "y_title": wrapped("Log ratio", 40)}
        views = [Variant("Risk"), Variant("Log ratio", signals, ratios | {"curve": {}, "band": {}})]
    smooth_tips = [
        f"At {formats.number(x)}: {outcome_text(outcome, y)}"
        for x, y in zip(spline["x"].tolist(), spline["estimate"].tolist(), strict=True)
    ]
    data |= {
        "curve": {"x": spline["x"], "y": spline["estimate"], "tip": smooth_tips},
        "band": {"x": spline["x"], "low": spline["ci_low"], "high": spline["ci_high"]},
        "rules": _rules(feature, report.rows("cutoffs", **about, suggested=False)["x"]),
        "strip": axis.strip,
    }
    return curve(
        data,
        y_title=outcome_title(outcome),
        **axis.settings,
        y_domain=domain,
        percent="y" if outcome.binary else "",
        height=HEIGHT,
        views=views,
    )


def _points(
    rows: list[Row], tips: list[str], axis: FeatureAxis, fields: tuple[str, str, str], level: float
) -> dict[str, Columns]:
    """The bins, the unmeasured beside them, and a line at `level`. `fields` name an estimate and its interval."""
    names = dict(zip(("x", "y", "low", "high"), ("x", *fields), strict=True))

    def columns(measured: bool) -> dict[str, Any]:
        chosen = [
            i for i, row in enumerate(rows) if formats.known(row.get(fields[0])) and (row.x is not None) == measured
        ]
        values = {key: [rows[i].get(name) for i in chosen] for key, name in names.items()}
        return values | {"tip": [tips[i] for i in chosen]}

    return {
        "points": columns(measured=True),
        "aside": columns(measured=False) | {"x": [0], "text": [UNMEASURED]},
        "guide": {"x": axis.domain or [], "y": [level]},
    }


def _extent(data: dict[str, Columns]) -> list[Any]:
    return [data[name][key] for name in ("points", "aside") for key in ("y", "low", "high")]


def _rules(feature: Variable, declared: np.ndarray) -> Columns:
    texts = [formats.number(x, 6) for x in declared]
    return {"x": declared, "text": [f"Cutoff {feature.with_unit(texts[0])}"] if len(texts) == 1 else texts}


def cutoffs(report: Report, found: Evidence) -> Table:
    feature, outcome = found.feature, found.outcome
    every = [row for row in report.rows("cutoffs", outcome=outcome.name, feature=feature.name) if row.x is not None]
    rows: list[list[str | Cell]] = [
        [
            feature.with_unit(formats.number(row.x, 4 if row.suggested else 6))
            + (" (exploratory)" if row.suggested else ""),
            outcome_text(outcome, row.risk_above),
            outcome_text(outcome, row.risk_below),
            stacked(effect_text(row, outcome)),
            formats.p_value(row.p_value),
            *([formats.percent(row.sensitivity), formats.percent(row.specificity)] if outcome.binary else []),
        ]
        for row in every
    ]
    what = "Risk" if outcome.binary else "Mean"
    columns = ["Cutoff", f"{what} above", f"{what} at or below", f"{effect_name(outcome)} (95% CI)", "p-value"]
    notes = [row.note for row in every if not row.suggested]
    if outcome.binary:
        columns += ["Sensitivity", "Specificity"]
        notes.append(
            "Sensitivity is the share of events above the cutoff; specificity is the share of the rest at or below it."
        )
    if any(row.suggested for row in every):
        notes.append(
            "An exploratory cutoff was found by searching these data. "
            "Its p-value allows for that, but its effect is likely overstated."
        )
    return Table(columns, rows, "Cutoffs", formats.sentences(*dict.fromkeys(notes)))
