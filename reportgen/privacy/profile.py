"""A feature's one set of groups, which all methods share. Rules 1, 3 and 5 shape them before anything is computed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from reportgen.data.dataset import Feature
from reportgen.outcomes.tally import Sums, Tally
from reportgen.privacy import names, positions, small_cells
from reportgen.privacy.people import EVERYONE, Basis, People, at_levels, between, unmeasured
from reportgen.stats.arrays import Array

TOO_FEW = "Withheld: it would reveal a count of very few people."


@dataclass(frozen=True)
class Binning:
    bins: int = 10
    binning: Literal["quantile", "width"] = "quantile"


@dataclass(frozen=True, slots=True)
class Group:
    """A bin, a level, some merged levels, or the unmeasured."""

    entries: slice | Array
    """Where it lies in the profile's tally."""
    people: People
    level: str | None = None
    codes: tuple[int, ...] = ()
    x: float = np.nan
    """A bin's median."""
    low: float = np.nan
    high: float = np.nan
    """A bin is closed on the right. The outer bins also hold the few values beyond their edges."""
    merged: int = 0


@dataclass(frozen=True)
class Profile:
    j: int
    feature: Feature
    tally: Tally
    """Every row. Its last entries are the unmeasured."""
    min_cell: int
    binning: Binning

    @cached_property
    def known(self) -> Tally:
        measured = int(self.tally.x.searchsorted(np.nan))
        return self.tally[:measured] if measured < len(self.tally) else self.tally

    @cached_property
    def unmeasured(self) -> Group | None:
        if self.known is self.tally:
            return None
        return Group(slice(len(self.known), len(self.tally)), unmeasured(self.j), self._unused("missing"))

    @cached_property
    def measured(self) -> People:
        return between(self.j) if self.unmeasured else EVERYONE

    @cached_property
    def grouped(self) -> People:
        """Those in any of `groups`."""
        return between(self.j, *self._range) if self.feature.range else self.measured

    @cached_property
    def withheld(self) -> str | None:
        """Why nothing can be said of this feature."""
        if not len(self.known):
            reason = "No one with this outcome has a value."
        elif not (self._has_range() if self.feature.numeric else self._two_groups()):
            reason = "It has one value only."
        else:
            return TOO_FEW if self.feature.numeric and self._nearly_constant() else None
        return self.reason(reason)

    def reason(self, plain: str) -> str:
        """To say that no one has a value would tell it from the case where a few do."""
        return plain if self.min_cell == 1 else TOO_FEW

    @cached_property
    def limits(self) -> tuple[float, float] | None:
        """The lowest and highest values of a number that may be published."""
        return positions.limits(self.known, self.min_cell) if self.feature.numeric and len(self.known) else None

    @cached_property
    def common(self) -> tuple[int, ...]:
        """Codes of the levels that may be named."""
        return names.common_levels({code: self.tally.people(span) for code, span in self._spans.items()}, self.min_cell)

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        if self.withheld:
            return ()
        return self._bins() if self.feature.numeric else tuple(map(self._level, self._sets))

    @cached_property
    def reference(self) -> int:
        """The group of the reference level, or the largest where that level is not named."""
        named = self.feature.reference if self.feature.reference in self.common else None
        return max(range(len(self.groups)), key=lambda i: (named in self.groups[i].codes, self.sums[i].people))

    @cached_property
    def comparable(self) -> tuple[int, ...]:
        """The groups that may go into a fit. Which fit it took would tell of the others."""
        return tuple(i for i, each in enumerate(self.groups) if self.tellable(self.part(each)))

    @cached_property
    def sums(self) -> tuple[Sums, ...]:
        return tuple(self.part(group).sums() for group in self.groups)

    def part(self, group: Group) -> Tally:
        return self.tally[group.entries]

    def tellable(self, part: Tally) -> bool:
        """Whether a label or a choice of fit may depend on these people's outcomes."""
        return len(part) > 0 and not small_cells.is_small(part, self.min_cell)

    def between(self, low: float, high: float) -> Tally:
        return self.tally[int(self.tally.x.searchsorted(low)) : int(self.tally.x.searchsorted(high, side="right"))]

    def positions(self, values: ArrayLike, way: int = 0) -> Array:
        return positions.positions(np.asarray(values), self.known, self.min_cell, way)

    def quartiles(self, part: Tally) -> Array:
        return positions.quartiles(part, self.known, self.min_cell)

    def sides(self, cutoff: float) -> tuple[Group, Group] | None:
        """The measured at or below a cutoff, and those above it. None where no one lies on one side."""
        cut, end = int(self.known.x.searchsorted(cutoff, side="right")), len(self.known)
        sides = Group(slice(0, cut), between(self.j, high=cutoff)), Group(slice(cut, end), between(self.j, cutoff))
        return sides if 0 < cut < end else None

    def grid(self, points: int) -> Array:
        """Values at which a model's curve may be published: level codes, quantiles, or all values if few."""
        if not self.feature.numeric:
            return np.array(self.common if len(self.common) > 1 else (), dtype=float)
        if self.limits is None:
            return np.empty(0)
        inside = self.between(*self.limits)
        grid = inside.distinct()
        if len(grid) > points:
            rows = np.add.reduceat(inside.rows, inside.firsts()) if inside.by_row else inside.rows
            # Capping each value's weight keeps a spike, such as 97% zeros, from taking the whole grid.
            ends = np.cumsum(np.minimum(rows, max((rows.sum() - rows.max()) / points, 1)))
            grid = grid[np.searchsorted(ends, np.linspace(0, ends[-1], points))]
        grid = np.r_[self.limits[0], grid[1:-1], self.limits[1]]
        return np.unique(self.positions(grid).clip(*self.limits))

    def assign(self, x: Array) -> Array:
        """The group of each value. The unmeasured are `len(groups)`, and -1 is no group."""
        if self.feature.numeric:
            group = np.searchsorted([each.high for each in self.groups[:-1]], x)
            group[(x <= self._range[0]) | (x > self._range[1])] = -1
        else:
            by_code = np.full(len(self.feature.levels), -1)
            for i, each in enumerate(self.groups):
                by_code[list(each.codes)] = i
            group = by_code[np.nan_to_num(x).astype(int)]
        return np.where(np.isnan(x), len(self.groups), group)

    def basis_of_means(self, counts: dict[str, People], *sides: People) -> Basis:
        """For a number's mean and SD among the measured of each side."""
        parts = [self.measured, *(group.people for group in self._values)]
        sizes_of = tuple(part & side for side in sides for part in parts)
        return Basis(counts, sizes_of=sizes_of, values_of=self.j, coarse=self._hides_a_value)

    def basis_of_fit(self, rows: People = EVERYONE) -> Basis:
        """For a number's coefficient, fitted on the measured among `rows`."""
        fitted, kind = self.measured & rows, self.tally.kind
        if kind.has_events and not kind.summable:  # the fit rests on each row's time, so it cannot be solved for counts
            return Basis({"n": fitted}, fitted_on=(fitted,))
        values, slope = tuple(group.people for group in self._values), None if kind.ratios else self.j
        return Basis({"n": fitted}, values, fitted_on=(fitted,), values_of=slope, coarse=self._hides_a_value)

    @cached_property
    def _values(self) -> tuple[Group, ...]:
        """The bins, where a number has so few values that its moments could be solved for their counts."""
        count = len(self.known.distinct())
        few = self.min_cell > 1 and count <= self.binning.bins + 2 and count <= len(self.groups) + 2
        return self.groups if few else ()

    @cached_property
    def _hides_a_value(self) -> bool:
        values = self.known.distinct().tolist() if self._values else []
        return any(small_cells.is_small(self.between(x, x), self.min_cell) for x in values)

    def _nearly_constant(self) -> bool:
        """A number that is mostly one value is nearly a yes/no feature, whose other level may be small."""
        known = self.known
        if self.min_cell == 1 or (not known.by_row and (known.single or 2 * known.rows.max() < known.size)):
            return False
        usual = known.x == known.quantiles([0.5])[0]
        return 2 * known.rows[usual].sum() > known.size and small_cells.is_small(known[~usual], self.min_cell)

    def _unused(self, name: str) -> str:
        while name in self.feature.levels:
            name = f"({name})"
        return name

    @cached_property
    def _spans(self) -> dict[int, slice]:
        starts = self.tally.x.searchsorted(np.arange(len(self.feature.levels) + 1)).tolist()
        return {code: slice(start, stop) for code, (start, stop) in enumerate(pairwise(starts)) if start < stop}

    @cached_property
    def _sets(self) -> list[tuple[int, ...]]:
        """Level codes, by group. Ordered levels merge with their neighbours; of others, only the nameless pool."""
        if self.feature.ordered:
            starts = [span.start for span in self._spans.values()]
            cuts = small_cells.merged_cuts([*starts, len(self.known)], set(), self.known, self.min_cell)
            return [tuple(c for c, span in self._spans.items() if a <= span.start < b) for a, b in pairwise(cuts)]
        rare = tuple(sorted(self._spans.keys() - set(self.common)))
        return [(code,) for code in self.common] + ([rare] if rare else [])

    def _has_range(self) -> bool:
        return positions.plainly_spread(self.known, self.min_cell) or self.limits is not None

    def _two_groups(self) -> bool:
        """Whether two groups of levels have k people each."""
        if len(self._sets) < 2 or len(self.common) > 1:
            return len(self._sets) > 1
        return self.tally.people(self._level(self._sets[-1]).entries) >= self.min_cell

    def _level(self, codes: tuple[int, ...]) -> Group:
        spans, people = [self._spans[code] for code in codes], at_levels(self.j, codes)
        named = [self.feature.levels[code] for code in codes if code in self.common]
        if len(codes) == len(named) == 1:
            return Group(spans[0], people, named[0], codes)
        name = " + ".join(named if len(named) == len(codes) else [*named, "other"]) if named else names.MERGED_LEVELS
        entries = np.concatenate([np.arange(span.start, span.stop) for span in spans])
        return Group(entries, people, self._unused(name), codes, merged=len(codes) if self.feature.ordered else 0)

    @property
    def _range(self) -> tuple[float, float]:
        """Open on the left, as a bin is."""
        low, high = self.feature.range or (-np.inf, np.inf)
        return float(np.nextafter(low, -np.inf)), high

    def _bins(self) -> tuple[Group, ...]:
        feature, k = self.feature, self.min_cell
        first, last = self.known.x.searchsorted(self._range, side="right").tolist()
        inside = self.known[first:last] if feature.range else self.known
        if inside.people() < k:
            return ()
        span = positions.limits(inside, k) if feature.range else self.limits
        span = span or (positions.positions(inside.quantiles([0.5]), inside, k).item(),) * 2
        by_width = self.binning.binning == "width"
        outer = feature.range if feature.range and by_width else span
        edges = _edges(inside, outer, self.binning, feature.cutoffs, k).tolist()
        at = inside.x.searchsorted(edges, side="right").tolist()
        # Several edges fall at one cut where no value lies between them; a cutoff then speaks for all.
        cutoffs = {cut: edge for cut, edge in zip(at, edges, strict=True) if edge in feature.cutoffs}
        highs = dict(zip(at[::-1], edges[::-1], strict=True)) | cutoffs
        lows = (dict(zip(at, edges, strict=True)) if by_width else highs) | cutoffs
        every = [0, *sorted(set(at)), len(inside)]
        cuts = small_cells.merged_cuts(every, set(cutoffs), inside, k)
        ends = inside.ends()
        ranks = np.append(0, ends[np.array(cuts[1:]) - 1])
        medians = positions.positions(inside.at_ranks((ranks[:-1] + ranks[1:] - 1) / 2, ends), inside, k)
        bins = []
        for (start, stop), x in zip(pairwise(cuts), medians.clip(*span).tolist(), strict=True):
            people = between(self.j, highs.get(start, self._range[0]), highs.get(stop, self._range[1]))
            low, high = lows.get(start, outer[0]), highs.get(stop, outer[1])
            parts = every.index(stop) - every.index(start)
            bins.append(Group(slice(first + start, first + stop), people, None, (), x, low, high, parts * (parts > 1)))
        return tuple(bins)


def _edges(inside: Tally, span: tuple[float, float], binning: Binning, cutoffs: tuple[float, ...], k: int) -> Array:
    """Inner edges before merging, with the cutoffs among them."""
    distinct = inside.distinct()
    steps = np.arange(1, binning.bins) / binning.bins
    if binning.binning == "width":
        edges = span[0] + (span[1] - span[0]) * steps
    elif len(distinct) <= binning.bins:
        edges = distinct[:-1]
    else:
        edges = inside.quantiles(steps)
        if len(edges) and edges[-1] == distinct[-1]:  # a ceiling, such as a full score, gets a bin of its own
            edges = np.append(edges, distinct[-2])
        if len(edges) > 1 and edges[0] == edges[-2] == distinct[0]:  # nearly all at the floor: bin the rest too
            rest = inside[int(inside.x.searchsorted(distinct[0], side="right")) :]
            edges = np.append(distinct[0], rest.quantiles([1 / 3, 2 / 3]))
    edges = np.union1d(edges if binning.binning == "width" else positions.positions(edges, inside, k), cutoffs)
    return edges[(edges >= max(distinct[0], span[0])) & (edges < min(distinct[-1], span[1]))]
