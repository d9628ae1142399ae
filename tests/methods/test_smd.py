import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.synthetic import dataset, run


@given(st.integers(0, 1000), st.integers(3, 7))
def test_each_kind_follows_its_formula(seed, levels):
    rng = np.random.default_rng(seed)
    y = rng.random(300) < 0.4
    x, flag, ward = rng.normal(size=300) + y, rng.random(300) < 0.5 - 0.2 * y, rng.integers(0, levels, 300) + y
    table = run("smd", dataset({"x": x, "flag": flag, "ward": ward.astype(str)}, y), min_cell=1)["smd"]
    p, q = pd.crosstab(y, ward, normalize="index").to_numpy()[:, 1:]
    covariance = (np.diag(p) - np.outer(p, p) + np.diag(q) - np.outer(q, q)) / 2
    expected = [
        (x[y].mean() - x[~y].mean()) / np.sqrt((x[y].var(ddof=1) + x[~y].var(ddof=1)) / 2),
        (flag[y].mean() - flag[~y].mean()) / np.sqrt((flag[y].var() + flag[~y].var()) / 2),
        np.sqrt((p - q) @ np.linalg.solve(covariance, p - q)),
    ]
    assert table.estimate.tolist() == pytest.approx(expected)


def test_groups_that_share_no_level_get_no_small_number():
    row = run("smd", dataset({"ward": list("abcd") * 20}, [1, 1, 0, 0] * 20))["smd"].iloc[0]
    assert np.isnan(row.estimate) and "do not overlap" in row.note


def test_intervals_cover_the_truth():
    y = np.arange(200) < 60
    columns = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 600)) + 0.5 * y[:, None]).rename(columns=str)
    table = run("smd", dataset(columns, y))["smd"]
    assert 0.925 < ((table.ci_low < 0.5) & (table.ci_high > 0.5)).mean() < 0.975
