"""The curve of a regression's spline."""

from __future__ import annotations

import numpy as np

from reportgen.results.report import Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table
from reportgen.site.charts.axes import spaced, span
from reportgen.site.charts.chart import Columns
from reportgen.site.charts.curve import curve
from reportgen.site.figures.feature_axis import feature_axis
from reportgen.site.findings.verdicts import is_clear
from reportgen.site.question.fits import (
    Fit,
    effect_heading,
    p_text,
)
from reportgen.site.wording import effect_title, words

FLARED = 5


def spline_figure(fit: Fit, term: Variable) -> Figure | None:
    points = fit.rows("curves", feature=term.name).estimated
    if len(points) < 2:
        return None
    said, axis, x = words(fit.outcome), feature_axis(fit.report, fit.outcome, term), points["x"]
    median, rows = term.with_unit(formats.number(points.first.median_x)), [Row(row | {"step": None}) for row in points]
    places = [term.with_unit(text) for text in formats.numbers(x.tolist())]
    y, low, high = points["estimate"], points["ci_low"], points["ci_high"]
    data: dict[str, Columns] = {
        "curve": {"x": x, "y": y, "tip": [f"{at}\n{fit.text(row)}" for at, row in zip(places, rows, strict=True)]},
        "band": {"x": x, "low": low, "high": high},
        "guide": {"x": x[[0, -1]], "y": [float(said.no_effect)] * 2, "line": [0]},
        "strip": axis.strip,
    }
    # A band that flares at one end must not flatten the curve.
    widths = np.log(high / low) if said.ratio else high - low
    limits = np.array([low, high])[:, widths <= FLARED * np.nanmedian(widths)]
    log = fit.report.settings(term.name).get("scale") == "log" and x[0] > 0  # else a linear term would look bent
    chart = curve(
        data,
        f"{term.title}, log scale" if log else term.title,
        effect_title(fit.outcome, f"against {median}"),
        log=log,
        log_y=said.ratio,
        x_domain=span(x, log=log, pad=0.02, cross_zero=True),
        y_domain=span(y, limits, [said.no_effect], log=said.ratio, cross_zero=True),
    )
    whole, bend = fit.test(term, "whole"), fit.test(term, "curvature")
    shape = "is not linear" if is_clear(bend.p_value) else "could be linear"
    title = f"The association of {term.label} with {fit.outcome.label} {shape}"
    if not is_clear(whole.p_value) or bend.p_value is None:
        title = f"{fit.outcome.label} across {term.label}"
    guide = formats.sentences(
        f"The {fit.adjective} {said.effect.lower()} against the median, {median}, with its 95% band"
        + (f", in “{fit.model}”" if len(fit.report.study.get("regressions", [])) > 1 else "")
        + (", after imputation." if fit.imputed else "."),
        whole.p_value is not None and f"Test of any association: {p_text(whole, 'p')}.",
        bend.p_value is not None and f"Test against a linear term: {p_text(bend, 'p')}.",
        bool(axis.strip) and "The bars beneath show where the values lie.",
    )
    texts = [[places[i], fit.text(rows[i])] for i in spaced(len(rows), 12).tolist()]
    return Figure(title, chart, guide, Table([term.label, effect_heading(fit.outcome)], texts), "regressions_curves")
