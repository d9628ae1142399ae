import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen.errors import InputError
from tests.engine.estimators import example, predicted, table


@pytest.mark.parametrize(
    "name", ["forest", "histogram_levels", "boosting_regressor", "logistic_pipeline", "neighbours"]
)
def test_ice_and_its_mean_equal_scikit_learns_brute_method(name):
    estimator, x, _ = example(name)
    response = "predict_proba" if hasattr(estimator, "predict_proba") else "auto"
    peer = partial_dependence(estimator, x, ["age"], kind="both", method="brute", response_method=response)
    ours = reportgen.explain(estimator, x).ice("age", peer.grid_values[0])
    np.testing.assert_allclose(ours, peer.individual[0], rtol=0, atol=1e-10)
    np.testing.assert_allclose(ours.mean(axis=0), peer.average[0], rtol=0, atol=1e-10)


def test_a_categorys_grid_is_its_own_levels():
    estimator, x, _ = example("histogram_levels")
    curves = reportgen.explain(estimator, x).ice("unit", ["b", "a", None])
    for curve, level in zip(curves.T, ["b", "a", None], strict=True):
        changed = x.assign(unit=pd.Categorical([level] * len(x), dtype=x["unit"].dtype))
        np.testing.assert_allclose(curve, predicted(estimator, changed))


def test_an_integer_column_takes_fractions():
    x, y, _ = table()
    x = x[["visits", "age"]].astype(int)
    estimator = LogisticRegression().fit(x, y)
    np.testing.assert_allclose(
        reportgen.explain(estimator, x).ice("visits", [1.5])[:, 0], predicted(estimator, x.assign(visits=1.5))
    )


def test_an_array_with_coded_categories_is_explained_exactly():
    x, y, _ = table()
    array = np.column_stack([x.age, x.unit.cat.codes.replace(-1, np.nan) * 3])
    estimator = HistGradientBoostingClassifier(max_iter=10, categorical_features=[1]).fit(array, y)
    explainer = reportgen.explain(estimator, array)
    assert explainer.scale == "log_odds"
    for curve, code in zip(explainer.ice(1, [0, 3, 4, 3.5, 99]).T, [0, 3, 4, 3.5, 99], strict=True):
        np.testing.assert_allclose(curve, predicted(estimator, np.column_stack([x.age, np.full(len(x), code)])))


def test_shap_values_are_labelled_like_x():
    estimator, x, _ = example("forest")
    x = x[x.columns[::-1]].assign(unread=1).set_index(x.index + 100)
    values = reportgen.explain(estimator, x).shap()
    assert values.index.equals(x.index)
    assert values.columns.equals(x.columns)
    assert not values["unread"].any()


@pytest.mark.parametrize(
    ("name", "metric", "scoring"),
    [
        ("histogram", "auc", "roc_auc"),
        ("histogram", None, "neg_log_loss"),
        ("histogram_regressor", None, "neg_mean_squared_error"),
    ],
)
def test_permutation_agrees_with_scikit_learn(name, metric, scoring):
    estimator, x, y = example(name)
    peer = permutation_importance(estimator, x, y, scoring=scoring, n_repeats=40, random_state=0)
    ours = reportgen.explain(estimator, x, y).permutation(metric, repeats=400)
    assert list(ours["feature"]) == list(x.columns)
    assert (np.abs(ours["estimate"] - peer.importances_mean) < 4 * peer.importances_std / np.sqrt(40)).all()


def test_classes_other_than_0_and_1_need_the_event_named():
    x, y, _ = table()
    x, labels = x[["age"]], np.array(["control", "case"])[y]
    estimator = RandomForestClassifier(5, random_state=0).fit(x, labels)
    with pytest.raises(InputError, match="event="):
        reportgen.explain(estimator, x)
    explainer = reportgen.explain(estimator, x, labels, event="case")
    np.testing.assert_allclose(
        explainer.shap()["age"] + explainer.base_value, estimator.predict_proba(x)[:, 0], atol=1e-12
    )
    assert explainer.permutation("auc")["ci_low"][0] > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, x, y: reportgen.explain(model, x).permutation(), "needs the outcomes"),
        (lambda model, x, y: reportgen.explain(model, x, y).permutation("mse"), "not a metric for this kind"),
        (lambda model, x, y: reportgen.explain(model, x, y).permutation(repeats=0), "repeats"),
        (lambda model, x, y: reportgen.explain(model, x).ice("agee", [1]), 'Did you mean "age"'),
        (lambda model, x, y: reportgen.explain(model, x).ice("unit", ["z"]), 'no level "z"'),
        (lambda model, x, y: reportgen.explain(model, x).ice("age", ["old"]), "list of numbers"),
        (lambda model, x, y: reportgen.explain(model, x.drop(columns="age")), 'needs "age"'),
        (lambda model, x, y: reportgen.explain(model, x, y[1:]), "149 values"),
        (lambda model, x, y: reportgen.explain(model, x, y + 1), 'y holds "2"'),
        (lambda model, x, y: reportgen.explain(model, x["age"]), "must be a table"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(*example("histogram_levels"))


def test_it_describes_itself_in_a_notebook():
    html = reportgen.explain(*example("histogram"))._repr_html_()
    assert "150 rows, 4 features, exact SHAP values on the log-odds scale" in html


def test_threads_and_blocks_of_rows_change_no_value(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(700, 4))
    y = x[:, 0] + x[:, 1] * x[:, 2] > 0
    forest = RandomForestClassifier(10, random_state=0).fit(x, y)

    def values(jobs):
        explainer = reportgen.explain(forest, x, y, jobs=jobs)
        return explainer.shap(), explainer.ice(1, [-1, 0, 1]), explainer.permutation()["estimate"]

    expected = values(1)
    monkeypatch.setattr("reportgen.engine.trees.BLOCK_CELLS", 2000)
    monkeypatch.setattr("reportgen.engine.trees.KEPT_CELLS", 5000)
    for found, whole in zip(values(3), expected, strict=True):
        np.testing.assert_array_equal(found, whole)
