import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

from reportgen.privacy.profile import Binning
from tests.synthetic import dataset, run


def curves(x, y, person=None, min_cell=1, binning=None, **feature):
    tables = run(
        "risk_curves", dataset({"x": x}, y, person, x=feature), min_cell=min_cell, binning=binning or Binning()
    )
    return tables["risk_curves"], tables["risk_curves_spline"]


@given(st.integers(0, 1000), st.integers(2, 12), st.sampled_from(["quantile", "width"]), st.sampled_from([0, 1, 6]))
def test_bins_hold_exactly_the_rows_between_their_edges(seed, bins, binning, digits):
    rng = np.random.default_rng(seed)
    x, y = rng.lognormal(size=300).round(digits), rng.random(300) < 0.4
    x[:30] = np.nan
    table, _ = curves(x, y, binning=Binning(bins, binning), range=(0.5, 6.0), cutoffs=(2.0,))
    inside = (x >= 0.5) & (x <= 6)
    shown = table[~table.unmeasured]
    assert shown.n.sum() == inside.sum() and (shown.n > 0).all()
    assert 2.0 in {*shown.x_high, *shown.x_low}
    for i, row in enumerate(shown.itertuples()):
        among = inside & ((x > row.x_low) | (i == 0)) & (x <= row.x_high)
        assert (row.n, row.events, row.x) == (among.sum(), y[among].sum(), pytest.approx(np.median(x[among])))
        assert [row.ci_low, row.ci_high] == pytest.approx(proportion_confint(row.events, row.n, method="wilson"))
        if 0 < row.events < row.n:
            shares = row.events / y[inside].sum(), (row.n - row.events) / (~y[inside]).sum()
            assert row.log_ratio == pytest.approx(np.log(shares[0] / shares[1]))
        else:
            assert np.isnan(row.log_ratio)
    assert table.iloc[-1][["level", "n", "events"]].tolist() == ["missing", 30, y[:30].sum()]


def test_quantile_bins_equal_pandas_qcut_and_means_get_t_intervals():
    x, y = np.random.default_rng(0).normal(size=(2, 503))
    table, _ = curves(x, y)
    for row, (_, part) in zip(table.itertuples(), pd.Series(y).groupby(pd.qcut(x, 10)), strict=True):
        assert (row.n, row.estimate) == (len(part), pytest.approx(part.mean()))
        assert [row.ci_low, row.ci_high] == pytest.approx(stats.ttest_1samp(part, 0).confidence_interval())


def test_a_feature_that_is_nearly_all_zero_still_gets_bins():
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=5000) * (rng.random(5000) < 0.03)
    table, _ = curves(x, rng.random(5000) < 0.5, min_cell=5)
    assert table.n[0] == (x == 0).sum() and len(table) > 2


def test_a_level_named_missing_stays_apart_from_the_unmeasured():
    table, _ = curves(["missing", "found", "lost", None] * 20, np.arange(80) // 4 % 2)
    assert table.level.tolist() == ["found", "lost", "missing", "(missing)"]
    assert table.unmeasured.tolist() == [False, False, False, True]


def test_repeating_each_persons_row_does_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 5, 300).astype(float), rng.random(300) < 0.4
    once, thrice = curves(x, y)[0], curves(x.repeat(3), y.repeat(3), np.arange(300).repeat(3))[0]
    pd.testing.assert_frame_equal(once[["estimate", "n"]], thrice[["estimate", "n"]])
    assert ((thrice.ci_high - thrice.ci_low) / (once.ci_high - once.ci_low)).between(1, 1.05).all()


@pytest.mark.parametrize("kind", ["u", "long tail", "outliers", "zeros"])
def test_the_spline_follows_the_true_curve(kind):
    rng = np.random.default_rng(0)
    z = rng.normal(size=6000)
    x, truth = {
        "u": (z, lambda x: 0.5 * x**2 - 2),
        "long tail": (np.exp(2 * z), lambda x: 0.4 * np.log(x) - 1),
        "outliers": (np.r_[z[:-6], np.full(6, 1e6)], lambda x: np.minimum(x, 3) - 1),
        "zeros": (np.exp(z) * (rng.random(6000) < 0.5), lambda x: np.where(x == 0, 0.5, np.log(x + 1e-9) - 1)),
    }[kind]
    splines = [curves(x, rng.random(6000) < special.expit(truth(x)), min_cell=5)[1] for _ in range(8)]
    assert all(len(each) == 30 and each.x.is_monotonic_increasing for each in splines)
    errors = np.array([each.estimate - special.expit(truth(each.x)) for each in splines])
    assert np.abs(errors.mean(axis=0)).max() < 0.08 and np.median(np.abs(errors)) < 0.02


def test_the_spline_stays_in_range_and_needs_enough_values():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=2000), rng.random(2000) < 0.3
    assert curves(x, y, range=(-1.0, 0.5))[1].x.between(-1, 0.5).all()
    empty = curves(x.round().clip(-2, 2), y)[1]
    assert empty.empty and empty.dtypes.equals(curves(x, y)[1].dtypes)


def test_bins_and_bands_cover_the_truth():
    rng = np.random.default_rng(0)
    bins, bands = [], []
    for _ in range(12):
        columns = pd.DataFrame(rng.normal(size=(1500, 10))).rename(columns=str)
        tables = run("risk_curves", dataset(columns, rng.random(1500) < 0.3))
        for found, table in zip((bins, bands), tables.values(), strict=True):
            found += list((table.ci_low < 0.3) & (table.ci_high > 0.3))
    assert 0.925 < np.mean(bins) < 0.975 and 0.91 < np.mean(bands) < 0.985
