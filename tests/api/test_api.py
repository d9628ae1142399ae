import altair as alt
import numpy as np
import pandas as pd
import pytest
import vl_convert
from sklearn.linear_model import LogisticRegression

import reportgen
from tests.studies_on_disk import cohort

NUMBERS = ["age", "sodium", "noise"]


@pytest.fixture(scope="module")
def results():
    return reportgen.analyze(data=cohort(), outcome="died", name="trial", title="A <b>trial</b>")


def test_planted_effects_rank_above_noise(results):
    ranked = results.table("permutation").query("metric == 'log_loss'").set_index("feature").estimate
    assert (
        min(ranked["sodium"], ranked["smoker"], ranked[["age", "age_in_months"]].max())
        > ranked[["noise", "ward"]].max()
    )


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        *[
            (name, None)
            for name in ("odds_ratios", "smd", "permutation", "shap", "performance", "correlations", "lime")
        ],
        *[(name, "age") for name in ("risk_curves", "partial_dependence", "ale", "shap", "partial_importance")],
        ("risk_curves", "ward"),
    ],
)
def test_a_chart_is_an_altair_chart_that_draws(results, name, feature):
    chart = results.chart(name, feature=feature)
    assert isinstance(chart, alt.TopLevelMixin)
    svg = vl_convert.vegalite_to_svg(chart.to_dict())
    assert svg.count("<path") + svg.count("<line") > 10
    assert "$x_title" not in svg


def test_a_wrong_name_gets_the_nearest_one(results):
    with pytest.raises(reportgen.InputError, match='"odds_ratios"'):
        results.table("odds_ratio")
    with pytest.raises(reportgen.InputError, match='"sodium"'):
        results.chart("risk_curves", feature="sodum")
    with pytest.raises(reportgen.InputError, match="Give feature="):
        results.chart("risk_curves")


def test_results_show_their_findings_in_a_notebook(results):
    shown = results._repr_html_()
    assert "sodium: both low and high values" in shown
    assert "<b>" not in shown


def test_a_written_site_loads_with_the_same_tables(results, tmp_path):
    loaded = reportgen.load(results.write_site(tmp_path).parent)
    assert sorted(loaded.tables) == sorted(results.tables)
    for name in results.tables:
        pd.testing.assert_frame_equal(loaded.table(name), results.table(name), obj=name)


@pytest.mark.parametrize("held_out", [False, True])
def test_a_brought_model_is_scored_only_on_rows_that_it_has_not_seen(held_out):
    training = cohort(seed=1)
    model = LogisticRegression(max_iter=1000).fit(training[NUMBERS], training.died)
    results = reportgen.analyze(data=cohort(), outcome="died", models={"mine": model}, held_out=held_out)
    for name in ("performance", "permutation"):
        assert results.table(name).estimate.notna().any() == held_out
    assert results.table("shap").set_index("feature").estimate["age"] > 0
    assert ("may have been trained on these rows" in results._repr_html_()) != held_out


def test_no_model_is_fitted_unless_a_method_needs_one():
    results = reportgen.analyze(
        data=cohort(), outcome="died", methods={"run": ["odds_ratios", "agreement"]}, cache=False
    )
    assert "fit" not in {timing["step"] for timing in results.timings}
    assert results.table("models").empty


def test_a_case_may_spell_a_level_in_any_letter_case():
    cases = [{"name": "Smoker", "values": {"smoker": True, "ward": "east"}}]
    results = reportgen.analyze(data=cohort(), outcome="died", cases=cases, methods={"run": ["shap"]})
    assert results.table("shap_cases").query("typed").level.tolist() == ["yes", "East"]


def test_numpy_values_and_numbered_columns_mean_what_they_say():
    rows = cohort()[["age", "sodium", "died"]]
    plain = reportgen.analyze(data=rows, outcome="died", features=["age"], methods={"run": ["odds_ratios"]})
    numbered = rows.set_axis(range(3), axis=1)
    settings = {"event": np.array([1]), "features": numbered.columns[:1], "methods": {"run": {"odds_ratios"}}}
    found = reportgen.analyze(data=numbered, outcome=np.int64(2), **settings).table("odds_ratios")
    assert (list(found.feature), list(found.estimate)) == (["0"], list(plain.table("odds_ratios").estimate))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"n_jobs": 2}, 'Did you mean "jobs"'),
        ({"adjust": ["age"]}, 'methods={"odds_ratios"'),
        ({"outcome": cohort()["died"]}, "not its values"),
        ({"models": [LogisticRegression()]}, "a name for each model"),
        ({"min_cell": True}, "not a switch"),
    ],
)
def test_a_wrong_argument_gets_the_right_form(settings, expected):
    with pytest.raises(reportgen.InputError, match=expected):
        reportgen.analyze(data=cohort(), **{"outcome": "died"} | settings)


@pytest.mark.parametrize("exclude", [[], ["mrn"]])
def test_a_filter_on_an_undeclared_id_is_not_published(exclude):
    rows = cohort().assign(mrn=lambda rows: [f"H{i}" for i in range(len(rows))])
    keep = [{"column": "mrn", "values": rows["mrn"][:300]}, {"column": "age", "min": 0}]
    results = reportgen.analyze(data=rows, outcome="died", keep=keep, exclude=exclude, methods={"run": ["summary"]})
    assert results.about.study["data"]["keep"] == [{"column": "age", "min": 0}]


def test_a_case_may_leave_a_value_unmeasured(tmp_path):
    cases = [{"name": "No sodium", "values": {"sodium": np.nan, "ward": np.nan}}]
    results = reportgen.analyze(data=cohort(), outcome="died", cases=cases, missing=np.inf, methods={"run": ["shap"]})
    assert results.about.study["data"]["missing"] == ["Infinity"]
    assert list(results.table("shap_cases").query("typed").level) == ["missing", "missing"]
    assert reportgen.load(results.write_site(tmp_path)).about.study["cases"][0]["values"]["sodium"] == "NaN"
