"""How a model that we fit sees the features. All of it is learnt from the training rows alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from reportgen.data.dataset import Feature
from reportgen.engine.base import blocks, dense_columns
from reportgen.engine.encoding import Encoding, lines
from reportgen.stats.arrays import Array, Matrix, column_of, evenly_spaced

FEW_LEVELS = 12
MOST_ORDERED_LEVELS = 1000
MOST_INDICATORS = 100
PRIOR_ROWS = 20
"""A level's mean outcome is drawn towards the overall mean, as if by this many typical rows."""
SUMMARY_ROWS = 20_000


def strongest(features: Sequence[Feature], rows: Matrix, y: Array, columns: Array, most: int) -> Array:
    """The `most` columns that correlate best with the outcome, by their value, level or being missing."""
    if len(columns) <= most:
        return columns
    centred = y - y.mean()
    sums = np.zeros((5, rows.shape[1]))
    origin = np.nan_to_num(rows[0]) if isinstance(rows, np.ndarray) else 0
    for block in blocks(len(y), rows.size // len(y)):
        known, missing = _known_and_missing(rows[block] - origin)
        with_outcome = known.T @ centred[block], missing.T @ centred[block]
        sums += [known.sum(axis=0), (known * known).sum(axis=0), missing.sum(axis=0), *with_outcome]
    total, squares, absent, by_value, by_absence = sums
    mean = total / np.maximum(len(y) - absent, 1)
    score = _ratio((by_value + mean * by_absence) ** 2, squares - mean * total)
    score = np.maximum(score, _ratio(by_absence**2, absent * (1 - absent / len(y))))
    for j in columns:
        if features[j].kind == "category":
            codes = _codes(features[j], column_of(rows, j))
            counts = np.bincount(codes)
            by_chance = (np.count_nonzero(counts) - 2) * centred.var()
            score[j] = _ratio(np.bincount(codes, centred) ** 2, counts).sum() - by_chance
    return np.sort(columns[np.argsort(-score[columns], kind="stable")[:most]])


def for_trees(
    features: Sequence[Feature], rows: Array, y: Array, takes_missing: bool, rng: np.random.Generator
) -> tuple[Encoding, Array]:
    """Numbers as they are, and levels in the order of their mean outcome. Returns the training inputs too."""
    inputs, tables, cross_fitted = lines(np.arange(len(features))), {}, {}
    missing = np.isnan(rows)
    # Most trees compare in float32, which cannot tell apart values that are close together and far from 0.
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    inputs["centre"] = np.where(np.abs(low) > 1000 * (high - low), low, 0)
    # Histogram boosting cannot bin a column that has no value at all.
    inputs["fill"][missing.all(axis=0)] = 0
    if not takes_missing:
        inputs["fill"] = _quantiles(rows, [0.5])[0] - inputs["centre"]
    for j, feature in enumerate(features):
        if feature.kind == "category":
            codes, size = _codes(feature, rows[:, j]), len(feature.levels) + 1
            means = _level_means(codes, y, size)
            if size > FEW_LEVELS + 1:
                cross_fitted[j] = _cross_fitted_means(codes, y, size, rng)
            else:
                means = np.argsort(np.argsort(means, kind="stable")).astype(float)
            tables[j], inputs["fill"][j] = means[:-1], means[-1]
    if not takes_missing:
        inputs = np.concatenate([inputs, _missing_flags(features, missing.any(axis=0))])
    encoding = Encoding(inputs, tables)
    encoded = encoding.dense(rows)
    for j, column in cross_fitted.items():
        encoded[:, j] = column
    return encoding, encoded


def coarsened(inputs: Array, most: int) -> Array:
    """Each column's values moved to the nearest of `most` quantiles, in place.

    Histogram boosting would bin them much the same, but with weights it takes a pass over the rows for every bin.
    """
    for column, quantiles in zip(inputs.T, _quantiles(inputs, np.linspace(0, 1, most).tolist()).T, strict=True):
        known = ~np.isnan(column)
        if len(np.unique(column[known])) > most:
            column[known] = quantiles[np.searchsorted((quantiles[1:] + quantiles[:-1]) / 2, column[known])]
    return inputs


def standardized(features: Sequence[Feature], rows: Matrix) -> Encoding:
    """Numbers on one scale, with the median for missing values, and an indicator for each common level."""
    category = np.array([feature.kind == "category" for feature in features])
    inputs = lines(np.arange(len(features)), fill=0)
    spread, absent = np.ones(len(features)), np.zeros(len(features), dtype=bool)
    full = np.flatnonzero(~category)
    if not isinstance(rows, np.ndarray):
        # Columns that are mostly 0 are scaled but not centred, so that they stay sparse.
        squares, stored = np.zeros((2, len(features)))
        for block in blocks(rows.nnz, 4):
            squares += np.bincount(rows.indices[block], np.nan_to_num(rows.data[block]) ** 2, len(features))
            stored += np.bincount(rows.indices[block], minlength=len(features))
        absent[rows.indices[np.isnan(rows.data)]] = True
        spread, full = np.sqrt(squares / rows.shape[0]), full[stored[full] > rows.shape[0] / 2]
    centre = np.zeros(len(features))
    for block in blocks(len(full), rows.shape[0]):
        part = full[block]
        values = dense_columns(rows, part)
        low, median, high = _quantiles(values, [0.01, 0.5, 0.99])
        # One wild value must not set a coefficient, or make a prediction certain.
        reach = np.where(high > low, (high - low) / 2, np.inf)
        inputs["low"][part], inputs["high"][part], inputs["fill"][part] = low - reach, high + reach, median
        absent[part] = np.isnan(values).any(axis=0)
        values = np.clip(np.where(np.isnan(values), median, values), low - reach, high + reach)
        centre[part], spread[part] = values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0)
    # A rare yes/no feature is not blown up to the scale of a common one.
    spread = np.where([feature.numeric for feature in features], spread, np.maximum(spread, 0.25))
    inputs["slope"] = _ratio(np.ones(len(features)), spread)
    inputs["centre"] = centre
    inputs["fill"] = (inputs["fill"] - centre) * inputs["slope"]

    parts = [inputs[~category], _missing_flags(features, absent)]
    tables: dict[int, Array] = {}
    first = sum(map(len, parts))
    for j in np.flatnonzero(category).tolist():
        size = len(features[j].levels)
        counts = np.bincount(_codes(features[j], column_of(rows, j)), minlength=size + 1)
        common = np.argsort(-counts, kind="stable")[: min(MOST_INDICATORS, max(np.count_nonzero(counts), 1))]
        parts.append(lines(np.full(len(common), j), slope=0, fill=2.0 * (common == size)))
        for level in common:
            tables[first + len(tables)] = 2.0 * (np.arange(size) == level)
    return Encoding(np.concatenate(parts), tables)


def _missing_flags(features: Sequence[Feature], absent: Array) -> Array:
    """Inputs that say whether a value is missing. A category has a level for that."""
    return lines(np.flatnonzero(absent & [feature.kind != "category" for feature in features]), slope=0, fill=1)


def _codes(feature: Feature, column: Array) -> Array:
    """Level codes, with missing as one more level."""
    return np.nan_to_num(column, nan=len(feature.levels)).astype(np.intp)


def _level_means(codes: Array, y: Array, size: int) -> Array:
    counts = np.bincount(codes, minlength=size)
    means = np.bincount(codes, y - y.mean(), size) / (counts + PRIOR_ROWS) / (y.std() or 1)
    means[np.argsort(-counts, kind="stable")[MOST_ORDERED_LEVELS:]] = 0
    return means


def _cross_fitted_means(codes: Array, y: Array, size: int, rng: np.random.Generator) -> Array:
    """Each row's level mean from other rows: with many levels, its own outcome would leak into it."""
    part, means = rng.permutation(len(y)) % 5, np.empty(len(y))
    for k in range(5):
        means[part == k] = _level_means(codes[part != k], y[part != k], size)[codes[part == k]]
    return means


def _quantiles(values: Array, shares: list[float]) -> Array:
    """Of each column's known values; 0 where it has none."""
    ordered = np.sort(values[evenly_spaced(len(values), SUMMARY_ROWS)], axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    return np.nan_to_num(np.take_along_axis(ordered, np.rint(np.outer(shares, last)).astype(np.intp), axis=0))


def _known_and_missing(rows: Matrix) -> tuple[Matrix, Matrix]:
    if isinstance(rows, np.ndarray):
        return np.nan_to_num(rows), np.isnan(rows).astype(float)
    known, missing = (
        sparse.csr_array((part, rows.indices, rows.indptr), shape=rows.shape) for part in _known_and_missing(rows.data)
    )
    return known, missing


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
