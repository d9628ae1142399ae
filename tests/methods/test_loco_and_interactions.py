import numpy as np
import pytest
from scipy.special import expit

from reportgen.pipeline.tasks import Workspace
from tests.known_models import events, known
from tests.synthetic import dataset, fitted, run


def test_loco_is_near_zero_for_each_twin_and_large_for_both():
    rng = np.random.default_rng(0)
    a, alone, noise, error = rng.normal(size=(4, 1500))
    columns = {"a": a, "twin": a + rng.normal(0, 0.02, 1500), "alone": alone, "noise": noise}
    workspace = Workspace(dataset(columns, 2 * a + alone + error))
    tables = run("loco", workspace, fitted(workspace, "linear", alpha=1.0))
    rise = tables["loco"].set_index("feature")
    assert rise.loc[["a", "twin", "noise"], "estimate"].abs().max() < 0.02
    assert rise.loc["alone", "ci_low"] < 1 < rise.loc["alone", "ci_high"]
    (group,) = tables["loco_groups"].itertuples()
    assert group.ci_low < 4 < group.ci_high and group.metric == "mse"


def test_loco_covers_the_top_features_only():
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=400) for name in "abcd"}
    workspace = Workspace(dataset(columns, events(rng, 3 * columns["c"] + 1.5 * columns["a"])))
    table = run("loco", workspace, fitted(workspace, "linear", C=1.0), {"top": 2})["loco"]
    assert table["feature"].tolist() == ["c", "a"] and (table["ci_low"] > 0).all()


def test_a_pretrained_model_gets_a_note_in_place_of_loco():
    rng = np.random.default_rng(0)
    data = dataset({"a": rng.normal(size=100)}, rng.normal(size=100))
    table = run("loco", data, known(data, lambda rows: rows[:, 0]))["loco"]
    assert table["estimate"].isna().all() and "cannot be trained again" in table["note"].item()


def test_h_equals_its_definition():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    data = dataset(dict(zip("abc", x.T, strict=True)), rng.normal(size=80))

    def model(rows):
        return rows[:, 0] * (1 + rows[:, 1]) + np.sin(rows[:, 1] * rows[:, 2]) / 3

    def dependence(*columns):
        means = np.array([model(np.where(np.isin(range(3), columns), row, x)).mean() for row in x])
        return means - means.mean()

    for row in run("interactions", data, known(data, model, folds=2))["interactions"].itertuples():
        j, k = data.position[row.feature], data.position[row.other]
        left = dependence(j, k) - dependence(j) - dependence(k)
        assert row.strength == pytest.approx(np.sqrt(np.mean(left**2)))
        assert row.estimate == pytest.approx(np.sqrt((left**2).sum() / (dependence(j, k) ** 2).sum()))


@pytest.mark.parametrize("seen_as", ["linear", "probabilities"])
def test_a_logistic_model_has_no_interactions(seen_as):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    workspace = Workspace(data := dataset(dict(zip("abc", x.T, strict=True)), events(rng, x @ [2, 2, 1] - 2)))
    opaque = known(data, lambda rows: expit(rows @ [2, 2, 1] - 2), scale="probability")
    tables = run("interactions", workspace, fitted(workspace, "linear") if seen_as == "linear" else opaque)
    assert tables["interactions"]["estimate"].tolist() == [0, 0, 0] and tables["interactions_surface"].empty


def test_pairs_are_ordered_by_strength_and_the_strongest_gets_a_surface():
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=300) for name in "acd"} | {"b": rng.random(300) < 0.5}
    data = dataset(columns, rng.normal(size=300))
    tables = run("interactions", data, known(data, lambda r: r[:, 0] * (2 + 2 * r[:, 3]) + r[:, 1] * r[:, 2] / 100))
    strong, faint = tables["interactions"].head(2).itertuples()
    assert (strong.feature, strong.other) == ("a", "b") and {faint.feature, faint.other} == {"c", "d"}
    assert faint.estimate > 0.9 > strong.estimate
    surface = tables["interactions_surface"].query("feature == 'a'")
    expected = surface["x"] * np.where(surface["other_level"] == "True", 4, 2)
    assert len(surface) == 24 and surface["estimate"].tolist() == pytest.approx(expected.tolist(), abs=0.005)
