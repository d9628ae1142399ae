"""What one model does with one feature: PD over ICE, ALE, SHAP dependence, and PI over ICI."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.results.report import Report, Rows, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table, Text
from reportgen.site.charts.axes import spaced, span, wrapped
from reportgen.site.charts.chart import Chart, Variant
from reportgen.site.charts.curve import curve
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.figures.feature_axis import FeatureAxis, feature_axis
from reportgen.site.findings.models import ranked_models
from reportgen.site.panels import Blocks, pair
from reportgen.site.wording import difference_text, value_text, with_unit, words

LINES_PER_PAGE = 90
"""Shared among a page's outcomes and models, to keep it light."""
FIGURES_PER_PAGE = 28
"""Likewise. Past this, each outcome and model keeps only its first figures."""
PANELS_PER_PAGE = 16
"""Past this, each outcome keeps only its best models."""
LEVELS_PER_FIGURE = 10
"""A figure with more levels counts for more than one."""
HEIGHT = 230
LOG_SCALES = {"log_odds": "log-odds", "log_hazard": "log hazard ratio", "log_outcome": "log rate ratio"}
"""The scales of SHAP values that are not those of the predictions."""


@dataclass(frozen=True)
class Subject:
    report: Report
    outcome: Variable
    model: str | None
    feature: Variable

    def rows(self, table: str) -> Rows:
        model = {} if self.model is None else {"model": self.model}
        return self.report.rows(table, outcome=self.outcome.name, **model, feature=self.feature.name).estimated

    @property
    def panels(self) -> int:
        return max(len(self.report.models) * len(self.report.outcomes), 1)


def shap_title(outcome: Variable, scale: str | None) -> str:
    predicted = words(outcome).predicted
    units = (LOG_SCALES | {"probability": "probability"}).get(str(scale), predicted.unit or predicted.name)
    return f"SHAP value ({units})"


def model_curves(report: Report, outcome: Variable, model: str, feature: Variable) -> Blocks:
    subject = Subject(report, outcome, model, feature)
    dependence = subject.rows("partial_dependence")["estimate"]
    unused = report.rows("shap", outcome=outcome.name, model=model, feature=feature.name).first.estimate == 0
    if unused or (len(dependence) > 1 and np.ptp(dependence) == 0):
        return [Text("This model makes no use of this feature.")]
    if model not in ranked_models(report, outcome)[: max(PANELS_PER_PAGE // len(report.outcomes), 1)]:
        return [Text("Only the best models’ curves fit here. The downloads on the methods page have all.", "note")]
    every = (make(subject) for make in (partial_dependence, _ale, _shap, _importance))
    figures = list(filter(None, every))
    levels = len(dependence) if feature.kind == "category" else 0
    weight = max(levels / LEVELS_PER_FIGURE, 1)
    shown = figures[: max(int(FIGURES_PER_PAGE / subject.panels / weight), 1)]
    note = "With so many outcomes and models, its other curves are left to the downloads on the methods page."
    return [pair(*shown[:2]), pair(*shown[2:]), Text(note, "note") if len(shown) < len(figures) else None]


def partial_dependence(subject: Subject) -> Figure | None:
    outcome, rows = subject.outcome, subject.rows("partial_dependence")
    if not rows:
        return None
    predicted = words(outcome).predicted
    low, high = rows["estimate"].min(), rows["estimate"].max()
    ends = [value_text(predicted, value, 1) for value in (low, high)]
    title = f"Predicted {predicted.name} lies between {ends[0]} and {ends[1]}"
    if ends[0] == ends[1]:
        title = f"Predicted {predicted.name} stays near {ends[0]}"
    faint = "line" if subject.feature.kind == "number" else "dot"
    guide = (
        "Partial dependence: the average prediction if everyone had this value. "
        f"Each faint {faint} (ICE) does the same for {_crowd(subject)}.{_sample(subject, rows)}"
    )
    y_title = f"Predicted {predicted.title}"
    return curve_figure(
        subject, "partial_dependence", title, y_title, guide, "partial_dependence_ice", predicted.percent
    )


def _ale(subject: Subject) -> Figure | None:
    if not (rows := subject.rows("ale")):
        return None
    predicted = words(subject.outcome).predicted
    moved = difference_text(predicted, float(np.ptp(rows["estimate"])))
    guide = (
        "Accumulated local effects (ALE): the change from the average prediction, using only combinations of values "
        "that occur. Trust it over partial dependence where features are correlated."
    )
    y_title = f"Change in predicted {predicted.name}"
    return curve_figure(subject, "ale", f"Its local effect spans {moved}", y_title, guide, None, predicted.percent, 0.0)


def _importance(subject: Subject) -> Figure | None:
    if not (rows := subject.rows("partial_importance")):
        return None
    worst = rows.largest(1).first
    at = f"“{worst.level}”" if worst.x is None else subject.feature.with_unit(formats.number(worst.x))
    notable = worst.estimate > _least_span(subject.report, "partial_importance", subject.outcome, subject.model)[1] / 2
    title = f"Errors grow most when it is set to {at}" if notable else "Changing it adds little error"
    guide = (
        "Partial importance: how much the model’s error rises if everyone is given this value in place of their own. "
        f"Each faint mark (ICI) does the same for {_crowd(subject)}."
    )
    y_title = f"Rise in {words(subject.outcome).loss}"
    return curve_figure(subject, "partial_importance", title, y_title, guide, "partial_importance_ici", False, 0.0)


def _crowd(subject: Subject) -> str:
    return "one row, or a few similar ones" if subject.report.about.min_cell == 1 else "a group of similar rows"


def _sample(subject: Subject, rows: Rows) -> str:
    n, everyone = rows.first.n, subject.report.totals(subject.outcome).n
    return f" From a sample of {formats.count(n)}." if n is not None and n < everyone else ""


@per_report
def _least_span(report: Report, table: str, outcome: Variable, model: str | None) -> list[float]:
    """A share of the strongest feature's range. No axis is narrower, so that noise is not magnified."""
    values = report.rows(table, outcome=outcome.name, **({"model": model} if model else {})).estimated["estimate"]
    middle = float(np.median(values))
    return [middle + 0.35 * (float(end) - middle) for end in (values.min(), values.max())]


def curve_figure(
    subject: Subject,
    table: str,
    title: str,
    y_title: str,
    guide: str,
    lines_table: str | None = None,
    percent: bool = False,
    reference: float | None = None,
) -> Figure:
    """Any table with an estimate per x or level, over its faint lines."""
    rows, feature = subject.rows(table), subject.feature
    y = rows["estimate"]
    lines = subject.rows(lines_table)["estimate"] if lines_table else np.empty(0)
    lines = lines.reshape(-1, len(y)) if len(lines) % len(y) == 0 else np.empty((0, len(y)))
    lines = lines[spaced(len(lines), max(LINES_PER_PAGE // subject.panels, 5))]
    texts = [formats.percent(value, 1) for value in y.tolist()] if percent else formats.column(y.tolist())
    least = _least_span(subject.report, table, subject.outcome, subject.model)
    domain = span(y, lines, least, [reference])

    if np.isnan(rows["x"]).all():
        names = [str(level) for level in rows["level"]]
        marks = [Mark(i, value, tip=f"{names[i]}: {texts[i]}") for i, value in enumerate(y.tolist())]
        cloud = {"x": lines.ravel(), "y": list(range(len(y)))} if len(lines) else None
        chart = ranking(names, marks, y_title, cloud=cloud, percent=percent, reference=reference, domain=domain)
    else:
        names, axis = formats.numbers(rows["x"].tolist()), feature_axis(subject.report, subject.outcome, feature)
        data: dict[str, Any] = {
            "curve": {
                "x": rows["x"],
                "y": y,
                "tip": [f"{name}: {text}" for name, text in zip(names, texts, strict=True)],
            },
            "lines": {"x": rows["x"], "y": lines.ravel()} if len(lines) else {},
            "guide": {"x": axis.domain or span(rows["x"], pad=0), "y": [reference]} if reference is not None else {},
            "strip": axis.strip,
        }
        chart = curve(
            data, y_title=y_title, **axis.settings, y_domain=domain, percent="y" if percent else "", height=HEIGHT
        )
        if len(lines) and reference is None:
            chart = _with_centring(chart, np.vstack([lines, y]), names, percent)
    return Figure(title, chart, guide, Table([feature.title, y_title], list(zip(names, texts, strict=True))), table)


def _with_centring(chart: Chart, lines: np.ndarray, names: list[str], percent: bool) -> Chart:
    """The last of `lines` is the curve itself."""
    centred = lines - lines[:, :1]
    changes = centred[-1].tolist()
    texts = [f"{formats.fixed(100 * each, 1)} points" for each in changes] if percent else formats.column(changes)
    tips = [f"{name}: {text} from {names[0]}" for name, text in zip(names, texts, strict=True)]
    signals = {
        "centred": True,
        "y_domain": span(centred),
        "y_title": wrapped("Change from the lowest value", 32),
    }
    view = Variant("Centred", signals, {"curve": {**chart.data["curve"], "tip": tips}})
    return replace(chart, views=(Variant("As predicted"), view))


def _shap(subject: Subject) -> Figure | None:
    report, outcome, feature = subject.report, subject.outcome, subject.feature
    if not (rows := subject.rows("shap_dependence")):
        return None
    # The measured are thinned apart from the rest, or a feature that is mostly missing would keep few dots.
    most, unmeasured = max(3 * LINES_PER_PAGE // subject.panels, 30), rows["level"] == "missing"
    parts = ((np.flatnonzero(~unmeasured), most), (np.flatnonzero(unmeasured), most // 3))
    rows = rows.where(np.concatenate([part[spaced(len(part), room)] for part, room in parts]))
    overall = subject.rows("shap").first
    y_title, y, x = shap_title(outcome, overall.metric), rows["estimate"], rows["x"]
    levels = ["Not measured" if level == "missing" else level for level in rows["level"]]
    names = [
        level if isinstance(level, str) else text
        for level, text in zip(levels, formats.numbers(x.tolist()), strict=True)
    ]
    texts = formats.column(y.tolist())
    tips = np.array([f"{name}: {text}" for name, text in zip(names, texts, strict=True)], dtype=object)
    domain = span(y, [0], _least_span(report, "shap_dependence", outcome, subject.model))
    if feature.kind == "number":
        chart = _shap_by_value(feature_axis(report, outcome, feature), x, y, tips, y_title, domain)
    else:
        chart = _shap_by_level(names, y, tips, y_title, domain)
    guide = f"SHAP: how far this feature pushes a prediction above or below the average. Each dot is {_crowd(subject)}."
    size = formats.number(overall.estimate, 2, grouped=True)
    in_units = {
        "log_odds": f"{size} log-odds",
        **dict.fromkeys(("log_hazard", "log_outcome"), f"{size} in {LOG_SCALES.get(overall.metric)}"),
        "probability": f"{formats.number(100 * (overall.estimate or 0), 2)} percentage points",
    }
    title = (
        f"It moves a prediction by {in_units.get(overall.metric, with_unit(words(outcome).predicted, size))} on average"
    )
    table = Table([feature.title, y_title], list(zip(names, texts, strict=True)))
    return Figure(title, chart, guide + _sample(subject, subject.rows("shap")), table, "shap_dependence")


def _shap_by_value(
    axis: FeatureAxis, x: np.ndarray, y: np.ndarray, tips: np.ndarray, title: str, domain: list[float]
) -> Chart:
    given = ~np.isnan(x)
    data: dict[str, Any] = {
        "dots": {"x": x[given], "y": y[given], "tip": tips[given]},
        "guide": {"x": axis.domain or span(x, pad=0), "y": [0.0]},
        "strip": axis.strip,
    }
    if len(rest := y[~given]):
        summary = {"y": [rest.mean()], "low": [rest.min()], "high": [rest.max()]}
        data["aside"] = summary | {"tip": ["Not measured: mean and range"], "text": ["Not measured"]}
    return curve(data, y_title=title, **axis.settings, y_domain=domain, height=HEIGHT)


def _shap_by_level(levels: list[str], y: np.ndarray, tips: np.ndarray, title: str, domain: list[float]) -> Chart:
    labels = list(dict.fromkeys(levels))
    row = np.array([labels.index(level) for level in levels])
    means = [float(y[row == i].mean()) for i in range(len(labels))]
    marks = [Mark(i, mean, tip=f"{labels[i]}: mean {formats.number(mean)}") for i, mean in enumerate(means)]
    return ranking(
        labels, marks, title, cloud={"x": y, "y": row + jitter(len(y)), "tip": tips}, reference=0, domain=domain
    )


def jitter(n: int) -> np.ndarray:
    """Evenly spread offsets within a row, by the golden ratio, with no random stream to seed."""
    return (np.arange(n) * 0.618034 % 1 - 0.5) * 0.6
