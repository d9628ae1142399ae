"""One regression for a paper: crude beside adjusted, the curves of its splines, and its checks in words."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from reportgen.outcomes import kind_named
from reportgen.results.report import Row, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.axes import spaced, span
from reportgen.site.charts.chart import Columns
from reportgen.site.charts.curve import curve
from reportgen.site.figures.feature_axis import feature_axis
from reportgen.site.findings.verdicts import is_clear
from reportgen.site.question.fits import (
    NOT_ESTIMABLE,
    ROUNDED,
    WITHHELD,
    Fit,
    count_text,
    effect_heading,
    level_text,
    p_text,
)
from reportgen.site.wording import effect_title, words

FLARED = 5
FIRTH = "Firth’s penalised fit, with profile limits, is used where a term parts the outcomes completely."


def regression_table(fit: Fit) -> Table:
    fits = list(dict.fromkeys([fit.crude, *fit.versions]))
    rows = [row for term in fit.terms for row in _term_rows(fits, term)]
    if len(fits) > 2:  # an estimate over its interval, so that three fits stand side by side
        rows = [[row[0], *(stacked(text) if " (" in text else text for text in map(str, row[1:]))] for row in rows]
    spans = [("", 1), *((_heading(fit, each), 2) for each in fits)]
    columns = ["Term", *[effect_heading(fit.outcome), "p"] * len(fits)]
    caption = f"Crude{' and adjusted' * fit.adjusted} {words(fit.outcome).effect.lower()}s for {fit.outcome.label}"
    caption += f" (“{fit.model}”)" if len(fit.report.study.get("regressions", [])) > 1 else ""
    return Table(columns, rows, caption, _note(fit, fits, "≈" in str([rows, spans])), groups=spans)


def _heading(fit: Fit, own: Fit) -> str:
    name = formats.capital(own.adjective) + f", {own.basis.lower()}" * (fit.imputed and own in fit.versions)
    return f"{name} ({own.size()})" if own.size() else name


def _term_rows(fits: list[Fit], term: Variable) -> Iterator[list[str | Cell]]:
    link, effects = fits[0].report.href(term.name), [fit.effects(term) for fit in fits]
    by_comparison = {compared: row for own in effects for compared, row in own.items() if compared}
    spline = any(fit.rows(feature=term.name).first.spline for fit in fits)

    crude, everyone = fits[0].rows(feature=term.name).first, fits[0].report.totals(fits[0].outcome)
    fewer = (
        crude.n
        and everyone.n
        and everyone.n - crude.n >= (1 if everyone.status == "exact" else fits[0].report.about.min_cell)
    )
    measured = f"{count_text(crude)} have it" if fewer else None

    def figures(compared: str) -> list[str]:
        texts = []
        for fit, own in zip(fits, effects, strict=True):
            row = own.get(compared) or fit.rows(feature=term.name, level=None).first
            failed = not row and fit.whole.status == "exact" and fit.whole.note
            texts += [NOT_ESTIMABLE if failed else fit.text(row), "" if spline else p_text(row)]
        return texts

    if not by_comparison:
        yield [Cell(term.label, link), *[WITHHELD, ""] * len(fits)]
        return
    if term.kind == "number" and not spline:
        stepped = (text for own in effects for text, row in own.items() if row.step)
        compared = next(stepped, next(iter(by_comparison)))
        yield [Cell(f"{term.label}, {compared}", link, note=measured), *figures(compared)]
        return
    tested = spline or len(by_comparison) > 1
    tests = [text for fit in fits for text in ("", p_text(fit.test(term, "whole")) if tested else "")]
    yield [Cell(f"{term.label} (spline)" if spline else term.label, link, note=measured), *tests]
    levels = [next(iter(by_comparison.values())).reference, *(str(row.get("level")) for row in by_comparison.values())]
    if not spline:
        yield [Cell(level_text(term, levels[0], levels), indent=True), *["Reference", ""] * len(fits)]
    for compared, row in by_comparison.items():
        yield [Cell(compared if spline else level_text(term, row.level, levels), indent=True), *figures(compared)]


def _note(fit: Fit, fits: list[Fit], rounded: bool) -> str:
    rows = [row for each in fits for row in each.rows()]
    tests = [name for each in fits for name in each.rows("tests", metric="whole")["test"] if name]
    notes = dict.fromkeys(
        f"{fit.report.label(row.feature)}: {row.note}"
        for row in rows
        if row.status == "exact" and row.note and not row.fragile
    )
    fragile = list(dict.fromkeys(fit.report.label(row.feature) for row in rows if row.fragile))
    named = formats.listed(list(dict.fromkeys(tests)), joint="or")
    regression = formats.capital(kind_named(fit.outcome.kind).regression)
    return formats.sentences(
        f"{regression}{', weighted' if fit.report.weights else ''}.",
        "cluster" in fit.report.study.get("data", {}) and "Intervals allow for clusters.",
        fit.adjusted
        and "Crude figures take each term alone, on all who have it; adjusted ones allow for all the others.",
        fit.imputed and f"Imputed figures combine {formats.count(fit.whole.imputations)} imputations.",
        tests and f"A p-value beside a term’s name tests it as a whole ({named} test).",
        any(row.spline for row in rows) and "A spline’s rows compare its quartiles with its median.",
        any(row.fit == "firth" for row in rows) and FIRTH,
        *(each.whole.note for each in fit.versions if each.whole.status == "exact"),
        *notes,
        fragile and f"A few extreme values drive the crude figure for {formats.listed(fragile, 8)}.",
        rounded and ROUNDED,
        "CI is confidence interval.",
    )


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
