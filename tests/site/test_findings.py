import re

import numpy as np
import pytest

import reportgen
from reportgen.results.report import Report, Row
from reportgen.site.findings.cautions import cautions
from reportgen.site.findings.evidence import Evidence, bin_names
from reportgen.site.findings.features import feature_finding, least_gap
from reportgen.site.findings.overview import findings
from reportgen.site.pages import render
from tests.studies_on_disk import cohort


def report_of(table, **settings):
    return Report(reportgen.analyze(data=table, outcome="died", **settings))


@pytest.fixture(scope="module")
def planted():
    table = cohort(2000)
    unmeasured = np.random.default_rng(1).random(2000) < np.where(table.died, 0.2, 0.6)
    report = report_of(
        table.assign(lactate=np.where(unmeasured, np.nan, np.cos(table.index))), features={"age": {"cutoffs": [65]}}
    )
    return table, [finding.text for finding in findings(report, report.outcomes["died"])]


def test_findings_state_what_was_planted(planted):
    _, texts = planted
    assert 5 <= len(texts) <= 8
    for expected in (
        "higher values are associated with higher risk",
        "sodium: both low and high values are associated with higher risk",
        "smoker is associated with higher risk. Risk is",
        "lactate: whether it was measured",
        "It relies most on",
    ):
        assert any(expected in text for text in texts), expected
    assert not any("cause" in text for text in texts)


def test_twins_are_named_once(planted):
    (text,) = [text for text in planted[1] if text.startswith("age") and "higher values" in text]
    assert "It moves closely with age" in text


def test_a_finding_quotes_the_risks_that_pandas_finds(planted):
    table, texts = planted
    above, below = table.died[table.age > 65].mean(), table.died[table.age <= 65].mean()
    assert any(f"Risk is {above:.0%} above 65, and {below:.0%} at or below it" in text for text in texts)


def test_pure_noise_is_called_noise_wherever_the_model_is_explained():
    report = report_of(cohort(400).assign(died=np.random.default_rng(3).integers(0, 2, 400)))
    texts = " ".join(finding.text for finding in findings(report, report.outcomes["died"]))
    assert "Not one of the 6 features showed a clear association" in texts
    assert "is associated" not in texts
    pages = dict(render(report.results))
    assert all(b"no better than chance" in pages[page] for page in ("index.html", "models.html", "features/age.html"))


def test_a_leak_is_flagged_with_what_to_do():
    report = report_of(cohort().assign(autopsy=lambda t: t.died * 9 + np.sin(t.index)), methods={"run": ["leaks"]})
    (leak,) = cautions(report)
    assert leak.headline.startswith("Likely leak: autopsy")
    assert "data.exclude" in leak.advice


def test_past_the_limit_pages_go_to_the_highest_ranked_and_the_site_says_so():
    pages = dict(render(report_of(cohort(), site={"feature_pages": 3}).results))
    own = [name for name in pages if name.startswith("features/")]
    assert len(own) == 3
    assert "features/sodium.html" in own
    assert b"The 3 highest ranked have a page" in pages["features.html"]
    assert b'id="f-noise"' in pages["features.html"]
    assert b"features.html#f-noise" in pages["assets/study.js"]


def test_a_bin_of_zeros_is_called_zero_and_an_open_edge_is_open():
    bins = [Row(x_low=low, x_high=high) for low, high in [(0, 0), (0, 10), (10, 24)]]
    assert bin_names(bins) == ["0", "> 0 to 10", "> 10"]
    assert bin_names(bins[1:], limited=True) == ["0 to 10", "> 10 to 24"]


@pytest.mark.parametrize(
    ("shape", "q_value", "expected"),
    [("flat", 0.09, "that could be chance (q = 0.090)"), ("decreasing", 0.01, "points the other way")],
)
def test_an_odds_ratio_that_seems_to_deny_its_headline_is_explained(shape, q_value, expected):
    report = report_of(cohort(300), methods={"run": ["summary"]})
    effect = Row(estimate=1.5, ci_low=1.1, ci_high=2.0, coef=0.4, se=0.15, p_value=0.008, q_value=q_value)
    found = Evidence(report.features["age"], report.outcomes["died"], (effect,), Row(shape=shape), None)
    assert expected in feature_finding(report, found).detail


def test_skipped_methods_leave_no_empty_columns_or_claims():
    pages = dict(render(report_of(cohort(300), methods={"run": ["summary"]}).results))
    assert re.findall(r'<th scope="col"[^>]*>([^<]+)', pages["features.html"].decode()) == ["Feature", "Missing"]
    assert b"no findings to sum up" in pages["index.html"]
    assert b"association" not in pages["features/age.html"]


@pytest.mark.parametrize(("features", "z"), [(6, 4.056), (10_000, 4.565)])
def test_missingness_must_stand_out_from_a_search_through_every_feature(features, z):
    assert least_gap(Row(features=range(features))) == pytest.approx(z, abs=0.001)


def test_a_correlation_names_the_level_that_gives_its_sign_and_leaves_categories_out():
    table = cohort(400)[["died", "age", "ward"]].assign(half=lambda t: np.where(t.age > 55, "older", "younger"))
    chart = report_of(table, methods={"run": ["odds_ratios", "correlations"]}).results.chart("correlations").to_dict()
    (cell,) = chart["datasets"]["cells"]
    assert set(cell["tip"].split("\n")[:2]) == {"age", "half: younger"}
    assert cell["value"] == pytest.approx(table.age.corr(table.half == "younger", method="spearman"), abs=0.01)
    assert "ward" not in str(chart["params"])
