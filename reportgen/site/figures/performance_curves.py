"""How well the models predict, as curves: ROC, calibration, precision-recall and net benefit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Block, Figure, Table
from reportgen.site.charts.axes import span
from reportgen.site.charts.curve import curve
from reportgen.site.figures.performance import by_model
from reportgen.site.findings.models import quality
from reportgen.site.panels import Blocks, pair, per_model, per_outcome
from reportgen.site.wording import interval_text, words

HEIGHT = 270
MOST_COLOURED = 3
"""With more models, one is in colour at a time."""
Line = Callable[[Rows], tuple[Any, Any]]
"""From one model's rows to its x and y."""


@dataclass(frozen=True)
class Overlay:
    """One outcome's models on shared axes: the `chosen` in colour, over the rest in grey."""

    report: Report
    outcome: Variable
    chosen: list[str]

    def rows(self, table: str) -> dict[str, Rows]:
        found = by_model(self.report, self.outcome, table)
        return {model: rows for model, rows in found.items() if model in self.chosen}

    def data(self, table: str, line: Line) -> dict[str, Any]:
        coloured: dict[str, list[Any]] = {"x": [], "y": [], "series": []}
        grey: dict[str, list[Any]] = {"x": [], "y": [], "line": []}
        for i, (model, rows) in enumerate(by_model(self.report, self.outcome, table).items()):
            columns, place = (coloured, self.chosen.index(model)) if model in self.chosen else (grey, i)
            for x, y in zip(*line(rows), strict=True):
                if not np.isnan(x + y):
                    for column, value in zip(columns.values(), (float(x), float(y), place), strict=True):
                        column.append(value)
        return {"curve": coloured, "others": grey}

    @property
    def labels(self) -> list[str]:
        return [self.report.model_label(model) for model in self.chosen]

    def guide(self, text: str) -> str:
        return formats.sentences(text, self.chosen != self.report.models and "The faint lines are the other models.")


def performance_curves(report: Report) -> list[Block]:
    if len(report.models) <= MOST_COLOURED:
        return per_outcome(report, lambda outcome: _figures(Overlay(report, outcome, report.models)))
    return per_model(report, lambda outcome, model: _figures(Overlay(report, outcome, [model])))


def _figures(overlay: Overlay) -> Blocks:
    # Thresholds are for deciding about people, and nobody flags or treats a run.
    if not overlay.rows("performance_thresholds") or overlay.report.about.kind == "factorial":
        return [pair(_calibration(overlay))]
    return [pair(_roc(overlay), _calibration(overlay)), pair(_precision(overlay), _decision(overlay))]


def _by_threshold(
    overlay: Overlay,
    title: str,
    guide: str,
    axes: tuple[str, str],
    line: Line,
    dashed: dict[str, Any],
    percent: str = "xy",
    **domains: Any,
) -> Figure:
    data, labels = overlay.data("performance_thresholds", line), overlay.labels
    cells = [
        [labels[i], formats.percent(x), formats.percent(y) if "y" in percent else formats.fixed(y, 3)]
        for x, y, i in zip(*data["curve"].values(), strict=True)
    ]
    data["curve"]["tip"] = [f"{model}\n{axes[0]}: {x}\n{axes[1]}: {y}" for model, x, y in cells]
    chart = curve(data | {"guide": dashed}, *axes, percent=percent, series=labels, height=HEIGHT, **domains)
    return Figure(title, chart, overlay.guide(guide), Table(["Model", *axes], cells), "performance_thresholds")


def _roc(overlay: Overlay) -> Figure:
    report = overlay.report
    auc = {model: quality(report, overlay.outcome, model).estimate for model in overlay.rows("performance_thresholds")}
    best = max(auc, key=lambda model: auc[model] or 0)
    return _by_threshold(
        overlay,
        f"{report.model_label(best)} reaches an AUC of {formats.fixed(auc[best], 2)}",
        "ROC curve: the events caught against the false alarms, as the threshold moves. The dashed line is guessing.",
        ("False alarms (1 − specificity)", "Sensitivity"),
        lambda rows: ([0, *(1 - rows["specificity"][::-1]), 1], [0, *rows["sensitivity"][::-1], 1]),
        {"x": [0.0, 1.0], "y": [0.0, 1.0]},
        x_domain=[0, 1],
        y_domain=[0, 1],
    )


def _precision(overlay: Overlay) -> Figure:
    return _by_threshold(
        overlay,
        "Catching more events means flagging more people in error",
        "Precision-recall curve: of those flagged, the share with the event. The dashed line is flagging at random.",
        ("Sensitivity (recall)", "Positive predictive value"),
        lambda rows: (rows["sensitivity"][::-1], rows["ppv"][::-1]),
        {"x": [0.0, 1.0], "y": [overlay.report.totals(overlay.outcome).estimate]},
        x_domain=[0, 1],
        y_domain=[0, 1],
    )


def _decision(overlay: Overlay) -> Figure:
    risk = overlay.report.totals(overlay.outcome).estimate
    every = overlay.report.rows("performance_thresholds", outcome=overlay.outcome.name)
    x = np.linspace(0, min(np.nanmax(every["x"]), 0.9), 30)
    treat_all, treat_none = risk - (1 - risk) * x / (1 - x), np.zeros(len(x))
    return _by_threshold(
        overlay,
        "Acting on a model pays where it lies above both dashed lines",
        "Decision curve: events caught per person, less false alarms weighted by the threshold. "
        "The dashed lines are treating everyone and treating no one.",
        ("Threshold risk", "Net benefit"),
        lambda rows: (rows["x"], rows["net_benefit"]),
        {"x": x, "y": np.r_[treat_all, treat_none], "line": np.repeat([0, 1], len(x))},
        percent="x",
        x_domain=[0, float(x[-1])],
        y_domain=[-0.15 * risk, 1.08 * risk],
    )


def _calibration(overlay: Overlay) -> Figure | None:
    report, outcome, found = overlay.report, overlay.outcome, overlay.rows("performance_calibration")
    if not found:
        return None
    rows = [row for each in found.values() for row in each]
    observed = words(outcome).observed
    one = formats.percent if observed.percent else formats.number
    cells = [[report.model_label(row.model), one(row.x), interval_text(observed, row)] for row in rows]
    data = overlay.data("performance_calibration", lambda rows: (rows["x"], rows["estimate"]))
    data["curve"]["tip"] = [f"{model}\nPredicted {x}\nObserved {y}" for model, x, y in cells]
    data["points"] = data["curve"] | {"low": [row.ci_low for row in rows], "high": [row.ci_high for row in rows]}

    every = report.rows("performance_calibration", outcome=outcome.name)
    domain = span(every["x"], every["ci_low"], every["ci_high"])
    if observed.percent:
        domain = [0, min(domain[1], 1.0)]
    chart = curve(
        data | {"guide": {"x": domain, "y": domain}},
        f"Predicted {observed.title}",
        f"Observed {observed.title}",
        percent="xy" if observed.percent else "",
        series=overlay.labels,
        x_domain=domain,
        y_domain=domain,
        height=HEIGHT,
    )
    guide = "Calibration: rows are grouped by prediction. On the dashed line, predictions can be taken at face value."
    table = Table(["Model", "Predicted", "Observed (95% CI)"], cells)
    return Figure(_calibration_title(overlay, found), chart, overlay.guide(guide), table, "performance_calibration")


def _calibration_title(overlay: Overlay, found: dict[str, Rows]) -> str:
    def strays(model: str) -> bool:
        rows = found[model]
        slope = overlay.report.rows(
            "performance", outcome=overlay.outcome.name, model=model, metric="calibration_slope"
        )
        tilted = (slope["ci_low"] > 1).any() or (slope["ci_high"] < 1).any()
        return bool(tilted or np.mean((rows["ci_low"] <= rows["x"]) & (rows["x"] <= rows["ci_high"])) < 0.75)

    if not (astray := [overlay.report.model_label(model) for model in found if strays(model)]):
        return "Predictions match what was observed"
    whose = f" by {formats.listed(astray)}" if len(astray) < len(found) else ""
    return f"Predictions{whose} stray from what was observed in places"
