"""What the tree, linear and batched models share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import expit

from reportgen.engine.model import Change, Scale
from reportgen.stats.arrays import Array, Matrix

BLOCK_CELLS = 2_000_000
"""The most numbers in one temporary array."""

Answer = Callable[[Array, Array], Array]
"""(positions among the used columns, values as (1 or rows, m, positions)) -> (rows, m) on the additive scale."""


@dataclass(frozen=True, eq=False)
class BaseModel(ABC):
    """A `Model` that reads only some columns, and computes on its additive scale."""

    scale: Scale
    width: int
    columns: Array
    """The features that it reads, in rising order."""
    risk: Callable[[Array], Array] | None = field(default=None, kw_only=True)
    """On the scale of log hazards: the risk that each gives."""

    @abstractmethod
    def _score(self, rows: Matrix) -> Array:
        """Predictions on `scale`."""

    @abstractmethod
    def _prepare(self, rows: Matrix) -> tuple[Array, Answer]:
        """The rows' own scores, and a function that answers changes to them."""

    @abstractmethod
    def _shap(self, rows: Matrix, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]: ...

    @property
    @abstractmethod
    def cost(self) -> float: ...

    @property
    def exact_shap(self) -> bool:
        return True

    @cached_property
    def used(self) -> Array:
        return self._position >= 0

    @cached_property
    def _position(self) -> Array:
        position = np.full(self.width, -1)
        position[self.columns] = np.arange(len(self.columns))
        return position

    def predict(self, rows: Matrix, additive: bool = False) -> Array:
        return self._link(self._score(rows), additive)

    def what_if(self, rows: Matrix, changes: Iterable[Change], additive: bool = False) -> Iterator[Array]:
        return map(self.at(rows, additive), changes)

    def at(self, rows: Matrix, additive: bool = False) -> Callable[[Change], Array]:
        scores, answer = self._prepare(rows)
        unchanged = self._link(scores, additive)[:, None]

        def ask(change: Change) -> Array:
            values = np.asarray(change.values, dtype=float)
            values = values[None] if values.ndim == 2 else values
            if values.shape[0] not in (1, len(scores)) or values.shape[2] != len(change.columns):
                raise ValueError(f"values of shape {values.shape} do not fit the rows and columns")
            positions = self._position[list(change.columns)]
            read = positions >= 0
            if not read.any() or not values.size or not len(scores):
                return np.repeat(unchanged, values.shape[1], axis=1)
            return self._link(answer(positions[read], values if read.all() else values[:, :, read]), additive)

        return ask

    def shap(self, rows: Matrix, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]:
        values, base = self._shap(rows, background, rng)
        scores = self._score(rows)
        gap = np.abs(values.sum(axis=1) + base - scores).max(initial=0)
        # Loose enough for models that compute in float32.
        if not gap <= (1e-8 if self.exact_shap else 1e-4) * (1 + abs(base) + np.abs(scores).max(initial=0)):
            raise ArithmeticError(f"SHAP values miss the prediction by {gap:.3g}")
        return values, base

    def from_scale(self, scores: Array) -> Array:
        if self.risk is not None:
            return self.risk(scores)
        if self.scale == "probability":
            return np.clip(scores, 0, 1)
        return expit(scores) if self.scale == "log_odds" else np.exp(scores) if self.scale == "log_outcome" else scores

    def _link(self, scores: Array, additive: bool) -> Array:
        return scores if additive and self.scale != "probability" else self.from_scale(scores)

    def _dense(self, rows: Matrix) -> Array:
        return dense_columns(rows, self.columns)


def dense_columns(rows: Matrix, columns: Array) -> Array:
    """These columns, which must be in rising order, as a row-major array."""
    if len(columns) < rows.shape[1]:
        rows = rows.take(columns, axis=1) if isinstance(rows, np.ndarray) else rows[:, columns]
    return np.ascontiguousarray(rows if isinstance(rows, np.ndarray) else rows.toarray(), dtype=float)


def blocks(count: int, cells_each: int, cells: int = BLOCK_CELLS) -> list[slice]:
    """Slices of range(count) that hold about `cells` numbers each."""
    step = max(cells // max(cells_each, 1), 1)
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def exactly_summable(terms: Array, largest_sum: float) -> Array:
    """Terms rounded, in their last bits, so that they add without error in any order.

    A what-if adds differences to a score. Rounding noise in that would break ties, and so bias the AUC.
    """
    unit = 2.0 ** (math.frexp(largest_sum)[1] - 50)
    return np.rint(terms / unit) * unit
