"""Models of times, counts and scales, on synthetic cohorts whose true risks are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import d2_tweedie_score

from reportgen.models.fit import Fit
from reportgen.models.kinds import MODEL_KINDS
from reportgen.models.training import fit_fold
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.censored_scores import censoring_weights, concordance_per_row
from reportgen.stats.metrics import mean_interval
from reportgen.stats.survival import CumulativeRisk
from reportgen.study.models import ModelSpec
from tests.synthetic import dataset, run

SAMPLED = {"knn", "neural_network"}


def with_outcome(x, kind, values, **more):
    data = dataset(dict(zip(["treated", "age", "frailty", "noise"], x.T, strict=True)), values)
    return replace(data, outcomes=(Outcome("y", kind_named(kind), values * 1.0, **more),))


def features(rng, rows):
    return np.column_stack([rng.random(rows) < 0.5, rng.normal(size=(rows, 3))])


@cache
def followed(competing=False, rows=3000, seed=0):
    """The data, and each row's true risk by time 1. Frailty raises only the hazard of the competing event."""
    rng = np.random.default_rng(seed)
    x = features(rng, rows)
    own, other = 0.15 * np.exp(1.5 * x[:, 0] + 0.6 * x[:, 1]), 0.7 * np.exp(x[:, 2]) if competing else 1e-9
    times = np.array([rng.exponential(1 / own), rng.exponential(1 / other, rows), rng.uniform(0, 3, rows)])
    cause = times.argmin(axis=0)
    more = {"time": times.min(axis=0), "horizon": 1.0, "competing": cause == 1 if competing else None}
    return with_outcome(x, "survival", cause == 0, **more), own / (own + other) * -np.expm1(-own - other)


def one_fold(data, kind):
    spec, (train, test) = ModelSpec(kind=kind), np.split(np.arange(len(data)), [2 * len(data) // 3])
    return Fit(spec, (fit_fold(data, spec, train, test, 0),), held_out=True)


def scores(data, fit):
    return run("performance", data, fit)["performance"].set_index("metric")["estimate"]


@given(st.integers(0, 10_000), st.integers(3, 40))
def test_concordance_equals_counting_every_pair(seed, rows):
    rng = np.random.default_rng(seed)
    time, risk, weights = rng.integers(1, 9, (3, rows)).astype(float)
    event = rng.random(rows) < 0.6
    first = event[:, None] & ((time[:, None] < time) | (time[:, None] == time) & ~event)
    pairs = first * np.outer(weights, weights)
    expected = (pairs * (np.sign(risk[:, None] - risk) + 1) / 2).sum() / pairs.sum() if pairs.any() else np.nan
    assert concordance_per_row(time, event, risk, weights).mean() == pytest.approx(expected, nan_ok=True)


def test_the_interval_of_c_covers_at_its_stated_rate():
    def interval(rows, seed):
        data, risk = followed.__wrapped__(rows=rows, seed=seed)
        return mean_interval(concordance_per_row(data.outcome.time, data.outcome.values == 1, risk))

    truth = interval(50_000, 999)[0]
    assert 0.91 < np.mean([low < truth < high for _, low, high in (interval(250, seed) for seed in range(200))]) < 0.99


@given(st.integers(0, 10_000))
def test_events_weighted_for_censoring_give_aalen_and_johansens_risk(seed):
    rng = np.random.default_rng(seed)
    time, cause, weights = np.append(rng.integers(0, 9, 39), 9), rng.integers(0, 3, 40), rng.uniform(1, 3, 40)
    order = np.lexsort((cause == 0, time))
    curve = CumulativeRisk(time[order], cause[order] == 1, cause[order] == 2, weights[order])
    risk = curve.risk[curve.passed(5)]
    allowed = censoring_weights(time, cause > 0, 5, weights)
    assert np.average((cause == 1) & (time <= 5), weights=allowed) == pytest.approx(risk)


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_every_kind_predicts_calibrated_risks_and_ranks_the_planted_effects_first(kind):
    data, truth = followed()
    fit = one_fold(data, kind)
    true = truth[fit.tested]
    assert fit.scored.mean() == pytest.approx(true.mean(), abs=0.03)
    assert np.polyfit(fit.scored, true, 1)[0] == pytest.approx(1, abs=0.2)
    assert fit.folds[0].model.exact_shap == (kind not in SAMPLED)
    table = run("permutation", data, fit)["permutation"].query("metric == 'log_loss'").set_index("feature")
    assert table["ci_low"][["treated", "age"]].min() > table["ci_high"][["frailty", "noise"]].max()


@pytest.mark.parametrize("kind", ["gradient_boosting", "linear", "lasso", "xgboost", "lightgbm"])
def test_a_hazard_ratio_is_not_flattened(kind):
    """Nearly everyone has the event, so that one fit with the overall baseline would give about 1.15 for 1.5."""
    rng = np.random.default_rng(0)
    x = features(rng, 4500)
    time = rng.exponential(np.exp(-1.5 * x[:, 0] - 0.6 * x[:, 1]))
    data = with_outcome(x, "survival", time < 4, time=time.clip(max=4), horizon=1.0)
    model = one_fold(data, kind).folds[0].model
    treated, untreated = (model.predict(np.column_stack([x[:, :1] * 0 + each, x[:, 1:]]), True) for each in (1, 0))
    assert model.scale == "log_hazard"
    assert np.mean(treated - untreated) == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("kind", ["gradient_boosting", "linear", "random_forest"])
def test_risks_allow_for_a_competing_event(kind):
    data, truth = followed(competing=True)
    fit = one_fold(data, kind)
    true, frail = truth[fit.tested], data.column(2)[fit.tested] > 0.7
    for rows in (frail, ~frail):
        assert fit.scored[rows].mean() == pytest.approx(true[rows].mean(), abs=0.04)
    assert fit.predictions.mean() == pytest.approx(true.mean(), abs=0.03)
    assert scores(data, fit)["observed_expected"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_every_kind_predicts_a_rate_per_unit_of_person_time(kind):
    rng = np.random.default_rng(0)
    x, days = features(rng, 1500), rng.uniform(20, 700, 1500)
    rate = 0.004 * np.exp(x[:, 0] + 0.5 * x[:, 1])
    data = with_outcome(x, "count", rng.poisson(rate * days), time=days)
    fit = one_fold(data, kind)
    observed, time = (data.outcome.values / days)[fit.tested], days[fit.tested]
    own, best = (
        d2_tweedie_score(observed, each, sample_weight=time, power=1) for each in (fit.scored, rate[fit.tested])
    )
    assert scores(data, fit)["deviance_explained"] == pytest.approx(own, abs=1e-3)
    assert own > best - 0.13
    assert fit.folds[0].model.exact_shap == (kind not in SAMPLED)


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_every_kind_follows_the_weights(kind):
    """Events were sampled four times as often as the rest, which the weights undo."""
    rng = np.random.default_rng(0)
    x = features(rng, 2500)
    y = rng.logistic(size=2500) < x[:, 1] - 2
    kept = y | (rng.random(2500) < 0.25)
    data = replace(with_outcome(x[kept], "binary", y[kept]), weights=np.where(y[kept], 1.0, 4.0))
    fit = one_fold(data, kind)
    assert np.average(fit.scored, weights=data.weights[fit.tested]) == pytest.approx(y.mean(), abs=0.04)
