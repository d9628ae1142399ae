"""Fitting one model kind on one fold."""

from __future__ import annotations

import warnings
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset
from reportgen.engine.base import blocks, dense_columns
from reportgen.engine.encoding import Encoding, lines
from reportgen.engine.estimators import Prediction, fastest_model
from reportgen.engine.linear import LinearModel
from reportgen.engine.model import Model
from reportgen.engine.trees import load_kernels
from reportgen.errors import InputError
from reportgen.models import inputs
from reportgen.models.fit import Fold
from reportgen.models.kinds import KINDS, Kind, Recipe, Task
from reportgen.models.params import TRAINING_ROWS, listed, outcome_scale, recipe_for, try_params
from reportgen.models.tuning import Training, calibration, fit_tuned, inner_splits
from reportgen.stats.arrays import Array, Matrix
from reportgen.stats.seeds import stream
from reportgen.study.settings import ModelSpec

SURROGATE_ROWS = 40_000
DENSE_CELLS = 12_000_000
"""The most cells that sparse features are spread into, for the kinds that need dense rows."""
CHECKED_ROWS = 300
_UNREPORTED = {"random_state", "n_jobs", "verbose", "deterministic", "force_col_wise", "early_stopping"}


def fit_fold(
    data: Dataset, spec: ModelSpec, train: Array, test: Array, seed: int, columns: Array | None = None
) -> Fold:
    """Fit on `train` and predict `test`. With `columns`, the model reads only those features of its rows."""
    _ignore_convergence_warnings()
    # A caller's limit misses scikit-learn's OpenMP if it came before the import. This one is per thread.
    with threadpool_limits(1, user_api="openmp"):
        return _fit_fold(data, spec, train, test, seed, columns)


def _fit_fold(data: Dataset, spec: ModelSpec, train: Array, test: Array, seed: int, columns: Array | None) -> Fold:
    kind, outcome = KINDS[str(spec.kind)], data.outcome
    rng = stream(seed, "fit", outcome.name, spec.kind)
    random_state = int(rng.integers(2**31))
    most_rows = kind.most_rows if data.cell is None else min(kind.most_rows, SURROGATE_ROWS)
    seen = _sample(train, outcome.values, outcome.binary, spec.params.get(TRAINING_ROWS, most_rows), rng)
    offered = np.arange(len(data.features)) if columns is None else np.unique(columns).astype(np.intp)
    y, room = outcome.values[seen], _room(kind, data, len(seen))

    # Rows that chose the features would flatter every flexible model, so those that tune have no part in the choice.
    screened, clusters = len(offered) > room, None if data.clusters is None else data.clusters[seen]
    splits, read = inner_splits(y, outcome.binary, clusters, screened, rng), offered
    if screened:
        choosing = seen[splits[0][0]] if splits else seen
        read = inputs.strongest(data.features, data.rows(choosing), outcome.values[choosing], offered, room)
    read, encoding, encoded = _inputs(data, kind, seen, read, rng)

    centre, spread = (0.0, 1.0) if outcome.binary else outcome_scale(spec, y)
    training = Training(encoded, (y - centre) / spread, outcome.binary, splits)
    task = Task(outcome.binary, encoded.shape[0], encoded.shape[1], surrogate=data.cell is not None)
    recipe, estimator = fit_tuned(recipe_for(spec, task, random_state), training)
    if outcome.binary:
        centre, spread = recipe.prior_weight * float(y.mean()), 1 - recipe.prior_weight
    prediction = Prediction(estimator, encoding.dense, training.event, spread, centre, calibration(recipe, training))
    del training, encoded

    checked = data.rows(np.concatenate([rows[:: len(rows) // CHECKED_ROWS + 1] for rows in (seen, test)]))
    expected = np.concatenate(
        [prediction(dense_columns(checked[part], read)) for part in blocks(checked.shape[0], len(read))]
    )
    model, native = fastest_model(prediction, read, encoding.reading(read[encoding.source]), checked, expected)
    if isinstance(model, LinearModel):
        summary_rows = min(inputs.SUMMARY_ROWS, DENSE_CELLS * len(data) // max(data.values.size, 1) + 1)
        native = "coefficient", model.spread(data.rows(seen[:: len(seen) // summary_rows + 1]))
    settings = _settings(kind, recipe, prediction, has_levels=bool(encoding.tables))
    if len(seen) < len(train):
        settings += f" Each fold trains on a random sample of about {round(len(seen), -1):,} rows."
    if screened:
        settings += f" It reads the {len(read):,} features most associated with the outcome in its training rows."
    return Fold(train, test, model, predict_rows(model, data, test), native, settings)


def preload(spec: ModelSpec) -> None:
    """Import the kind's library, and for trees the compiled kernels."""
    kind = KINDS[str(spec.kind)]
    kind.recipe(Task(binary=True, rows=100, inputs=1)).build()
    if kind.inputs != "standardized":
        load_kernels()


def predict_rows(model: Model, data: Dataset, rows: Array) -> Array:
    """Predictions for these rows of the data, without a copy of them all."""
    parts = blocks(len(rows), data.values.size // len(data))
    return np.concatenate([np.empty(0), *(model.predict(data.rows(rows[part])) for part in parts)])


def check_spec(spec: ModelSpec, data: Dataset) -> None:
    """Refuse a missing extra, an unknown parameter or an invalid value."""
    if spec.kind is None:
        return
    kind = KINDS[spec.kind]
    if kind.extra and find_spec(kind.extra) is None:
        raise InputError(
            f'Model "{spec.name}" needs {kind.title}, which is not installed. '
            f'Run: pip install "reportgen[{kind.extra}]"'
        )
    for outcome in data.outcomes if spec.params else ():
        if spec.outcome in (None, outcome.name):
            _ignore_convergence_warnings()
            try_params(spec, outcome.binary, outcome.values[~np.isnan(outcome.values)], len(data.features))


def _sample(train: Array, y: Array, binary: bool, most: int, rng: np.random.Generator) -> Array:
    """At most about `most` of the training rows, with each class in its own proportion."""
    if len(train) <= most:
        return train
    classes = [train[y[train] == 0], train[y[train] == 1]] if binary else [train]
    parts = [rng.choice(rows, max(round(most * len(rows) / len(train)), 1), replace=False) for rows in classes]
    return np.sort(np.concatenate(parts))


def _room(kind: Kind, data: Dataset, rows: int) -> int:
    """The most features that the model reads."""
    if kind.most_features is None:
        return len(data.features)
    if isinstance(data.values, np.ndarray):
        return kind.most_features
    return min(kind.most_features, max(DENSE_CELLS // rows, 100))


def _inputs(
    data: Dataset, kind: Kind, seen: Array, read: Array, rng: np.random.Generator
) -> tuple[Array, Encoding, Matrix]:
    """The features that the model reads, how its inputs follow from those, and the training inputs."""
    if not len(read):  # with its only feature left out, a model still has to predict
        first = np.zeros(1, dtype=np.intp)
        return first, Encoding(lines(first, slope=0, fill=0)), np.zeros((len(seen), 1))
    rows, features = data.rows(seen), [data.features[j] for j in read]
    if kind.most_features:
        rows = dense_columns(rows, read)
    elif len(read) < rows.shape[1]:
        rows = rows[:, read]
    if kind.inputs != "standardized":
        return read, *inputs.for_trees(features, rows, data.outcome.values[seen], kind.inputs == "ordered", rng)
    encoding = inputs.standardized(features, rows)
    return read, encoding, encoding.apply(rows, np.float32)


def _settings(kind: Kind, recipe: Recipe, prediction: Prediction, has_levels: bool) -> str:
    shown = {name: value for name, value in (recipe.params | recipe.nested).items() if name not in _UNREPORTED}
    sentences = [f"{kind.title} ({type(prediction.estimator).__name__}: {listed(shown)})."]
    if chosen := recipe.rounds or (recipe.tuned and recipe.tuned[0]):
        sentences.append(f"Each fold chose its own {chosen} within its training rows.")
    if kind.inputs == "standardized":
        sentences.append("Numbers are standardized, with far outliers drawn in.")
        sentences += ["Each common level has an indicator."] * has_levels
    elif has_levels:
        sentences.append("Levels are ordered by their mean outcome in the training rows.")
    if kind.inputs != "ordered":
        sentences.append("A missing number takes the median, and a flag.")
    if prediction.calibration:
        sentences.append("Its votes are calibrated into probabilities within the training rows.")
    elif hasattr(prediction.estimator, "tree_weights"):
        sentences.append("It predicts the weighted mean of its trees.")
    elif prediction.event is not None and recipe.prior_weight:
        sentences.append(f"Predicted risks are moved {recipe.prior_weight:.1%} of the way to the overall risk.")
    return " ".join(sentences)


def _ignore_convergence_warnings() -> None:
    """Held-out rows judge each fit. `catch_warnings` would not be safe in threads."""
    from sklearn.exceptions import ConvergenceWarning

    warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.")
