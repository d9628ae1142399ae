"""Losses and AUC of predictions, row by row, so that intervals can come from their spread."""

from __future__ import annotations

import numpy as np
from scipy.special import kl_div

from reportgen.stats.arrays import Array
from reportgen.stats.inference import critical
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
    if metric == "accuracy":  # as a loss: whether a risk above one half calls the row wrongly
        return ((predictions > 0.5) != (y == 1)).astype(float)
    if metric == "mae":
        return np.abs(predictions - y)
    if metric == "poisson_deviance":
        return 2 * kl_div(y, np.maximum(predictions, _LEAST_PROBABILITY))
    raise ValueError(f"{metric} is not a loss per row")


def weighted(per_row: Array, weights: Array | None) -> Array:
    """Values whose plain mean is the weighted mean, and whose spread gives the sandwich's error."""
    if weights is None:
        return per_row
    relative = (weights / (weights.mean() or np.nan)).reshape(-1, *[1] * (per_row.ndim - 1))
    mean = (relative * per_row).mean(axis=0)
    return mean + relative * (per_row - mean)


def drawn_by_weight(weights: Array, count: int, start: float = 0.5) -> Array:
    """Positions at even steps through the weights, from `start` of a step. Unweighted, they stand for the weighted."""
    reached = weights.cumsum()
    steps = (np.arange(count) + start) * reached[-1] / count
    return reached.searchsorted(steps, side="right").clip(max=len(weights) - 1)


def auc_placements(y: Array, predictions: Array, weights: Array | None = None) -> Array:
    """DeLong's components: for each row, the share of the other class that it is ranked correctly against.

    Ties count half. The mean over either class is the AUC. All NaN if there is one class only.
    """
    if predictions.ndim == 2:
        return np.stack([auc_placements(y, column, weights) for column in np.ascontiguousarray(predictions.T)], axis=1)
    order, ranked = rising(predictions)
    is_event = (y == 1).take(order)
    weight = np.ones(len(y)) if weights is None else weights.take(order)
    tie = np.concatenate([[0], np.cumsum(ranked[1:] != ranked[:-1])])
    tied_events, tied_others = np.bincount(tie, weight * is_event), np.bincount(tie, weight * ~is_event)
    if not (tied_events.any() and tied_others.any()):
        return np.full(len(y), np.nan)
    others_below = (np.cumsum(tied_others) - tied_others / 2) / tied_others.sum()
    events_above = 1 - (np.cumsum(tied_events) - tied_events / 2) / tied_events.sum()
    placements = np.empty(len(y))
    placements[order] = np.where(is_event, others_below[tie], events_above[tie])
    return placements


def auc_per_row(y: Array, predictions: Array, weights: Array | None = None) -> Array:
    """Values whose mean is the AUC and whose standard error is DeLong's, for `mean_interval`."""
    placements = auc_placements(y, predictions, weights).T
    relative = np.ones(len(y)) if weights is None else weights / (weights.mean() or np.nan)
    risk = np.mean(relative * (y == 1))
    area = (relative * placements).mean(axis=-1, keepdims=True)
    return (area + relative * (placements - area) / np.maximum(np.where(y == 1, risk, 1 - risk), 1e-300)).T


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
    margin = float(critical(units - 1) * error)
    return estimate, estimate - margin, estimate + margin
