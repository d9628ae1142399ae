"""Results in a notebook: the site's own charts, and its findings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from reportgen.errors import InputError, quoted, suggest
from reportgen.report import Report
from reportgen.results import Results
from reportgen.site.blocks import Figure, Findings, Page
from reportgen.site.drawing import environment
from reportgen.site.figures.importance import ranking_figure
from reportgen.site.pages import outline

if TYPE_CHECKING:
    import altair as alt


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
    site = outline(report)
    pages: Iterable[Page] = [page for _, page in site.menu]
    if feature is not None:
        pages = (page for page in site.features() if page.path == report.href(feature))
    for page in pages:
        figures = [
            block
            for block, its_outcome, its_model in page.blocks()
            if isinstance(block, Figure)
            and outcome in (None, its_outcome or outcome)
            and model in (None, its_model or model)
        ]
        # The table's own figure, or else one of the method's other tables.
        found = [each for each in figures if each.name == name] or [
            each for each in figures if each.name.startswith(f"{name}_")
        ]
        if found:
            return found[0].chart.altair(found[0].title)
        if feature is not None:
            break
    if feature is None and {"x", "feature"} <= set(columns):
        raise InputError(f'"{name}" has a chart for each feature. Give feature=, one of {quoted(report.features)}.')
    rows = report.rows(name, outcome=outcome or next(iter(report.outcomes)))
    if (
        feature is None
        and "feature" in columns
        and (ranked := ranking_figure(report, rows, name, name, "", "{} ranks highest"))
    ):
        return ranked.chart.altair(ranked.title)
    raise InputError(f'"{name}" has no chart{" for this feature" * bool(feature)}. Its numbers are in table("{name}").')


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
