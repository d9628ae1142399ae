"""A stand-in for the simulator, for runs that form no grid: whichever of three models predicts held-out runs best."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.methods.factorial.numerics.design import Design
from reportgen.stats.arrays import Array

FEW_RUNS = 500
"""Up to this many, each run that a model lacks matters, so there are ten folds and not five."""
MOST_RUNS = 20_000
MOST_FACTORS = 30
"""Past this, each fold keeps the factors that a quick forest uses most."""
TUNING_RUNS, PROCESS_RUNS = 250, 1200
"""A Gaussian process costs the cube of its runs: once for each step of tuning, and once to fit."""
MOST_PROCESS_INPUTS = 40
MOST_LEVELS = 12
BATCH = 4096


@dataclass(frozen=True)
class EmulatorFold:
    """One fit, and the runs that it has not seen."""

    design: Design
    factors: Array
    """Those that the model reads."""
    estimator: Any
    test: Array

    def predict(self, values: Array) -> Array:
        """`values` is runs x `factors`."""
        inputs = _inputs(self.design, self.factors, values)
        return np.concatenate([self.estimator.predict(inputs[i : i + BATCH]) for i in range(0, len(inputs), BATCH)])


@dataclass(frozen=True)
class Emulator:
    name: str
    folds: tuple[EmulatorFold, ...]
    values: Array
    """Runs x factors."""
    y: Array
    """Standardised."""
    residuals: Array
    """Each run's error, under the fold that held it out."""

    @property
    def r2(self) -> float:
        return 1 - float(np.mean(self.residuals**2))


def best_emulator(design: Design, cells: Array, y: Array, rng: np.random.Generator) -> Emulator:
    """`y` is the outcome in each of `cells`."""
    chosen = rng.permutation(len(cells))[:MOST_RUNS]
    values = np.column_stack(
        [factor.values[codes[cells[chosen]]] for factor, codes in zip(design.factors, design.codes, strict=True)]
    )
    y = (y[chosen] - y[chosen].mean()) / y[chosen].std()
    tests = np.array_split(np.arange(len(y)), 10 if len(y) <= FEW_RUNS else 5)
    trains = [np.delete(np.arange(len(y)), test) for test in tests]
    factors = [_screened(values[train], y[train]) for train in trains]

    def cross_validated(name: str, fit: Callable[[Array, Array], Any]) -> Emulator:
        folds = tuple(
            EmulatorFold(design, kept, fit(_inputs(design, kept, values[np.ix_(train, kept)]), y[train]), test)
            for train, test, kept in zip(trains, tests, factors, strict=True)
        )
        predictions = np.concatenate([fold.predict(values[np.ix_(fold.test, fold.factors)]) for fold in folds])
        return Emulator(name, folds, values, y, y - predictions)

    candidates = {"gradient boosting": _boosting, "a random forest": _forest}
    if _inputs(design, factors[0], values[:1, factors[0]]).shape[1] <= MOST_PROCESS_INPUTS:
        candidates["a Gaussian process"] = _gaussian_process
    return max((cross_validated(*candidate) for candidate in candidates.items()), key=lambda each: each.r2)


def _screened(values: Array, y: Array) -> Array:
    from sklearn.ensemble import RandomForestRegressor

    if values.shape[1] <= MOST_FACTORS:
        return np.arange(values.shape[1])
    forest = RandomForestRegressor(30, max_features=0.2, max_depth=5, max_samples=min(len(y), 2000), random_state=0)
    return np.sort(np.argsort(-forest.fit(values, y).feature_importances_, kind="stable")[:MOST_FACTORS])


def _inputs(design: Design, factors: Array, values: Array) -> Array:
    """From 0 to 1. A few unordered levels get an input each."""
    inputs = []
    for j, column in zip(factors, values.T, strict=True):
        factor = design.factors[j]
        levels = factor.values[:-1] if np.isnan(factor.values[-1]) else factor.values
        if len(levels) < len(factor):
            inputs.append(np.isnan(column))
        if not factor.feature.numeric and 2 < len(levels) <= MOST_LEVELS:
            inputs += [column == level for level in levels]
        else:
            inputs.append(np.nan_to_num(_spread_evenly(column, levels), nan=0.5))
    return np.column_stack(inputs).astype(float)


def _spread_evenly(column: Array, levels: Array) -> Array:
    """On the logarithm, if the levels lie more evenly there."""

    def unevenness(scaled: Array) -> float:
        return float(np.abs((scaled - scaled[0]) / np.ptp(scaled) - np.linspace(0, 1, len(scaled))).max())

    if len(levels) < 2:
        return np.zeros(len(column))
    levels = levels[np.linspace(0, len(levels) - 1, min(len(levels), 50)).astype(int)]
    if levels[0] > 0 and 2 * unevenness(np.log(levels)) < unevenness(levels):
        column, levels = np.log(np.maximum(column, levels[0] / 2)), np.log(levels)
    return (column - levels[0]) / np.ptp(levels)


def _gaussian_process(inputs: Array, y: Array) -> Any:
    from scipy.optimize import minimize
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    def tune(objective: Callable[..., Any], start: Array, bounds: Array) -> tuple[Array, float]:
        best = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, tol=1e-4, options={"maxfun": 40})
        return best.x, best.fun

    width = inputs.shape[1]
    signal = ConstantKernel(1, (1e-2, 1e4)) * RBF(np.full(width, 0.25 * np.sqrt(width)), (0.02, 1e3))
    kernel = signal + WhiteKernel(0.05, (1e-6, 2))
    with warnings.catch_warnings():  # an inert factor's length runs to its bound, as it should
        warnings.simplefilter("ignore", ConvergenceWarning)
        tuned = GaussianProcessRegressor(kernel, optimizer=tune).fit(inputs[:TUNING_RUNS], y[:TUNING_RUNS])
    return GaussianProcessRegressor(tuned.kernel_, optimizer=None).fit(inputs[:PROCESS_RUNS], y[:PROCESS_RUNS])


def _boosting(inputs: Array, y: Array) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    leaves = int(np.clip(len(y) // 60, 4, 31))
    return HistGradientBoostingRegressor(max_leaf_nodes=leaves, min_samples_leaf=5, random_state=0).fit(inputs, y)


def _forest(inputs: Array, y: Array) -> Any:
    from sklearn.ensemble import RandomForestRegressor

    most = min(len(y), 2000)
    return RandomForestRegressor(40, min_samples_leaf=2, max_features=0.7, max_samples=most, random_state=0).fit(
        inputs, y
    )
