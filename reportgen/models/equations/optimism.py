"""Harrell's bootstrap: how much better a model does on the rows that it was fitted to than on others like them.

Harrell FE, Lee KL, Mark DB (1996). Multivariable prognostic models. Statistics in Medicine 15, 361-387.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.models.equations.fitting import KINDS, solved
from reportgen.models.equations.response import Response
from reportgen.models.training import fit_fold, predict_rows
from reportgen.stats.arrays import Array
from reportgen.stats.regression import Separated, newton
from reportgen.stats.seeds import stream
from reportgen.study.models import ModelSpec

Refit = Callable[[Array], Array]
"""From how often each of the response's rows is drawn, to the refitted model's score for each."""


def corrected(
    data: Dataset, spec: ModelSpec, rows: Array, columns: Array, resamples: int, seed: int
) -> tuple[float, float]:
    """The main score and the calibration slope of the model fitted on `rows`, less their optimism."""
    response = Response.of(data.outcome, data.weights, rows)
    unit = np.unique(response.rows if data.clusters is None else data.clusters[response.rows], return_inverse=True)[1]
    refit = _refit(data, spec, response, rows, columns, unit, seed)
    rng, units, optimism = stream(seed, "bootstrap"), unit.max() + 1, []
    for _ in range(resamples):
        times = np.bincount(rng.integers(units, size=units), minlength=units)[unit]
        drawn, kept = response.drawn(times)
        if drawn.varies:
            scores = refit(times)
            # At the maximum of the likelihood, the slope in the rows that were fitted is 1.
            own_slope = 1.0 if spec.kind == "regression" else slope(drawn, scores[kept])
            gap = drawn.quality(scores[kept]) - response.quality(scores)
            optimism.append((gap, own_slope - slope(response, scores)))
    scores = refit(np.ones(len(rows), dtype=np.intp))
    usual = np.ma.masked_invalid(np.reshape(optimism, (-1, 2))).mean(axis=0).filled(np.nan)
    return response.quality(scores) - usual[0], slope(response, scores) - usual[1]


def _refit(
    data: Dataset, spec: ModelSpec, response: Response, rows: Array, columns: Array, unit: Array, seed: int
) -> Refit:
    if spec.kind in KINDS:  # a resample is a set of weights, and its fit starts from the full one
        full = solved(data, str(spec.kind), rows, columns)
        return lambda times: full.problem.drawn(times).solve(full.coef)[0] @ full.problem.design

    def tuned_again(times: Array) -> Array:
        # As one cluster, a row's copies cannot fall on both sides of the splits that choose the penalty.
        resample = replace(data.take(np.repeat(response.rows, times)), cluster=np.repeat(unit, times))
        everyone = np.arange(len(resample))
        model = fit_fold(resample, spec, everyone, everyone[:0], seed, columns).model
        return predict_rows(model, data, response.rows, additive=True)

    return tuned_again


def slope(response: Response, scores: Array) -> float:
    """The coefficient of the scores, in a regression on them alone. NaN where it has none."""
    centre, spread = scores.mean(), scores.std()
    if not spread > 1e-9 * abs(centre):
        return np.nan
    design = np.array([np.ones(len(scores)), (scores - centre) / spread])
    if response.link == "identity":
        return float(np.polyfit(design[1], response.y, 1, w=np.sqrt(response.weights))[0] / spread)
    try:
        return float(newton(response.slopes(design), np.array([centre, spread])).coef[1] / spread)
    except Separated:
        return np.nan
