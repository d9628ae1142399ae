"""What a method may ask of the gate while it works. Its tables meet the rules afterwards, in `release`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from reportgen.data.dataset import Dataset, Feature
from reportgen.data.tallies import feature_tally, outcome_tally
from reportgen.outcomes.tally import Tally, each_row, tally
from reportgen.privacy import names, small_cells
from reportgen.privacy.profile import Binning, Profile
from reportgen.privacy.rare import plainly_common, sets_few_apart
from reportgen.privacy.rounding import nearest, rounded
from reportgen.stats.arrays import Array

KEPT_ENTRIES = 20_000_000


class Gate:
    """For the rows of one outcome. With `keep`, each feature's profile is kept for the next method."""

    def __init__(self, data: Dataset, min_cell: int, binning: Binning | None = None, keep: bool = True) -> None:
        self.data, self.min_cell, self.binning = data, min_cell, binning or Binning()
        self.is_off, self._keep = min_cell == 1, keep
        self._profiles: dict[int, Profile] = {}
        self._rare: dict[int, bool] = {}

    @cached_property
    def everyone(self) -> Tally:
        return outcome_tally(self.data)

    def profile(self, j: int) -> Profile:
        if j in self._profiles:
            return self._profiles[j]
        counted = feature_tally(self.data, j, self.everyone)
        profile = Profile(j, self.data.features[j], counted, self.min_cell, self.binning)
        # Where a tally lists every row, even a sparse feature's is large, so only so many are kept.
        compact = isinstance(self.data.values, np.ndarray) or self.data.sample.summable
        if self._keep and (compact or len(self._profiles) * len(self.data) < KEPT_ENTRIES):
            self._profiles[j] = profile
        return profile

    def profiles(self) -> Iterator[Profile]:
        return map(self.profile, range(len(self.data.features)))

    def profile_of(self, values: Array, rows: Array, bins: int, cutoffs: tuple[float, ...] = ()) -> Profile:
        """Bins for a number that is not a feature, such as the predictions for `rows`. `cutoffs` merge last.

        Its groups' `people` mean nothing: describe those with `among`.
        """
        counted = tally(self.data.sample, values, rows)
        return Profile(-1, Feature("", "number", cutoffs=cutoffs), counted, self.min_cell, Binning(bins))

    def is_small(self, rows: Array) -> bool:
        """Whether these rows' outcomes must not be told, so that work on them can be spared."""
        return small_cells.is_small(each_row(self.data.sample, rows), self.min_cell)

    def rests_on_few(self, j: int, rows: Array) -> bool:
        """Whether a feature's term in a fit of these rows would tell a few people's outcomes, or name their level."""
        if self.profile(j).withheld or self.rare(j):
            return not self.is_off
        codes = np.empty(0) if self.data.features[j].numeric else self.data.column(j)[rows]
        return any(self.is_small(rows[codes == code]) for code in np.unique(codes[~np.isnan(codes)]))

    def coarse(self, value: float, per_person: float) -> float:
        """A number that could be solved for counts, cut to about what k people move it by."""
        return value if self.is_off else rounded(value, 2 * self.min_cell * per_person)

    def common(self, codes: Array, rows: Array) -> tuple[int, ...]:
        """The codes that enough of these rows' people have. NaN is no code."""
        return names.common_levels(self._people_by_code(codes, rows), self.min_cell)

    def joined(self, interval: Array, rows: Array, count: int) -> list[int]:
        """Which of the edges of `count` intervals to keep, so that each holds enough of these rows' people."""
        edges, waiting = [0], 0
        for i, people in self._people_by_code(interval, rows).items():
            # One person may have rows in several intervals, so their counts cannot be added.
            waiting = waiting + people if self.data.person is None else max(waiting, people)
            if waiting >= self.min_cell:
                edges, waiting = [*edges, i + 1], 0
        return [*edges[:-1], count]

    def _people_by_code(self, codes: Array, rows: Array) -> dict[int, int]:
        return names.people_by_code(codes, None if self.data.person is None else self.data.person[rows])

    def few_left_out(self, rows: Array, sampled: Array) -> Array:
        """Where among `rows` a sample must take one more, so that its people are not just short of everyone."""
        person = rows if self.data.person is None else self.data.person[rows]
        absent = np.flatnonzero(~np.isin(person, person[sampled]))
        first = np.unique(person[absent], return_index=True)[1]
        return absent[first] if len(first) < self.min_cell else absent[:0]

    def typical(self, j: int, values: Array) -> float:
        """Of some people's rising values: one that k share, or the rounded mean of k around the median, or NaN."""
        k, middle = self.min_cell, (len(values) - 1) // 2
        if len(values) < k:
            return np.nan
        median = values[middle]
        shared = values.searchsorted(median, side="right") - values.searchsorted(median)
        if not self.data.features[j].numeric:
            if (people := np.bincount(values.astype(int))).max() >= k:
                return median if shared >= max(k, len(values) / 2) else float(people.argmax())
            profile = self.profile(j)
            everywhere = np.bincount(profile.known.x.astype(int), profile.known.rows)
            return float(max(profile.common, key=everywhere.__getitem__, default=np.nan))
        if shared >= k:
            return median
        if (limits := self.profile(j).limits) is None:
            return np.nan
        around = np.clip(values[max(middle - k // 2, 0) :][:k], *limits)
        mean = rounded(around.mean(), (limits[1] - limits[0]) / 200)
        return float(np.clip(round(mean) if np.all(values == values.round()) else mean, *limits))

    def people_for(self, crowds: int) -> int:
        """How many people it takes to average so many crowds."""
        return crowds * self.min_cell

    def crowds(self, likeness: Array, rows: Array, most: int) -> tuple[Array, Array]:
        """Share `rows` among at most `most` crowds of people who are close in `likeness`.

        Returns each row's crowd, and the people in each crowd. With too few people for one, every row gets -1.
        """
        person = np.arange(len(rows))
        if self.data.person is not None:
            person = np.unique(self.data.person[rows], return_inverse=True)[1]
        order = np.argsort(np.bincount(person, likeness) / np.bincount(person), kind="stable")
        k = self.min_cell
        # From the rounded size, so that the number of crowds tells no more than that does.
        count = min(most, max((nearest(len(order), k) - k // 2) // k, 1))
        if len(order) < k or count == 0:
            return np.full(len(rows), -1), np.empty(0, dtype=int)
        crowd = np.empty(len(order), dtype=int)
        crowd[order] = np.arange(len(order)) * count // len(order)
        return crowd[person], np.bincount(crowd)

    def rare(self, j: int) -> bool:
        """Whether all but a few people share one value. Whether a model uses it would tell those people's outcomes."""
        if self.is_off or self._plainly_common[j]:
            return False
        if j not in self._rare:
            self._rare[j] = sets_few_apart(self.profile(j).tally, self.min_cell)
        return self._rare[j]

    @cached_property
    def _plainly_common(self) -> Array:
        return plainly_common(self.data, self.min_cell)
