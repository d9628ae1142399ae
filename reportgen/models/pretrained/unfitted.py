"""An estimator or pipeline that is handed over unfitted: a copy is fitted on each fold."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.data.selection import require_feature
from reportgen.engine.base import dense_columns
from reportgen.engine.estimators import Prediction, steps_of
from reportgen.errors import InputError
from reportgen.models.fit import Fit, Fold
from reportgen.models.folds import Split
from reportgen.models.params import first_line
from reportgen.models.pretrained.adapter import Decoder, adapt
from reportgen.models.pretrained.estimator import is_unfitted
from reportgen.models.pretrained.fit import CHECKED_ROWS, check_task, steps_named
from reportgen.models.training import predict_rows
from reportgen.outcomes.scoring import Target
from reportgen.study.models import ModelSpec


@dataclass(frozen=True)
class Unfitted:
    estimator: Any
    categorical: frozenset[str] = frozenset()
    """The columns that had pandas' category type, by which a pipeline may pick them."""


def marked_if_unfitted(model: Any, frame: pd.DataFrame | None) -> Any:
    if not is_unfitted(model):
        return model
    types = {} if frame is None else frame.dtypes.to_dict()
    return Unfitted(model, frozenset(str(name) for name, kind in types.items() if kind == "category"))


def cross_validated(model: Unfitted, spec: ModelSpec, data: Dataset, splits: Sequence[Split], seed: int) -> Fit:
    name, scoring = f'Model "{spec.name}"', data.outcome.kind.scoring
    check_task(model.estimator, name, data.outcome)
    for feature in spec.features or ():
        require_feature(data, f"{name}, features", feature)
    names = spec.features or list(data.position)
    columns, order = np.unique([data.position[each] for each in names], return_inverse=True)
    features = [data.features[data.position[each]] for each in names]
    levels: dict[int, list[Any]] = {
        k: [*each.raw_levels, np.nan] for k, each in enumerate(features) if not each.numeric
    }
    dtypes = {k: pd.CategoricalDtype(levels[k][:-1]) for k in levels if names[k] in model.categorical}
    decoder = Decoder(order, tuple(names), levels, dtypes)
    event = np.array([False, True]) if scoring.gives_risks else None
    checked = data.spaced_rows(CHECKED_ROWS)
    settings = f"The authors’ own model ({steps_named(model.estimator)}), fitted afresh on each fold’s training rows."

    folds = []
    for train, test in splits:
        table = decoder(dense_columns(data.rows(train), columns))
        estimator = _fitted(model.estimator, table, data.target(train), seed, name)
        adapted, native = adapt(Prediction(estimator, decoder, event), decoder, name, data.features, columns, checked)
        folds.append(Fold(train, test, adapted, predict_rows(adapted, data, test), native, settings))
    return Fit(spec, tuple(folds), held_out=True)


def _fitted(estimator: Any, table: pd.DataFrame, target: Target, seed: int, name: str) -> Any:
    from sklearn.base import clone

    copy = clone(estimator)
    unseeded = (key for key, value in copy.get_params().items() if key.endswith("random_state") and value is None)
    copy.set_params(**dict.fromkeys(unseeded, seed))
    weights = {} if target.weights is None else {_weights_key(copy, name): target.weights / target.weights.mean()}
    try:
        return copy.fit(table, target.y.astype(int) if hasattr(copy, "predict_proba") else target.y, **weights)
    except Exception as error:  # the user's estimator may raise anything
        raise InputError(
            f"{name} cannot be fitted to this data: {first_line(error)}. "
            "Use a pipeline that encodes text and fills missing values, or list its `features`."
        ) from error


def _weights_key(estimator: Any, name: str) -> str:
    if hasattr(estimator, "steps"):
        step, last = estimator.steps[-1]
        return f"{step}__{_weights_key(last, name)}"
    if hasattr(estimator, "cv") and hasattr(estimator, "refit"):  # a search hands them on
        return _weights_key(estimator.estimator, name)
    if "sample_weight" not in inspect.signature(steps_of(estimator)[-1].fit).parameters:
        raise InputError(
            f"{name} takes no sample_weight, which this study needs for its weights or follow-up. Choose another model."
        )
    return "sample_weight"
