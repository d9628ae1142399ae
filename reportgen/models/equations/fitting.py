"""The kinds regression and additive, fitted on one fold."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.engine.encoding import Encoding
from reportgen.engine.linear import LinearModel, linear_model
from reportgen.engine.model import Scale
from reportgen.errors import InputError
from reportgen.models.equations.inputs import LEAST_MISSING, inputs_of
from reportgen.models.equations.response import Response
from reportgen.models.fit import Fold
from reportgen.models.hazards import RiskAtHorizon, step_ends
from reportgen.models.wording import hazards_described
from reportgen.results.equation import Link
from reportgen.stats.arrays import Array, evenly_spaced
from reportgen.stats.penalised import WEAK, ridge, smoothed
from reportgen.stats.regression import Separated, independent_terms, newton
from reportgen.study.models import ModelSpec

KINDS = ("regression", "additive")
MOST_TERMS = 500
SAMPLE_ROWS = 20_000
SCALES: dict[Link, Scale] = {"identity": "outcome", "log": "log_outcome", "logit": "log_odds", "cloglog": "log_hazard"}
NAMES = {"identity": "Linear", "log": "Poisson", "logit": "Logistic", "cloglog": "Cox"}


@dataclass(frozen=True)
class Problem:
    """A response with its design, which can be solved again for a resample."""

    response: Response
    encoding: Encoding
    design: Array
    """A row of ones, and then a row for each input of the encoding."""
    group: Array | None
    """For an additive model: the inputs that share a penalty."""

    @classmethod
    def of(cls, data: Dataset, response: Response, columns: Array, smooth: bool) -> Problem:
        inputs = inputs_of(data, response.rows, columns, smooth)
        encoding, design = inputs.encoding, np.ones((len(inputs.group) + 1, len(response.rows)))
        if inputs.group:
            design[1:] = encoding.dense(data.rows(response.rows)).T
        if smooth:
            return cls(response, encoding, design, np.array(inputs.group, dtype=np.intp))
        kept = np.array(independent_terms(design, response.weights))
        return cls(response, encoding.take(kept[1:] - 1), design[kept], None)

    def drawn(self, times: Array) -> Problem:
        response, kept = self.response.drawn(times)
        return replace(self, response=response, design=self.design.take(kept, axis=1))

    def solve(self, start: Array | None = None) -> tuple[Array, bool]:
        """The coefficients, and whether they are the plain maximum of the likelihood."""
        response, terms = self.response, len(self.design)
        if terms == 1 or not response.varies:
            return response.start(terms), False
        centre, spread = 0.0, 1.0
        if response.link == "identity":  # penalties and tolerances then suit any unit
            centre, spread = response.mean, float(response.y.std())
            response, start = replace(response, y=(response.y - centre) / spread), None
        coef, plain = self._maximum(response, response.start(terms) if start is None else start)
        return coef * spread + centre * (np.arange(terms) == 0), plain

    def _maximum(self, response: Response, start: Array) -> tuple[Array, bool]:
        slopes = response.slopes(self.design)
        if self.group is not None:
            return smoothed(slopes, self.group, start, lambda coef: response.dispersion(coef @ self.design)), False
        if len(start) < len(response.y):
            with suppress(Separated):
                return newton(slopes, start).coef, True
        return ridge(slopes, WEAK * (np.arange(len(start)) > 0), start).coef, False


@dataclass(frozen=True)
class Solved:
    problem: Problem
    coef: Array
    plain: bool
    model: LinearModel

    @property
    def scores(self) -> Array:
        return self.coef @ self.problem.design


def solved(data: Dataset, kind: str, rows: Array, columns: Array, competing: bool = False) -> Solved:
    """A model of hazards is yet to be given its baseline."""
    response = Response.of(data.outcome, data.weights, rows, competing)
    problem = Problem.of(data, response, columns, smooth=kind == "additive")
    coef, plain = problem.solve()
    sample = data.spaced_rows(SAMPLE_ROWS)
    return Solved(
        problem, coef, plain, linear_model(SCALES[response.link], problem.encoding, coef[1:], coef[0], sample)
    )


def equation_fold(data: Dataset, spec: ModelSpec, train: Array, test: Array, columns: Array) -> Fold:
    own, outcome = solved(data, str(spec.kind), train, columns), data.outcome
    model, response, rows, combined = own.model, own.problem.response, data.rows(test), None
    settings = _described(str(spec.kind), own)
    if model.scale == "log_hazard":
        assert outcome.time is not None and outcome.horizon is not None
        competes = outcome.competing is not None and bool(outcome.competing[train].any())
        ends = step_ends(outcome.time[train], outcome.ended[train], outcome.horizon)
        risk = RiskAtHorizon(response.baseline(own.scores, ends))
        if competes:
            rival = solved(data, str(spec.kind), train, columns, competing=True)
            both = replace(risk, competing=rival.problem.response.baseline(rival.scores, ends))
            combined = both(model.predict(rows, additive=True), rival.model.predict(rows, additive=True))
            risk = replace(risk, competing=rival.problem.response.baseline(np.zeros(len(train)), ends))
        model, settings = replace(model, risk=risk), settings + hazards_described(competes)
    native = "coefficient", model.spread(data.rows(train[evenly_spaced(len(train), SAMPLE_ROWS)]))
    return Fold(train, test, model, model.predict(rows), native, settings, combined)


def _described(kind: str, fit: Solved) -> str:
    name = NAMES[fit.problem.response.link]
    if kind == "additive":
        what = (
            f"{name} regression with a curve for each number: a spline that is straight between knots at its "
            "quantiles, and level beyond the outer ones. Each curve's bends have a penalty, and the lines and levels "
            "share another, all chosen by restricted maximum likelihood within the training rows."
        )
    else:
        what = (
            f"{name} regression with no penalty, and numbers as they are. Where the likelihood has no maximum, as "
            "when a level has no events, a weak ridge penalty keeps the coefficients finite."
        )
    return (
        f"{what} Being missing has a coefficient of its own where {LEAST_MISSING} training rows are; otherwise a "
        "missing value counts as the median, or the reference level."
    )


def check_equation(spec: ModelSpec, data: Dataset) -> None:
    if spec.params:
        raise InputError(f'Model "{spec.name}": the kind {spec.kind} has no parameters to set. Remove params.')
    features = [data.features[data.position[name]] for name in spec.features or data.position if name in data.position]
    if (terms := sum(max(len(feature.levels) - 1, 1) for feature in features)) > MOST_TERMS:
        raise InputError(
            f'Model "{spec.name}" would have {terms:,} terms, and the kind {spec.kind} takes at most {MOST_TERMS}. '
            'List fewer in its features, or use kind = "lasso".'
        )
