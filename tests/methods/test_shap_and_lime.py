from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

from reportgen.methods.model.parts.cases import cases_of
from reportgen.methods.model.parts.sample import held_out_sample
from reportgen.methods.model.shap import _importance
from reportgen.models.pretrained.fit import pretrained_fit
from reportgen.pipeline.tasks import Workspace
from reportgen.study.models import ModelSpec
from reportgen.study.settings import Case
from tests.known_models import events, known, of
from tests.synthetic import dataset, fitted, run


@pytest.fixture(scope="module")
def cohort():
    rng, n = np.random.default_rng(0), 800
    columns = {
        "age": rng.normal(60, 15, n),
        "lactate": np.where(rng.random(n) < 0.7, np.nan, rng.lognormal(size=n)),
        "ward": rng.choice(["a", "b", "c"], n).astype(object),
        "noise": rng.normal(size=n),
    }
    columns["age"][0], columns["ward"][:3] = 999, "secret"
    risk = (columns["age"].clip(max=100) - 70) / 10 + np.nan_to_num(columns["lactate"]) + (columns["ward"] == "b")
    workspace = Workspace(dataset(columns, events(rng, risk)))
    return workspace, fitted(workspace, max_iter=40)


def profiles(data, fit, **settings):
    return cases_of(replace(Workspace(data, **settings).context("y"), fitted=fit))


def test_importance_equals_the_shap_package():
    import shap

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    y = events(rng, 2 * frame["a"] + frame["b"])
    forest = RandomForestClassifier(8, max_depth=4, random_state=0).fit(frame, y)
    data = dataset(frame, y)
    table = run("shap", data, pretrained_fit(forest, ModelSpec(name="forest"), data))["shap"]
    expected = np.abs(shap.TreeExplainer(forest).shap_values(frame)[:, :, 1]).mean(axis=0)
    assert table["estimate"].tolist() == pytest.approx(expected, abs=1e-8)
    assert set(table["metric"]) == {"probability"}


def test_a_linear_models_dots_and_cases_lie_on_its_line():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(0, 9, 500).astype(float), "b": rng.normal(size=500)})
    y = 3 * frame["a"] - frame["b"]
    data, cases = dataset(frame, y), (Case(name="Mine", values={"a": 20}),)
    tables = run("shap", data, pretrained_fit(LinearRegression().fit(frame, y), ModelSpec(name="m"), data), cases=cases)
    dots = of(tables["shap_dependence"], "a")
    assert dots["estimate"].tolist() == pytest.approx((3 * (dots["x"] - frame["a"].mean())).tolist())
    assert dots["position"].is_monotonic_increasing and dots["position"].iloc[[0, -1]].tolist() == [0, 1]
    assert of(tables["shap_cases"], "a")["estimate"].item() == pytest.approx(3 * (20 - frame["a"].mean()))
    assert tables["shap_cases"]["typed"].tolist() == [True, False]


def test_the_interval_covers_the_true_mean_absolute_value():
    values = np.random.default_rng(0).normal(size=(400, 200))
    data = dataset({str(j): row for j, row in enumerate(values)}, values[0])
    context = replace(Workspace(data).context("y"), fitted=known(data, lambda rows: rows[:, 0]))
    table = _importance(held_out_sample(context, "shap", 200), np.arange(400), values)
    truth = np.sqrt(2 / np.pi)
    assert 0.92 < ((table["ci_low"] < truth) & (truth < table["ci_high"])).mean() < 0.98


def test_dots_are_crowds_that_add_up_to_the_published_groups(cohort):
    workspace, fit = cohort
    dots, gate = run("shap", workspace, fit)["shap_dependence"], workspace.context("y").gate
    assert dots["n"].min() >= 5 and dots.groupby("feature").size().max() <= 110
    assert dots["x"].max() < 110 and "secret" not in set(dots["level"])
    lactate, profile = of(dots, "lactate"), gate.profile(1)
    assert lactate.loc[lactate["level"] == "missing", "n"].sum() == np.isnan(workspace.data.column(1)).sum()
    measured = lactate.dropna(subset="x")
    found = measured["n"].groupby(profile.assign(measured["x"].to_numpy())).sum()
    assert found.tolist() == [sums.people for sums in profile.sums]
    assert lactate["position"].isna().equals(lactate["x"].isna())


@pytest.mark.parametrize("kind", ["number", "level"])
def test_dots_do_not_tell_that_three_people_are_unmeasured(kind):
    rng = np.random.default_rng(0)
    x = pd.Series(rng.normal(size=400) if kind == "number" else rng.choice(["a", "b"], 400)).mask(np.arange(400) < 3)
    data = dataset({"x": x}, rng.random(400) < 0.4)
    dots = run("shap", data, known(data, lambda rows: np.nan_to_num(rows[:, 0])))["shap_dependence"]
    assert len(dots) and "missing" not in set(dots["level"])
    assert not 0 < 400 - dots["n"].sum() < 5


def test_a_feature_that_three_people_have_shows_no_shap_value():
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=400), "three": np.arange(400) < 3, "five": np.arange(400) < 5}
    workspace = Workspace(dataset(columns, columns["x"] + 8 * columns["three"] + 4 * columns["five"]))
    tables = run("shap", workspace, known(workspace.data, lambda rows: rows @ [1, 8, 4]))
    assert tables["shap"]["estimate"].isna().tolist() == [False, True, False]
    assert "three" not in {*tables["shap_cases"]["feature"], *tables["shap_dependence"]["feature"]}
    totals = tables["shap_totals"].set_index("case")
    added = tables["shap_cases"].groupby("case")["estimate"].sum()[totals.index] + totals["base"]
    assert added.tolist() == pytest.approx(totals["estimate"].tolist())


def test_a_samples_dots_never_leave_a_few_people_over():
    rng = np.random.default_rng(0)
    data = dataset({"x": np.where(rng.random(1000) < 0.025, np.nan, rng.normal(size=1000))}, rng.normal(size=1000))
    fit = known(data, lambda rows: np.nan_to_num(rows[:, 0]))
    found = [run("shap", data, fit, {"rows": 150}, seed=seed)["shap_dependence"]["n"].sum() for seed in range(6)]
    assert min(found) < 150 and not any(0 < 150 - people < 5 for people in found)


@pytest.mark.parametrize("kind", ["gradient_boosting", "knn"])
def test_each_waterfall_adds_up_to_the_models_prediction(cohort, kind):
    workspace, fit = cohort if kind == "gradient_boosting" else (cohort[0], fitted(cohort[0], kind, n_neighbors=20))
    tables = run("shap", workspace, fit, {"rows": 50})
    totals = tables["shap_totals"].set_index("case")
    added = tables["shap_cases"].groupby("case")["estimate"].sum()[totals.index] + totals["base"]
    assert added.tolist() == pytest.approx(totals["estimate"].tolist())
    rows = np.array([case.values for case in profiles(workspace.data, fit)])
    own = np.mean([fold.model.predict(rows, additive=True) for fold in fit.folds], axis=0)
    assert totals["estimate"].tolist() == pytest.approx(own)
    assert totals["prediction"].tolist() == pytest.approx(own if kind == "knn" else expit(own))
    assert totals["prediction"].is_monotonic_increasing


def test_typical_profiles_are_no_ones_values(cohort):
    workspace, fit = cohort
    low, middle, high = profiles(workspace.data, fit)
    assert np.isnan(low.values[1]) and low.values[0] < middle.values[0] < high.values[0] < 110
    for case in (low, middle, high):
        assert case.values[0] not in workspace.data.column(0)
        assert workspace.data.features[2].levels[int(case.values[2])] != "secret"


def test_the_high_risk_profile_is_at_high_risk_where_risk_lies_at_both_ends():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 6))
    data = dataset(dict(zip("abcdef", x.T, strict=True)), events(rng, (x**2).sum(axis=1) / 2 - 5))
    fit = known(data, lambda rows: (rows**2).sum(axis=1) / 2 - 5)
    risks = fit.folds[0].model.predict(np.array([case.values for case in profiles(data, fit)]))
    percentiles = [(fit.predictions < risk).mean() for risk in risks]
    assert percentiles[0] < 0.15 and 0.35 < percentiles[1] < 0.65 and percentiles[2] > 0.88


def test_the_high_risk_profile_has_some_of_the_rare_diagnoses():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 30)) < 0.03
    data = dataset({f"code {j}": column for j, column in enumerate(x.T)}, events(rng, x.sum(axis=1) - 3))
    low, _, high = profiles(data, known(data, lambda rows: rows.sum(axis=1) - 3))
    assert low.values.sum() == 0 and high.values.sum() in (2, 3)


def test_typed_cases_are_published_as_typed_and_shared_with_lime(cohort):
    workspace, fit = cohort
    cases = (Case(name="Old", values={"age": 120, "ward": "b"}),)
    rows = run("shap", workspace.data, fit, cases=cases)["shap_cases"].set_index("feature")
    assert rows.loc["age", "x"] == 120 and rows.loc[["ward", "lactate"], "level"].tolist() == ["b", "missing"]
    assert rows.index[rows["typed"]].tolist() == ["age", "ward"]
    assert set(run("lime", workspace.data, fit, cases=cases)["lime"]["case"]) == {"Old"}


def test_lime_recovers_a_linear_model_exactly():
    rng = np.random.default_rng(0)
    data = dataset(
        {"a": rng.normal(0, 10, 500), "b": rng.normal(size=500), "c": rng.random(500) < 0.3}, rng.random(500)
    )
    fit, cases = known(data, lambda rows: rows @ [0.3, -1, 2]), (Case(name="Mine", values={"c": True}),)
    table = run("lime", data, fit, cases=cases)["lime"].set_index("feature")
    assert table["per"].tolist() == pytest.approx([10, np.nan, 1], rel=0.1, nan_ok=True)
    assert (table["estimate"] / table["per"].fillna(1)).to_dict() == pytest.approx({"a": 0.3, "c": 2, "b": -1})
    assert table["r2"].tolist() == pytest.approx([1] * 3) and table.loc["c", "level"] == "True"


def test_lime_is_local_and_admits_a_poor_fit():
    rng = np.random.default_rng(0)
    data = dataset({"a": rng.normal(size=500), "b": rng.normal(size=500)}, rng.random(500))
    cases = tuple(Case(name=str(a), values={"a": a}) for a in (-1.5, 0, 1.5))
    table = of(run("lime", data, known(data, lambda rows: rows[:, 0] ** 2), cases=cases)["lime"], "a")
    left, middle, right = table["estimate"]
    assert left < -2 and abs(middle) < 0.2 and right > 2
    assert table["r2"].iloc[1] < 0.05 < 0.8 < table["r2"].iloc[0]
