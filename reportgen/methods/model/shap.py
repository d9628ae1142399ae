"""SHAP values: each prediction, shared out among the features."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.engine.base import BLOCK_CELLS
from reportgen.methods.contract import Context, Method, Tables
from reportgen.methods.model.parts.cases import as_rows, case_models, cases_of, shown
from reportgen.methods.model.parts.curves import CURVE, Block, stacked
from reportgen.methods.model.parts.dots import dots
from reportgen.methods.model.parts.reliance import ranking_for_curves, relied_on
from reportgen.methods.model.parts.sample import (
    SAMPLED,
    HeldOut,
    SampleOptions,
    affordable_rows,
    held_out_sample,
    on_one_scale,
)
from reportgen.stats.arrays import Array, Matrix
from reportgen.stats.metrics import drawn_by_weight, mean_interval, weighted

EXACT_ANSWERS, SAMPLED_ANSWERS = 3, 20
"""What one SHAP value costs, in what-if answers."""
MOST_BACKGROUND = 5000
DOTS = CURVE | {"position": "float", "basis": "object"}
CASES = {"case": "str", "feature": "str", "x": "float", "level": "str", "estimate": "float", "typed": "bool"}
TOTALS = {"case": "str", "metric": "str"} | dict.fromkeys(
    ["base", "estimate", "base_prediction", "prediction"], "float"
)


def run(context: Context, options: SampleOptions) -> Tables:
    context = on_one_scale(context)
    fit, used = context.fit, np.flatnonzero(context.fit.used)
    each = EXACT_ANSWERS if all(fold.model.exact_shap for fold in fit.folds) else SAMPLED_ANSWERS
    answers = each * max(int(fold.model.used.sum()) for fold in fit.folds)
    sample = held_out_sample(context, "shap", options.rows or affordable_rows(fit, answers, len(used)))

    values = np.zeros((len(used), len(sample.index)))
    for i, (fold, rows, span) in enumerate(zip(sample.fit.folds, sample.rows, sample.spans, strict=True)):
        own, _ = fold.model.shap(rows, _background(context, fold.train), context.rng("shap", i))
        values[fold.model.used[used], span] = own.T
    drawn = relied_on(context, context.most_features).tolist()
    dependence = [block for j in drawn for block in dots(context.gate, sample, j, values[used.searchsorted(j)])]
    rare = np.zeros(len(fit.used), dtype=bool)
    rare[used] = [context.gate.rare(j) for j in used.tolist()]
    table = _importance(sample, used, values)
    return {"shap": table, "shap_dependence": stacked(dependence, DOTS)} | _cases(context, rare)


def _background(context: Context, train: Array) -> Matrix:
    """Rows that stand for the training data. A pretrained model may have none here, so that all rows stand in."""
    data = context.data
    most = int(np.clip(BLOCK_CELLS * len(data) // max(data.values.size, 1), 200, MOST_BACKGROUND))
    rows = train if len(train) else np.arange(len(data))
    if data.weights is not None:
        rows = context.rng("shap", "background").permutation(rows)
        rows = np.sort(rows[drawn_by_weight(data.weights[rows], min(len(rows), most))])
    elif len(rows) > most:
        rows = np.sort(context.rng("shap", "background").choice(rows, most, replace=False))
    return data.rows(rows)


def _importance(sample: HeldOut, used: Array, values: Array) -> pd.DataFrame:
    data = sample.data
    intervals = np.zeros((len(data.features), 3))
    for j, column in zip(used, values, strict=True):
        intervals[j] = mean_interval(weighted(np.abs(column), sample.weights), sample.clusters)
    table = pd.DataFrame(np.maximum(intervals, 0), columns=["estimate", "ci_low", "ci_high"]).assign(n=sample.people)
    table.insert(0, "feature", [feature.name for feature in data.features])
    table.insert(1, "metric", sample.fit.folds[0].model.scale)
    return table


def _cases(context: Context, rare: Array) -> Tables:
    """What the `rare` features contribute goes into the base value."""
    contributions: list[Block] = []
    totals: list[Block] = []
    if cases := cases_of(context):
        features, models = context.data.features, case_models(context)
        rows = as_rows(context.data, np.array([case.values for case in cases]))
        values, base, scale = np.zeros(rows.shape), 0.0, models[0].scale
        for i, (model, fold) in enumerate(zip(models, context.fit.folds, strict=False)):
            own, own_base = model.shap(rows, _background(context, fold.train), context.rng("shap", "cases", i))
            values[:, model.used] += own / len(models)
            base += own_base / len(models)
        for case, own in zip(cases, values, strict=True):
            listed = np.setdiff1d(np.union1d(np.flatnonzero(own), case.typed), np.flatnonzero(rare)).astype(int)
            where = [shown(features[j], case.values[j]) for j in listed]
            contributions.append(
                {"case": case.name, "feature": [features[j].name for j in listed], "estimate": own[listed]}
                | {"x": [x for x, _ in where], "level": [level for _, level in where]}
                | {"typed": np.isin(listed, case.typed)}
            )
            ends = base + np.array([np.delete(own, listed).sum(), own.sum()])
            before, after = np.mean([model.from_scale(ends) for model in models], axis=0)
            totals.append(
                {"case": case.name, "metric": scale, "base": ends[0], "estimate": ends[1:]}
                | {"base_prediction": before, "prediction": after}
            )
    return {"shap_cases": stacked(contributions, CASES), "shap_totals": stacked(totals, TOTALS)}


METHOD = Method(
    name="shap",
    title="SHAP values",
    citation=(
        "Lundberg SM, Erion G, Chen H, et al. (2020). From local explanations to global understanding with "
        "explainable AI for trees. Nature Machine Intelligence 2, 56–67."
    ),
    run=run,
    tables={
        "shap": "ranking",
        "shap_dependence": "other",
        "shap_cases": "other",
        "shap_totals": "other",
    },
    describe=lambda options: (
        "SHAP values were computed for held-out rows: exactly for tree ensembles (path-dependent TreeSHAP) and linear "
        "models, and from seeded random orders of the features for other models. They are in log-odds for boosting "
        "and logistic models, in the logarithm of the rate or hazard for those with a Poisson loss, and otherwise in "
        "the probability or the outcome's unit. They were checked to add up to "
        "each prediction. A feature's importance is its mean absolute value. Each dot shown is the mean of a group of "
        f"similar rows, and each case is an invented profile, explained by the mean of the folds' models. {SAMPLED}"
    ),
    scope="model",
    reads_bins=True,
    weights=True,
    options=SampleOptions,
    uses=ranking_for_curves,
    reads_cases=True,
)
