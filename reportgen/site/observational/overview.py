"""The first page of an observational study."""

from __future__ import annotations

from dataclasses import replace

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.authored import byline, narrative, prose
from reportgen.site.blocks import Facts, Findings, Page, Section, Text
from reportgen.site.figures.cumulative_risk import overall_curve
from reportgen.site.figures.forest import forest
from reportgen.site.figures.level_shares import level_shares
from reportgen.site.figures.other_methods import other_sections
from reportgen.site.figures.ranks import evidence_matrix
from reportgen.site.findings.cautions import outcome_cautions
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import best_model, quality, quality_text, skill
from reportgen.site.findings.over_time import follow_up_facts
from reportgen.site.findings.overview import NOT_CAUSE, findings
from reportgen.site.findings.population import counted_as, event_name, who_was_studied
from reportgen.site.panels import Blocks, per_model, per_outcome
from reportgen.site.question.checks import question_cautions
from reportgen.site.question.sections import question_sections
from reportgen.site.wording import marked, marked_count, value_text, words

EXPLORATORY = (
    "From here on, the report is exploratory. It looks at every feature in turn, with no question stated beforehand, "
    "so what it finds are leads for another study."
)


def overview_page(report: Report) -> Page:
    asked = bool(report.rows("regressions_fits"))

    def opening(outcome: Variable) -> Blocks:
        if asked:
            return [_facts(report, outcome, False), _care(question_cautions(report, outcome))]
        cautions = _care(outcome_cautions(report, outcome))
        return [_facts(report, outcome), Text(who_was_studied(report, outcome)), cautions]

    def main_findings(outcome: Variable) -> Blocks:
        shown = findings(report, outcome)
        if not shown:
            return [] if asked else [Findings([_what_ran(report)], "plain")]
        said = question_cautions(report, outcome)
        cautions = _care([each for each in outcome_cautions(report, outcome) if each not in said]) if asked else None
        return [cautions, Findings(shown), Text(_glossary(report, outcome, shown), "note")]

    main = Section("Main findings", per_outcome(report, main_findings))
    exploration = [
        replace(main, title="Exploratory findings", intro=EXPLORATORY) if asked else main,
        Section("Over time", per_outcome(report, lambda outcome: [overall_curve(report, outcome)])),
        Section("The scale", per_outcome(report, lambda outcome: [level_shares(report, outcome)])),
        Section("Each feature on its own", per_outcome(report, lambda outcome: [forest(report, outcome)])),
        Section(
            "Do the methods agree?",
            per_model(report, lambda *about: [evidence_matrix(report, *about)]),
            paper="supplement",
        ),
        *other_sections(report),
    ]
    if asked:
        exploration = [*question_sections(report), *(replace(each, paper="supplement") for each in exploration)]
    top = Section("", [prose(report, report.study.get("summary"), top=2), *per_outcome(report, opening)])
    return Page("index.html", report.title, [top, *exploration, *narrative(report)], byline(report))


def _care(cautions: list[Finding]) -> Findings:
    return Findings(cautions, "cautions", "Read with care")


def _what_ran(report: Report) -> Finding:
    titles = formats.listed([f"“{record.title}”" for record in report.about.methods], 6)
    detail = f"The other pages hold the results of {titles}." if titles else ""
    return Finding("The methods that ran give no findings to sum up.", detail, "methods.html")


def _facts(report: Report, outcome: Variable, explored: bool = True) -> Facts:
    row = report.totals(outcome)
    said, people = words(outcome), counted_as(report)
    n, events = (marked(row, formats.count(count)) for count in (row.n, row.events))
    items = [(n, people if row.n == row.rows else f"people, in {marked_count(row, 'rows')} rows")]
    share = value_text(said.observed, row.estimate, 1)
    overall = marked(row, share)
    if not said.two_groups:
        items += [(events, "events")] if row.events else []
        items.append((overall, f"{outcome.label}, {'weighted ' if report.weights else ''}{said.summary}"))
    elif report.weights:
        items += [
            (events, "with the outcome"),
            (overall, f"{event_name(report, outcome)}, weighted"),
        ]
    elif row.n == row.rows:
        items.append((f"{events} ({share})", event_name(report, outcome)))
    else:
        items.append((overall, f"of rows: {event_name(report, outcome)}"))
    items += follow_up_facts(report, outcome)
    if not explored:
        return Facts(items)
    items.append((formats.count(len(report.features)), "features" if len(report.features) > 1 else "feature"))
    if (model := best_model(report, outcome)) and (verdict := skill(report, outcome, model)) != "untested":
        caption = f"{said.score.name}, {report.model_label(model)}{', which failed' if verdict == 'failed' else ''}"
        items.append((quality_text(quality(report, outcome, model)), caption))
    return Facts(items)


def _glossary(report: Report, outcome: Variable, shown: list[Finding]) -> str:
    """The terms that these findings use."""
    said = words(outcome)
    summary = f"{formats.capital(said.summary)} ({event_name(report, outcome)}) is {said.summary_meaning}."
    return formats.sentences(
        NOT_CAUSE,
        said.summary_meaning and summary,
        *dict.fromkeys(term for finding in shown for term in finding.terms),
        any("≈" in finding.detail for finding in shown) and "≈ marks a figure that is rounded to protect a few people.",
    )
