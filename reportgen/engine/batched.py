"""The general path: any model, through few large calls to its own predict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.engine.base import Answer, BaseModel, blocks
from reportgen.stats.arrays import Array, Matrix

ORDERS = 10
"""Random orders of the features per row. Each is walked forwards and backwards."""


@dataclass(frozen=True, eq=False)
class BatchedModel(BaseModel):
    function: Callable[[Array], Array]
    """From dense rows of `columns` to predictions on `scale`."""
    microseconds: float

    @property
    def cost(self) -> float:
        return self.microseconds

    @property
    def exact_shap(self) -> bool:
        return False

    def _score(self, rows: Matrix) -> Array:
        scores = np.empty(rows.shape[0])
        for block in blocks(len(scores), len(self.columns)):
            scores[block] = self.function(self._dense(rows[block]))
        return scores

    def _prepare(self, rows: Matrix) -> tuple[Array, Answer]:
        scores = self._score(rows)

        def answer(positions: Array, values: Array) -> Array:
            values = np.broadcast_to(values, (len(scores), *values.shape[1:]))
            answers = np.repeat(scores[:, None], values.shape[1], axis=1)
            for block in blocks(len(scores), len(self.columns)):
                own, new = self._dense(rows[block]), values[block]
                old = own[:, None, positions]
                row, alternative = np.nonzero(((new != old) & ~(np.isnan(new) & np.isnan(old))).any(axis=2))
                for batch in blocks(len(row), len(self.columns)):
                    changed = own[row[batch]]
                    changed[:, positions] = new[row[batch], alternative[batch]]
                    answers[block][row[batch], alternative[batch]] = self.function(changed)
            return answers

        return scores, answer

    def _shap(self, rows: Matrix, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]:
        """Walk from background rows to each row, one feature at a time, and credit each step to its feature.

        All rows start from the same background rows, so that they add up from one base value.
        """
        count, width = rows.shape[0], len(self.columns)
        starts, base = self._starts(background, rng)
        values = np.zeros((count, width))
        for block in blocks(count, width * 2 * ORDERS):
            ends = self._dense(rows[block])
            for start, start_score in zip(starts, self.function(starts), strict=True):
                turn = rng.permuted(np.tile(np.arange(width), (len(ends), 1)), axis=1)
                for turns in (turn, width - 1 - turn):
                    values[block] += self._steps(start, start_score, ends, turns)
        return values / (2 * len(starts)), base

    def _starts(self, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]:
        """A few background rows that stand for all: swapped in turn, until their means are near everyone's."""
        pool = self._dense(background[rng.permutation(background.shape[0])[:500]])
        scores = self.function(pool)
        if len(pool) <= ORDERS:
            return pool, float(scores.mean())
        known = np.where(np.isnan(pool), np.nansum(pool, axis=0) / np.maximum((~np.isnan(pool)).sum(axis=0), 1), pool)
        traits = np.column_stack([scores, known])
        traits = (traits - traits.mean(axis=0)) / np.maximum(traits.std(axis=0), 1e-12)
        # Features count by how much they go with the score, and the score itself as much as all of them.
        weights = np.abs(traits.T @ traits[:, 0]) / len(pool) + 0.1
        weights[0] = np.sqrt(np.square(weights).sum())
        traits *= weights
        best = np.arange(ORDERS)
        for k in np.tile(np.arange(ORDERS), 3):
            others = np.delete(best, k)
            imbalance = np.square(traits + traits[others].sum(axis=0)).sum(axis=1)
            imbalance[others] = np.inf
            best[k] = imbalance.argmin()
        return pool[best], float(scores[best].mean())

    def _steps(self, start: Array, start_score: float, ends: Array, turns: Array) -> Array:
        """The change in score as each feature, in its turn, goes from its value in `start` to that in `ends`."""
        differs = (ends != start) & ~(np.isnan(ends) & np.isnan(start))
        order = np.argsort(turns, axis=1)
        row, turn = np.nonzero(np.take_along_axis(differs, order, axis=1))
        scores = np.empty(len(row))
        for batch in blocks(len(row), len(start)):
            scores[batch] = self.function(np.where(turns[row[batch]] <= turn[batch, None], ends[row[batch]], start))
        before = np.where(np.diff(row, prepend=-1) > 0, start_score, np.roll(scores, 1))
        steps = np.zeros(ends.shape)
        steps[row, order[row, turn]] = scores - before
        return steps
