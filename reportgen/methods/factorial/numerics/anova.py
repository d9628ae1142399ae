"""Exact Sobol indices, by functional analysis of variance on a full grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reportgen.methods.factorial.numerics.sums import margins
from reportgen.stats.arrays import Array


@dataclass(frozen=True)
class Indices:
    """Shares of the variance of all runs, for each axis of the design."""

    first: Array
    total: Array
    uncorrected: Array
    """First order, with the simulation noise left in."""
    pairs: dict[tuple[int, int], float]
    noise: float = np.nan
    unexplained: float = np.nan
    """The share that a surrogate misses."""

    @classmethod
    def unknown(cls, axes: int) -> Indices:
        nothing = np.full(axes, np.nan)
        return cls(nothing, nothing, nothing, {})


def anova(means: Array, shape: tuple[int, ...], noise: float = 0.0, within: float = 0.0) -> Indices:
    """`means` is the grid, flattened. `noise` is the sampling variance of a mean; `within`, the variance in a cell."""
    centred = means - means.mean()
    cells, between = len(means), _mean_square(centred)
    if (variance := between + within) <= (1e-14 * np.abs(means).max()) ** 2:
        return Indices.unknown(len(shape))
    sizes = np.array(shape)

    first, total, joint, rest = np.zeros(len(shape)), np.zeros(len(shape)), {}, centred
    for i, size in enumerate(shape):
        rest = rest.reshape(size, -1)  # means over the earlier axes
        first[i] = _mean_square(rest.mean(axis=1))
        total[i] = between - _mean_square(np.einsum("alb->ab", centred.reshape(-1, size, rest.shape[1]))) / size**2
        for j, sums in enumerate(margins(rest, shape[i + 1 :]), i + 1):
            joint[i, j] = _mean_square(sums * shape[j] / rest.shape[1])
        rest = rest.mean(axis=0)

    def share(squares: Array, df: Array) -> Array:
        # Noise adds the same amount to every degree of freedom, so a term with many would soak it up.
        shares = (squares - df * noise / cells) / variance
        return np.where(shares > 1e-13, shares, 0.0)

    return Indices(
        first=share(first, sizes - 1),
        total=share(total, cells - cells // sizes),
        uncorrected=share(first, 0 * sizes),
        pairs={
            (i, j): float(share(both - first[i] - first[j], (sizes[i] - 1) * (sizes[j] - 1)))
            for (i, j), both in joint.items()
        },
        noise=min((within + noise * (cells - 1) / cells) / variance, 1.0) if within else np.nan,
    )


def _mean_square(values: Array) -> float:
    return float(np.vdot(values, values)) / values.size
