from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import partial_dependence

from reportgen.models.pretrained.fit import pretrained_fit
from reportgen.pipeline.tasks import Workspace
from reportgen.study.models import ModelSpec
from tests.known_models import events, known, of
from tests.synthetic import dataset, fitted, run


def normal(names, n=600, seed=0):
    rng = np.random.default_rng(seed)
    return rng, {name: rng.normal(size=n) for name in names}


def test_partial_dependence_equals_scikit_learns_brute_method_on_awkward_columns():
    rng, n = np.random.default_rng(0), 1000
    frame = pd.DataFrame(
        {
            "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
            "whole": rng.integers(0, 6, n),
            "zeros": np.where(rng.random(n) < 0.97, 0, rng.uniform(1, 2, n)),
            "ward": pd.Categorical(rng.choice(list("abc"), n)),
        }
    )
    y = events(rng, frame["gappy"].fillna(0) + frame["whole"] / 3 + 2 * frame["zeros"] - 2 * (frame["ward"] == "b"))
    model = HistGradientBoostingClassifier(max_iter=15, min_samples_leaf=5).fit(frame, y)
    data = dataset(frame, y)
    table = run("partial_dependence", data, pretrained_fit(model, ModelSpec(name="mine"), data))["partial_dependence"]
    for name in frame:
        curve = of(table, name)
        grid = curve["level" if name == "ward" else "x"].to_numpy()
        if name == "ward":
            expected = [
                model.predict_proba(frame.assign(ward=pd.Categorical([v] * n, list("abc"))))[:, 1].mean() for v in grid
            ]
        else:
            rows = frame.astype({"whole": float})
            expected = partial_dependence(model, rows, [name], custom_values={name: grid}, method="brute")["average"][0]
        assert curve["estimate"].tolist() == pytest.approx(list(expected), abs=1e-9)
        assert np.ptp(curve["estimate"]) > 0.05
    assert of(table, "whole")["x"].tolist() == [0, 1, 2, 3, 4, 5]
    assert len(of(table, "zeros")) > 10


def test_each_row_is_answered_by_the_model_that_did_not_train_on_it():
    rng, columns = normal("ab", 300)
    workspace = Workspace(data := dataset(columns, events(rng, 2 * columns["a"])))
    fit = fitted(workspace, "decision_tree")
    point = of(run("partial_dependence", workspace, fit)["partial_dependence"], "a").iloc[7]
    changed = np.column_stack([np.full(300, point["x"]), data.column(1)])
    assert point["estimate"] == pytest.approx(sum(f.model.predict(changed[f.test]).sum() for f in fit.folds) / 300)


def test_ice_lines_are_crowds_that_keep_opposite_slopes_and_average_to_the_curve():
    rng, columns = normal("a")
    data = dataset(columns | {"sign": rng.random(600) < 0.5}, rng.normal(size=600))
    tables = run("partial_dependence", data, known(data, lambda rows: rows[:, 0] * (2 * rows[:, 1] - 1), folds=3))
    lines = of(tables["partial_dependence_ice"], "a")
    curves, people = lines.pivot(index="line", columns="x", values="estimate"), lines.groupby("line")["n"].first()
    assert curves.shape == (30, 20) and people.min() >= 5 and people.sum() == 600
    slopes = np.polyfit(curves.columns, curves.T, 1)[0]
    assert (slopes > 0.9).sum() >= 12 and (slopes < -0.9).sum() >= 12
    mean = np.average(curves, axis=0, weights=people.to_numpy(float))
    assert of(tables["partial_dependence"], "a")["estimate"].tolist() == pytest.approx(mean)


def test_past_the_limit_curves_go_to_the_features_that_matter_most():
    rng, columns = normal("abcde")
    data = dataset(columns, rng.normal(size=600))
    fit = known(data, lambda rows: rows @ [0.1, 3, 0.2, 2], used=[0, 1, 2, 4])
    for name in ("partial_dependence", "ale", "partial_importance"):
        assert set(run(name, data, fit, most_features=2)[name]["feature"]) == {"b", "e"}
    assert np.ptp(of(run("partial_dependence", data, fit)["partial_dependence"], "d")["estimate"]) < 1e-12


def test_ale_keeps_the_true_slope_where_partial_dependence_leaves_the_data():
    rng, columns = normal("a", 1000)
    data = dataset(columns | {"b": columns["a"] + rng.normal(0, 0.05, 1000)}, rng.normal(size=1000))
    fit = known(data, lambda rows: 2 * rows[:, 0] + 9 * np.maximum(np.abs(rows[:, 0] - rows[:, 1]) - 3, 0), folds=2)
    curve = of(run("ale", data, fit)["ale"], "a")
    assert curve["estimate"].tolist() == pytest.approx((2 * (curve["x"] - columns["a"].mean())).tolist(), abs=0.06)
    bent = of(run("partial_dependence", data, fit)["partial_dependence"], "a")
    assert np.ptp(bent["estimate"] - 2 * bent["x"]) > 2


def test_ale_equals_its_definition_with_missing_values():
    rng, columns = normal("ab")
    columns["a"][:100] = np.nan
    data = dataset(columns, rng.normal(size=600))

    def model(rows):
        return np.nan_to_num(rows[:, 0]) ** 2 * (1 + rows[:, 1])

    curve = of(run("ale", data, known(data, model, folds=3), min_cell=1)["ale"], "a")
    x, edges, frame = columns["a"][100:], curve["x"].to_numpy(), pd.DataFrame(columns).dropna()
    other = frame["b"].groupby(pd.cut(frame["a"], edges, include_lowest=True)).mean().to_numpy()
    expected = np.r_[0, np.cumsum(np.diff(edges**2) * (1 + other))]
    assert curve["estimate"].tolist() == pytest.approx(expected - np.interp(x, edges, expected).mean())


def test_ale_of_levels_gives_their_effects_and_skips_a_rare_one():
    rng, columns = normal("a")
    ward = np.array(["rare"] * 3 + list(rng.choice(["x", "y", "z"], 597)))
    data, effects = dataset(columns | {"ward": ward}, rng.normal(size=600)), np.array([9.0, 2, -1, 0.5])
    curve = of(run("ale", data, known(data, lambda rows: rows[:, 0] + effects[rows[:, 1].astype(int)]))["ale"], "ward")
    assert curve["level"].tolist() == ["x", "y", "z"] and curve["x"].isna().all()
    assert np.diff(curve["estimate"]).tolist() == pytest.approx([-3, 1.5])
    assert curve.set_index("level")["estimate"][ward[3:]].mean() == pytest.approx(0, abs=0.03)


def test_no_step_of_ale_rests_on_a_few_people():
    rng = np.random.default_rng(0)
    data = dataset({"a": np.repeat([0.0, 1, 2, 3], [50, 50, 2, 50])}, rng.normal(size=152))
    assert run("ale", data, known(data, lambda rows: rows[:, 0]))["ale"]["x"].tolist() == [0, 1, 3]


@pytest.mark.parametrize("binary", [True, False])
def test_the_mean_of_partial_importance_is_all_pairs_permutation_importance(binary):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 7, 300) / 2 - 1.5, rng.normal(size=300)
    y = events(rng, a + a * b) if binary else a + a * b + rng.normal(size=300)
    data = dataset({"a": a, "b": b}, y)
    curve = of(
        run("partial_importance", data, known(data, lambda r: r[:, 0] * (1 + r[:, 1])))["partial_importance"], "a"
    )
    pairs, truth = a[None, :] * (1 + b[:, None]), y[:, None]
    loss = -np.log(np.where(truth, expit(pairs), expit(-pairs))) if binary else (pairs - truth) ** 2
    assert curve.set_index("x")["estimate"][a].mean() == pytest.approx(loss.mean() - np.diag(loss).mean())


def test_an_ici_line_never_mixes_people_with_and_without_the_event():
    rng, columns = normal("a")
    data = dataset(columns, y := events(rng, columns["a"] - 3))
    fit = known(data, lambda rows: rows[:, 0] - 3)
    lines = run("partial_importance", data, fit)["partial_importance_ici"]
    for _, line in lines.groupby("line"):
        event, risk = line["event"].iloc[0], expit(line["x"].to_numpy() - 3)
        assert np.ptp(line["estimate"] + np.log(risk if event else 1 - risk)) < 1e-9
    people = lines.drop_duplicates("line").groupby("event")["n"]
    assert people.min().min() >= 5 and people.sum().tolist() == [600 - y.sum(), y.sum()]


def test_a_sample_that_favours_rare_events_is_weighted_back():
    rng, columns = normal("a", 8000)
    data = dataset(columns, events(rng, 1.5 * columns["a"] - 5))
    fit = known(data, lambda rows: 1.5 * rows[:, 0] - 5)
    whole, sampled = (run("partial_importance", data, fit, {"rows": n})["partial_importance"] for n in (8000, 600))
    assert sampled["n"].max() == 600
    assert sampled["estimate"].tolist() == pytest.approx(whole["estimate"].tolist(), abs=0.006)


def test_partial_importance_is_withheld_for_a_model_that_may_have_seen_its_rows():
    rng, columns = normal("a")
    data = dataset(columns, events(rng, columns["a"]))
    fit = known(data, lambda rows: rows[:, 0])
    tables, usual = run("partial_importance", data, replace(fit, held_out=False)), run("partial_importance", data, fit)
    assert tables["partial_importance"]["estimate"].isna().all() and tables["partial_importance_ici"].empty
    assert tables["partial_importance"]["note"].str.contains("held_out").all()
    assert all(tables[name].dtypes.equals(usual[name].dtypes) for name in tables)
