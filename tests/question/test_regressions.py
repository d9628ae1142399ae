"""Each kind of outcome against an independent fit, and bad input."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

from reportgen.errors import InputError
from reportgen.stats.imputation import Imputed, Imputer
from reportgen.stats.splines import spline_knots
from tests.question.asking import OUTCOMES, ask, cohort


def independent_fit(kind, frame):
    terms = frame[["treated", "age"]].astype(float)
    if kind == "survival":
        return sm.PHReg(frame.days, terms, frame.status == 1, ties="efron").fit(), 0
    if kind == "ordinal":
        return OrderedModel(frame.grade, terms, distr="logit").fit(method="newton", disp=0), 0
    if kind == "count":
        return sm.Poisson(frame.falls, sm.add_constant(terms), exposure=frame.years).fit(cov_type="HC0", disp=0), 1
    if kind == "binary":
        return sm.Logit(frame.died, sm.add_constant(terms)).fit(disp=0), 1
    return sm.OLS(frame.score, sm.add_constant(terms)).fit(), 1


@pytest.mark.parametrize("kind", OUTCOMES)
def test_the_adjusted_effect_is_that_of_statsmodels(kind):
    frame = cohort()
    (fit, place), row = independent_fit(kind, frame), ask(frame, kind).table("regressions").query("adjusted").iloc[0]
    assert row.coef == pytest.approx(np.asarray(fit.params)[place], rel=1e-4)
    assert row.se == pytest.approx(np.asarray(fit.bse)[place], rel=5e-3)


def true_means(kind, frame):
    """With everyone untreated, and with everyone treated."""
    eta = (frame.age.to_numpy() - 60) / 20 - 0.5 + np.array([[0], [0.7]])
    hazard = np.exp(eta) / 200
    means = {
        "binary": stats.logistic.cdf(eta),
        "continuous": eta,
        "count": np.exp(eta) * frame.years.to_numpy() / frame.years.mean(),
        "ordinal": sum(stats.logistic.cdf(eta - cut) for cut in (-1, 0, 1)),
        "survival": hazard / (hazard + 1 / 500) * -np.expm1(-100 * (hazard + 1 / 500)),
    }
    return means[kind].mean(axis=1)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_the_absolute_effect_is_the_planted_one(kind):
    frame = cohort(8000)
    rows, (untreated, treated) = ask(frame, kind).table("regressions_contrasts")[:3], true_means(kind, frame)
    errors = (rows.ci_high - rows.ci_low).to_numpy() / 3.92
    assert rows.metric.iloc[2].endswith("_difference")
    assert (np.abs(rows.estimate.to_numpy() - [untreated, treated, treated - untreated]) < 3 * errors).all()
    assert errors[2] < (treated - untreated) / 8


def test_a_spline_and_a_category_are_tested_as_wholes():
    frame = cohort()
    results, knots = ask(frame, terms=["treated", "age", "ward"], splines=["age"]), spline_knots(frame.age.to_numpy())
    spline = (
        f"cr(age, knots={list(knots[1:-1])}, lower_bound={knots[0]}, upper_bound={knots[-1]}, constraints='center')"
    )
    full, no_ward, no_age, straight = (
        smf.logit(f"died ~ treated + {terms}", frame).fit(disp=0)
        for terms in (f"ward + {spline}", spline, "ward", "ward + age")
    )
    tests = results.table("regressions_tests").query("adjusted").set_index(["feature", "metric"]).p_value
    for test, smaller in {("ward", "whole"): no_ward, ("age", "whole"): no_age, ("age", "curvature"): straight}.items():
        expected = stats.chi2.sf(2 * (full.llf - smaller.llf), full.df_model - smaller.df_model)
        assert tests[test] == pytest.approx(expected, rel=1e-4)
    curve = results.table("regressions_curves").query("adjusted")
    at = frame.iloc[[0] * (len(curve) + 1)].assign(age=[*curve.x, frame.age.median()])
    log_odds = stats.logistic.ppf(full.predict(at).to_numpy())
    assert np.log(curve.estimate.to_numpy()) == pytest.approx(log_odds[:-1] - log_odds[-1], abs=1e-5)


def test_a_term_that_parts_the_outcomes_gets_firths_fit():
    frame = cohort(200)
    rows = ask(frame.assign(died=frame.died * frame.treated)).table("regressions").query("adjusted")
    assert rows.fit.tolist() == ["firth", "firth"]
    assert 5 < rows.ci_low.iloc[0] < rows.estimate.iloc[0] < 1e4


def test_table_1_names_the_test_that_suits_each_feature():
    frame = cohort().assign(crp=lambda t: np.exp((t.age - 60) / 8), rare=lambda t: (t.index % 70 == 0).astype(int))
    arms = [part for _, part in frame.groupby("treated")]
    expected = {
        "age": ("Welch", stats.ttest_ind(*(arm.age for arm in arms), equal_var=False)),
        "crp": ("Wilcoxon", stats.mannwhitneyu(*(arm.crp for arm in arms))),
        "ward": ("Pearson", stats.chi2_contingency(frame.value_counts(["treated", "ward"]).unstack())),
        "rare": ("Fisher", stats.fisher_exact(frame.value_counts(["treated", "rare"]).unstack(fill_value=0))),
    }
    table = ask(frame).table("summary_by_exposure")
    for feature, (name, test) in expected.items():
        row = table[table.feature == feature].iloc[-1]
        assert row.test.startswith(name)
        assert row.p_value == pytest.approx(test.pvalue)
    assert table.query("feature == 'age'").estimate.tolist() == pytest.approx([arm.age.mean() for arm in arms])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"terms": ["treated", "agee"]}, 'agee.*"age"'),
        ({"terms": ["age"]}, 'exposure "treated" is not among the terms'),
        ({"terms": ["treated", "age", "months"]}, '"age".*"months" are collinear'),
        ({"terms": ["treated", "ward"], "splines": ["ward"]}, '"ward" is a category'),
        ({"subgroups": ["age"], "features": {"age": {"cutoffs": [150]}}}, '"age" > 150, so that group is empty'),
        ({"terms": ["treated", "lab"]}, 'too few .*"lab" is missing most often'),
        ({"regressions": [{"terms": ["treated"], "outcome": "dide"}]}, '"dide", which is no outcome'),
        ({"exposure": "died", "terms": []}, '"died"'),
    ],
)
def test_bad_input_is_named(settings, message):
    frame = cohort(200).assign(months=lambda t: 12 * t.age, lab=lambda t: t.score.where(t.index < 4))
    with pytest.raises(InputError, match=message):
        ask(frame, **settings)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(8, 60), st.floats(0.05, 0.7))
def test_imputing_keeps_what_was_observed_and_borrows_only_observed_values(seed, n, share):
    rng = np.random.default_rng(seed)
    values = np.array([rng.normal(size=n), rng.integers(0, 2, n), rng.integers(0, 4, n)], dtype=float)
    values[:, 1:][rng.random((3, n - 1)) < share] = np.nan
    variables = [Imputed(x, lambda x: x[None]) for x in values[:2]]
    variables.append(Imputed(values[2], lambda x: (x == np.arange(1, 4)[:, None]) * 1.0, unordered=True))
    filled, known = Imputer(variables, rng.normal(size=(1, n))).draw(rng), ~np.isnan(values)
    assert (filled[known] == values[known]).all()
    assert all(np.isin(after, before).all() for before, after in zip(values, filled, strict=True))
