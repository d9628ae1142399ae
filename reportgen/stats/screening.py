"""Find each column's likely strongest partners without comparing all pairs on all rows."""

from __future__ import annotations

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.spearman import Ranked

DIRECT = 2000
"""Up to this many columns, every pair of sketches is compared. Past it, only those that hash alike."""
SKETCH, WIDE_SKETCH = 4096, 512
TABLES, NEIGHBOURS = 96, 3
WEAKEST_WIDE = 0.3
"""Short sketches cannot tell a weaker correlation from none."""


def likely_partners(columns: list[Ranked], most: int, rng: np.random.Generator) -> set[tuple[int, int]]:
    """Pairs of positions, the lower first: up to `most` for each column."""
    if len(columns) < 2:
        return set()
    if len(columns) <= DIRECT:
        sketch = _sketch(columns, SKETCH, rng)
        likeness = np.abs(sketch @ sketch.T) / _overlap(columns, rng)
        np.fill_diagonal(likeness, -1)
        second = np.argsort(-likeness, axis=1, kind="stable")[:, : min(most, len(columns) - 1)]
        first = np.broadcast_to(np.arange(len(columns))[:, None], second.shape)
    else:
        first, second = _hashed_partners(_sketch(columns, WIDE_SKETCH, rng), most, rng)
    return set(zip(np.minimum(first, second).ravel().tolist(), np.maximum(first, second).ravel().tolist(), strict=True))


def _sketch(columns: list[Ranked], width: int, rng: np.random.Generator) -> Array:
    """Each column's scores, with rows added into `width` buckets under random signs. That keeps products, roughly."""
    size = columns[0].size
    bucket, sign = rng.permutation(size) % width, rng.choice([-1.0, 1.0], size)
    ones = np.bincount(bucket, sign)
    sketch = np.empty((len(columns), len(ones)), dtype=np.float32)
    for row, each in zip(sketch, columns, strict=True):
        scores = each.scores()
        if each.rows is None:
            row[:] = np.bincount(bucket, sign * scores[each.codes])
        else:
            stored = sign[each.rows] * (scores - scores[each.zero])[each.codes]
            row[:] = np.bincount(bucket[each.rows], stored, len(ones)) + scores[each.zero] * ones
    return sketch / np.maximum(np.linalg.norm(sketch, axis=1, keepdims=True), 1e-12)


def _overlap(columns: list[Ranked], rng: np.random.Generator) -> Array | float:
    """By how much missing values shrink each pair's product."""
    if all(each.complete for each in columns):
        return 1.0
    sample = rng.permutation(columns[0].size)[:SKETCH]
    known = np.array([each.all_codes()[sample] < len(each.counts) for each in columns], dtype=np.float32)
    shared = known @ known.T + 10  # a handful of shared rows should not look like a strong correlation
    return shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal()))


def _hashed_partners(sketch: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Correlated columns fall on the same side of most random planes, so sorting by side brings them together."""
    count = len(sketch)
    sides = sketch @ rng.standard_normal((sketch.shape[1], 512), dtype=np.float32) > 0
    packed = np.packbits(sides, axis=1).view(np.uint64)
    least = 512 * (0.5 - np.arccos(WEAKEST_WIDE) / np.pi)
    sides, candidates = np.ascontiguousarray(sides.T), []
    for _ in range(TABLES):
        chosen = sides[rng.choice(512, 25, replace=False)]
        # Sides are taken relative to the first plane's, so that a column and its negative sort together.
        order = np.argsort((1 << np.arange(24)) @ (chosen[1:] ^ chosen[0]), kind="stable")
        ordered = packed[order]
        for gap in range(1, NEIGHBOURS + 1):
            differing = np.bitwise_count(ordered[gap:] ^ ordered[:-gap]).sum(axis=1, dtype=np.int64)
            near = np.flatnonzero(np.abs(differing - 256) > least)
            a, b, closeness = order[near], order[near + gap], np.abs(differing[near] - 256)
            candidates += [(a * 257 + 256 - closeness) * count + b, (b * 257 + 256 - closeness) * count + a]
    keys = np.unique(np.concatenate(candidates))  # by column, then the closest first
    first, second = keys // count // 257, keys % count
    kept = np.arange(len(keys)) - first.searchsorted(first) < most
    return first[kept], second[kept]
