"""What a reviewer would ask of a regression: enough events, separate terms, proportional hazards, lost rows."""

from __future__ import annotations

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.findings.cautions import data_cautions
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.population import counted_as
from reportgen.site.findings.verdicts import INFLATED, LOST_SHARE, PER_PARAMETER, is_clear
from reportgen.site.question.fits import Fit, exposure_of, p_text, regressions
from reportgen.site.wording import marked, words


def question_cautions(report: Report, outcome: Variable) -> list[Finding]:
    """Those that bear on the answer."""
    fits = regressions(report, outcome)
    cautions = (check(fit) for fit in fits for check in (_leak, _sparse, _collinear, _not_proportional, _lost))
    return [*data_cautions(report), *filter(None, cautions)]


def checks_text(fit: Fit) -> str:
    """The figures behind the cautions, whether or not they gave one."""
    (count, noun), complete = _information(fit), fit.complete
    inflations = [row.estimate for row in complete.rows("tests", metric="inflation").estimated]
    hazard_tests = [row for row in complete.rows("tests", metric="proportional_hazards") if row.p_value is not None]
    least = min(hazard_tests, key=lambda row: row.p_value, default=None)
    parameters = formats.counted(fit.whole.parameters or 0, "parameter")
    parts = [
        count and f"{marked(fit.whole, formats.count(count))} {noun} for {parameters}",
        inflations and f"the largest variance inflation factor is {formats.fixed(max(inflations), 1)}",
        least
        and f"of the tests of proportional hazards, {fit.report.label(least.feature)} has the smallest p-value "
        f"({p_text(least, 'p')})",
    ]
    return f"Checks: {'; '.join(str(part) for part in parts if part)}." if any(parts) else ""


def _where(fit: Fit) -> str:
    return f"the regression “{fit.model}”" if len(regressions(fit.report, fit.outcome)) > 1 else "the regression"


def _information(fit: Fit) -> tuple[float | None, str]:
    whole, people = fit.whole, counted_as(fit.report)
    if whole.events is None or whole.n is None:
        return whole.n, people
    totals = fit.report.totals(fit.outcome)
    if words(fit.outcome).two_groups and totals.n == totals.rows and whole.n < 2 * whole.events:
        return whole.n - whole.events, f"{people} without the event"
    return whole.events, "events"


def _leak(fit: Fit) -> Finding | None:
    leaks = set(fit.report.rows("leaks", outcome=fit.outcome.name)["feature"])
    if not (names := [term.label for term in fit.terms if term.name in leaks]):
        return None
    return Finding(
        f"In {_where(fit)}, {formats.listed(names)} alone can predict {fit.outcome.label} almost perfectly.",
        "A term like that is usually another measure of the outcome, or known only after it. If so, every figure of "
        "the regression misleads.",
    )


def _sparse(fit: Fit) -> Finding | None:
    (count, noun), parameters = _information(fit), fit.whole.parameters
    if not count or count >= PER_PARAMETER * parameters:
        return None
    return Finding(
        f"{formats.capital(_where(fit))} has only {marked(fit.whole, formats.count(count))} {noun} for "
        f"{formats.counted(parameters, 'parameter')}.",
        f"With fewer than {PER_PARAMETER} for each, estimates are unsteady, and ratios tend to be too far from 1."
        if words(fit.outcome).ratio
        else f"With fewer than {PER_PARAMETER} for each, estimates are unsteady.",
        advice="Remove terms or splines, or group levels.",
    )


def _collinear(fit: Fit) -> Finding | None:
    rows = [row for row in fit.complete.rows("tests", metric="inflation").estimated if row.estimate >= INFLATED]
    if not rows:
        return None
    largest = formats.fixed(max(row.estimate for row in rows), 1)
    return Finding(
        f"In {_where(fit)}, {formats.listed([fit.report.label(row.feature) for row in rows])} can nearly be told from "
        "the other terms.",
        f"Such terms are nearly collinear (variance inflation up to {largest}), "
        "so their separate figures are unsure, and may take the wrong sign.",
        advice="Keep one of each set that measures the same thing.",
    )


def _not_proportional(fit: Fit) -> Finding | None:
    exposure = exposure_of(fit.report)
    rows = [
        row
        for row in fit.complete.rows("tests", metric="proportional_hazards")
        if is_clear(row.p_value, second_look=exposure is None or row.feature != exposure.name)
    ]
    if not rows:
        return None
    names = formats.listed([f"{fit.report.label(row.feature)} ({p_text(row, 'p')})" for row in rows])
    return Finding(
        f"In {_where(fit)}, the hazard ratio changes over time for {names}.",
        "Hazards are not proportional, so one ratio is an average over follow-up.",
    )


def _lost(fit: Fit) -> Finding | None:
    used, everyone = fit.whole.n, fit.report.totals(fit.outcome).n
    if not (used and everyone) or used > (1 - LOST_SHARE) * everyone:
        return None
    return Finding(
        f"{formats.capital(_where(fit))} leaves out the {formats.percent(1 - used / everyone)} who lack a term.",
        "If they differ from the rest, its figures may be biased.",
        advice="impute = 20 under [[regressions]] would use them too.",
    )
