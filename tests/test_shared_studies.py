"""Public studies, built from their own study files, against answers that were published or computed elsewhere."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.studies_on_disk import command

INTERVAL = ["estimate", "ci_low", "ci_high"]


@pytest.fixture
def released(shared_data, tmp_path):
    """A method's table by feature, as read back from the files of a release."""

    def released(study, name, options=None, **settings):
        methods = {"run": [name]} | ({name: options} if options else {})
        results = reportgen.analyze(shared_data / study, methods=methods, **settings)
        release = results.write_site(tmp_path).parent
        return pd.read_parquet(release / "results" / f"{name}.parquet").set_index("feature")

    return released


def test_intensive_care_builds_whole(shared_data, tmp_path):
    assert command("build", shared_data / "physionet2012", "--out", tmp_path) == 0
    release = tmp_path / "physionet2012" / "latest"
    assert len(list((release / "features").glob("*.html"))) == 116
    results = reportgen.load(release)
    odds, shapes, cutoffs = (results.table(name).set_index("feature") for name in ("odds_ratios", "shapes", "cutoffs"))
    lactate = odds.loc["Lactate_first", [*INTERVAL, "n"]].tolist()
    assert lactate == pytest.approx([1.169367, 1.117684, 1.223440, 2183], abs=1e-6)
    assert [odds.estimate["Age"] ** 0.1, odds.estimate["GCS_last"]] == pytest.approx([1.0245, 0.794265], abs=1e-6)
    assert shapes["shape"][["Lactate_first", "Na_last"]].tolist() == ["increasing", "u_shaped"]
    assert cutoffs.x["Lactate_first"] == 2 and cutoffs.ci_low["Lactate_first"] > 1
    (page,) = (release / "features").glob("lactate?first*.html")
    text = " ".join(page.read_text(encoding="utf-8").split())
    assert all(words in text for words in ("1.17", "1.12 to 1.22", "2 mmol/L"))


def test_catheterisation_smds(released, shared_data):
    answers = pd.read_csv(shared_data / "rhc/answers_tableone_smd.csv", index_col="variable").smd
    table = released("rhc", "smd", min_cell=1).query("outcome == 'swang1'")
    np.testing.assert_allclose(table.estimate[answers.index].abs(), answers, atol=5.1e-4)


def test_long_form_smds(released, shared_data):
    answers = pd.read_csv(shared_data / "eunomia/answers_plp_smd.csv", dtype={"covariateId_here": str})
    answers = answers.dropna(subset="covariateId_here").set_index("covariateId_here").standardized_mean_diff
    table = released("eunomia", "smd", min_cell=1)
    assert table.estimate["4266809202"] == pytest.approx(0.511042, abs=1e-6)
    np.testing.assert_allclose(table.estimate[answers.index], answers, atol=1e-6)


def test_birth_weight_odds_ratios(released, shared_data):
    table = released("lowbwt", "odds_ratios", {"adjust": ["AGE", "LWT", "RACE", "FTV"]}, min_cell=1)
    smoking = table[~table.adjusted].loc["SMOKE", INTERVAL].tolist()
    assert smoking == pytest.approx([2.021944, 1.080660, 3.783112], abs=1e-6)
    adjusted = table[table.adjusted]
    adjusted.index += ("=" + adjusted.level).fillna("")
    answers = pd.read_csv(shared_data / "lowbwt/answers_hl_table2_2.csv", index_col="term")
    np.testing.assert_allclose(adjusted.loc[answers.index, ["coef", "se"]], answers[["coef", "se"]], atol=1e-4)
    np.testing.assert_allclose(adjusted.loc[answers.index, INTERVAL], answers.iloc[:, 2:], atol=1e-3)


def test_cervical_adjusted_odds_ratio(released):
    adjust = ["Hormonal.Contraceptives", "Smokes", "Num.of.pregnancies", "IUD"]
    table = released("cervical", "odds_ratios", {"adjust": adjust}, min_cell=1)
    found = table[table.adjusted].loc["STDs..Number.of.diagnosis", INTERVAL].tolist()
    assert found == pytest.approx([2.260289, 1.193058, 4.282192], abs=1e-4)


@pytest.mark.parametrize(
    ("site", "min_cell", "answer"), [("cleveland", 5, 3.568696), ("hungarian", 5, 4.542017), ("va", 1, 3.041667)]
)
def test_heart_disease_by_sex(released, site, min_cell, answer):
    table = released(f"heart_4sites/{site}.toml", "odds_ratios", min_cell=min_cell)
    assert table.estimate["sex"] == pytest.approx(answer, abs=1e-6)


def test_sex_separates_in_switzerland(released):
    row = released("heart_4sites/switzerland.toml", "odds_ratios", min_cell=1).loc["sex"]
    assert row.fit == "firth" and 0 < row.ci_low < row.estimate < row.ci_high < np.inf


def test_rentals_grow_over_time_and_peak_in_warm_weather(released):
    bins = released("bike", "risk_curves").loc["temp"]
    assert np.average(bins.estimate, weights=bins.n) == pytest.approx(4504.349, abs=1e-3)
    assert bins.estimate.iloc[0] < bins.estimate.iloc[-1] < bins.estimate.iloc[-2] == bins.estimate.max()
    assert released("bike", "shapes", order=False)["shape"]["days_since_2011"] == "increasing"
    # Ten blocks of time hold only two summers, which can show the rise with warmth but not the turn.
    assert released("bike", "shapes")["shape"]["temp"] == "increasing"


def test_a_sensor_leaks_benzene(released):
    assert released("air_quality", "leaks").index.tolist() == ["PT08.S2(NMHC)"]


@pytest.mark.parametrize(
    ("study", "outcome", "answers"),
    [
        ("pgsit", "females_mean", {"level": 0.7631, "release_ratio": 0.1090}),
        ("pgsit", "eliminated", {"level": 0.7123, "release_ratio": 0.0530}),
        ("nist_ceramic", "Y", {"X1": 0.0023, "X2": 0.0089, "X3": 0.0324, "X4": 0.8064, "X5": 0.0861}),
        ("netlogo", "corridor-width", {"q": 0.9254, "real-terrain": 0.0400}),
    ],
)
def test_first_order_indices(released, study, outcome, answers):
    table = released(study, "sensitivity").query("outcome == @outcome")
    assert table.first_order_uncorrected.to_dict() == pytest.approx(answers, abs=5e-5)
    assert table.first_order.to_dict() == pytest.approx(answers, abs=2e-4)


def test_building_shapes_count_as_one_factor(released):
    table = released("energy", "sensitivity").query("outcome == 'Y1'")
    assert table.group.tolist() == ["X1"] * 5 + ["X6", "X7", "X7"]
    assert 0.95 < table.first_order.sum() <= 1 and table.first_order["X6"] < 1e-4
