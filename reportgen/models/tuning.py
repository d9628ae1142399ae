"""Choices made inside a fold, on parts of its training rows that are held out in turn."""

from __future__ import annotations

import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from reportgen.dataset import Array, Matrix
from reportgen.engine.estimators import Prediction, predictions_of
from reportgen.models.folds import Split, cross_validate, hold_out
from reportgen.models.kinds import Recipe
from reportgen.stats.metrics import row_loss

PATIENCE = 20
"""Boosting rounds without a gain before the search stops."""
UNTUNED_ROUNDS = 30

# liblinear draws from one random generator per process, so fits in two threads would disturb each other.
_LIBLINEAR = threading.Lock()


@dataclass(frozen=True)
class Training:
    inputs: Matrix
    y: Array
    binary: bool
    splits: list[Split]

    def fit(self, recipe: Recipe, rows: Array | slice | None = None, **options: Any) -> Any:
        estimator = recipe.build()
        with _LIBLINEAR if recipe.params.get("solver") == "liblinear" else nullcontext():
            inputs, y = (self.inputs, self.y) if rows is None else (self.inputs[rows], self.y[rows])
            return estimator.fit(inputs, y.astype(int) if self.binary else y, **options)

    def held_out(self, recipe: Recipe) -> tuple[Array, Array]:
        """Outcomes, and their predictions by models that did not train on them."""
        event = np.array([False, True]) if self.binary else None
        parts = [predictions_of(self.fit(recipe, train), self.inputs[test], event) for train, test in self.splits]
        return np.concatenate([self.y[test] for _, test in self.splits]), np.concatenate(parts)

    def loss(self, recipe: Recipe) -> float:
        y, predictions = self.held_out(recipe)
        if not self.binary:
            return row_loss("mse", y, predictions).mean()
        return row_loss("log_loss", y, predictions + recipe.prior_weight * (self.y.mean() - predictions)).mean()


def inner_splits(y: Array, binary: bool, clusters: Array | None, rng: np.random.Generator) -> list[Split]:
    """Small tables need every row's verdict; on large ones a fifth of the rows is enough."""
    if len(y) > 2000 and (not binary or min(y.sum(), len(y) - y.sum()) >= 200):
        return hold_out(y, binary, clusters, 0.2, rng)
    return cross_validate(y, binary, clusters, 3, rng)


def with_params(recipe: Recipe, **params: Any) -> Recipe:
    return replace(recipe, params=recipe.params | params)


def tuned(recipe: Recipe, training: Training) -> Recipe:
    """The recipe with its open choice made."""
    if recipe.rounds:
        return with_params(recipe, **{recipe.rounds: _best_rounds(recipe, training)})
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
        if np.count_nonzero(worse > 1e-3) >= (1 if len(training.y) > 20_000 else 2):
            break
    return with_params(recipe, **{name: candidates[int(np.argmin(losses))]})


def recalibration(recipe: Recipe, training: Training, fitted: Prediction) -> Prediction:
    """Platt's scaling, for AdaBoost: its own probabilities are shares of votes, and all lie near one half."""
    from sklearn.linear_model import LogisticRegression

    if not training.splits:
        return replace(fitted, log_odds=True)
    y, votes = training.held_out(recipe)
    line = LogisticRegression(C=10).fit(logit(votes)[:, None], y)
    # Votes that point the wrong way by chance are no reason to turn the model around.
    if line.coef_.item() <= 0:
        return replace(fitted, log_odds=True, slope=0.01, offset=float(logit(y.mean())))
    return replace(fitted, log_odds=True, slope=line.coef_.item(), offset=line.intercept_.item())


def _best_rounds(recipe: Recipe, training: Training) -> int:
    if not training.splits:
        return UNTUNED_ROUNDS
    curves = [_loss_by_round(recipe, training, train, test) for train, test in training.splits]
    longest = max(map(len, curves))
    total = np.sum([np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves], axis=0)
    return int(np.argmin(total)) + 1


def _loss_by_round(recipe: Recipe, training: Training, train: Array, test: Array) -> Array:
    inputs, y = training.inputs[test], training.y[test]
    if recipe.estimator.startswith("sklearn"):
        stopping = with_params(recipe, early_stopping=True, n_iter_no_change=PATIENCE)
        return -training.fit(stopping, train, X_val=inputs, y_val=y).validation_score_[1:]
    stopping = with_params(recipe, early_stopping_rounds=PATIENCE)
    if recipe.estimator.startswith("xgboost"):
        history = training.fit(stopping, train, eval_set=[(inputs, y)], verbose=False).evals_result()
    else:
        history = training.fit(stopping, train, eval_X=inputs, eval_y=y).evals_result_
    (metrics,) = history.values()
    return np.array(list(metrics.values())[-1])
