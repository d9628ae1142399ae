"""One factor's traces, split into what they share and how they differ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.methods.factorial.numerics.cells import CellMeans, ratio
from reportgen.methods.factorial.numerics.lines import Lines
from reportgen.stats.arrays import Array

FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class Shapes:
    """For the traces that have two or more points on the grid."""

    anchor: Array
    """A cell of each trace."""
    effect: Array
    """The shape that they share: a value per level, about any origin."""
    residual: Array
    """Levels x traces: what is left after that shape and each trace's own height. 0 at a gap."""
    known: Array | None
    """Levels x traces: False at a gap. None if there is no gap."""
    flat: Array
    variance: Array | None
    """For each trace, the mean sampling variance of its points. None without replicates."""
    noise_df: float

    @cached_property
    def noise(self) -> float:
        return 0.0 if self.variance is None else float(self.variance.mean())

    @property
    def df(self) -> int:
        levels, traces = self.residual.shape
        points = levels * traces if self.known is None else int(self.known.sum())
        return points - traces - (levels if self.known is None else int(self.known.any(axis=1).sum())) + 1


def shapes_of(cells: CellMeans, lines: Lines, tolerance: float) -> Shapes | None:
    """A trace is flat if its range is within `tolerance`, or within the noise of its replicates."""
    values = lines.of(cells.on_grid())
    traces: Array | slice = slice(None)
    known = ~np.isnan(values)
    if gaps := not known.all():
        traces = np.flatnonzero(known.sum(axis=0) > 1)
        values, known = values.take(traces, axis=1), known.take(traces, axis=1)
    if not values.size:
        return None
    flat = np.fmax.reduce(values) - np.fmin.reduce(values) <= tolerance
    points = known.sum(axis=0) if gaps else np.array(len(values))
    _centre(values, known if gaps else None, points)

    variance, noise_df = None, 0.0
    if cells.noise is not None:
        variance = np.where(known, lines.of(cells.noise, traces), 0).sum(axis=0) / points
        df = np.where(known, lines.of(cells.n, traces) - 1, 0).sum(axis=0)
        flat |= _within_noise(np.einsum("lt,lt->t", values, values), variance, points - 1, df)
        noise_df = df.sum()

    if gaps:
        effect = shared_shape(values, known)
        values -= effect[:, None]
        _centre(values, known, points)
    else:
        effect = values.mean(axis=1)
        values -= effect[:, None]
    return Shapes(lines.anchor[traces], effect, values, known if gaps else None, flat, variance, noise_df)


def shared_shape(centred: Array, known: Array) -> Array:
    """By least squares: with gaps, plain means would mix in the heights of whichever traces are there."""
    present = known.astype(float)
    normal = np.diag(present.sum(axis=1)) - (present / present.sum(axis=0)) @ present.T
    return np.linalg.lstsq(normal, centred.sum(axis=1), rcond=1e-11)[0]


def _centre(values: Array, known: Array | None, points: Array) -> None:
    if known is not None:
        np.copyto(values, 0, where=~known)
    values -= values.sum(axis=0) / points
    if known is not None:
        values *= known


def _within_noise(squares: Array, variance: Array, steps: Array, df: Array) -> Array:
    """An F test of each trace against its own replicates, since noise often grows with the outcome."""
    from scipy.special import fdtri

    limits = fdtri(np.arange(steps.max() + 1), max(df.mean(), 1), 1 - FALSE_ALARMS)
    return ratio(squares, steps * variance) <= limits[steps]
