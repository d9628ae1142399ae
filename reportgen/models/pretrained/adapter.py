"""An estimator that the user fitted, as a `Model` over coded rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.data.dataset import Feature
from reportgen.engine.base import BaseModel, dense_columns
from reportgen.engine.estimators import Native, Prediction, fastest_model, steps_of
from reportgen.engine.libraries import numeric_inputs
from reportgen.engine.probing import beyond_range, probe
from reportgen.errors import InputError
from reportgen.models.params import first_line
from reportgen.stats.arrays import Array, Matrix

CHECKED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Decoder:
    """From coded rows to the table that the estimator was fitted on. All but `order` go by the estimator's columns."""

    order: Array
    """For each of its columns, the column of the coded rows."""
    names: tuple[Any, ...] | None
    """None for an array."""
    levels: dict[int, list[Any]] = field(default_factory=dict)
    """What each code stands for, and last a missing value."""
    dtypes: dict[int, Any] = field(default_factory=dict)
    sparse: bool = False

    def __call__(self, rows: Array) -> Any:
        rows = rows[:, self.order]
        has_text = any(not isinstance(level, int | float) for levels in self.levels.values() for level in levels)
        if self.names is not None or has_text:
            frame = pd.DataFrame({k: self._column(k, values) for k, values in enumerate(rows.T)})
            return frame.to_numpy(dtype=object) if self.names is None else frame.set_axis(list(self.names), axis=1)
        for k in self.levels:
            rows[:, k] = self._levels_at(k, rows[:, k])
        array = rows.astype(np.float32) if self.single_precision else rows
        return sparse.csr_matrix(array) if self.sparse else array

    @property
    def single_precision(self) -> bool:
        return any(map(_is_single, self.dtypes.values()))

    def in_double_precision(self) -> Decoder:
        return replace(self, dtypes={k: dtype for k, dtype in self.dtypes.items() if not _is_single(dtype)})

    def _column(self, k: int, values: Array) -> Any:
        dtype = self.dtypes.get(k)
        if k in self.levels:
            column = pd.Series(self._levels_at(k, values), dtype=object)
            return column.infer_objects() if dtype is None else column.astype(dtype)
        # A column of whole numbers can still be asked about a fraction.
        return values if dtype is None or (dtype.kind in "iu" and (values % 1 != 0).any()) else values.astype(dtype)

    def _levels_at(self, k: int, codes: Array) -> Array:
        levels = np.array(self.levels[k], dtype=object)
        return levels[np.nan_to_num(codes, nan=len(levels) - 1).astype(np.intp)]


def _is_single(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype == np.float32


def checked_answers(prediction: Prediction, rows: Array, name: str) -> Array:
    try:
        answers = prediction(rows)
    except Exception as error:  # the user's estimator may raise anything
        raise InputError(
            f"{name} cannot predict from this data: {first_line(error)}. "
            "Give it the columns and values that it was fitted on, or use a pipeline that prepares them."
        ) from error
    if not np.isfinite(answers).all():
        raise InputError(f"{name} gives missing or infinite predictions. Use a pipeline that fills missing values.")
    return answers


def final_inputs(estimator: Any, decoder: Decoder, rows: Array) -> Array:
    """What the last step of a pipeline gets, as numbers."""
    *transforms, final = steps_of(estimator)
    inputs = decoder(rows)
    for step in transforms:
        inputs = step.transform(inputs)
    return numeric_inputs(final, inputs)


def adapt(
    prediction: Prediction, decoder: Decoder, name: str, features: Sequence[Feature], columns: Array, rows: Matrix
) -> tuple[BaseModel, Native | None]:
    """The model and its own importance. `prediction` reads `columns` through `decoder`, and `rows` test it."""
    estimator, read = prediction.estimator, [features[j] for j in columns]
    # Arithmetic in float32 can move a few rows across a split, which a small sample would miss.
    rounds = decoder.single_precision and len(steps_of(estimator)) > 1
    sample = _varied_sample(rows, most=20_000 if rounds else 300)
    own = dense_columns(sample, columns)
    answers = checked_answers(prediction, own, name)
    exact = decoder.in_double_precision()
    encoding = probe(lambda coded: final_inputs(estimator, exact, coded), read, own)
    if encoding is None:
        return fastest_model(prediction, columns, None, sample, answers)

    far = np.zeros((0, rows.shape[1]))
    try:
        invented = beyond_range(read, own)
        invented = invented.astype(np.float32).astype(float) if decoder.single_precision else invented
        answers, far = np.append(answers, prediction(invented)), np.zeros((len(invented), rows.shape[1]))
        far[:, columns] = invented
    except Exception:  # where it refuses such rows, it has no answers to compare
        pass
    precision = 1e-5 if rounds else 0.0
    return fastest_model(
        prediction, columns, encoding.reading(columns[encoding.source]), sample, answers, far, precision
    )


def _varied_sample(rows: Matrix, most: int) -> Matrix:
    """Rows from all through the table, and one with each column's lowest, highest and missing value."""
    count = int(np.clip(CHECKED_CELLS // rows.shape[1], 50, most))
    index = np.arange(0, rows.shape[0], rows.shape[0] // count + 1)
    if isinstance(rows, np.ndarray) and rows.shape[1] <= count:
        missing = np.isnan(rows)
        known = np.where(missing, rows[0], rows)
        index = np.unique([*index, *missing.argmax(axis=0), *known.argmin(axis=0), *known.argmax(axis=0)])
    return rows[index]
