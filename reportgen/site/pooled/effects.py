"""A pooled study's forest plots, its table of features, and each feature's page."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Findings, Page, Section, Table, Text
from reportgen.site.charts.ranking import Mark
from reportgen.site.figures.forest import MOST_ROWS
from reportgen.site.figures.intervals import effect_chart, effect_domain
from reportgen.site.findings.effects import Q_VALUE, adjusted_for, contrast, per_step
from reportgen.site.findings.finding import Finding
from reportgen.site.panels import Blocks, feature_pages_of, per_outcome
from reportgen.site.pooled.findings import HETEROGENEITY, Comparison, comparisons, finding, i2_text
from reportgen.site.wording import marked_count, words

MOST_PLOTS = 12
POOLED = "Pooled"
NEW_SITE = "At a new site"


def _right_of_line(outcome: Variable) -> str:
    return f"Right of the dashed line means higher {words(outcome).compared}; bars are 95% intervals."


def _mark(place: int, each: Comparison, row: Row, **look: Any) -> Mark:
    estimate, low, high = per_step(row, each.outcome, each.step)
    return Mark(place, estimate, low, high, summary=row.site is None, **look)


def pooled_forest(report: Report, outcome: Variable) -> Figure | None:
    every = [each for each in comparisons(report, outcome) if each.pooled.coef is not None]
    if not (shown := every[:MOST_ROWS]):
        return None
    marks, texts = [], []
    rows: list[list[Cell | str]] = []
    for i, each in enumerate(shown):
        text, link = each.text(each.pooled), report.href(each.feature.name)
        tip = f"{each.feature.label}, {each.contrast}\n{text}\n{each.sites_text} sites, I² {i2_text(each.pooled)}"
        marks.append(_mark(i, each, each.pooled, tip=tip, link=link))
        texts.append(f"{text}, {len(each.given)} sites, I² {i2_text(each.pooled)}")
        rows.append([Cell(each.feature.label, link), each.contrast, text, i2_text(each.pooled), each.sites_text])
    title = (
        f"{shown[0].feature.label} has the clearest association across the sites"
        if shown[0].clear
        else "No association is clear across the sites, given the number of features tested"
    )
    title += f" (the top {len(shown)} of {len(every):,} comparisons)" if len(shown) < len(every) else ""
    guide = f"Each diamond pools the sites. {_right_of_line(outcome)}"
    table = Table(["Feature", "Comparison", f"{words(outcome).effect} (95% CI)", "I²", "Sites"], rows, text=[1])
    chart = effect_chart(outcome, [f"{each.feature.label}, {each.contrast}" for each in shown], marks, texts=texts)
    return Figure(title, chart, guide, table, words(outcome).effects_table)


def features_page(report: Report) -> Page:
    def table(outcome: Variable) -> Blocks:
        rows: list[list[Cell | str]] = []
        anchored = set()
        for each in comparisons(report, outcome):
            name, pooled = each.feature.name, each.pooled
            anchor = None if name in anchored or outcome.name != report.first_outcome.name else f"f-{each.feature.slug}"
            anchored.add(name)
            rows.append(
                [
                    Cell(each.feature.label, report.href(name) if name in report.paged else None, anchor=anchor),
                    each.contrast,
                    Cell(each.text(pooled), sort=per_step(pooled, outcome, each.step)[0]),
                    Cell(formats.p_value(pooled.q_value), sort=pooled.q_value),
                    i2_text(pooled),
                    each.sites_text,
                    formats.listed([row.site for row in each.absent]),
                ]
            )
        effect = f"{words(outcome).effect} (95% CI)"
        columns = ["Feature", "Comparison", effect, "q-value", "I²", "Sites", "Not contributing"]
        caption = f"Each feature’s pooled association with {outcome.label}"
        return [Table(columns, rows, caption, f"{Q_VALUE} {HETEROGENEITY}", [1, 6], searchable=True)]

    intro = "Pooled across the sites, the clearest first."
    if report.paged and len(report.paged) < len(report.features):
        intro += f" The first {len(report.paged):,} features have a page each."
    return Page("features.html", "Features", [Section("", per_outcome(report, table), intro)])


def feature_pages(report: Report) -> list[Callable[[], Page]]:
    return feature_pages_of(report, report.features, lambda feature: _sections(report, feature))


@per_report
def _by_feature(report: Report, outcome: Variable, adjusted: bool) -> dict[str, list[Comparison]]:
    grouped: dict[str, list[Comparison]] = {}
    for each in comparisons(report, outcome, adjusted):
        grouped.setdefault(each.feature.name, []).append(each)
    return grouped


def _sections(report: Report, feature: Variable) -> list[Section]:
    def lead(outcome: Variable) -> Blocks:
        return [
            Text(finding(report, each).text, "lead")
            for each in _by_feature(report, outcome, False).get(feature.name, [])[:1]
        ]

    def plots(outcome: Variable, adjusted: bool) -> Blocks:
        levels = _by_feature(report, outcome, adjusted).get(feature.name, [])
        note = formats.sentences(
            adjusted and adjusted_for(report, outcome),
            HETEROGENEITY,
            len(levels) > MOST_PLOTS and "The other levels are in the table of features.",
        )
        return [*site_by_site(levels), Text(note, "note") if any(each.pooled.coef for each in levels) else None]

    return [
        Section("", per_outcome(report, lead)),
        Section("Site by site", per_outcome(report, lambda outcome: plots(outcome, False))),
        Section("Adjusted", per_outcome(report, lambda outcome: plots(outcome, True))),
    ]


def site_by_site(levels: list[Comparison], analysis: str = "") -> Blocks:
    """A forest plot for each of a feature's comparisons, on one axis, and the sites that each lacks."""
    drawn = [(each, _marks(each)) for each in levels[:MOST_PLOTS]]
    every = [mark for _, marks in drawn for mark in marks]
    return [block for each, marks in drawn for block in (_by_site(each, marks, every, analysis), _absent(each))]


def _lines(each: Comparison) -> list[tuple[str, Row]]:
    """A forest plot's rows, with their labels."""
    return [(row.site or POOLED, row) for row in each.shown] + [(NEW_SITE, each.prediction)] * bool(each.prediction)


def _marks(each: Comparison) -> list[Mark]:
    return [_mark(i, each, row, tip=f"{label}\n{each.text(row)}") for i, (label, row) in enumerate(_lines(each))]


def _by_site(each: Comparison, marks: list[Mark], all_marks: list[Mark], analysis: str) -> Figure | None:
    if not (lines := _lines(each)):
        return None
    said, texts = words(each.outcome), [each.text(row) for _, row in lines]
    rows = [
        [label, text, "" if label == NEW_SITE else marked_count(row), formats.percent(row.weight)]
        for (label, row), text in zip(lines, texts, strict=True)
    ]
    table = Table(["Site", f"{said.effect} {each.contrast} (95% CI)", "n", "Weight"], rows)
    pooled = each.pooled
    result = "could not be pooled" if pooled.coef is None else f"pooled {said.effect.lower()} {each.text(pooled)}"
    result += f", {analysis}" if analysis else ""
    labels, domain = [label for label, _ in lines], effect_domain(all_marks, said.ratio)
    chart = effect_chart(each.outcome, labels, marks, each.contrast, texts=texts, domain=domain)
    return Figure(f"{each.feature.label}, {each.contrast}: {result}", chart, _guide(each), table, said.effects_table)


def _guide(each: Comparison) -> str:
    pooled, sentences = each.pooled, [_right_of_line(each.outcome)]
    if pooled.coef is not None:
        scale = f" {contrast(pooled, each.feature)}" if pooled.level is None else ""
        variance = f"the variance of the coefficient{scale} between sites (τ²) is {formats.number(pooled.tau2, 2)}"
        sentences.append(f"The diamond is the random-effects estimate. I² is {i2_text(pooled)}, and {variance}.")
    if each.prediction:
        sentences.append(
            f"“{NEW_SITE}” is the 95% prediction interval: the range of the true effect across such sites."
        )
    if any(row.status == "rounded" for row in each.given):
        sentences.append("≈ marks a figure that the site rounded to protect a few people.")
    if fragile := [row.site for row in each.given if row.fragile]:
        sentences.append(f"A few extreme values drive the estimate at {formats.listed(fragile)}.")
    return " ".join(sentences)


def _absent(each: Comparison) -> Findings:
    by_reason: dict[str, list[str]] = {}
    for row in each.absent:
        by_reason.setdefault(row.note, []).append(row.site)
    level = "" if each.given or each.pooled.level is None else f" to {each.contrast}"
    items = [
        Finding(f"{formats.listed(sites, len(sites))} did not contribute{level}.", why)
        for why, sites in by_reason.items()
    ]
    return Findings(items, "plain")
