"""A plain prediction function, with scikit-learn's interface."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.stats.arrays import Array


def is_function(model: Any) -> bool:
    return callable(model) and not isinstance(model, type) and not hasattr(model, "predict")


class FunctionRegressor:
    """It gets a DataFrame, or where it fails on that, the same values as an array."""

    def __init__(self, function: Callable[[Any], Any], columns: list[str] | None = None) -> None:
        self.function, self.feature_names_in_ = function, columns

    def answers(self, inputs: Any) -> Array:
        try:
            answers = self.function(inputs)
        except (TypeError, pd.errors.InvalidIndexError, KeyError) as error:
            # Indexing like an array's, as in X[:, 0], fails with a tuple or a position. A missing name is a fault.
            if not isinstance(inputs, pd.DataFrame) or (isinstance(error, KeyError) and isinstance(error.args[0], str)):
                raise
            answers = self.function(inputs.to_numpy())
        return np.asarray(answers, dtype=float)

    def predict(self, inputs: Any) -> Array:
        return self.answers(inputs)


class FunctionClassifier(FunctionRegressor):
    """It gives the event's risk, or two columns as `predict_proba` does."""

    classes_ = np.array([0, 1])

    def predict_proba(self, inputs: Any) -> Array:
        answers = self.answers(inputs)
        risks = answers[:, 1] if answers.shape == (inputs.shape[0], 2) else answers.reshape(inputs.shape[0])
        if ((risks < 0) | (risks > 1)).any():
            raise ValueError("the function gives risks outside 0 to 1")
        return np.column_stack([1 - risks, risks])
