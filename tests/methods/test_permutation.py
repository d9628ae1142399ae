from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from reportgen.engine.batched import BatchedModel
from reportgen.engine.permuting import Permuted, permute
from reportgen.errors import InputError
from reportgen.methods.model import permutation
from reportgen.outcomes.scoring import Target
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.privacy.release import draft
from reportgen.stats.metrics import row_loss
from tests.synthetic import dataset, fitted, run


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    strong, weak, shared, noise = rng.normal(size=(4, 1500))
    twins = {name: shared + rng.normal(size=1500) / 10 for name in ("twin", "other twin")}
    columns = {"strong": strong, "weak": weak, **twins, "noise": noise, "constant": np.zeros(1500)}
    workspace = Workspace(dataset(columns, rng.logistic(size=1500) < 2 * strong + 0.6 * weak + 1.2 * shared))
    return workspace, fitted(workspace, "linear")


def test_planted_effects_outrank_noise(study):
    tables = run("permutation", *study)
    for _, table in tables["permutation"].set_index("feature").groupby("metric"):
        assert table["estimate"]["strong"] > table["estimate"]["weak"] > table["ci_high"]["noise"]
        assert table["ci_low"]["weak"] > 0
        assert (table["n"] == 1500).all()
        assert table["estimate"]["constant"] == 0
        assert "does not use" in table["note"]["constant"]
    assert list(tables["permutation"]["metric"][:2]) == ["log_loss", "auc"]
    means = tables["permutation_repeats"].groupby(["feature", "metric"])["estimate"].mean()
    np.testing.assert_allclose(means, tables["permutation"].set_index(["feature", "metric"])["estimate"][means.index])


def test_twins_matter_more_together_than_apart(study):
    workspace, fit = study
    twins = pd.DataFrame({"feature": ["twin", "other twin"], "group": [1, 1]})
    groups = {"correlations_groups": draft("correlations_groups", twins)}
    tables = MethodTask("permutation", permutation.Options(metrics=["log_loss"]), "y", fit, groups)(workspace)
    (together,) = tables["permutation_groups"].itertuples()
    assert together.group == 1
    assert together.ci_low > tables["permutation"].set_index("feature")["estimate"][["twin", "other twin"]].sum()


def test_a_model_that_may_have_seen_the_rows_gets_no_numbers(study):
    workspace, fit = study
    table = run("permutation", workspace, replace(fit, held_out=False))["permutation"]
    assert table["estimate"].isna().all()
    assert table["note"].str.contains("may have been trained on these rows").all()


def test_a_long_table_is_sampled_and_n_says_so(study, monkeypatch):
    monkeypatch.setattr(permutation, "MOST_ROWS", 600)
    table = run("permutation", *study)["permutation"]
    assert (table["n"] == 600).all()
    assert table["feature"][table["estimate"].idxmax()] == "strong"


def test_a_metric_of_the_other_kind_of_outcome_is_refused(study):
    with pytest.raises(InputError, match=r'permutation\.metrics: "mse" is not a metric for this kind'):
        permutation.check(study[0].data, permutation.Options(metrics=["mse"]))


@pytest.mark.parametrize(("metric", "copies"), [("log_loss", 1), ("auc", 1), ("mse", 1), ("log_loss", 4)])
def test_intervals_cover_the_truth_at_their_stated_rate(metric, copies):
    rng, binary = np.random.default_rng(0), metric != "mse"
    model = BatchedModel("log_odds" if binary else "outcome", 3, np.arange(3), lambda x: x @ [2, 0.5, 0.2], 1.0)

    def draw(rows):
        x = rng.normal(size=(rows, 3))
        score = x @ [2, 0.5, 0] + rng.logistic(size=rows) / (1 if binary else 2)
        return x, (score > 0).astype(float) if binary else score

    def badness(x, y):
        return -roc_auc_score(y, model.predict(x)) if metric == "auc" else row_loss(metric, y, model.predict(x)).mean()

    x, y = draw(500_000)
    truth = [badness(np.where(np.arange(3) == j, np.roll(x, 1, axis=0), x), y) - badness(x, y) for j in range(3)]
    covered, person = [], np.repeat(np.arange(300), copies)
    for seed in range(300):
        x, y = (part[person] for part in draw(300))
        sets, clusters = {j: (j,) for j in range(3)}, person if copies > 1 else None
        table, _ = permute([Permuted(model, x, model.at(x))], Target(y), sets, [metric], 5, clusters, seed)
        covered.append((table["ci_low"] < truth) & (table["ci_high"] > truth))
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.035)


def test_a_wide_table_is_permuted_in_parts_that_add_up_to_the_whole(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 450))
    workspace = Workspace(dataset(pd.DataFrame(x).add_prefix("x"), x[:, ::60].sum(axis=1) + rng.normal(size=150)))
    fit = fitted(workspace, "lasso")
    whole = run("permutation", workspace, fit)
    monkeypatch.setattr(permutation, "PART_FEATURES", 150)
    assert permutation.METHOD.parts(workspace.context("y"), permutation.Options()) == 3
    for name, table in run("permutation", workspace, fit).items():
        pd.testing.assert_frame_equal(table, whole[name], check_exact=True)
