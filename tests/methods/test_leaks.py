import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from reportgen.data.leaks import likely_leaks
from tests.synthetic import dataset, run


def test_copies_and_telltale_missingness_are_flagged_but_strong_predictors_are_not():
    rng = np.random.default_rng(0)
    y, noise = rng.random(1000) < 0.2, rng.normal(size=1000)
    columns = {
        "near copy": 4 * y + noise,
        "discharged to": np.where(y, "morgue", rng.choice(["home", "ward"], 1000)),
        "follow-up weight": np.where(y, np.nan, noise),
        "strong": 2.5 * y + noise,
        "many levels": rng.integers(0, 600, 1000).astype(str),
    }
    data = dataset(columns, y)
    table = run("leaks", data)["leaks"]
    assert table.feature.tolist() == likely_leaks(data) == list(columns)[:3]
    assert table.estimate.tolist() == pytest.approx([roc_auc_score(y, columns["near copy"]), 1, 1], abs=0.003)


def test_a_transform_of_a_continuous_outcome_is_flagged():
    z, noise = np.random.default_rng(0).normal(size=(2, 2000))
    y = np.exp(1.5 * z)
    assert likely_leaks(dataset({"cents": y * 100, "log": z, "related": z + noise / 2}, y)) == ["cents", "log"]


def test_chance_in_a_tiny_study_is_no_leak():
    assert likely_leaks(dataset({"x": np.arange(8.0)}, np.arange(8) > 4)) == []


def test_the_score_does_not_count_the_exceptions():
    y = np.arange(1000) < 300
    one, three = (run("leaks", dataset({"x": np.arange(1000) < 300 + extra}, y))["leaks"] for extra in (1, 3))
    assert one.equals(three) and one.status.tolist() == ["rounded"]
