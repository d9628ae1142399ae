"""One flat form for every tree ensemble, with splits on the coded features themselves."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from reportgen.engine.base import exactly_summable
from reportgen.engine.encoding import Encoding
from reportgen.stats.arrays import Array

NODE = np.dtype(
    [("threshold", "f8"), ("left", "u4"), ("column", "u4"), ("levels", "u4"), ("missing", "u1"), ("other", "u1")],
    align=True,
)
"""A row goes to `left + side`. A leaf is its own `left`, and sends every row to side 0.

The side is `missing` for NaN, else whether the value exceeds `threshold`. On a split by level, `levels` is above 0:
the sides of the first `threshold` codes lie in `Flat.sides` from there on, and any other value goes to `other`.
"""


@dataclass(frozen=True)
class Trees:
    """A library's trees over the estimator's inputs, end to end, with each parent before its children."""

    sizes: Array
    left: Array
    right: Array
    """Counted from the tree's own root; -1 at a leaf."""
    input: Array
    threshold: Array
    """Values up to this go left, compared in float64."""
    missing_right: Array
    value: Array
    cover: Array
    """The training weight that reached the node."""
    gain: Array
    level_splits: dict[int, tuple[Array, bool]] = field(default_factory=dict)
    """For nodes that split by level: whether each code goes right, and whether any other value does."""


@dataclass(frozen=True, eq=False)
class Flat:
    nodes: Array
    sides: Array
    roots: Array
    """Where each tree starts, and last where they end."""
    value: Array
    """At a leaf, what it adds to the score. At a split, the share of its cover that goes left."""
    offset: float
    depth: float
    """The mean length of a row's path, summed over the trees."""


def flatten(trees: Trees, encoding: Encoding, slope: float, offset: float) -> tuple[Flat, Array]:
    """The ensemble `slope * sum(trees) + offset`, and the features that its `column`s stand for."""
    order, roots, lefts = _siblings_together(trees)
    place = np.zeros(len(trees.left), dtype=np.intp)
    place[order] = np.arange(len(order))
    level_splits = {int(place[node]): sides for node, sides in trees.level_splits.items()}
    nodes = np.zeros(len(order), NODE)
    nodes["left"], nodes["threshold"] = place[lefts[order]], np.inf
    splits = np.flatnonzero(nodes["left"] != np.arange(len(nodes)))
    inputs = trees.input[order[splits]]
    read = np.bincount(encoding.source[inputs]) > 0
    columns, nodes["column"][splits] = np.flatnonzero(read), np.cumsum(read)[encoding.source[inputs]] - 1
    nodes["threshold"][splits], nodes["missing"][splits] = (
        trees.threshold[order[splits]],
        trees.missing_right[order[splits]],
    )
    sides = _undo_encoding(nodes, splits, inputs, encoding, level_splits)

    value, cover, left = (
        slope * trees.value[order].astype(float),
        trees.cover[order].astype(float),
        nodes["left"][splits],
    )
    value[splits] = 0
    largest_sum = 4 * (abs(offset) + np.maximum.reduceat(np.abs(value), roots[:-1]).sum())
    value = exactly_summable(value, largest_sum)
    cover = np.maximum(cover, 1e-300)
    value[splits] = cover[left] / (cover[left] + cover[left + 1])
    depth = float((cover / np.repeat(cover[roots[:-1]], np.diff(roots)))[splits].sum())
    offset = float(exactly_summable(np.asarray(offset), largest_sum))
    return Flat(nodes, sides, roots.astype(np.uint32), value, offset, depth), columns


def _siblings_together(trees: Trees) -> tuple[Array, Array, Array]:
    """The nodes in their new order, where the trees start in it, and each old node's left child, or itself."""
    starts = np.cumsum(trees.sizes) - trees.sizes
    own_root, splits = np.repeat(starts, trees.sizes), trees.left >= 0
    children = np.column_stack([(side + own_root)[splits] for side in (trees.left, trees.right)]).ravel()
    before = 2 * np.concatenate([[0], np.cumsum(np.add.reduceat(splits.astype(np.intp), starts))])
    lefts = np.where(splits, trees.left + own_root, np.arange(len(splits)))
    return np.insert(children, before[:-1], starts), before + np.arange(len(before)), lefts


def _thresholds_on_features(thresholds: Array, lines: Array, inputs: Array) -> Array:
    altered = np.flatnonzero(((lines["centre"] != 0) | (lines["slope"] != 1) | (lines["offset"] != 0))[inputs])
    line, threshold, undone = lines[inputs[altered]], thresholds[altered], thresholds.copy()
    slope = np.where(line["slope"] > 0, line["slope"], 1)
    distance = (threshold - line["offset"]) / slope
    # A value that the encoding puts exactly on the threshold must still go left, whatever the rounding.
    inexact = (slope != 1) | (line["offset"] != 0)
    distance[inexact] += 1e-14 * (np.abs(distance) + np.abs(line["offset"] / slope))[inexact]
    value = line["centre"] + distance
    value = np.where(value - line["centre"] > distance, np.nextafter(value, -np.inf), value)
    undone[altered] = np.where(line["slope"] > 0, value, np.where(line["offset"] > threshold, -np.inf, np.inf))
    return undone


def _undo_encoding(
    nodes: Array, splits: Array, inputs: Array, encoding: Encoding, level_splits: dict[int, tuple[Array, bool]]
) -> Array:
    """Rewrite splits on inputs as splits on their features, and return the sides of the splits by level."""
    fill = encoding.inputs["fill"][inputs]
    threshold = nodes["threshold"][splits]
    by_level = np.isin(splits, list(level_splits))
    nodes["missing"][splits] = np.where(np.isnan(fill) | by_level, nodes["missing"][splits], fill > threshold)
    nodes["threshold"][splits] = _thresholds_on_features(threshold, encoding.inputs, inputs)

    starts: dict[bytes, int] = {}
    sides = bytearray(1)
    for k in np.flatnonzero(np.isin(inputs, list(encoding.tables)) | by_level):
        node, table = nodes[splits[k]], encoding.tables.get(inputs[k])
        if splits[k] in level_splits:
            right, other = level_splits[splits[k]]
            missing = node["missing"] if np.isnan(fill[k]) else _sides_of(fill[k : k + 1], right, other, other)[0]
            right = right if table is None else _sides_of(table, right, other, node["missing"])
            node["missing"] = missing
        elif table is not None:
            right, other = np.asarray(np.where(np.isnan(table), node["missing"], table > threshold[k])), node["missing"]
        if (key := right.astype(np.uint8).tobytes()) not in starts:
            starts[key] = len(sides)
            sides += key
        node["levels"], node["threshold"], node["other"] = starts[key], len(right), other
    return np.array(sides, dtype=np.uint8)


def _sides_of(codes: Array, right: Array, other: bool, missing: bool) -> Array:
    listed = (codes >= 0) & (codes < len(right))
    unlisted = np.where(np.isnan(codes), missing, other)
    return np.where(listed, right[np.where(listed, codes, 0).astype(np.intp)], unlisted)
