import runpy
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.data import read_dataset
from reportgen.data.leaks import likely_leaks
from reportgen.methods.contract import NoOptions
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.study.file import load_study

STUDIES = Path(__file__).parents[1] / "studies"


@pytest.mark.parametrize(
    ("study", "file"), [("icu", "stays.csv"), ("breast_cancer", "biopsies.csv"), ("readmission", "follow_up.csv")]
)
def test_the_script_reproduces_the_file(study, file):
    made = runpy.run_path(str(STUDIES / study / "make_data.py"))["table"]()
    pd.testing.assert_frame_equal(made, pd.read_csv(STUDIES / study / file), check_dtype=False, rtol=1e-12)


def test_what_the_icu_script_plants_is_found():
    workspace = Workspace(read_dataset(load_study(STUDIES / "icu")))
    shapes = MethodTask("shapes", NoOptions(), "died")(workspace)["shapes"].set_index("feature")["shape"]
    assert shapes[["temperature", "lactate", "sodium"]].tolist() == ["u_shaped", "increasing", "flat"]
    groups = MethodTask("correlations", NoOptions())(workspace)["correlations_groups"]
    assert groups.feature.tolist() == ["creatinine", "urea"]


def test_what_the_readmission_script_plants_is_found():
    results = reportgen.analyze(STUDIES / "readmission", methods={"run": ["hazard_ratios", "proportional_hazards"]})
    ratios = results.table("hazard_ratios").query("not adjusted").groupby("feature").first()
    assert ratios.ci_low["diabetes"] < 1.65 < ratios.ci_high["diabetes"]
    assert (
        ratios.q_value[["diabetes", "creatinine", "ventilated"]].max() < 0.05 < ratios.q_value[["sex", "sodium"]].min()
    )
    drift = results.table("proportional_hazards").set_index("feature")
    assert (drift.q_value.idxmin(), drift.trend["ventilated"]) == ("ventilated", -1)


def test_strong_honest_predictors_of_malignancy_are_not_called_leaks():
    assert likely_leaks(read_dataset(load_study(STUDIES / "breast_cancer"))) == []
