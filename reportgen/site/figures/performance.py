"""How well the models predict, side by side."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from reportgen import formats
from reportgen.charts.axes import span
from reportgen.charts.curve import curve
from reportgen.charts.ranking import Mark, ranking
from reportgen.findings.models import best_model, metric_name, quality, quality_text
from reportgen.report import Report, Rows, Variable
from reportgen.site.blocks import Cell, Custom, Figure, Table, stacked
from reportgen.site.panels import Blocks, pair

HEIGHT = 270
BINARY_TERMS = (
    "AUC is the chance that someone with the outcome is ranked above someone without (0.5 is guessing). Log loss and "
    "the Brier score measure error in the predicted risks: lower is better. A calibration slope of 1 and intercept "
    "of 0 mean that the risks can be taken at face value; a slope under 1 means that they are too extreme."
)
CONTINUOUS_TERMS = (
    "R² is the share of the outcome’s variation that is predicted (0 is guessing). Lower errors are better."
)
MEANINGS = {
    "flagged": ("Flagged", "of all would be flagged"),
    "sensitivity": ("Sensitivity", "of events would be caught (sensitivity)"),
    "specificity": ("Specificity", "of the rest would be cleared (specificity)"),
    "ppv": ("Positive predictive value", "of the flagged would have the event (PPV)"),
    "npv": ("Negative predictive value", "of the cleared would not (NPV)"),
}


def _by_model(report: Report, outcome: Variable, table: str) -> dict[str, Rows]:
    found = {model: report.rows(table, outcome=outcome.name, model=model) for model in report.models_of(outcome)}
    column = "sensitivity" if table == "performance_thresholds" else "estimate"
    return {model: given for model, rows in found.items() if (given := rows.where(~np.isnan(rows[column])))}


def scores(report: Report, outcome: Variable) -> Blocks:
    found = _by_model(report, outcome, "performance")
    if not found:
        return []
    models = sorted(found, key=lambda model: -(quality(report, outcome, model).estimate or 0))
    metrics = list(dict.fromkeys(metric for rows in found.values() for metric in rows["metric"]))
    rows: list[list[str | Cell]] = []
    for model in models:
        by_metric = {
            row.metric: formats.interval(
                row.estimate,
                row.ci_low,
                row.ci_high,
                3
                if outcome.binary and not row.metric.startswith("calib")
                else 2
                if row.metric.startswith("calib")
                else None,
            )
            for row in found[model]
        }
        rows.append(
            [report.model_label(model), *(stacked(by_metric.get(metric, formats.ABSENT)) for metric in metrics)]
        )
    about = report.rows("models", outcome=outcome.name, model=models[0]).first
    terms = BINARY_TERMS if outcome.binary else CONTINUOUS_TERMS
    table = Table(
        ["Model", *map(metric_name, metrics)], rows, note=f"From {about.validation}, with 95% intervals. {terms}"
    )
    return [_comparison(report, outcome, models) if len(models) > 1 else None, table]


def _comparison(report: Report, outcome: Variable, models: list[str]) -> Figure:
    found, labels = (
        [quality(report, outcome, model) for model in models],
        [report.model_label(model) for model in models],
    )
    texts, name = [quality_text(row) for row in found], "AUC" if outcome.binary else "R²"
    marks = [Mark(i, row.estimate, row.ci_low, row.ci_high, f"{labels[i]}: {texts[i]}") for i, row in enumerate(found)]
    close = None not in (found[0].ci_low, found[1].ci_high) and found[0].ci_low <= found[1].ci_high
    chance = 0.5 if outcome.binary else 0.0
    domain = [max(span([chance], [row.ci_low for row in found], pad=0.1)[0] - 0.01, -1), 1.0]
    return Figure(
        f"{labels[0]} scores highest" + (f", but {labels[1]} is close" if close else ""),
        ranking(labels, marks, name, reference=chance, texts=texts, domain=domain),
        "Further right is better, and the dashed line is guessing. Bars are 95% intervals.",
        Table(["Model", f"{name} (95% CI)"], list(zip(labels, texts, strict=True))),
        "performance",
    )


def curves(report: Report, outcome: Variable) -> Blocks:
    calibration = _calibration(report, outcome)
    found = _by_model(report, outcome, "performance_thresholds")
    if not found:
        return [pair(calibration)]
    risk = report.rows("outcomes", outcome=outcome.name).first.estimate
    best = str(best_model(report, outcome))

    def figure(title: str, guide: str, axes: tuple[str, str], xy: Callable[[Rows], Any], **options: Any) -> Figure:
        data = _overlaid(report, {model: xy(rows) for model, rows in found.items()})
        percent = options.pop("percent", "xy")
        y_text = formats.percent if "y" in percent else lambda value: formats.fixed(value, 3)
        cells = [
            [report.model_label(report.models[i]), formats.percent(x), y_text(y)]
            for i, x, y in zip(data["series"], data["x"], data["y"], strict=True)
        ]
        data["tip"] = [f"{model}\n{axes[0]}: {x}\n{axes[1]}: {y}" for model, x, y in cells]
        chart = curve(
            {"curve": data, "guide": options.pop("dashed")},
            *axes,
            percent=percent,
            series=_names(report),
            height=HEIGHT,
            **options,
        )
        return Figure(title, chart, guide, Table(["Model", *axes], cells), "performance_thresholds")

    unit = {"x_domain": [0, 1], "y_domain": [0, 1]}
    everyone = np.linspace(0, min(max(rows["x"].max() for rows in found.values()), 0.9), 30)
    roc = figure(
        f"{report.model_label(best)} reaches an AUC of {formats.fixed(quality(report, outcome, best).estimate, 2)}",
        "ROC curve: the events caught against the false alarms, as the threshold moves. The dashed line is guessing.",
        ("False alarms (1 − specificity)", "Sensitivity"),
        lambda rows: ([0, *(1 - rows["specificity"][::-1]), 1], [0, *rows["sensitivity"][::-1], 1]),
        dashed={"x": [0.0, 1.0], "y": [0.0, 1.0]},
        **unit,
    )
    precision = figure(
        "Catching more events means flagging more people in error",
        "Precision-recall curve: of those flagged, the share with the event. The dashed line is flagging at random.",
        ("Sensitivity (recall)", "Positive predictive value"),
        lambda rows: (rows["sensitivity"][::-1], rows["ppv"][::-1]),
        dashed={"x": [0.0, 1.0], "y": [risk]},
        **unit,
    )
    decision = figure(
        "Acting on a model pays where it lies above both dashed lines",
        "Decision curve: events caught per person, less false alarms weighted by the threshold. "
        "The dashed lines are treating everyone and treating no one.",
        ("Threshold risk", "Net benefit"),
        lambda rows: (rows["x"], rows["net_benefit"]),
        dashed={
            "x": everyone,
            "y": [*(risk - (1 - risk) * everyone / (1 - everyone)), *everyone * 0],
            "line": [0] * 30 + [1] * 30,
        },
        x_domain=[0, float(everyone[-1])],
        y_domain=[-0.15 * risk, 1.08 * risk],
        percent="x",
    )
    return [pair(roc, calibration), pair(precision, decision)]


def _names(report: Report) -> list[str]:
    return [report.model_label(model) for model in report.models]


def _overlaid(report: Report, lines: dict[str, tuple[Any, Any]]) -> dict[str, list[Any]]:
    points = [
        (float(x), float(y), report.models.index(model))
        for model, line in lines.items()
        for x, y in zip(*line, strict=True)
        if not np.isnan(x + y)
    ]
    return {name: [point[i] for point in points] for i, name in enumerate(("x", "y", "series"))}


def _calibration(report: Report, outcome: Variable) -> Figure | None:
    found = _by_model(report, outcome, "performance_calibration")
    if not found:
        return None
    rows = [row for each in found.values() for row in each]
    one, between = (formats.percent, formats.percent_interval) if outcome.binary else (formats.number, formats.interval)
    cells = [
        [report.model_label(row.model), one(row.x), between(row.estimate, row.ci_low, row.ci_high)] for row in rows
    ]
    line = _overlaid(report, {model: (each["x"], each["estimate"]) for model, each in found.items()})
    line["tip"] = [f"{model}\nPredicted {x}\nObserved {y}" for model, x, y in cells]
    bars = {"low": [row.ci_low for row in rows], "high": [row.ci_high for row in rows]}
    domain = span(line["x"], *bars.values(), [0] * outcome.binary)
    data = {"guide": {"x": domain, "y": domain}, "curve": line, "points": line | bars if len(found) < 3 else {}}
    near = np.mean([row.ci_low <= row.x <= row.ci_high for row in rows if row.ci_low is not None] or [0]) >= 0.75
    what = "risk" if outcome.binary else outcome.title
    return Figure(
        "Predictions match what was observed" if near else "Predictions stray from what was observed in places",
        curve(
            data,
            f"Predicted {what}",
            f"Observed {what}",
            percent="xy" * outcome.binary,
            series=_names(report),
            x_domain=domain,
            y_domain=domain,
            height=HEIGHT,
        ),
        "Calibration: rows are grouped by prediction. On the dashed line, predictions can be taken at face value.",
        Table(["Model", "Predicted", "Observed (95% CI)"], cells),
        "performance_calibration",
    )


def threshold(report: Report, outcome: Variable, model: str) -> Custom | None:
    if (rows := _by_model(report, outcome, "performance_thresholds").get(model)) is None:
        return None
    cells = [[formats.percent(row.x, 1), *(formats.percent(row.get(key)) for key in MEANINGS)] for row in rows]
    table = Table(["Threshold", *(name for name, _ in MEANINGS.values())], cells)
    start = int(np.nanargmax(rows["sensitivity"] + rows["specificity"]))
    return Custom(
        "threshold.html", {"start": start, "meanings": [meaning for _, meaning in MEANINGS.values()]}, [table]
    )
