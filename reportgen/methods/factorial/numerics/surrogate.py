"""Sobol indices with a surrogate model's help, for designs that are not full grids."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.engine.model import Change
from reportgen.methods.factorial.numerics.anova import Indices
from reportgen.methods.factorial.numerics.design import Design
from reportgen.models.fit import Fit
from reportgen.stats.arrays import Array

MOST_PREDICTIONS = 100_000
MOST_STEPS, PAIR_STEPS, PAIRED_AXES = 48, 12, 5
FEWEST_ROWS, MOST_ROWS = 100, 2000
MICROSECONDS = 3e6


def _values(design: Design, axis: int, steps: Array) -> Array:
    """Steps x the axis's factors, as the model takes them."""
    found = design.grid.axes[axis]
    return np.column_stack(
        [design.factors[j].values[row[steps]] for j, row in zip(found.factors, found.settings, strict=True)]
    )


def _rows(design: Design, steps: list[Array]) -> Array:
    rows = np.empty((len(steps[0]), len(design.factors)))
    for i, axis in enumerate(design.grid.axes):
        rows[:, axis.factors] = _values(design, i, steps[i])
    return rows


def predicted(fit: Fit, design: Design, steps: list[Array]) -> Array:
    """The surrogate's answer at these places on the grid."""
    rows = _rows(design, steps)
    folds = fit.folds[: max(MOST_PREDICTIONS // len(rows), 1)]
    return np.mean([fold.model.predict(rows) for fold in folds], axis=0)


def explained(fit: Fit, data: Dataset) -> float:
    """The held-out R2, floored at 0."""
    y = data.outcome.values[fit.tested]
    return max(1 - float(np.mean((y - fit.predictions) ** 2) / y.var()), 0.0) if np.ptp(y) else 0.0


def simulated(fit: Fit, design: Design, r2: float, rng: np.random.Generator) -> Indices:
    """Vary each axis over its levels, from many starting points at which all axes are drawn independently.

    The shares are of the surrogate's own variance, times its R2: a model of noise explains nothing.
    """
    sizes = design.grid.shape
    varied = [i for i, axis in enumerate(design.grid.axes) if len(axis) > 1 and fit.used[list(axis.factors)].any()]
    answers = len(varied) * MOST_STEPS + 10 * PAIR_STEPS**2
    count = int(np.clip(MICROSECONDS / (answers * len(fit.folds) * fit.folds[0].model.cost), FEWEST_ROWS, MOST_ROWS))
    rows = _rows(design, [rng.permutation(_spaced(size, count)) for size in sizes])

    def change(axes: tuple[int, ...], most: int) -> Change:
        steps = np.meshgrid(*(_spaced(sizes[i], min(sizes[i], most)) for i in axes), indexing="ij")
        values = np.hstack([_values(design, i, each.ravel()) for i, each in zip(axes, steps, strict=True)])
        return Change(tuple(j for i in axes for j in design.grid.axes[i].factors), values)

    def curves(changes: list[Change]) -> zip:
        return zip(*(fold.model.what_if(rows, changes) for fold in fit.folds), strict=True)

    first, total, variances = np.zeros(len(sizes)), np.zeros(len(sizes)), [0.0]
    for i, by_fold in zip(varied, curves([change((i,), MOST_STEPS) for i in varied]), strict=True):
        lines = np.mean(by_fold, axis=0)
        first[i], total[i] = lines.mean(axis=0).var(), lines.var(axis=1).mean()
        variances.append(lines.var())

    paired = list(combinations(sorted(sorted(varied, key=lambda i: first[i] - total[i])[:PAIRED_AXES]), 2))
    pairs = {}
    for (i, j), by_fold in zip(paired, curves([change(pair, PAIR_STEPS) for pair in paired]), strict=True):
        surface = np.mean(by_fold, axis=(0, 1)).reshape(min(sizes[i], PAIR_STEPS), -1)
        pairs[i, j] = max(surface.var() - surface.mean(axis=0).var() - surface.mean(axis=1).var(), 0.0)

    # Sampling error must not let the parts exceed the whole.
    variance = max(sum(variances) / max(len(varied), 1), first.sum() + sum(pairs.values()), total.max())
    scale = r2 / variance if variance else 0.0
    pairs = {pair: value * scale for pair, value in pairs.items()}
    return Indices(first * scale, total * scale, first * np.nan, pairs, unexplained=1 - r2)


def _spaced(size: int, count: int) -> Array:
    """`count` steps, spread evenly over an axis."""
    return ((np.arange(count) + 0.5) * size / count).astype(int)
