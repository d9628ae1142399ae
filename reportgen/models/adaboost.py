"""AdaBoost for a continuous outcome, as a sum of trees."""

from __future__ import annotations

import numpy as np
from sklearn import ensemble

from reportgen.stats.arrays import Array


class AdaBoostRegressor(ensemble.AdaBoostRegressor):
    """Answers with the weighted mean of its trees. Their weighted median would have no exact SHAP values."""

    @property
    def tree_weights(self) -> Array:
        weights = self.estimator_weights_[: len(self.estimators_)]
        return weights / weights.sum() if weights.sum() > 0 else np.full(len(weights), 1 / len(weights))

    def predict(self, X: Array) -> Array:
        return self.tree_weights @ np.array([tree.predict(X) for tree in self.estimators_])
