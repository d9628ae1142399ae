"""A feature's one set of groups. Every count that is published about the feature is a sum of these.

People outside the groups (the unmeasured, and those beyond `range`) follow from the total by subtraction. Where
they are few, they are hidden in one of two ways: one middle bin is withheld with them, or, where no bin can be
spared, every count of the feature is rounded.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from reportgen.dataset import Array, Feature
from reportgen.privacy.cells import enough_people, reached_by, safe
from reportgen.privacy.merging import Binning, candidate_edges, entries_of, merged_cuts, merged_levels
from reportgen.stats.tally import Tally

TOO_FEW = "Withheld: it would reveal a count of very few people."
MERGED_LEVELS = "Other (merged)"
SPARE_BINS = 4


@dataclass(frozen=True, slots=True)
class Group:
    """A bin, a level, some merged levels, or the unmeasured."""

    entries: slice | Array
    """Where it lies in the profile's tally."""
    level: str | None = None
    codes: tuple[int, ...] = ()
    x: float = np.nan
    """A bin's median."""
    low: float = np.nan
    high: float = np.nan
    """A bin is closed on the right. The outer bins also hold the few values beyond their edges."""
    withheld: bool = False


@dataclass(frozen=True)
class Profile:
    feature: Feature
    tally: Tally
    """Every row. Its last entries, from `measured` on, are the unmeasured."""
    measured: int
    min_cell: int
    groups: tuple[Group, ...] = ()
    reference: int = 0
    """The group that holds the reference level."""
    unmeasured: Group | None = None
    limits: tuple[float, float] | None = None
    """The lowest and highest values of a number that may be published."""
    common: tuple[int, ...] = ()
    """Codes of the levels whose names may be published."""
    withheld: str | None = None
    """Why none of this feature's own statistics may be published."""
    rounded: bool = False
    """Counts from `part` are rounded, so mark rows that rest on them as `approximate`."""

    @property
    def known(self) -> Tally:
        return self.tally[: self.measured]

    @property
    def counted(self) -> bool:
        """Whether the number of measured people may be published."""
        return not (self.withheld or self.rounded or (self.unmeasured and self.unmeasured.withheld))

    def part(self, group: Group) -> Tally:
        """A group's entries. Compute all that rests on counts from this: it is rounded where it has to be."""
        part, step = self.tally[group.entries], self.min_cell
        if not self.rounded or part.person is not None:
            return part
        rows, total = part.rows.sum(), part.total.sum()
        if part.spread is None:
            events, others = (step * np.round(count / step) for count in (total, rows - total))
            return Tally(part.x[:1], np.array([events + others]), np.array([events]), None, None)
        about = step * np.round(rows / step)
        spread = part.spread.sum() + (part.rows * (part.total / part.rows - total / rows) ** 2).sum()
        return Tally(part.x[:1], np.array([about]), np.array([total * about / rows]), np.array([spread]), None)

    def grid(self, points: int) -> Array:
        """Values at which a model's curve may be published: level codes, quantiles, or all values if few."""
        if not self.feature.numeric:
            return np.array(self.common if len(self.common) > 1 else (), dtype=float)
        if self.limits is None:
            return np.empty(0)
        known = self.known
        inside = known[(known.x >= self.limits[0]) & (known.x <= self.limits[1])]
        distinct = inside.x if inside.person is None else np.unique(inside.x)
        if len(distinct) <= points:
            return distinct
        # Capping each value's weight keeps a spike, such as 97% zeros, from taking the whole grid.
        ends = np.cumsum(np.minimum(inside.rows, max(inside.rows[inside.rows < inside.rows.max()].sum() / points, 1)))
        return np.unique(inside.x[np.searchsorted(ends, np.linspace(0, ends[-1], points))])

    def assign(self, x: Array) -> Array:
        """The group of each value, for averaging within groups. The unmeasured are `len(groups)`; -1 is no group."""
        last = len(self.groups)
        if self.withheld:
            return np.full(len(x), -1)
        cover = next((i for i, group in enumerate(self.groups) if group.withheld), -1)
        if self.feature.numeric:
            found = np.searchsorted([group.high for group in self.groups[:-1]], x)
            if self.feature.range:
                found[(x < self.feature.range[0]) | (x > self.feature.range[1])] = -1
        else:
            by_code = np.full(len(self.feature.levels), -1)
            for i, group in enumerate(self.groups):
                by_code[list(group.codes)] = i
            found = by_code[np.nan_to_num(x).astype(int)]
        found[np.isnan(x)] = cover if self.unmeasured and self.unmeasured.withheld else last
        return found


def profile(feature: Feature, tally: Tally, min_cell: int, binning: Binning) -> Profile:
    measured = int(np.searchsorted(tally.x, np.nan))
    bare = Profile(feature, tally, measured, min_cell)
    if measured == 0:
        return replace(bare, withheld="No one with this outcome has a value.")
    found = _binned(bare, binning) if feature.numeric else _levelled(bare)
    if found.withheld is None and not safe(found.known, min_cell):
        return replace(found, groups=(), withheld=TOO_FEW)
    return found if found.withheld else _hide_leftovers(found)


def _levelled(bare: Profile) -> Profile:
    known, feature, min_cell = bare.known, bare.feature, bare.min_cell
    starts = np.searchsorted(known.x, np.arange(len(feature.levels) + 1)).tolist()
    spans = {code: slice(start, stop) for code, (start, stop) in enumerate(pairwise(starts)) if start < stop}
    common = tuple(code for code, span in spans.items() if enough_people(known[span], min_cell))
    sets = merged_levels(known, spans, feature.reference, min_cell)
    if len(sets) < 2:
        return replace(bare, common=common, withheld=TOO_FEW if len(spans) > 1 else "It has one value only.")

    def group(codes: list[int]) -> Group:
        if len(codes) == 1:
            return Group(spans[codes[0]], feature.levels[codes[0]], (codes[0],))
        named = len(codes) <= 3 and set(codes) <= set(common)
        name = " + ".join(feature.levels[code] for code in codes) if named else MERGED_LEVELS
        return Group(entries_of(codes, spans), name, tuple(codes))

    groups = tuple(map(group, sets))
    reference = max(range(len(sets)), key=lambda i: (feature.reference in sets[i], known.people(groups[i].entries)))
    return replace(bare, groups=groups, reference=reference, common=common)


def _binned(bare: Profile, binning: Binning) -> Profile:
    known, feature, min_cell = bare.known, bare.feature, bare.min_cell
    limits = reached_by(known, min_cell)
    if limits is None:
        return replace(bare, withheld="It has one value only." if known.x[0] == known.x[-1] else TOO_FEW)
    bare = replace(bare, limits=limits)
    # A number that is mostly one value is nearly a yes/no feature, and its mean tells the count of the rest.
    usual = known.x == known.quantiles([0.5])[0]
    if 2 * known.rows[usual].sum() > known.rows.sum() and not safe(known[~usual], min_cell):
        return replace(bare, withheld=TOO_FEW)

    low, high = feature.range or (-np.inf, np.inf)
    first, last = int(np.searchsorted(known.x, low)), int(np.searchsorted(known.x, high, side="right"))
    inside = known[first:last]
    if len(inside) == 0 or not safe(inside, min_cell):
        return bare
    span = reached_by(inside, min_cell) or (float(inside.quantiles([0.5])[0]),) * 2
    outer = feature.range if feature.range and binning.binning == "width" else span
    edges = candidate_edges(inside, outer, feature, binning)
    at = np.searchsorted(inside.x, edges, side="right").tolist()
    # Several edges fall at one cut where no value lies between them; a cutoff then speaks for all.
    cutoffs = {cut: edge for cut, edge in zip(at, edges, strict=True) if edge in feature.cutoffs}
    highs = dict(zip(at[::-1], edges[::-1], strict=True)) | cutoffs
    lows = (dict(zip(at, edges, strict=True)) if binning.binning == "width" else highs) | cutoffs
    groups = tuple(
        Group(
            slice(first + start, first + stop),
            x=float(np.clip(inside[start:stop].quantiles([0.5])[0], *span)),
            low=float(lows.get(start, outer[0])),
            high=float(highs.get(stop, outer[1])),
        )
        for start, stop in pairwise(merged_cuts(inside, [0, *sorted(set(at)), len(inside)], set(cutoffs), min_cell))
    )
    return replace(bare, groups=groups)


def _hide_leftovers(found: Profile) -> Profile:
    tally, groups, min_cell = found.tally, found.groups, found.min_cell
    missing = slice(found.measured, len(tally))
    leftovers = [missing]
    if found.feature.range and groups:
        low, high = found.feature.range
        ends = np.searchsorted(found.known.x, low), np.searchsorted(found.known.x, high, side="right")
        leftovers += [slice(0, ends[0]), slice(ends[1], found.measured)]
    hidden = [span for span in leftovers if not safe(tally[span], min_cell)]
    if found.measured < len(tally):
        found = replace(found, unmeasured=Group(missing, "missing", withheld=missing in hidden))
    if not hidden:
        return found

    if found.feature.numeric and not found.feature.cutoffs and len(groups) >= SPARE_BINS:
        for i in sorted(range(len(groups)), key=lambda i: abs(i - (len(groups) - 1) / 2)):
            if safe(tally[np.r_[(groups[i].entries, *hidden)]], min_cell):
                return replace(found, groups=(*groups[:i], replace(groups[i], withheld=True), *groups[i + 1 :]))
    # One rounded count would still narrow down the rest; it takes two to hide it.
    if len(groups) > 1 and tally.person is None:
        return replace(found, rounded=True)
    return replace(found, groups=tuple(replace(group, withheld=True) for group in groups), rounded=True)
