"""Merge a feature's bins or levels until each may be counted.

Merging goes in two rounds, first by people alone and then by events too. Every outcome's groups are then unions
of the same first-round groups, so that subtracting one outcome's counts from another's leaves no small number.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np

from reportgen.data.dataset import Feature
from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array


@dataclass(frozen=True)
class Binning:
    bins: int = 10
    binning: Literal["quantile", "width"] = "quantile"


def candidate_edges(inside: Tally, ends: Array, span: tuple[float, float], feature: Feature, binning: Binning) -> Array:
    """Inner edges before merging, with the feature's cutoffs among them. `ends` is the running sum of the rows."""
    distinct = inside.distinct()
    steps = np.arange(1, binning.bins) / binning.bins
    if binning.binning == "width":
        edges = span[0] + (span[1] - span[0]) * steps
    elif len(distinct) <= binning.bins:
        edges = distinct[:-1]
    else:
        edges = inside.at_ranks(steps * (ends[-1] - 1), ends)
        if len(edges) and edges[-1] == distinct[-1]:  # a ceiling, such as a full score, gets a bin of its own
            edges = np.append(edges, distinct[-2])
        if len(edges) > 1 and edges[0] == edges[-2] == distinct[0]:  # nearly all at the floor: bin the rest too
            rest = inside[int(inside.x.searchsorted(distinct[0], side="right")) :]
            edges = np.append(distinct[0], rest.quantiles([1 / 3, 2 / 3]))
    edges = np.union1d(edges, feature.cutoffs)
    return edges[(edges >= max(distinct[0], span[0])) & (edges < min(distinct[-1], span[1]))]


def merged_cuts(
    cuts: list[int], kept: set[int], size: Callable[[int, int], int], rules: list[Callable[[int, int], bool]]
) -> list[int]:
    """Remove cuts between entries until every bin passes each rule in turn, or one is left. Those in `kept` go last."""
    for rule in rules:
        passes = cache(rule)
        while len(cuts) > 2 and (failing := [i for i, span in enumerate(pairwise(cuts)) if not passes(*span)]):
            worst = min(failing, key=lambda i: size(cuts[i], cuts[i + 1]))
            sides = [i for i in (worst, worst + 1) if 0 < i < len(cuts) - 1]
            gone = min(sides, key=lambda i: (cuts[i] in kept, size(cuts[i - 1], cuts[i + 1])))
            cuts = cuts[:gone] + cuts[gone + 1 :]
    return cuts


def merged_levels(people: dict[int, int], reference: int, rules: list[Callable[[list[int]], bool]]) -> list[list[int]]:
    """Level codes, in groups. Those that fail a rule form one pool, which takes in the smallest until it passes."""
    alone, pool = list(people), list[int]()
    for rule in rules:
        failing = {code for code in alone if not rule([code])}
        alone, pool = [code for code in alone if code not in failing], [*pool, *failing]
        while pool and alone and not rule(pool):
            pool.append(min(alone, key=lambda code: (code == reference, people[code])))
            alone.remove(pool[-1])
    return [[code] for code in alone] + ([sorted(pool)] if pool else [])
