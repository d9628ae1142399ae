"""An estimator that the user fitted, as a `Model` over coded rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.data.dataset import Feature
from reportgen.engine.base import BaseModel, dense_columns
from reportgen.engine.estimators import Native, Prediction, fastest_model, steps_of
from reportgen.engine.libraries import library_of, numeric_inputs
from reportgen.engine.probing import probe
from reportgen.errors import InputError, quoted, suggest
from reportgen.models.params import first_line
from reportgen.stats.arrays import Array, Matrix

CHECKED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Decoder:
    """From coded rows to the columns that the estimator was fitted on, in its order."""

    features: tuple[Feature, ...]
    order: Array
    names: tuple[Any, ...] | None
    """None if it was fitted on an array."""
    dtypes: dict[int, Any] = field(default_factory=dict)
    sparse: bool = False

    def __call__(self, rows: Array) -> Any:
        texts = [j for j, feature in enumerate(self.features) if _has_text(feature)]
        if self.names is None and not texts:
            rows = rows.copy()
            for j, feature in enumerate(self.features):
                if feature.raw_levels and feature.raw_levels != (0, 1):
                    rows[:, j] = _levels_at(feature, rows[:, j])
            return sparse.csr_matrix(rows[:, self.order]) if self.sparse else rows[:, self.order]
        frame = pd.DataFrame({k: self._column(j, rows[:, j]) for k, j in enumerate(self.order.tolist())})
        return frame.to_numpy(dtype=object) if self.names is None else frame.set_axis(list(self.names), axis=1)

    def _column(self, j: int, values: Array) -> Any:
        feature = self.features[j]
        if feature.numeric:
            return values
        column = pd.Series(_levels_at(feature, values), dtype=object)
        return column.astype(self.dtypes[j]) if j in self.dtypes else column.infer_objects()


def adapt(
    estimator: Any,
    name: str,
    features: Sequence[Feature],
    rows: Matrix,
    event: Array | None,
    labels: Sequence[Any] | None = None,
    dtypes: dict[int, Any] | None = None,
) -> tuple[BaseModel, Native | None]:
    """The model and its own importance. `rows` test it; `labels` and `dtypes` are the user's own, where known."""
    positions = _positions(estimator, name, features)
    columns, order = np.unique(positions, return_inverse=True)
    read = tuple(features[j] for j in columns)
    *transforms, final = steps_of(estimator)
    names = fitted_names(estimator)
    if labels is not None and (names is not None or not all(isinstance(label, str) for label in labels)):
        names = [labels[j] for j in positions]
    if dtypes is None:
        typed = _category_types(final, read, order) if not transforms else {}
    else:
        typed = {k: dtypes[j] for k, j in enumerate(columns.tolist()) if j in dtypes}
    as_sparse = names is None and not isinstance(rows, np.ndarray) and _takes_sparse(estimator)
    decoder = Decoder(read, order, None if names is None else tuple(names), typed, as_sparse)
    prediction = Prediction(estimator, decoder, event)

    sample = _varied_sample(rows)
    own = dense_columns(sample, columns)
    try:
        answers = prediction(own)
    except Exception as error:  # the user's estimator may raise anything
        raise InputError(
            f"{name} cannot predict from this data: {first_line(error)}. "
            "Give it the columns and values that it was fitted on, or bring a pipeline that prepares them."
        ) from error
    if not np.isfinite(answers).all():
        raise InputError(f"{name} gives missing or infinite predictions. Bring a pipeline that fills missing values.")

    def transform(coded: Array) -> Array:
        inputs = decoder(coded)
        for step in transforms:
            inputs = step.transform(inputs)
        return numeric_inputs(final, inputs)

    encoding = probe(transform, read, own)
    return fastest_model(prediction, columns, encoding and encoding.reading(columns[encoding.source]), sample, answers)


def fitted_names(estimator: Any) -> list[str] | None:
    """The columns that it was fitted on, or None if that was an array."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None or list(names) == [f"Column_{j}" for j in range(len(names))]:  # LightGBM invents these
        return None
    return [str(name) for name in names]


def check_fitted(estimator: Any, name: str) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if not hasattr(estimator, "predict"):
        raise InputError(f"{name} is a {type(estimator).__name__}, which cannot predict. Bring a fitted estimator.")
    if hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "fit"):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise InputError(f"{name} has not been fitted. Call its fit method first.") from None
    if hasattr(estimator, "classes_") and not hasattr(estimator, "predict_proba"):
        raise InputError(f"{name} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV.")


def _positions(estimator: Any, name: str, features: Sequence[Feature]) -> Array:
    """The feature behind each of the estimator's columns."""
    names = fitted_names(estimator)
    if names is None:
        if (count := getattr(estimator, "n_features_in_", len(features))) != len(features):
            raise InputError(
                f"{name} was fitted on {count:,} unnamed columns, but the data has {len(features):,} features. "
                "Fit it on a DataFrame, so that it knows its columns by name."
            )
        return np.arange(len(features))
    exact = {feature.name: j for j, feature in enumerate(features)}
    # LightGBM puts underscores for spaces, and our reader trims names.
    position = {known.replace(" ", "_"): j for known, j in exact.items() if library_of(estimator) == "lightgbm"} | exact
    if lacking := [column for column in names if column not in position and column.strip() not in position]:
        raise InputError(
            f"{name} needs {quoted(lacking)}, which the features do not include. {suggest(lacking[0], exact)} "
            "Add the columns to the data and its features, or refit the model without them."
        )
    return np.array([position.get(column, position.get(column.strip())) for column in names])


def _category_types(final: Any, features: Sequence[Feature], order: Array) -> dict[int, Any]:
    """XGBoost and LightGBM take levels only as pandas categories."""
    library = library_of(final)
    if library == "xgboost":
        wanted = [order[k] for k, kind in enumerate(final.get_booster().feature_types or ()) if kind == "c"]
    elif library == "lightgbm" and (known := final.booster_.pandas_categorical):
        level_sets = [set(levels) for levels in known]
        infos = list(final.booster_.dump_model(num_iteration=1)["feature_infos"].items())
        listed = {column for column, info in infos if info["values"]}
        wanted = [
            j
            for j, column in zip(order, final.feature_name_, strict=True)
            if column in listed or _has_text(features[j])
        ]
        wanted = [j for j in wanted if any(levels & set(features[j].raw_levels) for levels in level_sets)]
    else:
        wanted = []
    return {int(j): pd.CategoricalDtype(sorted(features[j].raw_levels)) for j in wanted if features[j].raw_levels}


def _varied_sample(rows: Matrix) -> Matrix:
    """Rows from all through the table, and one with each column's lowest, highest and missing value."""
    count = int(np.clip(CHECKED_CELLS // rows.shape[1], 50, 300))
    index = np.arange(0, rows.shape[0], rows.shape[0] // count + 1)
    if isinstance(rows, np.ndarray) and rows.shape[1] <= count:
        missing = np.isnan(rows)
        known = np.where(missing, rows[0], rows)
        index = np.unique([*index, *missing.argmax(axis=0), *known.argmin(axis=0), *known.argmax(axis=0)])
    return rows[index]


def _takes_sparse(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().input_tags.sparse


def _has_text(feature: Feature) -> bool:
    return any(not isinstance(level, int | float) for level in feature.raw_levels)


def _levels_at(feature: Feature, codes: Array) -> Array:
    levels = np.array([*feature.raw_levels, np.nan], dtype=object)
    return levels[np.nan_to_num(codes, nan=len(feature.raw_levels)).astype(np.intp)]
