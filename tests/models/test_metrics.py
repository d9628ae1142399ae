import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from reportgen.stats.metrics import auc_per_row, auc_placements, mean_interval, row_loss


def auc(y, predictions):
    return auc_per_row(y, predictions).mean(axis=0)


def drawn(seed, rows=60):
    rng = np.random.default_rng(seed)
    return np.r_[0, 1, rng.integers(0, 2, rows - 2)].astype(float), rng.uniform(0.05, 0.95, (rows, 3)).round(1)


@given(st.integers(0, 2**32))
def test_metrics_equal_scikit_learns_with_ties(seed):
    y, predictions = drawn(seed)
    peers = {"log_loss": metrics.log_loss, "brier": metrics.brier_score_loss, "mae": metrics.mean_absolute_error}
    for name, peer in peers.items():
        np.testing.assert_allclose(row_loss(name, y, predictions).mean(axis=0), [peer(y, p) for p in predictions.T])
    np.testing.assert_allclose(auc(y, predictions), [metrics.roc_auc_score(y, p) for p in predictions.T])
    assert auc(y, predictions[:, 0]) == pytest.approx(auc(y, predictions)[0])


def test_placements_give_delongs_variance():
    y, predictions = drawn(0, 500)
    p = predictions[:, 0]
    wins = (np.sign(p[y == 1, None] - p[y == 0]) + 1) / 2
    np.testing.assert_allclose(auc_placements(y, p)[y == 1], wins.mean(axis=1))
    np.testing.assert_allclose(auc_placements(y, p)[y == 0], wins.mean(axis=0))
    error = np.sqrt(wins.mean(axis=1).var(ddof=1) / len(wins) + wins.mean(axis=0).var(ddof=1) / wins.shape[1])
    estimate, _, high = mean_interval(auc_per_row(y, p))
    assert (estimate, high - estimate) == pytest.approx((wins.mean(), 1.96 * error), rel=0.01)


def test_one_class_has_no_auc():
    assert np.isnan(auc(np.zeros(3), np.arange(3.0)))


def test_intervals_equal_students_and_statsmodels_clustered_one():
    rng = np.random.default_rng(0)
    clusters = rng.integers(0, 30, 200) * 7
    values = rng.normal(size=200) + clusters % 3
    assert mean_interval(values, None)[1:] == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    fit = sm.OLS(values, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True)
    assert mean_interval(values, clusters)[1:] == pytest.approx(fit.conf_int()[0])
