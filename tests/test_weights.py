"""Weighted studies, from the study's settings to its pages. All data but NHANES are synthetic."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import reportgen
from reportgen.errors import InputError
from reportgen.outcomes.tally import tally
from reportgen.results.tables import EFFECTS, SCHEMAS
from tests.synthetic import dataset

INTERVAL = ["estimate", "ci_low", "ci_high"]
DESCRIPTIVE = ["summary", "smd", *EFFECTS, "risk_curves", "cutoffs", "level_shares", "survival"]
OUTCOMES = {
    "binary": {"column": "ill"},
    "continuous": {"column": "score"},
    "count": {"column": "falls", "type": "count", "time": "years"},
    "ordinal": {"column": "grade", "type": "ordinal", "levels": [0, 1, 2]},
    "classes": {"column": "grade", "type": "classes"},
    "survival": {"column": "status", "event": 1, "competing": [2], "time": "years", "horizon": 1},
}


def survey(seed=0, n=600):
    """The weights rise with the outcome and with the features, so that ignoring them shows everywhere."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"dose": rng.integers(0, 7, n) * 1.5, "ward": rng.choice(["A", "B", "C"], n)})
    frame["smokes"] = rng.choice(["no", "yes"], n)
    signal = 0.15 * frame.dose + 0.7 * (frame.smokes == "yes") - 1
    latent = signal + rng.logistic(size=n)
    frame = frame.assign(ill=(latent > 0) * 1, score=latent, grade=np.digitize(latent, [-0.5, 1]))
    frame["years"] = rng.exponential(2 * np.exp(-signal / 2))
    frame["status"] = np.where(latent > -0.5, 1, rng.choice([0, 2], n))
    frame["falls"] = rng.poisson(frame.years * np.exp(latent / 3))
    frame["w"] = rng.integers(1, 3, n) + 2 * ((latent > 0) & (frame.smokes == "yes")) + 2 * (frame.dose > 5)
    return frame


def analysed(frame, kind="binary", methods=DESCRIPTIVE, **settings):
    columns = ["dose", "ward", "smokes", OUTCOMES[kind]["column"], OUTCOMES[kind].get("time"), "w"]
    settings = {"min_cell": 1, "weights": "w", "features": {"dose": {"cutoffs": [4.5]}}} | settings
    settings = {key: value for key, value in settings.items() if value is not None}
    data = frame.filter(columns)
    return reportgen.analyze(data=data, outcomes=[OUTCOMES[kind]], methods={"run": methods}, jobs=1, **settings)


def repeated(frame):
    return frame.loc[frame.index.repeat(frame.w)].drop(columns="w").reset_index(drop=True)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_whole_weights_give_the_estimates_of_repeated_rows_and_counts_stay_of_people(kind):
    frame = survey()
    weighted, copies = analysed(frame, kind), analysed(repeated(frame), kind, weights=None)
    assert set(weighted.table("outcomes").n) == set(weighted.table("summary").query("feature == 'dose'").n) == {600}
    # The smooth curve's knots follow the number of people. No test of independent rows stands in for a weighted one.
    left = {"risk_curves_spline", "survival_log_rank", "privacy"}
    compared = [name for name in weighted.tables.keys() - left if "estimate" in SCHEMAS[name].columns]
    assert len(compared) >= 5
    for name in (name for name in compared if not name.endswith("_pairs") and len(copies.table(name))):
        keys = [key for key in SCHEMAS[name].names("key") if key not in ("status", "note", "step", "labelled")]
        both = weighted.table(name).merge(copies.table(name), on=keys)
        assert len(both) > len(weighted.table(name)) / 2, name
        # Copies of a row are tied in time, which Efron's method tells from one heavy row. Variances divide by n - 1.
        tolerance = 0.01 if name in ("hazard_ratios", "smd") or (name, kind) == ("cutoffs", "survival") else 1e-5
        np.testing.assert_allclose(both.estimate_x, both.estimate_y, rtol=tolerance, atol=1e-9, err_msg=name)
        if "median" in SCHEMAS[name].columns:
            np.testing.assert_allclose(both[["q1_x", "median_x", "q3_x"]], both[["q1_y", "median_y", "q3_y"]])


@pytest.mark.parametrize("kind", ["binary", "count", "ordinal", "survival"])
def test_the_scale_of_the_weights_changes_nothing(kind):
    frame = survey(1, 300)
    small, large = (analysed(frame.assign(w=frame.w * scale), kind).tables for scale in (1e-4, 3e4))
    for name, table in small.items():
        pd.testing.assert_frame_equal(table, large[name], rtol=1e-5, obj=name)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5)), min_size=1, max_size=30), st.floats(0.01, 100))
def test_quartiles_are_those_of_repeated_rows(rows, scale):
    x, weights = np.array(rows, dtype=float).T
    data = dataset({"x": x}, np.zeros(len(x)))
    sample = type(data.sample)(data.outcome, weights=weights * scale)
    expected = np.quantile(np.repeat(x, weights.astype(int)), [0.25, 0.5, 0.75], method="inverted_cdf")
    assert tally(sample, x).quartiles().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("kind", "table", "family"),
    [("binary", "odds_ratios", "Binomial"), ("continuous", "slopes", "Gaussian"), ("count", "rate_ratios", "Poisson")],
)
def test_errors_are_the_sandwich(kind, table, family):
    frame = survey(2)
    offset = np.log(frame.years) if kind == "count" else None
    y, x = frame[OUTCOMES[kind]["column"]], sm.add_constant(frame.dose)
    fit = sm.GLM(y, x, getattr(sm.families, family)(), offset=offset, var_weights=frame.w).fit(cov_type="HC0")
    row = analysed(frame, kind, [table]).table(table).set_index("feature").loc["dose"]
    assert row.coef == pytest.approx(fit.params["dose"], rel=1e-6)
    assert row.se == pytest.approx(fit.bse["dose"], rel=2e-3)


def test_nhanes_agrees_with_the_survey_package(shared_data):
    answers = pd.read_csv(shared_data / "nhanes/answers_r.csv").set_index("what")
    methods = {"run": ["odds_ratios"], "odds_ratios": {"adjust": ["sex", "race", "age"]}}
    results = reportgen.analyze(shared_data / "nhanes", methods=methods, min_cell=1, jobs=1)
    assert results.table("outcomes").estimate[0] == pytest.approx(answers.estimate["weighted share"])
    odds = results.table("odds_ratios").sort_values("feature", ascending=False, kind="stable")
    crude, together = (answers.loc[[f"svyglm, {fit}, t with clusters - 1"], INTERVAL] for fit in ("crude", "together"))
    np.testing.assert_allclose(odds[~odds.adjusted][INTERVAL][:1], crude, rtol=1e-5)
    np.testing.assert_allclose(odds[odds.adjusted][INTERVAL], together, rtol=1e-5)


def test_a_models_explanations_follow_the_weights():
    """Smokers are a half of the rows and a tenth of the weight, so smoking matters far less than the rows suggest."""
    rng = np.random.default_rng(0)
    frame = survey(3, 1500).assign(w=lambda rows: np.where(rows.smokes == "yes", 1, 9))
    frame["score"] = 4 * (frame.smokes == "yes") + 0.1 * frame.dose + rng.normal(size=len(frame))
    results = analysed(frame, "continuous", ["permutation", "shap", "partial_dependence"], models=["linear"])
    share = np.average(frame.smokes == "yes", weights=frame.w)
    spread = share * (1 - share)
    assert results.table("permutation").set_index("feature").estimate["smokes"] == pytest.approx(32 * spread, rel=0.15)
    assert results.table("shap").set_index("feature").estimate["smokes"] == pytest.approx(8 * spread, rel=0.1)
    curve = results.table("partial_dependence").query("feature == 'ward'")
    assert curve.estimate.mean() == pytest.approx(np.average(frame.score, weights=frame.w), abs=0.05)


def test_pages_say_what_is_weighted_and_what_was_left_out(tmp_path):
    results = analysed(survey(), methods=["summary", "odds_ratios", "risk_curves", "correlations"])
    release = results.write_site(tmp_path).parent
    pages = {path.name: path.read_text(encoding="utf-8") for path in release.rglob("*.html")}
    assert len(pages) > 5 and all("Estimates are weighted by “w”" in page for page in pages.values())
    assert "because it cannot take weights: Correlations" in pages["methods.html"]
    assert "correlations" not in results.tables and "w" not in set(results.table("summary").feature)


@pytest.mark.parametrize(("weight", "fault"), [(-2, "negative"), (np.nan, "missing"), (0, "0")])
def test_a_bad_weight_is_named_and_the_advice_works(weight, fault):
    frame = survey().astype({"w": float})
    frame.loc[7, "w"] = weight
    with pytest.raises(InputError, match=f'the weight "w" is {fault}'):
        analysed(frame, methods=["summary"])
    kept = analysed(frame, methods=["summary"], keep=[{"column": "w", "min": 1e-9}])
    assert kept.table("outcomes").n[0] == 599


def test_a_row_with_no_outcome_needs_no_weight():
    frame = survey().astype({"w": float, "ill": float})
    frame.loc[7, ["w", "ill"]] = np.nan
    assert analysed(frame, methods=["summary"]).table("outcomes").n[0] == 599


def test_a_weight_that_looks_like_a_code_is_named_as_one():
    frame = survey()
    frame.loc[:3, "w"] = 999
    with pytest.raises(InputError, match=r"is missing.*999.*missing = \[\]"):
        analysed(frame, methods=["summary"])
    results = analysed(frame, methods=["summary"], features={"w": {"missing": []}})
    assert results.table("outcomes").estimate[0] == pytest.approx(np.average(frame.ill, weights=frame.w))


def test_text_is_no_weight():
    with pytest.raises(InputError, match='"w"'):
        analysed(survey().assign(w=lambda rows: rows.ward), methods=["summary"])


@pytest.mark.parametrize(
    ("name", "mean", "spread", "cautioned"),
    [
        ("WTMEC2YR", 3e4, 0.9, True),
        ("weight", 3e4, 0.9, True),
        ("iptw", 2, 0.4, True),
        ("pw", 30, 0.4, True),
        ("sampling_weight", 50, 0.2, True),
        ("weight", 75, 0.2, False),
        ("birth_weight", 3300, 0.15, False),
        ("weight", 3300, 0.15, False),
    ],
)
def test_undeclared_weights_get_a_caution_and_body_weights_do_not(name, mean, spread, cautioned):
    frame = survey()[["dose", "ill"]]
    frame[name] = mean * np.random.default_rng(0).lognormal(0, spread, len(frame))
    results = reportgen.analyze(data=frame, outcome="ill", methods={"run": ["summary"]}, jobs=1)
    assert any("sampling weights" in each.headline for each in results.about.cautions) == cautioned


# The gate


def test_one_persons_weight_does_not_show():
    frame = survey().assign(w=1.0)
    plain = analysed(frame, min_cell=5)
    frame.loc[3, "w"] = 40
    heavy = analysed(frame, min_cell=5)
    assert [each.headline for each in heavy.about.cautions] == ["The most extreme weights were pulled in."]
    for name in ("summary", "risk_curves", "odds_ratios"):
        pd.testing.assert_frame_equal(heavy.table(name), plain.table(name))


def test_a_group_that_two_people_carry_is_withheld_and_does_not_follow_from_the_rest():
    rng = np.random.default_rng(0)
    frame = survey().assign(w=rng.uniform(1, 100, 600))
    frame.loc[:23, ["ward", "w", "ill"]] = {"ward": "D", "w": 0.01, "ill": 0}.values()
    frame.loc[:11, "ill"], frame.loc[[0, 20], "w"] = 1, [70.0, 30.0]
    results = analysed(frame, min_cell=5)
    for name in ("risk_curves", "summary"):
        wards = results.table(name).query("feature == 'ward'").set_index("level")
        assert np.isnan(wards.estimate["D"]) and wards.estimate.isna().sum() >= 2


def test_a_weighted_share_does_not_give_back_the_few_of_a_stratum():
    """With two known weights, an exact risk can be solved for how many of the events have each."""
    frame = survey(4).assign(w=1.0)
    frame.loc[np.random.default_rng(0).random(600) < 0.3, "w"] = 7.3
    heavy_events = frame.index[(frame.ward == "A") & (frame.ill == 1) & (frame.w > 1)]
    frame.loc[heavy_events[2:], "w"] = 1.0

    def possible(min_cell):
        """How many heavy events the published risk leaves possible, to its last digit."""
        row = analysed(frame, methods=["risk_curves"], min_cell=min_cell).table("risk_curves").query("level == 'A'")
        risk, events, others = row.estimate.item(), row.events.item(), (row.n - row.events).item()
        heavy, heavy_others = np.ogrid[: events + 1, : others + 1]
        risks = (events + 6.3 * heavy) / (events + others + 6.3 * (heavy + heavy_others))
        return set(np.nonzero(abs(risks - risk) <= max(0.5 * 10.0 ** (2 - len(str(risk))), 1e-12))[0].tolist())

    assert possible(1) == {2}
    assert max(possible(5)) >= 5


def test_ordinary_weights_cost_no_exactness():
    rng = np.random.default_rng(0)
    frame = survey(5, 2000)
    for weights in (rng.lognormal(0, 0.8, len(frame)), np.where(frame.ill, 1, 4.5)):
        results = analysed(frame.assign(w=weights), min_cell=5)
        assert not results.about.cautions
        assert all((table.status == "exact").all() for table in results.tables.values() if "status" in table)


@pytest.mark.parametrize("continuous", [False, True])
def test_the_test_of_a_shape_holds_its_size_under_uneven_weights(continuous):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 300))).add_prefix("noise")
    frame = frame.assign(w=rng.lognormal(size=500), y=rng.normal(size=500) if continuous else rng.random(500) < 0.2)
    settings = {"weights": "w", "min_cell": 1, "methods": {"run": ["shapes"]}, "jobs": 1, "cache": False}
    rejected = reportgen.analyze(data=frame, outcome="y", **settings).table("shapes").p_value < 0.05
    assert 0.005 < rejected.mean() < 0.07
