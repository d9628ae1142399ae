"""How good the models are, what they rely on, and where the methods part."""

from __future__ import annotations

from reportgen.results.report import Report, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Findings, Page, Section, Table, Text
from reportgen.site.equations.pages import equation_sections
from reportgen.site.figures.comparisons import in_each_group, paired_differences
from reportgen.site.figures.importance import beeswarm, importance_figures
from reportgen.site.figures.interactions import interaction_figures
from reportgen.site.figures.performance import scores
from reportgen.site.figures.performance_curves import performance_curves
from reportgen.site.figures.ranks import models_matrix
from reportgen.site.figures.threshold import threshold
from reportgen.site.findings.comparisons import comparison_finding
from reportgen.site.findings.external import external_findings, own_model_finding
from reportgen.site.findings.models import model_caution
from reportgen.site.findings.rankings import disagreement, ranking_name
from reportgen.site.panels import Blocks, per_model, per_outcome

MOST_REASONS = 8


def models_page(report: Report) -> Page:
    def opening(outcome: Variable) -> Blocks:
        finding = own_model_finding(report, outcome) or next(iter(external_findings(report, outcome)), None)
        cautions = filter(None, (model_caution(report, outcome, model) for model in report.models_of(outcome)))
        return [Text(finding.text, "lead") if finding else None, Findings(list(cautions), "cautions")]

    def disagreements(outcome: Variable) -> Blocks:
        reasons = list(report.rows("agreement_reasons", outcome=outcome.name))[:MOST_REASONS]
        return [Findings([disagreement(report, row) for row in reasons], "plain")]

    sections = [
        Section("", per_outcome(report, opening), paper="none"),
        Section("Performance", per_outcome(report, lambda outcome: scores(report, outcome)), paper="results"),
        Section(
            "One model against another",
            per_outcome(report, lambda outcome: paired_differences(report, outcome)),
            paper="results" if any(comparison_finding(report, each) for each in report.outcomes.values()) else None,
        ),
        Section("In each group", per_model(report, lambda *about: in_each_group(report, *about)), paper="results"),
        Section("Across models", per_outcome(report, lambda outcome: [models_matrix(report, outcome)])),
        Section("Predicted against observed", performance_curves(report)),
        Section("At a threshold", per_model(report, lambda *about: [threshold(report, *about)])),
        *equation_sections(report),
        Section(
            "What the model relies on", per_model(report, lambda *about: importance_figures(report, *about), warn=True)
        ),
        Section("In which direction", per_model(report, lambda *about: [beeswarm(report, *about)])),
        Section("Interactions", per_model(report, lambda *about: interaction_figures(report, *about))),
        Section(
            "Where the methods disagree",
            [*per_outcome(report, disagreements), *per_model(report, lambda *about: [_agreement(report, *about)])],
        ),
    ]
    return Page("models.html", "Models", sections)


def _agreement(report: Report, outcome: Variable, model: str) -> Table | None:
    pairs: dict[tuple[str, str], float] = {}
    for row in report.rows("agreement_methods", outcome=outcome.name).estimated:
        if {row.model, row.other_model} <= {None, model} and row.metric != row.other_metric:
            pairs[row.metric, row.other_metric] = pairs[row.other_metric, row.metric] = row.estimate
    methods = list(dict.fromkeys(method for method, _ in pairs))

    def cell(rho: float | None) -> Cell | str:
        return "" if rho is None else Cell(formats.fixed(rho, 2), shade=max(rho, 0) ** 2)

    blanks = [""] * (len(methods) - 1)
    rows = [
        [ranking_name(report, method), *(cell(pairs.get((method, other))) for other in methods[:i]), *blanks[i:]]
        for i, method in enumerate(methods)
    ]
    columns = ["Method", *(ranking_name(report, method) for method in methods[:-1])]
    note = f"Rank correlation: 1 means that two methods order the {report.noun}s alike, and 0 that they are unrelated."
    return Table(columns, rows[1:], "How closely the methods’ rankings agree", note, style="matrix")
