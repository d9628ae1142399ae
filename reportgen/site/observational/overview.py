"""The first page of an observational study."""

from __future__ import annotations

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.authored import byline, narrative, prose
from reportgen.site.blocks import Facts, Findings, Page, Section, Text
from reportgen.site.figures.forest import Q_VALUE, forest
from reportgen.site.figures.other_methods import other_sections
from reportgen.site.figures.ranks import evidence_matrix
from reportgen.site.findings.cautions import outcome_cautions
from reportgen.site.findings.evidence import adjusted_for, outcome_text
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import best_model, metric_name, quality, quality_text
from reportgen.site.findings.overview import NOT_CAUSE, ODDS_RATIO, findings
from reportgen.site.panels import Blocks, per_model, per_outcome


def overview_page(report: Report) -> Page:
    def opening(outcome: Variable) -> Blocks:
        return [_facts(report, outcome), Findings(outcome_cautions(report, outcome), "cautions", "Read with care")]

    def main_findings(outcome: Variable) -> Blocks:
        found = findings(report, outcome)
        if not found:
            return [Findings([_what_ran(report)], "plain")]
        return [Findings(found), Text(_glossary(report, outcome, found), "note")]

    sections = [
        Section("", [prose(report, report.study.get("summary"), top=2), *per_outcome(report, opening)]),
        Section("Main findings", per_outcome(report, main_findings)),
        Section("Each feature on its own", per_outcome(report, lambda outcome: [forest(report, outcome)])),
        Section("Do the methods agree?", per_model(report, lambda *about: [evidence_matrix(report, *about)])),
        *other_sections(report),
        *narrative(report),
    ]
    return Page("index.html", report.title, sections, byline(report))


def _what_ran(report: Report) -> Finding:
    titles = formats.listed([f"“{record.title}”" for record in report.about.methods], 6)
    detail = f"The other pages hold the results of {titles}." if titles else ""
    return Finding("The methods that ran give no findings to sum up.", detail, "methods.html")


def _facts(report: Report, outcome: Variable) -> Facts:
    row = report.totals(outcome)
    items = [(formats.count(row.n), "rows" if row.n == row.rows else f"people, in {formats.count(row.rows)} rows")]
    if not outcome.binary:
        items.append((outcome_text(outcome, row.estimate), f"{outcome.label}, mean"))
    elif row.n == row.rows:
        items.append((f"{formats.count(row.events)} ({formats.percent(row.estimate, 1)})", event_name(report, outcome)))
    else:
        items.append((formats.percent(row.estimate, 1), f"of rows: {event_name(report, outcome)}"))
    items.append((formats.count(len(report.features)), "features"))
    if (model := best_model(report, outcome)) and (found := quality(report, outcome, model)).estimate is not None:
        items.append((quality_text(found), f"{metric_name(found.metric)}, {report.model_label(model)}"))
    return Facts(items)


def event_name(report: Report, outcome: Variable) -> str:
    """The outcome's label, with the event's value where that is not plain."""
    event = report.totals(outcome).event or "1"
    plain = event.casefold() in ("1", "true", "yes") or outcome.label != outcome.name
    return outcome.label if plain else f"{outcome.label} = {event}"


def _glossary(report: Report, outcome: Variable, found: list[Finding]) -> str:
    """The terms that these findings use."""
    meanings = {
        "Risk is": f"Risk is the share with the outcome ({event_name(report, outcome)}).",
        "Odds ratio": ODDS_RATIO,
        "after adjustment": adjusted_for(report, outcome),
        "(q ": Q_VALUE,
        "≈": "≈ marks a figure that is rounded to protect a few people.",
        "AUC": "AUC is the chance that a model ranks someone with the outcome above someone without: 0.5 is guessing.",
        "R²": "R² is the share of the outcome’s variation that a model predicts.",
    }
    text = " ".join(finding.detail for finding in found)
    return formats.sentences(NOT_CAUSE, *(meaning for term, meaning in meanings.items() if term in text))
