"""A feature's one set of groups. Every count that is published about the feature is a sum of these.

People outside the groups (the unmeasured, and those beyond `range`) follow from the totals by subtraction. Where
they are few, or have few events, one group hosts those few: they are counted as its own, so that subtraction leaves
zero. That group's figures are then approximate, or withheld where the guests could distort them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.data.dataset import Feature
from reportgen.outcomes.tally import Sums, Tally
from reportgen.privacy.cells import rounded, safe
from reportgen.stats.arrays import Array

TOO_FEW = "Withheld: it would reveal a count of very few people."
SOLVABLE_VALUES = 120
"""More values than any number has bins, so that its bins need not be formed to know that it is not `solvable`."""
HOST_SIZE = 4
"""A cell takes in another's events only if it then holds this many times `min_cell`."""


@dataclass(frozen=True, slots=True)
class Group:
    """A bin, a level, some merged levels, or the unmeasured."""

    entries: slice | Array
    """Where it lies in the profile's tally, with any people that it hosts."""
    level: str | None = None
    codes: tuple[int, ...] = ()
    x: float = np.nan
    """A bin's median."""
    low: float = np.nan
    high: float = np.nan
    """A bin is closed on the right. The outer bins also hold the few values beyond their edges."""
    withheld: bool = False
    approximate: bool = False
    """It hosts a few people or events from outside."""
    extra_events: int = 0
    """Events that it hosts without their rows. Negative where it hosts non-events."""


@dataclass(frozen=True, slots=True)
class Guests:
    """People outside the groups who may not be counted."""

    entries: slice
    anchor: int
    """The group that holds this entry is their host."""
    whole: bool
    """They are few. Otherwise their number is public, and only their events or non-events are few."""


@dataclass(frozen=True)
class Profile:
    feature: Feature
    tally: Tally
    """Every row. Its last entries, from `measured` on, are the unmeasured."""
    measured: int
    min_cell: int
    formed: tuple[Group, ...] | Callable[[], tuple[Group, ...]] = ()
    """The groups, or how to form them: a number's regression does not need its bins."""
    reference: int = 0
    """The group that holds the reference level."""
    unmeasured: Group | None = None
    guests: tuple[Guests, ...] = ()
    limits: tuple[float, float] | None = None
    """The lowest and highest values of a number that may be published."""
    common: tuple[int, ...] = ()
    """Codes of the levels whose names may be published."""
    withheld: str | None = None
    """Why none of this feature's own statistics may be published."""
    blurred: bool = False
    """Every count is rounded, since another outcome's counts come within a few people of them."""

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        return self.formed() if callable(self.formed) else self.formed

    @cached_property
    def known(self) -> Tally:
        return self.tally[: self.measured] if self.measured < len(self.tally) else self.tally

    @property
    def counted(self) -> bool:
        """Whether the number of measured people may be published."""
        return not (self.withheld or self.blurred or self.few_unmeasured)

    @property
    def few_unmeasured(self) -> bool:
        """Whether the unmeasured are so few that a group hosts them."""
        return any(each.whole and each.entries.start == self.measured for each in self.guests)

    @property
    def people(self) -> int:
        """How many are measured: exactly if they may be `counted`, and otherwise roughly."""
        people = (self.tally if self.few_unmeasured else self.known).people()
        return self.min_cell * round(people / self.min_cell) if self.blurred else people

    @property
    def events_counted(self) -> bool:
        """Whether the number of measured people with the event may be published too."""
        return not (self.withheld or self.blurred or (self.unmeasured and self.unmeasured.withheld))

    @property
    def rounded(self) -> bool:
        """Whether any group is inexact. Mark rows that rest on such a group as `approximate`."""
        return self.blurred or bool(self.guests)

    @cached_property
    def solvable(self) -> bool:
        """Whether a number has so few values that its exact mean and spread would give away a hidden count."""
        if self.min_cell == 1 or not self.feature.numeric or self.withheld:
            return False
        known = self.known
        distinct = known.distinct()
        if len(distinct) > SOLVABLE_VALUES or len(distinct) > len(self.groups) + 2:
            return False
        return not self.events_counted or not all(safe(known[known.x == x], self.min_cell) for x in distinct)

    @cached_property
    def sums(self) -> tuple[Sums, ...]:
        """Of each group's `part`."""
        return tuple(self.part(group).sums() for group in self.groups)

    def part(self, group: Group) -> Tally:
        """A group's entries. Compute all that rests on counts from this: it is inexact where it has to be."""
        part = self.tally[group.entries]
        if part.by_row or not (group.extra_events or self.blurred):
            return part
        sums, step = part.sums(), self.min_cell if self.blurred else 1
        if part.spread is None:
            events = sums.events + group.extra_events
            events, others = (step * round(count / step) for count in (events, sums.rows - events))
            return Tally(part.sample, part.x[:1], np.array([max(events + others, step)]), np.array([events]))
        # A mean of whole numbers can be solved for its count, so it is rounded too.
        rows, sd = step * max(round(sums.rows / step), 1), np.sqrt(sums.spread / sums.rows)
        mean, sd = (rounded(value, step * sd / rows / 2) for value in (sums.mean, sd))
        return Tally(part.sample, part.x[:1], np.array([rows]), np.array([mean * rows]), np.array([sd**2 * rows]))

    def blur(self) -> Profile:
        """With every count rounded. Where ids repeat, counts of people cannot be, and are withheld."""

        def inexact(group: Group) -> Group:
            return replace(group, approximate=True, withheld=group.withheld or self.tally.by_row)

        unmeasured = self.unmeasured and inexact(self.unmeasured)
        return replace(self, formed=tuple(map(inexact, self.groups)), unmeasured=unmeasured, blurred=True)

    def group(self, spans: list[slice], **fields: object) -> Group:
        """The group of these entries, as host to any guests whose anchor lies among them."""
        entries, extra, withheld = list(spans), 0, False
        guests = self.guests_of(spans)
        for each in guests:
            if each.whole or self.tally.by_row:
                entries.append(each.entries)
                withheld |= not each.whole
            else:
                sums = self.tally[each.entries].sums()
                extra += sums.events if sums.events < self.min_cell else sums.events - sums.people
        if not withheld and not all(each.whole for each in guests):
            sums = self.tally[joined(entries)].sums()
            events, others = sums.events + extra, sums.people - sums.events - extra
            withheld = min(events, others) < HOST_SIZE * self.min_cell
        return Group(joined(entries), withheld=withheld, approximate=bool(guests), extra_events=extra, **fields)  # type: ignore[arg-type]

    def guests_of(self, spans: list[slice]) -> list[Guests]:
        return [each for each in self.guests if any(span.start <= each.anchor < span.stop for span in spans)]

    def sides(self, cutoff: float) -> tuple[Group, Group] | None:
        """The measured at or below a cutoff, and those above it. None unless the cutoff falls between groups."""
        known = self.known
        cut = int(known.x.searchsorted(cutoff, side="right"))
        low, high = self.feature.range or (-np.inf, np.inf)
        edges = {int(known.x.searchsorted(group.high, side="right")) for group in self.groups[:-1]}
        borders = {int(known.x.searchsorted(low)), int(known.x.searchsorted(high, side="right"))}
        hidden = {end for each in self.guests for end in (each.entries.start, each.entries.stop)}
        if cut in (0, self.measured) or not (self.min_cell == 1 or cut in edges | (borders - hidden)):
            return None
        # Those beyond `range` lie on their host's side, so only the unmeasured are guests here.
        unmeasured = tuple(each for each in self.guests if each.entries.start == self.measured)
        whole = replace(self, guests=unmeasured)
        whole = replace(whole, formed=(whole.group([slice(0, cut)]), whole.group([slice(cut, self.measured)])))
        below, above = (whole.blur() if self.blurred else whole).groups
        return below, above

    def grid(self, points: int) -> Array:
        """Values at which a model's curve may be published: level codes, quantiles, or all values if few."""
        if not self.feature.numeric:
            return np.array(self.common if len(self.common) > 1 else (), dtype=float)
        if self.limits is None:
            return np.empty(0)
        inside = self.between(*self.limits)
        distinct = inside.distinct()
        if len(distinct) <= points:
            return distinct
        rows = inside.rows if not inside.by_row else np.add.reduceat(inside.rows, inside.x.searchsorted(distinct))
        # Capping each value's weight keeps a spike, such as 97% zeros, from taking the whole grid.
        ends = np.cumsum(np.minimum(rows, max((rows.sum() - rows.max()) / points, 1)))
        return np.unique(distinct[np.searchsorted(ends, np.linspace(0, ends[-1], points))])

    def between(self, low: float, high: float) -> Tally:
        return self.tally[int(self.tally.x.searchsorted(low)) : int(self.tally.x.searchsorted(high, side="right"))]

    def assign(self, x: Array) -> Array:
        """The group of each value, for averaging within groups. The unmeasured are `len(groups)`; -1 is no group.

        People who are too few to be counted get their host's group.
        """
        if self.withheld or not self.groups:
            return np.full(len(x), -1)
        if self.feature.numeric:
            found = np.searchsorted([group.high for group in self.groups[:-1]], x)
            if self.feature.range:
                found[(x < self.feature.range[0]) | (x > self.feature.range[1])] = -1
        else:
            by_code = np.full(len(self.feature.levels), -1)
            for i, group in enumerate(self.groups):
                by_code[list(group.codes)] = i
            found = by_code[np.nan_to_num(x).astype(int)]
        found[np.isnan(x)] = len(self.groups)
        for each in self.guests:
            values = self.tally.x[each.entries]
            if each.entries.start == self.measured:
                found[np.isnan(x)] = self._group_at(each.anchor)
            elif each.whole:
                found[(x >= values[0]) & (x <= values[-1])] = self._group_at(each.anchor)
        return found

    def _group_at(self, entry: int) -> int:
        value = self.tally.x[entry]
        if self.feature.numeric:
            return int(np.searchsorted([group.high for group in self.groups[:-1]], value))
        return next(i for i, group in enumerate(self.groups) if value in group.codes)


def joined(spans: list[slice]) -> slice | Array:
    return spans[0] if len(spans) == 1 else np.concatenate([np.arange(span.start, span.stop) for span in spans])
