"""Choices made inside a fold, on parts of its training rows that are held out in turn."""

from __future__ import annotations

import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from reportgen.engine.estimators import predictions_of
from reportgen.models.active_set import MANY_INPUTS, fit_active_set
from reportgen.models.folds import Split, cross_validate, hold_out
from reportgen.models.kinds import Recipe
from reportgen.stats.arrays import Array, Matrix
from reportgen.stats.metrics import row_loss

PATIENCE = 20
"""Boosting rounds without a gain before the search stops."""
UNTUNED_ROUNDS = 30
MANY_ROWS = 20_000
LEAST_SLOPE = 0.05

# liblinear draws from one random generator per process, so fits in two threads would disturb each other.
_LIBLINEAR = threading.Lock()


@dataclass(frozen=True)
class Training:
    inputs: Matrix
    y: Array
    binary: bool
    splits: list[Split]

    @property
    def event(self) -> Array | None:
        return np.array([False, True]) if self.binary else None

    def fit(self, recipe: Recipe, rows: Array | None = None, **options: Any) -> Any:
        estimator = recipe.build()
        with _LIBLINEAR if getattr(estimator, "solver", None) == "liblinear" else nullcontext():
            inputs, y = (self.inputs, self.y) if rows is None else (self.inputs[rows], self.y[rows])
            if rows is not None and isinstance(inputs, np.ndarray):
                inputs[:, np.isnan(inputs).all(axis=0)] = 0  # histogram boosting cannot bin a column with no value
            y = y.astype(int) if self.binary else y
            if recipe.lasso and inputs.shape[1] >= MANY_INPUTS:
                penalty = 1 / recipe.params["C"] if self.binary else recipe.params["alpha"] * len(y)
                return fit_active_set(estimator, inputs, y, self.event, penalty)
            return estimator.fit(inputs, y, **options)

    def held_out(self, recipe: Recipe) -> tuple[Array, Array]:
        """Outcomes, and their predictions by models that did not train on them."""
        parts = [predictions_of(self.fit(recipe, train), self.inputs[test], self.event) for train, test in self.splits]
        predictions = np.concatenate(parts)
        if self.binary:
            predictions += recipe.prior_weight * (self.y.mean() - predictions)
        return np.concatenate([self.y[test] for _, test in self.splits]), predictions

    def loss(self, recipe: Recipe) -> float:
        return row_loss("log_loss" if self.binary else "mse", *self.held_out(recipe)).mean()


def inner_splits(y: Array, binary: bool, clusters: Array | None, once: bool, rng: np.random.Generator) -> list[Split]:
    """Small tables need every row's verdict; on large ones a part of the rows is enough."""
    if once or (len(y) > 2000 and (not binary or min(y.sum(), len(y) - y.sum()) >= 200)):
        return hold_out(y, binary, clusters, 0.3 if len(y) <= 2000 else 0.2 if len(y) < 100_000 else 0.1, rng)
    return cross_validate(y, binary, clusters, 3, rng)


def with_params(recipe: Recipe, **params: Any) -> Recipe:
    return replace(recipe, params=recipe.params | params)


def fit_tuned(recipe: Recipe, training: Training) -> tuple[Recipe, Any]:
    """The recipe with its open choice made, and its fitted estimator."""
    if not recipe.rounds:
        recipe = _best_candidate(recipe, training)
        return recipe, training.fit(recipe)
    trials = [_boosted_until_no_gain(recipe, training, *split) for split in training.splits]
    if len(trials) == 1 and len(training.y) > MANY_ROWS:  # the rows held out would add little to a second fit
        ((estimator, curve),) = trials
        rounds = getattr(estimator, "n_iter_", 0) if recipe.rounds == "max_iter" else int(np.argmin(curve)) + 1
        return with_params(recipe, **{recipe.rounds: rounds}), estimator
    recipe = with_params(recipe, **{recipe.rounds: _best_rounds([curve for _, curve in trials])})
    return recipe, training.fit(recipe)


def _best_candidate(recipe: Recipe, training: Training) -> Recipe:
    if not recipe.tuned:
        return recipe
    name, candidates = recipe.tuned
    if not training.splits:
        return with_params(recipe, **{name: candidates[len(candidates) // 3]})
    losses: list[float] = []
    for candidate in candidates:
        losses.append(training.loss(with_params(recipe, **{name: candidate})))
        # Flexible models are the slow ones: stop once they have clearly begun to overfit.
        worse = np.array(losses[int(np.argmin(losses)) :]) / (min(losses) or 1) - 1
        if np.count_nonzero(worse > 1e-3) >= (1 if len(training.y) > MANY_ROWS else 2):
            break
    return with_params(recipe, **{name: candidates[int(np.argmin(losses))]})


def calibration(recipe: Recipe, training: Training) -> tuple[float, float] | None:
    """Platt's scaling, for models whose own probabilities are shares of votes, and so crowd together."""
    if not (recipe.votes and training.binary and training.splits):
        return None
    y, votes = training.held_out(recipe)
    line = Recipe("sklearn.linear_model.LogisticRegression", {"C": 10}).build().fit(logit(votes)[:, None], y)
    # Votes that point the wrong way by chance are no reason to turn the model around.
    if line.coef_.item() < LEAST_SLOPE:
        return LEAST_SLOPE, float(logit(y.mean()) - LEAST_SLOPE * logit(votes).mean())
    return line.coef_.item(), line.intercept_.item()


def _best_rounds(curves: list[Array]) -> int:
    if not curves:
        return UNTUNED_ROUNDS
    longest = max(map(len, curves))
    total = np.sum([np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves], axis=0)
    return int(np.argmin(total)) + 1


def _boosted_until_no_gain(recipe: Recipe, training: Training, train: Array, test: Array) -> tuple[Any, Array]:
    """The estimator, and its loss on `test` after each round."""
    inputs, y = training.inputs[test], training.y[test]
    if recipe.estimator.startswith("sklearn"):
        stopping = with_params(recipe, early_stopping=True, n_iter_no_change=PATIENCE)
        estimator = training.fit(stopping, train, X_val=inputs, y_val=y)
        return estimator, -estimator.validation_score_[1:]
    stopping = with_params(recipe, early_stopping_rounds=PATIENCE)
    if recipe.estimator.startswith("xgboost"):
        estimator = training.fit(stopping, train, eval_set=[(inputs, y)], verbose=False)
    else:
        estimator = training.fit(stopping, train, eval_X=inputs, eval_y=y)
    (metrics,) = estimator.evals_result_.values()
    return estimator, np.array(list(metrics.values())[-1])
