"""A model's test rows, as a Scoring reads them."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.models.fit import Fit
from reportgen.outcomes.scoring import Ranks, Tested
from reportgen.stats.arrays import at_rows

COMPARED_ROWS, COMPARED_MODELS = 1000, 5


def tested_by(data: Dataset, fit: Fit) -> Tested:
    fold = np.repeat(np.arange(len(fit.folds)), [len(each.test) for each in fit.folds])
    return Tested(
        outcome=data.outcome.take(fit.tested),
        target=data.target(fit.tested),
        predictions=fit.scored,
        explained=fit.predictions,
        fold=fold,
        clusters=at_rows(data.clusters, fit.tested),
        weights=at_rows(data.weights, fit.tested),
        widening=widening(*variances(data, fit)),
        ranks=None if fit.column is None else Ranks(fit.column, fit.column),
        site=None if data.sites is None else data.sites.codes[fit.tested],
        of_column=fit.column is not None,
    )


def variances(data: Dataset, fit: Fit) -> tuple[float, float]:
    """Of the predictions: what the other folds' rows add by training the model, and the whole."""
    if len(fit.folds) < 2 or fit.column is not None:
        return 0.0, 0.0
    rows = data.spaced_rows(COMPARED_ROWS)
    predictions = np.array([fold.model.predict(rows) for fold in fit.folds[:COMPARED_MODELS]])
    predictions -= predictions.mean(axis=1, keepdims=True)
    return (len(fit.folds) - 1) * predictions.var(axis=0, ddof=1).mean(), predictions.var()


def widening(from_training: float, whole: float) -> float:
    """How much wider an interval of a model's skill must be, because each fold trains on the others' test rows.

    A chance pattern that two folds share helps or harms both. That adds up to as much variance again, in proportion
    to the part of the predictions that changes with the training rows.
    """
    return float(np.sqrt(1 + min(from_training / whole, 1))) if whole > 0 else 1.0
