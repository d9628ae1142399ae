"""How a feature splits people into subgroups: by its levels, or for a number at its cutoffs, else its median."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.selection import require_feature
from reportgen.errors import InputError
from reportgen.privacy.gate import Gate
from reportgen.privacy.people import People, among, between
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array

MOST_SUBGROUPS = 20


@dataclass(frozen=True, eq=False)
class Subgroup:
    level: str
    """Such as "Female" or "> 65"."""
    rows: Array
    """A mask over the gate's rows. Those who lack the feature are in no subgroup."""
    people: People


def subgroups_of(gate: Gate, name: str) -> list[Subgroup]:
    """In the order of the levels or values. There are none where the gate lets nothing be said of the feature."""
    j = gate.data.position[name]
    profile, x = gate.profile(j), gate.data.column(j)
    if profile.withheld:
        return []
    if not profile.feature.numeric:
        return [Subgroup(str(group.level), np.isin(x, group.codes), group.people) for group in profile.groups]
    edges = [-np.inf, *(profile.feature.cutoffs or [_middle(profile)]), np.inf]
    return [Subgroup(_between(*ends), (x > ends[0]) & (x <= ends[1]), between(j, *ends)) for ends in pairwise(edges)]


def sites_of(gate: Gate) -> list[Subgroup]:
    """Those that are left out in turn. A site of too few people to be named is in none."""
    data, sites = gate.data, gate.data.sites
    assert sites is not None
    members = {sites.names[code]: sites.codes == code for code in gate.common(sites.codes, np.arange(len(data)))}
    return [Subgroup(name, rows, among(sites.column, rows)) for name, rows in members.items()]


def check_split(data: Dataset, name: str, key: str = "subgroups") -> None:
    """Refuses a name that is no feature, and a split that leaves a subgroup empty."""
    require_feature(data, key, name)
    feature, x = data.features[data.position[name]], data.column(data.position[name])
    distinct = np.unique(x[~np.isnan(x)])
    if len(distinct) < 2:
        raise InputError(f'{key}: "{name}" does not vary among those who have the outcome. Remove it.')
    if not feature.numeric and len(distinct) > MOST_SUBGROUPS:
        raise InputError(
            f'{key}: "{name}" has {len(distinct):,} levels, and at most {MOST_SUBGROUPS} are supported. '
            "Group them into fewer under [derive]."
        )
    for low, high in pairwise([-np.inf, *feature.cutoffs, np.inf]):
        if not ((distinct > low) & (distinct <= high)).any():
            raise InputError(
                f'{key}: no one has "{name}" {_between(low, high)}, so that group is empty. Its values run from '
                f"{distinct[0]:g} to {distinct[-1]:g}. Change its cutoffs, or remove them to split it at its median."
            )


def _middle(profile: Profile) -> float:
    """The median, or where that is the largest value, the value before it."""
    known = profile.known
    middle = min(known.quantiles([0.5])[0], known.distinct()[-2])
    middle = profile.positions([middle]).item()
    # The fewest digits that part the same people, since this becomes a label.
    side = known.x.searchsorted(middle, side="right")
    shorter = np.array([float(f"{middle:.{digits}g}") for digits in range(3, 12)])
    alike = (known.x.searchsorted(shorter, side="right") == side) & (profile.positions(shorter) == shorter)
    return float(next(iter(shorter[alike]), middle))


def _between(low: float, high: float) -> str:
    if low == -np.inf:
        return f"≤ {high:.10g}"
    return f"> {low:.10g}" if high == np.inf else f"> {low:.10g} to {high:.10g}"
