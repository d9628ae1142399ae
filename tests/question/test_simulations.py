"""Synthetic studies, repeated: what is planted is found, as often as the intervals promise."""

import numpy as np
import pytest

from tests.question.asking import unpublished


def missing_at_random(seed, n=300):
    """The confounder is missing more often where the outcome is extreme, which biases the complete rows."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = 0.5 * z + rng.normal(size=n)
    y = x + z + rng.normal(size=n)
    columns = {"x": x, "z": np.where(rng.random(n) < np.where(abs(y) > 1.5, 0.7, 0.05), np.nan, z)}
    rows = unpublished(columns, y, seed=seed, impute=8)["regressions"]
    return rows.query("adjusted and feature == 'x'")[["estimate", "ci_low", "ci_high"]].to_numpy(float)


def test_imputation_removes_the_bias_of_complete_rows_and_covers():
    estimate, low, high = np.array([missing_at_random(seed) for seed in range(150)]).T
    (biased, imputed), (seldom, covered) = estimate.mean(axis=1), ((low < 1) & (high > 1)).mean(axis=1)
    assert biased < 0.92
    assert seldom < 0.8
    assert imputed == pytest.approx(1, abs=0.025)
    assert 0.9 <= covered <= 0.99


def interaction_p(seed, interaction=0.0, impute=None, n=400):
    rng = np.random.default_rng(seed)
    z, group = rng.normal(size=n), rng.choice(list("abc"), n)
    x = rng.logistic(size=n) < z
    y = rng.logistic(size=n) < 0.6 * x + 0.5 * z + (group == "a") * (interaction * x - 0.5)
    z = np.where(rng.logistic(size=n) < y - 1.5, np.nan, z) if impute else z
    tables = unpublished({"x": x, "z": z, "group": group}, y, ["group"], seed, impute=impute)
    return tables["regressions_subgroups"].p_interaction.iloc[-1]


@pytest.mark.parametrize("impute", [None, 3])
def test_the_test_of_interaction_holds_its_size(impute):
    p = np.array([interaction_p(seed, impute=impute) for seed in range(120)])
    assert 0.008 < (p < 0.05).mean() < 0.1
    assert 0.38 < (p < 0.5).mean() < 0.62


def test_imputing_keeps_an_interaction():
    assert interaction_p(0, interaction=-1.5, impute=3, n=1500) < 0.001
