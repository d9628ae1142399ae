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
from reportgen.site.findings import verdicts
from reportgen.site.findings.effects import effect_text
from reportgen.site.findings.evidence import Evidence
from reportgen.site.findings.groups import bin_names, risk_rows
from reportgen.site.wording import (
    WITHHELD,
    interval_text,
    marked,
    marked_count,
    outcome_text,
    subject,
    summary_title,
    words,
)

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
        return WITHHELD if row.status == "withheld" else "Not followed that long"
    return marked(row, interval_text(words(outcome).observed, row))


def risk_figure(report: Report, item: Evidence) -> Figure | None:
    feature, outcome = item.feature, item.outcome
    groups, unmeasured = risk_rows(report, outcome, feature)
    if sum(row.estimate is not None for row in groups) < 2:
        return None
    numeric = feature.kind == "number"
    limited = "range" in report.settings(feature.name)
    names = bin_names(groups, limited, feature.whole) if numeric else [row.level for row in groups]
    rows, names = ([*groups, unmeasured], [*names, UNMEASURED]) if unmeasured else (groups, names)
    texts = [_estimate(outcome, row) for row in rows]
    tips = [f"{name}\n{text}, n = {marked_count(row)}" for name, text, row in zip(names, texts, rows, strict=True)]
    overall = report.totals(outcome).estimate
    what = f"the {words(outcome).summary}"
    if numeric:
        chart = _curve(report, item, rows, tips, overall)
        smoothed = report.rows("risk_curves_spline", outcome=outcome.name, feature=feature.name).estimated
        guide = f"Each dot is {what} in a group of similar values, with its 95% interval"
        guide += "; the curve smooths them." if smoothed else "."
        guide += " The grey dashed line is the overall average, and the grey strip shows where the values lie."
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
    if any(row.status != "exact" for row in rows):
        guide += " Some numbers are withheld or rounded, because they would reveal very few people."

    columns = {"n": [marked_count(row) for row in rows]}
    if report.totals(outcome).events is not None:
        columns["Events"] = [marked_count(row, "events") for row in rows]
    columns[f"{formats.capital(words(outcome).summary)} (95% CI)"] = texts
    if _has_ratios(rows):
        columns["Log ratio"] = [formats.fixed(row.log_ratio, 2) for row in rows]
    table = Table([feature.title, *columns], list(zip(names, *columns.values(), strict=True)))
    ratio = "Log ratio compares a group’s share of the events with its share of the rest." * _has_ratios(rows)
    return Figure(_title(item), chart, guide, table, "risk_curves", on_screen=ratio * numeric)


def _has_ratios(rows: list[Row]) -> bool:
    return any(formats.known(row.log_ratio) for row in rows)


def _title(item: Evidence) -> str:
    what, label = subject(item.outcome), item.feature.label
    if item.subject != words(item.outcome).observed.name:
        return f"{what} by {label}"
    if item.too_few:
        too_few = formats.capital(verdicts.too_few(item.report, item.outcome))
        return f"{too_few} whether {formats.uncapital(what)} varies with {label}"
    verbs = {
        "increasing": "rises with",
        "decreasing": "falls with higher",
        "u_shaped": "falls, then rises, with",
        "inverted_u": "rises, then falls, with",
    }
    verb = verbs.get(str(item.shape), "varies with") if item.feature.kind == "number" else "varies with"
    return f"{what} {verb if item.clear else 'shows no clear pattern across' if item.tested else 'by'} {label}"


def _curve(report: Report, item: Evidence, rows: list[Row], tips: list[str], overall: float) -> Chart:
    feature, outcome = item.feature, item.outcome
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
        f"Fitted at {formats.number(x)}: {outcome_text(outcome, y)}"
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
    return f"{group}\nLog ratio {ratio}, n = {marked_count(row)}"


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


def cutoffs(report: Report, item: Evidence) -> Table:
    feature, outcome, said = item.feature, item.outcome, words(item.outcome)
    every = report.rows("cutoffs", outcome=outcome.name, feature=feature.name)
    # A cutoff that was searched for would be a claim of its own, on a feature that is not clear.
    shown = [row for row in every if row.x is not None and (item.clear or not row.suggested)]
    scored = any(row.sensitivity is not None for row in shown)
    rows: list[list[str | Cell]] = [
        [
            feature.with_unit(formats.number(row.x, 4 if row.suggested else 6))
            + (" (exploratory)" if row.suggested else ""),
            marked(row, outcome_text(outcome, row.risk_above)),
            marked(row, outcome_text(outcome, row.risk_below)),
            stacked(effect_text(row, outcome)),
            formats.p_value(row.p_value),
            *(_scores(row) if scored else []),
        ]
        for row in shown
    ]
    what = formats.capital(said.summary)
    columns = ["Cutoff", f"{what} above", f"{what} at or below", f"{said.effect}, above vs below (95% CI)", "p-value"]
    note = formats.sentences(
        *dict.fromkeys(row.note for row in shown if not row.suggested),
        scored
        and f"A cutoff flags the side with the higher {said.observed.name}. Sensitivity is the share of events on that "
        "side; specificity is the share of the rest on the other.",
        any(row.suggested for row in shown)
        and "An exploratory cutoff was found by searching these data. "
        f"Its p-value compares the {said.summary} and allows for the search, but its effect is likely overstated.",
    )
    return Table([*columns, *(["Flags", "Sensitivity", "Specificity"] if scored else [])], rows, "Cutoffs", note)


def _scores(cutoff: Row) -> list[str]:
    if cutoff.sensitivity is None:
        return [formats.ABSENT] * 3
    scores = [cutoff.sensitivity, cutoff.specificity]
    if sum(scores) < 1:  # releases of format 1 scored the side above, whichever was at risk
        scores = [1 - each for each in scores]
    return ["Above" if cutoff.risk_above >= cutoff.risk_below else "At or below", *map(formats.percent, scores)]
