"""Row-level explanations of a fitted estimator, in memory."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from reportgen.api.frames import as_pandas
from reportgen.data.dataset import Feature
from reportgen.engine.estimators import Prediction, has_fast_form, steps_of
from reportgen.engine.libraries import library_of
from reportgen.engine.model import Change, Scale
from reportgen.engine.permuting import Permuted, check_metric, permute
from reportgen.engine.trees import TreeModel
from reportgen.errors import InputError, quoted, suggest
from reportgen.models.params import first_line
from reportgen.models.pretrained.adapter import Decoder, adapt
from reportgen.models.pretrained.estimator import (
    KnownLevels,
    column_count,
    column_names,
    known_levels,
    positions_of,
    usable,
)
from reportgen.models.pretrained.function import FunctionClassifier, FunctionRegressor, is_function
from reportgen.models.pretrained.levels import plain_text, unknown_levels
from reportgen.models.wording import GENERAL_PATH
from reportgen.outcomes.scoring import RiskScoring, Scoring, Target
from reportgen.runtime.processes import job_count
from reportgen.stats.arrays import Array, Matrix, column_of
from reportgen.stats.seeds import stream

NAME = "The model"


def explain(
    fitted: Any, X: Any, y: ArrayLike | None = None, *, event: Any = None, seed: int = 0, jobs: int | None = None
) -> Explainer:
    """Explain a fitted estimator, pipeline or function on the rows of `X`: any DataFrame, an array or a sparse matrix.

    Permutation importance needs `y`, and is honest only on rows that the model did not train on. For a classifier,
    `event` is the class, or list of classes, whose probability is explained; 1, true and yes need no naming.
    Tree ensembles share long tables among `jobs` threads; default: every core.
    """
    return Explainer(fitted, as_pandas(X), as_pandas(y), event, seed, jobs)


class Explainer:
    """Made by `explain`. Its values are those of single rows, and have not passed the privacy gate."""

    def __init__(self, fitted: Any, X: Any, y: ArrayLike | None, event: Any, seed: int, jobs: int | None) -> None:
        self._title, self._seed = type(fitted).__name__, seed
        fitted = usable(_wrapped(fitted, X, y) if is_function(fitted) else fitted, NAME)
        self._index, self._labels, self._features, self._rows, self._dtypes = _coded(X)
        classes = np.asarray(getattr(fitted, "classes_", (0, 1))) if hasattr(fitted, "predict_proba") else None
        events = None if classes is None else _event_classes(classes, event)
        self._scoring = Scoring() if classes is None else RiskScoring()
        self._y = None if y is None else _outcome(y, len(self._index), classes, events)
        columns, decoder = self._as_given(fitted, X)
        self._model, _ = adapt(Prediction(fitted, decoder, events), decoder, NAME, self._features, columns, self._rows)
        if not self._model.exact_shap and has_fast_form(fitted, events):
            warnings.warn(GENERAL_PATH, stacklevel=3)
        if isinstance(self._model, TreeModel):
            self._model = replace(self._model, threads=job_count(jobs))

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
        values = _grid_codes(self._features[j], list(grid))
        if self._features[j].numeric and self._dtypes.get(j) == np.float32:
            values = values.astype(np.float32).astype(float)
        return self._ask(Change((j,), values[:, None]))

    def permutation(self, metric: str | None = None, repeats: int = 5) -> pd.DataFrame:
        """How much worse `metric` gets when each feature is shuffled, with 95% intervals. Default: log loss, or MSE."""
        if self._y is None:
            raise InputError("Permutation importance needs the outcomes. Call explain(fitted, X, y).")
        if not isinstance(repeats, int | np.integer) or repeats < 1:
            raise InputError("repeats must be a whole number of at least 1.")
        metric = metric or self._scoring.loss
        check_metric(metric, self._scoring.importance_metrics)
        if metric == "auc" and np.ptp(self._y) == 0:
            raise InputError('The AUC needs rows with and without the event in y. Use metric="log_loss".')
        part = Permuted(self._model, self._rows, self._ask)
        sets = {feature.name: (j,) for j, feature in enumerate(self._features)}
        table, _ = permute([part], Target(self._y), sets, [metric], int(repeats), None, self._seed)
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

    def _as_given(self, fitted: Any, X: Any) -> tuple[Array, Decoder]:
        """The columns that the model reads, and the way back to them as they are in X."""
        names, count = column_names(fitted), column_count(fitted)
        by_name = names is not None and (isinstance(X, pd.DataFrame) or count != len(self._labels))
        if not by_name and count not in (None, len(self._labels)):
            raise InputError(f"{NAME} was fitted on {count:,} unnamed columns, but X has {len(self._labels):,}.")
        own_names = [feature.name for feature in self._features]
        positions = positions_of(names or (), own_names, NAME) if by_name else np.arange(len(own_names))
        read = [self._features[j] for j in positions]
        levels: dict[int, list[Any]] = {
            k: [*feature.raw_levels, np.nan] for k, feature in enumerate(read) if not feature.numeric
        }
        for k, known in known_levels(fitted, [feature.raw_levels for feature in read]).items():
            _check_levels(read[k], column_of(self._rows, positions[k]), known)
            if k in levels and None in known.values:
                levels[k][-1] = None
        labels = tuple(self._labels[positions]) if isinstance(X, pd.DataFrame) else None
        # scikit-learn warns where a model that was fitted on an array gets a table with names.
        plain = names is None and count is not None and not levels and library_of(steps_of(fitted)[0]) == "sklearn"
        dtypes = {k: self._dtypes[j] for k, j in enumerate(positions.tolist()) if j in self._dtypes}
        if plain and len(set(dtypes.values())) <= 1 and len(dtypes) in (0, len(read)):
            labels = None
        columns, order = np.unique(positions, return_inverse=True)
        return columns, Decoder(order, labels, levels, dtypes, sparse.issparse(X) and _takes_sparse(fitted))

    @cached_property
    def _ask(self) -> Callable[[Change], Array]:
        return self._model.at(self._rows)

    def _position(self, feature: Hashable) -> int:
        if feature in self._labels:
            return int(self._labels.get_loc(feature))
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self._labels):
            return int(feature)
        raise InputError(f'X has no column "{feature}". {suggest(str(feature), map(str, self._labels))}')


def _wrapped(function: Callable[[Any], Any], X: Any, y: ArrayLike | None) -> FunctionRegressor:
    """A function gives risks if it answers in two columns, or from 0 to 1 for a yes/no `y`."""
    plain = FunctionRegressor(function)
    try:
        answers = plain.answers(X)
    except Exception as error:  # the user's function may raise anything
        raise InputError(f"The function cannot predict from X: {first_line(error)}. Give it the X it takes.") from error
    yes_no = y is not None and {plain_text(value) for value in pd.unique(np.ravel(y))} <= {"0", "1"}
    risks = answers.shape[1:] == (2,) or (yes_no and ((answers >= 0) & (answers <= 1)).all())
    return FunctionClassifier(function) if risks else plain


def _coded(X: Any) -> tuple[pd.Index, pd.Index, list[Feature], Matrix, dict[int, Any]]:
    """Row and column labels, features, coded rows, and the types of the columns that are not float64."""
    if np.ndim(X) != 2 or 0 in np.shape(X):
        raise InputError(f"X must be a table with rows and columns, but its shape is {np.shape(X)}.")
    if sparse.issparse(X):
        features = [Feature(str(j), "number") for j in range(X.shape[1])]
        dtypes = dict.fromkeys(range(X.shape[1]), X.dtype) if X.dtype == np.float32 else {}
        return pd.RangeIndex(X.shape[0]), pd.RangeIndex(X.shape[1]), features, sparse.csr_array(X, dtype=float), dtypes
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
            if isinstance(column.dtype, np.dtype) and column.dtype != float:
                dtypes[j] = column.dtype
            continue
        codes, levels = pd.factorize(column)
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, levels = column.cat.codes.to_numpy(), column.cat.categories
        features.append(Feature(str(label), "category", tuple(map(str, levels)), tuple(levels.tolist())))
        rows[:, j] = np.where(codes < 0, np.nan, codes)
        if column.dtype != bool:
            dtypes[j] = column.dtype
    return frame.index, frame.columns, features, rows, dtypes


def _check_levels(feature: Feature, column: Array, known: KnownLevels) -> None:
    levels, codes = list(feature.raw_levels), column
    if feature.numeric:
        numbers, distinct = pd.factorize(column)
        levels, codes = distinct.tolist(), np.where(numbers < 0, np.nan, numbers)
    unknown, recoded = unknown_levels([*levels, np.nan], codes, known)
    if recoded:
        raise InputError(
            f'{NAME} knows "{feature.name}" by the levels {quoted(known.values)}, but X has {quoted(unknown)}. '
            "Code the column as it was for fitting, or leave out the rows whose levels are new to the model."
        )


def _takes_sparse(estimator: Any) -> bool:
    return not hasattr(estimator, "__sklearn_tags__") or estimator.__sklearn_tags__().input_tags.sparse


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
    texts = [plain_text(value) for value in classes]
    if event is None and sorted(texts) != ["0", "1"]:
        raise InputError(f"The model's classes are {quoted(classes)}. Say which is the event: explain(..., event=...).")
    wanted = {plain_text(value) for value in np.atleast_1d(1 if event is None else event)}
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
    codes, distinct = pd.factorize(values)
    is_event = dict(zip(map(plain_text, classes), events, strict=True))
    if unknown := [value for value in distinct if plain_text(value) not in is_event]:
        raise InputError(f"y holds {quoted(unknown)}, but the model's classes are {quoted(classes)}. Code y like them.")
    return np.array([is_event[plain_text(value)] for value in distinct], dtype=float)[codes]
