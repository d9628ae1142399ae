"""One page per feature."""

from __future__ import annotations

from collections.abc import Callable

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.authored import prose
from reportgen.site.blocks import Cell, Findings, Page, Section, Table, Text
from reportgen.site.figures.baseline import distribution
from reportgen.site.figures.cumulative_risk import curves_by_group
from reportgen.site.figures.forest import effects_table
from reportgen.site.figures.level_shares import level_shares
from reportgen.site.figures.model_curves import model_curves
from reportgen.site.figures.other_methods import other_feature_sections
from reportgen.site.figures.ranks import feature_ranks
from reportgen.site.figures.risk import cutoffs, risk_figure
from reportgen.site.findings.evidence import effects_ran, evidence, twins
from reportgen.site.findings.features import claim, feature_finding
from reportgen.site.findings.finding import Finding
from reportgen.site.findings.groups import unmeasured_gaps
from reportgen.site.findings.rankings import disagreement
from reportgen.site.findings.verdicts import is_clear
from reportgen.site.panels import Blocks, feature_pages_of, per_model, per_outcome
from reportgen.site.question.fits import regressions
from reportgen.site.wording import words

MOST_RELATED = 6
NOTABLE_CORRELATION = 0.3


def feature_pages(report: Report) -> list[Callable[[], Page]]:
    """In the order of the table of features."""
    ranked = evidence(report, report.first_outcome)
    return feature_pages_of(report, ranked, lambda feature: _sections(report, feature))


def _sections(report: Report, feature: Variable) -> list[Section]:
    name = feature.name

    def in_the_data(outcome: Variable) -> Blocks:
        item = evidence(report, outcome)[name]
        by_group = [*curves_by_group(report, item), level_shares(report, outcome, feature)]
        return [*by_group, risk_figure(report, item), effects_table(report, item), cutoffs(report, item)]

    def importance(outcome: Variable) -> Blocks:
        reasons = report.rows("agreement_reasons", outcome=outcome.name, feature=name)
        notes = [Finding("The methods disagree.", f"It {disagreement(report, row).detail}") for row in reasons]
        return [feature_ranks(report, outcome, name), Findings(notes, "plain")]

    openings = per_outcome(report, lambda outcome: _opening(report, outcome, feature))
    return [
        Section("", [*openings, prose(report, report.settings(name).get("note"), top=2)]),
        Section("In the data", per_outcome(report, in_the_data)),
        Section("Distribution", per_outcome(report, lambda outcome: [distribution(report, outcome, feature)])),
        Section(
            "In the model",
            per_model(report, lambda outcome, model: model_curves(report, outcome, model, feature), warn=True),
            "How a model’s predictions change with it, given all the other features. These are fits, not observations.",
        ),
        *other_feature_sections(report, feature),
        Section("Importance", per_outcome(report, importance)),
        Section(
            "Related features",
            [
                _correlated(report, name),
                *per_model(report, lambda outcome, model: [_interactions(report, outcome, model, name)]),
            ],
        ),
    ]


def _opening(report: Report, outcome: Variable, feature: Variable) -> Blocks:
    item = evidence(report, outcome)[feature.name]
    gap = unmeasured_gaps(report, outcome).get(feature.name)
    lead = formats.sentences(
        effects_ran(report, outcome) and formats.ended(formats.capital(claim(item))),
        feature_finding(report, item).detail,
        gap
        and is_clear(gap.q, second_look=True)
        and f"Whether it was measured at all is associated with {words(outcome).observed.name}. {gap.sentence}",
    )
    leaks = report.rows("leaks", outcome=outcome.name, feature=feature.name)
    leak = Finding("This is likely a leak.", "Alone, it predicts the outcome almost perfectly.")
    asked = feature.name == report.study.get("exposure") and regressions(report, outcome)
    pointer = Finding(
        "This is the study’s exposure.", "The overview has the answer. This page is exploratory.", "index.html"
    )
    return [Findings([*[leak] * bool(leaks), *[pointer] * bool(asked)], "cautions"), Text(lead, "lead")]


def _correlated(report: Report, feature: str) -> Table:
    pairs = {
        row.other: row.estimate
        for row in report.rows("correlations", feature=feature).estimated.largest(MOST_RELATED, size=True)
    }
    same, items = twins(report, feature), evidence(report, report.first_outcome)
    names = sorted({*pairs, *same[:MOST_RELATED]}, key=lambda name: (-abs(pairs.get(name, 1)), name))
    rows = [
        [
            Cell(items[name].signed_label, report.href(name)),
            formats.fixed(pairs.get(name), 2),
            "Yes" if name in same else "No",
        ]
        for name in names
        if name in same or abs(pairs[name]) >= NOTABLE_CORRELATION
    ]
    note = "Spearman’s correlation runs from −1 to 1."
    if items[feature].signed_label != report.label(feature):
        note += f" Here “{items[feature].effect.level}” counts as the high value."
    if same:
        names_of = formats.listed([report.label(name) for name in same], 8)
        note += f" This feature forms a group of near-duplicates with {names_of}."
        note += " A model can use any of them, so each looks less important than the group is."
    return Table(["Feature", "Correlation", "Near-duplicate"], rows, "Features that move with this one", note)


def _interactions(report: Report, outcome: Variable, model: str, feature: str) -> Table:
    about = {"outcome": outcome.name, "model": model}
    partners = [(row.other, row) for row in report.rows("interactions", **about, feature=feature).estimated]
    partners += [(row.feature, row) for row in report.rows("interactions", **about, other=feature).estimated]
    rows: list[list[str | Cell]] = [
        [Cell(report.label(name), report.href(name)), formats.fixed(row.estimate, 2)]
        for name, row in sorted(partners, key=lambda pair: -(pair[1].strength or 0))[:3]
        if row.estimate >= 0.05
    ]
    note = "Friedman’s H is 0 where two features’ effects simply add up, and 1 where they act only together."
    return Table(["Feature", "Interaction (H)"], rows, "Features that change its effect in the model", note)
