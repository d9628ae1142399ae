"""Sobol indices from an emulator, corrected by its errors on held-out runs.

Each fold's model is sampled as in Saltelli et al. (2010). An index is a squared length, so the first-order effect of
the model's error on it is twice the covariance of that error with the index's own component. The held-out runs give
that covariance (the one-step estimator of Williamson et al. 2021). The folds' estimates are then about independent,
and their spread is the sampling error. What is left is the error's own variance, which can only raise an index.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reportgen.methods.factorial.numerics.design import Design
from reportgen.methods.factorial.numerics.emulator import Emulator, EmulatorFold
from reportgen.methods.factorial.numerics.indices import Indices, Pair, Shares
from reportgen.methods.factorial.numerics.layout import sampled
from reportgen.stats.arrays import Array
from reportgen.stats.inference import critical

BASE_POINTS = 2048
DRAWS = 8
"""Settings of the other factors over which a held-out run's component is averaged."""
MOST_HELD_OUT = 400
PAIRED_AXES = 5
SHARED_RUNS = 1.25
"""Folds train on each other's runs, so their spread falls short: unwidened, Ishigami's intervals cover 88%."""


def emulated_indices(emulator: Emulator, design: Design, within: float, rng: np.random.Generator) -> Indices:
    """`within` is the variance between replicates, as a multiple of the variance between their means."""
    axes = len(design.grid.axes)
    samplers = [_Sampler(emulator, fold, design, rng) for fold in emulator.folds]
    singles = np.array([[sampler.single(axis) for axis in range(axes)] for sampler in samplers])
    first, total = singles[:, :, 0], singles[:, :, 1]
    interacting = np.argsort(-(total - first).mean(axis=0), kind="stable")[:PAIRED_AXES]
    pairs: list[Pair] = list(combinations(sorted(interacting.tolist()), 2))
    joint = np.array([[sampler.pair(*pair) for pair in pairs] for sampler in samplers])

    variances = np.array([sampler.variance + within for sampler in samplers])
    parts = np.hstack([first, total, joint])
    estimate = parts.mean(axis=0) / variances.mean()
    deviations = (parts - estimate * variances[:, None]) / variances.mean()
    margin = SHARED_RUNS * critical(len(samplers) - 1) * deviations.std(axis=0, ddof=1) / np.sqrt(len(samplers))
    unexplained = (1 - emulator.r2) / float(variances.mean())
    # An error in many factors at once adds in full to their totals, but little to any one's own effect.
    missed = min(unexplained, _instability(emulator, design, rng)) * np.repeat(
        [0.25, 1, 0.25], [axes, axes, len(pairs)]
    )
    return Indices(Shares.within(estimate, margin, margin + missed), pairs, unexplained=unexplained)


class _Sampler:
    """Variances of one fold's model, each corrected by the fold's held-out runs."""

    def __init__(self, emulator: Emulator, fold: EmulatorFold, design: Design, rng: np.random.Generator) -> None:
        self.fold, self.axes = fold, design.grid.axes
        self.a, self.b = independent_draws(design, fold.factors, BASE_POINTS, rng)
        self.at_a, at_b = fold.predict(self.a), fold.predict(self.b)
        self.mean = float(np.mean([self.at_a, at_b]))
        self.at_b = at_b - self.mean

        test = fold.test[:MOST_HELD_OUT]
        self.runs = emulator.values[np.ix_(test, fold.factors)]
        self.errors = emulator.residuals[test]
        self.at_runs = emulator.y[test] - self.errors
        self.others = np.resize(self.a, (DRAWS * len(test), self.a.shape[1]))
        self.at_others = fold.predict(self.others).reshape(-1, DRAWS).mean(axis=1)
        own = float(np.var([self.at_a, at_b])) + self._correction(self.at_runs - self.mean)
        self.variance = own + float(np.mean(self.errors**2))
        self._changes: dict[int, Array] = {}
        self._components: dict[int, Array] = {}

    def single(self, axis: int) -> tuple[float, float]:
        """The first-order and total variance."""
        moved = self._columns([axis])
        if not moved.any():
            self._changes[axis], self._components[axis] = np.zeros(1), np.zeros(1)
            return 0.0, 0.0
        change = self._changes[axis] = self._change(moved)
        component = self._components[axis] = self._holding(moved) - self.at_others
        first = np.mean(self.at_b * change) + self._correction(component)
        return first, np.mean(change**2) / 2 + self._correction(self.at_runs - self._holding(~moved))

    def pair(self, i: int, j: int) -> float:
        moved = self._columns([i, j])
        change = self._change(moved) - self._changes[i] - self._changes[j]
        component = self._holding(moved) - self.at_others - self._components[i] - self._components[j]
        return float(np.mean(self.at_b * change)) + self._correction(component)

    def _columns(self, axes: Sequence[int]) -> Array:
        return np.isin(self.fold.factors, [j for axis in axes for j in self.axes[axis].factors])

    def _change(self, moved: Array) -> Array:
        """In the prediction at A, when these columns come from B."""
        return self.fold.predict(np.where(moved, self.b, self.a)) - self.at_a

    def _holding(self, held: Array) -> Array:
        """Each held-out run's mean prediction, with these columns as they are and the others drawn afresh."""
        rows = np.where(held, self.runs.repeat(DRAWS, axis=0), self.others)
        return self.fold.predict(rows).reshape(-1, DRAWS).mean(axis=1)

    def _correction(self, component: Array) -> float:
        return 2 * float(np.mean(self.errors * component))


def _instability(emulator: Emulator, design: Design, rng: np.random.Generator) -> float:
    """The jackknife variance of the model's predictions. It tells the model's error from the simulator's noise."""
    factors = np.unique(np.concatenate([fold.factors for fold in emulator.folds]))
    points, _ = independent_draws(design, factors, BASE_POINTS // 4, rng)
    predictions = [fold.predict(points[:, np.isin(factors, fold.factors)]) for fold in emulator.folds]
    return float(np.var(predictions, axis=0).mean() * (len(predictions) - 1))


def independent_draws(design: Design, factors: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Two matrices of these factors' values, in which each axis is drawn on its own from what was run."""
    from scipy.stats import qmc

    wanted = {j: column for column, j in enumerate(factors.tolist())}
    axes = [axis for axis in design.grid.axes if wanted.keys() & axis.factors]
    places = qmc.Sobol(2 * len(axes), seed=rng).random(count).T.reshape(len(axes), 2, count)
    draws = np.empty((2, count, len(factors)))
    for axis, place in zip(axes, places, strict=True):
        for j, levels in zip(axis.factors, axis.settings, strict=True):
            if j not in wanted:
                continue
            values = design.factors[j].values[levels]
            if len(axis.factors) == 1 and sampled(design, j) and (span := _uniform_span(values)):
                draws[:, :, wanted[j]] = span[0] + place * (span[1] - span[0])
            else:
                draws[:, :, wanted[j]] = values[(place * len(values)).astype(int)]
    return draws[0], draws[1]


def _uniform_span(values: Array) -> tuple[float, float] | None:
    """The range that these rising values were drawn from, if they look uniform: their chance clumps mean nothing."""
    from scipy.special import kolmogorov

    step = (values[-1] - values[0]) / (len(values) - 1)
    even = values[0] + step * np.arange(len(values))
    distance = np.abs(values - even).max() / (step * len(values))
    return (
        (values[0] - step / 2, values[-1] + step / 2) if kolmogorov(distance * np.sqrt(len(values))) > 0.001 else None
    )
