"""An outcome's values, and how the rows that hold them were sampled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.stats.arrays import Array

if TYPE_CHECKING:
    from reportgen.outcomes.kind import Kind


@dataclass(frozen=True)
class Outcome:
    name: str
    kind: Kind
    values: Array
    """1 for the event and 0 for the rest, or the number. NaN is missing."""
    event: str | None = None
    """The value or values that count as the event, as text."""
    time: Array | None = None
    """How long each row was followed."""
    competing: Array | None = None
    """True where follow-up ended with another event, which rules this one out."""
    horizon: float | None = None
    """The time at which risks are given."""
    levels: tuple[tuple[str, float], ...] = ()
    """An ordered scale's names and values, from lowest to highest."""
    time_unit: str = ""
    """hour, day, week, month or year, where it is known. It decides which times are round."""
    of: str | None = None
    """The column, where this is one of several outcomes that it holds."""

    @property
    def column(self) -> str:
        return self.of or self.name

    @property
    def arrays(self) -> dict[str, Array]:
        """The fields that hold a value for each row."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @property
    def settings(self) -> tuple[object, ...]:
        """All else that its numbers depend on."""
        return self.name, self.kind.name, self.event, self.horizon, self.levels, self.time_unit

    @property
    def ended(self) -> Array:
        """True where follow-up ended with the event, or with a competing one."""
        return self.values == 1 if self.competing is None else (self.values == 1) | self.competing

    def take(self, rows: Array | slice) -> Outcome:
        return replace(self, **{name: values[rows] for name, values in self.arrays.items()})  # type: ignore[arg-type]

    @cached_property
    def classes(self) -> dict[str, Array]:
        """The rows of each class of people that must not be few in a published group, such as events."""
        return self.kind.classes(self)

    @cached_property
    def time_ranks(self) -> Array:
        """Each row's place in order of time. Among ties events come first, then competing events."""
        assert self.time is not None
        precedence = self.values + self.ended
        ranks = np.empty(len(precedence), dtype=np.intp)
        ranks[np.lexsort((-precedence, self.time))] = np.arange(len(precedence))
        return ranks


def has_any(outcomes: Iterable[Outcome]) -> Array:
    """True on the rows that have a value of any of these."""
    return np.logical_or.reduce([~np.isnan(outcome.values) for outcome in outcomes])


@dataclass(frozen=True)
class Sample:
    """An outcome with three things that are never each other: who a row is, what it depends on, and what it weighs."""

    outcome: Outcome
    person: Array | None = None
    """A code per row, where an id repeats. Head counts follow it."""
    cluster: Array | None = None
    """A code that rows share where they are not independent. Intervals follow it."""
    weights: Array | None = None
    """Estimates follow them, and their errors are the sandwich's."""

    @cached_property
    def intraclass_correlation(self) -> float:
        """The share of the outcome's variance that lies between clusters, by one-way analysis of variance."""
        assert self.cluster is not None
        known = ~np.isnan(self.outcome.values)
        cluster, y = np.unique(self.cluster[known], return_inverse=True)[1], self.outcome.values[known]
        sizes = np.bincount(cluster)
        if not 1 < len(sizes) < len(y) or not np.ptp(y):
            return 0.0
        means = np.bincount(cluster, y) / sizes
        between = sizes @ (means - y.mean()) ** 2 / (len(sizes) - 1)
        within = ((y - means[cluster]) ** 2).sum() / (len(y) - len(sizes))
        usual_size = (len(y) - sizes @ sizes / len(y)) / (len(sizes) - 1)
        return float(max((between - within) / (between + (usual_size - 1) * within), 0))

    @property
    def summable(self) -> bool:
        """Whether sums of the outcome say all that its rows do."""
        return self.outcome.kind.summable and self.person is None and self.cluster is None and self.weights is None
