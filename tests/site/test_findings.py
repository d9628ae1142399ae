import re

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.results.gated import Results
from reportgen.results.report import Report, Row
from reportgen.site.figures.performance_curves import Overlay
from reportgen.site.findings.cautions import cautions
from reportgen.site.findings.evidence import evidence
from reportgen.site.findings.features import feature_finding
from reportgen.site.findings.groups import bin_names
from reportgen.site.findings.models import model_finding
from reportgen.site.findings.overview import findings
from reportgen.site.findings.population import who_was_studied
from reportgen.site.findings.verdicts import calibration
from reportgen.site.pages import render
from tests.studies_on_disk import cohort, write_study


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


@pytest.fixture(scope="module")
def results():
    methods = {
        "run": ["summary", "odds_ratios", "risk_curves", "shapes", "cutoffs"],
        "odds_ratios": {"adjust": ["ward"]},
    }
    return report_of(cohort(1000), methods=methods, features={"noise": {"per": 3}}).results


def edited(results, feature, **tables):
    """A report in which some of one feature's numbers are set by hand."""
    changed = {name: results.tables[name].copy() for name in tables}
    for name, columns in tables.items():
        for column, value in columns.items():
            changed[name].loc[changed[name]["feature"] == feature, column] = value
    return Report(Results(results.about, dict(results.tables) | changed))


def said(report, feature):
    return feature_finding(report, evidence(report, report.outcomes["died"])[feature]).text


@pytest.mark.parametrize(
    ("effect", "curve", "expected"),
    [
        ({"q_value": 0.062}, {"shape": "flat", "q_value": 0.3}, "not enough data to tell.*q = 0.062.*could be chance"),
        ({"q_value": 0.062}, {"shape": "increasing", "q_value": 0.026}, "not enough data to tell"),
        ({"q_value": 0.062}, {"shape": "increasing", "q_value": 0.002}, "higher risk.*test of the curve, q = 0.002"),
        ({"q_value": 0.0498}, {"shape": "flat", "q_value": 0.3}, "higher risk.*q = 0.0498"),
        ({"fragile": True}, {"shape": "flat", "q_value": 0.3}, "not enough data to tell.*few extreme values"),
        ({}, {"shape": "decreasing", "q_value": 0.001}, "lower risk.*points the other way"),
    ],
)
def test_a_verdict_shows_the_figure_that_decided_it(results, effect, curve, expected):
    assert re.search(expected, said(edited(results, "age", odds_ratios=effect, shapes=curve), "age"))


@pytest.mark.parametrize(
    ("risks", "expected"),
    [
        ([27, 27, 30, 36, 38, 40, 44, 45, 45, 48], "higher values are associated with higher risk"),
        ([25, 10, 12, 20, 30, 40, 50, 60, 70, 80], "higher values are associated with higher risk"),
        ([40, 25, 20, 10, 20, 25, 30, 35, 40, 48], "both low and high values"),
    ],
)
def test_a_u_shape_is_told_only_where_the_bins_show_one(results, risks, expected):
    risks = np.array(risks) / 100
    bins = {"estimate": risks, "ci_low": risks - 0.04, "ci_high": risks + 0.04}
    assert expected in said(edited(results, "age", risk_curves=bins, shapes={"shape": "u_shaped"}), "age")


def test_a_feature_has_one_step_and_one_figure_on_every_page(results):
    crude = results.tables["odds_ratios"].query("feature == 'age' and not adjusted").iloc[0]
    figure = f"{crude.estimate**20:.2f}"
    by_path = {path: page.decode() for path, page in render(results) if path.endswith(".html")}
    for path in ("index.html", "features.html", "features/age.html"):
        assert "per 20 units" in by_path[path] and figure in by_path[path], path
    assert f'data-sort="{crude.estimate**20:.6g}"' in by_path["features.html"]
    assert "Per unit" in by_path["features/age.html"]
    assert "per 3 units" in by_path["features/noise.html"]
    assert "Unadjusted q" in by_path["index.html"] and "Adjusted q" in by_path["index.html"]


def test_a_good_outcome_has_a_chance_and_no_risk_on_any_page(tmp_path):
    settings = {"outcomes": [{"column": "died", "good": True}], "models": [{"kind": "linear"}]}
    results = reportgen.analyze(write_study(tmp_path, cohort(), **settings) / "study.toml", cache=False)
    text = " ".join(page.decode() for path, page in render(results) if path.endswith(".html") and "methods" not in path)
    assert "associated with higher chance. Chance is" in text
    assert not re.findall(r".{30}\b[Rr]isks?\b.{30}", text)


def test_a_step_is_the_authors_or_a_round_one_and_the_estimate_stays_per_unit():
    table = cohort(800).assign(dose=lambda t: np.where(t.index % 6, 0, 100 + t.index % 300))
    features = {"age": {"per": 1}, "noise": {"per": 3}}
    rows = report_of(table, features=features, methods={"run": ["odds_ratios"]}).results.tables["odds_ratios"]
    numbers = rows.dropna(subset="step").set_index("feature")
    assert numbers["step"].to_dict() == {"age": 1, "age_in_months": 200, "sodium": 5, "noise": 3, "dose": 100}
    assert numbers["per"].to_dict() == dict.fromkeys(numbers.index, 1) | {"noise": 3}


def test_a_cutoff_is_scored_on_the_side_at_risk_and_groups_apart_have_no_overlap():
    table = cohort().assign(youth=lambda t: 100 - t.age, exit=lambda t: np.where(t.died, "morgue", "home"))
    methods = {"run": ["cutoffs", "summary", "smd"]}
    results = report_of(table, features={"youth": {"cutoffs": [35]}}, methods=methods, min_cell=1).results
    row = results.tables["cutoffs"].query("feature == 'youth'").iloc[0]
    low, died = table.youth <= 35, table.died == 1
    assert [row.sensitivity, row.specificity] == pytest.approx([low[died].mean(), 1 - low[~died].mean()])
    pages = dict(render(results))
    assert b"At or below" in pages["features/youth.html"] and pages["data.html"].count(b"no overlap") == 1


def test_the_overview_says_who_was_studied():
    table = cohort(400)
    keep = [{"column": "ward", "values": ["East", "West"]}]
    report, kept = report_of(table, keep=keep, methods={"run": ["summary"]}), table[table.ward != "North"]
    text = who_was_studied(report, report.outcomes["died"])
    assert f"covers {len(kept)} people; {400 - len(kept)} of the 400 rows read were left out" in text
    assert "ward is East or West" in text and f"median age is {kept.age.median():.0f}" in text


def test_a_model_that_ranks_well_and_predicts_badly_is_said_to_have_failed():
    table = cohort(520).assign(site=lambda t: np.where(t.index < 400, "home", "away"))
    table.loc[(table.site == "away") & (table.age > table.age[400:].nsmallest(8).max()), "died"] = 1
    settings = {"validation": {"column": "site", "test": "away"}, "methods": {"run": ["performance"]}}
    pages = dict(render(report_of(table, models=["linear"], **settings).results))
    observed = f"{table.died[400:].mean():.0%} was observed"
    assert all("failed on the 120 people" in pages[page].decode() for page in ("index.html", "models.html"))
    assert observed in pages["index.html"].decode() and b"predict the outcome" not in pages["index.html"]
    assert b"ROC curve" not in pages["models.html"] and b"too few groups" in pages["models.html"]


def test_baselines_are_those_of_the_test_rows():
    table = cohort(1600)
    table["site"] = np.where((table.index > 600) & ((table.died == 1) | (table.index % 2 == 0)), "away", "home")
    settings = {"validation": {"column": "site", "test": "away"}, "methods": {"run": ["performance"]}}
    report = report_of(table, models=["linear"], **settings)
    overlay = Overlay(report, report.outcomes["died"], report.models)
    assert overlay.risk == pytest.approx(table.died[table.site == "away"].mean(), abs=0.005)


@pytest.mark.parametrize(
    ("slope", "intercept", "expected"),
    [((-0.57, 1.35), (-0.27, 0.38), "unsure"), ((0.9, 0.99), (-0.1, 0.1), "good"), ((0.9, 1.1), (0.2, 0.6), "off")],
)
def test_calibration_is_good_only_where_the_intervals_say_so(slope, intercept, expected):
    assert calibration(*(Row(ci_low=low, ci_high=high) for low, high in (slope, intercept))) == expected


def test_skipped_methods_leave_no_empty_columns_or_claims():
    pages = dict(render(report_of(cohort(300), methods={"run": ["summary"]}).results))
    assert re.findall(r'<th scope="col"[^>]*>([^<]+)', pages["features.html"].decode()) == ["Feature", "Missing"]
    assert b"no findings to sum up" in pages["index.html"]
    assert b"association" not in pages["features/age.html"]


def test_a_correlation_names_the_level_that_gives_its_sign_and_leaves_categories_out():
    table = cohort(400)[["died", "age", "ward"]].assign(half=lambda t: np.where(t.age > 55, "older", "younger"))
    chart = report_of(table, methods={"run": ["odds_ratios", "correlations"]}).results.chart("correlations").to_dict()
    (cell,) = chart["datasets"]["cells"]
    assert set(cell["tip"].split("\n")[:2]) == {"age", "half: younger"}
    assert cell["value"] == pytest.approx(table.age.corr(table.half == "younger", method="spearman"), abs=0.01)
    assert "ward" not in str(chart["params"])


def headlines_of(table, outcome, **settings):
    report = Report(reportgen.analyze(data=table, outcome=outcome, models=["linear"], **settings))
    outcome = report.outcomes[outcome]
    shown = [*cautions(report), *findings(report, outcome)]
    return " ".join([who_was_studied(report, outcome), *(finding.headline for finding in shown)])


def test_a_claim_about_numbers_that_may_be_codes_says_so_until_they_have_a_type():
    table = cohort(400)[["age"]].assign(diet=np.arange(400) % 4 + 1)
    table = table.assign(gain=table.diet + np.cos(table.index))
    settings = {"methods": {"run": ["slopes"]}}
    assert "associated with higher gain, if its numbers are amounts" in headlines_of(table, "gain", **settings)
    assert "codes" not in headlines_of(table, "gain", features={"diet": {"type": "number"}}, **settings)
    assert 'The outcome "diet" has only a few whole numbers' in headlines_of(table, "diet", **settings)


def test_houses_are_not_people_and_features_that_add_up_to_the_outcome_may_be_a_leak():
    table = cohort(80)[["age", "sodium", "noise"]].set_axis(["age", "area", "noise"], axis=1)
    text = headlines_of(table.assign(price=table.age + 2 * table.area), "price", methods={"run": ["performance"]})
    assert "Only 80 rows were studied" in text and "people" not in text
    assert "but that may be due to a leak" in text


def test_a_model_is_not_said_to_rely_most_on_its_second_feature():
    results = report_of(cohort(400), models=["linear"], methods={"run": ["performance", "permutation"]}).results
    outcome, table = Report(results).outcomes["died"], results.table("permutation")
    assert "relies most on" in model_finding(Report(results), outcome).detail
    unsure = table.assign(
        ci_low=table.ci_low.mask(table.estimate == table.groupby("metric").estimate.transform("max"), -1)
    )
    report = Report(Results(results.about, results.tables | {"permutation": unsure}))
    assert "relies most on" not in model_finding(report, outcome).detail


@pytest.mark.parametrize(
    ("events", "expected"),
    [(30, "too few events"), (250, "not enough data"), (470, "too few rows without the event")],
)
def test_a_count_is_blamed_only_if_it_is_small(events, expected):
    table = pd.DataFrame({"rare": np.arange(500) % 5 == 0, "died": np.arange(500) < events})
    assert f"there are {expected} to tell" in said(
        report_of(table, methods={"run": ["summary", "odds_ratios"]}), "rare"
    )


def test_a_small_study_of_a_mean_blames_its_size():
    table = pd.DataFrame({"rare": np.arange(60) % 5 == 0, "died": np.arange(60) // 5 + 0.5})
    assert "there are too few rows to tell" in said(report_of(table, methods={"run": ["summary", "slopes"]}), "rare")


def test_a_models_name_is_quoted_where_it_is_the_subject():
    models = [{"name": "First day", "kind": "regression", "features": ["age"]}]
    report = report_of(cohort(600), models=models, methods={"run": ["performance"]})
    assert re.match(
        r"The model “First day” predicts [^.]+\. Its AUC is", model_finding(report, report.outcomes["died"]).text
    )
