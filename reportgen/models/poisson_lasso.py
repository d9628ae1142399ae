"""The LASSO with a Poisson loss, which scikit-learn lacks, by reweighted least squares (Friedman et al. 2010)."""

from __future__ import annotations

from typing import Self

import numpy as np
from sklearn.linear_model import Lasso

from reportgen.stats.arrays import Array, Matrix


class PoissonLasso(Lasso):
    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        step = Lasso(**self.get_params() | {"warm_start": True})
        score = np.full(len(y), np.log(np.average(y, weights=weights)))
        for _ in range(25):
            expected = weights * np.exp(score)
            step.set_params(alpha=self.alpha * weights.sum() / expected.sum())
            step.fit(X, score + y / np.exp(score) - 1, sample_weight=expected)
            change = step.predict(X) - score
            # A full step can overshoot far where a few rows have most of the events.
            score += change / max(np.abs(change).max() / 2, 1)
            if np.abs(change).max() < 0.01:
                break
        self.coef_, self.intercept_, self.n_features_in_ = step.coef_, step.intercept_, X.shape[1]
        return self

    def predict(self, X: Matrix) -> Array:
        return np.exp(X @ self.coef_ + self.intercept_)
