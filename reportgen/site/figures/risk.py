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
from reportgen.site.findings.evidence import Evidence, bin_names, effect_name, effect_text
from reportgen.site.findings.features import risk_rows
from reportgen.site.wording import interval_text, outcome_text, subject, summary_title, words

HEIGHT = 340
UNMEASURED = "Not measured"


@per_report
def outcome_domain(report: Report, outcome: Variable) -> list[float]:
    """An axis that fits most features' curves, so that a weak feature looks weak."""
    values = report.rows("risk_curves", outcome=outcome.name).estimated["estimate"]
    low, high = np.quantile(values, [0.01, 0.99]) if len(values) else (0, 1)
    return span([0 if words(outcome).observed.percent else low, high])


def _estimate(outcome: Variable, row: Row) -> str:
    if row.estimate is None:
        return "Withheld"
    text = interval_text(words(outcome).observed, row)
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
    what = f"the {words(outcome).summary}"
    if numeric:
        chart = _curve(report, found, rows, tips, overall)
        guide = f"Each dot is {what} in a group of similar values, with its 95% interval; the curve smooths them."
        guide += " The grey dashed line is the overall average, and the grey strip shows where the values lie."
        if _has_ratios(rows):
            guide += " Log ratio compares a group’s share of the events with its share of the rest."
    else:
        marks = [Mark(i, row.estimate, row.ci_low, row.ci_high, tips[i]) for i, row in enumerate(rows)]
        domain = span(outcome_domain(report, outcome), *([row.ci_low, row.ci_high] for row in rows), pad=0.01)
        options: dict[str, Any] = {
            "reference": overall,
            "percent": words(outcome).observed.percent,
            "domain": domain,
            "texts": texts,
        }
        chart = ranking(names, marks, summary_title(outcome), **options)
        guide = f"Each dot is {what} in one group, with its 95% interval. The dashed line is the overall average."
    if any(row.estimate is None or row.approximate for row in rows):
        guide += " Some numbers are withheld or rounded, because they would reveal very few people."

    columns = {"n": [formats.count(row.n) for row in rows]}
    if report.totals(outcome).events is not None:
        columns["Events"] = [formats.count(row.events) for row in rows]
    columns[f"{formats.capital(words(outcome).summary)} (95% CI)"] = texts
    if _has_ratios(rows):
        columns["Log ratio"] = [formats.fixed(row.log_ratio, 2) for row in rows]
    table = Table([feature.title, *columns], list(zip(names, *columns.values(), strict=True)))
    return Figure(_title(found), chart, guide, table, "risk_curves")


def _has_ratios(rows: list[Row]) -> bool:
    return any(formats.known(row.log_ratio) for row in rows)


def _title(found: Evidence) -> str:
    verbs = {
        "Rising": "rises with",
        "Falling": "falls with higher",
        "U-shaped": "falls, then rises, with",
        "Inverted U": "rises, then falls, with",
        "No clear pattern": "shows no clear pattern across",
    }
    return f"{subject(found.outcome)} {verbs.get(found.pattern, 'varies with')} {found.feature.label}"


def _curve(report: Report, found: Evidence, rows: list[Row], tips: list[str], overall: float) -> Chart:
    feature, outcome = found.feature, found.outcome
    axis = feature_axis(report, outcome, feature)
    about = {"outcome": outcome.name, "feature": feature.name}
    spline = report.rows("risk_curves_spline", **about).estimated
    data = _points(rows, tips, axis, ("estimate", "ci_low", "ci_high"), overall)
    inside = (spline["x"] >= axis.domain[0]) & (spline["x"] <= axis.domain[1]) if axis.domain else slice(None)
    domain = span(outcome_domain(report, outcome), spline["estimate"][inside], *_extent(data), pad=0.02)
    domain[1] = min(domain[1], 1.0) if words(outcome).observed.percent else domain[1]
    views = []
    if _has_ratios(rows):
        ratio_tips = [_ratio_tip(tip, row) for tip, row in zip(tips, rows, strict=True)]
        ratios = _points(rows, ratio_tips, axis, ("log_ratio", "log_ratio_low", "log_ratio_high"), 0.0)
        signals = {"y_domain": span([-1, 1], *_extent(ratios)), "y_format": "", "y_title": wrapped("Log ratio", 40)}
        views = [
            Variant(formats.capital(words(outcome).summary)),
            Variant("Log ratio", signals, ratios | {"curve": {}, "band": {}}),
        ]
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
        y_title=summary_title(outcome),
        **axis.settings,
        y_domain=domain,
        percent="y" if words(outcome).observed.percent else "",
        height=HEIGHT,
        views=views,
    )


def _ratio_tip(tip: str, row: Row) -> str:
    group = tip.rpartition("\n")[0]
    ratio = formats.interval(row.log_ratio, row.log_ratio_low, row.log_ratio_high, 2)
    return f"{group}\nLog ratio {ratio}, n = {formats.count(row.n)}"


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
            *(
                [formats.percent(row.sensitivity), formats.percent(row.specificity)]
                if words(outcome).two_groups
                else []
            ),
        ]
        for row in every
    ]
    what = formats.capital(words(outcome).summary)
    columns = ["Cutoff", f"{what} above", f"{what} at or below", f"{effect_name(outcome)} (95% CI)", "p-value"]
    notes = [row.note for row in every if not row.suggested]
    if words(outcome).two_groups:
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
