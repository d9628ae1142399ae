"""Results in a notebook: the site's own charts, and its findings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reportgen.errors import InputError, quoted, suggest
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site.blocks import Figure, Findings
from reportgen.site.drawing import environment
from reportgen.site.figures.importance import ranking_figure
from reportgen.site.pages import design, outline

if TYPE_CHECKING:
    import altair as alt

MOST_MODELS = 7
DRAWN_WITH = {
    "main_effects": "traces",
    "partial_dependence_ice": "partial_dependence",
    "partial_importance_ici": "partial_importance",
    "risk_curves_spline": "risk_curves",
    "cutoffs": "risk_curves",
    "shap_totals": "shap_cases",
}


def chart(
    results: Results, name: str, feature: str | None, outcome: str | None, model: str | None
) -> alt.TopLevelMixin:
    report = Report(results)
    columns = results.table(name).columns
    for kind, given, known in (
        ("feature", feature, report.features),
        ("outcome", outcome, report.outcomes),
        ("model", model, report.models),
    ):
        if given is not None and given not in known:
            raise InputError(f'These results have no {kind} "{given}". {suggest(given, known)}')
    figure = _drawn(report, name, feature, outcome, model)
    if figure is None and feature is None:
        figure = _ranked(report, name, outcome, model)
    if figure is not None:
        return figure.chart.altair(figure.title)
    if (
        feature is None
        and "x" in columns
        and any(_drawn(Report(results), name, each, outcome, model) for each in list(report.features)[:3])
    ):
        raise InputError(
            f'"{name}" has a chart for each {report.noun}. Give feature=, one of {quoted(report.features)}.'
        )
    whose = f" for this {report.noun}" if feature else ""
    raise InputError(f'"{name}" has no chart{whose}. Its numbers are in table("{name}").')


def _drawn(report: Report, name: str, feature: str | None, outcome: str | None, model: str | None) -> Figure | None:
    """The table's own figure, or else one that shows it with another table, or one of the method's other tables."""
    figures = list(_figures(report, feature, outcome, model))
    found = [each for wanted in (name, DRAWN_WITH.get(name)) for each in figures if each.name == wanted]
    found += [each for each in figures if each.name.startswith(f"{name}_")]
    return found[0] if found else None


def _ranked(report: Report, name: str, outcome: str | None, model: str | None) -> Figure | None:
    """Only where each feature has one estimate, and the largest is the most important."""
    record = next((each for each in report.about.methods if each.tables.get(name) == "ranking"), None)
    about = {"outcome": outcome or next(iter(report.outcomes))}
    if (first := report.rows(name).first.model) is not None:
        about["model"] = model or first
    rows = report.rows(name, **about)
    if record is None or len(set(rows["feature"])) < len(rows):
        return None
    return ranking_figure(report, rows, name, record.title, "", "{} ranks highest")


def _figures(report: Report, feature: str | None, outcome: str | None, model: str | None) -> Iterator[Figure]:
    if feature is None:
        pages = [page for _, page in outline(report).menu]
    else:
        # Its page alone, and with nothing left out to keep the page light.
        chosen = report.outcomes[outcome or next(iter(report.outcomes))]
        report.paged, report.outcomes = {feature}, {chosen.name: chosen}
        report.models = [model] if model else report.models[:MOST_MODELS]
        pages = [make() for make in design(report).feature_pages(report)]
    for page in pages:
        for block, its_outcome, its_model in page.blocks():
            if isinstance(block, Figure) and _fits(outcome, its_outcome) and _fits(model, its_model):
                yield block


def _fits(wanted: str | None, found: str | None) -> bool:
    return wanted is None or found is None or wanted == found


def display(results: Results) -> str:
    report = Report(results)
    overview = outline(report).menu[0][1]
    findings = [
        (report.outcomes[outcome].label if outcome and len(report.outcomes) > 1 else "", block.items)
        for block, outcome, _ in overview.blocks()
        if isinstance(block, Findings)
    ]
    return (
        environment()
        .get_template("notebook.html")
        .render(title=report.title, findings=findings, tables=list(results.tables))
    )
