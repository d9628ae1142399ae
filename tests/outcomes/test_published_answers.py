"""Public data sets, against R's answers."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.data import read_dataset
from reportgen.outcomes.tally import each_row
from reportgen.study.settings import Study

INTERVAL = ["estimate", "ci_low", "ci_high"]
METHODS = ["hazard_ratios", "rate_ratios", "odds_ratios", "survival", "risk_curves"]


@pytest.fixture
def study(shared_data):
    def study(name, file="study.toml", **features):
        given = tomllib.loads((shared_data / name / file).read_text(encoding="utf-8"))
        settings = {"outcomes": given["outcomes"], "features": given.get("features", {}) | features}
        frame = pd.read_csv(shared_data / name / given["data"]["path"])
        results = reportgen.analyze(data=frame, min_cell=1, methods={"run": METHODS}, jobs=1, **settings)
        return results, pd.read_csv(shared_data / name / "answers_r.csv").set_index(["what", "term"]).sort_index()

    return study


def assert_effects(table, answers, tolerance=1e-5):
    """R names a level's term by its column and level, and a two-valued number by its column alone."""
    for term, answer in answers.iterrows():
        (ours,) = table[(table.feature == term) | (table.feature + table.level == term)].itertuples()
        assert [ours.estimate, ours.ci_low, ours.ci_high] == pytest.approx(answer[INTERVAL].tolist(), rel=tolerance)
        assert ours.p_value == pytest.approx(answer.p_value, rel=10 * tolerance)


def test_lung_cancer(study):
    results, answers = study("lung")
    assert_effects(results.table("hazard_ratios"), answers.loc["coxph, crude"])
    year = results.table("survival").query("x == 365 and (feature != feature or feature == 'sex')")
    expected = answers.loc["1 - Kaplan-Meier at 365, log-log"][INTERVAL].to_numpy()
    assert year[INTERVAL].to_numpy() == pytest.approx(expected, rel=1e-5)
    assert results.table("risk_curves").query("feature == 'sex'")[INTERVAL].to_numpy() == pytest.approx(
        expected[1:], 1e-5
    )
    assert results.table("survival_medians")[INTERVAL].iloc[0].tolist() == [310, 284, 361]
    log_rank = results.table("survival_log_rank").set_index("feature").estimate["sex"]
    assert log_rank == pytest.approx(answers.estimate["log-rank chi-square", "sex"], rel=1e-5)


def test_lung_cancers_terms_together_and_their_proportional_hazards(shared_data):
    outcome = {"column": "status", "event": 2, "time": "time"}
    data = read_dataset(Study(data={"path": str(shared_data / "lung" / "lung.csv")}, outcomes=[outcome]))
    answers = pd.read_csv(shared_data / "lung" / "answers_r.csv").groupby("what").estimate.agg(list)
    design = np.array([np.ones(len(data)), *(data.column(data.position[name]) for name in ("age", "sex", "ph.ecog"))])
    complete = np.flatnonzero(~np.isnan(design).any(axis=0))
    kind, design, rows = data.outcome.kind, design[:, complete], each_row(data.sample, complete)
    fitted = kind.regress(design, rows)
    assert np.exp(fitted.coef[1:]) == pytest.approx(answers["coxph, together"], rel=1e-6)
    tests = [kind.drift(design, rows, fitted, terms).chi_square for terms in ([1], [2], [3], [1, 2, 3])]
    assert tests == pytest.approx(answers["cox.zph chi-square, km transform"], rel=1e-6)


def test_progression_with_death_competing(study):
    results, answers = study("mgus2", sex={"reference": "F"})
    assert_effects(results.table("hazard_ratios"), answers.loc["coxph, cause-specific, crude"])
    everyone = results.table("survival").query("feature != feature").set_index("x").estimate
    expected = answers.loc["Aalen-Johansen risk of progression"].estimate.tolist()
    assert everyone[[120, 240]].tolist() == pytest.approx(expected, rel=1e-6)
    assert results.table("outcomes").estimate.item() == pytest.approx(expected[1], rel=1e-6)


def test_days_absent_from_school(study):
    results, answers = study("quine")
    assert_effects(results.table("rate_ratios"), answers.loc["Poisson, HC1 errors, crude"])


def test_an_outcome_scale_with_an_empty_level(study):
    results, answers = study("asah", "ordinal.toml")
    assert_effects(results.table("odds_ratios"), answers.loc["polr: odds of a higher gos6, crude"], 1e-3)
