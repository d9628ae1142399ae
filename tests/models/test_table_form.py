"""A pretrained model gets what it was fitted on, or the build stops with advice that works. All data are synthetic."""

import warnings
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import skops.io
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import reportgen
from reportgen.errors import InputError
from reportgen.models.pretrained.fit import pretrained_fit
from reportgen.study.models import ModelSpec
from tests.synthetic import dataset

LABELS = {1.0: "North", 2.0: "East", 3.0: "South"}


def cohort(seed, rows=500):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "age": rng.normal(60, 15, rows).round(),
            "lactate": rng.lognormal(size=rows).round(1),
            "drug": (rng.random(rows) < 0.3) * 1.0,
            "ward": rng.choice(list(LABELS), rows),
        }
    )
    score = (x.age - 60) / 12 - np.log1p(x.lactate) + 2.5 * x.drug + 2 * (x.ward - 2)
    return x, (rng.logistic(size=rows) < score).astype(int).to_numpy()


def labelled(x, y):
    """As an SPSS file is read: the ward has labels, and codes behind them."""
    data = dataset(x.assign(ward=x.ward.map(LABELS)), y)
    code = {label: code for code, label in LABELS.items()}
    features = (replace(each, stored_codes=tuple(map(code.get, each.levels))) for each in data.features)
    return replace(data, features=tuple(features))


def predictions(estimator, data, **declared):
    return pretrained_fit(estimator, ModelSpec(name="mine", **declared), data).predictions


def boosting():
    return xgboost.XGBClassifier(n_estimators=15, max_depth=3, n_jobs=1)


def one_hot(*steps):
    encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(make_column_transformer((encoder, ["ward"]), remainder=StandardScaler()), LogisticRegression())


class ByPosition:
    """Like CatBoost, it records its columns under a name of its own, and reads them by position."""

    def fit(self, x, y):
        self.feature_names_ = list(map(str, getattr(x, "columns", range(x.shape[1]))))
        self.inner = boosting().fit(x if sparse.issparse(x) else np.asarray(x), y)
        return self

    def predict_proba(self, x):
        return self.inner.predict_proba(x if sparse.issparse(x) else np.asarray(x))

    predict = predict_proba


MODELS = {
    "boosting": boosting,
    "scaled_boosting": lambda: make_pipeline(StandardScaler(with_mean=False), boosting()),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    "logistic": lambda: LogisticRegression(max_iter=500),
    "by_position": ByPosition,
}
FORMS = {"frame": lambda x: x, "dense": lambda x: x.to_numpy(), "sparse": lambda x: sparse.csr_matrix(x.to_numpy())}


@settings(max_examples=25)
@given(
    st.sampled_from(list(MODELS)),
    st.sampled_from(list(FORMS)),
    st.sampled_from(["float32", "float64"]),
    st.permutations(["age", "lactate", "drug", "ward"]),
    st.booleans(),
    st.integers(0, 100),
)
def test_a_model_gives_its_own_answers_or_stops_until_its_table_is_declared(name, form, dtype, order, long, seed):
    (train, y), (test, test_y) = cohort(seed), cohort(seed + 1)
    estimator = MODELS[name]().fit(FORMS[form](train[order].astype(dtype)), y)
    as_the_user_would = FORMS[form](test[order].astype(dtype))
    expected, data = estimator.predict_proba(as_the_user_would)[:, 1], labelled(test, test_y)
    data = replace(data, values=sparse.csc_array(data.values)) if long else data
    try:
        ours = predictions(estimator, data)
    except InputError as error:
        assert "under its [[models]]" in str(error)
        storage = "sparse" if form == "sparse" else "dense"
        ours = predictions(estimator, data, features=order, fitted_on=[dtype, "codes", storage])
    np.testing.assert_allclose(ours, expected, atol=1e-4)
    with warnings.catch_warnings(action="ignore"):
        first = as_the_user_would.columns[0] if form == "frame" else 0
        curves = reportgen.explain(estimator, as_the_user_would).ice(first, [1])
    changed = FORMS[form](test[order].assign(**{order[0]: 1}).astype(dtype))
    np.testing.assert_allclose(curves[:, 0], estimator.predict_proba(changed)[:, 1], atol=1e-4)


@pytest.mark.parametrize("library", [lightgbm, xgboost])
def test_a_booster_gets_its_columns_in_its_own_order(library):
    x, y = cohort(0)
    if library is lightgbm:
        booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(x, y), 10)
        expected = booster.predict(x)
    else:
        booster = xgboost.train({"objective": "binary:logistic", "nthread": 1}, xgboost.DMatrix(x, y), 10)
        expected = booster.predict(xgboost.DMatrix(x))
    reordered = x[x.columns[::-1]]
    np.testing.assert_allclose(predictions(booster, dataset(reordered, y)), expected, atol=1e-5)
    explainer = reportgen.explain(booster, reordered)
    np.testing.assert_allclose(explainer.ice("age", [x.age[0]])[0], expected[0], atol=1e-5)
    assert "exact" in repr(explainer)


@pytest.mark.parametrize("read_as", ["codes", "labels"])
def test_a_pipeline_gets_an_spss_files_codes_or_labels_as_it_had_them(read_as, tmp_path):
    x, y = cohort(0)
    pyreadstat.write_sav(x.assign(died=y), tmp_path / "data.sav", variable_value_labels={"ward": LABELS})
    x = x if read_as == "codes" else x.assign(ward=x.ward.map(LABELS))
    skops.io.dump(estimator := one_hot().fit(x, y), tmp_path / "model.skops")
    (tmp_path / "study.toml").write_text(
        '[data]\npath = "data.sav"\n[[outcomes]]\ncolumn = "died"\n[[models]]\nfile = "model.skops"\nheld_out = true'
    )
    results = reportgen.analyze(tmp_path / "study.toml", methods={"run": ["performance"]}, jobs=1, cache=False)
    area = results.table("performance").query("metric == 'auc'")["estimate"].item()
    assert area == pytest.approx(roc_auc_score(y, estimator.predict_proba(x)[:, 1]), abs=1e-3)


@pytest.mark.parametrize(
    "make",
    [one_hot, lambda: one_hot(SimpleImputer(strategy="most_frequent")), lambda: CalibratedClassifierCV(one_hot())],
)
def test_levels_that_the_encoder_does_not_know_stop_the_build_until_they_are_declared_new(make):
    x, y = cohort(0)
    estimator = make().fit(x.assign(ward=x.ward.map(LABELS)), y)
    renamed = x.assign(ward=x.ward.map(LABELS | {3.0: "S"}))
    with pytest.raises(InputError, match=r'knows "ward" by the levels "East", "North", "South".*"S".*other_levels'):
        predictions(estimator, dataset(renamed, y))
    with pytest.raises(InputError, match='but X has "S"'):
        reportgen.explain(estimator, renamed)
    ours = predictions(estimator, dataset(renamed, y), fitted_on="other_levels")
    np.testing.assert_allclose(ours, estimator.predict_proba(renamed)[:, 1])


def test_advice_to_read_a_number_as_levels_and_to_list_the_columns_works_from_python():
    x, y = cohort(0)
    x["ward"] = np.random.default_rng(0).integers(0, 30, len(x))

    def area(model, **more):
        given = {"methods": {"run": ["performance"]}, "held_out": True, "jobs": 1, **more}
        results = reportgen.analyze(data=x.assign(y=y), outcome="y", models={"mine": model}, **given)
        return results.table("performance").query("metric == 'auc'")["estimate"].item()

    encoding = one_hot().fit(x, y)
    with pytest.raises(InputError, match=r'type = "category" under \[features."ward"\]'):
        area(encoding)
    own = roc_auc_score(y, encoding.predict_proba(x)[:, 1])
    assert area(encoding, features={"ward": {"type": "category"}}) == pytest.approx(own, abs=1e-3)

    order = ["drug", "lactate", "age", "ward"]
    unnamed = LogisticRegression(max_iter=500).fit(x[order].to_numpy(), y)
    with pytest.raises(InputError, match=r"features = \[\.\.\.\]"):
        area(unnamed)
    own = roc_auc_score(y, unnamed.predict_proba(x[order].to_numpy())[:, 1])
    assert area({"model": unnamed, "features": order}) == pytest.approx(own, abs=1e-3)


@pytest.mark.parametrize(("form", "dtype"), [("dense", "float64"), ("sparse", "float64"), ("frame", "float32")])
def test_storage_and_precision_are_worked_out(form, dtype):
    (x, y), (test, test_y) = cohort(0), cohort(1, 1500)
    estimator = MODELS["scaled_boosting"]().fit(FORMS[form](x.astype(dtype)), y)
    data = dataset(test, test_y)
    declared = {"features": list(x)} if form == "sparse" else {}
    ours = predictions(estimator, replace(data, values=sparse.csc_array(data.values)), **declared)
    np.testing.assert_allclose(ours, estimator.predict_proba(FORMS[form](test.astype(dtype)))[:, 1], atol=1e-5)


def test_a_clip_beyond_the_data_is_not_taken_for_a_line():
    x, y = cohort(0)
    estimator = make_pipeline(MinMaxScaler(clip=True), LogisticRegression()).fit(x, y)
    with pytest.warns(UserWarning, match="explained through those alone"):
        explainer = reportgen.explain(estimator, x[:40])
    np.testing.assert_allclose(explainer.ice("age", [200])[:, 0], estimator.predict_proba(x[:40].assign(age=200))[:, 1])
