"""Cumulative risks and the test of proportional hazards, against statsmodels and known truths."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff

from reportgen.outcomes.curve import spline
from reportgen.outcomes.outcome import Outcome, Sample
from reportgen.outcomes.survival import KIND, default_horizon
from reportgen.outcomes.tally import each_row, tally
from reportgen.results.times import duration_text, time_steps
from reportgen.stats.survival import log_rank
from tests.outcomes.samples import outcome


def competing(rng, n):
    """Each cause has a hazard of 1/100, so the risk by t is (1 - exp(-t / 50)) / 2."""
    times = np.array([rng.exponential(100, n), rng.exponential(100, n), rng.uniform(20, 200, n)])
    cause = times.argmin(axis=0)
    return Outcome("y", KIND, (cause == 0) * 1.0, time=np.ceil(times.min(axis=0)), competing=cause == 1, horizon=60.0)


@settings(max_examples=20, deadline=None)
@given(seed=st.integers(0, 999), coarse=st.sampled_from([1, 25]))
def test_the_risk_and_its_error_are_kaplan_meiers_and_greenwoods(seed, coarse):
    rng = np.random.default_rng(seed)
    y = outcome("survival", np.zeros(80), rng)
    y = replace(y, time=y.time // coarse * coarse)
    theirs = SurvfuncRight(y.time, y.values)
    alive = theirs.surv_prob > 0
    times, rows = theirs.surv_times[alive].tolist(), each_row(Sample(y))
    for sums in (KIND.sums_at(rows, times), [KIND.sums_at(rows, [time])[0] for time in times]):
        assert [each.mean for each in sums] == pytest.approx(1 - theirs.surv_prob[alive])
        errors = [np.sqrt(each.mean * (1 - each.mean) / each.effective) for each in sums]
        assert errors == pytest.approx(theirs.surv_prob_se[alive])
    group = rng.integers(0, 3, 80)
    order = y.time.argsort()
    ours = log_rank(y.time[order], y.values[order] > 0, group[order])
    assert ours == pytest.approx((survdiff(y.time, y.values, group)[0], 2))


def test_with_competing_events_the_risk_is_aalen_johansens_and_its_interval_covers():
    rng, truth, covered = np.random.default_rng(0), (1 - np.exp(-60 / 50)) / 2, []
    y = competing(rng, 200)
    theirs = CumIncidenceRight(y.time, (y.values + 2 * y.competing).astype(int))
    assert [each.mean for each in KIND.sums_at(each_row(Sample(y)), theirs.times)] == pytest.approx(theirs.cinc[0])
    for _ in range(400):
        ((low, high),) = KIND.intervals([each_row(Sample(competing(rng, 150))).sums()])
        covered.append(low < truth < high)
    assert 0.925 <= np.mean(covered) <= 0.975


def test_no_risk_is_given_beyond_a_groups_follow_up():
    y = Outcome("y", KIND, np.array([1.0, 0, 0]), time=np.array([5.0, 10, 20]), horizon=30.0)
    assert np.isnan(each_row(Sample(y)).sums().mean)
    assert each_row(Sample(replace(y, values=np.ones(3)))).sums().mean == 1


def test_the_smooth_curve_is_right_where_follow_up_shortens_along_the_feature():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 20_000)
    event, leaving = rng.exponential(100 / np.exp(0.6 * x)), rng.exponential(150 / np.exp(x))
    y = Outcome("y", KIND, (event < leaving) * 1.0, time=np.minimum(event, leaving), horizon=100.0)
    at, risk, low, high = spline(tally(Sample(y), x), (5, 5), 9, (-0.9, 0.9)).T
    assert (abs(risk - (1 - np.exp(-np.exp(0.6 * at)))) < 0.75 * (high - low)).all()
    assert (high - low < 0.07).all()


@pytest.mark.parametrize("clustered", [False, True])
def test_the_test_of_proportional_hazards_holds_its_size_and_sees_an_effect_fade(clustered):
    rng, copies = np.random.default_rng(0), np.arange(200).repeat(1 + 2 * clustered)

    def drift(y, x):
        rows = each_row(Sample(y.take(copies), cluster=copies if clustered else None))
        design = np.array([np.ones(200), x])[:, copies]
        return KIND.drift(design, rows, KIND.regress(design, rows), [1])

    x = np.arange(200) % 2.0
    assert np.mean([drift(outcome("survival", 0.7 * x, rng), x).p_value < 0.05 for _ in range(200)]) <= 0.085
    fading = drift(Outcome("y", KIND, np.ones(200), time=rng.weibull(1.6 - x), horizon=1.0), x)
    assert fading.p_value < 0.001
    assert fading.slopes[0] < 0


@pytest.mark.parametrize(
    ("longest", "unit", "horizon", "text"),
    [(900, "day", 365, "1 year"), (50, "day", 30, "30 days"), (100, "month", 60, "5 years"), (9, "", 5, "time 5")],
)
def test_the_default_horizon_is_a_round_time_that_a_quarter_reach(longest, unit, horizon, text):
    assert default_horizon(np.linspace(0, longest, 200), 1, unit) == horizon
    assert duration_text(horizon, unit and f"{unit}s") == text


@given(longest=st.floats(1e-3, 1e9), unit=st.sampled_from(["", "hour", "day", "week", "month", "year"]))
def test_any_follow_up_gets_a_grid_with_a_few_labels_on_it(longest, unit):
    step, label = time_steps(longest, unit, 60)
    assert 2 <= longest / label < 7
    assert longest / step <= 60
    assert label / step == pytest.approx(round(label / step))
