"""Models and tables in the forms that users have them: boosters' files, unfitted pipelines, functions, other frames."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, brier_score_loss
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import reportgen
from reportgen.errors import InputError
from reportgen.site.blocks import Figure
from reportgen.site.pages import pages
from tests.studies_on_disk import cohort

PEOPLE = cohort()
X = PEOPLE[["age", "sodium"]]


def analysed(models, table=PEOPLE, run=("performance",), **settings):
    settings = {"outcome": "died", "methods": {"run": list(run)}, "jobs": 1} | settings
    return reportgen.analyze(data=table, models=models, **settings)


def brier(results):
    return results.table("performance").set_index("metric").estimate["brier"]


def saved(path):
    if path.suffix == ".txt":
        model = pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1).fit(X, PEOPLE.died)
        model.booster_.save_model(path)
    else:
        model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=8, n_jobs=1).fit(X, PEOPLE.died)
        model.save_model(path)
    return model.predict_proba(X)[:, 1]


@pytest.mark.parametrize("name", ["model.ubj", "model.txt"])
def test_a_boosters_own_file_needs_no_trust_and_no_coding_of_the_outcome(tmp_path, name):
    risks = saved(tmp_path / name)
    table = PEOPLE.assign(died=np.where(PEOPLE.died, "Dead", "Alive"))
    results = analysed({"own": {"file": tmp_path / name}}, table, event="Dead", held_out=True)
    assert brier(results) == pytest.approx(brier_score_loss(PEOPLE.died, risks), rel=1e-5)


@pytest.mark.parametrize("name", ["model.json", "model.txt"])
def test_a_file_that_is_cut_short_is_called_damaged(tmp_path, name):
    saved(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged, cut short"):
        analysed({"own": {"file": path}})


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "is empty"), (b"[{}]", "holds no model"), (b"PK\3\4", "damaged")]
)
def test_trust_is_not_advised_for_what_is_no_pickle(tmp_path, content, message):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        analysed({"own": {"file": tmp_path / "model.json"}})
    assert "trust-pickle" not in str(raised.value)


def test_an_unfitted_pipeline_is_cross_validated_and_left_unfitted():
    table = PEOPLE[["age", "smoker", "ward", "died"]].astype({"smoker": "category"})
    encode = OneHotEncoder(drop="first"), make_column_selector(dtype_include="category")
    pipeline = make_pipeline(make_column_transformer(encode, ("passthrough", ["age"])), LogisticRegression())
    results = analysed({"mine": pipeline}, table, validation={"column": "ward"})
    by_ward = {"groups": table.ward, "cv": LeaveOneGroupOut(), "method": "predict_proba"}
    risks = cross_val_predict(pipeline, table[["age", "smoker"]], table.died, **by_ward)[:, 1]
    assert brier(results) == pytest.approx(brier_score_loss(table.died, risks), rel=1e-5)
    assert not hasattr(pipeline[-1], "coef_")


def by_hand(rows):
    return expit(-1.5 + 0.07 * (rows["age"] - 60) + (rows["smoker"] == "yes"))


def test_a_function_is_scored_and_explained():
    results = analysed({"mine": by_hand}, run=["performance", "permutation"], held_out=True)
    assert brier(results) == pytest.approx(brier_score_loss(PEOPLE.died, by_hand(PEOPLE)))
    assert set(results.table("permutation").query("estimate != 0").feature) == {"age", "smoker"}
    with pytest.raises(InputError, match="outside 0 to 1"):
        analysed({"mine": lambda rows: rows["age"]})


def test_explain_takes_a_function_of_a_table_or_of_an_array():
    for function in (lambda rows: 2 * rows["age"], lambda rows: 2 * rows[:, 0]):
        explainer = reportgen.explain(function, pa.Table.from_pandas(X[:40]))
        values = explainer.shap()
        assert (values.age + explainer.base_value).tolist() == pytest.approx((2 * X.age[:40]).tolist())
        assert not values.sodium.any()


def test_the_drop_in_accuracy_is_that_of_shuffling_by_hand():
    table, rng = PEOPLE[["age", "smoker"]], np.random.default_rng(0)
    drop = reportgen.explain(by_hand, table, PEOPLE.died).permutation("accuracy", 100).estimate[0]
    shuffled = (table.assign(age=rng.permutation(table.age)) for _ in range(100))
    after = np.mean([accuracy_score(PEOPLE.died, by_hand(each) > 0.5) for each in shuffled])
    assert drop == pytest.approx(accuracy_score(PEOPLE.died, by_hand(table) > 0.5) - after, abs=0.006)


def test_another_librarys_table_gives_the_same_results():
    own, other = (analysed(None, table, ["odds_ratios"]) for table in (PEOPLE, pa.Table.from_pandas(PEOPLE)))
    assert other.table("odds_ratios").equals(own.table("odds_ratios"))


def test_chart_reaches_every_chart_on_the_site():
    from reportgen.results.report import Report

    models = {"line": "linear", "age": {"score": "age"}}
    results = analysed(models, PEOPLE[["age", "smoker", "died"]], methods={}, subgroups=["smoker"])
    listed = [row for feature in (None, "age", "smoker") for row in results.charts(feature).to_dict("records")]
    blocks = (block for page in pages(Report(results)) for block, _, _ in page.blocks())
    assert {block.title for block in blocks if isinstance(block, Figure)} <= {row["title"] for row in listed}
    for row in listed:
        title = row.pop("title")
        assert results.chart(**row).to_dict(validate=False)["title"] == title
