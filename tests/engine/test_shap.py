from itertools import combinations
from math import comb

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor

from reportgen.api.explain import explain
from reportgen.engine.batched import BatchedModel
from tests.engine.estimators import GENERAL, ON_COMPLETE_NUMBERS, ON_NUMBERS, TUNED, example, predicted, tolerance


def shapley(worth, players):
    """From the definition. `worth` takes the set of known features."""
    worths = {known: worth(known) for size in range(players + 1) for known in combinations(range(players), size)}
    return [
        sum(
            (worths[tuple(sorted((*known, j)))] - value) / (players * comb(players - 1, len(known)))
            for known, value in worths.items()
            if j not in known
        )
        for j in range(players)
    ]


@pytest.mark.parametrize("name", [name for name in ON_NUMBERS | ON_COMPLETE_NUMBERS if name != "adaboost"])
@pytest.mark.filterwarnings("ignore:LightGBM binary classifier")
def test_tree_shap_equals_the_shap_package(name):
    estimator, x, _ = example(name)
    expected = shap.TreeExplainer(estimator).shap_values(x)
    expected = expected[..., 1] if expected.ndim == 3 else expected
    np.testing.assert_allclose(explain(estimator, x).shap(), expected, rtol=0, atol=max(tolerance(name), 1e-8))


@given(st.integers(0, 2**32), st.integers(1, 25), st.integers(2, 300))
def test_tree_shap_equals_the_shap_package_on_any_shape(seed, width, rows):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width)).round(1)
    forest = RandomForestRegressor(2, random_state=0).fit(x, rng.normal(size=rows))
    np.testing.assert_allclose(explain(forest, x).shap(), shap.TreeExplainer(forest).shap_values(x), rtol=0, atol=1e-8)


def test_native_categories_get_their_shapley_values():
    estimator, x, _ = example("histogram_levels")
    inputs = estimator._preprocessor.transform(x[:4])
    feature_of = np.argsort(~estimator.is_categorical_, kind="stable")

    def expected(predictor, k, row, known):
        node = predictor.nodes[k]
        if node["is_leaf"]:
            return node["value"]
        children, value = (node["left"], node["right"]), row[node["feature_idx"]]
        if feature_of[node["feature_idx"]] not in known:
            shares = (predictor.nodes[child]["count"] * expected(predictor, child, row, known) for child in children)
            return sum(shares) / node["count"]
        if np.isnan(value):
            left = node["missing_go_to_left"]
        elif node["is_categorical"]:
            left = predictor.raw_left_cat_bitsets[node["bitset_idx"], 0] >> int(value) & 1
        else:
            left = value <= node["num_threshold"]
        return expected(predictor, children[0 if left else 1], row, known)

    truth = [
        shapley(lambda known, row=row: sum(expected(tree, 0, row, known) for (tree,) in estimator._predictors), 6)
        for row in inputs
    ]
    ours = explain(estimator, x).shap()[:4]
    assert ours["unit"].abs().max() > 0.05
    np.testing.assert_allclose(ours, truth, rtol=0, atol=1e-10)


def test_lightgbm_categories_get_its_own_contributions():
    estimator, x, _ = example("lightgbm_levels")
    np.testing.assert_allclose(explain(estimator, x).shap(), estimator.predict(x, pred_contrib=True)[:, :-1], atol=1e-8)


def interventional(estimator, row, background):
    def worth(known):
        mixed = background.copy()
        for j in known:
            mixed.iloc[:, j] = row.iloc[j]
        return predicted(estimator, mixed).mean()

    return shapley(worth, len(row))


def test_linear_shap_equals_shapley_values():
    estimator, x, _ = example("lasso_pipeline")
    np.testing.assert_allclose(
        explain(estimator, x).shap().iloc[0], interventional(estimator, x.iloc[0], x), atol=1e-10
    )


def test_sampled_shap_is_exact_up_to_pairwise_interactions_on_a_small_background():
    estimator, x, _ = example("polynomial")
    ours = explain(estimator, x[:8]).shap().iloc[0]
    np.testing.assert_allclose(ours, interventional(estimator, x.iloc[0], x[:8]), atol=1e-8)


def test_sampled_shap_is_near_the_values_for_the_whole_background():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(400, 12)), np.linspace(0, 2, 12)
    model = BatchedModel("outcome", 12, np.arange(12), lambda rows: rows @ weights, 1.0)
    values, base = model.shap(x, x, rng)
    exact = (x - x.mean(axis=0)) * weights
    np.testing.assert_allclose(np.abs(values).mean(axis=0), np.abs(exact).mean(axis=0), rtol=0.1, atol=1e-12)
    assert base == pytest.approx((x @ weights).mean(), abs=0.05 * (x @ weights).std())


@pytest.mark.parametrize("name", TUNED | GENERAL)
def test_values_add_up_to_the_estimators_own_prediction(name):
    estimator, x, _ = example(name)
    explainer = explain(estimator, x[:40])
    total = explainer.shap().sum(axis=1) + explainer.base_value
    total = expit(total) if explainer.scale == "log_odds" else total
    np.testing.assert_allclose(total, predicted(estimator, x[:40]), rtol=0, atol=tolerance(name))


def test_values_that_do_not_add_up_stop_the_run():
    rng = np.random.default_rng(0)
    unsteady = BatchedModel("outcome", 2, np.arange(2), lambda rows: rng.normal(size=len(rows)), 1.0)
    with pytest.raises(ArithmeticError, match="miss the prediction"):
        unsteady.shap(np.eye(2), np.ones((3, 2)), rng)
