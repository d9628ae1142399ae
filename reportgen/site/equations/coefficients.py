"""A linear model's signed coefficients, and an additive model's curves."""

from __future__ import annotations

import numpy as np

from reportgen.results.equation import INTERCEPT
from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, Text
from reportgen.site.charts.axes import span
from reportgen.site.charts.curve import curve
from reportgen.site.figures.feature_axis import feature_axis
from reportgen.site.panels import Blocks, pair
from reportgen.site.wording import WITHHELD, estimate_text, marked, words

MOST_CURVES, MOST_ROWS = 24, 300
SCALES = {"logit": "log-odds", "cloglog": "log hazard ratio", "log": "log rate ratio"}


def coefficients(report: Report, outcome: Variable, model: str) -> Blocks:
    about = {"outcome": outcome.name, "model": model}
    link = report.rows("coefficients_size", **about).first.link
    scale = SCALES.get(link, words(outcome).predicted.title)
    rows = list(report.rows("coefficients", **about))
    note = formats.sentences(
        f"On the scale of {scale}, with the model’s other features held fixed. A positive coefficient raises the "
        "prediction. They are not causal effects.",
        "Brackets hold 95% intervals."
        if any(row.ci_low is not None for row in rows)
        else "They come from a penalised fit, which has no honest intervals.",
        len(rows) > MOST_ROWS and f"These are the first {MOST_ROWS} of {len(rows):,}; the download has them all.",
    )
    cells = [_cells(report, row) for row in rows[:MOST_ROWS]]
    caption = f"Coefficients of {report.model_label(model)}"
    table = Table(["Feature", "Term", "Coefficient"], cells, caption, note, text=[1], searchable=len(rows) > 30)
    return [*_curves(report, outcome, model, scale), table]


def _cells(report: Report, row: Row) -> list[str | Cell]:
    text = WITHHELD if row.status == "withheld" else estimate_text(row)
    value = Cell(marked(row, text), sort=row.estimate)
    if row.feature == INTERCEPT:
        return ["Intercept", "", value]
    feature = report.features[row.feature]
    if row.unmeasured:
        term = f"not recorded, against the {'median' if feature.kind == 'number' else 'reference'}"
    else:
        term = f"per {feature.with_unit('1')}" if row.level is None else f"{row.level}, against {row.reference}"
    return [Cell(feature.label, report.href(feature.name)), term, value]


def _curves(report: Report, outcome: Variable, model: str, scale: str) -> Blocks:
    about = {"outcome": outcome.name, "model": model}
    every = report.rows("coefficients_curves", **about).estimated
    by_name = {
        name: report.rows("coefficients_curves", **about, feature=name) for name in dict.fromkeys(every["feature"])
    }
    names = sorted(by_name, key=lambda name: by_name[name]["estimate"].min() - by_name[name]["estimate"].max())
    if not names:
        return []
    domain = span(every["estimate"], [0])
    figures = [
        _curve(report, outcome, report.features[name], by_name[name], scale, domain) for name in names[:MOST_CURVES]
    ]
    guide = formats.sentences(
        "The model adds up one curve for each number, and the coefficients below. Each curve is 0 at the median, and "
        "all share one axis. The bars beneath show where the people are.",
        len(names) > MOST_CURVES and f"These are the {MOST_CURVES} of {len(names)} that vary most.",
    )
    return [Text(guide, "note"), pair(*figures)]


def _curve(report: Report, outcome: Variable, feature: Variable, rows: Rows, scale: str, domain: list[float]) -> Figure:
    axis = feature_axis(report, outcome, feature)
    xs, ys = formats.numbers(rows["x"].tolist()), formats.column(rows["estimate"].tolist())
    # The model is straight in x, which a log axis would bend.
    x = np.unique([*rows["x"], *np.geomspace(rows["x"][0], rows["x"][-1], 40)]) if axis.log else rows["x"]
    y = np.interp(x, rows["x"], rows["estimate"])
    tips = [f"{feature.label} {formats.number(at)}: {formats.number(points)}" for at, points in zip(x, y, strict=True)]
    data = {"curve": {"x": x, "y": y, "tip": tips}, "strip": axis.strip}
    chart = curve(data, y_title=formats.capital(scale), y_domain=domain, height=200, **axis.settings)
    table = Table([feature.title, formats.capital(scale)], list(zip(xs, ys, strict=True)))
    return Figure(f"The curve of {feature.label}", chart, "", table, "coefficients_curves")
