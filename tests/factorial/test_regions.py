import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen
from reportgen.errors import InputError
from reportgen.results.report import Report
from reportgen.site.findings.regions import region_findings
from reportgen.site.pages import render
from tests.factorial.sweeps import analysed, grid


def sample(runs, seed):
    return pd.DataFrame(np.random.default_rng(seed).random((runs, 5)), columns=list("abcde"))


def regions_of(runs, **settings):
    settings = {"design": "factorial", "methods": {"run": ["regions"]}, "jobs": 1} | settings
    return reportgen.analyze(data=runs, outcome="y", **settings)


def within(runs, limits):
    inside = pd.Series(True, runs.index)
    for row in limits.fillna({"x_low": -np.inf, "x_high": np.inf}).itertuples():
        inside &= runs[row.feature].between(row.x_low, row.x_high)
    return inside


@settings(max_examples=5)
@given(st.integers(0, 1000), st.floats(0.3, 0.6), st.floats(0.2, 0.4))
def test_a_planted_box_is_recovered_through_noise(seed, low, start):
    runs = sample(1000, seed)
    planted = (runs["a"] > low) & runs["c"].between(start, start + 0.45)
    met = np.random.default_rng(seed + 1).random(1000) < np.where(planted, 0.9, 0.05)
    tables = analysed("regions", runs, met)
    limits = tables["regions"].set_index("feature").sort_index()
    assert limits.index.tolist() == ["a", "c"]
    expected = np.array([[low, np.nan], [start, start + 0.45]])
    assert limits[["x_low", "x_high"]].to_numpy() == pytest.approx(expected, abs=0.04, nan_ok=True)
    summary, inside = tables["regions_summary"].iloc[0], within(runs, tables["regions"])
    assert (summary.n, summary.density_fitted) == (inside.sum(), pytest.approx(met[inside].mean()))
    assert summary.density == pytest.approx(0.9, abs=0.09)


def test_no_region_is_claimed_on_noise():
    for seed in range(10):
        tables = analysed("regions", sample(200, seed), np.random.default_rng(seed + 99).random(200) < 0.3)
        assert not len(tables.get("regions", ()))
        assert "chance" in tables["regions_summary"]["note"][0]


def test_two_apart_are_both_found():
    runs = sample(1500, 0)
    met = ((runs["a"] > 0.6) & (runs["b"] > 0.6)) | ((runs["a"] < 0.3) & (runs["c"] < 0.4))
    tables = analysed("regions", runs, met)
    assert tables["regions"].groupby("region")["feature"].agg(set).tolist() == [{"a", "b"}, {"a", "c"}]
    assert tables["regions_summary"]["coverage"].sum() > 0.93


def test_a_stated_target_on_a_grid_reads_as_a_sentence_and_an_unreached_run_misses_it():
    runs = grid(5, dose=[1, 10, 100, 1000], season=["dry", "wet", "cold"], inert=[0, 1])
    y = (np.log10(runs["dose"]) * 100 * (runs["season"] != "wet")).mask(runs["dose"] == 1)
    results = regions_of(
        runs.assign(y=y), methods={"run": ["regions"], "regions": {"targets": [{"outcome": "y", "above": 150}]}}
    )
    (finding,) = region_findings(Report(results))
    assert (
        finding.headline == "y above 150 is reached in most runs where dose is at least 100 and season is cold or dry."
    )
    assert "Of the 40 runs there, 100% reach it, against 33% of all runs. Of new runs there, expect" in finding.detail
    assert b'data-name="regions"' in dict(render(results))["index.html"]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"outcome": "yy", "above": 1}, 'Did you mean "y"'),
        ({"outcome": "y"}, "give above, below or both"),
        ({"outcome": "y", "above": 2, "below": 1}, "make two targets"),
    ],
)
def test_a_wrong_target_is_named(target, message):
    with pytest.raises(InputError, match=message):
        regions_of(grid(a=[1, 2, 3], b=[1, 2]).assign(y=range(6)), methods={"regions": {"targets": [target]}})


def test_the_costly_energy_scenarios_are_found_as_well_as_by_ema_workbench(shared_data):
    results = reportgen.analyze(shared_data / "bryant", methods={"run": ["regions"]}, jobs=1)
    expected = {"Demand elasticity", "Biomass backstop price", "Total biomass", "Cellulosic cost"}
    assert set(results.table("regions").query("region == 1")["feature"]) == expected
    runs = pd.read_csv(shared_data / "bryant" / "runs.csv")
    met, scores = runs["Greater than 90%"], []
    for _, box in results.table("regions_tradeoff").groupby("step"):
        inside = within(runs, box)
        scores.append((met[inside].mean(), met[inside].sum() / met.sum()))
        assert scores[-1] == pytest.approx(tuple(box.iloc[0][["density", "coverage"]]))
    # EMA Workbench's box holds 87 runs, and 67 of the 89 that meet the target.
    assert any(density >= 67 / 87 and coverage >= 67 / 89 for density, coverage in scores)


def test_a_plain_region_on_a_small_grid_is_found_however_the_folds_fall():
    runs = grid(4, cover=[0, 0.3, 0.6, 0.9], spread=[1.5, 2.5, 4], efficacy=[0.6, 0.9])
    runs = runs.sort_values(list(runs), ignore_index=True)
    hits = np.array([[0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [2, 4, 0, 2, 0, 0], [4, 4, 1, 4, 0, 4]])
    met = (np.arange(4) < hits.reshape(-1, 1)).ravel()
    for seed in range(25):
        order = np.random.default_rng(seed).permutation(len(runs))
        tables = analysed("regions", runs.iloc[order].reset_index(drop=True), met[order])
        assert "cover" in set(tables["regions"]["feature"])
