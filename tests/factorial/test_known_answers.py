import runpy
from pathlib import Path

import pandas as pd
import pytest

import reportgen

GENE_DRIVE = Path(__file__).parents[2] / "studies" / "gene_drive"


def indices(study, outcome):
    results = reportgen.analyze(study, methods={"run": ["sensitivity"]}, cache=False)
    assert results.table("models").empty
    return [results.table(name).query(f"outcome == {outcome!r}") for name in ("sensitivity", "sensitivity_pairs")]


@pytest.mark.parametrize(("outcome", "whole_cell"), [("females_mean", 0.9711), ("eliminated", 0.9283)])
def test_pgsit_factors_and_their_pair_make_up_the_whole_cell(shared_data, outcome, whole_cell):
    table, pairs = indices(shared_data / "pgsit", outcome)
    assert table["first_order"].sum() + pairs["estimate"].sum() == pytest.approx(whole_cell, abs=4e-4)


def test_resistance_costs_matter_only_if_the_drive_has_a_cost():
    levels = reportgen.analyze(GENE_DRIVE, methods={"run": ["moderators"]}, cache=False).table("moderators_levels")
    found = levels.query("outcome == 'POE' and feature == 'in_frame_cost'")
    assert set(found["moderator"]) == {"homing_cost"}
    assert found["effect"].tolist() == ["none", "some", "some"]


def test_the_gene_drive_file_is_what_its_script_simulates():
    script = runpy.run_path(str(GENE_DRIVE / "simulate.py"))
    factors = script["FACTORS"] | {"releases": [4], "release_size": [200], "release_sex": ["both sexes"]}
    again = script["sweep"](factors, seed=1)
    kept = pd.read_parquet(GENE_DRIVE / "series.parquet").merge(again[list(factors)].drop_duplicates())
    assert kept.iloc[:, -3:].mean().to_dict() == pytest.approx(again.iloc[:, -3:].mean().to_dict(), rel=0.03)


def test_the_gene_drive_trajectories_equal_pandas():
    table = reportgen.analyze(GENE_DRIVE, methods={"run": ["trajectories"]}, cache=False).table("trajectories")
    steps = pd.read_parquet(GENE_DRIVE / "series.parquet")
    assert set(table["series"]) == {"carriers", "biting", "infected"}
    ours = table.query("series == 'carriers' and feature == 'releases'")
    groups = steps.groupby(["releases", "week"]).carriers
    expected = {
        "estimate": groups.mean(),
        "y_low": groups.quantile(0.1),
        "y_high": groups.quantile(0.9),
        "n": groups.size(),
    }
    assert list(zip(ours["level"].astype(int), ours["x"], strict=True)) == list(expected["n"].index)
    for column, values in expected.items():
        assert ours[column].tolist() == pytest.approx(values.tolist())
