"""Closed forms for a model that is a sum of one term per feature."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reportgen.engine.base import Answer, BaseModel, blocks, exactly_summable
from reportgen.engine.encoding import Encoding, lines
from reportgen.engine.model import Scale
from reportgen.stats.arrays import Array, Matrix, columns_of


@dataclass(frozen=True, eq=False)
class LinearModel(BaseModel):
    terms: Encoding
    """One for each of `columns`."""
    intercept: float
    largest_sum: float

    @property
    def cost(self) -> float:
        return 0.03

    def spread(self, rows: Matrix) -> Array:
        """The standard deviation of each feature's term: for a plain number, its standardized coefficient's size."""
        terms, spread = self._terms(rows), np.zeros(self.width)
        if isinstance(terms, np.ndarray):
            spread[self.columns] = terms.std(axis=0)
        else:
            spread[self.columns] = np.sqrt(np.maximum((terms * terms).mean(axis=0) - terms.mean(axis=0) ** 2, 0))
        return spread

    def _terms(self, rows: Matrix) -> Matrix:
        terms = self.terms.apply(rows)
        if isinstance(terms, np.ndarray):
            return exactly_summable(terms, self.largest_sum)
        terms.data = exactly_summable(terms.data, self.largest_sum)
        return terms

    def _score(self, rows: Matrix) -> Array:
        scores = np.empty(rows.shape[0])
        cells_each = len(self.columns) if isinstance(rows, np.ndarray) else rows.nnz // max(len(scores), 1)
        for block in blocks(len(scores), cells_each):
            scores[block] = self._terms(rows[block]).sum(axis=1) + self.intercept
        return scores

    def _prepare(self, rows: Matrix) -> tuple[Array, Answer]:
        scores = self._score(rows)
        by_column = rows if isinstance(rows, np.ndarray) else rows.tocsc()

        def answer(positions: Array, values: Array) -> Array:
            terms, own = self.terms.take(positions), columns_of(by_column, self.columns[positions].tolist())
            old, new = (exactly_summable(terms.encode(part), self.largest_sum).sum(axis=-1) for part in (own, values))
            return (scores - old)[:, None] + new

        return scores, answer

    def _shap(self, rows: Matrix, background: Matrix, rng: np.random.Generator) -> tuple[Array, float]:
        typical = self._terms(background).mean(axis=0)
        return self.terms.dense(rows) - typical, float(self.intercept + typical.sum())


def linear_model(scale: Scale, encoding: Encoding, weights: Array, intercept: float, sample: Matrix) -> LinearModel:
    """The model `encoding(rows) @ weights + intercept`, with each feature's inputs merged into one term."""
    encoding, weights = encoding.take(np.flatnonzero(weights)), weights[weights != 0]
    columns, term = np.unique(encoding.source, return_inverse=True)
    inputs = encoding.inputs
    merged = lines(columns, **{k: np.bincount(term, inputs[k] * weights) for k in ("slope", "offset", "fill")})
    sloped = inputs["slope"] != 0
    for shared in ("low", "high", "centre"):
        merged[shared][term[sloped]] = inputs[shared][sloped]
    tables: dict[int, Array] = {}
    for k, table in encoding.tables.items():
        tables[int(term[k])] = tables.get(int(term[k]), 0) + table * weights[k]
    curves: dict[int, tuple[Array, Array]] = {}
    for k, (knots, values) in encoding.curves.items():  # a feature's curves share their knots
        curves[int(term[k])] = knots, curves.get(int(term[k]), (knots, 0))[1] + values * weights[k]
    terms = Encoding(merged, tables, curves)
    largest_sum = 4 * (abs(intercept) + np.nanmax(abs(terms.apply(sample)).sum(axis=1), initial=0))
    intercept = float(exactly_summable(np.asarray(intercept), largest_sum))
    return LinearModel(scale, sample.shape[1], columns, terms, intercept, largest_sum)
