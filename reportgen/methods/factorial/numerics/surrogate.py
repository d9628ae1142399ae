"""The surrogate model's answers for the gaps in a grid."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.methods.factorial.numerics.design import Design
from reportgen.models.fit import Fit
from reportgen.stats.arrays import Array

MOST_PREDICTIONS = 100_000


def _values(design: Design, axis: int, steps: Array) -> Array:
    """Steps x the axis's factors, as the model takes them."""
    along = design.grid.axes[axis]
    return np.column_stack(
        [design.factors[j].values[row[steps]] for j, row in zip(along.factors, along.settings, strict=True)]
    )


def _rows(design: Design, steps: list[Array]) -> Array:
    rows = np.empty((len(steps[0]), len(design.factors)))
    for i, axis in enumerate(design.grid.axes):
        rows[:, axis.factors] = _values(design, i, steps[i])
    return rows


def predicted(fit: Fit, design: Design, steps: list[Array]) -> Array:
    """The surrogate's answer at these places on the grid."""
    rows = _rows(design, steps)
    folds = fit.folds[: max(MOST_PREDICTIONS // len(rows), 1)]
    return np.mean([fold.model.predict(rows) for fold in folds], axis=0)


def squared_error(fit: Fit, data: Dataset) -> float:
    """On held-out runs."""
    return float(np.mean((data.outcome.values[fit.tested] - fit.predictions) ** 2))
