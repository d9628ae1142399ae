"""Published answers for public data that need other settings than their study files have."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from reportgen.data import read_dataset
from reportgen.methods import method
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.study.settings import Study


@pytest.fixture
def tables(shared_data):
    def tables(folder, name, min_cell=1, data=None, **settings):
        file = shared_data / folder / "study.toml"
        given = tomllib.loads(file.read_text(encoding="utf-8")) if file.exists() else {"data": {}}
        study = Study(**given | settings | {"data": given["data"] | (data or {})}).located("study", file.parent)
        workspace = Workspace(read_dataset(study), min_cell)
        options = method(name).options(**study.methods.options.get(name, {}))
        return MethodTask(name, options, workspace.data.outcomes[0].name)(workspace)[name].set_index("feature")

    return tables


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


def test_survival_time_leaks_death(tables):
    assert tables("physionet2012", "leaks", min_cell=5, data={"exclude": []}).index.tolist() == ["Survival"]


def test_carbon_monoxide_over_all_hours(tables):
    every_hour = tables("air_quality", "summary", data={"missing": []}, features={"CO(GT)": {"missing": [-200]}})
    assert every_hour.estimate["CO(GT)"] == pytest.approx(2.152750, abs=1e-6)
