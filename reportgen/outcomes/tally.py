"""A feature against the outcome. Dense and sparse columns look alike from here on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reportgen.outcomes.outcome import Sample
from reportgen.stats.arrays import Array
from reportgen.stats.ordering import rising, starts_of_runs
from reportgen.stats.regression import Fitted, sandwich

if TYPE_CHECKING:
    from reportgen.outcomes.kind import Kind

_ONES = np.broadcast_to(np.int32(1), 2**31 - 1)
"""A view that takes no memory."""
_FEW_CLUSTERS = 5


class Sums(NamedTuple):
    """The outcome in one group. `rows`, `people` and `events` are head counts, and the rest follow the weights."""

    rows: int
    people: int
    events: int
    """People with the event. 0 for a kind that has none."""
    weight: float
    total: float
    spread: float
    """The sum of squares about the mean."""
    effective: float
    """How many independent rows would say as much about the mean."""
    df: float = math.inf
    """One fewer than the clusters, if there are any."""
    kish: float = math.nan
    """What `effective` would be from the study's weights alone, if it has any."""

    @property
    def mean(self) -> float:
        """The group's summary: its risk, rate or mean. NaN where the group cannot tell."""
        return self.total / self.weight if self.weight else math.nan

    @property
    def variance(self) -> float:
        return self.spread / self.weight * self.rows / max(self.rows - 1, 1)


def sizes_if_alike(groups: Sequence[Sums]) -> Array:
    """Each group's effective size, for a test that the groups do not differ.

    A group whose heaviest people happen to lack the event has both a low risk and a small error of its own. So it
    counts for no more than its weights allow, scaled by what all the groups show of the design.
    """
    effective, kish = np.array([(each.effective, each.kish) for each in groups]).T
    if np.isnan(kish).any() or not (variance := np.array([each.variance for each in groups])).any():
        return effective
    return np.minimum(effective, kish * (variance / kish).sum() / (variance / effective).sum())


@dataclass(frozen=True, slots=True)
class Tally:
    """Entries in rising order of `x`, with NaN last.

    Where the sample is summable, an entry is all rows of one value. Otherwise it is one row, which `index` names.
    """

    sample: Sample
    x: Array
    rows: Array
    total: Array
    """The sum of the outcome's values, with no weights."""
    spread: Array | None = None
    """The sum of squares about the entry's own mean. None where the entries are rows, or count events."""
    index: Array | None = None
    weights: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, entries: slice | Array) -> Tally:
        spread, index, weights = (None if a is None else a[entries] for a in (self.spread, self.index, self.weights))
        rows = self.rows[entries] if index is None else _ONES[: len(index)]
        return Tally(self.sample, self.x[entries], rows, self.total[entries], spread, index, weights)

    @property
    def kind(self) -> Kind:
        return self.sample.outcome.kind

    @property
    def by_row(self) -> bool:
        return self.index is not None

    @property
    def time(self) -> Array:
        """Each row's follow-up, for an outcome that has it."""
        assert self.sample.outcome.time is not None
        return self.sample.outcome.time[self.index]

    # Head counts

    @property
    def single(self) -> bool:
        """Whether `rows` is a single 1 that stands for every entry."""
        return self.rows.strides == (0,) and len(self.rows) > 1

    @property
    def size(self) -> int:
        """How many rows."""
        return len(self.rows) if self.single else int(self.rows.sum())

    def ends(self) -> Array:
        """The running sum of the rows."""
        return np.arange(1, len(self) + 1) if self.single else self.rows.cumsum()

    @property
    def person(self) -> Array | None:
        """Each entry's, where ids repeat."""
        return None if self.sample.person is None else self.sample.person[self.index]

    def people(self, among: Array | slice | None = None) -> int:
        if self.sample.person is None or self.index is None:
            return self.size if among is None else int(self.rows[among].sum())
        return int(
            np.count_nonzero(np.bincount(self.sample.person[self.index if among is None else self.index[among]]))
        )

    def people_with_event(self) -> int:
        if not self.kind.has_events:
            return 0
        return self.people(self.total > 0) if self.by_row else int(self.total.sum())

    def class_sizes(self) -> list[int]:
        """The people in each of the outcome's classes."""
        if self.by_row:
            return [self.people(members[self.index]) for members in self.sample.outcome.classes.values()]
        return [events := int(self.total.sum()), self.size - events] if self.kind.has_events else []

    # Weights and clusters

    @property
    def weight(self) -> Array:
        """What each entry weighs."""
        return self.rows if self.weights is None else self.weights

    @property
    def weighted_total(self) -> Array:
        return self.total if self.weights is None else self.total * self.weights

    @property
    def cluster(self) -> Array | None:
        return None if self.sample.cluster is None else self.sample.cluster[self.index]

    @property
    def robust(self) -> bool:
        """Whether errors must be the sandwich's."""
        return self.weights is not None or self.sample.cluster is not None

    def sandwich(self, fitted: Fitted, scores: Array) -> Fitted:
        return sandwich(fitted, scores, self.cluster, sampled=self.sample.weights is not None)

    def independent(self) -> float:
        """How many people of equal weight these rows are worth (Kish), where no sandwich can say."""
        weights = self.weights
        return self.people() * (1.0 if weights is None else float(weights.sum() ** 2 / (weights @ weights)) / len(self))

    @property
    def kish(self) -> float:
        if self.sample.weights is None:
            return math.nan
        weights = self.sample.weights[self.index]
        return float(weights.sum() ** 2 / (weights @ weights))

    # The outcome

    def sums(self) -> Sums:
        """As the outcome's kind summarises these rows."""
        return self.kind.sums(self)

    def plain_sums(self) -> Sums:
        """Of `total` as it stands. Kinds build `sums` on this."""
        rows, total = self.size, float(self.weighted_total.sum())
        weight = rows if self.weights is None else float(self.weights.sum())
        if self.spread is None and not self.by_row:
            return Sums(rows, rows, int(total), rows, total, total * (1 - total / rows), rows)
        residuals = self.total - self.rows * (total / weight)
        if self.spread is not None:
            return Sums(rows, rows, 0, rows, total, float(self.spread.sum() + (residuals**2 / self.rows).sum()), rows)
        spread = float(self.weight @ residuals**2)
        effective, df = self.effective(self.weight * residuals / weight, spread / weight)
        return Sums(rows, self.people(), self.people_with_event(), weight, total, spread, effective, df, self.kish)

    def effective(self, influence: Array, variance: float) -> tuple[float, float]:
        """How many independent rows of this variance equal an estimate that each row moves by its `influence`.

        Also the degrees of freedom. With no variation, people count as independent.
        """
        cluster, df, most = self.cluster, math.inf, float(len(self))
        if cluster is not None:
            shares = np.bincount(cluster) / len(self)
            df = int(np.count_nonzero(shares)) - 1
            # A few clusters cannot show how much clusters differ, so Kish's formula takes that from all rows.
            if shares @ shares > 1 / _FEW_CLUSTERS and (alike := self.sample.intraclass_correlation):
                most = 1 / ((1 - alike) / len(self) + alike * float(shares @ shares))
            influence = np.bincount(cluster, influence) * (math.sqrt(1 + 1 / df) if df else 0)
        if (error := float(influence @ influence)) <= 1e-9 * variance / len(self) ** 2:
            return min(most, self.independent()), math.inf
        return min(most, variance / error), df

    def among(self, event: bool | None) -> Tally:
        """The rows with the event, or those without it. With None, all."""
        if event is None:
            return self
        rows = self.total if event else self.rows - self.total
        kept = np.flatnonzero(rows > 0)
        return self[kept] if self.by_row else Tally(self.sample, self.x[kept], rows[kept], rows[kept] * event)

    def without(self, entries: Array, y: Array) -> Tally:
        """A summed tally less some rows, each given by its entry and outcome. Entries that are left empty go."""
        rows = self.rows - np.bincount(entries, minlength=len(self)).astype(np.int32)
        total, spread = self.total - np.bincount(entries, y, len(self)).astype(self.total.dtype), self.spread
        if spread is not None:
            means = self.total / self.rows
            gone = np.bincount(entries, (y - means[entries]) ** 2, len(self))
            spread = np.maximum(spread - gone - (total - rows * means) ** 2 / np.maximum(rows, 1), 0)
        left = Tally(self.sample, self.x, rows, total, spread)
        return left if rows.all() else left[rows.nonzero()[0]]

    def summed(self, starts: Array) -> Tally:
        """One entry for each run of entries, at its median. Its `rows` are weights, scaled to the head count."""
        scale = self.size / self.weight.sum()
        weight, total = self.weight * scale, self.weighted_total * scale
        weights, totals, rows = (np.add.reduceat(each, starts) for each in (weight, total, self.rows))
        means = np.repeat(totals / weights, np.diff(starts, append=len(self)))
        squares = weight * (self.total / self.rows - means) ** 2
        if self.spread is not None:
            squares += self.spread
        elif not self.by_row:
            squares += self.total * (1 - self.total / self.rows)
        medians = self.at_ranks(np.cumsum(rows) - (rows + 1) / 2, self.ends())
        return Tally(Sample(self.sample.outcome), medians, weights, totals, np.add.reduceat(squares, starts))

    # The feature's values. These need a tally that holds no NaN.

    def distinct(self) -> Array:
        return self.x[self.firsts()] if self.by_row else self.x

    def firsts(self) -> Array:
        """The first entry of each value."""
        return np.flatnonzero(starts_of_runs(self.x)) if self.by_row else np.arange(len(self))

    def moments(self) -> tuple[float, float]:
        """The weighted mean and sample variance of the values."""
        rows, middle = self.size, self.x[len(self) // 2]
        shares, shifted = self.weight / self.weight.sum(), self.x - middle
        mean = shares @ shifted
        variance = shares @ (shifted - mean) ** 2 * rows / (rows - 1) if rows > 1 else np.nan
        return float(mean + middle), float(variance)

    def coarse(self, cells: int) -> Array:
        """Where each of about `cells` runs of equally many rows starts. No value is split, and a spike is alone."""
        if len(self) <= cells or (self.by_row and len(self.firsts()) <= cells):
            return self.firsts()
        ends = self.ends()
        at = np.searchsorted(ends, np.arange(1, cells) * (ends[-1] / cells))
        spikes = at[1:][self.x[at[1:]] == self.x[at[:-1]]]
        starts = np.r_[0, np.searchsorted(self.x, self.x[at], side="right"), np.searchsorted(self.x, self.x[spikes])]
        return np.unique(starts[starts < len(self)])

    def quantiles(self, shares: Array | list[float]) -> Array:
        """As numpy.quantile of the rows, with no weights."""
        ends = self.ends()
        return self.at_ranks(np.asarray(shares) * (ends[-1] - 1), ends)

    def quartiles(self) -> Array:
        """With weights, the least values that a quarter, a half and three quarters of the weight lie at or below."""
        shares = [0.25, 0.5, 0.75]
        if self.weights is None:
            return self.quantiles(shares)
        reached = self.weights.cumsum()
        return self.x[reached.searchsorted(np.multiply(shares, reached[-1] * (1 - 1e-12)))]

    def at_ranks(self, rank: Array, ends: Array) -> Array:
        """Values at ranks from 0, interpolated. `ends` is the running sum of the rows."""
        below = (rank + 1e-9).astype(ends.dtype)
        low = self.x[ends.searchsorted(below, side="right")]
        high = self.x[ends.searchsorted(np.minimum(below + 1, ends[-1] - 1), side="right")]
        return low + (high - low) * np.where(rank - below > 1e-9, rank - below, 0)


def each_row(sample: Sample, index: Array | None = None, x: Array | None = None) -> Tally:
    """One entry for each of these rows, or for all, in the order given. This is what a regression on a design takes."""
    outcome = sample.outcome
    index = np.arange(len(outcome.values)) if index is None else index
    values = outcome.values.take(index)
    x = np.broadcast_to(0.0, len(index)) if x is None else x
    total = values.astype(np.int8) if outcome.kind.has_events else values
    weights = None if sample.weights is None else sample.weights.take(index)
    return Tally(sample, x, _ONES[: len(index)], total, None, index, weights)


def tally(sample: Sample, x: Array, index: Array | None = None) -> Tally:
    """`x` holds a value for each of the sample's rows, or for each that `index` names."""
    order, ordered = rising(x)
    rows = each_row(sample, order if index is None else index.take(order), ordered)
    if not sample.summable:
        return rows
    has_events, first = sample.outcome.kind.has_events, starts_of_runs(ordered)
    if first.all():  # a tally is kept for the whole build, so keep it small
        return replace(rows, index=None, spread=None if has_events else np.broadcast_to(0.0, len(x)))
    starts = first.nonzero()[0]
    sizes = np.diff(starts, append=len(x)).astype(np.int32)
    if has_events:
        return Tally(sample, ordered[starts], sizes, np.add.reduceat(rows.total, starts, dtype=np.int32))
    total = np.add.reduceat(rows.total, starts)
    spread = np.add.reduceat((rows.total - np.repeat(total / sizes, sizes)) ** 2, starts)
    return Tally(sample, ordered[starts], sizes, total, spread)


def end_to_end(parts: Sequence[Tally]) -> Tally:
    def joined(field: str) -> Array:
        arrays = [getattr(part, field) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)  # type: ignore[return-value]

    rows = _ONES[: sum(map(len, parts))] if parts[0].by_row else joined("rows")
    return Tally(parts[0].sample, joined("x"), rows, *map(joined, ("total", "spread", "index", "weights")))
