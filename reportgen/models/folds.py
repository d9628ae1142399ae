"""Which rows train a model and which test it."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.stats.seeds import stream
from reportgen.study.settings import Validation

Split = tuple[Array, Array]
LEAST_TRAINING_ROWS = 4


def split(data: Dataset, validation: Validation, seed: int) -> list[Split]:
    """(train, test) row numbers. Fewer folds than asked if events are few; none if no honest test is possible."""
    outcome = data.outcome
    if data.test is not None:
        return [_users_split(data, data.test, validation)]
    rng = stream(seed, "folds", outcome.name)
    if validation.holdout is not None:
        return hold_out(outcome.values, outcome.binary, data.clusters, validation.holdout, rng)
    return cross_validate(outcome.values, outcome.binary, data.clusters, validation.folds, rng)


def cross_validate(y: Array, binary: bool, clusters: Array | None, folds: int, rng: np.random.Generator) -> list[Split]:
    unit, strata = _shuffled_units(y, binary, clusters, rng)
    order = np.concatenate(strata)
    # Every fold tests on both classes, or on two units of a continuous outcome.
    most = min(_units_with(unit, y == 1), _units_with(unit, y == 0)) if binary else len(order) // 2
    if (folds := min(folds, most)) < 2:
        return []
    fold = np.empty(len(order), dtype=int)
    fold[order] = np.arange(len(order)) % folds
    return _if_trainable([fold[unit] == k for k in range(folds)], y, binary)


def hold_out(y: Array, binary: bool, clusters: Array | None, share: float, rng: np.random.Generator) -> list[Split]:
    unit, strata = _shuffled_units(y, binary, clusters, rng)
    tested = [units[: min(max(round(share * len(units)), 1), len(units) - 1)] for units in strata]
    test = np.isin(unit, np.concatenate(tested))
    testable = np.unique(y[test]).size == 2 if binary else test.sum() >= 2
    return _if_trainable([test], y, binary) if testable else []


def check_test_rows(data: Dataset, test: Array, column: str) -> None:
    """Refuse test rows, marked by the user's `column`, that cannot test a model honestly."""
    outcome = data.outcome
    if not test.any():
        raise InputError(
            f'{column} marks no test row that has a value of "{outcome.name}". '
            "Set validation.test to the value that test rows have."
        )
    if outcome.binary and np.ptp(outcome.values[test]) == 0:
        raise InputError(
            f'The test rows of {column} all have the same value of "{outcome.name}", so they cannot test a model. '
            "Mark rows with and without the event, or use validation.folds."
        )
    if data.person is not None and (both := np.intersect1d(data.person[test], data.person[~test]).size):
        raise InputError(
            f"{column} puts rows of the same id among both the training and the test rows (ids affected: {both:,}). "
            "Give all of a person's rows the same value, or use validation.folds."
        )


def _shuffled_units(
    y: Array, binary: bool, clusters: Array | None, rng: np.random.Generator
) -> tuple[Array, list[Array]]:
    """Each row's independent unit, and the units in random order: without events, with some, and with only events."""
    unit = np.arange(len(y)) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    order = rng.permutation(unit.max(initial=-1) + 1)
    if not binary or not len(y):
        return unit, [order]
    risk = (np.bincount(unit, weights=y) / np.bincount(unit))[order]
    return unit, [order[risk == 0], order[(risk > 0) & (risk < 1)], order[risk == 1]]


def _units_with(unit: Array, rows: Array) -> int:
    return int(np.count_nonzero(np.bincount(unit[rows])))


def _trainable(y: Array, binary: bool) -> bool:
    return len(y) >= LEAST_TRAINING_ROWS and (not binary or y.min() < y.max())


def _if_trainable(tests: list[Array], y: Array, binary: bool) -> list[Split]:
    if not all(_trainable(y[~test], binary) for test in tests):
        return []
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


def _users_split(data: Dataset, test: Array, validation: Validation) -> Split:
    outcome, column = data.outcome, f'validation.column "{validation.column}"'
    check_test_rows(data, test, column)
    if not _trainable(outcome.values[~test], outcome.binary):
        raise InputError(
            f'{column} leaves too few training rows, or only one value of "{outcome.name}" among them. '
            "Mark fewer rows as test rows, or use validation.folds."
        )
    return np.flatnonzero(~test), np.flatnonzero(test)
