"""From coded features to an estimator's inputs, where each input depends on one feature."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from reportgen.engine.base import blocks
from reportgen.stats.arrays import Array, Matrix

_PLAIN = {"low": -np.inf, "high": np.inf, "centre": 0, "slope": 1, "offset": 0, "fill": np.nan}
LINE = np.dtype([("source", np.intp), *((name, float) for name in _PLAIN)])


def lines(source: Array, **given: Array | float) -> Array:
    """Inputs that pass their features through, but for the fields given."""
    made = np.empty(len(source), LINE)
    for name, value in {"source": source, **_PLAIN, **given}.items():
        made[name] = value
    return made


@dataclass(frozen=True, eq=False)
class Encoding:
    inputs: Array
    """A `LINE` each: (clip(feature, low, high) - centre) * slope + offset, or `fill` for a missing one."""
    tables: dict[int, Array] = field(default_factory=dict)
    """Inputs that look a level's code up instead. A code past the table counts as missing."""
    curves: dict[int, tuple[Array, Array]] = field(default_factory=dict)
    """Inputs that run straight between knots instead, and level beyond them: the knots, and the input at each."""

    @property
    def source(self) -> Array:
        return self.inputs["source"]

    def take(self, index: Array) -> Encoding:
        tables = {new: self.tables[old] for new, old in enumerate(index.tolist()) if old in self.tables}
        curves = {new: self.curves[old] for new, old in enumerate(index.tolist()) if old in self.curves}
        return Encoding(self.inputs[index], tables, curves)

    def reading(self, source: Array) -> Encoding:
        """The same inputs, from other columns."""
        inputs = self.inputs.copy()
        inputs["source"] = source
        return replace(self, inputs=inputs)

    def encode(self, values: Array) -> Array:
        """Inputs from `values`, whose last axis holds each input's own feature."""
        encoded = self._lines_and_tables(values)
        for k, curve in self.curves.items():
            x = values[..., k]
            encoded[..., k] = np.where(np.isnan(x), self.inputs["fill"][k], np.interp(x, *curve))
        return encoded

    def _lines_and_tables(self, values: Array) -> Array:
        if not self.tables:
            return _along(self.inputs, values)
        keys, starts, sizes, entries = self._one_table
        if len(keys) == len(self.inputs):
            encoded, codes = np.empty(values.shape), values
        else:
            encoded, codes = _along(self.inputs, values), values[..., keys]
        encoded[..., keys] = entries.take(starts + np.where((codes >= 0) & (codes < sizes), codes, sizes).astype(int))
        return encoded

    @cached_property
    def _one_table(self) -> tuple[Array, Array, Array, Array]:
        """The inputs that have tables, where each starts, its size, and all of them end to end, each with its fill."""
        keys = sorted(self.tables)
        sizes = np.array([len(self.tables[k]) for k in keys])
        ends = sizes.cumsum()
        entries = np.insert(
            np.concatenate([self.tables[k] for k in keys], dtype=float), ends, self.inputs["fill"][keys]
        )
        return np.array(keys), ends - sizes + np.arange(len(keys)), sizes, entries

    def dense(self, rows: Matrix) -> Array:
        encoded = np.empty((rows.shape[0], len(self.inputs)))
        for block in blocks(*encoded.shape, cells=200_000):
            part = rows[block][:, self.source]
            encoded[block] = self.encode(part if isinstance(part, np.ndarray) else part.toarray())
        return encoded

    def apply(self, rows: Matrix, sparse_type: type = float) -> Matrix:
        """The inputs. Sparse rows stay sparse, but for inputs that do not turn 0 into 0."""
        if isinstance(rows, np.ndarray):
            return self.dense(rows)
        filled = self.encode(np.zeros(len(self.inputs))) != 0
        filled[[*self.tables, *self.curves]] = True
        thin, thick = np.flatnonzero(~filled), np.flatnonzero(filled)
        inputs, dense_part, place = self.inputs[thin], self.take(thick), np.concatenate([thin, thick]).astype(np.int32)
        parts, fields = [], {name: np.ascontiguousarray(inputs[name]) for name in _PLAIN}
        for block in blocks(rows.shape[0], rows.nnz // max(rows.shape[0], 1) + len(thick), cells=300_000):
            part = sparse.csr_array(rows[block][:, inputs["source"]], dtype=float)
            part.data = _along({name: each.take(part.indices) for name, each in fields.items()}, part.data)
            if thick.size:
                part = sparse.hstack([part, sparse.csr_array(dense_part.dense(rows[block]))], format="csr")
            # scikit-learn's solvers take 32-bit indices only, in rising order.
            arrays = part.data.astype(sparse_type), place[part.indices], part.indptr.astype(np.int32)
            parts.append(sparse.csr_array(arrays, shape=part.shape).sorted_indices())
        return sparse.vstack(parts, format="csr") if parts else sparse.csr_array((0, len(self.inputs)))


def _along(inputs: Array | dict[str, Array], values: Array) -> Array:
    encoded = np.maximum(values, inputs["low"])
    np.minimum(encoded, inputs["high"], out=encoded)
    encoded -= inputs["centre"]
    encoded *= inputs["slope"]
    encoded += inputs["offset"]
    np.copyto(encoded, inputs["fill"], where=np.isnan(values))
    return encoded
