from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from reportgen.api.explain import explain
from reportgen.engine import libraries, trees
from reportgen.engine.batched import BatchedModel
from reportgen.engine.model import Change
from tests.engine.estimators import GENERAL, TUNED, example, predicted, tolerance


@cache
def explained(name):
    estimator, x, _ = example(name)
    return explain(estimator, x)


def by_hand(name, rows, change):
    """The estimator's own answers, for copies of the table with the change written in."""
    estimator, x, _ = example(name)
    values = np.broadcast_to(change.values, (len(rows), *change.values.shape[-2:]))
    changed = np.repeat(rows, values.shape[1], axis=0)
    changed[:, list(change.columns)] = values.reshape(len(changed), -1)
    frame = x.iloc[np.zeros(len(changed), dtype=int)].copy()
    for j, (label, dtype) in enumerate(x.dtypes.items()):
        codes = np.nan_to_num(changed[:, j], nan=-1).astype(int)
        frame[label] = type(x[label].array).from_codes(codes, dtype=dtype) if dtype == "category" else changed[:, j]
    return predicted(estimator, frame).reshape(len(rows), -1)


@pytest.mark.parametrize("name", TUNED | GENERAL)
def test_each_estimator_takes_the_path_meant_for_it(name):
    assert isinstance(explained(name)._model, BatchedModel) == (name in GENERAL)


@pytest.mark.parametrize("name", TUNED | GENERAL)
@given(st.integers(0, 2**32), st.sampled_from([1, 1, 1, 2, 4]), st.sampled_from([1, 2, 5, 20]), st.booleans())
def test_what_if_equals_predicting_changed_rows(name, seed, width, m, shared):
    rng, explainer = np.random.default_rng(seed), explained(name)
    rows = explainer._rows[rng.choice(len(explainer._rows), rng.integers(1, 25))]
    columns = rng.permutation(rows.shape[1])[:width]
    donors = rng.integers(len(explainer._rows), size=(m, width) if shared else (len(rows), m, width))
    change = Change(tuple(columns), explainer._rows[donors, columns])
    (answers,) = explainer._model.what_if(rows, [change])
    np.testing.assert_allclose(answers, by_hand(name, rows, change), rtol=0, atol=tolerance(name))


@pytest.mark.parametrize("name", ["forest", "histogram", "xgboost", "lightgbm", "boosting"])
def test_values_at_and_beside_a_threshold_go_the_way_that_the_library_sends_them(name):
    explainer = explained(name)
    nodes = explainer._model.flat.nodes
    cuts = nodes["threshold"][(nodes["column"] == 0) & (np.abs(nodes["threshold"]) < 1e9)][:40]
    grid = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), cuts.astype(np.float32)])
    expected = by_hand(name, explainer._rows, Change((0,), grid[:, None]))
    np.testing.assert_allclose(explainer.ice("age", grid), expected, rtol=0, atol=tolerance(name))


def test_long_tables_go_in_blocks_with_the_same_answers(monkeypatch):
    explainer = explained("forest")
    rows, model = explainer._rows, explainer._model
    changes = [Change((0,), rows[:7, :1]), Change((1, 2), np.stack([rows[::-1, 1:3]] * 3, axis=1))]
    whole = list(model.what_if(rows, changes))
    monkeypatch.setattr(trees, "BLOCK_CELLS", 500)
    monkeypatch.setattr(trees, "KEPT_CELLS", 1000)
    monkeypatch.setattr(trees, "WALKS", 20)
    for answers, expected in zip(model.what_if(rows, changes), whole, strict=True):
        np.testing.assert_array_equal(answers, expected)


@pytest.mark.parametrize("name", ["tree", "histogram", "logistic_pipeline"])
def test_a_changed_row_ties_exactly_with_an_equal_row(name):
    explainer = explained(name)
    rows = explainer._rows.copy()
    answers = explainer.ice("age", [40, 55, 70])[:, 1]
    rows[:, 0] = 55
    np.testing.assert_array_equal(answers, explainer._model.predict(rows))


@pytest.mark.parametrize("estimator", [RandomForestClassifier(5, random_state=0), LogisticRegression()])
def test_sparse_rows_give_the_answers_of_dense_ones(estimator):
    rng = np.random.default_rng(0)
    x = sparse.random_array((200, 30), density=0.2, rng=rng, format="csr")
    y = (x[:, [0, 1]].sum(axis=1) > rng.random(200) / 2).astype(int)
    thin, dense = (explain(estimator.fit(x, y), rows, y) for rows in (x, x.toarray()))
    assert thin._model.exact_shap
    np.testing.assert_allclose(thin.ice(1, [0, 0.3, 1]), dense.ice(1, [0, 0.3, 1]), atol=1e-12)
    np.testing.assert_allclose(thin.shap(), dense.shap(), atol=1e-12)
    np.testing.assert_allclose(thin.permutation()["estimate"], dense.permutation()["estimate"], atol=1e-12)


def test_trees_that_are_misread_fall_back_to_the_general_path(monkeypatch):
    monkeypatch.setattr(libraries, "_up_to_in_float32", lambda threshold: threshold + 1)
    estimator, x, _ = example("forest")
    explainer = explain(estimator, x)
    assert "sampled" in repr(explainer)
    np.testing.assert_allclose(explainer.ice("age", [50])[:, 0], predicted(estimator, x.assign(age=50.0)))


def test_a_link_that_we_do_not_know_falls_back_to_the_general_path():
    _, x, y = example("histogram_regressor")
    estimator = HistGradientBoostingRegressor(loss="poisson", max_iter=5).fit(x, np.exp(y))
    np.testing.assert_allclose(explain(estimator, x).ice("age", [50])[:, 0], estimator.predict(x.assign(age=50.0)))


def test_a_model_without_any_split_is_a_constant():
    x = np.arange(20.0).reshape(10, 2)
    explainer = explain(DecisionTreeRegressor().fit(x, np.full(10, 3.0)), x)
    assert (explainer.ice(0, [1, 2, 3]) == 3).all()
    assert not explainer.shap().to_numpy().any()
    assert explainer.base_value == 3
