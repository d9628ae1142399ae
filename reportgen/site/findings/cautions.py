"""Warnings that change how to read a report. Those that the author can act on say how."""

from __future__ import annotations

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.findings import verdicts
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.external import unpublished
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.models import model_caution
from reportgen.site.findings.over_time import hazards_caution
from reportgen.site.findings.population import counted_as
from reportgen.site.wording import marked

PROMINENT = 20


def cautions(report: Report) -> list[Finding]:
    return [caution for outcome in report.outcomes.values() for caution in outcome_cautions(report, outcome)]


def data_cautions(report: Report) -> list[Finding]:
    """Guesses about the data that change how to read everything else."""
    return [Finding(caution.headline, caution.detail) for caution in report.about.cautions]


def outcome_cautions(report: Report, outcome: Variable) -> list[Finding]:
    warnings = [
        *data_cautions(report),
        _leaks(report, outcome),
        *(model_caution(report, outcome, model) for model in report.models_of(outcome)),
        *unpublished(report, outcome),
    ]
    if any(not row.scale for row in report.rows("models", outcome=outcome.name)):
        detail = "There are too few rows or events to test one honestly."
        warnings.append(Finding("No model was fitted.", detail, advice="The results from the data alone still hold."))
    if report.about.kind == "observational":
        warnings += [
            _few_events(report, outcome),
            hazards_caution(report, outcome),
            _fragile(report, outcome),
            _withheld(report, outcome),
        ]
    return list(filter(None, warnings))


def _names(report: Report, features: list[str]) -> str:
    return formats.listed([report.label(name) for name in features])


def _leaks(report: Report, outcome: Variable) -> Finding | None:
    if not (names := list(report.rows("leaks", outcome=outcome.name)["feature"])):
        return None
    return Finding(
        f"Likely leak: {_names(report, names)} {'predicts' if len(names) == 1 else 'each predict'} "
        f"{outcome.label} almost perfectly.",
        "A feature like that is usually another measure of the outcome, or known only after it. If so, the model’s "
        "performance is overstated and other features look less important than they are.",
        report.href(names[0]),
        "Add it to data.exclude unless it is truly known beforehand.",
    )


def _few_events(report: Report, outcome: Variable) -> Finding | None:
    totals, fewest = report.totals(outcome), verdicts.information(report, outcome)
    if not 0 < fewest < verdicts.FEW:
        return None
    who = "were studied" if fewest == totals.n else "have the event" if fewest == totals.events else "lack the event"
    headline = f"Only {marked(totals, formats.count(fewest))} {counted_as(report)} {who}."
    return Finding(headline, "Intervals are wide, and ranks may not repeat.")


def _fragile(report: Report, outcome: Variable) -> Finding | None:
    prominent = list(evidence(report, outcome).values())[:PROMINENT]
    if not (names := [each.feature.name for each in prominent if each.clear and each.effect.fragile]):
        return None
    return Finding(
        f"A few extreme values drive the estimate for {_names(report, names)}.",
        "The curve on the feature’s page is the better guide.",
        report.href(names[0]),
        "If they are errors or codes, list them under the feature’s missing key.",
    )


def _withheld(report: Report, outcome: Variable) -> Finding | None:
    names = [name for name, each in evidence(report, outcome).items() if each.withheld]
    if not names:
        return None
    return Finding(
        f"Estimates are withheld for {formats.counted(len(names), 'feature')}.",
        formats.ended(
            f"They would reveal groups of fewer than {report.about.min_cell} people: {_names(report, names)}"
        ),
        "features.html",
        "If only people who may see the data will read the report, min_cell = 1 under [privacy] shows every number.",
    )
