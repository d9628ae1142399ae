"""A value per row against a feature, as dots that are each the mean of a crowd."""

from __future__ import annotations

import numpy as np

from reportgen.methods.model.parts.curves import Block
from reportgen.methods.model.parts.sample import HeldOut
from reportgen.privacy.gate import Gate
from reportgen.privacy.people import Basis
from reportgen.stats.arrays import Array

MOST_DOTS = 100
EVEN_DOTS = 20
"""Of those, the ones that groups share evenly, so that a rarely measured feature still shows its shape."""


def dots(gate: Gate, sample: HeldOut, j: int, values: Array) -> list[Block]:
    """Crowds lie within the feature's own groups, so their sizes add up to no count that is not published."""
    profile, x = gate.profile(j), sample.column(j)
    if not profile.groups:
        return []
    groups = [*profile.groups, *([profile.unmeasured] if profile.unmeasured else [])]
    assigned = profile.assign(x)
    order = np.lexsort((values, x, assigned) if profile.feature.numeric else (values, assigned))
    starts = assigned[order].searchsorted(np.arange(len(groups) + 1))
    blocks: list[Block] = []
    left_over = np.ones(len(x), dtype=bool)
    for i, group in enumerate(groups):
        members = order[starts[i] : starts[i + 1]]
        most = max(EVEN_DOTS // len(groups) + round((MOST_DOTS - EVEN_DOTS) * len(members) / len(x)), 1)
        crowd, people = gate.crowds(np.arange(len(members)), sample.index[members], most)
        if not len(people):
            continue
        rows, left_over[members] = np.bincount(crowd), False
        block: Block = {"feature": profile.feature.name, "level": group.level, "n": people}
        block["basis"] = Basis(sizes_of=(group.people,), recount=_uncounted)
        block["estimate"] = np.bincount(crowd, values[members]) / rows
        if group.level is None and profile.limits:
            # Outliers take the bin's own values, and a crowd of equal values keeps that value exactly.
            low, high = np.clip((group.low, group.high), *profile.limits)
            own = x[members].clip(low, high)
            first = own[np.unique(crowd, return_index=True)[1]]
            block["x"] = (first + np.bincount(crowd, own - first[crowd]) / rows).clip(low, high)
        blocks.append(block)
    on_axis = _positioned(gate, [block for block in blocks if "x" in block])
    blocks = on_axis + [block for block in blocks if "x" not in block]
    if blocks and gate.is_small(sample.index[left_over]):  # they are the sample less the dots
        blocks[-1] |= {"n": np.full(len(blocks[-1]["n"]), np.nan)}
    return blocks


def _uncounted(size: int) -> dict[str, None]:
    """The dots' sizes add up to their group's."""
    return {"n": None}


def _positioned(gate: Gate, blocks: list[Block]) -> list[Block]:
    """Each dot's value as a rank from 0 to 1, from the dots alone. Equal values share a rank."""
    if not blocks:
        return []
    distinct, at = np.unique(np.concatenate([block["x"] for block in blocks]), return_inverse=True)
    people = np.bincount(at, np.concatenate([block["n"] for block in blocks]))
    ranks = people.cumsum() - people / 2
    ranks = (ranks - ranks[0]) / np.ptp(ranks) if len(ranks) > 1 else np.array([0.5])
    ranks = np.array([gate.coarse(rank, 1 / people.sum()) for rank in ranks.tolist()]).clip(0, 1)
    return [block | {"position": ranks[distinct.searchsorted(block["x"])]} for block in blocks]
