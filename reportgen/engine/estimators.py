"""From a fitted estimator to the fastest model that gives the same answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from reportgen.engine.base import BaseModel
from reportgen.engine.batched import BatchedModel
from reportgen.engine.encoding import Encoding
from reportgen.engine.flat import flatten
from reportgen.engine.libraries import read_ensemble
from reportgen.engine.linear import linear_model
from reportgen.engine.model import Scale
from reportgen.engine.trees import TreeModel
from reportgen.stats.arrays import Array, Matrix

Native = tuple[str, Array]


@dataclass(frozen=True, eq=False)
class Prediction:
    """An estimator's answer for dense coded rows: slope * its own + offset."""

    estimator: Any
    prepare: Callable[[Array], Any]
    """From the rows to what the estimator takes."""
    event: Array | None
    """Which of a classifier's classes count as the event."""
    slope: float = 1.0
    offset: float = 0.0
    calibration: tuple[float, float] | None = None
    """The slope and intercept of a last correction, on the log-odds of that."""
    logarithm: bool = False
    """It answers with the logarithm, on which a model with a Poisson loss adds up."""

    @property
    def scale(self) -> Scale:
        return "log_outcome" if self.logarithm else "outcome" if self.event is None else "probability"

    def __call__(self, rows: Array) -> Array:
        answers = self.slope * predictions_of(self.estimator, self.prepare(rows), self.event) + self.offset
        if self.calibration is None:
            return np.log(answers) if self.logarithm else answers
        return expit(self.calibration[0] * logit(answers) + self.calibration[1])


def predictions_of(estimator: Any, inputs: Any, event: Array | None) -> Array:
    if event is None:
        return np.asarray(estimator.predict(inputs), dtype=float).reshape(inputs.shape[0])
    return np.asarray(estimator.predict_proba(inputs), dtype=float)[:, event].sum(axis=1)


def steps_of(estimator: Any) -> list[Any]:
    """The transformers of a pipeline or search, and last its model."""
    if hasattr(estimator, "best_estimator_"):
        return steps_of(estimator.best_estimator_)
    if not hasattr(estimator, "steps"):
        return [estimator]
    *before, (_, last) = estimator.steps
    return [*(step for _, step in before if hasattr(step, "transform")), *steps_of(last)]


def fastest_model(
    prediction: Prediction,
    columns: Array,
    encoding: Encoding | None,
    sample: Matrix,
    expected: Array,
    invented: Array | None = None,
    precision: float = 0.0,
) -> tuple[BaseModel, Native | None]:
    """The model, and its own importance per feature.

    `prediction` reads `columns`, and `encoding` says how the final step's inputs follow from full rows. A fast form is
    used only if it repeats the answers that are `expected` for `sample` and then for the `invented` rows.
    """
    final, width = steps_of(prediction.estimator)[-1], sample.shape[1]
    general = BatchedModel(prediction.scale, width, columns, prediction, _microseconds(final, len(columns)))
    if encoding is None:
        return general, None
    fast, native, tolerance = _fast_form(final, prediction, encoding, sample)
    if fast is None:
        return general, native
    parts = [sample] if invented is None else [sample, invented]
    answers = np.concatenate([fast.predict(rows, additive=prediction.logarithm) for rows in parts])
    tolerance, usual = max(tolerance, precision), np.abs(expected[: sample.shape[0]]).max() + prediction.logarithm
    return fast if np.allclose(answers, expected, rtol=100 * tolerance, atol=tolerance * usual) else general, native


def has_fast_form(estimator: Any, event: Array | None) -> bool:
    """Whether its last step is a line or a sum of trees, so that a user would expect exact SHAP values."""
    final = steps_of(estimator)[-1]
    return _is_linear(final, event) or read_ensemble(final, event) is not None


def _fast_form(
    final: Any, prediction: Prediction, encoding: Encoding, sample: Matrix
) -> tuple[BaseModel | None, Native | None, float]:
    event = prediction.event
    slope, offset = prediction.calibration or (prediction.slope, prediction.offset)
    if prediction.logarithm:
        slope, offset = 1.0, float(np.log(slope))
    if _is_linear(final, event):
        sign = -1 if event is not None and event[0] else 1
        weights = np.ravel(final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_)
        factor = sign * slope
        intercept = factor * float(np.ravel(final.intercept_)[0]) + offset
        scale: Scale = prediction.scale if event is None else "log_odds"
        linear = linear_model(scale, encoding, factor * weights.astype(float), intercept, sample)
        return linear, ("coefficient", linear.spread(sample)), 1e-5 if weights.dtype == np.float32 else 1e-8
    ensemble = read_ensemble(final, event)
    if ensemble is None or (encoding.inputs["slope"] < 0).any():
        return None, None, 0
    flat, columns = flatten(ensemble.trees, encoding, slope, slope * ensemble.offset + offset)
    inputs, gains = ensemble.trees.input, ensemble.trees.gain
    gains = np.bincount(encoding.source[inputs[gains > 0]], gains[gains > 0], minlength=sample.shape[1])
    native = ensemble.metric, gains / (gains.sum() or 1)
    return (
        TreeModel(prediction.scale if event is None else ensemble.scale, sample.shape[1], columns, flat),
        native,
        ensemble.tolerance,
    )


def _is_linear(final: Any, event: Array | None) -> bool:
    one_line = hasattr(final, "coef_") and hasattr(final, "intercept_") and np.size(final.intercept_) == 1
    return one_line and (event is None or len(event) == 2)


def _microseconds(final: Any, width: int) -> float:
    """A rough cost of one prediction."""
    inputs = getattr(final, "n_features_in_", width)
    work = 0.0
    if hasattr(final, "n_samples_fit_"):
        work = final.n_samples_fit_ * (0.003 + inputs * 6e-5) + 0.2 * getattr(final, "n_neighbors", 0)
    elif hasattr(final, "support_"):
        work = np.size(final.support_) * (0.02 + inputs * 1e-3)
    elif hasattr(final, "coefs_"):
        work = sum(layer.size for layer in final.coefs_) * 1e-4
    elif not hasattr(final, "coef_"):
        work = 0.1 * max(len(getattr(final, "estimators_", ())), 100)
    return 0.2 + 0.015 * inputs + work
