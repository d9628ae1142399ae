"""Which features one model relies on, by each method."""

from __future__ import annotations

from typing import Any

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, Text
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.figures.model_curves import jitter, shap_title
from reportgen.site.findings.models import importance, metric_name
from reportgen.site.panels import Blocks, pair
from reportgen.site.wording import estimate_text, words

MOST_ROWS = 12
NATIVE = {
    "gini": ("Share of the fall in impurity", "How much the trees’ splits on each {noun} purify the training data."),
    "gain": ("Share of the gain", "How much the trees’ splits on each {noun} reduce the training error."),
}


def ranking_figure(report: Report, rows: Rows, name: str, axis: str, guide: str, title: str) -> Figure | None:
    """The largest estimates in any table that has one per feature or group. `title` has {} for the first."""
    top = [row for row in rows.largest(MOST_ROWS, size=rows.first.ci_low is None) if row.estimate]
    if not top:
        return None
    named = [_named(report, row) for row in top]
    texts = [estimate_text(row) for row in top]
    marks = []
    for i, (row, cell, text) in enumerate(zip(top, named, texts, strict=True)):
        tip, start = f"{cell.note or cell.text}\n{text}", 0 if row.ci_low is None else None
        marks.append(Mark(i, row.estimate, row.ci_low, row.ci_high, tip, start=start, link=cell.href))
    n, everyone = top[0].n, report.rows("outcomes", outcome=top[0].outcome).first.n
    if top[0].model and n and everyone and n < everyone:
        guide += f" From a sample of {formats.count(n)}."
    chart = ranking([cell.text for cell in named], marks, axis, reference=0)
    unsure = top[0].ci_low is not None and top[0].ci_low <= 0 <= top[0].ci_high
    return Figure(
        f"{named[0].text} comes first, but its interval includes zero" if unsure else title.format(named[0].text),
        chart,
        guide,
        Table([report.noun.capitalize(), axis], list(zip(named, texts, strict=True))),
        name,
    )


def _named(report: Report, row: Row) -> Cell:
    names = [row.feature] if row.feature else list(report.rows("correlations_groups", group=row.group)["feature"])
    if not names:
        return Cell(f"Group {formats.count(row.group)}")
    if len(names) == 1:
        return Cell(report.label(names[0]), report.href(names[0]))
    return Cell(
        f"{report.label(names[0])} group", report.href(names[0]), note=formats.listed([*map(report.label, names)])
    )


def importance_figures(report: Report, outcome: Variable, model: str) -> Blocks:
    def figure(table: str, axis: str, guide: str, title: str) -> Figure | None:
        rows = importance(report, table, outcome, model)
        metric = rows.first.metric or ""
        score = words(outcome).score
        name = metric_name(metric) if metric == "brier" else metric_name(metric).lower()
        change = f"Fall in {score.phrase}" if metric == score.metric else f"Rise in {name}"
        return ranking_figure(report, rows, table, axis or change, guide.format(noun=report.noun), title)

    own = report.rows("native_importance", outcome=outcome.name, model=model).first.metric
    native = NATIVE.get(
        own, ("Size of the coefficient, on a common scale", "The model’s own weights, made comparable.")
    )
    warning = " It can favour noise with many distinct values, so compare it with permutation." if own in NATIVE else ""
    scale = report.rows("shap", outcome=outcome.name, model=model).first.metric
    shuffled = (
        "Permutation: how much worse the model gets on unseen rows when a {noun} is shuffled. Bars are 95% intervals."
    )
    refitted = (
        "Leave one covariate out (LOCO): how much worse a model is when trained without the {noun}. "
        "It is near zero for each of two near-duplicates."
    )
    figures = [
        figure("permutation", "", shuffled, "The model relies most on {}"),
        figure("native_importance", native[0], native[1] + warning, "By its own account, {} leads"),
        figure(
            "shap",
            f"Mean absolute {shap_title(outcome, scale)}",
            "SHAP: how far each {noun} moves a prediction from the average, up or down.",
            "{} moves predictions most",
        ),
        figure(
            "permutation_groups",
            "",
            "Near-duplicates hide each other, so here each group is shuffled as one.",
            "Of the near-duplicates, the {} matters most",
        ),
        figure("loco", "", refitted, "{} is the hardest to replace"),
        figure(
            "loco_groups",
            "",
            "Each group of near-duplicates is left out as one, and the model trained again.",
            "Of the near-duplicates, the {} is the hardest to replace",
        ),
    ]
    shown = list(filter(None, figures))
    none = Text("This kind of model has no importance of its own.", "note") if own == "none" and shown else None
    return [*(pair(*shown[i : i + 2]) for i in range(0, len(shown), 2)), none]


def beeswarm(report: Report, outcome: Variable, model: str) -> Figure | None:
    about = {"outcome": outcome.name, "model": model}
    top = [row for row in importance(report, "shap", outcome, model).largest(MOST_ROWS) if row.estimate]
    dots = {
        row.feature: rows
        for row in top
        if (rows := report.rows("shap_dependence", **about, feature=row.feature).estimated)
    }
    if not dots:
        return None
    labels = [report.label(name) for name in dots]
    cloud: dict[str, Any] = {
        "x": np.concatenate([rows["estimate"] for rows in dots.values()]),
        "y": np.concatenate([i + jitter(len(rows)) for i, rows in enumerate(dots.values())]),
        "shade": np.concatenate([_shades(report, name, rows) for name, rows in dots.items()]),
        "tip": [
            f"{row.level if row.x is None else formats.number(row.x)}: {formats.number(row.estimate, 2)}"
            for rows in dots.values()
            for row in rows
        ],
    }
    axis = shap_title(outcome, top[0].metric)
    cells: list[list[str | Cell]] = [
        [
            Cell(report.label(name), report.href(name)),
            *formats.column(np.quantile(rows["estimate"], [0, 0.5, 1]).tolist()),
        ]
        for name, rows in dots.items()
    ]
    return Figure(
        f"How each {report.noun} pushes predicted {words(outcome).predicted.name} down (left) or up (right)",
        ranking(labels, [], axis, reference=0, cloud=cloud, cloud_key=("Low, or no", "High, or yes")),
        "Each dot is a group of similar rows. Orange dots on the right mean that high values raise the prediction. "
        "Faint grey dots are categories, or not measured.",
        Table([report.noun.capitalize(), "Lowest", "Median", "Highest"], cells),
        "shap_dependence",
    )


def _shades(report: Report, feature: str, dots: Rows) -> np.ndarray:
    """A yes/no feature's "no" is low and its "yes" high. Other levels have no order."""
    if not report.features[feature].binary:
        return dots["position"]
    ends = {"0": 0.0, "no": 0.0, "false": 0.0, "1": 1.0, "yes": 1.0, "true": 1.0}
    return np.array([ends.get(str(level).casefold(), np.nan) for level in dots["level"]])
