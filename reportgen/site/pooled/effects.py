"""A pooled study's forest plots, its table of features, and each feature's page."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Findings, Page, Section, Table, Text
from reportgen.site.charts.ranking import Mark, ranking
from reportgen.site.figures.forest import MOST_ROWS, Q_VALUE, effect_domain
from reportgen.site.findings.evidence import adjusted_for, effect_name, effect_text, effects_table, per_iqr
from reportgen.site.findings.finding import Finding
from reportgen.site.panels import Blocks, feature_pages_of, per_outcome
from reportgen.site.pooled.findings import HETEROGENEITY, Comparison, comparisons, finding

MOST_PLOTS = 12
POOLED = "Pooled"


def _axis(outcome: Variable, marks: list[Mark], step: str = "") -> dict[str, Any]:
    title = f"Odds ratio {step} (log scale)" if outcome.binary else f"Difference in {outcome.title} {step}"
    scale = {"log": outcome.binary, "reference": int(outcome.binary), "domain": effect_domain(marks, outcome.binary)}
    return scale | {"title": " ".join(title.split())}


def _right_of_line(outcome: Variable) -> str:
    higher = "higher odds" if outcome.binary else "a higher outcome"
    return f"Right of the dashed line means {higher}; bars are 95% intervals."


def _i2(pooled: Row) -> str:
    return formats.percent(pooled.i2, 0)


def pooled_forest(report: Report, outcome: Variable) -> Figure | None:
    every = [each for each in comparisons(report, outcome) if each.pooled.coef is not None]
    if not (shown := every[:MOST_ROWS]):
        return None
    marks, texts = [], []
    rows: list[list[Cell | str]] = []
    for i, each in enumerate(shown):
        text, link = effect_text(each.pooled, outcome, by_iqr=True), report.href(each.feature.name)
        sites = f"{len(each.given)} of {len(each.sites)}"
        tip = f"{each.feature.label}, {each.step(by_iqr=True)}\n{text}\n{sites} sites, I² {_i2(each.pooled)}"
        marks.append(Mark(i, *per_iqr(each.pooled, outcome), tip=tip, link=link, summary=True))
        texts.append(f"{text}, {len(each.given)} sites, I² {_i2(each.pooled)}")
        rows.append([Cell(each.feature.label, link), each.step(by_iqr=True), text, _i2(each.pooled), sites])
    title = (
        f"{shown[0].feature.label} has the clearest association across the sites"
        if shown[0].clear
        else "No association stands out"
    )
    title += f" (the top {len(shown)} of {len(every):,} comparisons)" if len(shown) < len(every) else ""
    guide = (
        f"Each diamond pools the sites. {_right_of_line(outcome)} Numbers are compared over their interquartile range "
        "(a typical high value against a typical low one) at a typical site."
    )
    table = Table(["Feature", "Comparison", f"{effect_name(outcome)} (95% CI)", "I²", "Sites"], rows, text=[1])
    chart = ranking([each.name for each in shown], marks, texts=texts, **_axis(outcome, marks))
    return Figure(title, chart, guide, table, effects_table(outcome))


def features_page(report: Report) -> Page:
    def table(outcome: Variable) -> Blocks:
        rows: list[list[Cell | str]] = []
        anchored = set()
        for each in comparisons(report, outcome):
            name, pooled = each.feature.name, each.pooled
            anchor = (
                None if name in anchored or outcome.name != next(iter(report.outcomes)) else f"f-{each.feature.slug}"
            )
            anchored.add(name)
            rows.append(
                [
                    Cell(each.feature.label, report.href(name) if name in report.paged else None, anchor=anchor),
                    each.step(),
                    Cell(effect_text(pooled, outcome), sort=pooled.coef),
                    Cell(formats.p_value(pooled.q_value), sort=pooled.q_value),
                    _i2(pooled),
                    f"{len(each.given)} of {len(each.sites)}",
                    formats.listed([row.site for row in each.absent]),
                ]
            )
        columns = [
            "Feature",
            "Comparison",
            f"{effect_name(outcome)} (95% CI)",
            "q-value",
            "I²",
            "Sites",
            "Not contributing",
        ]
        return [Table(columns, rows, note=f"{Q_VALUE} {HETEROGENEITY}", text=[1, 6], searchable=True)]

    intro = "Pooled across the sites, the clearest first."
    if report.paged and len(report.paged) < len(report.features):
        intro += f" The first {len(report.paged):,} features have a page each."
    return Page("features.html", "Features", [Section("", per_outcome(report, table), intro)])


def feature_pages(report: Report) -> list[Callable[[], Page]]:
    return feature_pages_of(report, report.features, lambda feature: _sections(report, feature))


@per_report
def _by_feature(report: Report, outcome: Variable, adjusted: bool) -> dict[str, list[Comparison]]:
    found: dict[str, list[Comparison]] = {}
    for each in comparisons(report, outcome, adjusted):
        found.setdefault(each.feature.name, []).append(each)
    return found


def _sections(report: Report, feature: Variable) -> list[Section]:
    def lead(outcome: Variable) -> Blocks:
        return [
            Text(finding(report, each).text, "lead")
            for each in _by_feature(report, outcome, False).get(feature.name, [])[:1]
        ]

    def plots(outcome: Variable, adjusted: bool) -> Blocks:
        found = _by_feature(report, outcome, adjusted).get(feature.name, [])
        drawn = [(each, _marks(each)) for each in found[:MOST_PLOTS]]
        every = [mark for _, marks in drawn for mark in marks]
        blocks = [block for each, marks in drawn for block in (_by_site(each, marks, every), _absent(each))]
        note = formats.sentences(
            adjusted and adjusted_for(report, outcome),
            HETEROGENEITY,
            len(found) > MOST_PLOTS and "The other levels are in the table of features.",
        )
        return [*blocks, Text(note, "note") if any(each.pooled.coef for each in found) else None]

    return [
        Section("", per_outcome(report, lead)),
        Section("Site by site", per_outcome(report, lambda outcome: plots(outcome, False))),
        Section("Adjusted", per_outcome(report, lambda outcome: plots(outcome, True))),
    ]


def _marks(each: Comparison) -> list[Mark]:
    return [
        Mark(i, *per_iqr(row, each.outcome), tip=f"{row.site or POOLED}\n{text}", summary=row.site is None)
        for i, (row, text) in enumerate(zip(each.shown, each.texts, strict=True))
    ]


def _by_site(each: Comparison, marks: list[Mark], all_marks: list[Mark]) -> Figure | None:
    """A feature's levels share one axis, which spans `all_marks`."""
    outcome, effects, texts, step = each.outcome, each.shown, each.texts, each.step(by_iqr=True)
    if not effects:
        return None
    labels = [row.site or POOLED for row in effects]
    own = [f"{effect_name(outcome)} {each.step()}"] if each.step() != step else []
    rows = [
        [label, text, *(effect_text(row, outcome) for _ in own), formats.count(row.n), formats.percent(row.weight)]
        for label, text, row in zip(labels, texts, effects, strict=True)
    ]
    table = Table(["Site", f"{effect_name(outcome)} {step} (95% CI)", *own, "n", "Weight"], rows)
    result = "could not be pooled" if each.pooled.coef is None else f"pooled {effect_name(outcome).lower()} {texts[-1]}"
    chart = ranking(labels, marks, texts=texts, **_axis(outcome, all_marks, step))
    return Figure(f"{each.feature.label}, {step}: {result}", chart, _guide(each), table, effects_table(outcome))


def _guide(each: Comparison) -> str:
    pooled, sentences = each.pooled, [_right_of_line(each.outcome)]
    if pooled.coef is not None:
        scale = f" {each.step()}" if pooled.level is None else ""
        variance = f"the variance of the coefficient{scale} between sites (τ²) is {formats.number(pooled.tau2, 2)}"
        sentences.append(f"The diamond is the random-effects estimate. I² is {_i2(pooled)}, and {variance}.")
    if any(row.approximate for row in each.given):
        sentences.append("≈ marks a figure that the site rounded to protect a few people.")
    if fragile := [row.site for row in each.given if row.fragile]:
        sentences.append(f"A few extreme values drive the estimate at {formats.listed(fragile)}.")
    return " ".join(sentences)


def _absent(each: Comparison) -> Findings:
    by_reason: dict[str, list[str]] = {}
    for row in each.absent:
        by_reason.setdefault(row.note, []).append(row.site)
    level = "" if each.given or each.pooled.level is None else f" to {each.step()}"
    items = [
        Finding(f"{formats.listed(sites, len(sites))} did not contribute{level}.", why)
        for why, sites in by_reason.items()
    ]
    return Findings(items, "plain")
