"""The stated regressions of a pooled study: the exposure's effect at each site, and every term's pooled effect."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Findings, Section, Table
from reportgen.site.findings.effects import step_of
from reportgen.site.findings.finding import Finding
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.pooled.effects import site_by_site
from reportgen.site.pooled.findings import HETEROGENEITY, Comparison, finding, i2_text
from reportgen.site.wording import words

Analysis = tuple[bool, bool]
"""Whether it is adjusted, and whether it is imputed."""
ANALYSES = {
    (False, False): "Crude",
    (False, True): "Crude, imputed",
    (True, False): "Adjusted",
    (True, True): "Adjusted, imputed",
}


def regression_sections(report: Report) -> list[Section]:
    specs = report.study.get("regressions", [])
    return [
        Section("The question", per_outcome(report, lambda outcome: _answer(report, outcome))),
        Section("Regressions", per_outcome(report, lambda outcome: [_table(report, outcome, each) for each in specs])),
    ]


def pooled_terms(report: Report, outcome: Variable, model: str) -> dict[Analysis, list[Comparison]]:
    """For each analysis of one regression that two sites or more gave, from the crudest to the fullest."""
    analyses = {}
    for adjusted, imputed in ANALYSES:
        about = {"outcome": outcome.name, "model": model, "adjusted": adjusted, "imputed": imputed}
        pooled = report.rows("regressions", **about, site=None)
        if pooled.estimated:
            analyses[adjusted, imputed] = [
                Comparison(
                    report.features[row.feature],
                    outcome,
                    row,
                    report.rows("regressions", **about, feature=row.feature, level=row.level),
                    step_of(report, row.feature) or row.step,
                )
                for row in pooled
            ]
    return analyses


def _answer(report: Report, outcome: Variable) -> Blocks:
    """From the first regression, in its fullest analysis."""
    for spec in report.study.get("regressions", []):
        if not (analyses := pooled_terms(report, outcome, spec["name"])):
            continue
        (adjusted, imputed), terms = list(analyses.items())[-1]
        levels = [each for each in terms if each.feature.name == report.study.get("exposure")]
        others = [report.label(name) for name in spec["terms"] if name != report.study.get("exposure")]
        how = formats.sentences(
            formats.ended(f"It is adjusted for {formats.listed(others, 12)}") if adjusted else "It is not adjusted.",
            imputed and "Each site imputed its own missing values.",
        )

        items: list[Finding] = []
        for plain in (finding(report, each) for each in levels):
            headline = f"{'Adjusted' if adjusted else 'Crude'} result. {plain.headline}"
            items.append(replace(plain, headline=headline, detail=f"{plain.detail} {how}", href=None))
        return [Findings(items, "plain"), *site_by_site(levels, ANALYSES[adjusted, imputed].lower())]
    return []


def _table(report: Report, outcome: Variable, spec: dict[str, Any]) -> Table | None:
    if not (analyses := pooled_terms(report, outcome, spec["name"])):
        return None
    by_term = [{(each.feature.name, each.pooled.level): each for each in terms} for terms in analyses.values()]
    place = {name: i for i, name in enumerate(spec["terms"])}
    rows: list[list[str | Cell]] = []
    for key, last in sorted(by_term[-1].items(), key=lambda item: place[item[0][0]]):
        texts = [each.text(each.pooled) if (each := terms.get(key)) else formats.ABSENT for terms in by_term]
        name = Cell(last.feature.label, report.href(last.feature.name), note=last.contrast)
        rows.append([name, *texts, formats.p_value(last.pooled.p_value), i2_text(last.pooled), last.sites_text])
    titles = [ANALYSES[each] for each in analyses]
    splines = [report.label(name) for name in spec.get("splines", [])]
    note = formats.sentences(
        f"The p-value, I² and sites are those of the column “{titles[-1]}”.",
        HETEROGENEITY,
        splines and f"The regression also allows for {formats.listed(splines, 12)}, by splines, which are not pooled.",
        len(place) > 1 and "The coefficients of terms that are only adjusted for are not their causal effects.",
    )
    effect = words(outcome).effect
    return Table(
        ["Term", *titles, "p-value", "I²", "Sites"],
        rows,
        f"Pooled {effect.lower()}s for {outcome.label}, from the regression “{spec['name']}”",
        note,
        groups=[("", 1), (f"{effect} (95% CI)", len(titles)), ("", 3)],
    )
