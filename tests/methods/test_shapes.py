import numpy as np
import pandas as pd
import pytest
from scipy import special

from tests.synthetic import dataset, run

PLANTED = {
    "increasing": lambda x: 0.4 * x,
    "decreasing": lambda x: -0.4 * x,
    "u_shaped": lambda x: 0.35 * x**2,
    "inverted_u": lambda x: -0.45 * x**2,
    "irregular": lambda x: 0.9 * np.sin(4 * np.pi * special.ndtr(x) + 0.3),
}


def labels(curve, binary, rows, trials=25):
    rng, found = np.random.default_rng(0), []
    for _ in range(trials):
        x = rng.normal(size=rows)
        y = rng.random(rows) < special.expit(curve(x) - 1.5) if binary else curve(x) + rng.normal(0, 2, rows)
        found.append(run("shapes", dataset({"x": x}, y))["shapes"].iloc[0])
    return pd.DataFrame(found)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shape", PLANTED)
def test_planted_shapes_are_found(shape, binary):
    found = labels(PLANTED[shape], binary, 3000)
    assert (found["shape"] == shape).mean() >= 0.88
    if shape in ("u_shaped", "inverted_u"):
        assert abs(found.turn.median()) < 0.4 and found.strength.median() > 5


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("rows", "trials"), [(1000, 200), (50_000, 25)])
def test_a_rise_that_levels_off_is_increasing(binary, rows, trials):
    found = labels(lambda x: 1.5 * np.minimum(x, 0) + 1, binary, rows, trials)
    assert (found["shape"] == "increasing").mean() >= 0.95


def test_growth_with_seasons_is_increasing_though_it_ends_in_a_dip():
    day = np.arange(730.0)
    y = 6 * day - 1200 * np.cos(2 * np.pi * day / 365) + np.random.default_rng(0).normal(0, 700, 730)
    assert run("shapes", dataset({"day": day}, y))["shapes"]["shape"].tolist() == ["increasing"]


@pytest.mark.parametrize("outcome", ["common", "rare", "skewed", "repeated"])
def test_noise_is_flat_at_the_stated_rate(outcome):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(800, 300)), rng.poisson(0.3, size=(800, 100))]
    y = rng.lognormal(0, 1.3, 800) if outcome == "skewed" else rng.random(800) < (0.06 if outcome == "rare" else 0.4)
    person = np.arange(800) // 4 if outcome == "repeated" else np.arange(800)
    data = dataset(pd.DataFrame(x[person]).rename(columns=str), y[person], person if outcome == "repeated" else None)
    table = run("shapes", data)["shapes"].dropna(subset="p_value")
    assert (table.p_value < 0.05).mean() < 0.07
    assert (table["shape"] == "flat").all()


@pytest.mark.parametrize("outcome", ["common", "rare", "skewed"])
def test_many_small_levels_of_noise_differ_at_no_more_than_the_stated_rate(outcome):
    rng = np.random.default_rng(0)
    levels = pd.DataFrame(rng.integers(0, 30, (300, 150))).astype(str).rename(columns=str)
    y = rng.lognormal(0, 1.3, 300) if outcome == "skewed" else rng.random(300) < (0.1 if outcome == "rare" else 0.4)
    table = run("shapes", dataset(levels, y), min_cell=1)["shapes"]
    assert table.p_value.notna().all() and (table.p_value < 0.05).mean() < 0.08


def test_a_level_that_is_withheld_leaves_the_test_of_the_others():
    rng = np.random.default_rng(0)
    y = np.r_[np.zeros(19), 9, np.repeat([2, 4, 6, 8, 10], 20) + rng.normal(size=100)]
    row = run("shapes", dataset({"ward": np.repeat(list("ABCDEF"), 20)}, y), min_cell=5)["shapes"].iloc[0]
    assert (row["shape"], row.status) == ("levels_differ", "exact") and row.p_value < 1e-6
