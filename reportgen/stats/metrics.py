"""Losses and AUC of predictions, row by row, so that intervals can come from their spread."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from reportgen.stats.arrays import Array
from reportgen.stats.ordering import rising

_LEAST_PROBABILITY = np.finfo(float).eps


def row_loss(metric: str, y: Array, predictions: Array) -> Array:
    """Each row's loss, in the shape of `predictions`: (n,) or (n, m)."""
    y = y[:, None] if predictions.ndim == 2 else y
    if metric == "log_loss":
        given_to_truth = np.where(y == 1, predictions, 1 - predictions)
        return -np.log(np.clip(given_to_truth, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    if metric in ("brier", "mse"):
        return (predictions - y) ** 2
    if metric == "mae":
        return np.abs(predictions - y)
    raise ValueError(f"{metric} is not a loss per row")


def auc_placements(y: Array, predictions: Array) -> Array:
    """DeLong's components: for each row, the share of the other class that it is ranked correctly against.

    Ties count half. The mean over either class is the AUC. All NaN if there is one class only.
    """
    if predictions.ndim == 2:
        return np.stack([auc_placements(y, column) for column in np.ascontiguousarray(predictions.T)], axis=1)
    events = np.count_nonzero(y == 1)
    if events in (0, len(y)):
        return np.full(len(y), np.nan)
    order, ranked = rising(predictions)
    is_event = (y == 1).take(order)
    tie = np.concatenate([[0], np.cumsum(ranked[1:] != ranked[:-1])])
    tied_events = np.bincount(tie, weights=is_event)
    tied_others = np.bincount(tie) - tied_events
    others_below = (np.cumsum(tied_others) - tied_others / 2) / (len(y) - events)
    events_above = 1 - (np.cumsum(tied_events) - tied_events / 2) / events
    placements = np.empty(len(y))
    placements[order] = np.where(is_event, others_below[tie], events_above[tie])
    return placements


def auc(y: Array, predictions: Array) -> Array:
    """The area under the ROC curve: one number for (n,), one per column for (n, m)."""
    weights = (y == 1) / max(np.count_nonzero(y == 1), 1)
    return (auc_placements(y, predictions).T * weights).sum(axis=-1)


def auc_per_row(y: Array, predictions: Array) -> Array:
    """Values whose mean is the AUC and whose standard error is DeLong's, for `mean_interval`."""
    placements = auc_placements(y, predictions).T
    share = np.where(y == 1, np.mean(y == 1), np.mean(y != 1))
    area = placements.mean(axis=-1, keepdims=True)
    return (area + (placements - area) / share).T


def mean_interval(per_row_values: Array, clusters: Array | None = None) -> tuple[float, float, float]:
    """The mean and its 95% interval. Rows that share a code in `clusters` count as one observation."""
    estimate = float(per_row_values.mean())
    residuals = per_row_values - estimate
    if clusters is not None:
        residuals = np.bincount(np.unique(clusters, return_inverse=True)[1], weights=residuals)
    units = len(residuals)
    if units < 2:
        return estimate, np.nan, np.nan
    error = np.sqrt((residuals**2).sum() * units / (units - 1)) / len(per_row_values)
    margin = float(stdtrit(units - 1, 0.975) * error)
    return estimate, estimate - margin, estimate + margin
