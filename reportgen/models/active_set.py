"""A LASSO on many inputs, fitted on those that can get a coefficient. The answer is that of a fit on all of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from reportgen.engine.estimators import predictions_of
from reportgen.stats.arrays import Array, Matrix

MANY_INPUTS = 500
MARGIN = 0.8
"""After a first fit, inputs this close to the penalty come along, so that a second is usually the last."""


def fit_active_set(estimator: Any, inputs: Matrix, y: Array, event: Array | None, penalty: float) -> Any:
    """A coefficient is 0 just where its input's product with the residuals is within `penalty`."""
    active, residuals = np.zeros(inputs.shape[1], dtype=bool), y - y.mean()
    while True:
        pull = np.abs(inputs.T @ residuals.astype(inputs.dtype))
        if active.any() and not (pull[~active] > penalty).any():
            break
        active |= pull >= (MARGIN * penalty if active.any() else min(penalty, pull.max()))
        some = inputs[:, np.flatnonzero(active)]
        residuals = y - predictions_of(estimator.fit(some, y), some, event)
    coef = np.zeros((*estimator.coef_.shape[:-1], len(active)), estimator.coef_.dtype)
    coef[..., active] = estimator.coef_
    estimator.coef_, estimator.n_features_in_ = coef, len(active)
    return estimator
