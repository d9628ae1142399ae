"""Tables of features' ranks under each method and model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.models import ranking_name

MOST_ROWS = 15
MEANINGS = {
    "odds_ratios": "“Odds ratio” looks at each feature alone.",
    "slopes": "“Slope” looks at each feature alone.",
    "native_importance": "“Model’s own” is what the model reports of itself.",
    "permutation": "“Permutation” is how much worse the model gets when the {noun} is shuffled.",
    "shap": "“SHAP” is how far the {noun} moves predictions, on average.",
    "loco": "“Refit without” is how much worse a model is when trained without it; it covers the top {noun}s only.",
}
Column = tuple[str | None, str]
"""A model (None for the data alone) and a method."""


@per_report
def ranks(report: Report, outcome: Variable) -> dict[Column, dict[str, Row]]:
    found: dict[Column, dict[str, Row]] = {}
    rows = report.rows("agreement", outcome=outcome.name).estimated
    for model, method, feature, rank, share in zip(
        *(rows[name].tolist() for name in ("model", "metric", "feature", "estimate", "share")), strict=True
    ):
        found.setdefault((model, method), {})[feature] = Row(rank=rank, share=share if share == share else 0)
    return found


def rank_cell(found: Row | None) -> Cell | str:
    if found is None or not found.share:
        return formats.ABSENT
    return _shaded(found.rank)


@lru_cache(maxsize=1024)
def _shaded(rank: float) -> Cell:
    return Cell(formats.count(rank), shade=max(0.0, 1 - (rank - 1) / 20) ** 2)


def meanings(report: Report, methods: Sequence[str]) -> str:
    return formats.sentences(*(MEANINGS.get(method) for method in dict.fromkeys(methods))).format(noun=report.noun)


def _leading(report: Report, outcome: Variable, columns: Sequence[Column]) -> list[str]:
    """By mean reciprocal rank, so that a feature that one method puts first is never left off."""
    score: dict[str, float] = {}
    for column in columns:
        for feature, found in ranks(report, outcome)[column].items():
            if found.share:
                score[feature] = score.get(feature, 0) + 1 / (found.rank + 2)
    return sorted(score, key=lambda feature: -score[feature])[:MOST_ROWS]


def _matrix(report: Report, outcome: Variable, columns: Sequence[Column]) -> list[list[Cell | str]]:
    found = ranks(report, outcome)
    return [
        [Cell(report.label(name), report.href(name)), *(rank_cell(found[column].get(name)) for column in columns)]
        for name in _leading(report, outcome, columns)
    ]


def evidence_matrix(report: Report, outcome: Variable, model: str) -> Table | None:
    columns = [column for column in ranks(report, outcome) if column[0] in (None, model)]
    if len(columns) < 2:
        return None
    rows, names = _matrix(report, outcome, columns), [ranking_name(report, method) for _, method in columns]
    alone = sum(source is None for source, _ in columns)
    if alone:
        names.insert(0, "Pattern")
        for row, name in zip(rows, _leading(report, outcome, columns), strict=True):
            row.insert(1, evidence(report, outcome)[name].pattern)
    groups = [("", 1), ("Data alone", alone + 1 if alone else 0), (report.model_label(model), len(columns) - alone)]
    return Table(
        ["Feature", *names],
        rows,
        "Rank of each feature under each method (1 is the most important)",
        f"A row shaded throughout matters by every method. {meanings(report, [method for _, method in columns])} "
        "A dash means no importance, or not computed.",
        text=[1] if alone else [],
        groups=[group for group in groups if group[1]],
        style="matrix",
    )


def models_matrix(report: Report, outcome: Variable) -> Table | None:
    """The same method across all models."""
    for method in ("permutation", "shap"):
        if len(columns := [column for column in ranks(report, outcome) if column[1] == method]) > 1:
            return Table(
                [report.noun.capitalize(), *(report.model_label(str(model)) for model, _ in columns)],
                _matrix(report, outcome, columns),
                f"Rank of each {report.noun} in each model (1 is the most important)",
                f"A row shaded throughout matters in every model. {meanings(report, [method])} "
                "A dash means no importance.",
                style="matrix",
            )
    return None


def feature_ranks(report: Report, outcome: Variable, feature: str) -> Table | None:
    found = ranks(report, outcome)
    if not any(feature in each and each[feature].share for each in found.values()):
        return None
    methods = list(dict.fromkeys(method for _, method in found))
    rows = [
        [
            "Data alone" if source is None else report.model_label(source),
            *(rank_cell(found[source, method].get(feature)) if (source, method) in found else "" for method in methods),
        ]
        for source in dict.fromkeys(source for source, _ in found)
    ]
    return Table(
        ["Source", *(ranking_name(report, method) for method in methods)],
        rows,
        f"Its rank among {len(report.features):,} {report.noun}s (1 is the most important)",
        f"{meanings(report, methods)} A dash means no importance, or not computed.",
        style="matrix",
    )
