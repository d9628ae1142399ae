"""The model kinds, with defaults that keep predicted risks honest on small and large tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from inspect import signature
from typing import Any, Literal

import numpy as np

from reportgen.outcomes.scoring import Loss


@dataclass(frozen=True)
class Task:
    """What the defaults depend on."""

    loss: Loss
    rows: int
    inputs: int
    surrogate: bool = False
    """The rows are runs of a simulator, which a model should follow closely."""
    weight: float | None = None
    """What all the rows weigh, if that is not their number."""

    @property
    def classifies(self) -> bool:
        return self.loss == "log_loss"

    @property
    def poisson(self) -> bool:
        return self.loss == "poisson_deviance"


@dataclass(frozen=True)
class Recipe:
    estimator: str
    """Its import path."""
    params: dict[str, Any]
    tuned: tuple[str, Sequence[Any]] | None = None
    """A parameter and its candidates, from the simplest model on."""
    rounds: str | None = None
    """The parameter that counts boosting rounds, which are chosen on held-out rows."""
    prior_weight: float = 0.0
    """The weight of the overall risk in each prediction, which keeps shares of few people off 0 and 1."""
    votes: bool = False
    """Its probabilities need calibrating."""
    nested: dict[str, Any] = field(default_factory=dict)
    """Parameters of the tree that an ensemble is built from."""
    lasso: bool = False
    """Its objective is the plain loss and an L1 penalty."""
    takes_weights: bool = True

    def build(self) -> Any:
        params = dict(self.params)
        if self.nested:
            kind = "Classifier" if self.estimator.endswith("Classifier") else "Regressor"
            params["estimator"] = Recipe(f"sklearn.tree.DecisionTree{kind}", self.nested).build()
        module, _, name = self.estimator.rpartition(".")
        estimator = getattr(import_module(module), name)
        if name == "LogisticRegression" and "alpha" in signature(estimator).parameters:
            params = _since_scikit_learn_1_10(params)
        return estimator(**params)


def _since_scikit_learn_1_10(params: dict[str, Any]) -> dict[str, Any]:
    """It takes 1 / C as alpha, and retires liblinear. Python 3.11 has no such version."""
    newer = {name: value for name, value in params.items() if name not in ("C", "intercept_scaling")}
    if newer.get("solver") == "liblinear":
        newer["solver"] = "newton-cd"
    return ({"alpha": 1 / params["C"]} if "C" in params else {}) | newer


@dataclass(frozen=True)
class Learner:
    title: str
    recipe: Callable[[Task], Recipe]
    inputs: Literal["ordered", "filled", "standardized"]
    most_rows: int
    most_features: int | None = 1000
    """None for the kinds that take any number of features, and keep sparse ones sparse."""
    extra: str | None = None
    poisson: bool = False
    """It has a Poisson loss, with which it learns rates and hazards on the log scale."""


def _either(task: Task, stem: str) -> str:
    return stem + ("Classifier" if task.classifies else "Regressor")


def _boosted_shape(task: Task) -> tuple[float, int, int, float]:
    """The learning rate, leaves per tree, rows per leaf and share of features per split."""
    rate, leaves = (0.07, 6) if task.rows < 10_000 else (0.1, 16) if task.rows < 50_000 else (0.15, 31)
    least = int(np.clip(task.rows // 20, 2, 20))
    if task.surrogate:
        return 0.15, 31, min(least, 5), 1.0
    return rate, leaves, least, float(np.clip(round(8 / task.inputs, 2), 0.25, 1))


def _gradient_boosting(task: Task) -> Recipe:
    rate, leaves, least, share = _boosted_shape(task)
    params = {
        "learning_rate": rate,
        "max_iter": 300,
        "max_leaf_nodes": leaves,
        "min_samples_leaf": least,
        "max_features": share,
        "l2_regularization": 3.0,
        "max_bins": 63 if task.rows < 10_000 and task.inputs > 20 else 255,
        "early_stopping": False,
    } | ({"loss": "poisson"} if task.poisson else {})
    return Recipe(_either(task, "sklearn.ensemble.HistGradientBoosting"), params, rounds="max_iter")


def _xgboost(task: Task) -> Recipe:
    rate, leaves, _, share = _boosted_shape(task)
    params = {
        "learning_rate": rate,
        "n_estimators": 300,
        "max_depth": leaves.bit_length(),
        "colsample_bynode": share,
        "reg_lambda": 3.0,
        "n_jobs": 1,
    } | ({"objective": "count:poisson"} if task.poisson else {})
    return Recipe(_either(task, "xgboost.XGB"), params, rounds="n_estimators")


def _lightgbm(task: Task) -> Recipe:
    rate, leaves, least, share = _boosted_shape(task)
    params = {
        "learning_rate": rate,
        "n_estimators": 300,
        "num_leaves": leaves,
        "min_child_samples": least,
        "colsample_bytree": share,
        "reg_lambda": 3.0,
        "n_jobs": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    } | ({"objective": "poisson"} if task.poisson else {})
    return Recipe(_either(task, "lightgbm.LGBM"), params, rounds="n_estimators")


def _random_forest(task: Task) -> Recipe:
    params: dict[str, Any]
    if task.surrogate:
        params = {
            "n_estimators": int(np.clip(300_000 // task.rows, 20, 100)),
            "max_features": 1.0,
            "min_samples_leaf": 5 if task.classifies else 1,
            "max_leaf_nodes": 4096,
        }
    else:
        params = {
            "n_estimators": 200 if task.rows < 1000 else 100,
            # The usual square root leaves strong features out of so many splits that risks crowd together.
            "max_features": max(int(1.5 * task.inputs**0.5), 0 if task.classifies else min(task.inputs // 2, 50)),
            "min_samples_leaf": 2 if task.rows < 100 else max(5, task.rows // 2000),
            "max_samples": None if task.rows < 20_000 else 20_000,
        }
    return Recipe(_either(task, "sklearn.ensemble.RandomForest"), params, prior_weight=0.005)


def _adaboost(task: Task) -> Recipe:
    tree = {"max_depth": 2 if task.classifies else 5, "max_features": min(task.inputs, max(8, round(task.inputs**0.5)))}
    params = {"n_estimators": 100, "learning_rate": 0.3 if task.classifies else 0.1}
    module = "sklearn.ensemble" if task.classifies else "reportgen.models.adaboost"
    return Recipe(
        _either(task, f"{module}.AdaBoost"), params, prior_weight=0.005 * task.poisson, votes=True, nested=tree
    )


def _decision_tree(task: Task) -> Recipe:
    least = int(np.clip(task.rows // 20, 2, max(30, task.rows // 1000)))
    tuned = ("max_leaf_nodes", (2, 4, 6, 9, 14, 24, 48, 128) if task.rows < 20_000 else (16, 64, 256))
    return Recipe(
        _either(task, "sklearn.tree.DecisionTree"), {"min_samples_leaf": least}, tuned, prior_weight=1 / (least + 1)
    )


def _lasso(task: Task) -> Recipe:
    # On standardized data, these run from twice the largest correlation that noise reaches to hardly any shrinkage.
    penalties = 2 * np.sqrt(2 * np.log(task.inputs + 1) / (task.weight or task.rows)) * 0.6 ** np.arange(12)
    if task.poisson:
        return Recipe("reportgen.models.poisson_lasso.PoissonLasso", {"tol": 1e-3}, ("alpha", _rounded(penalties)))
    if not task.classifies:
        return Recipe("sklearn.linear_model.Lasso", {"tol": 1e-3}, ("alpha", _rounded(penalties)), lasso=True)
    # liblinear penalizes the intercept too, unless its column is large.
    params = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 20.0, "tol": 1e-3}
    tuned = "C", _rounded(4 / (task.rows * penalties))
    return Recipe("sklearn.linear_model.LogisticRegression", params, tuned, lasso=True)


def _linear(task: Task) -> Recipe:
    penalties = 10.0 ** np.arange(3.5, -2.5, -0.5)
    if task.poisson:  # under a weaker penalty, a flag that three people have can make a risk all but certain
        tuned = "alpha", _rounded(2 * penalties[penalties >= 1] / (task.weight or task.rows))
        return Recipe("sklearn.linear_model.PoissonRegressor", {"max_iter": 300}, tuned)
    if not task.classifies:
        return Recipe("sklearn.linear_model.Ridge", {}, ("alpha", _rounded(penalties * 4)))
    return Recipe("sklearn.linear_model.LogisticRegression", {"max_iter": 300}, ("C", _rounded(1 / penalties)))


def _knn(task: Task) -> Recipe:
    most = max(task.rows // 3, 1)
    sizes = sorted({min(k, most) for k in ((100, 50, 25, 15) if task.classifies else (100, 50, 25, 12, 6, 3))})
    params = {"algorithm": "brute", "n_neighbors": sizes[0]}
    return Recipe(
        _either(task, "sklearn.neighbors.KNeighbors"),
        params,
        ("n_neighbors", sizes[::-1]),
        prior_weight=0.1,
        votes=True,
        takes_weights=False,
    )


def _neural_network(task: Task) -> Recipe:
    params = {
        "hidden_layer_sizes": (32,),
        "learning_rate_init": 0.004,
        "max_iter": int(np.clip(80_000 // task.rows, 8, 200)),
    } | ({"loss": "poisson"} if task.poisson else {})
    # The penalty is charged once per batch, so small tables need a stronger one.
    penalties = (40.0, 20.0, 8.0, 3.0, 0.5) if task.rows < 500 else (10.0, 3.0, 1.0, 0.2, 0.02)
    return Recipe(_either(task, "sklearn.neural_network.MLP"), params, ("alpha", penalties))


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.2g}") for value in values]


MODEL_KINDS = {
    "gradient_boosting": Learner("Histogram gradient boosting", _gradient_boosting, "ordered", 250_000, poisson=True),
    "random_forest": Learner("Random forest", _random_forest, "ordered", 100_000),
    "adaboost": Learner("AdaBoost", _adaboost, "filled", 30_000),
    "decision_tree": Learner("Decision tree", _decision_tree, "ordered", 60_000),
    "lasso": Learner("LASSO", _lasso, "standardized", 200_000, most_features=None, poisson=True),
    "linear": Learner(
        "Linear model with a ridge penalty", _linear, "standardized", 250_000, most_features=None, poisson=True
    ),
    "knn": Learner("Nearest neighbours", _knn, "standardized", 10_000, most_features=40),
    "neural_network": Learner(
        "Neural network", _neural_network, "standardized", 50_000, most_features=300, poisson=True
    ),
    "xgboost": Learner("XGBoost", _xgboost, "ordered", 250_000, extra="xgboost", poisson=True),
    "lightgbm": Learner("LightGBM", _lightgbm, "ordered", 250_000, extra="lightgbm", poisson=True),
}
MODEL_KINDS["auto"] = MODEL_KINDS["gradient_boosting"]
"""Each fold compares it with a linear model, and keeps the better."""
