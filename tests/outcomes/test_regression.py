"""Every kind's regression on a design: against statsmodels, and in simulations with a known truth."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.miscmodels.ordinal_model import OrderedModel

from reportgen.outcomes import kind_named, survival
from reportgen.outcomes.curve import spline
from reportgen.outcomes.kind import ONE_CLUSTER
from reportgen.outcomes.outcome import Outcome, Sample
from reportgen.outcomes.tally import each_row, tally
from reportgen.stats.inference import critical
from reportgen.stats.regression import ENDLESS, NotEstimable
from tests.outcomes.samples import REGRESSED, outcome


def made(kind, seed=0, n=300):
    rng = np.random.default_rng(seed)
    design = np.array([np.ones(n), rng.normal(size=n), rng.random(n) < 0.4])
    return design, outcome(kind, 0.5 * design[1] - 0.4 * design[2], rng), rng


def regressed(design, y, **sampling):
    return y.kind.regress(design, each_row(Sample(y, **sampling)))


def by_statsmodels(design, y):
    """The two slopes, their errors and the log likelihood."""
    x, terms = design.T, slice(1, 3)
    if y.kind.name == "survival":
        fit, terms = sm.PHReg(y.time, x[:, 1:], y.values, ties="efron").fit(), slice(0, 2)
    elif y.kind.name == "ordinal":
        fit, terms = OrderedModel(y.values, x[:, 1:], distr="logit").fit(method="newton", disp=0), slice(0, 2)
    elif y.kind.name == "count":
        fit = sm.GLM(y.values, x, sm.families.Poisson(), exposure=y.time).fit(cov_type="HC0", tol=1e-12)
        return fit.params[terms], fit.bse[terms] * np.sqrt(len(x) / (len(x) - x.shape[1])), fit.llf
    else:
        fit = sm.Logit(y.values, x).fit(disp=0) if y.kind.name == "binary" else sm.OLS(y.values, x).fit()
    return fit.params[terms], fit.bse[terms], fit.llf


@pytest.mark.parametrize("kind", REGRESSED)
def test_coefficients_errors_and_likelihood_ratios_match_statsmodels(kind):
    design, y, _ = made(kind)
    fitted, (coef, se, likelihood) = regressed(design, y), by_statsmodels(design, y)
    assert fitted.coef[1:3] == pytest.approx(coef, rel=1e-5)
    assert np.sqrt(fitted.covariance.diagonal()[1:3]) == pytest.approx(se, rel=1e-4)
    rows = each_row(Sample(y))
    full, less = (y.kind.log_likelihood(terms, rows, regressed(terms, y)) for terms in (design, design[:2]))
    assert full - less == pytest.approx(likelihood - by_statsmodels(design[:2], y)[2], rel=1e-5)


@pytest.mark.parametrize("kind", REGRESSED)
def test_a_weight_of_two_estimates_as_two_rows_do_and_still_counts_one_person(kind):
    design, y, rng = made(kind)
    if kind == "survival":  # Efron's rule treats a copied event as a tie
        y = replace(y, time=y.time + rng.random(300))
    weights = np.where(y.values == 1, 1, rng.integers(1, 4, 300))
    copies = np.repeat(np.arange(300), weights)
    weighted = each_row(Sample(y, weights=weights / weights.mean()))
    copied = each_row(Sample(y.take(copies), copies, copies))
    ours, theirs = y.kind.regress(design, weighted), y.kind.regress(design[:, copies], copied)
    assert ours.coef == pytest.approx(theirs.coef, abs=1e-6)
    assert ours.covariance == pytest.approx(theirs.covariance, rel=0.02, abs=1e-6)
    assert weighted.sums().mean == pytest.approx(copied.sums().mean)
    assert weighted.sums().effective == pytest.approx(min(copied.sums().effective, 300), rel=0.02)
    assert weighted.sums().people == copied.sums().people == 300


@pytest.mark.parametrize("kind", REGRESSED)
def test_intervals_cover_at_their_stated_rate(kind):
    covered = []
    for seed in range(200):
        design, y, _ = made(kind, seed, 200)
        effect = regressed(design, y).effects([2])[0]
        covered.append(effect.low < -0.4 < effect.high)
    assert 0.91 <= np.mean(covered) <= 0.985


@pytest.mark.parametrize("kind", REGRESSED)
def test_with_ten_clusters_intervals_still_cover(kind):
    """The feature has no effect, but it and the outcome both differ from one hospital to the next."""
    cluster, clustered, naive = np.arange(300) % 10, [], []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=300) + 0.8 * rng.normal(size=10)[cluster]
        y = outcome(kind, 0.9 * rng.normal(size=10)[cluster], rng)
        for hits, codes in ((clustered, cluster), (naive, None)):
            effect = y.kind.number_effect(tally(Sample(y, cluster=codes), x))
            hits.append(effect.low < 0 < effect.high)
    assert np.mean(clustered) >= 0.91
    assert np.mean(naive) < 0.85


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_with_ten_clusters_a_risk_and_its_curve_still_cover(kind):
    cluster, groups, curves = np.arange(400) % 10, [], []
    rng = np.random.default_rng(0)
    truth = each_row(Sample(outcome(kind, 0.6 * rng.normal(size=100_000), rng))).sums().mean
    for _ in range(150):
        y = outcome(kind, 0.6 * rng.normal(size=10)[cluster], rng)
        rows = tally(Sample(y, cluster=cluster), rng.normal(size=400))
        ((low, high),) = y.kind.intervals([rows.sums()])
        groups.append(low < truth < high)
        if (curve := spline(rows, (3, 3), 5, (-1, 1))) is not None:
            curves.append(curve[2, 2] < truth < curve[2, 3])
    assert min(np.mean(groups), np.mean(curves)) >= 0.91
    assert len(curves) > 120


@pytest.mark.parametrize("kind", REGRESSED)
def test_a_level_that_is_one_hospital_gets_no_interval_to_be_fooled_by(kind):
    _, y, _ = made(kind)
    hospital = np.arange(300) % 10
    rows = tally(Sample(y, cluster=hospital), np.array([1, 2, 2, 2, 0, 0, 0, 0, 0, 0.0])[hospital])
    one, three = y.kind.level_effects([rows[rows.x == level] for level in range(3)], 0)
    assert one.lacking == ONE_CLUSTER
    assert three.low < three.coef < three.high


@pytest.mark.parametrize("kind", ["survival", "count", "ordinal"])
def test_a_level_without_events_has_no_ratio_and_leaves_the_others_theirs(kind):
    design, y, _ = made(kind)
    rare = np.arange(300) < 25
    y = replace(y, values=np.where(rare, y.values.min(), y.values))
    first, endless = regressed(np.vstack([design, rare]), y).effects([1, 3])
    assert endless.lacking == ENDLESS
    assert first.coef == pytest.approx(regressed(design[:, ~rare], y.take(~rare)).coef[1], rel=1e-5)


@pytest.mark.parametrize("rows", [40, 3000])
def test_a_number_that_orders_the_events_perfectly_has_no_ratio(rows):
    time = np.arange(1.0, rows + 1)
    y = Outcome("y", kind_named("survival"), np.ones(rows), time=time, horizon=10.0)
    with pytest.raises(NotEstimable, match="no finite estimate"):
        y.kind.number_effect(tally(Sample(y), -time))


@settings(max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), coarse=st.sampled_from([1, 10, 100]), unit=st.sampled_from([1e-6, 1, 1e9]))
def test_the_compiled_cox_fit_equals_the_general_one(seed, coarse, unit):
    design, y, rng = made("survival", seed)
    y = replace(y, time=y.time // coarse)
    kept = np.flatnonzero(rng.random(300) < 0.9)
    known = tally(Sample(y), np.exp(design[1, kept]) * unit, kept)
    general = y.kind.number_effect(known)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(survival, "ROWS_TO_COMPILE", 0)
        assert y.kind.number_effect(known)[:5] == pytest.approx(general[:5], rel=1e-8)


def test_rate_ratios_cover_where_a_few_rows_hold_most_of_the_person_time():
    rng, covered = np.random.default_rng(0), []
    design = np.array([np.ones(60), np.arange(60) % 3 == 0])
    for _ in range(400):
        time = rng.lognormal(1, 1.3, 60)
        y = Outcome("y", kind_named("count"), rng.poisson(time * rng.gamma(4, 1 / 4, 60)).astype(float), time=time)
        fitted = regressed(design, y)
        covered.append(abs(fitted.coef[1]) < critical(fitted.df) * np.sqrt(fitted.covariance[1, 1]))
    assert 0.92 < np.mean(covered) < 0.98
