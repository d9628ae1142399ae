"""Which pairs of features act together in one model, and how."""

from __future__ import annotations

from typing import Any

from reportgen.results.report import Report, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table, Text
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.charts.surface import surface
from reportgen.site.panels import Blocks, pair
from reportgen.site.wording import column_texts, words


def interaction_figures(report: Report, outcome: Variable, model: str) -> Blocks:
    about = {"outcome": outcome.name, "model": model}
    every = report.rows("interactions", **about).estimated
    top = [row for row in every.largest(8, "strength") if row.estimate >= 0.01]
    if not top:
        return [Text(f"In this model the leading {report.noun}s’ effects simply add up.") if every else None]
    labels = [f"{report.label(row.feature)} × {report.label(row.other)}" for row in top]
    texts = [formats.fixed(row.estimate, 2) for row in top]
    marks = [Mark(i, row.estimate, start=0, tip=f"{labels[i]}\nH = {texts[i]}") for i, row in enumerate(top)]
    strong = max(row.estimate for row in top) >= 0.2
    pairs = Figure(
        f"{labels[0]} is the largest interaction" if strong else f"The leading {report.noun}s interact little",
        ranking(labels, marks, "Interaction (Friedman’s H)", domain=[0, max(1.0, *(row.estimate for row in top))]),
        f"H is 0 where two {report.noun}s’ effects simply add up, and 1 where they act only together. "
        "Pairs are in order of how much their interaction moves predictions.",
        Table(["Pair", "H"], list(zip(labels, texts, strict=True))),
        "interactions",
    )
    return [pair(pairs, _surface(report, outcome, report.rows("interactions_surface", **about).estimated))]


def _surface(report: Report, outcome: Variable, rows: Rows) -> Figure | None:
    first = rows.first
    rows = rows.where((rows["feature"] == first.feature) & (rows["other"] == first.other))
    if not rows:
        return None

    def axis(values: str, levels: str, rising: bool) -> tuple[list[str], list[int]]:
        numeric = first.get(values) is not None
        given = rows[values if numeric else levels].tolist()
        distinct: list[Any] = sorted(set(given), reverse=not rising) if numeric else list(dict.fromkeys(given))
        return formats.numbers(distinct) if numeric else distinct, [distinct.index(value) for value in given]

    (x_labels, x), (y_labels, y) = axis("x", "level", True), axis("y", "other_level", False)
    values, predicted = rows["estimate"].tolist(), words(outcome).predicted
    texts = column_texts(predicted, values)
    cells = [[x_labels[i], y_labels[j], text] for i, j, text in zip(x, y, texts, strict=True)]
    across, down, title = report.features[first.feature], report.features[first.other], f"Predicted {predicted.name}"
    data = {"x": x, "y": y, "value": values, "tip": [f"{a}, {b}: {text}" for a, b, text in cells]}
    return Figure(
        f"{title} by {across.label} and {down.label}",
        surface(x_labels, y_labels, data, across.title, down.title, title, percent=predicted.percent),
        "The average prediction if everyone had both values. Some combinations may be rare in the data.",
        Table([across.title, down.title, title], cells),
        "interactions_surface",
    )
