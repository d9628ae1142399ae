import numpy as np
import pandas as pd
import pytest

from tests.synthetic import dataset, run


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"lab": rng.lognormal(size=500).round(2), "ward": rng.choice(["a", "b", "c"], 500)})
    return frame.mask(rng.random(frame.shape) < 0.2).assign(y=rng.random(500) < 0.4)


def test_the_baseline_table_equals_pandas(frame):
    tables = run("summary", dataset(frame[["lab", "ward"]], frame.y), min_cell=1)
    split = tables["summary_by_outcome"]
    parts = [(tables["summary"], frame), (split[split.group == "event"], frame[frame.y])]
    for table, rows in [*parts, (split[split.group == "no event"], frame[~frame.y])]:
        lab, ward = table.iloc[0], table.iloc[1:]
        expected = rows.lab.describe()[["count", "mean", "std", "25%", "50%", "75%"]]
        assert lab[["n", "estimate", "sd", "q1", "median", "q3"]].tolist() == pytest.approx(expected.tolist())
        assert dict(zip(ward.level, ward.n, strict=True)) == rows.ward.value_counts().to_dict()
        assert ward.estimate.tolist() == pytest.approx(rows.ward.value_counts(normalize=True).sort_index().tolist())
        assert table.missing.tolist() == [rows.lab.isna().sum()] + [rows.ward.isna().sum()] * 3


def test_quartiles_need_enough_people_on_both_sides():
    row = run("summary", dataset({"x": np.arange(12.0)}, np.arange(12.0)))["summary"].iloc[0]
    assert row["median"] == 5.5 and np.isnan([row.q1, row.q3]).all()


def test_a_mean_cannot_be_solved_for_a_hidden_count():
    rng = np.random.default_rng(1)
    x = rng.integers(20, 90, 300).astype(float)
    x[:2] = np.nan
    row = run("summary", dataset({"x": x}, rng.random(300) < 0.5))["summary"].iloc[0]
    assert row.status == "rounded" and row.n == 300 and pd.isna(row.missing)
    assert row.estimate == pytest.approx(np.nanmean(x), abs=0.5) and row.estimate * 2 == round(row.estimate * 2)


def test_a_mean_cannot_be_solved_for_the_count_of_a_rare_value():
    def published(twos):
        x = np.r_[np.zeros(200), np.ones(100 - twos), np.full(twos, 2)]
        return run("summary", dataset({"x": x}, np.arange(300) % 2))["summary"].iloc[0]

    assert published(2).status == "rounded" and published(2).estimate == published(3).estimate
