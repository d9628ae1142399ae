import numpy as np
import pytest
from scipy import sparse

from reportgen.engine.estimators import predictions_of
from reportgen.models.active_set import MANY_INPUTS
from reportgen.models.kinds import Task
from reportgen.models.params import recipe_for
from reportgen.models.tuning import Training
from reportgen.outcomes.scoring import Target
from reportgen.study.models import ModelSpec


@pytest.mark.parametrize("strength", [0.01, 1, 4])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("binary", [True, False])
def test_a_wide_lasso_equals_the_fit_on_every_input(binary, form, strength):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, MANY_INPUTS)) * (rng.random((400, MANY_INPUTS)) < 0.2)
    # The second input is unrelated to the outcome alone, and matters only once the first is in the model.
    signal, x[:, 1] = rng.normal(size=(2, 400))
    x[:, 0] = signal + x[:, 1]
    y = 3 * signal + rng.logistic(size=400)
    y = (y > 1).astype(float) if binary else y
    loss = "log_loss" if binary else "mse"
    params = {"C": 0.03 * strength} if binary else {"alpha": 0.3 / strength}
    spec = ModelSpec(kind="lasso", params=params | {"tol": 1e-8, "max_iter": 5000})
    recipe, training = recipe_for(spec, Task(loss, *x.shape), 0), Training(form(x), Target(y), loss, [])
    assert recipe.lasso
    found, expected = training.fit(recipe), recipe.build().fit(form(x), y)
    np.testing.assert_allclose(found.coef_, expected.coef_, atol=1e-5)
    np.testing.assert_allclose(*(predictions_of(each, x, training.event) for each in (found, expected)), atol=1e-5)
    assert (found.coef_.ravel()[1] < 0) == (strength >= 1)


@pytest.mark.parametrize("params", [{"class_weight": "balanced"}, {"l1_ratio": 0.5}, {"fit_intercept": False}])
def test_another_objective_is_fitted_on_every_input(params):
    assert not recipe_for(ModelSpec(kind="lasso", params=params), Task("log_loss", 400, MANY_INPUTS), 0).lasso
