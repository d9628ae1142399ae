"""Saltelli's sample, as SALib and OpenTURNS write it: recognised in any order of rows, with its own estimators.

Each block has two independent points A and B, and for each factor a copy of A with that factor taken from B. A
second-order sample also has the copies of B.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.methods.factorial.numerics.indices import Indices, Shares
from reportgen.stats.arrays import Array

FEWEST_BLOCKS = 8
LEAST_COVERED = 0.8
"""The share of the runs that must lie in whole blocks. Some runs may have failed."""
RESAMPLES = 400
MOST_PAIRED = 20


@dataclass(frozen=True)
class Blocks:
    """Cell numbers. Where the sample is second-order, B can stand as A, so a block gives several rows."""

    a: Array
    b: Array
    a_but: Array
    """Rows x factors: A, but for that factor."""
    b_but: Array | None
    block: Array


def saltelli_blocks(codes: Array) -> Blocks | None:
    """`codes` is factors x cells, with each combination once."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    factors, cells = codes.shape
    levels = codes.max(axis=1).astype(int) + 1
    # A block gives each factor two new values. A grid has far fewer, and a hypercube far more.
    if factors < 2 or levels.min() < max(cells / (2 * factors + 2) / 1.5, FEWEST_BLOCKS) or levels.max() > 0.7 * cells:
        return None
    multipliers = np.random.default_rng(0).integers(1, 2**63, (factors, 1), dtype=np.uint64)
    parts = codes.astype(np.uint64) * multipliers
    hashes = parts.sum(axis=0)
    partners = np.column_stack([_only_partner(hashes - part) for part in parts])
    a = np.flatnonzero((partners >= 0).all(axis=1))
    wanted, order = parts[np.arange(factors), partners[a]].sum(axis=1), np.argsort(hashes)
    b = order[np.searchsorted(hashes, wanted, sorter=order) % cells]
    a, b = a[hashes[b] == wanted], b[hashes[b] == wanted]

    members = np.column_stack([b, partners[a]])
    links = sparse.coo_array((np.ones(members.size), (a.repeat(factors + 1), members.ravel())), shape=(cells, cells))
    block = np.unique(connected_components(links, directed=False)[1][a], return_inverse=True)[1]
    if block.max(initial=0) + 1 < FEWEST_BLOCKS or len(np.union1d(a, members)) < LEAST_COVERED * cells:
        return None
    return Blocks(a, b, partners[a], partners[b] if np.mean(partners[b] >= 0) > LEAST_COVERED else None, block)


def _only_partner(keys: Array) -> Array:
    """The one other cell with the same key, or -1."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    own = np.arange(len(keys))
    return np.where(sizes[group] == 2, np.bincount(group, own)[group].astype(int) - own, -1)


def saltelli_indices(blocks: Blocks, y: Array, within: float, rng: np.random.Generator) -> Indices | None:
    """The estimators of Saltelli et al. (2010) and Jansen (1999), with a bootstrap over blocks.

    `y` is each cell's outcome, and `within` the variance between replicates. None if too few blocks are whole.
    """
    y = np.append(y - np.nanmean(y[np.r_[blocks.a, blocks.b]]), np.nan)  # so that a partner of -1 is missing
    a, b, a_but = y[blocks.a, None], y[blocks.b, None], y[blocks.a_but]
    first = b * (a_but - a)
    terms, pairs = [first, (a - a_but) ** 2 / 2], []
    if blocks.b_but is not None and a_but.shape[1] <= MOST_PAIRED:
        pairs = list(combinations(range(a_but.shape[1]), 2))
        i, j = np.transpose(pairs)
        terms.append((y[blocks.b_but[:, i]] - b) * (a_but[:, j] - a))
    by_row = np.hstack([*terms, (a**2 + b**2) / 2 + within])
    whole = ~np.isnan(by_row).any(axis=1)
    block = np.unique(blocks.block[whole], return_inverse=True)[1]
    if whole.mean() < LEAST_COVERED or (count := block.max() + 1) < FEWEST_BLOCKS:
        return None
    sums = np.column_stack([np.bincount(block, column) for column in by_row[whole].T])

    def shares(weights: Array) -> Array:
        totals = weights @ sums
        return totals[:-1] / totals[-1] if totals[-1] else totals[:-1]

    resampled = [shares(np.bincount(rng.integers(count, size=count), minlength=count)) for _ in range(RESAMPLES)]
    estimate, (low, high) = shares(np.ones(count)), np.quantile(resampled, [0.025, 0.975], axis=0)
    return Indices(Shares.within(estimate, estimate - low, high - estimate), pairs)
