"""Find the grid in a sweep: which combinations lie off it, and which factors cannot be varied apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations as pairs
from math import prod

import numpy as np

from reportgen.methods.factorial.numerics.levels import combinations
from reportgen.methods.factorial.numerics.saltelli import saltelli_blocks
from reportgen.stats.arrays import Array

MOST_PAIRED = 50
"""Past this many factors, pairs are not examined one by one."""
MOST_EXAMINED = 50_000
STRAY, THIN = 1 / 8, 1 / 2
"""A level this rare, beside its factor's usual level, is surely or possibly off the grid."""
ASSOCIATED = 0.3


@dataclass(frozen=True)
class Axis:
    """One factor, or several that depend on each other and so count as one."""

    factors: tuple[int, ...]
    settings: Array
    """Factors x steps: the combinations of their levels that were run."""

    def __len__(self) -> int:
        return self.settings.shape[1]


@dataclass(frozen=True)
class Grid:
    cells: Array
    """The combinations that are on the grid, as cell numbers."""
    axes: tuple[Axis, ...]
    steps: tuple[Array, ...]
    """For each axis, where each of `cells` lies along it."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @cached_property
    def missing(self) -> int:
        return prod(self.shape) - len(self.cells)

    @property
    def regular(self) -> bool:
        """Whether the design is a grid at all, if one with holes."""
        return self.missing <= len(self.cells)


def find_grid(codes: Array) -> Grid:
    """`codes` is factors x cells: each distinct combination once, in sorted order."""
    cells = np.arange(codes.shape[1])
    sizes = [int(column.max()) + 1 for column in codes]
    # The runs of a Saltelli sample share values, which would make independent factors seem to go together.
    if prod(sizes) == len(cells) or saltelli_blocks(codes):
        return Grid(cells, tuple(Axis((j,), np.arange(size)[None]) for j, size in enumerate(sizes)), tuple(codes))

    usual = _without_rare_levels(codes, STRAY)
    grid = _crossed(codes, usual)
    if len(usual) < len(cells) and not grid.regular:
        grid = _crossed(codes, cells)
    if grid.missing == 0 and len(grid.axes) > 1:
        return grid
    core = _without_rare_levels(codes, THIN)
    if len(core) < len(grid.cells):
        smaller = _crossed(codes, core)
        # Runs are set aside only where that explains more holes than it costs runs.
        worth = len(grid.cells) - len(core) < grid.missing or len(smaller.axes) > len(grid.axes)
        if smaller.missing == 0 and worth:
            return smaller
    return grid


def _without_rare_levels(codes: Array, share: float) -> Array:
    """The cells that remain, or all of them if most would go."""
    kept = np.ones(codes.shape[1], dtype=bool)
    while 2 * kept.sum() > len(kept):
        before = kept.copy()
        for column in codes:
            counts = np.bincount(column[before], minlength=int(column.max()) + 1)
            ordered = np.sort(counts)
            usual = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]
            if (rare := (counts > 0) & (counts <= share * usual)).any():
                kept &= ~rare[column]
        if (kept == before).all():
            return np.flatnonzero(kept)
    return np.arange(len(kept))


def _crossed(codes: Array, cells: Array) -> Grid:
    codes = codes.take(cells, axis=1)
    axes, steps = [], []
    for factors in _dependent_sets(codes):
        if len(factors) == 1:
            present = np.bincount(codes[factors[0]]) > 0
            settings, step = np.flatnonzero(present)[None], (np.cumsum(present) - 1)[codes[factors[0]]]
        else:
            first, step = combinations(codes[list(factors)])
            settings = codes[list(factors)].take(first, axis=1)
        axes.append(Axis(factors, settings))
        steps.append(step.astype(np.min_scalar_type(settings.shape[1])))
    return Grid(cells, tuple(axes), tuple(steps))


def _dependent_sets(codes: Array) -> list[tuple[int, ...]]:
    if codes.shape[1] > MOST_EXAMINED:
        codes = codes.take(np.random.default_rng(0).choice(codes.shape[1], MOST_EXAMINED, replace=False), axis=1)
    ranks = [np.unique(column, return_inverse=True)[1] for column in codes]
    varied = [j for j, column in enumerate(ranks) if column.any()]
    leader = np.arange(len(ranks))
    if len(varied) > MOST_PAIRED:
        copies: dict[bytes, int] = {}
        for j in varied:
            leader[j] = copies.setdefault(ranks[j].tobytes(), j)
    else:
        for a, b in pairs(varied, 2):
            if leader[a] != leader[b] and _dependent(ranks[a], ranks[b]):
                leader[leader == leader[b]] = leader[a]
    sets: dict[int, list[int]] = {}
    for j, first in enumerate(leader.tolist()):
        sets.setdefault(first, []).append(j)
    return [tuple(factors) for factors in sets.values()]


def determines(a: Array, b: Array) -> bool:
    """Whether each level of `a` comes with one level of `b` only."""
    partner = np.zeros(int(a.max()) + 1, dtype=b.dtype)
    partner[a] = b
    return bool((partner[a] == b).all())


def _dependent(a: Array, b: Array) -> bool:
    """Whether two factors go together more than lost runs or random sampling would make them."""
    from scipy.special import chdtrc

    cells = len(a)
    if (a == b).all() or (a == b.max() - b).all():
        return True
    # A level that was run once determines everything, so only repeats are evidence.
    if any(2 * (one.max() + 1) <= cells and determines(one, other) for one, other in ((a, b), (b, a))):
        return True
    correlation = abs(np.corrcoef(a, b)[0, 1])
    if correlation >= ASSOCIATED and chdtrc(1, (cells - 1) * correlation**2) < 1e-4:
        return True
    bins = int(np.clip(np.sqrt(cells / 5), 2, 12))
    a, b = (column * min(bins, column.max() + 1) // (column.max() + 1) for column in (a, b))
    rows, columns = a.max() + 1, b.max() + 1
    seen = np.bincount(a * columns + b, minlength=rows * columns).reshape(rows, columns)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / cells
    chi2, df = ((seen - expected) ** 2 / expected).sum(), (rows - 1) * (columns - 1)
    cramers_v = np.sqrt(max(chi2 - df, 0) / cells / (min(rows, columns) - 1))
    return bool(cramers_v >= ASSOCIATED and chdtrc(df, chi2) < 1e-4)
