"""What pages say of a feature's groups, and of a model in each. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.results.report import Report
from reportgen.site.figures.cumulative_risk import overall_curve
from reportgen.site.figures.groups import by_group
from reportgen.site.findings.comparisons import groups_finding


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    grade, age, marker = rng.integers(0, 4, 800), rng.normal(60, 10, 800), rng.normal(size=800)
    dose = grade - np.where(np.arange(800) % 9 == 8, 0.5, 0) * (grade > 0)
    died = rng.random(800) < 1 / (1 + np.exp(1 - 0.6 * marker - 0.06 * (age - 60)))
    table = pd.DataFrame({"grade": grade, "dose": dose, "age": age, "marker": marker, "died": died})
    results = reportgen.analyze(
        data=table,
        outcomes=[{"column": "died"}],
        models=[{"kind": "regression", "features": ["age", "grade", "dose"]}],
        subgroups=["age", "marker", "grade"],
        methods={"run": ["risk_curves", "performance", "odds_ratios", "shap", "native_importance", "agreement"]},
    )
    return Report(results)


def test_a_group_with_room_for_one_whole_number_is_named_by_it(report):
    def names(feature):
        return list(by_group(report.rows("risk_curves", feature=feature), report.features[feature]))

    assert names("grade") == ["0", "1", "2", "> 2"]
    assert "> 0.5 to 1" in names("dose")


def test_a_feature_that_a_model_was_denied_is_no_disagreement(report):
    assert report.rows("agreement", feature="marker", model=None).first.estimate <= 2
    assert not report.rows("agreement", feature="marker", model="regression")
    assert not report.rows("agreement_reasons", feature="marker")


def test_the_range_of_scores_is_within_one_feature(report):
    detail = groups_finding(report, report.outcomes["died"]).detail.partition(". ")[0]
    assert sorted(detail.count(f"for {name} ") for name in ("age", "marker", "grade")) == [0, 0, 2]


@pytest.mark.parametrize(("min_cell", "said"), [(5, True), (1, False)])
def test_a_curve_that_stops_early_says_why(min_cell, said):
    rng = np.random.default_rng(0)
    relapsed = np.arange(400) < 82
    months = np.where(relapsed, rng.uniform(1, 23, 400), rng.uniform(60, 200, 400))
    months[:2] = 70, 130
    table = pd.DataFrame({"age": rng.normal(60, 9, 400), "relapsed": relapsed, "months": months})
    outcomes = [{"column": "relapsed", "time": "months", "horizon": 24}]
    report = Report(reportgen.analyze(data=table, outcomes=outcomes, methods={"run": ["survival"]}, min_cell=min_cell))
    assert ("stops early" in overall_curve(report, report.outcomes["relapsed"]).guide) == said
