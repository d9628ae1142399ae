"""Merge a feature's bins or levels until each may be counted.

Merging goes in two rounds, first by people alone and then by events too. Every outcome's groups are then unions
of the same first-round groups, so that subtracting one outcome's counts from another's leaves no small number.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Literal

import numpy as np

from reportgen.dataset import Array, Feature
from reportgen.privacy.cells import enough_people, safe
from reportgen.stats.tally import Tally


@dataclass(frozen=True)
class Binning:
    bins: int = 10
    binning: Literal["quantile", "width"] = "quantile"


def candidate_edges(inside: Tally, span: tuple[float, float], feature: Feature, binning: Binning) -> Array:
    """Inner edges before merging, with the feature's cutoffs among them."""
    distinct = inside.x if inside.person is None else np.unique(inside.x)
    steps = np.arange(1, binning.bins) / binning.bins
    if binning.binning == "width":
        edges = span[0] + (span[1] - span[0]) * steps
    elif len(distinct) <= binning.bins:
        edges = distinct[:-1]
    else:
        edges = inside.quantiles(steps)
        if len(edges) and edges[-1] == distinct[-1]:  # a ceiling, such as a full score, gets a bin of its own
            edges = np.append(edges, distinct[-2])
    edges = np.union1d(edges, feature.cutoffs)
    return edges[(edges >= distinct[0]) & (edges < distinct[-1])]


def merged_cuts(inside: Tally, cuts: list[int], kept: set[int], min_cell: int) -> list[int]:
    """Remove cuts between entries until every bin is safe, or one is left. Those in `kept` go last."""
    for rule in (enough_people, safe):
        passes = cache(partial(lambda rule, start, stop: rule(inside[start:stop], min_cell), rule))
        while len(cuts) > 2 and (failing := [i for i, span in enumerate(pairwise(cuts)) if not passes(*span)]):
            sizes = np.add.reduceat(inside.rows, cuts[:-1])
            worst = min(failing, key=lambda i: sizes[i])
            sides = [i for i in (worst, worst + 1) if 0 < i < len(cuts) - 1]
            gone = min(sides, key=lambda i: (cuts[i] in kept, sizes[i - 1] + sizes[i]))
            cuts = cuts[:gone] + cuts[gone + 1 :]
    return cuts


def merged_levels(measured: Tally, spans: dict[int, slice], reference: int, min_cell: int) -> list[list[int]]:
    """Level codes, in groups. Unsafe levels form one pool, which takes in the smallest others until it is safe."""
    alone = dict(spans)
    pool: list[int] = []
    for rule in (enough_people, safe):
        pool += [code for code, span in alone.items() if not rule(measured[span], min_cell)]
        alone = {code: span for code, span in alone.items() if code not in pool}
        while pool and alone and not rule(measured[entries_of(pool, spans)], min_cell):
            pool.append(min(alone, key=lambda code: (code == reference, measured.people(alone[code]))))
            del alone[pool[-1]]
    return [[code] for code in alone] + ([sorted(pool)] if pool else [])


def entries_of(codes: list[int], spans: dict[int, slice]) -> Array:
    return np.concatenate([np.arange(spans[code].start, spans[code].stop) for code in sorted(codes)])
