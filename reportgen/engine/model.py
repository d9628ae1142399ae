"""What every method sees of a fitted model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from reportgen.stats.arrays import Array, Matrix

Scale = Literal["probability", "log_odds", "outcome", "log_outcome", "log_hazard"]


@dataclass(frozen=True)
class Change:
    """Set `columns` to each of m alternatives in turn."""

    columns: tuple[int, ...]
    values: Array
    """(m, columns) for a grid that all rows share, or (rows, m, columns) for each row's own."""


class Model(Protocol):
    """A fitted model over rows coded like `Dataset.values`.

    It answers with the probability of the event, or the predicted outcome. With `additive`, it answers on `scale`.
    """

    @property
    def scale(self) -> Scale:
        """The scale on which the model's parts add up, and so the scale of its SHAP values."""

    @property
    def used(self) -> Array:
        """For each feature, False if it cannot change any prediction."""

    @property
    def cost(self) -> float:
        """Rough microseconds per what-if answer. From the model's size, never a clock, so that samples repeat."""

    @property
    def exact_shap(self) -> bool:
        """False where SHAP values are sampled, at about 20 predictions per row and used feature."""

    def from_scale(self, scores: Array) -> Array:
        """The predictions that these values on `scale` stand for."""

    def predict(self, rows: Matrix, additive: bool = False) -> Array: ...

    def what_if(self, rows: Matrix, changes: Iterable[Change], additive: bool = False) -> Iterator[Array]:
        """One (rows, m) array of predictions per change, in order. Takes each change only when it is due."""

    def at(self, rows: Matrix, additive: bool = False) -> Callable[[Change], Array]:
        """`what_if` for changes that come one by one. The work that they share is done here, once."""

    def shap(self, rows: Matrix, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]:
        """SHAP values on `scale` as (rows, used features), and the base value. Checked to add up."""
