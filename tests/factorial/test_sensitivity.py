import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy.stats import qmc, sobol_indices

from tests.factorial.sweeps import analysed, grid, random_grids

FIVE = [1, 2, 3, 4, 5]
FIRST, TOTAL = [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]


def ishigami(runs):
    return np.sin(runs["a"]) + 7 * np.sin(runs["b"]) ** 2 + 0.1 * runs["c"] ** 4 * np.sin(runs["a"])


@given(random_grids())
def test_indices_equal_direct_anova(case):
    runs, y = case
    names, sizes = list(runs), runs.nunique()

    def squares(*columns):
        return ((y.groupby([runs[name] for name in columns]).transform("mean") - y.mean()) ** 2).sum()

    whole, cells = ((y - y.mean()) ** 2).sum(), sizes.prod()
    error = (whole - squares(*names)) / (len(y) - cells) if len(y) > cells else 0

    def share(term, df):
        return pytest.approx(max(term - df * error, 0) / whole, abs=1e-9)

    tables = analysed("sensitivity", runs, y)
    assert tables["sensitivity"]["feature"].tolist() == names
    for row in tables["sensitivity"].itertuples():
        others = [name for name in names if name != row.feature]
        assert row.first_order == share(squares(row.feature), sizes[row.feature] - 1)
        assert row.first_order_uncorrected == share(squares(row.feature), 0)
        assert row.total == share(squares(*names) - squares(*others), cells - sizes[others].prod())
    for row in tables["sensitivity_pairs"].itertuples():
        term = squares(row.feature, row.other) - squares(row.feature) - squares(row.other)
        assert row.estimate == share(term, (sizes[row.feature] - 1) * (sizes[row.other] - 1))
    assert tables["sensitivity_variance"]["noise"].fillna(0)[0] == pytest.approx(min(error / y.var(), 1))


def test_ishigami_on_a_grid():
    levels = (np.arange(50) + 0.5) / 50 * 2 * np.pi - np.pi
    runs = grid(a=levels, b=levels, c=levels)
    tables = analysed("sensitivity", runs, ishigami(runs))
    assert tables["sensitivity"]["first_order"].to_numpy() == pytest.approx(FIRST, abs=0.002)
    assert tables["sensitivity"]["total"].to_numpy() == pytest.approx(TOTAL, abs=0.002)
    assert tables["sensitivity_pairs"].iloc[0][["feature", "other"]].tolist() == ["a", "c"]


def hypercube(runs, names, seed):
    return pd.DataFrame(qmc.LatinHypercube(len(names), seed=seed).random(runs), columns=list(names))


def covered(table, truth):
    low, high = (np.r_[table[f"first_order_{end}"], table[f"total_{end}"]] for end in ("low", "high"))
    return (low - 1e-4 <= truth) & (truth <= high + 1e-4)


def interactions(tables):
    pairs = tables["sensitivity_pairs"].query("ci_low > 0 and estimate >= 0.005")
    return sorted(pairs["feature"] + pairs["other"])


def test_ishigami_on_300_runs_of_a_hypercube():
    runs = hypercube(300, "abc", seed=11) * 2 * np.pi - np.pi
    tables = analysed("sensitivity", runs, ishigami(runs))
    assert tables["sensitivity"]["first_order"].to_numpy() == pytest.approx(FIRST, abs=0.02)
    assert tables["sensitivity"]["total"].to_numpy() == pytest.approx(TOTAL, abs=0.02)
    assert covered(tables["sensitivity"], FIRST + TOTAL).sum() >= 5
    assert interactions(tables) == ["ac"]
    assert tables["sensitivity_variance"]["surrogate"][0] == "a Gaussian process"


def test_a_noisy_step_on_a_log_scale_has_intervals_that_cover_and_no_interaction():
    runs = hypercube(150, "abc", seed=12)
    y = 2.0 * (runs["a"] > 0.5) + 12**0.5 * runs["b"] + np.random.default_rng(0).normal(0, 0.5**0.5, 150)
    tables = analysed("sensitivity", runs.assign(b=10 ** (4 * runs["b"])), y)
    assert covered(tables["sensitivity"], [0.4, 0.4, 0] * 2).all()
    assert interactions(tables) == []


def saltelli(blocks, seed, second_order):
    a, b = np.hsplit(np.random.default_rng(seed).uniform(-np.pi, np.pi, (blocks, 6)), 2)
    mixed = [np.where(np.eye(3)[j], *ends) for ends in [(b, a), (a, b)][: 1 + second_order] for j in range(3)]
    return pd.DataFrame(np.vstack([a, b, *mixed]), columns=list("abc"))


def test_a_shuffled_saltelli_sample_gives_scipys_indices():
    runs = saltelli(256, 0, second_order=False)
    y = ishigami(runs)
    a, b, *mixed = y.to_numpy(copy=True).reshape(5, 1, 256)
    expected = sobol_indices(func={"f_A": a, "f_B": b, "f_AB": np.array(mixed)}, n=256)
    order = np.random.default_rng(0).permutation(len(runs))
    table = analysed("sensitivity", runs.iloc[order], y.iloc[order])["sensitivity"]
    assert set(table["source"]) == {"saltelli"}
    assert table["first_order"].to_numpy() == pytest.approx(expected.first_order.clip(0), abs=1e-9)
    assert table["total"].to_numpy() == pytest.approx(expected.total_order, abs=1e-9)


@pytest.mark.parametrize("second_order", [False, True])
def test_intervals_of_a_saltelli_sample_cover_though_a_run_failed(second_order):
    hits, named = [], []
    for seed in range(25):
        runs = saltelli(300, seed, second_order)[1:]
        tables = analysed("sensitivity", runs, ishigami(runs))
        hits.append(covered(tables["sensitivity"], FIRST + TOTAL))
        named += interactions(tables)
    assert np.mean(hits) > 0.9
    assert named.count("ac") == 25 * second_order
    assert len(named) - named.count("ac") <= 3


def test_intervals_on_a_grid_cover_with_uneven_noise():
    runs, hits, named = grid(3, a=FIVE, b=[0, 1, 2], inert=[0, 1]), [], []
    noise = np.sqrt(runs["a"] / 3)
    truth = np.array([2, 2 / 3, 0] * 2) / (2 + 2 / 3 + 1)
    for seed in range(40):
        y = runs["a"] + runs["b"] + noise * np.random.default_rng(seed).normal(size=len(runs))
        tables = analysed("sensitivity", runs, y)
        hits.append(covered(tables["sensitivity"], truth))
        named += interactions(tables)
    assert np.mean(hits) > 0.93
    assert len(named) <= 4


def test_a_surrogate_that_cannot_predict_gives_no_indices_rather_than_zeros():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.random((300, 3)), columns=list("abc"))
    table = analysed("sensitivity", runs, rng.normal(size=300))["sensitivity"]
    assert table[["first_order", "total"]].isna().all(axis=None)
    assert table["note"].str.contains("cannot predict").all()


def test_noise_does_not_make_an_inert_factor_matter():
    runs = grid(2, a=FIVE, b=range(10), inert=range(10))
    tables = analysed("sensitivity", runs, runs["a"] + np.random.default_rng(0).normal(0, 3, len(runs)))
    assert tables["sensitivity"]["total"].iloc[2] < 0.04
    assert tables["sensitivity_variance"]["noise"][0] == pytest.approx(9 / 11, abs=0.05)


def test_levels_weigh_equally_whatever_their_replicates():
    runs = pd.concat([grid(a=FIVE, b=FIVE), grid(20, a=[5], b=[5])])
    table = analysed("sensitivity", runs, runs["a"] + 2.0 * runs["b"])["sensitivity"]
    assert table["first_order"].to_numpy() == pytest.approx([0.2, 0.8])


def test_a_few_missing_runs_are_filled_by_the_surrogate():
    runs = grid(a=FIVE, b=FIVE, c=FIVE).sample(frac=0.9, random_state=0)
    table = analysed("sensitivity", runs, runs["a"] + 2.0 * runs["b"])["sensitivity"]
    assert table["first_order"].to_numpy() == pytest.approx([0.2, 0.8, 0], abs=0.01)
    assert set(table["source"]) == {"surrogate"}


def test_a_level_that_never_reaches_the_outcome_is_left_out_with_no_model():
    runs = grid(a=[0, *FIVE], b=FIVE)
    table = analysed("sensitivity", runs, (runs["a"] + 2.0 * runs["b"]).mask(runs["a"] == 0))["sensitivity"]
    assert table["first_order"].to_numpy() == pytest.approx([0.2, 0.8])
    assert "never reached" in table["note"][0]


def test_factors_that_move_together_share_one_index():
    runs = grid(a=FIVE, b=FIVE)
    table = analysed("sensitivity", runs.assign(twin=-runs["a"]), runs["a"] + 2.0 * runs["b"])["sensitivity"]
    assert table["first_order"].to_numpy() == pytest.approx([0.2, 0.8, np.nan], nan_ok=True)
    assert table["group"].tolist() == ["a", "b", "a"]


def test_a_heat_map_holds_the_means_of_the_runs():
    runs = grid(a=[1, 2], b=[1, 3], c=[0, 1])
    table = analysed("sensitivity", runs, runs["a"] * runs["b"] + runs["c"])["sensitivity_surface"]
    assert table[["feature_level", "other_level", "estimate"]].to_numpy().tolist() == [
        ["1", "1", 1.5],
        ["1", "3", 3.5],
        ["2", "1", 2.5],
        ["2", "3", 6.5],
    ]
