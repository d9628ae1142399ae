"""The sections with which a report of a stated question opens."""

from __future__ import annotations

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Block, Figure, Findings, Section, Table, Text
from reportgen.site.charts.flow import Box
from reportgen.site.figures.cohort_flow import cohort_flow
from reportgen.site.figures.cumulative_risk import curves_by_group
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.overview import NOT_CAUSE
from reportgen.site.findings.population import counted_as, who_was_studied
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.question.absolute import absolute_table
from reportgen.site.question.answer import answer
from reportgen.site.question.checks import checks_text
from reportgen.site.question.fits import ROUNDED, Fit, exposure_of, regressions
from reportgen.site.question.forest import side_by_side
from reportgen.site.question.regression_table import regression_table, spline_figure
from reportgen.site.question.subgroups import subgroup_figure
from reportgen.site.question.table_one import table_one
from reportgen.site.wording import marked, words

NOT_EFFECTS = (
    "The other terms are there to adjust for. Their figures are not their own causal effects, since each would need "
    "its own choice of adjusters."
)
NO_EFFECTS = "No term’s figure is its causal effect: each would need its own choice of adjusters."


def question_sections(report: Report) -> list[Section]:
    exposure = exposure_of(report)

    def in_words(outcome: Variable) -> Blocks:
        findings = answer(report, outcome)
        rounded = any("≈" in finding.text for finding in findings)
        note = formats.sentences(NOT_CAUSE, words(outcome).effect_caveat, rounded and ROUNDED)
        return [Findings(findings), Text(note, "note")] if findings else []

    def who(outcome: Variable) -> Blocks:
        fits = regressions(report, outcome)
        return [Text(who_was_studied(report, outcome)), _flow(fits[0]), table_one(report, outcome)] if fits else []

    def by_exposure(outcome: Variable) -> Blocks:
        if not (exposure and (fits := regressions(report, outcome))):
            return []
        curves = curves_by_group(report, evidence(report, outcome)[exposure.name])
        figures = [block for block in curves if isinstance(block, Figure)]
        return [absolute_table(fits[0], exposure), *figures, side_by_side(fits, exposure)]

    def fitted(outcome: Variable) -> Blocks:
        blocks: list[Block | None] = []
        for fit in regressions(report, outcome):
            blocks += [regression_table(fit), Text(checks_text(fit), "note")]
            blocks += [spline_figure(fit, term) for term in fit.terms]
        return blocks

    def within(outcome: Variable) -> Blocks:
        fits = regressions(report, outcome)
        return [subgroup_figure(fits[0], exposure)] if exposure and fits else []

    adjusted = any(report.rows("regressions_fits")["adjusted"])
    return [
        Section("The answer", per_outcome(report, in_words)),
        Section("Who was studied", per_outcome(report, who)),
        Section("The outcome by exposure", per_outcome(report, by_exposure)),
        Section("Regression", per_outcome(report, fitted), (NOT_EFFECTS if exposure else NO_EFFECTS) * adjusted),
        Section("Subgroups", per_outcome(report, within)),
    ]


def _flow(fit: Fit) -> Figure | Table:
    """On from the rows that were kept, to those of the first regression."""
    report, outcome = fit.report, fit.outcome
    totals, whole, kept = report.totals(outcome), fit.whole, list(report.rows("rows"))[-1]
    if whole.n is None or totals.n is None:
        return cohort_flow(report)
    people, boxes = counted_as(report), []

    def leaving(count: float, exact: bool, reason: str) -> Box:
        k = report.about.min_cell
        text = f"Fewer than {k}" if count < k and exact else "About " * (not exact) + formats.count(count)
        return Box(f"{text} excluded", reason, leaves=True)

    if kept.n is not None and (lacking := kept.n - totals.rows) > 0:
        boxes.append(leaving(lacking, kept.status == totals.status == "exact", f"No value for {outcome.label}"))
    groups = list(report.rows("summary_by_exposure_groups", outcome=outcome.name))
    by_group = "; ".join(f"{row.group}: {marked(row, formats.count(row.n))}" for row in groups if row.n is not None)
    by_group = by_group if len(groups) <= 6 else ""
    if (lacking := totals.n - whole.n) > 0:
        if boxes or by_group:
            boxes.append(
                Box(f"{marked(totals, formats.count(totals.n))} {people}", formats.sentences("described.", by_group))
            )
        boxes.append(
            leaving(lacking, totals.status == whole.status == "exact", "No value for a term of the regression")
        )
        by_group = ""
    complete = fit.complete.whole
    text = formats.sentences(
        "in the regression"
        + ("." if whole.events is None else f", with {marked(whole, formats.count(whole.events))} events."),
        fit.imputed and complete.n is not None and f"{marked(complete, formats.count(complete.n))} had every term.",
        by_group,
    )
    return cohort_flow(report, [*boxes, Box(f"{marked(whole, formats.count(whole.n))} {people}", text)])
