"""The calibration slope and intercept, as values per row whose mean is the estimate and whose spread is its error."""

from __future__ import annotations

import numpy as np
from scipy.special import expit, logit

from reportgen.stats.arrays import Array

LEAST_RISK = 1e-6
STEPS = 60


def calibration_intercept(y: Array, risks: Array) -> Array:
    """The shift in log-odds that makes the mean prediction equal the observed risk."""
    score, shift = _log_odds(risks), 0.0
    for _ in range(STEPS):
        fitted = expit(score + shift)
        influence = (y - fitted) / np.mean(fitted * (1 - fitted))
        if abs(influence.mean()) < 1e-10:
            return shift + influence
        shift += np.clip(influence.mean(), -1, 1)
    return np.full(len(y), np.nan)


def calibration_slope(y: Array, risks: Array, fold: Array) -> Array:
    """The logistic coefficient of the predicted log-odds. All NaN where they are constant or separate the classes.

    Each fold has its own intercept. A fold with more events was trained on fewer, so that one intercept for all
    would give a weak model a strongly negative slope.
    """
    score, rows = _log_odds(risks), np.bincount(fold)
    score = score - (np.bincount(fold, score) / rows)[fold]
    slope, intercepts = 0.0, _log_odds(np.bincount(fold, y) / rows)
    for _ in range(STEPS if np.ptp(score) > 1e-9 else 0):
        fitted = expit(intercepts[fold] + slope * score)
        weight = fitted * (1 - fitted)
        weights = np.bincount(fold, weight)
        if weights.sum() < 1e-6:
            break
        centres = np.bincount(fold, weight * score) / np.maximum(weights, 1e-12)
        centred = score - centres[fold]
        influence = centred * (y - fitted) / max(np.mean(weight * centred**2), 1e-300)
        step = influence.mean()
        if abs(step) < 1e-9 * (1 + abs(slope)):
            return slope + influence
        slope += step
        intercepts += np.clip(np.bincount(fold, y - fitted) / np.maximum(weights, 1e-12), -2, 2) - step * centres
    return np.full(len(y), np.nan)


def _log_odds(risks: Array) -> Array:
    return logit(np.clip(risks, LEAST_RISK, 1 - LEAST_RISK))
