"""What honest users keep, on real studies."""

import pytest

import reportgen

METHODS = {"run": ["summary", "odds_ratios", "risk_curves"]}


def tables(shared_data, study):
    return reportgen.analyze(shared_data / study / "study.toml", methods=METHODS, jobs=1, cache=False).tables


def test_a_large_study_keeps_its_odds_ratios(shared_data):
    published = tables(shared_data, "physionet2012")
    ratios = published["odds_ratios"].set_index("feature")
    assert ratios.estimate.notna().mean() >= 0.97
    assert ratios.estimate["Lactate_first"] == pytest.approx(1.169367, abs=1e-6)
    assert ratios.estimate["Gender"] == pytest.approx(0.92, abs=0.02)
    assert published["risk_curves"].status.eq("exact").mean() > 0.85


def test_a_rare_level_in_table_one_leaves_the_arms_and_the_other_features_exact(shared_data):
    published = reportgen.analyze(shared_data / "rhc" / "paper.toml", methods=METHODS, jobs=1, cache=False).tables
    assert published["summary_by_exposure_groups"].n.tolist() == [3551, 2184]
    assert published["summary_by_exposure"].status.eq("exact").mean() > 0.9


def test_curves_give_way_to_the_cohorts_own_totals(shared_data):
    study, curves = shared_data / "pbc" / "study.toml", {"run": ["survival", "risk_curves"]}
    totals = reportgen.analyze(study, regressions=[], methods=curves, jobs=1, cache=False).table("outcomes")
    assert totals[["n", "events"]].to_numpy().tolist() == [[418, 161]]


def test_a_small_study_keeps_each_race_under_its_own_name(shared_data):
    published = tables(shared_data, "lowbwt")
    races = published["risk_curves"].query("feature == 'RACE'")
    assert races[["n", "events"]].to_numpy().tolist() == [[96, 23], [26, 11], [67, 25]]
    assert published["odds_ratios"].estimate.notna().all()
