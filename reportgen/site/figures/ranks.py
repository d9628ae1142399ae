"""Tables of features' ranks under each method and model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from reportgen.results.report import Report, Row, Variable, per_report
from reportgen.site import formats
from reportgen.site.blocks import Cell, Table
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.rankings import ranking_name
from reportgen.site.wording import words

MOST_ROWS = 15
MEANINGS = {
    "native_importance": "“Model’s own” is what the model reports of itself.",
    "permutation": "“Permutation” is how much worse the model gets when the {noun} is shuffled.",
    "shap": "“SHAP” is how far the {noun} moves predictions, on average.",
    "loco": "“Refit without” is how much worse a model is when trained without it; it covers the top {noun}s only.",
}
Column = tuple[str | None, str]
"""A model (None for the data alone) and a method."""


@per_report
def ranks(report: Report, outcome: Variable) -> dict[Column, dict[str, Row]]:
    ranked: dict[Column, dict[str, Row]] = {}
    rows = report.rows("agreement", outcome=outcome.name).estimated
    for model, method, feature, rank, share in zip(
        *(rows[name].tolist() for name in ("model", "metric", "feature", "estimate", "share")), strict=True
    ):
        ranked.setdefault((model, method), {})[feature] = Row(rank=rank, share=share if share == share else 0)
    return ranked


def rank_cell(ranked: Row | None) -> Cell | str:
    if ranked is None or not ranked.share:
        return formats.ABSENT
    return _shaded(ranked.rank)


@lru_cache(maxsize=1024)
def _shaded(rank: float) -> Cell:
    return Cell(formats.count(rank), shade=max(0.0, 1 - (rank - 1) / 20) ** 2)


def meanings(report: Report, methods: Sequence[str]) -> str:
    alone = {words(outcome).effects_table for outcome in report.outcomes.values()}

    def meaning(method: str) -> str:
        if method in alone:
            return f"“{ranking_name(report, method)}” looks at each feature alone, as a straight line."
        return MEANINGS.get(method, "").format(noun=report.noun)

    return formats.sentences(*map(meaning, dict.fromkeys(methods)))


def _leading(report: Report, outcome: Variable, columns: Sequence[Column]) -> list[str]:
    """By mean reciprocal rank, so that a feature that one method puts first is never left off."""
    score: dict[str, float] = {}
    for column in columns:
        for feature, ranked in ranks(report, outcome)[column].items():
            if ranked.share:
                score[feature] = score.get(feature, 0) + 1 / (ranked.rank + 2)
    return sorted(score, key=lambda feature: -score[feature])[:MOST_ROWS]


def _matrix(report: Report, outcome: Variable, columns: Sequence[Column], names: list[str]) -> list[list[Cell | str]]:
    ranked = ranks(report, outcome)
    return [
        [Cell(report.label(name), report.href(name)), *(rank_cell(ranked[column].get(name)) for column in columns)]
        for name in names
    ]


def evidence_matrix(report: Report, outcome: Variable, model: str) -> Table | None:
    columns = [column for column in ranks(report, outcome) if column[0] in (None, model)]
    if len(columns) < 2:
        return None
    ordered = list(evidence(report, outcome))
    chosen = {*ordered[: MOST_ROWS // 3], *_leading(report, outcome, columns)[: MOST_ROWS - 3]}
    features = [name for name in ordered if name in chosen]
    rows, names = _matrix(report, outcome, columns, features), [ranking_name(report, method) for _, method in columns]
    alone = sum(source is None for source, _ in columns)
    if alone:
        names.insert(0, "Pattern")
        for row, name in zip(rows, features, strict=True):
            row.insert(1, evidence(report, outcome)[name].pattern)
    groups = [("", 1), ("Data alone", alone + 1 if alone else 0), (report.model_label(model), len(columns) - alone)]
    return Table(
        ["Feature", *names],
        rows,
        "Rank of each feature under each method (1 is the most important)",
        "Features are in the order of the findings. A model’s ranks can differ, as it weighs what each feature adds to "
        "the others. A rank is no evidence of an association: some feature always comes first. "
        f"{meanings(report, [method for _, method in columns])} "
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
                _matrix(report, outcome, columns, _leading(report, outcome, columns)),
                f"Rank of each {report.noun} in each model (1 is the most important)",
                f"A row shaded throughout ranks high in every model. {meanings(report, [method])} "
                "A dash means no importance.",
                style="matrix",
            )
    return None


def feature_ranks(report: Report, outcome: Variable, feature: str) -> Table | None:
    ranked = ranks(report, outcome)
    if not any(feature in each and each[feature].share for each in ranked.values()):
        return None
    methods = list(dict.fromkeys(method for _, method in ranked))
    rows = [
        [
            "Data alone" if source is None else report.model_label(source),
            *(
                rank_cell(ranked[source, method].get(feature)) if (source, method) in ranked else ""
                for method in methods
            ),
        ]
        for source in dict.fromkeys(source for source, _ in ranked)
    ]
    return Table(
        ["Source", *(ranking_name(report, method) for method in methods)],
        rows,
        f"Its rank among {formats.counted(len(report.features), report.noun)} (1 is the most important)",
        f"{meanings(report, methods)} A dash means no importance, or not computed.",
        style="matrix",
    )
