"""The pages of a study that is pooled across sites."""

from __future__ import annotations

from dataclasses import replace

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.authored import byline
from reportgen.site.blocks import Facts, Findings, Page, Section, Table, Text
from reportgen.site.drawing import Outline
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.overview import NOT_CAUSE, ODDS_RATIO
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.pooled.effects import feature_pages, features_page, pooled_forest
from reportgen.site.pooled.findings import HETEROGENEITY, cautions, comparisons, findings
from reportgen.site.pooled.sites import agreement_page, performance_page
from reportgen.site.shared.methods_page import methods_page


def outline(report: Report) -> Outline:
    ranked = [each.feature.name for outcome in report.outcomes.values() for each in comparisons(report, outcome)]
    report.paged = set(list(dict.fromkeys(ranked))[: report.most_pages])
    methods = methods_page(report)
    main = [
        ("Overview", _overview(report)),
        ("Features", features_page(report)),
        ("Performance", performance_page(report)),
        ("Agreement", agreement_page(report)),
        ("Methods", replace(methods, sections=[each for each in methods.sections if each.title != "Study file"])),
    ]
    return Outline(main, feature_pages(report))


def _overview(report: Report) -> Page:
    def opening(outcome: Variable) -> Blocks:
        found = [*cautions(report, outcome), *(Finding("", notice) for notice in report.about.notices)]
        return [_facts(report, outcome), Findings(found, "cautions", "Read with care")]

    def main_findings(outcome: Variable) -> Blocks:
        terms = formats.sentences(NOT_CAUSE, outcome.binary and ODDS_RATIO, HETEROGENEITY)
        found = findings(report, outcome)
        return [Findings(found), Text(terms, "note") if found else None]

    sections = [
        Section("", per_outcome(report, opening)),
        Section("Main findings", per_outcome(report, main_findings)),
        Section("Each feature, pooled", per_outcome(report, lambda outcome: [pooled_forest(report, outcome)])),
        Section("The sites", per_outcome(report, lambda outcome: [_sites(report, outcome)])),
    ]
    return Page("index.html", report.title, sections, byline(report))


def _facts(report: Report, outcome: Variable) -> Facts:
    row = report.rows("outcomes", outcome=outcome.name).first
    pooled = {each.feature.name for each in comparisons(report, outcome) if each.pooled.coef is not None}
    events = f"{formats.count(row.events)} ({formats.percent(row.estimate, 1)})", outcome.label
    mean = outcome.with_unit(formats.number(row.estimate)), f"mean {outcome.label}"
    return Facts(
        [
            (formats.count(len(report.rows("sites", outcome=outcome.name))), "sites"),
            (formats.count(row.n), "people"),
            events if outcome.binary else mean,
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
            formats.count(row.n),
            f"{formats.count(row.events)} ({formats.percent(row.estimate)})"
            if outcome.binary
            else formats.number(row.estimate),
            f"{len(given.get(row.site, ())):,} of {len(report.features):,}",
            f"{row.release}, {row.date}",
        ]
        for row in report.rows("sites", outcome=outcome.name)
    ]
    columns = [
        "Site",
        "People",
        outcome.label if outcome.binary else f"Mean {outcome.title}",
        "Features given",
        "Release",
    ]
    return Table(columns, rows, note="The sites shared only their published results. No one’s own record left a site.")
