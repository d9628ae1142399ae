"""Files that once gave a person away, each under default settings."""

import numpy as np
import pandas as pd

import reportgen
from reportgen.site.pages import render
from tests.privacy.recipient import Recipient

QUICK = {"methods": {"run": ["summary", "risk_curves", "odds_ratios", "slopes", "cutoffs"]}, "jobs": 1, "cache": False}


def test_two_nested_diagnoses_do_not_give_one_persons_outcome(shared_faults):
    frame = pd.read_csv(shared_faults / "nested.csv")
    tables = reportgen.analyze(data=frame, outcome="died", **QUICK).tables
    assert Recipient(tables, frame, {"died": frame.died}).pinned(("diabetes", "type2")) == []
    assert set(tables["risk_curves"].query("feature == 'type2'").status) == {"rounded"}


def test_no_mean_gives_one_persons_cost(shared_faults):
    tables = reportgen.analyze(data=pd.read_csv(shared_faults / "one_cost.csv"), outcome="cost", **QUICK).tables
    wards, everyone = tables["risk_curves"].query("feature == 'ward'"), tables["outcomes"]
    sums = (wards.estimate * wards.n).dropna().to_numpy(float)
    rest = (everyone.estimate * everyone.n).item() - sums.sum()
    assert len(wards) == 4 and not np.isclose([*sums, rest], 48_213, rtol=0.01).any()
    assert tables["privacy"].query("rule == 'dominance'").times.sum() > 0


def test_no_ones_charges_or_marker_show_and_five_deaths_of_five_are_withheld(shared_faults):
    frame = pd.read_csv(shared_faults / "extremes.csv")
    curves = {"methods": {"run": [*QUICK["methods"]["run"], "partial_dependence"]}, "validation": {"folds": 2}}
    tables = reportgen.analyze(data=frame, outcome="died", models=["linear"], **QUICK | curves).tables
    reader = Recipient(tables, frame, {"died": frame.died})
    assert reader.largest == [] and reader.own_values() == []
    assert tables["summary"].query("feature == 'charges'")["median"].notna().all()
    hospice = tables["risk_curves"].query("level == 'Hospice'").iloc[0]
    assert hospice.n == 5 and pd.isna(hospice.events) and pd.isna(hospice.estimate)


def test_a_feature_that_one_person_has_is_named_nowhere(shared_faults):
    results = reportgen.analyze(shared_faults / "unmeasured.toml", **QUICK)
    text = [*(table.to_csv() for table in results.tables.values()), results.about.model_dump_json()]
    text += [page.decode() for name, page in render(results) if name.endswith(".html")]
    assert "haemoglobin" in "".join(text) and "RARE" not in "".join(text)
