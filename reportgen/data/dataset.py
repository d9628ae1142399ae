"""The table after reading: typed features and outcomes, as numbers. Rows of people end at the privacy gate."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from reportgen.outcomes.outcome import Outcome as Outcome
from reportgen.outcomes.outcome import Sample
from reportgen.outcomes.scoring import Target
from reportgen.results.doubts import Doubt
from reportgen.stats.arrays import Array, Matrix, at_rows, column_of, evenly_spaced
from reportgen.study.section import Value


@dataclass(frozen=True)
class Feature:
    """A number holds its own values. A binary or category holds codes into `levels`. NaN is missing."""

    name: str
    kind: Literal["number", "binary", "category"]
    levels: tuple[str, ...] = ()
    """As shown to readers. A binary feature's reference comes first."""
    raw_levels: tuple[Value, ...] = ()
    """The levels as the user's table typed them, for models that users bring."""
    reference: int = 0
    per: float = 1.0
    step: float | None = None
    """The author's per, where one was given. Otherwise pages compare by a round step."""
    cutoffs: tuple[float, ...] = ()
    range: tuple[float, float] | None = None
    stored_codes: tuple[Value, ...] = ()
    """What the file stores for each level: its code, where a label stands for one."""
    ordered: bool = False
    """The study lists its levels in order, so neighbours mean something together."""

    @property
    def numeric(self) -> bool:
        return self.kind == "number"


@dataclass(frozen=True)
class ColumnReading:
    """How one column of the file was read. Published, so its text holds no counts and no one's value."""

    name: str
    role: Literal["feature", "outcome", "id", "cluster", "weights", "split", "left_out"]
    read_as: str
    """Such as "number", "yes/no", "category", "date" or "text"."""
    reason: str | None = None
    """Why it was left out."""
    label: str | None = None
    """A label that the file itself, or its dictionary, supplies."""
    unit: str | None = None
    people: int | None = None
    """How many have a feature that came in long form. For the gate, which names none that few have."""
    only: str | None = None
    """The one value of a column that has no other, for an equation that reads it. It is not published."""


@dataclass(frozen=True)
class Notice:
    """Something that the author should look at, with what to do about it."""

    text: str
    feature: str | None = None
    people: int | None = None
    """How many people the text rests on. The gate keeps it off the site if they are few."""
    headline: str = ""
    """A short claim. With one, the notice is also a caution on the overview."""
    count: tuple[str, int, str] | None = None
    """Where the text gives a count: the words before it, the count, and the plural words after it."""
    drifting: tuple[tuple[str, str], ...] = ()
    """Pairs of an outcome and a feature that only drift together. No such association is called clear."""
    read_as_missing: tuple[str, ...] = ()
    """The feature's values that were guessed to be codes for "not known"."""
    doubt: Doubt | None = None
    """What the feature may really be. Each claim about it then says so."""

    @property
    def in_full(self) -> str:
        return f"{self.headline} {self.text}".lstrip()


@dataclass(frozen=True)
class Reading:
    """What happened between the file and the Dataset."""

    sha256: str = ""
    format: str = ""
    """One phrase, such as "CSV, separated by semicolons, with decimal commas"."""
    rows_read: int = 0
    dropped: tuple[tuple[str, int], ...] = ()
    """Rows that filters removed, as (reason, count). A reason never holds an id."""
    columns: tuple[ColumnReading, ...] = ()
    notices: tuple[Notice, ...] = ()
    ids_read: int | None = None
    """Where the rows read were combined into one for each person or run: how many that made, before any filter."""

    def column(self, name: str) -> ColumnReading | None:
        return next((column for column in self.columns if column.name == name), None)


@dataclass(frozen=True)
class Series:
    """A column that changes within a run, at a few times that all runs share."""

    name: str
    times: Array
    values: Array
    """Runs x times."""

    def take(self, index: Array) -> Series:
        return replace(self, values=self.values[index])


@dataclass(frozen=True)
class Sites:
    """The places, such as hospitals, each of which is left out in turn to test the models."""

    column: str
    names: tuple[str, ...]
    codes: Array
    """Each row's, into `names`."""


@dataclass(frozen=True)
class Dataset:
    features: tuple[Feature, ...]
    values: Array | sparse.csc_array
    """Rows x features in float64: column-major if dense, CSC if any feature came in long form."""
    outcomes: tuple[Outcome, ...]
    person: Array | None = None
    """A code per row, where an id repeats. None means one row per person."""
    cell: Array | None = None
    """A code per row that replicates of a factorial design share."""
    test: Array | None = None
    """True on the test rows that the user's split column marks."""
    reading: Reading = field(default_factory=Reading)
    cluster: Array | None = None
    """A code per row for its hospital, say, or its block of time. All of a person's rows lie in one cluster."""
    weights: Array | None = None
    """Positive, one per row. Estimates follow them, and counts of people do not."""
    series: tuple[Series, ...] = ()
    sites: Sites | None = None
    scores: dict[str, Array] = field(default_factory=dict)
    """The columns that the study scores as models, by name."""

    def __len__(self) -> int:
        return self.values.shape[0]

    @cached_property
    def position(self) -> dict[str, int]:
        """Each feature's column in `values`."""
        return {feature.name: j for j, feature in enumerate(self.features)}

    @property
    def outcome(self) -> Outcome:
        """The only outcome, after `for_outcome`."""
        (outcome,) = self.outcomes
        return outcome

    @property
    def clusters(self) -> Array | None:
        """Codes of rows that are not independent: they share a fold, and intervals are clustered by them."""
        return next((codes for codes in (self.cluster, self.cell, self.person) if codes is not None), None)

    @cached_property
    def sample(self) -> Sample:
        """The only outcome, with its rows' people, clusters and weights."""
        weights = None if self.weights is None else self.weights / self.weights.mean()
        return Sample(self.outcome, self.person, self.person if self.cluster is None else self.cluster, weights)

    def column(self, j: int) -> Array:
        return column_of(self.values, j)

    def is_whole(self, j: int) -> bool:
        """Whether the column holds no fractions. Its first rows settle most columns."""
        x = stored[1] if (stored := self.stored(j)) else self.column(j)
        return not any((part > np.floor(part)).any() for part in (x[:200], x))

    def stored(self, j: int) -> tuple[Array, Array] | None:
        """The rows where a sparse column is not 0, and their values. None unless those are some, and under half."""
        if isinstance(self.values, np.ndarray):
            return None
        span = slice(*self.values.indptr[j : j + 2].tolist())
        rows, x = self.values.indices[span], self.values.data[span]
        if not x.all():
            rows, x = rows[x != 0], x[x != 0]
        return (rows, x) if 0 < 2 * len(x) < len(self) else None

    def rows(self, index: Array | slice = slice(None)) -> Matrix:
        """Rows for a model: row-major if dense, else CSR."""
        if isinstance(self.values, np.ndarray):
            return np.ascontiguousarray(self.values[index])
        return self._by_row[index]

    def spaced_rows(self, most: int) -> Matrix:
        """As `rows`, for at most so many from all through the table."""
        return self.rows(evenly_spaced(len(self), most))

    @cached_property
    def _by_row(self) -> sparse.csr_array:
        return sparse.csr_array(self.values)

    def people(self, index: Array | slice = slice(None)) -> int:
        """How many distinct people these rows hold."""
        return np.arange(len(self))[index].size if self.person is None else np.unique(self.person[index]).size

    def mask(self, index: Array) -> Array:
        """True on these rows."""
        marked = np.zeros(len(self), dtype=bool)
        marked[index] = True
        return marked

    def target(self, index: Array | slice = slice(None)) -> Target:
        """What a model should predict in these rows, worked out from them alone."""
        return self.outcome.kind.scoring.target(self.outcome.take(index), at_rows(self.weights, index))

    def take(self, index: Array) -> Dataset:
        dense = isinstance(self.values, np.ndarray)
        return replace(
            self,
            values=self.values.T.take(index, axis=1).T if dense else self.values[index],
            outcomes=tuple(outcome.take(index) for outcome in self.outcomes),
            person=at_rows(self.person, index),
            cell=at_rows(self.cell, index),
            test=at_rows(self.test, index),
            cluster=at_rows(self.cluster, index),
            weights=at_rows(self.weights, index),
            series=tuple(series.take(index) for series in self.series),
            sites=self.sites and replace(self.sites, codes=self.sites.codes[index]),
            scores={name: values[index] for name, values in self.scores.items()},
        )

    def for_outcome(self, outcome: Outcome) -> Dataset:
        """The rows that have this outcome, with it alone."""
        alone, known = replace(self, outcomes=(outcome,)), ~np.isnan(outcome.values)
        return alone if known.all() else alone.take(np.flatnonzero(known))
