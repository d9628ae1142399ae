"""One published equation, tested at several sites."""

from __future__ import annotations

from dataclasses import dataclass, replace

from reportgen.results.report import Report, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Findings, Heading, Page, Section, Table, stacked
from reportgen.site.equations.validation import SLOPES
from reportgen.site.figures.intervals import score_chart, score_table
from reportgen.site.findings.external import ExternalTest
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import CHECK_CODING, metric_name, quality_text
from reportgen.site.panels import Blocks, per_outcome
from reportgen.site.pooled.effects import NEW_SITE, POOLED
from reportgen.site.pooled.findings import at_new_site, i2_text
from reportgen.site.wording import estimate_text, interval_text, value_text, words

PAGE = "validation.html"
MOST_NAMED = 6


@dataclass(frozen=True)
class Validation:
    name: str
    source: str
    sites: dict[str, ExternalTest]
    pooled: ExternalTest


@per_report
def validations(report: Report, outcome: Variable) -> list[Validation]:
    every = []
    for digest in filter(None, dict.fromkeys(report.rows("performance", outcome=outcome.name)["digest"])):
        rows = list(report.rows("performance", outcome=outcome.name, digest=digest))
        sites = dict.fromkeys(row.site for row in rows if row.site is not None)
        tests = {site: ExternalTest.of(outcome, (row for row in rows if row.site == site)) for site in sites}
        pooled = ExternalTest.of(outcome, (row for row in rows if row.site is None))
        every.append(Validation(rows[0].model, rows[0].source, tests, pooled))
    return every


def validation_findings(report: Report, outcome: Variable) -> list[Finding]:
    return [_finding(outcome, each) for each in validations(report, outcome)]


def _finding(outcome: Variable, each: Validation) -> Finding:
    judged = {site: test for site, test in each.sites.items() if test.score}
    off = {site: test for site, test in judged.items() if test.faults}
    unranked = [site for site, test in judged.items() if not (test.ranks or test.backwards)]
    name, sites = f"The published equation “{each.name}”", formats.counted(len(judged), "site")
    if off:
        headline = f"{name} is off at {len(off)} of {sites}: {formats.listed(list(off), MOST_NAMED)}."
    elif not judged:
        headline = f"{name} could not be judged at any site."
    elif unranked:
        headline = f"{name} may predict no better than chance at {len(unranked)} of {sites}."
    elif all(test.holds for test in judged.values()):
        headline = f"{name} is well calibrated at {sites}."
    else:
        headline = f"{name} shows no clear fault at {sites}, but its calibration is not known precisely."
    score, withheld = each.pooled.score, [site for site in each.sites if site not in judged]
    detail = formats.sentences(
        *(f"At {site}, its predictions are {_faults(test)}." for site, test in list(off.items())[:MOST_NAMED]),
        any(test.backwards for test in off.values()) and CHECK_CODING,
        unranked and f"At {formats.listed(unranked, MOST_NAMED)}, it may rank people no better than chance.",
        withheld and f"Its scores at {formats.listed(withheld, MOST_NAMED)} are withheld.",
        score and f"Pooled, its {words(outcome).score.phrase} is {quality_text(score)}.",
    )
    return Finding(headline, detail, PAGE, topic=f"external {each.name}")


def _faults(test: ExternalTest) -> str:
    if test.backwards:
        return (
            f"{formats.listed(test.faults)} ({words(test.outcome).score.name} {formats.fixed(test.score.estimate, 2)})"
        )
    predicted, seen = (
        value_text(words(test.outcome).observed, test.row(key).estimate) for key in ("predicted", "observed")
    )
    figures = [f"{predicted} predicted, {seen} observed"] * (test.level == "off")
    figures += [f"calibration slope {formats.fixed(test.slope.estimate, 2)}"] * (test.spread == "off")
    return f"{formats.listed(test.faults)} ({'; '.join(figures)})"


def validation_page(report: Report) -> Page:
    def blocks(outcome: Variable) -> Blocks:
        every, score = validations(report, outcome), words(outcome).score
        return [
            block
            for each in every
            for block in (
                Heading(each.name) if len(every) > 1 else None,
                Findings([replace(_finding(outcome, each), href=None)], "plain"),
                _table(outcome, each),
                _forest(each, score.metric, score.name, score.chance),
                _forest(each, "observed_expected", metric_name("observed_expected"), 1.0),
                _forest(each, next(iter(each.sites.values())).slope.metric, "Calibration slope", 1.0),
            )
        ]

    return Page(PAGE, "One equation at every site", [Section("", per_outcome(report, blocks), paper="results")])


def _table(outcome: Variable, each: Validation) -> Table:
    said, rows = words(outcome), list[list[str | Cell]]()
    for site, test in [*each.sites.items(), *([(POOLED, each.pooled)] if each.pooled.rows else [])]:
        texts = [
            estimate_text(test.score, 2),
            value_text(said.observed, test.row("predicted").estimate, 1),
            interval_text(said.observed, test.row("observed")),
            estimate_text(test.slope, 2),
        ]
        verdict = "" if test is each.pooled else test.verdict
        people = test.score.n and formats.counted(test.score.n, "person", "people")
        rows.append([Cell(site, note=people), verdict, *map(stacked, texts)])
    columns = ["Site", "Its predictions", said.score.name, "Predicted", "Observed", "Calibration slope"]
    note = f"The equation comes from {each.source}, and each site applied it unchanged. {said.score.meaning} {SLOPES}"
    return Table(columns, rows, f"How {each.name} does at each site, with 95% intervals", note, text=[1])


def _forest(each: Validation, metric: str, name: str, reference: float) -> Figure | None:
    lines = [(site, row) for site, test in each.sites.items() if (row := test.row(metric))]
    if not lines:
        return None
    low, high = (formats.fixed(pick(row.estimate for _, row in lines), 2) for pick in (min, max))
    if pooled := each.pooled.row(metric):
        lines.append((POOLED, pooled))
        if new_site := at_new_site(pooled):
            lines.append((NEW_SITE, new_site))
    labels, texts = [label for label, _ in lines], [estimate_text(row, 2) for _, row in lines]
    guide = formats.sentences(
        f"The dashed line is {'ideal' if reference == 1 else 'guessing'}. Bars are 95% intervals.",
        pooled and f"A diamond pools the sites (I²\u00a0{i2_text(pooled)}).",
    )
    return Figure(
        f"{name} runs from {low} to {high}" if low != high else f"{name} is {low}",
        score_chart(labels, [row for _, row in lines], texts, name, reference=reference),
        guide,
        score_table("Site", labels, texts, name),
        "performance",
    )
