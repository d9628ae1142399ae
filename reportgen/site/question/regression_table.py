"""One regression for a paper: crude beside adjusted."""

from __future__ import annotations

from collections.abc import Iterator

from reportgen.outcomes import kind_named
from reportgen.results.report import Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table, stacked
from reportgen.site.question.fits import NOT_ESTIMABLE, Fit, effect_heading, group_name, p_text
from reportgen.site.wording import ROUNDED, WITHHELD, count_text, words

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
    exact = everyone.status == crude.status == "exact"
    least_gap = 1 if exact else fits[0].report.about.min_cell  # a smaller one may be rounding
    fewer = crude.n and everyone.n and everyone.n - crude.n >= least_gap
    measured = f"known for {count_text(crude)}" if fewer else None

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
    if not spline:
        reference = next(iter(by_comparison.values())).reference
        yield [Cell(group_name(term, reference), indent=True), *["Reference", ""] * len(fits)]
    for compared, row in by_comparison.items():
        yield [Cell(compared if spline else group_name(term, row.level), indent=True), *figures(compared)]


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
        and "Crude figures take each term alone, on all for whom it is known; adjusted ones allow for all the others.",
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
