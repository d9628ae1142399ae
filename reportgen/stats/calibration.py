"""The calibration slope and intercept, as values per row whose mean is the estimate and whose spread is its error."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from reportgen.stats.arrays import Array

LEAST_RISK = 1e-6
STEPS = 60


def calibration_intercept(y: Array, risks: Array, weights: Array | None = None) -> Array:
    """The shift in log-odds that makes the mean prediction equal the observed risk."""
    score, shift, counted = _log_odds(risks), 0.0, _relative(weights, len(y))
    for _ in range(STEPS):
        fitted = expit(score + shift)
        influence = counted * (y - fitted) / np.mean(counted * fitted * (1 - fitted))
        if abs(influence.mean()) < 1e-10:
            return shift + influence
        shift += np.clip(influence.mean(), -1, 1)
    return np.full(len(y), np.nan)


def calibration_slope(y: Array, risks: Array, fold: Array, weights: Array | None = None) -> Array:
    """The logistic coefficient of the predicted log-odds. All NaN where they are constant or separate the classes.

    Each fold has its own intercept. A fold with more events was trained on fewer, so that one intercept for all
    would give a weak model a strongly negative slope.
    """
    score, counted = _log_odds(risks), _relative(weights, len(y))
    rows = np.maximum(np.bincount(fold, counted), 1e-12)
    score = score - (np.bincount(fold, counted * score) / rows)[fold]
    slope, intercepts = 0.0, _log_odds(np.bincount(fold, counted * y) / rows)
    for _ in range(STEPS if np.ptp(score) > 1e-9 else 0):
        fitted = expit(intercepts[fold] + slope * score)
        weight, residuals = counted * fitted * (1 - fitted), counted * (y - fitted)
        information = np.maximum(np.bincount(fold, weight), 1e-12)
        if information.sum() < 1e-6:
            break
        centres = np.bincount(fold, weight * score) / information
        centred = score - centres[fold]
        influence = centred * residuals / max(np.mean(weight * centred**2), 1e-300)
        step = influence.mean()
        if abs(step) < 1e-9 * (1 + abs(slope)):
            return slope + influence
        slope += step
        intercepts += np.clip(np.bincount(fold, residuals) / information, -2, 2) - step * centres
    return np.full(len(y), np.nan)


def _relative(weights: Array | None, rows: int) -> Array:
    return np.ones(rows) if weights is None else weights / weights.mean()


def _log_odds(risks: Array) -> Array:
    return logit(np.clip(risks, LEAST_RISK, 1 - LEAST_RISK))
