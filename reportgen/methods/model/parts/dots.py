"""A value per row against a feature, as dots that are each the mean of a crowd."""

from __future__ import annotations

import numpy as np

from reportgen.methods.model.parts.curves import Block
from reportgen.methods.model.parts.sample import Sample
from reportgen.privacy.cells import few
from reportgen.privacy.gate import Gate
from reportgen.privacy.profile import Group, Profile
from reportgen.stats.arrays import Array

MOST_DOTS = 100
EVEN_DOTS = 20
"""Of those, the ones that groups share evenly, so that a rarely measured feature still shows its shape."""


def dots(gate: Gate, sample: Sample, j: int, values: Array) -> list[Block]:
    """Crowds lie within the feature's own groups, so their sizes add up to no count that is not published."""
    profile, x = gate.profile(j), sample.column(j)
    if not profile.groups:
        return []
    groups = [*profile.groups, *([profile.unmeasured] if profile.unmeasured else [])]
    assigned = profile.assign(x)
    if not profile.few_unmeasured:
        assigned[np.isnan(x)] = len(profile.groups)
    order = np.lexsort((values, x, assigned) if profile.feature.numeric else (values, assigned))
    starts = assigned[order].searchsorted(np.arange(len(groups) + 1))
    blocks: list[Block] = []
    undrawn = np.ones(len(x), dtype=bool)
    for i, group in enumerate(groups):
        members = _countable(profile, group, order[starts[i] : starts[i + 1]])
        most = max(EVEN_DOTS // len(groups) + round((MOST_DOTS - EVEN_DOTS) * len(members) / len(x)), 1)
        crowd, people = gate.crowds(np.arange(len(members)), sample.index[members], most)
        if not len(people):
            continue
        rows, undrawn[members] = np.bincount(crowd), False
        block = {"feature": profile.feature.name, "level": group.level, "n": people}
        block["estimate"] = np.bincount(crowd, values[members]) / rows
        if group.level is None and profile.limits:
            # Guests and outliers take the bin's own values, and a crowd of equal values keeps that value exactly.
            low, high = np.clip((group.low, group.high), *profile.limits)
            own = np.where(np.isnan(x[members]), group.x, x[members].clip(low, high))
            first = own[np.unique(crowd, return_index=True)[1]]
            block["x"] = (first + np.bincount(crowd, own - first[crowd]) / rows).clip(low, high)
        blocks.append(block)
    if blocks and few(sample.data.people(sample.index[undrawn]), gate.min_cell):
        _drop_a_dot(max(blocks, key=lambda block: len(block["n"])))
    blocks = [block for block in blocks if len(block["n"])]
    return _positioned([block for block in blocks if "x" in block]) + [block for block in blocks if "x" not in block]


def _drop_a_dot(block: Block) -> None:
    """A sample may hold too few of a group for a dot. One more crowd stays out with them, which hides their count."""
    middle = len(block["n"]) // 2
    block |= {name: np.delete(part, middle) for name, part in block.items() if isinstance(part, np.ndarray)}


def _countable(profile: Profile, group: Group, members: Array) -> Array:
    """Where a feature's counts are rounded, an even selection whose size follows from the rounded count alone."""
    if not profile.blurred:
        return members
    size = 0 if group.withheld else min(int(profile.part(group).rows.sum()) - profile.min_cell, len(members))
    return members[np.linspace(0, len(members) - 1, max(size, 0)).round().astype(int)]


def _positioned(blocks: list[Block]) -> list[Block]:
    """Each dot's value as a rank from 0 to 1, from the dots alone. Equal values share a rank."""
    if not blocks:
        return []
    distinct, at = np.unique(np.concatenate([block["x"] for block in blocks]), return_inverse=True)
    people = np.bincount(at, np.concatenate([block["n"] for block in blocks]))
    ranks = people.cumsum() - people / 2
    ranks = (ranks - ranks[0]) / np.ptp(ranks) if len(ranks) > 1 else np.array([0.5])
    return [block | {"position": ranks[distinct.searchsorted(block["x"])]} for block in blocks]
