import pickle
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import reportgen
from reportgen.errors import InputError
from reportgen.models.pretrained.files import load_model
from reportgen.models.pretrained.fit import pretrained_fit
from reportgen.study.models import ModelSpec
from tests.engine.estimators import GENERAL, TUNED, example, predicted, table, tolerance
from tests.synthetic import dataset

SPEC = ModelSpec(name="mine", file="model.skops")
X, Y, _ = table()
COMPLETE = ["age", "visits"]


def with_event(event, y=Y):
    data = dataset(X, y)
    return replace(data, outcomes=(replace(data.outcome, event=event),))


@pytest.mark.parametrize("name", TUNED | GENERAL)
def test_a_pretrained_model_gets_its_own_columns_in_any_order(name):
    estimator, x, y = example(name)
    (fold,) = pretrained_fit(estimator, SPEC, dataset(x[x.columns[::-1]].assign(extra=1.0), y)).folds
    np.testing.assert_allclose(fold.predictions, predicted(estimator, x), rtol=0, atol=tolerance(name))
    assert fold.model.exact_shap == (name in TUNED)
    assert not fold.model.used[-1]


def test_training_rows_never_pass_as_test_rows():
    estimator, data = LogisticRegression().fit(X[COMPLETE], Y), dataset(X, Y)
    assert not pretrained_fit(estimator, SPEC, data).held_out
    assert pretrained_fit(estimator, SPEC.model_copy(update={"held_out": True}), data).held_out
    marked = pretrained_fit(estimator, SPEC, replace(data, test=np.arange(400) >= 300))
    assert marked.held_out
    assert list(marked.tested) == list(range(300, 400))


@pytest.mark.parametrize(("classes", "event"), [(("control", "case"), "case"), ((2, 1), "1"), ((False, True), "yes")])
def test_the_event_is_found_by_name_never_by_order(classes, event):
    estimator = LogisticRegression(tol=1e-8).fit(X[COMPLETE], np.array(classes)[Y])
    expected = estimator.predict_proba(X[COMPLETE])[:, list(estimator.classes_).index(classes[1])]
    np.testing.assert_allclose(pretrained_fit(estimator, SPEC, with_event(event)).predictions, expected)


def test_several_classes_can_make_up_the_event():
    grades = np.where(Y == 0, "none", np.where(X.noise > 0, "mild", "severe"))
    estimator = LogisticRegression(max_iter=1000).fit(X[COMPLETE], grades)
    predictions = pretrained_fit(estimator, SPEC, with_event("mild, severe")).predictions
    np.testing.assert_allclose(predictions, 1 - estimator.predict_proba(X[COMPLETE])[:, 1])


@pytest.mark.parametrize(
    ("make", "event", "message"),
    [
        (lambda: LogisticRegression().fit(X[COMPLETE].add_suffix("s"), Y), "1", '"ages", "visitss".*mean "age"'),
        (lambda: LogisticRegression().fit(X[COMPLETE].to_numpy(), Y), "1", "2 unnamed columns, but the data has 6"),
        (lambda: LogisticRegression().fit(X[COMPLETE], Y), "dead", 'classes "0", "1".*dead'),
        (lambda: LogisticRegression().fit(X[COMPLETE], 1 - Y), "1", "seem reversed"),
        (lambda: LogisticRegression().fit(X[["lactate"]].fillna(0), Y), "1", "cannot predict from this data.*NaN"),
        (lambda: LinearRegression().fit(X[COMPLETE], Y), "1", "is a regressor"),
        (lambda: LinearSVC().fit(X[COMPLETE], Y), "1", "no probabilities"),
        (LogisticRegression, "1", "has not been fitted"),
        (dict, "1", "cannot predict"),
    ],
)
def test_a_model_that_does_not_fit_the_data_is_refused_by_name(make, event, message):
    with pytest.raises(InputError, match=f'Model "mine".*{message}'):
        pretrained_fit(make(), SPEC, with_event(event))


@pytest.mark.parametrize("name", ["tree", "boosting", "histogram_levels", "forest_pipeline", "neighbours"])
def test_ordinary_models_load_from_skops_without_trust(name, tmp_path):
    estimator, x, _ = example(name)
    skops.io.dump(estimator, tmp_path / SPEC.file)
    np.testing.assert_array_equal(predicted(load_model(SPEC, tmp_path, False), x), predicted(estimator, x))


def test_a_pickle_needs_trust_whatever_its_name(tmp_path):
    joblib.dump(example("tree")[0], tmp_path / SPEC.file)
    with pytest.raises(InputError, match="--trust-pickle"):
        load_model(SPEC, tmp_path, False)
    assert load_model(SPEC, tmp_path, True).tree_.node_count == example("tree")[0].tree_.node_count


def test_a_skops_file_with_an_unknown_function_needs_trust(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(np.nan_to_num), LogisticRegression()).fit(X[COMPLETE], Y)
    skops.io.dump(pipeline, tmp_path / SPEC.file)
    with pytest.raises(InputError, match=r"nan_to_num.*--trust-pickle"):
        load_model(SPEC, tmp_path, False)
    assert load_model(SPEC, tmp_path, True)[0].func is np.nan_to_num


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("forest", "left_child", 10**6),
        ("forest", "right_child", 0),
        ("forest", "feature", 4),
        ("histogram", "left", 10**6),
        ("histogram", "feature_idx", -1),
        ("histogram", "is_categorical", 1),
    ],
)
def test_a_tree_whose_indices_leave_their_bounds_is_refused(name, field, value, tmp_path):
    estimator = pickle.loads(pickle.dumps(example(name)[0]))
    nodes = estimator[3].tree_.__getstate__()["nodes"] if name == "forest" else estimator._predictors[3][0].nodes
    nodes[field][0] = value
    skops.io.dump(estimator, tmp_path / SPEC.file)
    with pytest.raises(InputError, match="damaged tree"):
        load_model(SPEC, tmp_path, False)


def test_a_missing_or_unreadable_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r'no file "model\.skops"'):
        load_model(SPEC, tmp_path, True)
    (tmp_path / SPEC.file).write_bytes(b"not a model")
    with pytest.raises(InputError, match=r'"model\.skops" cannot be read'):
        load_model(SPEC, tmp_path, True)


def test_a_code_such_as_999_reaches_the_model_only_as_the_study_says():
    rng = np.random.default_rng(0)
    lab = np.where(rng.random(300) < 0.2, 999, rng.normal(10, 2, 300).round(1))
    rows = pd.DataFrame({"lab": lab, "y": (rng.random(300) < np.where(lab == 999, 0.8, 0.3)).astype(int)})
    model = LogisticRegression().fit(rows[["lab"]], rows.y)
    settings = {"outcome": "y", "models": {"mine": model}, "held_out": True, "methods": {"run": ["performance"]}}
    with pytest.raises(InputError, match=r"missing = \[999\] if"):
        reportgen.analyze(rows, **settings)
    scores = reportgen.analyze(rows, features={"lab": {"missing": []}}, **settings).table("performance")
    assert scores.set_index("metric").estimate["auc"] == pytest.approx(roc_auc_score(rows.y, lab))
