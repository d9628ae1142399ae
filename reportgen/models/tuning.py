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
from reportgen.models.folds import Split, Units, cross_validate, hold_out
from reportgen.models.kinds import Recipe
from reportgen.outcomes.scoring import Loss, Target
from reportgen.stats.arrays import Array, Matrix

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
    target: Target
    """Its weights, if any, are about 1 for an ordinary row."""
    loss: Loss
    splits: list[Split]

    @property
    def event(self) -> Array | None:
        """Which of a classifier's classes is the event."""
        return np.array([False, True]) if self.loss == "log_loss" else None

    def fit(self, recipe: Recipe, rows: Array | None = None, **options: Any) -> Any:
        estimator, rows = recipe.build(), self._counted(rows, recipe.takes_weights)
        inputs, target = (self.inputs, self.target) if rows is None else (self.inputs[rows], self.target[rows])
        if rows is not None and isinstance(inputs, np.ndarray):
            inputs[:, np.isnan(inputs).all(axis=0)] = 0  # histogram boosting cannot bin a column with no value
        y = target.y if self.event is None else target.y.astype(int)
        if target.weights is not None and recipe.takes_weights:
            options["sample_weight"] = np.where(target.weights > 0, target.weights, 1e-3)
        with _LIBLINEAR if getattr(estimator, "solver", None) == "liblinear" else nullcontext():
            if recipe.lasso and inputs.shape[1] >= MANY_INPUTS and target.weights is None:
                penalty = recipe.params["alpha"] * len(y) if self.event is None else 1 / recipe.params["C"]
                return fit_active_set(estimator, inputs, y, self.event, penalty)
            return estimator.fit(inputs, y, **options)

    def _counted(self, rows: Array | None, takes_weights: bool) -> Array | None:
        """The rows that weigh anything. For an estimator that takes no weights, each as often as it weighs."""
        if (weights := self.target.weights) is None:
            return rows
        rows = np.arange(len(weights)) if rows is None else rows
        ends = np.cumsum(weights[rows])
        drawn = ends.searchsorted((np.arange(len(rows)) + 0.5) * ends[-1] / len(rows))
        counted, y = rows[weights[rows] > 0 if takes_weights else drawn], self.target.y
        if self.event is not None and np.ptp(y[counted]) == 0:  # a classifier must see both classes
            return np.append(counted, rows[y[rows] != y[counted[0]]][:1])
        return counted

    @property
    def tested(self) -> Array:
        return np.concatenate([test for _, test in self.splits])

    def held_out(self, recipe: Recipe, estimators: list[Any] | None = None) -> Array:
        """Predictions for `tested`, by an estimator for each split that did not train on them."""
        fitted = estimators or (self.fit(recipe, train) for train, _ in self.splits)
        parts = zip(fitted, self.splits, strict=True)
        predictions = np.concatenate([predictions_of(each, self.inputs[test], self.event) for each, (_, test) in parts])
        if self.loss != "mse":
            predictions += recipe.prior_weight * (self.target.mean - predictions)
        return predictions

    def losses(self, recipe: Recipe, estimators: list[Any] | None = None) -> Array:
        return self.target[self.tested].losses(self.loss, self.held_out(recipe, estimators))


@dataclass(frozen=True)
class Tuned:
    recipe: Recipe
    """With its open choice made."""
    trials: list[Any] | None = None
    """For each split, an estimator that was fitted on the way and stands for that choice."""
    final: Any = None
    """One that needs no second fit."""


def inner_splits(units: Units, once: bool, rng: np.random.Generator) -> list[Split]:
    """Small tables need every row's verdict; on large ones a part of the rows is enough."""
    rows = units.rows
    if once or (rows > 2000 and (units.strata is None or rows - np.bincount(units.strata).max() >= 200)):
        return hold_out(units, 0.3 if rows <= 2000 else 0.2 if rows < 100_000 else 0.1, rng)
    return cross_validate(units, 3, rng)


def with_params(recipe: Recipe, **params: Any) -> Recipe:
    return replace(recipe, params=recipe.params | params)


def untuned(recipe: Recipe) -> Recipe:
    """A cautious choice, made without trials."""
    if recipe.rounds:
        return with_params(recipe, **{recipe.rounds: UNTUNED_ROUNDS})
    if recipe.tuned:
        name, candidates = recipe.tuned
        return with_params(recipe, **{name: candidates[len(candidates) // 3]})
    return recipe


def tune(recipe: Recipe, training: Training) -> Tuned:
    if not training.splits:
        return Tuned(untuned(recipe))
    if not recipe.rounds:
        return _best_candidate(recipe, training)
    trials, curves = zip(*(_boosted_until_no_gain(recipe, training, *split) for split in training.splits), strict=True)
    if len(trials) == 1 and len(training.target) > MANY_ROWS:  # the rows held out would add little to a second fit
        rounds = trials[0].n_iter_ if recipe.rounds == "max_iter" else int(np.argmin(curves[0])) + 1
        return Tuned(with_params(recipe, **{recipe.rounds: rounds}), list(trials), trials[0])
    longest = max(map(len, curves))
    total = np.sum([np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves], axis=0)
    return Tuned(with_params(recipe, **{recipe.rounds: int(np.argmin(total)) + 1}), list(trials))


def _best_candidate(recipe: Recipe, training: Training) -> Tuned:
    if not recipe.tuned:
        return Tuned(recipe)
    name, candidates = recipe.tuned
    losses: list[float] = []
    for candidate in candidates:
        tried = with_params(recipe, **{name: candidate})
        trials = [training.fit(tried, train) for train, _ in training.splits]
        losses.append(training.losses(tried, trials).mean())
        if np.argmin(losses) == len(losses) - 1:
            best = Tuned(tried, trials)
        # Flexible models are the slow ones: stop once they have clearly begun to overfit.
        worse = np.array(losses[int(np.argmin(losses)) :]) / (min(losses) or 1) - 1
        if np.count_nonzero(worse > 1e-3) >= (1 if len(training.target) > MANY_ROWS else 2):
            break
    return best


def calibration(recipe: Recipe, training: Training) -> tuple[float, float] | None:
    """Platt's scaling, for models whose own probabilities are shares of votes, and so crowd together."""
    if not (recipe.votes and training.event is not None and training.splits):
        return None
    target, votes = training.target[training.tested], logit(training.held_out(recipe))
    line = Recipe("sklearn.linear_model.LogisticRegression", {"C": 10}).build()
    line.fit(votes[:, None], target.y, sample_weight=target.weights)
    # Votes that point the wrong way by chance are no reason to turn the model around.
    if line.coef_.item() < LEAST_SLOPE:
        return LEAST_SLOPE, float(logit(target.mean) - LEAST_SLOPE * votes.mean())
    return line.coef_.item(), line.intercept_.item()


def _boosted_until_no_gain(recipe: Recipe, training: Training, train: Array, test: Array) -> tuple[Any, Array]:
    """The estimator, and its loss on `test` after each round."""
    inputs, y, weights = training.inputs[test], training.target.y[test], training.target[test].weights
    if recipe.estimator.startswith("sklearn"):
        stopping = with_params(recipe, early_stopping=True, n_iter_no_change=PATIENCE)
        estimator = training.fit(stopping, train, X_val=inputs, y_val=y, sample_weight_val=weights)
        return estimator, -estimator.validation_score_[1:]
    stopping, each = with_params(recipe, early_stopping_rounds=PATIENCE), None if weights is None else [weights]
    if recipe.estimator.startswith("xgboost"):
        estimator = training.fit(stopping, train, eval_set=[(inputs, y)], sample_weight_eval_set=each, verbose=False)
    else:
        estimator = training.fit(stopping, train, eval_X=inputs, eval_y=y, eval_sample_weight=each)
    (metrics,) = estimator.evals_result_.values()
    return estimator, np.array(list(metrics.values())[-1])
