"""The user's parameters: laid over a kind's defaults, tried out before any long work, and put into words."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.errors import InputError, suggest
from reportgen.models.kinds import MODEL_KINDS, Recipe, Task
from reportgen.models.tuning import Training, with_params
from reportgen.outcomes.scoring import Loss, Target
from reportgen.stats.arrays import Array
from reportgen.stats.seeds import stream
from reportgen.study.models import ModelSpec

TRAINING_ROWS = "training_rows"
"""Our own parameter, beside the estimator's: the most rows that one fold trains on."""
_IN_OUTCOME_UNITS = {"ccp_alpha", "min_impurity_decrease", "gamma", "reg_alpha", "min_split_gain", "max_delta_step"}
_OTHER_LOSS = {"loss", "objective", "criterion", "base_score"}
_NOT_RANDOM = "KNeighborsClassifier", "KNeighborsRegressor", "PoissonRegressor"
_OWN_STOPPING = {"early_stopping_rounds", "early_stopping_round", "callbacks"}


def recipe_for(spec: ModelSpec, task: Task, random_state: int) -> Recipe:
    """What the user sets is not tuned. Threads are the build's to share out, so `n_jobs` stays as it is."""
    recipe = MODEL_KINDS[str(spec.kind)].recipe(task)
    given = {name: value for name, value in spec.params.items() if name not in (TRAINING_ROWS, "n_jobs")}
    of_tree = [name for name in given if name in recipe.nested or name.startswith("estimator__")]
    nested = {name.removeprefix("estimator__"): given.pop(name) for name in of_tree}
    seeded = {} if recipe.estimator.endswith(_NOT_RANDOM) else {"random_state": random_state}
    return replace(
        recipe,
        params=recipe.params | seeded | given,
        nested=recipe.nested | nested,
        tuned=None if recipe.tuned and recipe.tuned[0] in given else recipe.tuned,
        rounds=None if given.keys() & {recipe.rounds, "early_stopping"} else recipe.rounds,
        lasso=recipe.lasso and given.keys() <= {"C" if task.classifies else "alpha", "tol", "max_iter"},
    )


def outcome_scale(spec: ModelSpec, target: Target, loss: Loss) -> tuple[float, float]:
    """The centre and spread by which a target is standardized, so that one set of defaults suits any unit.

    It stays as it is where the user's parameters depend on its unit or sign.
    """
    in_own_unit = spec.params.keys() & (_IN_OUTCOME_UNITS | _OTHER_LOSS) or (
        spec.kind == "lasso" and "alpha" in spec.params
    )
    if loss == "log_loss" or in_own_unit:
        return 0.0, 1.0
    if loss == "poisson_deviance":
        return 0.0, target.mean or 1.0
    return target.mean, float(np.sqrt(np.average((target.y - target.mean) ** 2, weights=target.weights))) or 1.0


def try_params(spec: ModelSpec, loss: Loss, outcomes: Array, width: int) -> None:
    """Fit a few rounds to a few invented rows, so that the library itself judges the values."""
    where, most_rows = f'Model "{spec.name}"', spec.params.get(TRAINING_ROWS, 20)
    if not isinstance(most_rows, int) or most_rows < 20:
        raise InputError(f"{where}: params.{TRAINING_ROWS} must be a whole number of at least 20.")
    # A fold trains on at least half of the rows, which bounds parameters such as n_neighbors.
    rows = int(np.clip(len(outcomes) // 2, 4, 5000 if spec.kind == "knn" else 200))
    task = Task(loss, rows, min(width, 200))
    plain = MODEL_KINDS[str(spec.kind)].recipe(task)
    known = {*plain.build().get_params(), *plain.params, *plain.nested, TRAINING_ROWS} - _OWN_STOPPING
    for name in spec.params:
        if name not in known:
            estimator = plain.estimator.rpartition(".")[2]
            raise InputError(f'{where}: {estimator} has no parameter "{name}". {suggest(name, sorted(known))}')
    recipe = recipe_for(spec, task, 0)
    for name in {"n_estimators", "max_iter"} & recipe.params.keys():
        if isinstance(recipe.params[name], int):
            recipe = with_params(recipe, **{name: min(recipe.params[name], 2)})
    y = np.arange(rows) % 2.0 if task.classifies else np.quantile(outcomes, np.linspace(0, 1, rows))
    invented = stream(0, "trial").normal(size=(rows, task.inputs)) + 9 * np.argsort(np.argsort(y))[:, None] / rows
    try:
        estimator = Training(invented, Target(y), loss, []).fit(recipe)
        (estimator.predict_proba if task.classifies else estimator.predict)(invented[:2])
    except Exception as error:  # each library has its own error types
        raise InputError(
            f"{where}: {first_line(error)}. Correct its params ({params_in_words(spec.params)})."
        ) from error


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")


def params_in_words(params: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in params.items() if value is not None)
