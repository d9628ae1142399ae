import numpy as np
import pytest

from reportgen.api.explain import explain
from reportgen.models.pretrained.fit import pretrained_fit
from reportgen.pipeline.tasks import Workspace
from reportgen.study.models import ModelSpec
from tests.engine.estimators import example
from tests.synthetic import dataset, fitted, run


def importance(data, fit):
    return run("native_importance", data, fit)["native_importance"].set_index("feature")


def pretrained(name):
    estimator, x, y = example(name)
    data = dataset(x, y)
    return estimator, importance(data, pretrained_fit(estimator, ModelSpec(name=name), data))


@pytest.mark.parametrize(
    ("name", "metric"), [("forest", "gini"), ("tree", "gini"), ("adaboost", "gini"), ("boosting", "gain")]
)
def test_tree_importance_equals_scikit_learns(name, metric):
    estimator, table = pretrained(name)
    np.testing.assert_allclose(table["estimate"], estimator.feature_importances_)
    assert set(table["metric"]) == {metric}


def test_gain_equals_lightgbms():
    estimator, table = pretrained("lightgbm_levels")
    gain = estimator.booster_.feature_importance("gain")
    np.testing.assert_allclose(table["estimate"], gain / gain.sum(), rtol=1e-5)


def test_histogram_boostings_gain_goes_to_the_right_columns_when_some_are_categories():
    estimator, table = pretrained("histogram_levels")
    assert (
        table["estimate"].idxmax()
        == "age"
        == explain(estimator, example("histogram_levels")[1]).shap().abs().mean().idxmax()
    )
    assert table["estimate"]["unit"] > table["estimate"]["noise"]


def test_coefficients_are_on_a_common_scale():
    rng = np.random.default_rng(0)
    grams, tonnes = rng.normal(size=(2, 2000)) * [[1000], [0.001]]
    workspace = Workspace(
        dataset({"grams": grams, "tonnes": tonnes}, grams / 500 - 3000 * tonnes + rng.normal(size=2000))
    )
    table = importance(workspace, fitted(workspace, "lasso"))
    np.testing.assert_allclose(table["estimate"], [2, 3], rtol=0.05)
    assert set(table["metric"]) == {"coefficient"}


def test_neighbours_have_none():
    _, table = pretrained("neighbours")
    assert table["estimate"].isna().all()
    assert set(table["metric"]) == {"none"}
