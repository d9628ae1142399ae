import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from reportgen.data.dataset import Dataset, Feature
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from tests.synthetic import dataset, run


def correlations(columns, min_cell=5):
    frame = pd.DataFrame(columns).rename(columns=str)
    tables = run("correlations", dataset(frame, np.arange(len(frame)) % 2), min_cell=min_cell)
    return tables["correlations"], tables["correlations_groups"].groupby("group").feature.apply(list).tolist()


@given(st.integers(0, 1000), st.sampled_from([6, 70]))
def test_rho_equals_pandas_on_the_shared_rows(seed, width):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(80, width)) + rng.normal(size=(80, 1))).round(seed % 3).rename(columns=str)
    frame = frame.mask(rng.random(frame.shape) < 0.3 * (np.arange(width) % 2))
    table, _ = correlations(frame, min_cell=1)
    at = table.feature.astype(int), table.other.astype(int)
    known = frame.notna().to_numpy(dtype=int)
    np.testing.assert_allclose(table.estimate, frame.corr("spearman").to_numpy()[at], atol=1e-12)
    assert table.n.tolist() == (known.T @ known)[at].tolist()
    assert len(table) == 30 if width == 6 else table.feature.value_counts().min() >= 8


def test_a_chain_of_twins_is_not_one_group():
    rng = np.random.default_rng(0)
    chain = [rng.normal(size=2000)]
    for _ in range(7):
        chain.append(0.88 * chain[-1] + np.sqrt(1 - 0.88**2) * rng.normal(size=2000))
    _, groups = correlations(np.array([*chain, rng.normal(size=2000)]).T)
    assert len(groups) >= 3 and all(len(group) == 2 and int(group[1]) - int(group[0]) == 1 for group in groups)


def test_duplicates_and_twins_are_found_among_many_sparse_features():
    rng = np.random.default_rng(0)
    flags = rng.random((4000, 2400), dtype=np.float32) < 0.03
    flags[:, 1:30] = flags[:, [0]]
    flags[:, 200:300] = flags[:, 100:200] & (rng.random((4000, 100)) < 0.8)
    flags[:, 301] = ~flags[:, 300]
    features = tuple(Feature(str(j), "binary", ("0", "1")) for j in range(2400))
    data = Dataset(
        features, sparse.csc_array(flags, dtype=float), (Outcome("y", kind_named("binary"), np.arange(4000.0) % 2),)
    )
    tables = run("correlations", data, min_cell=1)
    groups = tables["correlations_groups"].astype({"feature": int}).groupby("group").feature.apply(list).tolist()
    assert groups == [list(range(30)), *([j, j + 100] for j in range(100, 200)), [300, 301]]
    for row in tables["correlations"].sample(50, random_state=0).itertuples():
        assert row.estimate == pytest.approx(np.corrcoef(flags[:, int(row.feature)], flags[:, int(row.other)])[0, 1])


def test_two_flags_and_their_margins_do_not_tell_a_small_cell():
    def published(apart):
        first = np.arange(200) < 60
        return correlations({"a": first, "b": np.roll(first, apart)})

    assert published(0)[0].estimate[0] == 1 and published(10)[0].estimate[0] == round(1 - 10 * 200 / 8400, 2)
    assert {published(apart)[0].estimate[0] for apart in range(1, 5)} == {1}
    assert published(3)[1] == [["a", "b"]]


def test_the_shared_count_does_not_tell_a_few_missing():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    a[:20], b[18:41] = np.nan, np.nan
    table, _ = correlations({"a": a, "b": b})
    assert table.status.eq("rounded").all() and table.n.eq(60).all() and table.estimate.notna().all()
