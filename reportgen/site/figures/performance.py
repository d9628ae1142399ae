"""How well the models predict, in numbers."""

from __future__ import annotations

import math

import numpy as np

from reportgen.results.report import Report, Row, Rows, Variable
from reportgen.site import formats
from reportgen.site.blocks import Cell, Figure, Table, stacked
from reportgen.site.charts.axes import span
from reportgen.site.figures.intervals import ABOVE_GUESSING, score_chart, score_table
from reportgen.site.findings.comparisons import is_better
from reportgen.site.findings.models import (
    CORRECTED,
    kind_of,
    metric_name,
    predictor_label,
    quality,
    quality_text,
    ranked_models,
)
from reportgen.site.panels import Blocks
from reportgen.site.wording import estimate_text, marked_count, words

GUESSING = "Guessing is giving all the tested rows their own average."
RECALIBRATED = (
    "A score only ranks. Its errors and calibration are those of a regression on it, fitted without the rows being "
    "tested, and so say nothing of how the score is used elsewhere."
)
BOOTSTRAP = "A bootstrap-corrected score is that of the model fitted to all rows, less its optimism."
METRIC_MEANINGS = {
    "auprc": "The area under the precision-recall curve is the average share of the flagged who have the event.",
    "mse": "Lower errors are better.",
    "observed_expected": "Observed / expected is above 1 where the predictions are too low on average.",
    "brier": "Log loss and the Brier score measure error in the predictions: lower is better.",
    "calibration_slope": "A calibration slope of 1 and intercept of 0 mean that predictions can be taken at face "
    "value; a slope under 1 means that they are too extreme.",
}


def score_terms(report: Report, outcome: Variable) -> str:
    said, metrics = words(outcome), report.rows("performance", outcome=outcome.name)["metric"]
    return formats.sentences(said.score.meaning, said.scores_caveat, *dict.fromkeys(map(METRIC_MEANINGS.get, metrics)))


def by_model(report: Report, outcome: Variable, table: str) -> dict[str, Rows]:
    scored = {model: report.rows(table, outcome=outcome.name, model=model) for model in report.models_of(outcome)}
    column = "sensitivity" if table == "performance_thresholds" else "estimate"
    return {model: given for model, rows in scored.items() if (given := rows.where(~np.isnan(rows[column])))}


def scores(report: Report, outcome: Variable) -> Blocks:
    scored = by_model(report, outcome, "performance")
    if not scored:
        return []
    models = [model for model in ranked_models(report, outcome) if model in scored]
    metrics = list(dict.fromkeys(metric for model in models for metric in scored[model]["metric"]))
    by_metric = [{row.metric: row for row in scored[model]} for model in models]
    guesses = {metric: row.chance for metric, row in by_metric[0].items() if not metric.startswith("calib")}
    rows: list[list[str | Cell]] = [
        [
            score_name(outcome, metric),
            *(stacked(score_text(outcome, own[metric]) if metric in own else formats.ABSENT) for own in by_metric),
            formats.number(guesses.get(metric)),
        ]
        for metric in metrics
    ]
    firsts = [scored[model].first for model in models]
    rows.append(["Tested on", *(marked_count(row) for row in firsts), ""])
    columns = ["Score", *(predictor_label(report, model) for model in models), "Guessing"]
    note = formats.sentences(
        _validations(report, outcome, models),
        GUESSING,
        score_terms(report, outcome),
        any(kind_of(report, model) == "score" for model in models) and RECALIBRATED,
        any(metric.endswith(CORRECTED) for metric in metrics) and BOOTSTRAP,
    )
    table = Table(columns, rows, f"Scores for predicting {outcome.label}", note)
    return [_comparison(report, outcome, models) if len(models) > 1 else None, table]


def _validations(report: Report, outcome: Variable, models: list[str]) -> str:
    tested: dict[str, list[str]] = {}
    for model in models:
        validation = report.rows("models", outcome=outcome.name, model=model).first.validation
        tested.setdefault(validation, []).append(report.model_label(model))
    ways = [f"{way} for {formats.listed(labels)}" if len(tested) > 1 else way for way, labels in tested.items()]
    return f"From {', and from '.join(ways)}, with 95% intervals."


def score_name(outcome: Variable, metric: str) -> str:
    score = words(outcome).score
    return score.name if metric == score.metric else metric_name(metric)


def score_text(outcome: Variable, row: Row) -> str:
    decimals = 3 if words(outcome).observed.percent else None
    coarse = row.metric.startswith(("calib", "observed")) or (row.status == "rounded" and decimals is not None)
    return estimate_text(row, 2 if coarse else decimals)


def _comparison(report: Report, outcome: Variable, models: list[str]) -> Figure:
    models = sorted(models, key=lambda model: -(quality(report, outcome, model).estimate or -math.inf))
    scored = [quality(report, outcome, model) for model in models]
    labels = [report.model_label(model) for model in models]
    texts, name = [quality_text(row) for row in scored], words(outcome).score.name
    close = not is_better(report, outcome, models[0], models[1])
    chance = words(outcome).score.chance
    domain = [max(span([chance], [row.ci_low for row in scored], pad=0.1)[0] - 0.01, -1), 1.0]
    return Figure(
        f"{labels[0]} has the highest {name}" + (f", but is not clearly better than {labels[1]}" if close else ""),
        score_chart(labels, scored, texts, name, reference=chance, domain=domain),
        ABOVE_GUESSING,
        score_table("Model", labels, texts, name),
        "performance",
    )
