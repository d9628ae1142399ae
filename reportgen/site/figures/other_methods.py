"""Methods that have no place of their own on the pages are drawn by the shape of their tables."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from reportgen.results.gated import MethodRecord
from reportgen.results.report import Report, Variable
from reportgen.results.tables import EFFECTS
from reportgen.site.blocks import Block, Section
from reportgen.site.figures.importance import ranking_figure
from reportgen.site.figures.model_curves import Subject, curve_figure
from reportgen.site.panels import Blocks, per_model, per_outcome

PLACED = {
    *EFFECTS,
    *("summary", "smd", "risk_curves", "shapes", "cutoffs", "correlations", "leaks"),
    *("performance", "native_importance", "permutation", "loco", "shap", "lime", "interactions", "agreement"),
    *("partial_dependence", "ale", "partial_importance", "design", "traces", "main_effects", "moderators"),
    *("sensitivity", "explorer"),
}


def _unplaced(report: Report, shape: str) -> Iterator[tuple[MethodRecord, str]]:
    for record in report.about.methods:
        if record.name not in PLACED:
            yield from ((record, table) for table, its_shape in record.tables.items() if its_shape == shape)


def _panels(report: Report, table: str, make: partial[Blocks]) -> list[Block]:
    if report.rows(table).first.model is not None:
        return per_model(report, make, warn=True)
    return per_outcome(report, lambda outcome: make(outcome, None))


def other_sections(report: Report) -> list[Section]:
    def blocks(record: MethodRecord, table: str, outcome: Variable, model: str | None) -> Blocks:
        rows = report.rows(table, outcome=outcome.name, **({"model": model} if model else {}))
        return [ranking_figure(report, rows, table, record.title, record.paragraph, "{} ranks highest")]

    return [
        Section(record.title, _panels(report, table, partial(blocks, record, table)))
        for record, table in _unplaced(report, "ranking")
    ]


def other_feature_sections(report: Report, feature: Variable) -> list[Section]:
    def blocks(record: MethodRecord, table: str, outcome: Variable, model: str | None) -> Blocks:
        subject, title = Subject(report, outcome, model, feature), f"{record.title} across {feature.label}"
        return [curve_figure(subject, table, title, record.title, record.paragraph)] if subject.rows(table) else []

    return [
        Section(record.title, _panels(report, table, partial(blocks, record, table)))
        for record, table in _unplaced(report, "curve")
    ]
