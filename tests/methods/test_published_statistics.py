"""Public data sets against their published answers, or ones recomputed with other software."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from reportgen.data import read_dataset
from reportgen.methods import method
from reportgen.study import Study
from reportgen.tasks import MethodTask, Workspace


@pytest.fixture
def tables(shared_data):
    def tables(path, *names, min_cell=1, data=None, **settings):
        file = shared_data / path if path.endswith(".toml") else shared_data / path / "study.toml"
        given = tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {"data": {}}
        study = Study(**given | settings | {"data": given["data"] | (data or {})}).located("study", file.parent)
        workspace, found = Workspace(read_dataset(study), min_cell), []
        for name in names:
            options = method(name).options(**study.methods.options.get(name, {}))
            found.append(
                MethodTask(name, options, workspace.data.outcomes[0].name)(workspace)[name].set_index("feature")
            )
        return found if len(found) > 1 else found[0]

    return tables


def interval(row):
    return row[["estimate", "ci_low", "ci_high"]].tolist()


def test_rhc_smds(tables, shared_data):
    answers = pd.read_csv(shared_data / "rhc/answers_tableone_smd.csv", index_col="variable").smd
    assert tables("rhc", "smd").estimate[answers.index].abs().tolist() == pytest.approx(answers.tolist(), abs=5.1e-4)


def test_lowbwt_odds_ratios(tables, shared_data):
    table = tables("lowbwt", "odds_ratios")
    assert interval(table[~table.adjusted].loc["SMOKE"]) == pytest.approx([2.021944, 1.080660, 3.783112], abs=1e-6)
    adjusted = table[table.adjusted]
    adjusted.index += ("=" + adjusted.level).fillna("")
    for term, answer in pd.read_csv(shared_data / "lowbwt/answers_hl_table2_2.csv", index_col="term").iterrows():
        assert adjusted.loc[term, ["coef", "se"]].tolist() == pytest.approx([answer.coef, answer.se], abs=1e-4)
        assert interval(adjusted.loc[term]) == pytest.approx(answer.iloc[2:].tolist(), abs=1e-3)


@pytest.mark.parametrize(("name", "outcome", "fit"), [("endometrial", "HG", "auto"), ("sex2", "case", "firth")])
def test_firth_full_models(tables, shared_data, name, outcome, fit):
    answers = pd.read_csv(shared_data / "firth/answers_logistf.csv").query("dataset == @name and term != 'Intercept'")
    methods = {"odds_ratios": {"adjust": answers.term.tolist(), "fit": fit}}
    table = tables(
        "firth", "odds_ratios", data={"path": f"{name}.csv"}, outcomes=[{"column": outcome}], methods=methods
    )
    found = table[table.adjusted].loc[answers.term]
    assert (found.fit == "firth").all()
    expected = answers[["coef", "ci_low", "ci_high"]]
    np.testing.assert_allclose(np.log(found[["estimate", "ci_low", "ci_high"]]), expected, atol=1e-4)


def test_eunomia_smds(tables, shared_data):
    answers = pd.read_csv(shared_data / "eunomia/answers_plp_smd.csv", dtype={"covariateId_here": str})
    answers = answers.dropna(subset="covariateId_here").set_index("covariateId_here").standardized_mean_diff
    table = tables("eunomia", "smd")
    assert table.estimate["4266809202"] == pytest.approx(0.511042, abs=1e-6)
    shared = answers.index.intersection(table.index)
    assert len(shared) == len(answers)
    np.testing.assert_allclose(table.estimate[shared], answers[shared], atol=1e-6)


def test_cervical_adjusted_odds_ratio(tables):
    adjust = ["Hormonal.Contraceptives", "Smokes", "Num.of.pregnancies", "IUD"]
    table = tables("cervical", "odds_ratios", methods={"odds_ratios": {"adjust": adjust}})
    row = table[table.adjusted].loc["STDs..Number.of.diagnosis"]
    assert interval(row) == pytest.approx([2.260289, 1.193058, 4.282192], abs=1e-4)


@pytest.mark.parametrize(("site", "answer"), [("cleveland", 3.568696), ("hungarian", 4.542017), ("va", 3.041667)])
def test_heart_sites(tables, site, answer):
    assert tables(f"heart_4sites/{site}.toml", "odds_ratios").estimate["sex"] == pytest.approx(answer, abs=1e-6)


def test_sex_separates_in_switzerland(tables):
    row = tables("heart_4sites/switzerland.toml", "odds_ratios").loc["sex"]
    assert row.fit == "firth" and 0 < row.ci_low < row.estimate < row.ci_high < np.inf


def test_physionet_under_the_default_gate(tables):
    names = ("odds_ratios", "shapes", "cutoffs", "leaks")
    odds, shapes, cutoffs, leaks = tables("physionet2012", *names, min_cell=5, data={"exclude": []})
    assert interval(odds.loc["Lactate_first"]) == pytest.approx([1.169367, 1.117684, 1.223440], abs=1e-6)
    assert odds.n["Lactate_first"] == 2183
    assert [odds.estimate["Age"] ** 0.1, odds.estimate["GCS_last"]] == pytest.approx([1.0245, 0.794265], abs=1e-6)
    assert shapes["shape"][["Lactate_first", "Na_last"]].tolist() == ["increasing", "u_shaped"]
    assert cutoffs.x["Lactate_first"] == 2 and cutoffs.ci_low["Lactate_first"] > 1
    assert leaks.index.tolist() == ["Survival"]


def test_bike_rentals_rise_then_fall_with_temperature(tables):
    curves, shapes = tables("bike", "risk_curves", "shapes", min_cell=5)
    assert np.average(curves.estimate["temp"], weights=curves.n["temp"]) == pytest.approx(4504.349, abs=1e-3)
    assert shapes["shape"]["temp"] == "inverted_u"


def test_air_quality(tables):
    assert tables("air_quality", "leaks", min_cell=5).index.tolist() == ["PT08.S2(NMHC)"]
    every_hour = tables("air_quality", "summary", data={"missing": []}, features={"CO(GT)": {"missing": [-200]}})
    assert every_hour.estimate["CO(GT)"] == pytest.approx(2.152750, abs=1e-6)
