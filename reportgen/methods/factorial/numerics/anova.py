"""Exact Sobol indices, by functional analysis of variance on a full grid."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from reportgen.methods.factorial.numerics.indices import Indices, Shares
from reportgen.methods.factorial.numerics.sums import margins
from reportgen.stats.arrays import Array
from reportgen.stats.inference import critical

FEWEST_DRAWS, MOST_DRAWS, DRAWN_CELLS = 12, 100, 2_000_000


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

    i, j = np.array(list(joint), dtype=int).reshape(-1, 2).T
    paired = share(np.array(list(joint.values())) - first[i] - first[j], (sizes[i] - 1) * (sizes[j] - 1))
    shares = np.concatenate([share(first, sizes - 1), share(total, cells - cells // sizes), paired])
    noise_share = min((within + noise * (cells - 1) / cells) / variance, 1.0) if within else np.nan
    return Indices(Shares.exact(shares), list(joint), share(first, 0 * sizes), noise_share)


def with_intervals(
    indices: Indices,
    means: Array,
    shape: tuple[int, ...],
    errors: Array,
    within: float,
    df: int,
    rng: np.random.Generator,
) -> Indices:
    """By a parametric bootstrap. `errors` is the variance of each mean, known from `df` degrees of freedom."""
    if not errors.any() or np.isnan(indices.shares.estimate).all():
        return indices
    draws = []
    for _ in range(int(np.clip(DRAWN_CELLS / len(means), FEWEST_DRAWS, MOST_DRAWS))):
        misjudged = rng.chisquare(df) / df if df else 1.0
        redrawn = means + np.sqrt(errors) * rng.standard_normal(len(means))
        # No noise is taken out here: the floor at 0 would hide the spread.
        drawn = anova(redrawn, shape, (misjudged - 1) * errors.mean(), max(within * misjudged - errors.mean(), 0))
        draws.append(drawn.shares.estimate)
    margin = critical(min(len(draws) - 1, df or np.inf)) * np.std(draws, axis=0, ddof=1)
    return replace(indices, shares=Shares.within(indices.shares.estimate, margin, margin))


def _mean_square(values: Array) -> float:
    return float(np.vdot(values, values)) / values.size
