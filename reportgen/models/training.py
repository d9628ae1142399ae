"""Fitting one model kind on one fold."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset
from reportgen.engine.base import BaseModel, blocks, dense_columns
from reportgen.engine.estimators import Native, Prediction, fastest_model, has_fast_form
from reportgen.engine.linear import LinearModel
from reportgen.engine.model import Model
from reportgen.engine.trees import load_kernels
from reportgen.errors import InputError
from reportgen.models import inputs
from reportgen.models.candidates import MOST_COMPARED_ROWS, Candidate, linear_or_boosted, prepare
from reportgen.models.equations import fitting
from reportgen.models.fit import Fold
from reportgen.models.folds import Units, cross_validate
from reportgen.models.hazards import FollowUp, RiskAtHorizon, step_ends
from reportgen.models.kinds import MODEL_KINDS, Learner, Task
from reportgen.models.params import TRAINING_ROWS, try_params
from reportgen.models.tuning import Tuned, calibration, inner_splits, tune, untuned, with_params
from reportgen.models.wording import GENERAL_PATH, described, hazards_described
from reportgen.outcomes.outcome import Outcome
from reportgen.outcomes.scoring import Loss, Target
from reportgen.stats.arrays import Array, evenly_spaced
from reportgen.stats.seeds import stream
from reportgen.study.models import ModelSpec

SURROGATE_ROWS = 40_000
DENSE_CELLS = 12_000_000
"""The most cells that sparse features are spread into, for the kinds that need dense rows."""
CHECKED_ROWS = 300
PILOT_ROWS = 5000


def fit_fold(
    data: Dataset, spec: ModelSpec, train: Array, test: Array, seed: int, columns: Array | None = None
) -> Fold:
    """Fit on `train` and predict `test`. With `columns`, the model reads only those features of its rows."""
    _ignore_convergence_warnings()
    offered = offered_features(data, spec)
    offered = offered if columns is None else np.intersect1d(offered, columns).astype(np.intp)
    if spec.kind in fitting.KINDS:
        return fitting.equation_fold(data, spec, train, test, offered)
    # A caller's limit misses scikit-learn's OpenMP if it came before the import. This one is per thread.
    with threadpool_limits(1, user_api="openmp"):
        fitter = Fitter(data, spec, train, test, seed, offered)
        return fitter.hazards_fold() if learns_hazards(spec, data.outcome) else fitter.fold()


def offered_features(data: Dataset, spec: ModelSpec) -> Array:
    """The positions of the features that the model may read, in rising order."""
    return np.unique([data.position[name] for name in spec.features or data.position])


def learns_hazards(spec: ModelSpec, outcome: Outcome) -> bool:
    return outcome.kind.scoring.hazards and MODEL_KINDS[str(spec.kind)].poisson


class Fitter:
    """One fold's steps. They draw from one random stream, so their order is part of the result."""

    def __init__(self, data: Dataset, spec: ModelSpec, train: Array, test: Array, seed: int, offered: Array) -> None:
        self.compares = spec.kind == "auto"
        spec = spec.model_copy(update={"kind": "gradient_boosting"}) if self.compares else spec
        self.data, self.spec, self.train, self.test, self.offered = data, spec, train, test, offered
        self.learner = MODEL_KINDS[str(spec.kind)]
        self.rng = stream(seed, "fit", data.outcome.name, spec.kind)
        self.random_state = int(self.rng.integers(2**31))
        units, most = Units.of(data), self.learner.most_rows
        most = spec.params.get(TRAINING_ROWS, most if data.cell is None else min(most, SURROGATE_ROWS))
        self.seen = _sample(train, units.strata, most, self.rng)
        self.units, self.outcome = units[self.seen], data.outcome.take(self.seen)
        self.weights = None if data.weights is None else data.weights[self.seen] / data.weights[self.seen].mean()
        self.room = _most_features(self.learner, data, len(self.seen))

    def fold(self) -> Fold:
        scoring = self.outcome.kind.scoring
        target = scoring.target(self.outcome, self.weights)
        if target.weights is not None:
            target = Target(target.y, target.weights / target.weights.mean())
        model, native, settings = self._fit(target, scoring.loss, self.units)
        if scoring.hazards:
            settings += " It learns who has the event by the horizon, with weights that allow for censoring."
        return Fold(self.train, self.test, model, predict_rows(model, self.data, self.test), native, settings)

    def hazards_fold(self) -> Fold:
        data, outcome = self.data, self.outcome
        assert outcome.time is not None and outcome.horizon is not None
        weights = np.ones(len(self.seen)) if self.weights is None else self.weights
        own = FollowUp(outcome.time, outcome.values, weights)
        competing = np.zeros(len(weights), dtype=bool) if outcome.competing is None else outcome.competing
        ends = step_ends(outcome.time, outcome.ended, outcome.horizon)
        model, native, settings = self._fit(own.target(), "poisson_deviance", self.units, own)
        risk = RiskAtHorizon(own.increments(ends, predict_rows(model, data, self.seen, additive=True)))
        log_hazards, combined = predict_rows(model, data, self.test, additive=True), None
        if competing.any():
            other = FollowUp(outcome.time, competing.astype(float), weights)
            risk = replace(risk, competing=other.increments(ends))
            units = replace(self.units, strata=competing.astype(np.intp))
            rival, _, _ = self._fit(other.target(), "poisson_deviance", units, other)
            both = replace(risk, competing=other.increments(ends, predict_rows(rival, data, self.seen, additive=True)))
            combined = both(log_hazards, predict_rows(rival, data, self.test, additive=True))
        settings += hazards_described(competing=combined is not None)
        model = replace(model, scale="log_hazard", risk=risk)
        return Fold(self.train, self.test, model, risk(log_hazards), native, settings, combined)

    def _fit(
        self, target: Target, loss: Loss, units: Units, follow_up: FollowUp | None = None
    ) -> tuple[BaseModel, Native | None, str]:
        # Rows that chose the features would flatter every flexible model, so those that tune have no part in that.
        screened = len(self.offered) > self.room
        splits, read = inner_splits(units, screened, self.rng), self.offered
        if screened:
            choosing = splits[0][0] if splits else slice(None)
            rows = self.data.rows(self.seen[choosing])
            read = inputs.strongest(self.data.features, rows, target.signal[choosing], read, self.room)
        prepared = partial(prepare, self.data, self.seen, read, loss, splits, self.rng, self.random_state)
        candidate = prepared(self.spec, target)
        if follow_up is not None and (pilot := self._pilot(candidate, units)) is not None:
            target = follow_up.settled_target(pilot)
            candidate = replace(candidate, training=replace(candidate.training, target=target))
        tuned = tune(candidate.recipe, candidate.training)
        if self.compares and units.rows <= MOST_COMPARED_ROWS:
            line = prepared(self.spec.model_copy(update={"kind": "linear"}), target)
            candidate, tuned = linear_or_boosted(line, candidate, tuned)
        model, native, settings = self._finished(candidate, tuned)
        if len(self.seen) < len(self.train):
            settings += f" Each fold trains on a random sample of about {round(len(self.seen), -1):,} rows."
        if screened:
            settings += f" It reads the {len(read):,} features most associated with the outcome in its training rows."
        return model, native, settings

    def _pilot(self, candidate: Candidate, units: Units) -> Array | None:
        """Each training row's log hazard, by a quick model of the other half of the rows."""
        halves = cross_validate(units, 2, self.rng)
        if not halves:
            return None
        training = replace(
            candidate.training, splits=[(_sample(a, units.strata, PILOT_ROWS, self.rng), b) for a, b in halves]
        )
        recipe = untuned(candidate.recipe)
        if recipe.rounds:
            recipe = with_params(recipe, learning_rate=0.3, **{recipe.rounds: 12})
        log_hazards = np.empty(units.rows)
        log_hazards[training.tested] = np.log(training.held_out(recipe))
        return log_hazards

    def _finished(self, candidate: Candidate, tuned: Tuned) -> tuple[BaseModel, Native | None, str]:
        data, read, encoding, training = self.data, candidate.read, candidate.encoding, candidate.training
        estimator = training.fit(tuned.recipe) if tuned.final is None else tuned.final
        prior = 0 if training.loss == "mse" else tuned.recipe.prior_weight
        slope = candidate.spread * (1 - prior)
        offset = candidate.centre + candidate.spread * prior * training.target.mean
        logarithm = training.loss == "poisson_deviance" and candidate.learner.poisson
        correction = calibration(tuned.recipe, training)
        prediction = Prediction(estimator, encoding.dense, training.event, slope, offset, correction, logarithm)

        checked = data.rows(
            np.concatenate([rows[evenly_spaced(len(rows), CHECKED_ROWS)] for rows in (self.seen, self.test)])
        )
        parts = blocks(checked.shape[0], len(read))
        expected = np.concatenate([prediction(dense_columns(checked[part], read)) for part in parts])
        model, native = fastest_model(prediction, read, encoding.reading(read[encoding.source]), checked, expected)
        if isinstance(model, LinearModel):
            summary_rows = min(inputs.SUMMARY_ROWS, DENSE_CELLS * len(data) // max(data.values.size, 1) + 1)
            native = "coefficient", model.spread(data.rows(self.seen[evenly_spaced(len(self.seen), summary_rows)]))
        weighted = training.target.weights is not None
        settings = described(candidate.learner, tuned.recipe, prediction, bool(encoding.tables), weighted)
        if not model.exact_shap and has_fast_form(estimator, training.event):
            settings += f" {GENERAL_PATH}"
        return model, native, settings


def preload(spec: ModelSpec) -> None:
    """Import the kind's library, and for trees the compiled kernels."""
    if spec.kind in fitting.KINDS:
        return
    learner = MODEL_KINDS[str(spec.kind)]
    learner.recipe(Task("log_loss", rows=100, inputs=1)).build()
    if learner.inputs != "standardized":
        load_kernels()
    if spec.kind == "auto":
        preload(ModelSpec(kind="linear"))


def predict_rows(model: Model, data: Dataset, rows: Array, additive: bool = False) -> Array:
    """Predictions for these rows of the data, without a copy of them all."""
    parts = blocks(len(rows), data.values.size // len(data))
    return np.concatenate([np.empty(0), *(model.predict(data.rows(rows[part]), additive) for part in parts)])


def check_spec(spec: ModelSpec, data: Dataset) -> None:
    """Refuse a missing extra, an unknown parameter or an invalid value."""
    if spec.kind is None:
        return
    if spec.kind in fitting.KINDS:
        fitting.check_equation(spec, data)
        return
    learner = MODEL_KINDS[spec.kind]
    if learner.extra and find_spec(learner.extra) is None:
        raise InputError(
            f'Model "{spec.name}" needs {learner.title}, which is not installed. '
            f'Run: pip install "reportgen[{learner.extra}]"'
        )
    for outcome in data.outcomes if spec.params else ():
        if spec.outcome in (None, outcome.name):
            _ignore_convergence_warnings()
            loss = "poisson_deviance" if learns_hazards(spec, outcome) else outcome.kind.scoring.loss
            try_params(spec, loss, outcome.values[~np.isnan(outcome.values)], len(data.features))


def _sample(train: Array, strata: Array | None, most: int, rng: np.random.Generator) -> Array:
    """At most about `most` of the training rows, with each stratum in its own proportion."""
    if len(train) <= most:
        return train
    groups = [train] if strata is None else [train[strata[train] == each] for each in np.unique(strata[train])]
    parts = [rng.choice(rows, max(round(most * len(rows) / len(train)), 1), replace=False) for rows in groups]
    return np.sort(np.concatenate(parts))


def _most_features(learner: Learner, data: Dataset, rows: int) -> int:
    """The most features that the model reads."""
    if learner.most_features is None:
        return len(data.features)
    if isinstance(data.values, np.ndarray):
        return learner.most_features
    return min(learner.most_features, max(DENSE_CELLS // rows, 100))


def _ignore_convergence_warnings() -> None:
    """Held-out rows judge each fit. `catch_warnings` would not be safe in threads."""
    from sklearn.exceptions import ConvergenceWarning

    warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.")
