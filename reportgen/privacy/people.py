"""How a method tells the gate which people a row rests on. A group is described, not listed, so that it stays small."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from reportgen.outcomes.outcome import Outcome
from reportgen.stats.arrays import Array


class Condition(NamedTuple):
    column: int | str
    """A feature's position, or the name of what else sets the rows apart."""
    test: float | tuple[int, ...] | bytes
    """The value to be above, the codes to be among, or the rows themselves as bits."""
    holds: bool = True


class People(NamedTuple):
    """Those of `Context.data` who meet all the conditions. `a & b` are the people in both."""

    conditions: tuple[Condition, ...] = ()
    outcome_class: str | None = None

    def __and__(self, other: People) -> People:
        return People(self.conditions + other.conditions, self.outcome_class or other.outcome_class)


EVERYONE = People()


def between(j: int, low: float = -np.inf, high: float = np.inf) -> People:
    """Above `low`, and at most `high`. With neither, all who are measured."""
    above = Condition(j, float(low))
    return People((above,) if high == np.inf else (above, Condition(j, float(high), False)))


def unmeasured(j: int) -> People:
    return People((Condition(j, -np.inf, False),))


def at_levels(j: int, codes: Iterable[int]) -> People:
    return People((Condition(j, tuple(codes)),))


def in_class(name: str) -> People:
    """One of `Outcome.classes`, such as "event"."""
    return People((), name)


def among(name: str, rows: Array) -> People:
    """The rows of a mask. Give one name to groups that a reader could add up, such as those at risk at each time."""
    return EVERYONE if rows.all() else People((Condition(name, np.packbits(rows).tobytes()),))


def with_event(outcome: Outcome) -> People | None:
    """Over all of follow-up, which may go on past the horizon. None for an outcome that has no events."""
    if not outcome.kind.has_events:
        return None
    return in_class("event") if outcome.horizon is None else among("any event", outcome.values == 1)


@dataclass(eq=False)
class Basis:
    """What one row rests on. A method puts it in the table's column `basis`; a row with none rests on everyone."""

    counts: Mapping[str, People] = field(default_factory=dict)
    """Whom each of the row's counts is of."""
    outcomes_of: tuple[People, ...] = ()
    """Groups whose events or mean outcome the statistics tell: a risk, a ratio of levels, a fit of levels alone."""
    sizes_of: tuple[People, ...] = ()
    """Groups whose sizes the statistics tell: a share's two parts, or those in a feature's mean."""
    fitted_on: tuple[People, ...] = ()
    """Groups behind statistics that tell no count, such as a number's coefficient."""
    totals: tuple[People, ...] = ()
    """As `outcomes_of`, but only side columns rest on them, so that rounding these leaves the row's status alone."""
    recount: Callable[..., Mapping[str, Any]] | None = None
    """The statistics again from rounded counts, given a Tally for each of `outcomes_of` and `totals`, and then a size
    for each of `sizes_of`. Without it, or where counts do not determine them, they are cut to fewer digits."""
    risk: tuple[People, People] | None = None
    """Those with the event and their group, where the estimate is a risk that `recount` may not be able to give."""
    values_of: int | None = None
    """The feature of which the statistics are a mean, SD or slope."""
    coarse: bool = False
    """All its digits would tell a small count that no group names."""
    quoted: bool = False
    """Every page quotes its counts, so others are rounded first."""
    merged: int = 0
    """How many bins or levels were merged into this row's."""
