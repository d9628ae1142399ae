import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset, Feature
from reportgen.engine.model import Change
from reportgen.errors import InputError
from reportgen.models import training
from reportgen.models.kinds import MODEL_KINDS
from reportgen.models.training import check_spec, fit_fold
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.metrics import row_loss
from reportgen.study.models import ModelSpec
from tests.synthetic import dataset

TRAIN, TEST = np.arange(500), np.arange(500, 2000)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    import sklearn.ensemble  # noqa: F401  (its OpenMP must be loaded before it can be limited)

    with threadpool_limits(1):
        yield


@cache
def untidy(binary):
    """Missing values, a far outlier, a timestamp, 300 levels of noise, and a column that only test rows have."""
    rng, rows = np.random.default_rng(0), 2000
    signal, unit = rng.normal(size=rows), rng.choice(["a", "b", "c", "d", None], rows)
    score = 1.5 * signal + 2 * np.isin(unit, ["b", "d"]) - 1.5
    columns = {
        "signal": np.where(rng.random(rows) < 0.1, np.nan, 1.7e9 + signal),
        "unit": unit,
        "postcode": rng.integers(0, 300, rows).astype(str),
        "wild": np.where(np.arange(rows) % 700 == 699, 1e12, rng.normal(size=rows)),
        "late": np.where(np.arange(rows) < 500, np.nan, 1.0),
    }
    return dataset(columns, rng.logistic(size=rows) < score if binary else 1e6 + 1e3 * (score + rng.normal(size=rows)))


@cache
def fold_of(kind, binary):
    return fit_fold(untidy(binary), ModelSpec(kind=kind), TRAIN, TEST, 0)


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_every_classifier_learns_from_an_untidy_table_and_is_calibrated(kind):
    y, risk = untidy(True).outcome.values[TEST], fold_of(kind, True).predictions
    assert roc_auc_score(y, risk) > 0.75
    assert row_loss("log_loss", y, risk).max() < 8
    fifths = np.array_split(np.argsort(risk, kind="stable"), 5)
    assert np.mean([abs(risk[rows].mean() - y[rows].mean()) for rows in fifths]) < 0.07


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_every_regressor_learns_from_an_untidy_table(kind):
    y = untidy(False).outcome.values[TEST]
    assert 1 - row_loss("mse", y, fold_of(kind, False).predictions).mean() / y.var() > 0.5


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_a_fold_survives_pickling_and_answers_what_ifs(kind, binary):
    fold, rows = pickle.loads(pickle.dumps(fold_of(kind, binary))), untidy(binary).rows(TEST[:30])
    assert fold.model.exact_shap == (fold.native is not None) == (kind not in ("knn", "neural_network"))
    (answers,) = fold.model.what_if(rows, [Change((1,), np.array([[0], [1], [np.nan]]))])
    for k, level in enumerate([0, 1, np.nan]):
        rows[:, 1] = level
        np.testing.assert_allclose(answers[:, k], fold.model.predict(rows), rtol=1e-9)
    values, base = fold.model.shap(rows, untidy(binary).rows(TRAIN), np.random.default_rng(0))
    np.testing.assert_allclose(values.sum(axis=1) + base, fold.model.predict(rows, additive=True), rtol=1e-8)


@pytest.mark.parametrize("kind", ["gradient_boosting", "lasso", "adaboost", "decision_tree", "knn"])
def test_wide_noise_gives_no_confident_risks(kind):
    rng = np.random.default_rng(1)
    data = dataset(dict(enumerate(rng.normal(size=(1200, 700)))), rng.random(700) < 0.3)
    fold = fit_fold(data, ModelSpec(kind=kind), np.arange(200), np.arange(200, 700), 0)
    y = data.outcome.values[fold.test]
    assert row_loss("log_loss", y, fold.predictions).mean() < 1.12 * row_loss("log_loss", y, np.full(500, 0.3)).mean()


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_a_handful_of_rows_can_be_fitted(kind):
    data = dataset({"x": [1.0, 2, 3, 4, 5, 6, 7], "g": list("abcabca")}, [0, 0, 0, 0, 1, 0, 1])
    risk = fit_fold(data, ModelSpec(kind=kind), np.arange(5), np.arange(5, 7), 0).predictions
    assert ((risk > 0) & (risk < 1)).all()


@pytest.mark.parametrize("kind", ["lasso", "linear", "gradient_boosting", "knn"])
def test_sparse_features_beside_dense_ones(kind, monkeypatch):
    monkeypatch.setattr(training, "DENSE_CELLS", 1000)
    rng, rows = np.random.default_rng(0), 2000
    codes = (rng.random((rows, 300)) < np.where(np.arange(300) == 250, 0.3, 0.02)).astype(float)
    year, unit = np.where(rng.random(rows) < 0.05, np.nan, rng.normal(2015, 3, rows)), rng.integers(0, 3, rows)
    risk = expit(3 * codes[:, 250] + np.nan_to_num(year - 2015) / 3 + 2 * (unit == 0) - 2)
    features = Feature("year", "number"), Feature("unit", "category", ("a", "b", "c"))
    features += tuple(Feature(str(j), "binary", ("0", "1")) for j in range(300))
    outcome = Outcome("y", kind_named("binary"), (rng.random(rows) < risk).astype(float))
    data = Dataset(features, sparse.csc_array(np.column_stack([year, unit, codes])), (outcome,))
    fold = fit_fold(data, ModelSpec(kind=kind), TEST, TRAIN, 0)
    assert (
        roc_auc_score(outcome.values[TRAIN], fold.predictions)
        > roc_auc_score(outcome.values[TRAIN], risk[TRAIN]) - 0.06
    )
    assert fold.model.used[[0, 1, 252]].all()
    assert kind in ("lasso", "linear") or fold.model.used.sum() <= 100
    np.testing.assert_allclose(fold.model.predict(data.rows(TRAIN).toarray()), fold.predictions, atol=1e-12)


def test_test_rows_have_no_part_in_the_fit():
    data = untidy(True)
    y, values = data.outcome.values.copy(), data.values.copy()
    y[TEST], values[TEST, 3] = 1 - y[TEST], 5
    altered = replace(data, values=values, outcomes=(replace(data.outcome, values=y),))
    for kind in ("lasso", "gradient_boosting"):
        model = fit_fold(altered, ModelSpec(kind=kind), TRAIN, TEST, 0).model
        np.testing.assert_array_equal(model.predict(data.rows(TEST)), fold_of(kind, True).predictions)


@pytest.mark.parametrize("kind", ["lasso", "gradient_boosting", "lightgbm"])
def test_fits_in_threads_repeat_exactly(kind):
    def fit(_):
        threadpool_limits(1)
        return fit_fold(untidy(True), ModelSpec(kind=kind), TRAIN, TEST, 0).predictions

    with ThreadPoolExecutor(2) as pool:
        for predictions in pool.map(fit, range(3)):
            np.testing.assert_array_equal(predictions, fold_of(kind, True).predictions)


@pytest.mark.parametrize("kind", ["lasso", "decision_tree", "knn", "gradient_boosting"])
@pytest.mark.parametrize("columns", [[1, 3], []])
def test_a_refit_reads_only_the_columns_given(kind, columns):
    fold = fit_fold(untidy(True), ModelSpec(kind=kind), TRAIN, TEST, 0, np.array(columns))
    rows = untidy(True).rows(TEST)
    rows[:, 0] = 0
    np.testing.assert_array_equal(fold.model.predict(rows), fold.predictions)
    assert fold.model.used[1] == bool(columns)


def test_a_surrogate_follows_a_simulator_closely_on_a_bounded_sample():
    factors = np.random.default_rng(0).integers(0, 5, (4, 3000)).astype(float)
    data = replace(dataset(dict(enumerate(factors)), factors[0] * factors[1] + factors[2] ** 2), cell=np.arange(3000))
    spec = ModelSpec(kind="random_forest", params={"training_rows": 1000, "n_estimators": 20})
    fold = fit_fold(data, spec, np.arange(2500), np.arange(2500, 3000), 0)
    assert row_loss("mse", data.outcome.values[fold.test], fold.predictions).mean() < 0.01 * data.outcome.values.var()
    assert "sample of about 1,000 rows" in fold.settings
    assert "n_estimators = 20" in fold.settings


def test_tree_and_linear_folds_load_without_scikit_learn(tmp_path):
    (tmp_path / "folds").write_bytes(pickle.dumps([fold_of(kind, True) for kind in ("gradient_boosting", "lasso")]))
    script = "import pickle, sys; pickle.load(open('folds', 'rb')); assert not {'sklearn', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        ("random_forest", {"n_estimator": 5}, 'no parameter "n_estimator". Did you mean "n_estimators"'),
        ("xgboost", {"max_dept": 5}, 'Did you mean "max_depth"'),
        ("random_forest", {"n_estimators": 0}, "n_estimators"),
        ("gradient_boosting", {"learning_rate": "fast"}, "learning_rate"),
        ("lightgbm", {"num_leaves": 1}, "num_leaves"),
        ("knn", {"n_neighbors": 5000}, "n_neighbors"),
        ("lasso", {"solver": "lbfgs"}, "solver = lbfgs"),
        ("linear", {"training_rows": "all"}, "training_rows"),
    ],
)
def test_wrong_parameters_are_named(kind, params, message):
    with pytest.raises(InputError, match=message):
        check_spec(ModelSpec(kind=kind, params=params), untidy(True))


@pytest.mark.parametrize(
    ("kind", "params"),
    [("adaboost", {"max_depth": 1, "n_estimators": 9}), ("lasso", {"C": 0.3}), ("gradient_boosting", {"max_iter": 7})],
)
def test_the_users_parameters_are_used_and_not_tuned(kind, params):
    check_spec(spec := ModelSpec(kind=kind, params=params), untidy(True))
    settings = fit_fold(untidy(True), spec, TRAIN, TEST, 0).settings
    assert all(f"{name} = {value}" in settings for name, value in params.items())
    assert "chose" not in settings


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match=r"reportgen\[xgboost\]"):
        check_spec(ModelSpec(kind="xgboost"), untidy(True))
