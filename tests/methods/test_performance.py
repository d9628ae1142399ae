from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn import metrics

from reportgen.methods.model.parts.tested import variances, widening
from reportgen.models.fit import Fit
from reportgen.outcomes import kind_named, scoring
from reportgen.outcomes.outcome import Outcome
from reportgen.study.models import ModelSpec
from tests.known_models import events, known
from tests.synthetic import dataset, run


def first(rows):
    return rows[:, 0]


def binary(n, seed=0, slope=1.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(-1, 1.3, n)
    return dataset({"x": x}, events(rng, slope * x))


def scores(data, fit):
    return run("performance", data, fit)["performance"].set_index("metric")


def test_binary_metrics_equal_scikit_learn_and_statsmodels():
    data = binary(800, slope=0.7)
    table, y, x = scores(data, known(data, first)), data.outcome.values, data.column(0)
    slope = sm.Logit(y, sm.add_constant(x)).fit(disp=0, cov_type="HC0")
    expected = {
        "auc": metrics.roc_auc_score(y, x),
        "log_loss": metrics.log_loss(y, expit(x)),
        "brier": metrics.brier_score_loss(y, expit(x)),
        "calibration_slope": slope.params[1],
        "calibration_intercept": sm.Logit(y, np.ones(800), offset=x).fit(disp=0).params[0],
        "auprc": metrics.average_precision_score(y, x),
        "observed_expected": y.sum() / expit(x).sum(),
    }
    assert table["estimate"].to_dict() == pytest.approx(expected, abs=1e-7)
    assert table.loc["calibration_slope", ["ci_low", "ci_high"]].tolist() == pytest.approx(
        slope.conf_int()[1], abs=1e-3
    )
    assert table.loc["log_loss", "chance"] == pytest.approx(metrics.log_loss(y, np.full(800, y.mean())))


def test_continuous_metrics_equal_scikit_learn():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = x + rng.normal(size=500)
    data = dataset({"x": x}, y)
    tables = run("performance", data, known(data, first, folds=3))
    expected = [metrics.r2_score(y, x), metrics.mean_squared_error(y, x), metrics.mean_absolute_error(y, x)]
    assert tables["performance"]["estimate"].tolist() == pytest.approx(expected)
    bins = tables["performance_calibration"]
    assert bins["n"].tolist() == pytest.approx([50] * 10, abs=2)  # edges are rounded off people's own values
    in_order = np.split(y[np.argsort(x)], bins["n"].cumsum()[:-1].tolist())
    assert bins["estimate"].tolist() == pytest.approx([part.mean() for part in in_order])


def scored(kind, y, predictions, fold, clusters=None, weights=None, widening=1):
    outcome, target = Outcome("y", kind_named(kind), y), scoring.Target(y, weights)
    tested = scoring.Tested(outcome, target, predictions, predictions, fold, clusters, weights, widening)
    return np.array(list(outcome.kind.scoring.scores(tested).values()))


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_a_weight_counts_as_that_many_rows_in_one_cluster(kind):
    rng = np.random.default_rng(0)
    x, copies = rng.normal(size=301), rng.integers(1, 5, 301)
    y, predictions = (events(rng, x) * 1.0, expit(x)) if kind == "binary" else (x + rng.normal(size=301), x)
    rows = np.repeat(np.arange(301), copies)
    repeated = scored(kind, y[rows], predictions[rows], rows * 0, clusters=rows)
    np.testing.assert_allclose(scored(kind, y, predictions, copies * 0, weights=copies * 1.0), repeated, rtol=1e-4)


@pytest.mark.parametrize("outcome, copies", [("binary", 1), ("binary", 3), ("continuous", 1)])
def test_intervals_cover_the_truth(outcome, copies):
    def simulate(n, seed, copies):
        rng = np.random.default_rng(seed)
        x, clusters = rng.normal(-1, 1.3, n), np.repeat(np.arange(n), copies)
        if outcome == "continuous":
            return scored(outcome, x + rng.normal(size=n), x, np.zeros(n, int))
        y = events(rng, x).astype(float)
        return scored(outcome, y[clusters], expit(x)[clusters], clusters % 5, clusters if copies > 1 else None)

    truth = simulate(200_000, 999, 1)[:, 0]
    runs = np.array([simulate(400, seed, copies) for seed in range(300)])
    coverage = ((runs[:, :, 1] <= truth) & (truth <= runs[:, :, 2])).mean(axis=0)
    assert ((coverage > 0.91) & (coverage < 0.985)).all(), coverage


def test_folds_that_only_learn_their_own_base_rate_are_at_chance():
    data = binary(300, slope=0)
    fit, y = known(data, first, folds=10), data.outcome.values
    folds = tuple(replace(fold, predictions=np.full(30, y[fold.train].mean())) for fold in fit.folds)
    fit = replace(fit, folds=folds)
    assert metrics.roc_auc_score(y[fit.tested], fit.predictions) < 0.45
    table = scores(data, fit)
    assert table.loc["auc", "estimate"] == pytest.approx(0.5)
    assert np.isnan(table.loc["calibration_slope", "estimate"])
    assert "do not vary" in table.loc["calibration_slope", "note"]


def test_the_auc_interval_of_cross_validated_noise_covers_chance():
    covered, fold = [], np.repeat(np.arange(5), 40)
    for seed in range(300):
        x, y = np.random.default_rng(seed).normal(size=(200, 4)), np.arange(200) % 2.0
        data = dataset(dict(zip("abcd", x.T, strict=True)), y)
        slopes = [x[rows].T @ (y[rows] - 0.5) / 100 for rows in (np.arange(200) % 5 != k for k in range(5))]
        folds = tuple(known(data, lambda rows, b=b: rows @ b, folds=5).folds[k] for k, b in enumerate(slopes))
        fit = Fit(ModelSpec(kind="linear"), folds, True)
        wider = widening(*variances(data, fit))
        intervals = [
            scored("binary", y[fit.tested], fit.predictions, fold, widening=each)[0, :3] for each in (1, wider)
        ]
        covered.append([low < 0.5 < high for _, low, high in intervals])
    plain, widened = np.mean(covered, axis=0)
    assert plain < 0.9 < 0.92 < widened < 0.98


def test_perfect_separation_keeps_an_interval_and_has_no_slope():
    x = np.linspace(-3, 3, 40)
    data = dataset({"x": x}, x > 0)
    table = scores(data, known(data, first))
    assert table.loc["auc", ["estimate", "ci_low", "ci_high"]].tolist() == pytest.approx([1, 0.025 ** (1 / 20), 1])
    assert np.isnan(table.loc["calibration_slope", "estimate"])


def test_the_slope_of_wildly_overconfident_predictions_is_found():
    data = binary(500)
    fit = known(data, lambda rows: 9 * rows[:, 0] + 4)
    score = logit(fit.predictions.clip(1e-6, 1 - 1e-6))
    expected = sm.Logit(data.outcome.values, sm.add_constant(score)).fit(disp=0).params[1]
    assert scores(data, fit).loc["calibration_slope", "estimate"] == pytest.approx(expected)


def test_thresholds_equal_direct_counts():
    data = binary(2000)
    fit, y = known(data, first), data.outcome.values
    table = run("performance", data, fit)["performance_thresholds"]
    assert len(table) > 25
    assert table[["sensitivity", "specificity"]].iloc[[0, -1]].to_numpy().tolist() == [[1, 0], [0, 1]]
    for row in table.iloc[1:-1].itertuples():
        (tn, fp), (fn, tp) = metrics.confusion_matrix(y, fit.predictions > row.x)
        expected = tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn), (tp + fp) / 2000
        assert (row.sensitivity, row.specificity, row.ppv, row.npv, row.flagged) == pytest.approx(expected)
        assert row.net_benefit == pytest.approx((tp - fp * row.x / (1 - row.x)) / 2000)
        assert row.net_benefit_all == pytest.approx(y.mean() - (1 - y.mean()) * row.x / (1 - row.x))


@given(st.integers(60, 900), st.integers(0, 1000))
def test_no_small_count_follows_from_the_curves(n, seed):
    data = binary(n, seed)
    tables, total = run("performance", data, known(data, first, folds=2)), data.outcome.values.sum()
    cuts, bins = tables["performance_thresholds"], tables["performance_calibration"]
    below = np.r_[n * (1 - cuts["flagged"]), bins["n"].to_numpy(float).cumsum()].round()
    hits = np.r_[total * (1 - cuts["sensitivity"]), (bins["n"] * bins["estimate"]).to_numpy(float).cumsum()].round()
    for counts in (below, hits, below - hits):
        assert (np.diff(np.unique(counts)) >= 5).all()


def test_a_model_that_may_have_seen_its_rows_has_no_performance():
    data = binary(300)
    tables = run("performance", data, known(data, first, held_out=False))
    assert tables["performance"][["estimate", "ci_low", "chance"]].isna().all(axis=None)
    assert tables["performance"]["note"].str.contains("held_out").all()
    assert tables["performance_calibration"].empty and tables["performance_thresholds"].empty


def test_a_holdout_with_few_events_is_withheld():
    data = dataset({"x": np.linspace(-1, 1, 200)}, np.arange(200) % 15 == 0)
    fit = known(data, first, folds=4)
    assert scores(data, replace(fit, folds=fit.folds[:1]))[["estimate", "chance"]].isna().all(axis=None)
