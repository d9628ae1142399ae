"""How well the models predict, as curves: ROC, calibration, precision-recall and net benefit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Block, Figure, Table, Text
from reportgen.site.charts.axes import span
from reportgen.site.charts.curve import curve
from reportgen.site.figures.performance import by_model
from reportgen.site.findings import verdicts
from reportgen.site.findings.models import calibration, metric_row, predictor_label, quality_text, ranked_models
from reportgen.site.panels import Blocks, pair, per_model, per_outcome
from reportgen.site.wording import interval_text, words

HEIGHT = 270
FEWEST_POINTS = 3
"""With fewer, the lines between them would misstate the model."""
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

    def drawable(self, table: str) -> dict[str, Rows]:
        every = by_model(self.report, self.outcome, table)
        # A strong model parts people into fewer groups, so one point less must not leave a weak one to stand alone.
        fewest = FEWEST_POINTS - any(_points(rows) >= FEWEST_POINTS for rows in every.values())
        return {model: rows for model, rows in every.items() if _points(rows) >= fewest}

    def rows(self, table: str) -> dict[str, Rows]:
        return {model: rows for model, rows in self.drawable(table).items() if model in self.chosen}

    @property
    def risk(self) -> float:
        """Of the test rows, which need not be that of all. It follows from the benefit of treating them all."""
        row = next(iter(self.rows("performance_thresholds").values())).first
        return row.net_benefit_all * (1 - row.x) + row.x

    def data(self, table: str, line: Line) -> dict[str, Any]:
        coloured: dict[str, list[Any]] = {"x": [], "y": [], "series": []}
        grey: dict[str, list[Any]] = {"x": [], "y": [], "line": []}
        for i, (model, rows) in enumerate(self.drawable(table).items()):
            columns, place = (coloured, self.chosen.index(model)) if model in self.chosen else (grey, i)
            for x, y in zip(*line(rows), strict=True):
                if not np.isnan(x + y):
                    for column, value in zip(columns.values(), (float(x), float(y), place), strict=True):
                        column.append(value)
        return {"curve": coloured, "others": grey}

    @property
    def labels(self) -> list[str]:
        return [predictor_label(self.report, model) for model in self.chosen]

    def guide(self, text: str) -> str:
        return formats.sentences(text, self.chosen != self.report.models and "The faint lines are the other models.")


def _points(rows: Rows) -> int:
    """Flagging everyone, or no one, says nothing of a model."""
    if "flagged" not in rows.columns:
        return len(rows)
    return len({share for share in rows["flagged"].tolist() if 0 < share < 1})


def performance_curves(report: Report) -> list[Block]:
    if len(report.models) <= MOST_COLOURED:
        return per_outcome(report, lambda outcome: _figures(Overlay(report, outcome, report.models)))
    return per_model(report, lambda outcome, model: _figures(Overlay(report, outcome, [model])))


def _figures(overlay: Overlay) -> Blocks:
    report, table = overlay.report, "performance_calibration"
    # Thresholds are for deciding about people, and nobody flags or treats a run.
    thresholds = (
        report.rows("performance_thresholds", outcome=overlay.outcome.name) and report.about.kind != "factorial"
    )
    figures = [pair(_calibration(overlay))]
    if thresholds and overlay.rows("performance_thresholds"):
        figures = [pair(_roc(overlay), _calibration(overlay)), pair(_precision(overlay), _decision(overlay))]
    drawn = overlay.rows("performance_thresholds" if thresholds else table)
    tested = by_model(report, overlay.outcome, table)
    coarse = [report.model_label(model) for model in overlay.chosen if model in tested and model not in drawn]
    note = f"The tested rows fall into too few groups to draw the curves of {formats.listed(coarse)}."
    return [*figures, Text(note, "note") if coarse else None]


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
    auc = {model: metric_row(report, overlay.outcome, model, "auc") for model in overlay.rows("performance_thresholds")}
    best = max(auc, key=lambda model: auc[model].estimate or 0)
    return _by_threshold(
        overlay,
        f"{report.model_phrase(best, opening=True)} has an AUC of {quality_text(auc[best])}",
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
        {"x": [0.0, 1.0], "y": [overlay.risk]},
        x_domain=[0, 1],
        y_domain=[0, 1],
    )


def _decision(overlay: Overlay) -> Figure:
    risk = overlay.risk
    every = overlay.report.rows("performance_thresholds", outcome=overlay.outcome.name)
    x = np.linspace(0, min(np.nanmax(every["x"]), 0.9), 30)
    treat_all, treat_none = risk - (1 - risk) * x / (1 - x), np.zeros(len(x))
    return _by_threshold(
        overlay,
        "Acting on a model pays where it lies above both dashed lines",
        "Decision curve: events caught per person, less false alarms weighted by the threshold. "
        "The dashed lines are treating everyone and treating no one.",
        (f"Threshold {words(overlay.outcome).observed.name}", "Net benefit"),
        lambda rows: (rows["x"], rows["net_benefit"]),
        {"x": x, "y": np.r_[treat_all, treat_none], "line": np.repeat([0, 1], len(x))},
        percent="x",
        x_domain=[0, float(x[-1])],
        y_domain=[-0.15 * risk, 1.08 * risk],
    )


def _calibration(overlay: Overlay) -> Figure | None:
    report, outcome, groups = overlay.report, overlay.outcome, overlay.rows("performance_calibration")
    if not groups:
        return None
    rows = [row for each in groups.values() for row in each]
    observed = words(outcome).observed
    one = formats.percent if observed.percent else formats.number
    cells = [[predictor_label(report, row.model), one(row.x), interval_text(observed, row)] for row in rows]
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
    return Figure(_calibration_title(overlay, groups), chart, overlay.guide(guide), table, "performance_calibration")


def _calibration_title(overlay: Overlay, groups: dict[str, Rows]) -> str:
    """Of the best model drawn, unless another strays. The table of scores has every model's slope and intercept."""
    report, outcome = overlay.report, overlay.outcome
    drawn = [model for model in ranked_models(report, outcome) if model in groups]
    model = min(drawn, key=lambda model: calibration(report, outcome, model)[0] != "off")
    whose = f"the predictions of {report.model_phrase(model)}" if len(groups) > 1 else "the predictions"
    verdict, figures = calibration(report, outcome, model)
    titles = {
        None: f"{whose} against what was observed",
        "good": f"{whose} are well calibrated overall",
        "off": f"{whose} stray from what was observed",
        "unsure": f"{verdicts.too_few(report, outcome)} whether {whose} are well calibrated",
    }
    return f"{formats.capital(titles[verdict])}: {figures}"
