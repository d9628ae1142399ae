"""The kinds regression and additive, their coefficients, the bootstrap and the sample size. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from reportgen.engine.model import Change
from reportgen.errors import InputError
from reportgen.models.equations.optimism import corrected
from reportgen.models.training import fit_fold
from reportgen.stats.sample_size import people_for_means, people_for_risks
from reportgen.study.models import ModelSpec
from tests.equations.conftest import analysed, people
from tests.studies_on_disk import of_every_kind
from tests.synthetic import dataset

TERMS = "age + filled + unmeasured + smoker + ward"


@pytest.mark.parametrize("outcome", ["died", "stay", "relapsed", "falls"])
def test_a_regression_has_the_coefficients_of_statsmodels(developed, outcome):
    table = people().assign(filled=lambda t: t.sodium.fillna(0), unmeasured=lambda t: t.sodium.isna() * 1)
    fit = {
        "died": lambda: smf.logit(f"died ~ {TERMS}", table).fit(disp=0),
        "stay": lambda: smf.ols(f"stay ~ {TERMS}", table).fit(),
        "relapsed": lambda: smf.phreg(f"days ~ {TERMS}", table, status=table.relapsed, ties="efron").fit(),
        "falls": lambda: smf.poisson(f"falls ~ {TERMS}", table, exposure=table.years).fit(disp=0),
    }[outcome]()
    expected = pd.DataFrame(np.column_stack([fit.params, fit.conf_int()]), fit.model.exog_names)
    rows = developed.table("coefficients").query("outcome == @outcome and model == 'regression'")
    rows = rows[rows.unmeasured.isna()].set_index("feature")
    for ours, theirs in {"age": "age", "sodium": "filled", "smoker": "smoker[T.yes]"}.items():
        columns = ["estimate"] if outcome == "falls" else ["estimate", "ci_low", "ci_high"]  # ours allow overdispersion
        assert rows.loc[ours, columns].tolist() == pytest.approx(
            expected.loc[theirs].tolist()[: len(columns)], abs=1e-6
        )
    if outcome != "relapsed":
        assert "Intercept" in expected.index and "(intercept)" in rows.index


def test_an_additive_model_finds_a_curve_and_keeps_a_line_straight():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-2, 2, (4000, 2)), columns=["bent", "straight"])
    data = dataset(x, rng.random(4000) < expit(x.bent**2 - 1 + 0.5 * x.straight))
    model = fit_fold(data, ModelSpec(kind="additive"), np.arange(4000), np.arange(0), 0).model
    grid = np.linspace(-1.8, 1.8, 13)
    for j, truth in enumerate([grid**2, 0.5 * grid]):
        (curve,) = next(model.what_if(np.zeros((1, 2)), [Change((j,), grid[:, None])], additive=True))
        assert np.ptp(curve - truth) < 0.35


@given(
    st.integers(0, 10**6), st.sampled_from(["regression", "additive"]), st.sampled_from([12, 60, 200]), st.booleans()
)
def test_awkward_tables_give_finite_predictions_that_the_closed_forms_repeat(seed, kind, n, binary):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=n) * 10.0 ** rng.integers(-6, 9)
    y = x > np.median(x) if binary else x + rng.normal(size=n) * (seed % 2)  # separated, or fitted exactly
    columns = {"x": x, "twin": 2 * x, "year": 1e9 + rng.integers(0, 4, n), "ward": rng.choice(list("abcdefgh"), n)}
    data = dataset(columns | {"gappy": np.where(rng.random(n) < 0.4, np.nan, rng.normal(size=n))}, y)
    fold = fit_fold(data, ModelSpec(kind=kind), np.arange(n - 3), np.arange(n), 0)
    assert np.isfinite(fold.predictions).all()
    assert np.corrcoef(fold.predictions[:-3], y[:-3])[0, 1] > 0.3
    rows, changed = data.rows(), data.rows().copy()
    changed[:, 0] = x[0]
    (answers,) = fold.model.what_if(rows, [Change((0,), x[:1, None])], additive=True)
    scores = fold.model.predict(changed, additive=True)
    assert answers[:, 0] == pytest.approx(scores, abs=1e-8 * np.abs(scores).max())


@pytest.mark.parametrize("kind", ["regression", "additive"])
def test_every_kind_of_outcome_is_predicted_without_bias(kind):
    table, outcomes = of_every_kind(600)
    results = analysed(table, [{"kind": kind, "features": ["age", "smoker"]}], outcomes, validation={"folds": 2})
    scores = results.table("performance")
    ratios = scores.query("metric == 'observed_expected'")
    assert {"died", "status", "falls"} <= set(ratios.outcome)
    assert ratios.estimate.between(0.9, 1.1).all()
    assert scores.query("metric == 'c_index'").estimate.item() > 0.6


@pytest.mark.parametrize("kind", ["regression", "additive", "linear"])
def test_the_bootstrap_takes_most_of_the_optimism_away(kind):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(20_300, 20))
    data = dataset(pd.DataFrame(x).add_prefix("x"), rng.random(len(x)) < expit(x[:, 0]))
    own, others, spec = np.arange(300), np.arange(300, len(x)), ModelSpec(kind=kind)
    model = fit_fold(data, spec, own, own, 0).model
    apparent, true = (roc_auc_score(data.outcome.values[rows], model.predict(x[rows])) for rows in (own, others))
    auc, slope = corrected(data, spec, own, np.arange(20), 20, 0)
    assert 0.03 < apparent - auc < 0.1
    assert abs(auc - true) < abs(apparent - true)
    assert kind != "regression" or 0.5 < slope < 0.85


def test_sample_sizes_are_those_of_rileys_worked_examples():
    assert people_for_risks(24, 0.174, 0.288) == 662
    assert people_for_means(25, 0.2) == 918
    assert people_for_risks(1, 0.5, 0.3) == 385  # the overall risk alone


def test_params_are_refused():
    with pytest.raises(InputError, match="no parameters to set"):
        analysed(people(), [{"kind": "regression", "params": {"C": 1}}])
