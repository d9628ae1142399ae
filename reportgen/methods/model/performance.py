"""How well a model predicts rows that it did not train on."""

from __future__ import annotations

import numpy as np
import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Tables
from reportgen.methods.model.parts.losses import loss_withheld, on_tested
from reportgen.methods.model.parts.performance_curves import curves
from reportgen.outcomes.scoring import Estimate, Tested

COMPARED_ROWS, COMPARED_MODELS = 1000, 5
UNDEFINED = "Not defined: the predictions or the outcomes do not vary, or the predictions part the outcomes perfectly."


def run(context: Context, options: NoOptions) -> Tables:
    scoring, reason = context.data.outcome.kind.scoring, loss_withheld(context)
    scores = {} if reason else scoring.scores(_tested(context))
    table = pd.DataFrame([scores.get(metric, Estimate()) for metric in scoring.metrics], dtype=float)
    table.insert(0, "metric", scoring.metrics)
    note = pd.Series(UNDEFINED, table.index).where(table["estimate"].isna())
    table = table.assign(
        n=context.data.people(context.fit.tested), note=note, withheld=reason, basis=on_tested(context)
    )
    return {"performance": table} | curves(context, reason)


def _tested(context: Context) -> Tested:
    data, fit = context.data, context.fit
    fold = np.repeat(np.arange(len(fit.folds)), [len(each.test) for each in fit.folds])
    clusters, weights = (None if each is None else each[fit.tested] for each in (data.clusters, data.weights))
    outcome = data.outcome.take(fit.tested)
    target = outcome.kind.scoring.target(outcome, weights)
    return Tested(outcome, target, fit.scored, fit.predictions, fold, clusters, weights, _widening(context))


def _widening(context: Context) -> float:
    """How much wider an interval of a model's skill must be, because each fold trains on the others' test rows.

    A chance pattern that two folds share helps or harms both. That adds up to as much variance again, in proportion
    to the part of the predictions that changes with the training rows.
    """
    folds = context.fit.folds
    if len(folds) < 2:
        return 1.0
    rows = context.data.rows(slice(None, None, len(context.data) // COMPARED_ROWS + 1))
    predictions = np.array([fold.model.predict(rows) for fold in folds[:COMPARED_MODELS]])
    predictions -= predictions.mean(axis=1, keepdims=True)
    changing, whole = predictions.var(axis=0, ddof=1).mean(), predictions.var()
    return float(np.sqrt(1 + min((len(folds) - 1) * changing / whole, 1))) if whole > 0 else 1.0


METHOD = Method(
    name="performance",
    title="Model performance",
    citation=(
        "Steyerberg EW, Vickers AJ, Cook NR, et al. (2010). Assessing the performance of prediction models: "
        "a framework for traditional and novel measures. Epidemiology 21, 128–138."
    ),
    run=run,
    tables={
        "performance": "other",
        "performance_calibration": "other",
        "performance_thresholds": "other",
    },
    describe=lambda options: (
        "Each model was judged on rows that it had not been trained on: for a yes/no outcome by the area under the ROC "
        "curve (AUC, averaged within folds), log loss, Brier score, and calibration slope and intercept; for a "
        "continuous or ordinal outcome by R², mean squared error and mean absolute error; for a count by the share of "
        "Poisson deviance explained; and for a time to event by Harrell's C, and by the scores of a yes/no outcome at "
        "the horizon, weighted by the inverse probability of remaining uncensored. "
        "The 95% intervals come from each row's "
        "own contribution (DeLong's method for the AUC), and are clustered where rows share an id. Those of the AUC, "
        "C, the slope and R² are widened for the dependence between folds. Calibration, ROC, "
        "precision-recall and decision curves were computed from bins of the predictions."
    ),
    scope="model",
    weights=True,
)
