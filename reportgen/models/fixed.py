"""A model that was settled before it met these rows. It is scored on them all at once, with no folds."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.engine.estimators import Native
from reportgen.engine.model import Model
from reportgen.models.fit import Fit, Fold
from reportgen.models.folds import check_test_rows
from reportgen.models.training import predict_rows
from reportgen.stats.arrays import Array
from reportgen.study.models import ModelSpec


def fixed_fit(
    spec: ModelSpec, data: Dataset, model: Model, settings: str, held_out: bool, native: Native | None = None
) -> Fit:
    """One fold, which tests on the rows that the split column marks, or else on all.

    Rows for which the model has no prediction are left out.
    """
    test = tested_rows(data)
    predictions = predict_rows(model, data, test)
    known = ~np.isnan(predictions)
    train = np.delete(np.arange(len(data)), test)
    fold = Fold(train, test[known], model, predictions[known], native, settings)
    return Fit(spec, (fold,), held_out=held_out or data.test is not None)


def tested_rows(data: Dataset) -> Array:
    if data.test is None:
        return np.arange(len(data))
    check_test_rows(data, data.test, "validation.column")
    return np.flatnonzero(data.test)
