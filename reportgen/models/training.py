"""Fitting one model kind on one fold."""

from __future__ import annotations

import warnings
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from reportgen.dataset import Array, Dataset, Matrix
from reportgen.engine.base import blocks, dense_columns
from reportgen.engine.encoding import Encoding
from reportgen.engine.estimators import Prediction, fastest_model
from reportgen.engine.linear import LinearModel
from reportgen.engine.model import Model
from reportgen.errors import InputError, suggest
from reportgen.models import inputs
from reportgen.models.fit import Fold
from reportgen.models.kinds import KINDS, Kind, Recipe, Task
from reportgen.models.tuning import Training, inner_splits, recalibration, tuned, with_params
from reportgen.seeds import stream
from reportgen.study import ModelSpec

TRAINING_ROWS = "training_rows"
"""Our own parameter, beside the estimator's: the most rows that one fold trains on."""
SURROGATE_ROWS = 40_000
DENSE_CELLS = 16_000_000
"""The most cells that sparse features are spread into, for the kinds that need dense rows."""
CHECKED_ROWS = 300
_UNREPORTED = {"random_state", "n_jobs", "verbose", "deterministic", "force_col_wise", "early_stopping"}


def fit_fold(
    data: Dataset, spec: ModelSpec, train: Array, test: Array, seed: int, columns: Array | None = None
) -> Fold:
    """Fit on `train` and predict `test`. With `columns`, the model reads only those features of its rows."""
    _ignore_convergence_warnings()
    kind, outcome = KINDS[str(spec.kind)], data.outcome
    rng = stream(seed, "fit", outcome.name, spec.kind)
    random_state = int(rng.integers(2**31))
    most_rows = min(kind.most_rows, SURROGATE_ROWS) if data.cell is not None else kind.most_rows
    seen = _sample(train, outcome.values, outcome.binary, spec.params.get(TRAINING_ROWS, most_rows), rng)
    offered = np.arange(len(data.features)) if columns is None else np.unique(columns).astype(np.intp)
    y = outcome.values[seen]
    splits = inner_splits(y, outcome.binary, None if data.clusters is None else data.clusters[seen], rng)

    read, encoding, encoded = _inputs(data, kind, seen, offered, rng)
    # One set of penalties then suits outcomes in any unit, and float32 loses nothing.
    centre, spread = (0.0, 1.0) if outcome.binary else (float(y.mean()), float(y.std()) or 1.0)
    if _in_outcome_units(spec):
        spread = 1.0
    if "loss" in spec.params or "objective" in spec.params or "criterion" in spec.params:
        centre = 0.0
    training = Training(encoded, (y - centre) / spread, outcome.binary, splits)
    task = Task(outcome.binary, *encoded.shape, surrogate=data.cell is not None)
    recipe = tuned(_recipe(spec, task, random_state), training)
    event = np.array([False, True]) if outcome.binary else None
    prediction = Prediction(training.fit(recipe), encoding.dense, event, slope=spread, offset=centre)
    if outcome.binary and spec.kind == "adaboost":
        prediction = recalibration(recipe, training, prediction)
    elif outcome.binary:
        prediction = replace(prediction, slope=1 - recipe.prior_weight, offset=recipe.prior_weight * float(y.mean()))
    del training, encoded

    checked = data.rows(np.concatenate([rows[:: len(rows) // CHECKED_ROWS + 1] for rows in (seen, test)]))
    expected = prediction(dense_columns(checked, read))
    model, native = fastest_model(prediction, read, encoding.reading(read[encoding.source]), checked, expected)
    if isinstance(model, LinearModel):
        native = "coefficient", model.spread(data.rows(seen[:: len(seen) // inputs.SUMMARY_ROWS + 1]))
    settings = _settings(kind, recipe, prediction, (len(seen), len(train)), (len(read), len(offered)))
    return Fold(train, test, model, predict_rows(model, data, test), native, settings)


def predict_rows(model: Model, data: Dataset, rows: Array) -> Array:
    """Predictions for these rows of the data, without a copy of them all."""
    parts = blocks(len(rows), data.values.size // len(data))
    return np.concatenate([np.empty(0), *(model.predict(data.rows(rows[part])) for part in parts)])


def check_spec(spec: ModelSpec, data: Dataset) -> None:
    """Refuse a missing extra or a wrong parameter, by a trial on a few invented rows."""
    if spec.kind is None:
        return
    kind, where = KINDS[spec.kind], f'Model "{spec.name}"'
    if kind.extra and find_spec(kind.extra) is None:
        raise InputError(
            f'{where} needs {kind.title}, which is not installed. Run: pip install "reportgen[{kind.extra}]"'
        )
    if not spec.params:
        return
    _ignore_convergence_warnings()
    most_rows = spec.params.get(TRAINING_ROWS, kind.most_rows)
    if not isinstance(most_rows, int) or most_rows < 20:
        raise InputError(f"{where}: params.{TRAINING_ROWS} must be a whole number of at least 20.")
    for outcome in data.outcomes:
        if spec.outcome in (None, outcome.name):
            _try_params(spec, where, outcome.binary, outcome.values[~np.isnan(outcome.values)], len(data.features))


def _try_params(spec: ModelSpec, where: str, binary: bool, outcomes: Array, width: int) -> None:
    # A fold trains on at least half of the rows, which bounds parameters such as n_neighbors.
    rows = int(np.clip(len(outcomes) // 2, 4, 1000 if spec.kind == "knn" else 200))
    task = Task(binary, rows, min(width, 200))
    plain = KINDS[str(spec.kind)].recipe(task)
    known = [*plain.build().get_params(), *plain.params, *plain.nested, TRAINING_ROWS]
    for name in spec.params:
        if name not in known:
            raise InputError(
                f'{where}: {plain.estimator.rpartition(".")[2]} has no parameter "{name}". {suggest(name, known)}'
            )
    recipe = _recipe(spec, task, 0)
    for name in {"n_estimators", "max_iter"} & recipe.params.keys():
        if isinstance(recipe.params[name], int):
            recipe = with_params(recipe, **{name: min(recipe.params[name], 2)})
    y = np.arange(rows) % 2.0 if binary else np.quantile(outcomes, np.linspace(0, 1, rows))
    invented = stream(0, "trial").normal(size=(rows, task.inputs)) + np.argsort(np.argsort(y))[:, None] / rows * 9
    try:
        estimator = Training(invented, y, binary, []).fit(recipe)
        (estimator.predict_proba if binary else estimator.predict)(invented[:2])
    except Exception as error:  # each library has its own error types
        reason = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(f"{where}: {reason}. Correct its params ({_listed(spec.params)}).") from error


def _recipe(spec: ModelSpec, task: Task, random_state: int) -> Recipe:
    """The kind's defaults under the user's parameters. What the user sets is not tuned."""
    recipe = KINDS[str(spec.kind)].recipe(task)
    given = {name: value for name, value in spec.params.items() if name not in (TRAINING_ROWS, "n_jobs")}
    nested = {name.removeprefix("estimator__"): given.pop(name) for name in list(given) if _is_nested(name, recipe)}
    seeded = {} if spec.kind == "knn" else {"random_state": random_state}
    return replace(
        recipe,
        params=recipe.params | seeded | given,
        nested=recipe.nested | nested,
        tuned=None if recipe.tuned and recipe.tuned[0] in given else recipe.tuned,
        rounds=None if given.keys() & {recipe.rounds, "early_stopping"} else recipe.rounds,
    )


def _is_nested(name: str, recipe: Recipe) -> bool:
    return name in recipe.nested or name.startswith("estimator__")


def _in_outcome_units(spec: ModelSpec) -> bool:
    """Whether the user has set a parameter whose meaning depends on the outcome's unit."""
    by_unit = {"ccp_alpha", "min_impurity_decrease", "gamma", "reg_alpha", "min_split_gain"}
    return bool(spec.params.keys() & (by_unit | {"alpha"} if spec.kind == "lasso" else by_unit))


def _sample(train: Array, y: Array, binary: bool, most: int, rng: np.random.Generator) -> Array:
    """At most about `most` of the training rows, with each class in its own proportion."""
    if len(train) <= most:
        return train
    classes = [train[y[train] == 0], train[y[train] == 1]] if binary else [train]
    parts = [rng.choice(rows, max(round(most * len(rows) / len(train)), 1), replace=False) for rows in classes]
    return np.sort(np.concatenate(parts))


def _inputs(
    data: Dataset, kind: Kind, seen: Array, offered: Array, rng: np.random.Generator
) -> tuple[Array, Encoding, Matrix]:
    """The features that the model reads, how its inputs follow from those, and the training inputs."""
    rows, y, read = data.rows(seen), data.outcome.values[seen], offered
    if kind.most_features:
        room = kind.most_features if isinstance(rows, np.ndarray) else DENSE_CELLS // len(seen)
        read = inputs.strongest(data.features, rows, y, offered, min(kind.most_features, room))
        rows = dense_columns(rows, read)
    elif len(read) < rows.shape[1]:
        rows = rows[:, read]
    if not len(read):
        # With its only feature left out, a model still has to predict: give it one constant input.
        constant = Encoding(inputs.lines(np.zeros(1, dtype=np.intp), slope=0, fill=0))
        return np.zeros(1, dtype=np.intp), constant, np.zeros((len(seen), 1))
    features = [data.features[j] for j in read]
    if kind.inputs != "standardized":
        return read, *inputs.for_trees(features, rows, y, kind.inputs == "ordered", rng)
    encoding = inputs.standardized(features, rows, flag_missing=True)
    return read, encoding, encoding.apply(rows)


def _settings(
    kind: Kind, recipe: Recipe, prediction: Prediction, rows: tuple[int, int], features: tuple[int, int]
) -> str:
    shown = {name: value for name, value in (recipe.params | recipe.nested).items() if name not in _UNREPORTED}
    sentences = [f"{kind.title} ({type(prediction.estimator).__name__}: {_listed(shown)})."]
    if chosen := recipe.rounds or (recipe.tuned and recipe.tuned[0]):
        sentences.append(f"{chosen} was chosen within each fold's training rows.")
    if kind.inputs == "standardized":
        sentences.append("Numbers are standardized, with far outliers drawn in; each common level has an indicator.")
    else:
        sentences.append("Levels are ordered by their mean outcome in the training rows.")
    if kind.inputs != "ordered":
        sentences.append("A missing number takes the median, and a flag.")
    if prediction.log_odds:
        sentences.append("Its votes are calibrated into probabilities within the training rows.")
    elif prediction.event is not None and recipe.prior_weight:
        sentences.append(f"Predicted risks are moved {recipe.prior_weight:.1%} of the way to the overall risk.")
    if rows[0] < rows[1]:
        sentences.append(f"Each fold trains on a random sample of about {round(rows[0], -1):,} rows.")
    if features[0] < features[1]:
        sentences.append(f"It reads the {features[0]:,} features most associated with the outcome in those rows.")
    return " ".join(sentences)


def _listed(params: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in params.items() if value is not None)


def _ignore_convergence_warnings() -> None:
    """Held-out rows judge each fit. `catch_warnings` would not be safe in threads."""
    from sklearn.exceptions import ConvergenceWarning

    warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.")
