"""Which rows train a model and which test it."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.dataset import Dataset, Sites
from reportgen.errors import InputError
from reportgen.stats.arrays import Array, at_rows
from reportgen.stats.seeds import stream
from reportgen.study.models import Validation

Split = tuple[Array, Array]
LEAST_TRAINING_ROWS = 4
MOST_BALANCED_UNITS = 1000
"""Past this many, units even out by themselves, and scikit-learn's search would keep the user waiting."""


@dataclass(frozen=True)
class Units:
    """Rows, as the independent units that a split keeps whole."""

    rows: int
    strata: Array | None = None
    clusters: Array | None = None

    @classmethod
    def of(cls, data: Dataset) -> Units:
        return cls(len(data), data.outcome.kind.strata(data.outcome), data.clusters)

    def __getitem__(self, rows: Array) -> Units:
        return Units(len(rows), at_rows(self.strata, rows), at_rows(self.clusters, rows))

    @cached_property
    def unit(self) -> Array:
        """Each row's."""
        return np.arange(self.rows) if self.clusters is None else np.unique(self.clusters, return_inverse=True)[1]

    def shuffled(self, rng: np.random.Generator) -> list[Array]:
        """The units in random order, stratum by stratum. Those with rows of two strata lie between the two."""
        order = rng.permutation(self.unit.max(initial=-1) + 1)
        if self.strata is None or not self.rows:
            return [order]
        low, high = np.full(len(order), self.strata.max()), np.zeros(len(order), self.strata.dtype)
        np.minimum.at(low, self.unit, self.strata)
        np.maximum.at(high, self.unit, self.strata)
        place = (low + high)[order]
        return [order[place == each] for each in np.unique(place)]

    def most_folds(self) -> int:
        """Every fold tests on two strata, or on two units."""
        if self.strata is None:
            return (self.unit.max(initial=-1) + 1) // 2
        sizes = [np.unique(self.unit[self.strata == each]).size for each in np.unique(self.strata)]
        return sorted([0, 0, *sizes])[-2]

    def enough(self, rows: Array, least: int) -> bool:
        """Whether the marked rows are that many, and of more than one stratum."""
        return bool(rows.sum() >= least and (self.strata is None or np.ptp(self.strata[rows]) > 0))


def split(data: Dataset, validation: Validation, seed: int) -> list[Split]:
    """(train, test) row numbers. Fewer folds than asked if events are few; none if no honest test is possible."""
    if data.test is not None:
        return [_users_split(data, data.test, validation)]
    if data.sites is not None:
        return _each_site_left_out(data, data.sites)
    rng = stream(seed, "folds", data.outcome.name)
    if validation.holdout is not None:
        return hold_out(Units.of(data), validation.holdout, rng)
    return cross_validate(Units.of(data), validation.folds, rng)


def cross_validate(units: Units, folds: int, rng: np.random.Generator) -> list[Split]:
    order = np.concatenate(units.shuffled(rng))
    if (folds := min(folds, units.most_folds())) < 2:
        return []
    place = np.argsort(order)[units.unit]
    if len(order) <= MOST_BALANCED_UNITS and np.ptp(np.bincount(place)) > 0:
        balanced = _balanced_tests(units, place, folds)
        if all(units.enough(test, 2) for test in balanced):
            return _if_trainable(balanced, units)
    return _if_trainable([place % folds == k for k in range(folds)], units)


def _balanced_tests(units: Units, groups: Array, folds: int) -> list[Array]:
    """Units of unequal size, shared out so that the folds hold about equally many rows of each stratum."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    splitter = GroupKFold(folds) if units.strata is None else StratifiedGroupKFold(folds)
    warnings.filterwarnings("ignore", "The least populated class", UserWarning)
    return [np.isin(np.arange(units.rows), test) for _, test in splitter.split(groups, units.strata, groups)]


def hold_out(units: Units, share: float, rng: np.random.Generator) -> list[Split]:
    tested = [each[: min(max(round(share * len(each)), 1), len(each) - 1)] for each in units.shuffled(rng)]
    test = np.isin(units.unit, np.concatenate(tested))
    return _if_trainable([test], units) if units.enough(test, 2) else []


def check_test_rows(data: Dataset, test: Array, column: str) -> None:
    """Refuse test rows, marked by the user's `column`, that cannot test a model honestly."""
    outcome = data.outcome
    if not test.any():
        raise InputError(
            f'{column} marks no test row that has a value of "{outcome.name}". '
            "Set validation.test to the value that test rows have."
        )
    if not Units.of(data).enough(test, 1):
        raise InputError(
            f'The test rows of {column} all have the same value of "{outcome.name}", so they cannot test a model. '
            "Mark rows with and without the event, or use validation.folds."
        )
    if data.person is not None and (both := np.intersect1d(data.person[test], data.person[~test]).size):
        raise InputError(
            f"{column} puts rows of the same id among both the training and the test rows (ids affected: {both:,}). "
            "Give all of a person's rows the same value, or use validation.folds."
        )


def _if_trainable(tests: list[Array], units: Units) -> list[Split]:
    if not all(units.enough(~test, LEAST_TRAINING_ROWS) for test in tests):
        return []
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]


def _each_site_left_out(data: Dataset, sites: Sites) -> list[Split]:
    column = f'validation.column "{sites.column}"'
    if data.person is not None and len(np.unique([data.person, sites.codes], axis=1).T) > data.people():
        raise InputError(
            f"{column} puts rows of the same id at several sites, so a model would be tested on people whom it was "
            "trained on. Give all of a person's rows one site, or use validation.folds."
        )
    tests = [sites.codes == code for code in np.unique(sites.codes)]
    return _if_trainable(tests, Units.of(data))


def _users_split(data: Dataset, test: Array, validation: Validation) -> Split:
    column = f'validation.column "{validation.column}"'
    check_test_rows(data, test, column)
    if not Units.of(data).enough(~test, LEAST_TRAINING_ROWS):
        raise InputError(
            f'{column} leaves too few training rows, or only one value of "{data.outcome.name}" among them. '
            "Mark fewer rows as test rows, or use validation.folds."
        )
    return np.flatnonzero(~test), np.flatnonzero(test)
