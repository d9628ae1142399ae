import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.factorial.sweeps import analysed, grid, random_grids

FIVE = [1, 2, 3, 4, 5]


def points(tables, runs, name):
    """A factor's traces, as a mean for each combination of the runs' own columns."""
    held = tables["traces_held"].rename(columns={f"factor_{j}": column for j, column in enumerate(runs, 1)})
    found = tables["traces"].query("feature == @name").merge(held, on=["feature", "trace"])
    return found.assign(**{name: found["x"]}).astype(dict.fromkeys(runs, float)).set_index(list(runs))["estimate"]


@given(random_grids(), st.sampled_from([0, 0.2]), st.sampled_from([0, 0.2]))
def test_traces_equal_a_pandas_pivot(case, lost, unreached):
    runs, y = (part.iloc[int(lost * len(part)) :] for part in case)
    y = y.mask(np.arange(len(y)) < int(unreached * len(y)))
    tables = analysed("traces", runs, y)
    for name in runs:
        others = list(runs.columns.drop(name))
        long = runs.groupby(others)[name].transform("nunique") > 1
        pivot = runs.assign(y=y)[long].pivot_table("y", index=others, columns=name)
        expected = pivot.stack().dropna().reorder_levels(list(runs)).sort_index()
        found = points(tables, runs, name).sort_index()
        assert found.index.tolist() == expected.index.tolist()
        assert found.to_numpy() == pytest.approx(expected.to_numpy())
        assert tables["traces"].query("feature == @name")["trace"].nunique() == len(pivot)


@given(random_grids())
def test_main_effects_equal_group_means(case):
    runs, y = case
    table = analysed("main_effects", runs, y)["main_effects"]
    for name in runs:
        expected, found = y.groupby(runs[name]).agg(["mean", "size"]), table[table["feature"] == name]
        assert found[["x", "estimate", "n"]].to_numpy(float) == pytest.approx(expected.reset_index().to_numpy())


def test_main_effect_intervals_cover_the_truth():
    runs, rng = grid(3, a=range(100), b=FIVE), np.random.default_rng(0)
    table = analysed("main_effects", runs, runs["a"] + rng.normal(0, runs["b"]))["main_effects"].query("feature == 'a'")
    assert 0.86 < table["x"].between(table["ci_low"], table["ci_high"]).mean() < 0.99


def test_extra_replicates_and_controls_give_an_inert_factor_no_effect():
    runs = pd.concat([grid(a=FIVE, b=FIVE), grid(9, a=[5], b=[5]), grid(a=[0], b=[1])])
    table = analysed("main_effects", runs, runs["a"] * 1.0)["main_effects"]
    assert table.query("feature == 'b'")["estimate"].tolist() == [3] * 5


def test_past_the_limit_a_sample_lies_over_the_density_of_all():
    runs = grid(a=[0, 1], b=range(20), c=range(20))
    tables = analysed("traces", runs, 0.5 + runs["a"] * (runs["b"] < 5), most=50)
    assert tables["traces_counts"].iloc[0][["traces", "kept"]].tolist() == [400, 50]
    assert tables["traces"].query("feature == 'a'")["trace"].nunique() == 50
    assert tables["traces_density"]["estimate"].tolist() == [1, 0.75, 0.25]


def test_a_yes_no_outcome_is_its_share_of_the_replicates():
    runs = grid(4, a=["off", "on"], b=[1, 2])
    table = analysed("traces", runs, [0, 0, 0, 1] * 2 + [1, 1, 0, 1] * 2)["traces"].query("feature == 'a'")
    assert table[["level", "estimate", "n"]].to_numpy().tolist() == [["off", 0.25, 4], ["on", 0.75, 4]] * 2


def test_an_outcome_never_reached_is_counted_and_not_averaged_as_zero():
    runs = grid(a=[1, 2, 3], b=[1, 2, 3, 4])
    tables = analysed("main_effects", runs, np.where((runs["a"] == 3) | (runs["a"] + runs["b"] == 6), np.nan, 10))
    assert tables["main_effects"].query("feature == 'a'")["estimate"].fillna(-1).tolist() == [10, 10, -1]
    assert tables["main_effects_unreached"].query("feature == 'a'")["estimate"].tolist() == [0, 0.25, 1]


def test_a_factor_carries_along_those_that_follow_from_it():
    runs = grid(a=FIVE, b=FIVE)
    counts = analysed("traces", runs.assign(c=runs["a"] > 2), runs["a"] * 1.5)["traces_counts"]
    assert counts["traces"].tolist() == [5, 5, 0]


def test_a_latin_hypercube_has_no_traces_and_binned_main_effects():
    runs = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a", "b"])
    assert analysed("traces", runs, runs["a"])["traces"].empty
    table = analysed("main_effects", runs, runs["a"])["main_effects"].query("feature == 'a'")
    assert table["n"].tolist() == [20] * 10
    assert table["estimate"].to_numpy() == pytest.approx(table["x"], abs=0.03)


def test_the_explorer_thins_a_large_grid_and_keeps_its_ends():
    runs = grid(a=range(9), b=range(9), c=[0, 1])
    table = analysed("explorer", runs, 10.0 * runs["a"] + runs["b"], most=18)["explorer"]
    assert len(table) == 18
    assert set(table["factor_1"]) == set(table["factor_2"]) == {"0", "4", "8"}
    assert (table["estimate"] == 10 * table["factor_1"].astype(int) + table["factor_2"].astype(int)).all()


def test_with_gaps_the_effect_along_the_traces_keeps_its_direction():
    runs = grid(a=[0, 1, 2], b=range(10))
    y = (runs["a"] + 10.0 * runs["b"]).mask(runs["b"] > 9 - 3 * runs["a"])
    table = analysed("main_effects", runs, y)["main_effects"].query("feature == 'a'")
    assert np.diff(table["estimate"]).tolist() == [-14, -14]
    assert np.diff(table["along_traces"]) == pytest.approx([1, 1])


def test_without_a_grid_intervals_cover_the_spread_of_the_runs():
    runs = pd.DataFrame(np.random.default_rng(0).random((600, 20))).add_prefix("f")
    table = analysed("main_effects", runs, 1e9 + runs["f0"])["main_effects"].query("feature != 'f0'")
    assert 0.9 < ((table["ci_low"] < 1e9 + 0.5) & (table["ci_high"] > 1e9 + 0.5)).mean() < 0.99


def test_a_fit_along_the_traces_stays_within_what_the_runs_gave():
    runs = grid(a=[0, 1, 2], b=[0, 1])
    y = pd.Series([np.nan, 240, 300, 399, 399, 399], pd.MultiIndex.from_product([[0, 1, 2], [0, 1]]))
    table = analysed("main_effects", runs, y[pd.MultiIndex.from_frame(runs)].to_numpy())["main_effects"]
    assert table["along_traces"].max() == 399


def test_a_mean_that_is_zero_but_for_rounding_is_zero():
    runs = grid(a=[0, 1], b=[0, 1, 2])
    y = np.array([[0.1, 0.2, -0.3], [1, 2, 3]])[runs["a"], runs["b"]]
    assert analysed("main_effects", runs, y)["main_effects"].query("feature == 'a'")["estimate"].tolist() == [0, 2]
