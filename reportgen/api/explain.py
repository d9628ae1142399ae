"""Row-level explanations of a fitted estimator, in memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.typing import ArrayLike
from scipy import sparse

from reportgen.data.dataset import Feature
from reportgen.engine.model import Change, Scale
from reportgen.engine.permuting import Permuted, check_metric, default_metrics, permute
from reportgen.engine.trees import TreeModel
from reportgen.errors import InputError, quoted, suggest
from reportgen.models.adapter import adapt, check_fitted
from reportgen.models.brought import class_text
from reportgen.stats.arrays import Array, Matrix
from reportgen.stats.seeds import stream


def explain(
    fitted: Any, X: Any, y: ArrayLike | None = None, *, event: Any = None, seed: int = 0, jobs: int | None = None
) -> Explainer:
    """Explain a fitted estimator or pipeline on the rows of `X`: a DataFrame, an array or a sparse matrix.

    Permutation importance needs `y`, and is honest only on rows that the model did not train on. For a classifier,
    `event` is the class, or list of classes, whose probability is explained; 1, true and yes need no naming.
    Tree ensembles share long tables among `jobs` threads; default: every core.
    """
    return Explainer(fitted, X, y, event, seed, jobs)


class Explainer:
    """Made by `explain`. Its values are those of single rows, and have not passed the privacy gate."""

    def __init__(self, fitted: Any, X: Any, y: ArrayLike | None, event: Any, seed: int, jobs: int | None) -> None:
        check_fitted(fitted, "The model")
        self._title, self._seed = type(fitted).__name__, seed
        self._index, self._labels, self._features, self._rows, dtypes = _coded(X)
        classes = np.asarray(getattr(fitted, "classes_", (0, 1))) if hasattr(fitted, "predict_proba") else None
        events = None if classes is None else _event_classes(classes, event)
        self._binary = classes is not None
        self._y = None if y is None else _outcome(y, len(self._index), classes, events)
        labels = list(self._labels) if isinstance(X, pd.DataFrame) else None
        self._model, _ = adapt(fitted, "The model", self._features, self._rows, events, labels, dtypes)
        if isinstance(self._model, TreeModel):
            self._model = replace(self._model, threads=jobs if jobs and jobs > 0 else cpu_count())

    @property
    def scale(self) -> Scale:
        """The scale of the SHAP values."""
        return self._model.scale

    @property
    def base_value(self) -> float:
        """What a row's SHAP values start from. With them it adds up to the prediction, on `scale`."""
        return self._model.shap(self._rows[:0], self._rows, stream(self._seed, "shap"))[1]

    def shap(self) -> pd.DataFrame:
        """SHAP values, shaped like X."""
        values = np.zeros(self._rows.shape)
        values[:, self._model.used] = self._model.shap(self._rows, self._rows, stream(self._seed, "shap"))[0]
        return pd.DataFrame(values, index=self._index, columns=self._labels, copy=False)

    def ice(self, feature: Hashable, grid: Iterable[Any]) -> Array:
        """Each row's probability or prediction with `feature` set to each value of `grid`, as rows x grid."""
        j = self._position(feature)
        return self._ask(Change((j,), _grid_codes(self._features[j], list(grid))[:, None]))

    def permutation(self, metric: str | None = None, repeats: int = 5) -> pd.DataFrame:
        """How much worse `metric` gets when each feature is shuffled, with 95% intervals. Default: log loss, or MSE."""
        if self._y is None:
            raise InputError("Permutation importance needs the outcomes. Call explain(fitted, X, y).")
        if not isinstance(repeats, int | np.integer) or repeats < 1:
            raise InputError("repeats must be a whole number of at least 1.")
        metric = metric or default_metrics(self._binary)[0]
        check_metric(metric, self._binary)
        if metric == "auc" and np.ptp(self._y) == 0:
            raise InputError('The AUC needs rows with and without the event in y. Use metric="log_loss".')
        part = Permuted(self._model, self._rows, self._y, self._ask)
        sets = {feature.name: (j,) for j, feature in enumerate(self._features)}
        table, _ = permute([part], sets, [metric], int(repeats), None, self._seed)
        return table.drop(columns="name").assign(feature=list(self._labels), n=len(self._y))[
            ["feature", "metric", "estimate", "ci_low", "ci_high", "n"]
        ]

    def __repr__(self) -> str:
        return f"<Explainer of {self._title}: {self._summary()}>"

    def _repr_html_(self) -> str:
        calls = ", ".join(f"<code>{call}</code>" for call in (".shap()", ".ice(feature, grid)", ".permutation()"))
        return f"<p><strong>Explainer of {escape(self._title)}</strong>: {self._summary()}.<br>Try {calls}.</p>"

    def _summary(self) -> str:
        rows, features = self._rows.shape
        kind, scale = "exact" if self._model.exact_shap else "sampled", self.scale.replace("_", "-")
        return f"{rows:,} rows, {features:,} features, {kind} SHAP values on the {scale} scale"

    @cached_property
    def _ask(self) -> Callable[[Change], Array]:
        return self._model.at(self._rows)

    def _position(self, feature: Hashable) -> int:
        if feature in self._labels:
            return int(self._labels.get_loc(feature))
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self._labels):
            return int(feature)
        raise InputError(f'X has no column "{feature}". {suggest(str(feature), map(str, self._labels))}')


def _coded(X: Any) -> tuple[pd.Index, pd.Index, list[Feature], Matrix, dict[int, Any]]:
    """Row and column labels, features, coded rows, and the types of the columns that hold levels."""
    if np.ndim(X) != 2 or 0 in np.shape(X):
        raise InputError(f"X must be a table with rows and columns, but its shape is {np.shape(X)}.")
    if sparse.issparse(X):
        features = [Feature(str(j), "number") for j in range(X.shape[1])]
        return pd.RangeIndex(X.shape[0]), pd.RangeIndex(X.shape[1]), features, sparse.csr_array(X, dtype=float), {}
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
    if frame.columns.has_duplicates:
        raise InputError(
            f"X has more than one column named {quoted(frame.columns[frame.columns.duplicated()])}. Rename them."
        )
    features, rows, dtypes = [], np.empty(frame.shape), {}
    for j, (label, column) in enumerate(frame.items()):
        if column.dtype.kind in "fiu":
            features.append(Feature(str(label), "number"))
            rows[:, j] = column.to_numpy(dtype=float, na_value=np.nan)
            continue
        codes, levels = pd.factorize(column)
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, levels = column.cat.codes.to_numpy(), column.cat.categories
        features.append(Feature(str(label), "category", tuple(map(str, levels)), tuple(levels.tolist())))
        rows[:, j] = np.where(codes < 0, np.nan, codes)
        if column.dtype != bool:
            dtypes[j] = column.dtype
    return frame.index, frame.columns, features, rows, dtypes


def _grid_codes(feature: Feature, grid: list[Any]) -> Array:
    if feature.numeric:
        try:
            return np.array([np.nan if value is pd.NA else value for value in grid], dtype=float).reshape(len(grid))
        except (TypeError, ValueError):
            raise InputError(f'"{feature.name}" is a number, so its grid must be a list of numbers.') from None
    code = {level: k for k, level in enumerate(feature.raw_levels)}
    if unknown := [value for value in grid if value not in code and not pd.isna(value)]:
        raise InputError(
            f'"{feature.name}" has no level "{unknown[0]}" in X. {suggest(str(unknown[0]), feature.levels)}'
        )
    return np.array([code.get(value, np.nan) for value in grid], dtype=float)


def _event_classes(classes: Array, event: Any) -> Array:
    texts = [class_text(value) for value in classes]
    if event is None and sorted(texts) != ["0", "1"]:
        raise InputError(f"The model's classes are {quoted(classes)}. Say which is the event: explain(..., event=...).")
    wanted = {class_text(value) for value in np.atleast_1d(1 if event is None else event)}
    if not wanted or not wanted < set(texts):
        raise InputError(f"event must be some, but not all, of the model's classes: {quoted(classes)}.")
    return np.array([text in wanted for text in texts])


def _outcome(y: ArrayLike, rows: int, classes: Array | None, events: Array | None) -> Array:
    values = np.asarray(y).ravel()
    if len(values) != rows:
        raise InputError(f"y has {len(values):,} values, but X has {rows:,} rows. Give one outcome per row.")
    if pd.isna(values).any():
        raise InputError("y has missing values. Drop those rows from X and y.")
    if classes is None or events is None:
        try:
            return values.astype(float)
        except ValueError:
            raise InputError("The model is a regressor, so y must hold numbers.") from None
    codes, found = pd.factorize(values)
    is_event = dict(zip(map(class_text, classes), events, strict=True))
    if unknown := [value for value in found if class_text(value) not in is_event]:
        raise InputError(f"y holds {quoted(unknown)}, but the model's classes are {quoted(classes)}. Code y like them.")
    return np.array([is_event[class_text(value)] for value in found], dtype=float)[codes]
