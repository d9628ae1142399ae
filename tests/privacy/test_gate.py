from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reportgen.pipeline.tasks import Workspace
from reportgen.privacy.gate import Gate
from tests.synthetic import dataset, run


@pytest.fixture
def gate():
    columns = {"x": np.r_[np.arange(99.0), 3960], "ward": ["a", "b"] * 49 + ["rare"] * 2}
    return Gate(dataset(columns, np.arange(100) // 2 % 2), 5)


def test_a_curves_grid_leaves_out_extreme_values_and_rare_levels(gate):
    assert gate.profile(0).grid(20)[[0, -1]].tolist() == [4.5, 94.5] and gate.profile(1).grid(20).tolist() == [0, 1]


def test_a_spike_does_not_take_the_whole_grid():
    x = np.r_[np.zeros(970), np.arange(1.0, 31)]
    assert len(Gate(dataset({"x": x}, np.arange(1000) % 2), 5).profile(0).grid(20)) > 15


@given(st.integers(0, 1000), st.integers(1, 60), st.integers(1, 30))
def test_a_crowd_holds_enough_people_and_all_of_each_ones_rows(seed, people, most):
    rng = np.random.default_rng(seed)
    person = rng.integers(0, people, 100)
    gate = Gate(dataset({"x": rng.normal(size=100)}, np.arange(100) % 2, person), 5)
    crowd, sizes = gate.crowds(rng.normal(size=100), np.arange(100), most)
    members = pd.Series(person).groupby(crowd).nunique().drop(-1, errors="ignore")
    assert members.tolist() == sizes.tolist() and (sizes >= 5).all() and len(sizes) <= most
    assert (pd.Series(crowd).groupby(person).nunique() == 1).all()


@given(st.integers(0, 1000), st.sampled_from([0, 2, 40]))
def test_assign_puts_each_row_in_the_group_that_counts_it(seed, missing):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=300).round(1), "ward": rng.choice(list("aaaabbbc"), 300)})
    frame.iloc[:missing] = np.nan
    data = dataset(frame, rng.normal(size=300), x={"range": (-2.3, 1.5)})
    for j, profile in enumerate(Gate(data, 5).profiles()):
        groups = profile.assign(data.column(j))
        assert [(groups == i).sum() for i in range(len(profile.groups))] == [each.rows for each in profile.sums]


def test_sparse_features_of_repeated_ids_give_the_same_tables_without_being_kept(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {name: (rng.random(300) < 0.3) * rng.lognormal(size=300) for name in "abc"}
    dense = dataset(columns, rng.random(300) < 0.4, np.arange(300) // 2)
    monkeypatch.setattr("reportgen.privacy.gate.KEPT_ENTRIES", 300)
    long = Workspace(replace(dense, values=sparse.csc_array(dense.values)))
    for name in ("summary", "risk_curves", "odds_ratios"):
        pd.testing.assert_frame_equal(run(name, long)[name], run(name, dense)[name])
    gate = long.context("y").gate
    assert [gate.profile(j) is gate.profile(j) for j in range(3)] == [True, False, False]
