"""A tree ensemble, answered by the compiled kernels."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from math import prod
from typing import Any

import numpy as np

from reportgen.engine.base import BLOCK_CELLS, Answer, BaseModel, blocks
from reportgen.engine.flat import NODE, Flat
from reportgen.stats.arrays import Array, Matrix

KEPT_CELLS = 16_000_000
"""The most leaves and values that are kept between one change and the next."""
WALKS = 16_384
"""Walks that advance side by side: enough to keep the processor busy, and few enough to stay in its cache."""
TOGETHER = 16
"""A row's new values that set out as one walk."""
SHAP_ROWS = 128
SHORTEST_GRID = 3


@dataclass(frozen=True, eq=False)
class TreeModel(BaseModel):
    flat: Flat
    threads: int = 1
    """Among which blocks of rows are shared. A build gives its cores to whole steps instead."""

    @property
    def cost(self) -> float:
        # A change sends a row down again only in the trees that read its column on that row's path.
        trees = len(self.flat.roots) - 1
        return 0.02 + 0.002 * self.flat.depth * min(1.0, self.flat.depth / trees / max(len(self.columns), 1))

    def _blocks(self, rows: Matrix, cells: int) -> list[slice]:
        return blocks(rows.shape[0], len(self.flat.roots) + 2 * len(self.columns), cells)

    def _each(self, work: Callable[[slice], None], parts: list[slice]) -> None:
        if self.threads == 1 or len(parts) < 2:
            for part in parts:
                work(part)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(work, parts))

    def _walk(self, x: Array) -> tuple[Array, Array]:
        flat = self.flat
        leaves, scores = np.empty((len(flat.roots) - 1, len(x)), np.uint32), np.full(len(x), flat.offset)
        _kernels().find_leaves(flat.nodes, flat.sides, flat.roots, flat.value, x, leaves, scores)
        return leaves, scores

    def _leaves(self, rows: Matrix) -> tuple[Array, Array, Array]:
        """The rows' used columns, their leaves and their scores."""
        x = _compiled_type(self._dense(rows)) if len(self.columns) else np.zeros((rows.shape[0], 1))
        return x, *self._walk(x)

    def _score(self, rows: Matrix) -> Array:
        scores = np.empty(rows.shape[0])

        def score(part: slice) -> None:
            scores[part] = self._leaves(rows[part])[2]

        self._each(score, self._blocks(rows, BLOCK_CELLS))
        return scores

    def _prepare(self, rows: Matrix) -> tuple[Array, Answer]:
        flat, parts, kept = self.flat, self._blocks(rows, BLOCK_CELLS), {}
        most, scores = KEPT_CELLS // BLOCK_CELLS, np.empty(rows.shape[0])

        def walk(part: slice) -> None:
            x, leaves, scores[part] = self._leaves(rows[part])
            if part in parts[:most]:
                kept[part.start] = x, leaves

        self._each(walk, parts)
        splits = np.flatnonzero(flat.nodes["left"] != np.arange(len(flat.nodes)))
        columns, by_level = flat.nodes["column"][splits], np.zeros(len(self.columns), dtype=bool)
        by_level[columns[flat.nodes["levels"][splits] > 0]] = True

        def answer(positions: Array, values: Array) -> Array:
            if len(positions) > max(2, len(self.columns) // 3):
                return self._rewritten(rows, positions, values)
            slot, marks = np.full(len(self.columns), -1, np.int32), np.empty((len(flat.nodes), 3), np.uint32)
            slot[positions] = np.arange(len(positions))
            _kernels().mark_paths(flat.nodes, flat.roots, slot, marks)
            on_grid = values.size == values.shape[1] >= SHORTEST_GRID and not by_level[positions[0]]
            on_grid = on_grid and not np.isnan(values).any()
            changes = np.empty((len(scores), values.shape[1]))

            def change(part: slice) -> None:
                x, leaves = kept.get(part.start) or self._leaves(rows[part])[:2]
                if on_grid:
                    on_column = splits[columns == positions[0]]
                    changes[part] = self._along_grid(x, leaves, marks, int(positions[0]), on_column, values.ravel())
                else:
                    changes[part] = self._changed(x, leaves, marks, slot, values[part] if len(values) > 1 else values)

            self._each(change, parts)
            changes += scores[:, None]
            return changes

        return scores, answer

    def _changed(self, x: Array, leaves: Array, marks: Array, slot: Array, values: Array) -> Array:
        flat, parts = self.flat, []
        for start in range(0, values.shape[1], TOGETHER):
            some = _compiled_type(values[:, start : start + TOGETHER].transpose(0, 2, 1))
            walks, changes = _room_for_walks(4, some.shape[2]), np.zeros((len(x), some.shape[2]))
            _kernels().walk_changes(flat.nodes, flat.sides, flat.value, x, leaves, marks, slot, some, walks, changes)
            parts.append(changes)
        return np.hstack(parts)

    def _rewritten(self, rows: Matrix, positions: Array, values: Array) -> Array:
        """Where most columns change, walks share nothing, and whole new rows are quicker."""
        count, m = rows.shape[0], values.shape[1]
        values, scores = np.broadcast_to(values, (count, m, len(positions))), np.empty(count * m)

        def score(part: slice) -> None:
            row, alternative = np.divmod(np.arange(part.start, part.stop), m)
            x = self._dense(rows[row[0] : row[-1] + 1])[row - row[0]]
            x[:, positions] = values[row, alternative]
            scores[part] = self._walk(x)[1]

        self._each(score, blocks(count * m, len(self.flat.roots) + len(self.columns)))
        return scores.reshape(count, m)

    def _along_grid(self, x: Array, leaves: Array, marks: Array, column: int, splits: Array, grid: Array) -> Array:
        flat, (rising, place) = self.flat, np.unique(grid, return_inverse=True)
        cut = np.empty(len(flat.nodes), np.uint32)
        cut[splits] = np.searchsorted(rising, flat.nodes["threshold"][splits], side="right")
        walks = _room_for_walks(5, len(rising))
        steps = np.zeros((len(x), len(rising) + 1))
        _kernels().walk_grid(flat.nodes, flat.sides, flat.value, x, leaves, marks, column, cut, walks, steps)
        return steps.cumsum(axis=1)[:, place]

    def _shap(self, rows: Matrix, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]:
        flat, size = self.flat, len(self.flat.nodes)
        depths, cover, sizes = np.zeros((size, 3), np.int32), np.empty((size, 2)), np.zeros(len(flat.roots), np.int32)
        expected = _kernels().trace_features(
            flat.nodes, flat.roots, flat.value, np.empty(size, np.uint32), depths, cover, sizes
        )
        levels, count = int(depths[:, 0].max()) + 1, int(sizes.max()) // 2 + 1
        trees = flat.nodes, flat.sides, flat.roots, flat.value, depths, cover, sizes, *_gauss_legendre(count)
        shapes = (levels, count), (levels, 2, count), (3, levels)
        values = np.zeros((rows.shape[0], len(self.columns)))

        def share_out(part: slice) -> None:
            down, up, masks = (_aligned_ones((*shape, SHAP_ROWS)) for shape in shapes)
            x = _compiled_type(self._dense(rows[part]).T)
            phi = np.zeros(x.shape)
            _kernels().tree_shap(*trees, x, np.empty((levels, 2), np.int64), down, up, masks, phi)
            values[part] = phi.T

        self._each(share_out, blocks(len(values), 1, SHAP_ROWS) if len(self.columns) else [])
        return values, expected + flat.offset


def load_kernels() -> None:
    """numba sets itself up at its first call, here on an ensemble of no trees."""
    flat = Flat(np.empty(0, NODE), np.empty(0, np.uint8), np.zeros(1, np.uint32), np.empty(0), 0.0, 0.0)
    TreeModel("outcome", 0, np.empty(0, np.intp), flat).predict(np.empty((1, 0)))


def _kernels() -> Any:
    """Imported on first use, so that loading a fitted model needs no numba."""
    return import_module("reportgen.engine.kernels")


def _compiled_type(values: Array) -> Array:
    """Any other layout, or a read-only array, would make numba compile again."""
    return np.require(values, float, ["C", "W"])


def _room_for_walks(fields: int, m: int) -> Array:
    """Space for a block of rows that each part into as many as m walks, and for one that is then dropped."""
    return np.empty((fields, max(WALKS // m, 1) * m + 1), np.uint32)


def _aligned_ones(shape: tuple[int, ...]) -> Array:
    """Starts on a cache line, which makes the vector loops of TreeSHAP a fifth faster."""
    ones = np.ones(prod(shape) + 8)
    return ones[-ones.ctypes.data % 64 // 8 :][: prod(shape)].reshape(shape)


@cache
def _gauss_legendre(most: int) -> tuple[Array, Array]:
    """Row k holds the k points on [0, 1], and their weights."""
    points, weights = np.zeros((2, most + 1, most))
    for k in range(1, most + 1):
        roots, weight = np.polynomial.legendre.leggauss(k)
        points[k, :k], weights[k, :k] = (roots + 1) / 2, weight / 2
    return points, weights
