"""The pages of a study that is pooled across sites."""

from __future__ import annotations

from dataclasses import replace

from reportgen.results.report import Report, Row, Variable
from reportgen.results.times import duration_text
from reportgen.site import formats
from reportgen.site.authored import byline
from reportgen.site.blocks import Facts, Findings, Page, Section, Table, Text
from reportgen.site.drawing import Outline
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.overview import NOT_CAUSE
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.pooled.effects import feature_pages, features_page, pooled_forest
from reportgen.site.pooled.findings import HETEROGENEITY, cautions, comparisons, findings
from reportgen.site.pooled.regressions import regression_sections
from reportgen.site.pooled.sites import agreement_page, performance_page
from reportgen.site.pooled.validation import validation_findings, validation_page
from reportgen.site.shared.methods_page import methods_page
from reportgen.site.wording import effect_meaning, marked, marked_count, summary_title, value_text, words


def outline(report: Report) -> Outline:
    for name, outcome in report.outcomes.items():
        if not outcome.horizon and report.rows("sites", outcome=name).first.horizon is not None:
            report.outcomes[name] = replace(outcome, horizon="each site’s own horizon")
    ranked = [each.feature.name for outcome in report.outcomes.values() for each in comparisons(report, outcome)]
    report.paged = set(list(dict.fromkeys(ranked))[: report.most_pages])
    main = [
        ("Overview", _overview(report)),
        ("Validation", validation_page(report)),
        ("Features", features_page(report)),
        ("Performance", performance_page(report)),
        ("Agreement", agreement_page(report)),
        ("Methods", methods_page(report)),
    ]
    return Outline(main, feature_pages(report))


def _overview(report: Report) -> Page:
    def opening(outcome: Variable) -> Blocks:
        items = [*cautions(report, outcome), *(Finding("", notice) for notice in report.about.notices)]
        return [_facts(report, outcome), Findings(items, "cautions", "Read with care")]

    def main_findings(outcome: Variable) -> Blocks:
        terms = formats.sentences(NOT_CAUSE, effect_meaning(outcome), HETEROGENEITY)
        items = findings(report, outcome)
        return [Findings(items), Text(terms, "note") if items else None]

    stated = regression_sections(report)
    exploration = [
        Section("Main findings", per_outcome(report, main_findings)),
        Section("Each feature, pooled", per_outcome(report, lambda outcome: [pooled_forest(report, outcome)])),
    ]
    if any(stated):
        exploration[0] = replace(exploration[0], title="Exploratory findings", intro="Each feature alone, unadjusted.")
        exploration = [replace(each, paper="supplement") for each in exploration]
    sections = [
        Section("", per_outcome(report, opening)),
        Section(
            "The published equation",
            per_outcome(report, lambda outcome: [Findings(validation_findings(report, outcome), "plain")]),
        ),
        *stated,
        *exploration,
        Section("The sites", per_outcome(report, lambda outcome: [_sites(report, outcome)]), paper="cohort"),
    ]
    return Page("index.html", report.title, sections, byline(report))


def _observed(outcome: Variable, totals: Row) -> str:
    value = value_text(words(outcome).observed, totals.estimate, 1)
    if totals.horizon is not None and (horizon := duration_text(totals.horizon, totals.unit)) != outcome.horizon:
        value += f" at {horizon}"
    return marked(totals, value if totals.events is None else f"{value} ({formats.counted(totals.events, 'event')})")


def _facts(report: Report, outcome: Variable) -> Facts:
    row = report.rows("outcomes", outcome=outcome.name).first
    pooled = {each.feature.name for each in comparisons(report, outcome) if each.pooled.coef is not None}
    return Facts(
        [
            (formats.count(len(report.rows("sites", outcome=outcome.name))), "sites"),
            (marked_count(row), "people"),
            *([(_observed(outcome, row), summary_title(outcome))] if row.estimate is not None else []),
            (formats.count(len(pooled)), "features pooled"),
        ]
    )


def _sites(report: Report, outcome: Variable) -> Table:
    given: dict[str, set[str]] = {}
    for each in comparisons(report, outcome):
        for row in each.given:
            given.setdefault(row.site, set()).add(each.feature.name)
    rows = [
        [
            row.site,
            marked_count(row),
            _observed(outcome, row),
            f"{len(given.get(row.site, ())):,} of {len(report.features):,}",
            f"{row.release}, {row.date}",
        ]
        for row in report.rows("sites", outcome=outcome.name)
    ]
    columns = ["Site", "People", summary_title(outcome), "Features given", "Release"]
    note = "The sites shared only their published results. No one’s own record left a site."
    return Table(columns, rows, "The people and the outcome at each site", note)
