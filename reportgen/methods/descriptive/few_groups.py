"""A feature's people in groups that are few enough to draw side by side, and the features that get such figures."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from reportgen.methods.contract import Context, Row
from reportgen.privacy.people import between
from reportgen.privacy.profile import Group, Profile

MOST_LEVELS = 12
MOST_BINS = 4
MOST_FEATURES = 1000


def few_groups(profile: Profile) -> list[Group]:
    """Its largest levels; or for a number, unions of its bins, parted at its cutoffs or else into about thirds."""
    groups = profile.groups
    if not profile.feature.numeric:
        largest = sorted(range(len(groups)), key=lambda i: -profile.part(groups[i]).people())[:MOST_LEVELS]
        return [groups[i] for i in sorted(largest)]
    edges = [group.high for group in groups[:-1]]
    if declared := [edge for edge in edges if edge in profile.feature.cutoffs]:
        edges = declared
    elif len(groups) > MOST_BINS:
        sizes = np.cumsum([profile.part(group).size for group in groups])
        edges = sorted({edges[np.abs(sizes[:-1] / sizes[-1] - share).argmin()] for share in (1 / 3, 2 / 3)})
    if not edges:
        return []
    limits, shown = [-np.inf, *edges, np.inf], [groups[0].low, *edges, groups[-1].high]
    cuts = profile.known.x.searchsorted(limits, side="right").tolist()
    return [
        Group(slice(*entries), between(profile.j, *ends), low=low, high=high)
        for entries, ends, (low, high) in zip(pairwise(cuts), pairwise(limits), pairwise(shown), strict=True)
    ]


def naming(profile: Profile, group: Group) -> Row:
    return {"feature": profile.feature.name, "level": group.level, "x_low": group.low, "x_high": group.high}


def effects_if_many(context: Context) -> tuple[str, ...]:
    """The method whose p-values choose among too many features."""
    return (context.data.outcome.kind.effects_table,) if len(context.data.features) > MOST_FEATURES else ()


def drawn_features(context: Context) -> list[int]:
    features = context.data.features
    effects = context.tables.get(context.data.outcome.kind.effects_table)
    if len(features) <= MOST_FEATURES or effects is None:
        return list(range(len(features)))[:MOST_FEATURES]
    clearest = effects.sort_values("p_value", kind="stable")["feature"].drop_duplicates()[:MOST_FEATURES]
    return sorted(context.data.position[name] for name in clearest)
