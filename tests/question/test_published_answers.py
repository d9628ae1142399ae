"""Real studies, against the answers of R's glm, coxph, svyglm and mice."""

import numpy as np
import pandas as pd
import pytest

import reportgen

ENDS = ["estimate", "ci_low", "ci_high"]


def run(file, **settings):
    return reportgen.analyze(file, min_cell=1, methods={"run": ["regressions"]}, jobs=1, cache=False, **settings)


def answers(folder, what):
    return pd.read_csv(folder / "answers_r.csv").query("what == @what")


def assert_same(ours, theirs, columns=(*ENDS, "p_value")):
    assert len(theirs) > 0
    assert ours[list(columns)].to_numpy(float) == pytest.approx(theirs[list(columns)].to_numpy(float), rel=2e-4)


@pytest.fixture(scope="module")
def rhc(shared_data):
    return run(shared_data / "rhc" / "paper.toml")


def test_the_catheter_study_agrees_with_glm(rhc, shared_data):
    folder, terms = shared_data / "rhc", rhc.table("regressions")
    assert_same(terms.query("not adjusted and feature == 'swang1'"), answers(folder, "glm, crude"))
    assert_same(terms.query("adjusted"), answers(folder, "glm, together"))
    difference = rhc.table("regressions_contrasts").query("metric == 'risk_difference'")
    assert_same(difference, answers(folder, "standardised risk difference, delta method"), ENDS)
    by_sex = rhc.table("regressions_subgroups").query("subgroup == 'sex'")
    assert_same(by_sex, answers(folder, "swang1 within sex, one model with their interaction"), ENDS)
    assert by_sex.p_interaction.tolist() == pytest.approx(
        answers(folder, "interaction, likelihood ratio").p_value.item() * np.ones(2), rel=1e-4
    )


def test_its_table_1_has_the_published_differences(rhc, shared_data):
    published = pd.read_csv(shared_data / "rhc" / "answers_tableone_smd.csv", index_col=0).iloc[:, -1]
    ours = rhc.table("summary_by_exposure_tests").set_index("feature").estimate
    assert len(published) == 50
    assert ours[published.index].to_numpy() == pytest.approx(published.to_numpy(), abs=6e-4)


def test_its_first_30_days_agree_with_coxph(shared_data):
    folder, outcomes = shared_data / "rhc", [{"column": "dth30", "time": "t3d30"}]
    results = run(folder / "paper.toml", outcomes=outcomes, exclude=["*dte", "death"], subgroups=[])
    assert_same(results.table("regressions").query("adjusted"), answers(folder, "coxph over 30 days, together"))


def test_a_survey_agrees_with_svyglm(shared_data):
    folder = shared_data / "nhanes"
    terms = run(folder / "study.toml").table("regressions")
    crude = terms.query("not adjusted and feature == 'sex'")
    assert_same(crude, answers(folder, "svyglm, crude, t with clusters - 1"), ENDS)
    assert_same(terms.query("adjusted"), answers(folder, "svyglm, together, t with clusters - 1"), ENDS)


def test_lung_cancer_agrees_with_coxph_and_its_check(shared_data):
    folder = shared_data / "lung"
    results = run(folder / "study.toml")
    assert_same(results.table("regressions").query("adjusted"), answers(folder, "coxph, together"))
    checks = results.table("regressions_tests").query("metric == 'proportional_hazards'")
    assert_same(checks, answers(folder, "cox.zph chi-square, km transform")[:3], ["p_value"])


def test_imputed_liver_values_agree_with_mice(shared_data):
    folder = shared_data / "pbc"
    results = run(folder / "study.toml")
    terms = results.table("regressions").query("adjusted")
    assert_same(terms.query("not imputed"), answers(folder, "coxph, complete rows"))
    ours, theirs = terms.query("imputed"), answers(folder, "coxph, mice with 200 imputations")
    gaps = np.log(ours[ENDS].to_numpy(float) / theirs[ENDS].to_numpy()) / ours[["se"]].to_numpy()
    assert np.abs(gaps).max() < 0.25
    assert results.table("regressions_fits").n.tolist() == [310, 418]
