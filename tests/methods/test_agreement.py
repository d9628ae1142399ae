import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from reportgen.methods.contract import NoOptions
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.privacy.release import draft
from tests.known_models import events
from tests.synthetic import dataset, fitted, run


def agreement(workspace, tables):
    return MethodTask(
        "agreement", NoOptions(), "y", None, {name: draft(name, table) for name, table in tables.items()}
    )(workspace)


def analysed(columns, y, kind="gradient_boosting", **params):
    workspace = Workspace(dataset(columns, y))
    fit, tables = fitted(workspace, kind, **params), {}
    for name in ("odds_ratios", "shapes", "correlations"):
        tables |= run(name, workspace)
    for name in ("performance", "native_importance", "permutation", "interactions"):
        tables |= {key: table.assign(model=kind) for key, table in run(name, workspace, fit).items()}
    return agreement(workspace, tables)


def importance(estimates, features="abcde", metric="log_loss"):
    return pd.DataFrame(
        {"model": "m", "feature": list(features), "metric": metric} | dict.fromkeys(["estimate", "ci_low"], estimates)
    )


@pytest.fixture(scope="module")
def workspace():
    rng = np.random.default_rng(0)
    return Workspace(dataset({name: rng.normal(size=100) for name in "abcde"}, rng.random(100) < 0.5))


def test_ranks_shares_and_correlations(workspace):
    shuffled, shap = [0.4, 0, -0.01, 0.1, 0], [0.5, 0.1, 0.3, 0.3, 0.2]
    tables = {"permutation": importance(shuffled), "shap": importance(shap), "loco": importance([0.1, 0.2], "ad")}
    found = agreement(workspace, tables)
    ranks = found["agreement"].groupby("metric")["estimate"].agg(list).to_dict()
    assert ranks == {"permutation": [1, 5, 5, 2, 5], "shap": [1, 5, 2, 2, 4], "loco": [2, 1]}
    assert found["agreement"]["share"].head(5).tolist() == [1, 0, 0, 0.25, 0]
    pairs = found["agreement_methods"].set_index(["metric", "other_metric"])["estimate"]
    assert pairs["permutation", "shap"] == pytest.approx(spearmanr(np.maximum(shuffled, 0), shap).statistic)
    assert np.isnan(pairs["shap", "loco"])


def test_one_ranking_gives_empty_tables_of_the_usual_types(workspace):
    one = {"shap": importance([5, 4, 3, 2, 1]), "permutation": importance(np.nan)}
    empty, full = agreement(workspace, one), agreement(workspace, one | {"loco": importance([0, 1, 2, 3, 4])})
    for name in full:
        assert empty[name].empty and len(full[name]), name
        assert empty[name].dtypes.to_dict() == full[name].dtypes.to_dict()


def test_planted_disagreements_get_their_reasons():
    rng, n = np.random.default_rng(0), 3000
    x = {name: rng.normal(size=n) for name in ["u", "a", "left", "right", "test", *(f"noise {i}" for i in range(8))]}
    tested = rng.random(n) < 0.4
    y = events(rng, 0.8 * x["u"] ** 2 + 1.5 * x["a"] + 1.5 * x["left"] * x["right"] + 2 * tested - 2)
    x |= {"test": np.where(tested, x["test"], np.nan), "twin": x["a"] + rng.normal(0, 0.45, n)}
    x["proxy"] = x["a"] + rng.normal(0, 1.2, n)
    table = analysed(x, y, max_iter=80, max_features=1.0, max_leaf_nodes=16)["agreement_reasons"].set_index("feature")
    assert table.loc[["u", "twin", "test", "proxy"], "reason"].tolist() == [
        *("shape", "twin", "missingness", "explained_by_others")
    ]
    assert table.loc["twin", "other"] == "a" and table.loc["u", "low_metric"] == "odds_ratios"
    assert table.loc[table["reason"] == "interaction", "other"].isin(["left", "right"]).sum() >= 1
    assert "a" not in table.index and not table.index.str.startswith("noise").any()


def test_a_noise_column_that_impurity_favours_is_named():
    rng = np.random.default_rng(0)
    columns = {"sign": rng.random(800) < 0.5, "noise": rng.normal(size=800)}
    y = events(rng, 2.0 * columns["sign"] - 1)
    table = analysed(columns, y, "random_forest", n_estimators=20, min_samples_leaf=3)["agreement_reasons"]
    assert table.set_index("feature").loc["noise", ["reason", "high_rank"]].tolist() == ["impurity", 1]


def test_a_model_of_noise_gets_no_reasons():
    rng = np.random.default_rng(0)
    tables = analysed({name: rng.normal(size=300) for name in "abcdef"}, rng.random(300) < 0.4, max_iter=20)
    assert len(tables["agreement"]) and tables["agreement_reasons"].empty
