"""How well a model predicts rows that it did not train on."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from reportgen.methods.contract import Context, Method, NoOptions, Table, Tables
from reportgen.methods.model.parts.losses import loss_withheld
from reportgen.methods.model.parts.performance_curves import curves
from reportgen.privacy.gate import Protection
from reportgen.stats.arrays import Array
from reportgen.stats.calibration import calibration_intercept, calibration_slope
from reportgen.stats.metrics import auc_per_row, mean_interval, row_loss

Interval = tuple[float, float, float]
METRICS = {
    True: ("auc", "log_loss", "brier", "calibration_slope", "calibration_intercept"),
    False: ("r2", "mse", "mae"),
}
COMPARED_ROWS, COMPARED_MODELS = 1000, 5
UNDEFINED = "Not defined: the predictions or the outcomes do not vary, or the predictions part the outcomes perfectly."


def run(context: Context, options: NoOptions) -> Tables:
    data, fit = context.data, context.fit
    names, reason = METRICS[data.outcome.binary], loss_withheld(context)
    y, clusters = data.outcome.values[fit.tested], None if data.clusters is None else data.clusters[fit.tested]
    rows: list[tuple[float, ...]]
    if reason:
        rows = [(np.nan,) * 4] * len(names)
    elif data.outcome.binary:
        fold = np.repeat(np.arange(len(fit.folds)), [len(each.test) for each in fit.folds])
        rows = _binary(y, fit.predictions, fold, clusters, _widening(context))
    else:
        rows = _continuous(y, fit.predictions, clusters, _widening(context))
    table = pd.DataFrame(rows, columns=["estimate", "ci_low", "ci_high", "chance"], dtype=float)
    table.insert(0, "metric", names)
    note = pd.Series(UNDEFINED, table.index).where(table["estimate"].isna())
    table = table.assign(n=data.people(fit.tested), note=note, withheld=reason)
    return {"performance": table} | curves(context, reason)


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


def _widened(interval: Interval, widening: float) -> Interval:
    estimate, low, high = interval
    return estimate, estimate + (low - estimate) * widening, estimate + (high - estimate) * widening


def _binary(y: Array, risks: Array, fold: Array, clusters: Array | None, widening: float) -> list[tuple[float, ...]]:
    risk = y.mean()
    return [
        (*_auc(y, risks, fold, clusters, widening), 0.5),
        (*_positive(row_loss("log_loss", y, risks), clusters), row_loss("log_loss", y, np.full(len(y), risk)).mean()),
        (*_positive(row_loss("brier", y, risks), clusters), risk * (1 - risk)),
        (*_widened(mean_interval(calibration_slope(y, risks, fold), clusters), widening), 0.0),
        (*mean_interval(calibration_intercept(y, risks), clusters), np.nan),
    ]


def _auc(y: Array, risks: Array, fold: Array, clusters: Array | None, widening: float) -> Interval:
    """Within folds. Ranking one fold's predictions against another's puts a weak model's AUC below chance."""
    values = np.concatenate([auc_per_row(y[fold == k], risks[fold == k]) for k in np.unique(fold)])
    ranked = ~np.isnan(values)
    if not ranked.any():
        return np.nan, np.nan, np.nan
    area, _, high = mean_interval(values[ranked], None if clusters is None else clusters[ranked])
    if 1e-12 < area < 1 - 1e-12:
        margin = widening * (high - area) / (area * (1 - area))
        return area, expit(logit(area) - margin), expit(logit(area) + margin)
    # With no pair out of order there is no spread. The limit is the AUC at which that would still happen 1 time in 40.
    units = np.arange(len(y)) if clusters is None else clusters
    limit = 0.025 ** (1 / min(np.unique(units[y == side]).size for side in (0, 1)))
    return (1.0, limit, 1.0) if area > 0.5 else (0.0, 0.0, 1 - limit)


def _continuous(y: Array, predictions: Array, clusters: Array | None, widening: float) -> list[tuple[float, ...]]:
    errors, spread = row_loss("mse", y, predictions), (y - y.mean()) ** 2
    r2: Interval = np.nan, np.nan, np.nan
    if np.ptp(y) > 0:
        # The delta method: the outcome's variance is uncertain too.
        left = errors.mean() / spread.mean()
        _, least, most = _positive(left + widening * (errors - left * spread) / spread.mean(), clusters)
        r2 = 1 - left, 1 - most, 1 - least
    return [
        (*r2, 0.0),
        (*_positive(errors, clusters), spread.mean()),
        (*_positive(row_loss("mae", y, predictions), clusters), np.abs(y - np.median(y)).mean()),
    ]


def _positive(per_row: Array, clusters: Array | None) -> Interval:
    """A mean that cannot be negative, with its interval formed on the log scale."""
    mean, _, high = mean_interval(per_row, clusters)
    factor = np.exp((high - mean) / mean) if mean > 0 else 1.0
    return mean, mean / factor, mean * factor


METHOD = Method(
    name="performance",
    title="Model performance",
    citation=(
        "Steyerberg EW, Vickers AJ, Cook NR, et al. (2010). Assessing the performance of prediction models: "
        "a framework for traditional and novel measures. Epidemiology 21, 128–138."
    ),
    run=run,
    tables={
        "performance": Table(Protection("whole")),
        "performance_calibration": Table(Protection("crowds")),
        "performance_thresholds": Table(Protection("whole")),
    },
    describe=lambda options: (
        "Each model was judged on rows that it had not been trained on: for a yes/no outcome by the area under the ROC "
        "curve (AUC, averaged within folds), log loss, Brier score, and calibration slope and intercept; for a "
        "continuous outcome by R², mean squared error and mean absolute error. The 95% intervals come from each row's "
        "own contribution (DeLong's method for the AUC), and are clustered where rows share an id. Those of the AUC, "
        "the slope and R² are widened for the dependence between folds. Calibration, ROC, "
        "precision-recall and decision curves were computed from bins of the predictions."
    ),
    scope="model",
)
