"""Results in a notebook: the site's own charts, and its findings."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from reportgen.errors import InputError, quoted, suggest
from reportgen.results.gated import Results
from reportgen.results.report import Report
from reportgen.site import formats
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


class Placed(NamedTuple):
    """A figure, with the outcome and model under which a page shows it."""

    figure: Figure
    outcome: str | None
    model: str | None

    def fits(self, outcome: str | None, model: str | None) -> bool:
        pairs = (outcome, self.outcome), (model, self.model)
        return all(wanted is None or own in (None, wanted) for wanted, own in pairs)


def charts(results: Results, feature: str | None) -> pd.DataFrame:
    """Those of the pages in the menu, or of one feature's page."""
    report = Report(results)
    _check_names(report, feature, None, None)
    # A feature's page is drawn for one outcome and model at a time, so that nothing is left out of it.
    models: list[str | None] = [*report.models] or [None]
    views = product(report.outcomes, models) if feature else [(None, None)]
    rows = []
    for view in views:
        placed = list(_figures(Report(results), feature, *view))
        for i, each in enumerate(placed):
            before = (other for other in placed[: i + 1] if other.fits(each.outcome, each.model))
            number = sum(other.figure.name == each.figure.name for other in before)
            rows.append((each.figure.name, feature, each.outcome, each.model, number, each.figure.title))
    columns = ["name", "feature", "outcome", "model", "number", "title"]
    return pd.DataFrame(list(dict.fromkeys(rows)), columns=columns, dtype=object)


def _check_names(report: Report, feature: str | None, outcome: str | None, model: str | None) -> None:
    for kind, given, known in (
        ("feature", feature, report.features),
        ("outcome", outcome, report.outcomes),
        ("model", model, report.models),
    ):
        if given is not None and given not in known:
            raise InputError(f'These results have no {kind} "{given}". {suggest(given, known)}')


def chart(
    results: Results, name: str, feature: str | None, outcome: str | None, model: str | None, number: int = 1
) -> alt.TopLevelMixin:
    report = Report(results)
    _check_names(report, feature, outcome, model)
    figures = _drawn(report, name, feature, outcome, model)
    if not figures and feature is None and name in results.tables:
        figures = list(filter(None, [_ranked(report, name, outcome, model)]))
    if figures:
        if number not in range(1, len(figures) + 1):
            raise InputError(f'"{name}" has {formats.counted(len(figures), "chart")}, so number cannot be {number}.')
        return figures[number - 1].chart.altair(figures[number - 1].title)
    if feature is None and any(_drawn(Report(results), name, each, outcome, model) for each in [*report.features][:3]):
        raise InputError(
            f'"{name}" has a chart for each {report.noun}. Give feature=, one of {quoted(report.features)}.'
        )
    if name not in results.tables:
        known = {*results.tables, *charts(results, feature)["name"]}
        raise InputError(f'These results have no table "{name}", and no chart. {suggest(name, sorted(known))}')
    whose = f" for this {report.noun}" if feature else ""
    raise InputError(f'"{name}" has no chart{whose}. Its numbers are in table("{name}").')


def _drawn(report: Report, name: str, feature: str | None, outcome: str | None, model: str | None) -> list[Figure]:
    """The table's own figures, or else those that show it with another table, or those of the method's other tables."""
    figures = [each.figure for each in _figures(report, feature, outcome, model) if each.fits(outcome, model)]
    return (
        [each for each in figures if each.name == name]
        or [each for each in figures if each.name == DRAWN_WITH.get(name)]
        or [each for each in figures if each.name.startswith(f"{name}_")]
    )


def _ranked(report: Report, name: str, outcome: str | None, model: str | None) -> Figure | None:
    """Only where each feature has one estimate, and the largest is the most important."""
    record = next((each for each in report.about.methods if each.tables.get(name) == "ranking"), None)
    about = {"outcome": outcome or report.first_outcome.name}
    if (first := report.rows(name).first.model) is not None:
        about["model"] = model or first
    rows = report.rows(name, **about)
    if record is None or len(set(rows["feature"])) < len(rows):
        return None
    return ranking_figure(report, rows, name, record.title, "", "{} ranks highest")


def _figures(report: Report, feature: str | None, outcome: str | None, model: str | None) -> Iterator[Placed]:
    if feature is None:
        pages = [page for _, page in outline(report).menu]
    else:
        # Its page alone, and with nothing left out to keep the page light.
        chosen = report.outcomes[outcome or report.first_outcome.name]
        report.paged, report.outcomes = {feature}, {chosen.name: chosen}
        report.models = [model] if model else report.models[:MOST_MODELS]
        pages = [make() for make in design(report).feature_pages(report)]
    for page in pages:
        for block, its_outcome, its_model in page.blocks():
            if isinstance(block, Figure):
                yield Placed(block, its_outcome, its_model)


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
