import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from reportgen.commands.check import describe_design
from reportgen.methods.factorial.numerics.levels import snapped
from tests.factorial.sweeps import analysed, design, grid, random_grids, sweep
from tests.synthetic import dataset

FIVE = [1, 2, 3, 4, 5]


def described(runs, y=None):
    return " ".join(describe_design(dataset(runs, np.arange(len(runs)) + 0.5 if y is None else y)))


def axes(runs):
    return ["".join(runs.columns[list(axis.factors)]) for axis in design(runs).grid.axes]


@pytest.mark.parametrize(
    ("given_", "mended"),
    [
        ([0.1 + 0.2, 0.3, 0.6], [0.3, 0.3, 0.6]),
        ([0.1 + 0.2, 0.6], [0.3, 0.6]),
        ([0.1 + 0.2 - 0.3, -0.0, 0.1], [0, 0, 0.1]),
        ([float(np.float32(0.3)), 0.3, 0.6], [0.3, 0.3, 0.6]),
    ],
)
def test_slips_of_arithmetic_are_one_level(given_, mended):
    assert snapped(np.array(given_)).tolist() == mended


@pytest.mark.parametrize("levels", [[0, 1e-18, 1e-9, 1], [1.7e9, 1.7e9 + 1], [1 / 3, 2 / 3], [1e15 + 1, 1e15 + 2]])
def test_real_levels_stay_as_they_are(levels):
    assert snapped(np.array(levels, dtype=float)).tolist() == levels


@given(random_grids())
def test_row_order_changes_nothing(case):
    runs, y = case
    y = y.mask(y > y.quantile(0.9))
    one, other = sweep(runs, y), sweep(runs[::-1], y[::-1])
    assert one.values.tobytes() == other.values.tobytes()
    assert one.outcome.values.tobytes() == other.outcome.values.tobytes()
    assert one.cell.tolist() == pd.DataFrame(one.values).groupby(list(range(runs.shape[1]))).ngroup().tolist()


def test_a_tidy_grid_is_described_by_its_levels_and_replicates():
    assert described(grid(3, a=[0, 0.1 + 0.2], b=["high", "low"])) == (
        '"a" has 2 levels: 0 and 0.3. "b" has 2 levels: high and low. '
        "The design is a full grid: 4 combinations of 2 factors, with 3 replicates of each."
    )


def test_missing_runs_uneven_replicates_and_empty_outcomes_are_reported():
    runs = grid(2, a=FIVE, b=FIVE).iloc[3:]
    text = described(runs, np.where(runs["a"] == 5, np.nan, runs["b"]))
    assert "missing for 1 of the grid's 25 combinations" in text
    assert 'There is none where "a" is 1 and "b" is 1.' in text
    assert "1 to 2 replicates" in text
    assert "(never reached) in 10 of 47 runs" in text


@pytest.mark.parametrize(
    ("levels", "controls"),
    [
        ({"a": [1, 2, 3], "b": [1, 2, 3]}, [[0, 0]]),
        ({"a": [-1, 1], "b": [-1, 1]}, [[0, 0]]),
        (dict.fromkeys("abcd", FIVE), [[0, 0, 0, 0]]),
        (dict.fromkeys("abc", FIVE), [[0, 1, 1], [0, 2, 1]]),
        (dict.fromkeys("abc", FIVE), [[np.nan, 1, 1]]),
    ],
)
def test_control_runs_lie_off_the_grid(levels, controls):
    tidy = grid(**levels)
    runs = pd.concat([tidy, pd.DataFrame(controls, columns=list(levels))])
    found = design(runs).grid
    assert (len(found.cells), found.missing, len(found.axes)) == (len(tidy), 0, len(levels))
    assert f"Off the grid: {len(controls)} run" in described(runs)


def test_factors_that_depend_on_each_other_count_as_one():
    runs = grid(a=FIVE, b=FIVE, c=FIVE)
    assert axes(runs.assign(d=(runs["a"] - 3) ** 2)) == ["ad", "b", "c"]
    assert axes(runs.assign(d=runs["a"] * runs["b"])) == ["abd", "c"]
    assert axes(runs[runs["a"] <= runs["b"]]) == ["ab", "c"]
    assert '"a" and "d" move together, in 5 combinations' in described(runs.assign(d=-runs["a"]))


@pytest.mark.parametrize("seed", range(5))
def test_lost_runs_and_random_sampling_are_not_dependence(seed):
    assert axes(grid(a=FIVE, b=FIVE, c=[0, 1]).sample(frac=0.7, random_state=seed)) == ["a", "b", "c"]
    sample = pd.DataFrame(np.random.default_rng(seed).random((40, 4)), columns=list("abcd"))
    assert axes(sample) == ["a", "b", "c", "d"]
    assert "do not form a grid" in described(sample)


def test_a_run_number_left_among_the_factors_is_pointed_out():
    runs = grid(2, a=FIVE, b=FIVE)
    assert 'no set levels for "run"' in described(runs.assign(run=np.random.default_rng(0).permutation(50)))
    assert 'no set levels for "run"' in described(runs.assign(run=np.arange(50)))


def test_more_factors_than_a_number_has_bits():
    runs = pd.DataFrame(np.vstack([np.zeros(80), np.eye(80)])).add_prefix("f")
    counts = analysed("traces", runs, runs.sum(axis=1) + 0.5)["traces_counts"]
    assert counts["traces"].tolist() == [1] * 80
