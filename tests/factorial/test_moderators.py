import numpy as np
import pytest
from hypothesis import given

from tests.factorial.sweeps import analysed, grid, random_grids

LEVELS = {"a": [0, 1, 2, 3], "switch": [0, 1, 2], "loud": [0, 1, 2, 3], "inert": [0, 1, 2, 3, 4]}


@pytest.mark.parametrize(("replicates", "noise", "kept"), [(1, 0, 1), (1, 0, 0.8), (5, 0.3, 1), (5, 0.3, 0.9)])
def test_a_planted_moderator_is_found_and_an_inert_factor_is_not(replicates, noise, kept):
    runs = grid(replicates, **LEVELS).sample(frac=kept, random_state=0)
    y = runs["a"] * runs["switch"] + 5 * runs["loud"] + np.random.default_rng(0).normal(0, noise, len(runs))
    tables = analysed("moderators", runs, y)
    shares = tables["moderators"].query("feature == 'a'").set_index("moderator")["estimate"]
    summary = tables["moderators_summary"].set_index("feature")
    levels = tables["moderators_levels"].query("feature == 'a'")

    assert shares["switch"] > 0.9
    assert shares[["loud", "inert"]].max() < 0.05
    assert summary["moderator"].fillna("").tolist() == ["switch", "a", "", ""]
    assert summary.loc["a", "flat"] == pytest.approx(1 / 3, abs=0.03)
    assert summary.loc["inert", "flat"] > 0.9
    assert levels["effect"].tolist() == ["none", "some", "some"]
    assert levels["estimate"].to_numpy() == pytest.approx([0, 3, 6], abs=0.2)


@pytest.mark.parametrize("replicates", [1, 3])
def test_noise_is_rarely_given_a_moderator(replicates):
    runs, named = grid(replicates, a=[0, 1, 2], b=[0, 1, 2], c=[0, 1, 2], d=[0, 1]), 0
    for seed in range(25):
        y = runs["a"] + np.random.default_rng(seed).normal(size=len(runs))
        named += analysed("moderators", runs, y)["moderators_summary"]["moderator"].notna().sum()
    assert named <= 4


@given(random_grids(most_replicates=1))
def test_shares_equal_those_from_a_centred_pivot(case):
    runs, y = case
    table = analysed("moderators", runs, y)["moderators"]
    for row in table.itertuples():
        pivot = runs.assign(y=y).pivot_table("y", index=list(runs.columns.drop(row.feature)), columns=row.feature)
        centred = pivot.sub(pivot.mean(axis=1), axis=0)
        differences = centred - centred.mean()
        explained = differences.groupby(level=row.moderator).transform("mean")
        assert row.estimate == pytest.approx((explained**2).sum().sum() / (differences**2).sum().sum())
    assert len(table) == runs.shape[1] * (runs.shape[1] - 1)
