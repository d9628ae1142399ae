"""The sections with which a report of a stated question opens."""

from __future__ import annotations

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Block, Figure, Findings, Section, Text
from reportgen.site.figures.cumulative_risk import curves_by_group
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.overview import NOT_CAUSE
from reportgen.site.findings.population import who_was_studied
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.question.absolute import absolute_table
from reportgen.site.question.answer import answer
from reportgen.site.question.checks import checks_text
from reportgen.site.question.fits import exposure_of, regressions
from reportgen.site.question.flow import question_flow
from reportgen.site.question.forest import side_by_side
from reportgen.site.question.regression_table import regression_table
from reportgen.site.question.splines import spline_figure
from reportgen.site.question.subgroups import subgroup_figure
from reportgen.site.question.table_one import table_one
from reportgen.site.wording import ROUNDED, words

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
        return (
            [Text(who_was_studied(report, outcome)), question_flow(fits[0]), table_one(report, outcome)] if fits else []
        )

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
