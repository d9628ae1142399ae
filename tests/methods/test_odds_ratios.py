from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from statsmodels.stats.multitest import multipletests

from reportgen.errors import InputError
from reportgen.methods import method
from tests.synthetic import dataset, run


def cohort(seed, n=400, binary=True):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(60, 12, n),
            "dose": rng.poisson(3, n).astype(float),
            "lab": np.where(rng.random(n) < 0.3, np.nan, rng.lognormal(size=n)),
            "sex": rng.choice(["f", "m"], n),
            "ward": rng.choice(["a", "b", "c"], n),
        }
    )
    eta = 0.04 * (frame.age - 60) + 0.5 * (frame.ward == "b") - 0.4
    return frame, (rng.random(n) < special.expit(eta) if binary else eta + rng.normal(size=n)).astype(float)


def odds_ratios(columns, y, min_cell=1, options=None, **settings):
    return run("odds_ratios", dataset(columns, y, **settings), options=options, min_cell=min_cell)["odds_ratios"]


@pytest.mark.parametrize("name", ["odds_ratios", "slopes"])
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("adjust", [["age", "ward"], ["lab"]])
def test_crude_and_adjusted_rows_match_statsmodels(name, clustered, adjust):
    binary = name == "odds_ratios"
    frame, y = cohort(1, binary=binary)
    person = np.random.default_rng(2).integers(0, 150, len(y)) if clustered else None
    table = run(name, dataset(frame, y, person, age={"per": 10}), options={"adjust": adjust}, min_cell=1)[name]
    assert len(table) == 12
    for row in table.itertuples():
        terms = list(dict.fromkeys([row.feature, *(adjust if row.adjusted else [])]))
        rows = frame[terms].assign(y=y, person=person if clustered else range(len(y))).dropna()
        model = (smf.logit if binary else smf.ols)(f"y ~ {' + '.join(terms)}", rows)
        robust = {"use_t": True, "cov_type": "cluster", "cov_kwds": {"groups": rows.person}} if clustered else {}
        fit = model.fit(disp=0, **robust) if binary else model.fit(**robust)
        term = row.feature if pd.isna(row.level) else f"{row.feature}[T.{row.level}]"
        per = 10 if row.feature == "age" else 1
        expected = np.array([fit.params[term], *fit.conf_int().loc[term]]) * per
        assert [row.estimate, row.ci_low, row.ci_high] == pytest.approx(np.exp(expected) if binary else expected, 1e-6)
        assert [row.coef, row.se] == pytest.approx([expected[0], fit.bse[term] * per], rel=1e-6)
        assert row.p_value == pytest.approx(fit.pvalues[term], rel=1e-5)
        assert row.n == rows.person.nunique()


@given(st.integers(0, 1000), st.sampled_from([1e-9, 1.0, 1e6]), st.sampled_from([0, 1.7e9]), st.floats(0, 3))
def test_a_number_of_any_size_matches_statsmodels(seed, unit, offset, effect):
    rng = np.random.default_rng(seed)
    z = rng.lognormal(size=300).round(seed % 3 * 4)
    y = rng.random(300) < special.expit(effect * np.log(z + 0.1) - 1)
    x = z * unit + offset * min(unit, 1)
    fit = sm.Logit(y, sm.add_constant((x - x[0]) / unit)).fit(disp=0)
    row = odds_ratios({"x": x}, y).iloc[0]
    assert [row.coef * unit, row.se * unit] == pytest.approx([fit.params[1], fit.bse[1]], abs=1e-6)


def test_the_intercept_keeps_the_direction_right():
    rng = np.random.default_rng(0)
    x = rng.normal(70, 5, 2000)
    assert odds_ratios({"x": x}, rng.random(2000) < special.expit(0.1 * (x - 70) - 2)).ci_low[0] > 1


def penalised(design, y, coef):
    risk = special.expit(design @ coef)
    information = design.T * (risk * (1 - risk)) @ design
    return y @ (design @ coef) - np.logaddexp(0, design @ coef).sum() + np.linalg.slogdet(information)[1] / 2


@pytest.mark.parametrize(
    "x",
    [np.arange(24) >= 19, np.r_[np.zeros(19), 1, 2, 2, 3, 5], np.arange(24.0)],
    ids=["empty cell", "quasi-separated number", "separated number"],
)
def test_separation_falls_back_to_firth_with_profile_limits(x):
    y = (np.arange(24) >= 14).astype(float)
    row = odds_ratios({"x": x}, y).iloc[0]
    design = np.c_[np.ones(24), x]

    def profile(slope):
        found = optimize.minimize_scalar(lambda a: -penalised(design, y, [a, slope]), bounds=(-15 * slope - 5, 5))
        return -found.fun

    assert row.fit == "firth"
    assert profile(row.coef) > max(profile(row.coef - 0.002), profile(row.coef + 0.002))
    for limit in (row.ci_low, row.ci_high):
        assert 2 * (profile(row.coef) - profile(np.log(limit))) == pytest.approx(3.841459, abs=1e-4)
    assert row.p_value == pytest.approx(special.chdtrc(1, 2 * (profile(row.coef) - profile(0))), rel=1e-4)


def test_separation_that_only_the_adjusted_model_has_is_found():
    a, b = np.random.default_rng(0).normal(size=(2, 60))
    table = odds_ratios({"a": a, "b": b}, a + b > 0, options={"adjust": ["a"]})
    assert table.query("feature == 'b'").fit.tolist() == ["ml", "firth"]
    assert np.isfinite(table.ci_high).all()


def test_a_feature_that_cannot_be_estimated_gets_a_note_and_blanks_no_q_value():
    frame, y = cohort(3)
    table = odds_ratios(frame.assign(cases_only=frame.age.where(y == 1), flat=1.0), y)
    lost = table.feature.isin(["cases_only", "flat"])
    assert table.estimate[lost].isna().all() and table.note[lost].notna().all()
    assert table.q_value[~lost].tolist() == pytest.approx(multipletests(table.p_value[~lost], method="fdr_bh")[1])


def test_a_copy_of_an_adjuster_gets_a_note():
    frame, y = cohort(3)
    table = odds_ratios(frame.assign(months=frame.age * 12), y, options={"adjust": ["age"]})
    row = table.query("feature == 'months' and adjusted").iloc[0]
    assert np.isnan(row.estimate) and "adjusters" in row.note


def test_tiny_p_values_are_not_rounded_to_zero():
    frame, y = cohort(0, n=5000)
    assert 0 < odds_ratios(frame, y).p_value[0] < 1e-30


def test_one_wild_value_marks_the_estimate_fragile_and_leaves_the_iqr():
    frame, y = cohort(0, n=2000)
    wild = frame.age.to_numpy().copy()
    wild[np.flatnonzero(y == 0)[0]] = 3960
    table = odds_ratios({"age": frame.age, "wild": wild, "zeros": frame.dose * (frame.dose > 5)}, y)
    assert table.fragile.tolist() == [False, True, False]
    assert "extreme" in table.note[1]
    assert table.iqr.tolist() == pytest.approx([*(np.ptp(np.quantile(x, [0.25, 0.75])) for x in (frame.age, wild)), 1])


def test_an_unknown_adjuster_is_refused_with_the_nearest_name():
    chosen = method("odds_ratios")
    with pytest.raises(InputError, match='Did you mean "age"'):
        chosen.check(dataset(*cohort(0)), chosen.options(adjust=["Agee"]))


@pytest.mark.parametrize("repeats", [1, 4])
def test_intervals_cover_the_truth(repeats):
    rng, covered = np.random.default_rng(0), []
    x = rng.normal(size=(300, 1))
    for _ in range(10):
        y = rng.random(300) < special.expit(0.7 * x[:, 0] - 0.5)
        columns = np.c_[x, rng.normal(size=(300, 59))].repeat(repeats, axis=0)
        person = np.arange(300).repeat(repeats) if repeats > 1 else None
        table = odds_ratios(pd.DataFrame(columns).rename(columns=str), y.repeat(repeats), person=person)
        truth = np.r_[np.exp(0.7), np.ones(59)]
        covered.append((table.ci_low < truth) & (truth < table.ci_high))
        assert table.p_value.idxmin() == 0
    assert 0.925 < np.mean(covered) < 0.975


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("binary", [True, False])
def test_sparse_storage_changes_no_table(binary, repeated):
    rng = np.random.default_rng(0)
    frame, y = cohort(0, binary=binary)
    some, unknown = rng.random(400) < 0.2, rng.random(400) < 0.05
    frame = frame.assign(
        flag=rng.random(400) < 0.1,
        rare=rng.normal(size=400) * some,
        gaps=np.where(unknown, np.nan, rng.poisson(2, 400) * some),
        grade=pd.Series(np.where(some, rng.choice(["b", "c"], 400), "a")).mask(unknown),
        harmless=(y == 0) & some if binary else some,
        without_lab=frame.lab.isna() & some,
    )
    dense = dataset(frame, y, rng.integers(0, 250, 400) * 2 if repeated else None)
    thin, effects = replace(dense, values=sparse.csc_array(dense.values)), "odds_ratios" if binary else "slopes"
    runs = [(name, {}) for name in ("summary", effects, "risk_curves", "shapes", "correlations")]
    runs += [(effects, {"adjust": adjust}) for adjust in (["sex", "dose"], ["lab", "flag"])]
    for name, options in runs:
        for key, table in run(name, dense, options=options).items():
            pd.testing.assert_frame_equal(run(name, thin, options=options)[key], table)


def test_a_category_with_a_level_per_row_gets_a_note_in_both_rows():
    data = dataset({"ward": list("abc"), "age": [1.0, 2, 4]}, [0.5, 2, 3])
    table = run("slopes", data, options={"adjust": ["age"]}, min_cell=1)["slopes"].query("feature == 'ward'")
    assert table.adjusted.tolist() == [False, True] and table.note.str.contains("too few").all()


def test_hundreds_of_levels_get_crude_rows_and_a_note_in_place_of_adjusted_ones():
    rows = np.arange(1000)
    table = odds_ratios({"code": (rows // 4).astype(str), "age": rows % 7.0}, rows % 2, options={"adjust": ["age"]})
    assert (table.query("feature == 'code' and not adjusted").estimate == 1).sum() == 249
    assert table.query("feature == 'code' and adjusted").note.str.contains("group them").all()
