import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.stats.contingency_tables import Table2x2

from reportgen.methods.descriptive.cutoffs import best_edge
from reportgen.pipeline.tasks import Workspace
from tests.synthetic import dataset, run


@pytest.mark.parametrize("min_cell", [1, 5])
def test_above_means_strictly_greater_and_range_does_not_limit_it(min_cell):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 40, 2000) / 4
    y = rng.random(2000) < special.expit(x / 4 - 2)
    data = dataset({"x": x}, y, x={"cutoffs": (2.0,), "range": (1.0, 8.0)})
    row = run("cutoffs", data, min_cell=min_cell)["cutoffs"].iloc[0]
    table = Table2x2(pd.crosstab(x <= 2, ~y).to_numpy())
    assert [row.estimate, row.ci_low, row.ci_high] == pytest.approx([table.oddsratio, *table.oddsratio_confint()])
    assert [row.n_above, row.n_below, row.suggested] == [(x > 2).sum(), (x <= 2).sum(), False]
    assert [row.risk_above, row.risk_below] == pytest.approx([y[x > 2].mean(), y[x <= 2].mean()])
    assert [row.sensitivity, row.specificity] == pytest.approx([(x[y] > 2).mean(), (x[~y] <= 2).mean()])


def test_a_continuous_outcome_gets_the_difference_in_means():
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    row = run("cutoffs", dataset({"x": x}, y, x={"cutoffs": (0.5,)}))["cutoffs"].iloc[0]
    assert row.estimate == pytest.approx(y[x > 0.5].mean() - y[x <= 0.5].mean())


@pytest.mark.parametrize("cutoff", [97.5, 500.0])
def test_a_cutoff_that_few_or_none_pass_keeps_its_row_and_says_why(cutoff):
    data = dataset({"x": np.arange(100.0)}, np.arange(100) % 2, x={"cutoffs": (cutoff,)})
    row = run("cutoffs", data)["cutoffs"].iloc[0]
    assert row.x == cutoff and row[["estimate", "n_above", "n_below"]].isna().all() and "Withheld" in row.note


def test_the_search_is_corrected_for_and_finds_a_planted_step():
    rng = np.random.default_rng(0)
    columns = pd.DataFrame(rng.random((1000, 500))).rename(columns=str)
    workspace = Workspace(dataset(columns, rng.random(1000) < 0.2 + 0.3 * (columns["0"] > 0.7)))
    table = run("cutoffs", workspace)["cutoffs"]
    assert table.feature.tolist() == ["0"] and table.suggested.all()
    assert table.x[0] == pytest.approx(0.7, abs=0.04)
    noise = [best_edge(profile)[1] for profile in workspace.context("y").gate.profiles()][1:]
    assert 0.02 < np.mean(np.array(noise) < 0.05) < 0.07
