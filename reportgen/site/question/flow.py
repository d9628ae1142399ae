"""The cohort's flow, on from the rows that were kept to those of the first regression."""

from __future__ import annotations

from reportgen.results.report import Row
from reportgen.site import formats
from reportgen.site.blocks import Figure, Table
from reportgen.site.charts.flow import Box
from reportgen.site.figures.cohort_flow import cohort_flow
from reportgen.site.findings.population import counted_as
from reportgen.site.question.fits import Fit, exposure_of, group_name
from reportgen.site.wording import count_text

MOST_BRANCHES = 4


def question_flow(fit: Fit) -> Figure | Table:
    report, outcome, people = fit.report, fit.outcome, counted_as(fit.report)
    totals, whole, kept = report.totals(outcome), fit.whole, list(report.rows("rows"))[-1]
    if whole.n is None or totals.n is None:
        return cohort_flow(report)

    def leaving(before: Row, after: Row, count: float, reason: str) -> list[Box]:
        k, exact = report.about.min_cell, before.status == after.status == "exact"
        if count < (1 if exact else k):  # between rounded counts, a small difference may be the rounding's
            return []
        text = f"Fewer than {k}" if count < k else "≈" * (not exact) + formats.count(count)
        return [Box(f"{text} excluded", reason, leaves=True)]

    boxes = leaving(kept, totals, (kept.n or 0) - totals.rows, f"No value for {outcome.label}")
    boxes += leaving(totals, whole, totals.n - whole.n, "No value for a term of the regression")
    complete = fit.complete.whole
    text = "in the regression" + (
        "" if whole.events is None else f", with {count_text(whole, 'events')} {fit.events_noun}"
    )
    text += f"; {count_text(complete)} had every term, and the rest were imputed" * bool(fit.imputed and complete.n)
    return cohort_flow(report, [*boxes, Box(f"{count_text(whole)} {people}", text)], _branches(fit))


def _branches(fit: Fit) -> list[Box]:
    """The exposure's groups, where they hold just the regression's people."""
    exposure = exposure_of(fit.report)
    groups = list(fit.report.rows("summary_by_exposure_groups", outcome=fit.outcome.name))
    if exposure is None or len(groups) > MOST_BRANCHES or any(row.n is None for row in groups):
        return []
    slack = fit.report.about.min_cell * any(row.status != "exact" for row in (*groups, fit.whole))
    if abs(sum(row.n for row in groups) - fit.whole.n) > slack:
        return []
    return [Box(count_text(row), f"{exposure.label}: {group_name(exposure, row.group)}") for row in groups]
