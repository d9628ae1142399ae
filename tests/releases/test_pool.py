import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import spearmanr, t
from statsmodels.stats.meta_analysis import combine_effects

import reportgen
from reportgen.errors import InputError
from reportgen.privacy.earlier import held_against
from reportgen.releases.pool.random_effects import random_effects
from reportgen.releases.pool.study import pool_releases
from reportgen.results.report import Report
from reportgen.results.tables import EFFECTS
from reportgen.site.pages import render
from reportgen.site.wording import words
from tests.releases.cohorts import QUICK, analysed, command, patients, snapshot, stored

ROWS = {"north": patients(400, 1), "south": patients(500, 2, lactate=2), "west": patients(450, 3, lactate=0)}


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    return [stored(analysed(rows, name), folder / name) for name, rows in ROWS.items()]


@pytest.fixture
def site(tmp_path):
    return lambda rows, name="east", **settings: stored(analysed(rows, name, **settings), tmp_path / name)


def rows_of(pooled, feature, table="odds_ratios", adjusted=False):
    rows = pooled.table(table)
    return rows[(rows["feature"] == feature) & (rows["adjusted"] == adjusted)].fillna({"site": "all"}).set_index("site")


@given(st.integers(0, 10_000), st.sampled_from([1e-6, 1, 1e4]))
def test_estimates_equal_statsmodels_on_any_scale(seed, scale):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(4), rng.integers(2, 9, 4))
    effect, se = rng.normal(0, rng.uniform(0.1, 2), len(group)), rng.uniform(0.1, 1, len(group))
    # statsmodels stops its Paule-Mandel steps at 1e-5. Asked for more, it can overshoot by rounding and return 0.
    for estimator, method, within in (("paule-mandel", "pm", 1e-4), ("dersimonian-laird", "dl", 1e-9)):
        for i, ours in random_effects(group, effect * scale, se * scale, estimator).iterrows():
            with np.errstate(invalid="ignore"):
                theirs = combine_effects(effect[group == i], se[group == i] ** 2, method_re=method)
            fixed = theirs.tau2 <= 0
            mean = (theirs.mean_effect_fe, theirs.sd_eff_w_fe) if fixed else (theirs.mean_effect_re, theirs.sd_eff_w_re)
            found = ours["coef"] / scale, ours["se"] / scale, ours["tau2"] / scale**2, ours["i2"]
            assert found == pytest.approx((*mean, max(theirs.tau2, 0), max(theirs.i2, 0)), abs=within)


@given(st.integers(0, 10_000), st.integers(2, 9))
def test_intervals_are_the_wider_of_hartung_knapps_and_walds(seed, sites):
    rng = np.random.default_rng(seed)
    effect, se = rng.normal(0, 1, sites), rng.uniform(0.05, 0.4, sites)
    with np.errstate(invalid="ignore"):
        theirs = combine_effects(effect, se**2, method_re="dl")
    assume(theirs.tau2 > 0)
    ours = random_effects(np.zeros(sites, dtype=int), effect, se, "dersimonian-laird").iloc[0]
    wald, knapp = theirs.conf_int(use_t=False)[1], theirs.conf_int(use_t=True)[3]
    assert [ours["ci_low"], ours["ci_high"]] == pytest.approx([min(wald[0], knapp[0]), max(wald[1], knapp[1])])
    assert (ours["p_value"] < 0.05) == (ours["ci_low"] * ours["ci_high"] > 0)
    error = max(theirs.sd_eff_w_re, theirs.sd_eff_w_re_hksj)
    reach = t.ppf(0.975, sites - 2) * np.sqrt(theirs.tau2 + error**2) if sites >= 5 else np.nan
    assert ours["prediction_high"] == pytest.approx(theirs.mean_effect_re + reach, nan_ok=True)


@pytest.mark.parametrize("sites", [2, 3, 4, 5, 10])
@pytest.mark.parametrize("tau", [0, 0.2, 0.5])
def test_intervals_cover_the_truth_with_few_sites(sites, tau):
    rng, group = np.random.default_rng(sites), np.repeat(np.arange(4000), sites)
    se = rng.uniform(0.1, 0.4, len(group))
    fit = random_effects(group, rng.normal(0, np.hypot(se, tau)), se, "paule-mandel")
    assert (fit["ci_low"] * fit["ci_high"] < 0).mean() > 0.93


def test_each_sites_own_estimate_stands_beside_the_pooled_one(sites):
    found = rows_of(pool_releases(sites, "network"), "lactate")
    own = pd.concat([reportgen.load(path).table("odds_ratios").query("feature == 'lactate'") for path in sites])
    theirs = combine_effects(own["coef"].to_numpy(), own["se"].to_numpy() ** 2, atol=1e-6)
    assert list(found.index) == [*ROWS, "all"]
    assert list(found["estimate"]) == pytest.approx([*own["estimate"], np.exp(theirs.mean_effect_re)])
    assert list(found["weight"][:3]) == pytest.approx(list(theirs.weights_rel_re))
    assert found.loc["all", ["tau2", "n"]].tolist() == pytest.approx([theirs.tau2, 1350])


def test_order_and_packaging_change_no_byte(sites, tmp_path):
    packed = shutil.make_archive(str(tmp_path / "north"), "zip", sites[0])
    assert command("pool", *sites, "--name", "network", "--out", tmp_path / "a") == 0
    assert command("pool", sites[2], packed, sites[1], "--name", "network", "--out", tmp_path / "b") == 0
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")
    assert command("verify", tmp_path / "a/network/latest") == 0


def test_a_withheld_value_stays_withheld_and_its_site_is_named(sites, site):
    rare = patients(300, 4).assign(sex=["F"] * 3 + ["M"] * 297).drop(columns="age")
    pooled = pool_releases([*sites, site(rare)], "network")
    found = rows_of(pooled, "sex")
    assert found.loc["east"].filter(regex="estimate|coef|^se|^n$|exposed|ci_").isna().all()
    assert found["estimate"]["all"] == rows_of(pool_releases(sites, "network"), "sex")["estimate"]["all"]
    pages = dict(render(pooled))
    for name, reason in (("sex", "Withheld"), ("age", "Not in this site")):
        assert f"east did not contribute.</strong> {reason}" in pages[f"features/{name}.html"].decode()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": {"lactate": {"unit": "mg/dL"}}}, 'unit of "lactate" is "mg/dL" at "east", but not set'),
        ({"event": 0}, 'event of "died" is "0" at "east"'),
    ],
)
def test_sites_that_define_things_differently_are_refused(sites, site, tmp_path, capsys, settings, message):
    assert command("pool", *sites, site(patients(300, 4), **settings), "--name", "n", "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def with_outcome(rows, table):
    """The rows and the outcome's settings, for the kind of outcome that has this table of effects."""
    rng = np.random.default_rng(len(rows))
    rows = rows.assign(days=rng.exponential(400 - 200 * rows["died"]).round() + 1)
    if table in ("odds_ratios", "slopes"):
        return rows.assign(died=rows["died"] + (table == "slopes") * rows["age"] / 9).drop(columns="days"), {}
    if table == "hazard_ratios":
        return rows, {"time": "days", "horizon": len(rows) // 2}
    return rows.assign(died=rng.poisson(rows["days"] / 200 * (1 + rows["died"]))), {"type": "count", "time": "days"}


@pytest.mark.parametrize("table", EFFECTS)
def test_another_step_or_reference_gives_the_same_pooled_estimates(site, tmp_path, table):
    usual = {"age": {"per": 10}, "unit": {"reference": "medical"}}

    def release(name, features):
        rows, spec = with_outcome(ROWS[name], table)
        settings = {"outcome": None, "outcomes": [{"column": "died"} | spec], "features": features, "min_cell": 1}
        return site(rows, f"{name}{len(features)}", methods={"run": [table], table: {"adjust": ["age"]}}, **settings)

    others = [release("north", usual), release("south", usual)]
    odd = {"age": {"per": 3}, "unit": {"reference": "cardiac"}, "sex": {"reference": "F"}}
    pooled = [pool_releases([*others, release("west", each)], "network") for each in (usual, odd)]
    columns = ["feature", "adjusted", "level", "reference", "per", "step", "estimate", "ci_low", "ci_high", "sites"]
    alike, converted = (
        each.table(table).query("site.isna()")[columns].sort_values(columns[:3], ignore_index=True) for each in pooled
    )
    assert (converted["sites"] == 3).all() and len(converted) == 10
    assert pooled[1].table(table).query("q_value < p_value * 0.999").empty
    pd.testing.assert_frame_equal(alike, converted, rtol=1e-5)
    assert (
        f"Pooled {words(Report(pooled[0]).outcomes['died']).effect.lower()}"
        in dict(render(pooled[0]))["index.html"].decode()
    )
    assert command("diff", *others, "--out", tmp_path / "changes.html") == 0


def test_releases_that_store_no_correlations_are_converted_from_their_counts(sites, site, tmp_path):
    east = reportgen.load(site(patients(600, 4), features={"unit": {"reference": "cardiac"}}))
    bare = replace(east, tables={name: each for name, each in east.tables.items() if name != "odds_ratios_pairs"})
    direct, implied = (
        rows_of(pool_releases([*sites, stored(each, tmp_path / name)], "network"), "unit").loc["east", "se"]
        for name, each in (("whole", east), ("bare", bare))
    )
    assert direct.notna().all() and list(implied) == pytest.approx(list(direct))


def test_aucs_are_pooled_as_logits(sites, tmp_path):
    aucs, errors = np.array([0.97, 0.8, 0.9]), np.array([0.3, 0.1, 0.2])
    paths = []
    for path, auc, error in zip(sites, aucs, errors, strict=True):
        results, about = reportgen.load(path), {"outcome": "died", "model": path.name}
        low, high = expit(logit(auc) + 1.959964 * np.array([-error, error]))
        score = about | {"metric": "auc", "estimate": auc, "ci_low": low, "ci_high": high}
        tables = {"performance": pd.DataFrame([score]), "models": pd.DataFrame([about | {"scale": "probability"}])}
        paths.append(stored(replace(results, tables=results.tables | tables), tmp_path / path.name))
    pooled = pool_releases(paths, "network")
    row = pooled.table("performance").query("site.isna()").iloc[0]
    theirs = combine_effects(logit(aucs), errors**2, atol=1e-6)
    assert [row["estimate"], row["ci_high"]] == pytest.approx(
        expit([theirs.mean_effect_re, theirs.conf_int(use_t=True)[3][1]]), abs=1e-5
    )
    assert f"Pooled, it is {row['estimate']:.2f}".encode() in dict(render(pooled))["index.html"]


def test_spelling_is_no_conflict(sites, site):
    rows = patients(600, 4)
    rows = rows.assign(unit=rows["unit"].str.upper(), died=rows["died"].map({0: "no", 1: "yes"}))
    assert rows_of(pool_releases([*sites, site(rows)], "network"), "unit").loc["all", "sites"].tolist() == [4, 4]


def test_a_number_with_two_values_at_one_site_keeps_its_slope(sites, site):
    rows = patients(400, 4)
    east = site(rows.assign(age=np.where(rows["age"] > 62, 70, 50)))
    own = reportgen.load(east).table("odds_ratios").query("feature == 'age'").iloc[0]
    found = rows_of(pool_releases([*sites, east], "network"), "age")
    assert found["coef"]["east"] == pytest.approx(own["coef"] / (float(own["level"]) - float(own["reference"])))
    assert found["sites"]["all"] == 4


def test_only_estimates_with_the_same_adjusters_are_pooled(site):
    adjusted = [
        site(rows, name, methods={"run": QUICK, "odds_ratios": {"adjust": ["sex" if name == "west" else "age"]}})
        for name, rows in ROWS.items()
    ]
    pooled = pool_releases(adjusted, "network")
    found = rows_of(pooled, "lactate", adjusted=True)
    assert found["coef"].notna().to_dict() == {"north": True, "south": True, "west": False, "all": True}
    assert "west" in pooled.about.notices[0]
    assert b"Adjusted means allowing for age" in dict(render(pooled))["features/lactate.html"]


def test_a_continuous_outcome_pools_slopes(site):
    paths = [site(rows.assign(died=rows["died"] + 0.5 * rows["age"]), name) for name, rows in ROWS.items()]
    pooled = pool_releases(paths, "network")
    assert rows_of(pooled, "age", "slopes")["estimate"]["all"] == pytest.approx(0.51, abs=0.01)
    assert "odds_ratios" not in pooled.tables and b"Pooled difference" in dict(render(pooled))["index.html"]


@pytest.mark.parametrize("rows", [ROWS["north"], ROWS["north"][::-1], ROWS["north"][2:]])
def test_the_same_people_are_not_counted_twice(sites, site, rows):
    with pytest.raises(InputError, match="counted twice"):
        pool_releases([*sites, site(rows)], "network")


def test_what_cannot_be_pooled_is_refused(sites, site, tmp_path):
    other_outcome = site(patients(300, 4).rename(columns={"died": "death"}), outcome="death")
    pooled = stored(pool_releases(sites, "network"), tmp_path / "network")
    for paths, message in (
        (sites[:1], "two sites"),
        ([*sites, other_outcome], '"death"'),
        ([*sites, pooled], "pooled"),
    ):
        with pytest.raises(InputError, match=message):
            pool_releases(paths, "network")


def test_sites_with_one_study_name_are_told_apart(tmp_path):
    paths = [stored(analysed(rows, "study"), tmp_path / name) for name, rows in ROWS.items()]
    assert pool_releases(paths, "network").table("sites")["site"].tolist() == ["study (1)", "study (2)", "study (3)"]


def test_a_pooled_release_one_person_from_another_is_rounded(sites, site):
    earlier = pool_releases(sites, "network")
    later = pool_releases([site(ROWS["north"][1:], "north"), *sites[1:]], "network")
    assert held_against(later, [earlier]).table("sites")["n"].tolist() == [400, 500, 450]


def test_agreement_is_spearmans_and_cost_comes_from_the_timings(sites, tmp_path):
    paths, importance = [], {"north": [4.0, 3, 2, 1], "south": [1.0, 4, 3, 2], "west": [2.0, 1, 4, 3]}
    for seconds, path in enumerate(sites, 1):
        results, about = reportgen.load(path), {"outcome": "died", "model": "m"}
        ranked = about | {"feature": list(results.tables["summary"]["feature"].unique()), "metric": "log_loss"}
        tables = {
            "permutation": pd.DataFrame(ranked | {"estimate": importance[path.name]}),
            "models": pd.DataFrame([about | {"scale": "probability"}]),
        }
        timings = [about | {"step": "permutation", "seconds": seconds, "cached": False}] * 2
        paths.append(stored(replace(results, tables=results.tables | tables, timings=timings), tmp_path / path.name))
    pooled = pool_releases(paths, "network")
    pairs = pooled.table("agreement_sites").query("metric == 'permutation'")
    assert len(pairs) == 3
    for row in pairs.itertuples():
        assert row.estimate == pytest.approx(spearmanr(importance[row.site], importance[row.other]).statistic)
    assert pooled.table("agreement_costs")["seconds"].tolist() == [2, 4, 6]
    assert b"<td>4 s" in dict(render(pooled))["agreement.html"]


def test_the_bcg_trials_give_the_dersimonian_laird_answer(shared_data, site, tmp_path):
    paths = []
    for trial in pd.read_csv(shared_data / "bcg/bcg.csv").itertuples():
        counts = [trial.tpos, trial.tneg, trial.cpos, trial.cneg]
        rows = pd.DataFrame({"vaccine": np.repeat([1, 1, 0, 0], counts), "died": np.repeat([1, 0, 1, 0], counts)})
        paths.append(site(rows, f"trial{trial.trial}", min_cell=1, methods={"run": ["odds_ratios"]}))
    assert command("pool", *paths, "--name", "bcg", "--out", tmp_path / "out", "--estimator", "dersimonian-laird") == 0
    found = rows_of(reportgen.load(tmp_path / "out/bcg/latest"), "vaccine").loc["all"]
    assert [found["coef"], found["tau2"]] == pytest.approx([-0.747392, 0.366343], abs=1e-6)
    assert found["i2"] == pytest.approx(0.9265, abs=5e-5)


@pytest.mark.parametrize("min_cell", [1, 5])
def test_the_four_heart_sites_pool(shared_data, tmp_path, min_cell):
    paths = [
        stored(reportgen.analyze(study, min_cell=min_cell, methods={"run": QUICK}), tmp_path / study.stem)
        for study in (shared_data / "heart_4sites").glob("*.toml")
    ]
    pooled = pool_releases(paths, "network")
    answers = [3.568696, 4.542017, 3.041667 if min_cell == 1 else np.nan]
    found = rows_of(pooled, "sex")["estimate"][["cleveland", "hungarian", "va"]]
    assert found.tolist() == pytest.approx(answers, abs=1e-6, nan_ok=True)
    assert np.isnan(rows_of(pooled, "chol")["estimate"]["switzerland"])
    assert len(dict(render(pooled))) > 13


def test_many_sites_with_several_outcomes_draw(site):
    paths = []
    for i in range(9):
        rows = patients(200 + 10 * i, i).assign(stay=lambda rows: rows["age"] / 10 + rows["lactate"] % 1)
        outcomes = ["died", "stay"] if i else ["died"]
        paths.append(
            site(rows, f"s{i}", outcome=outcomes, features=["age", "lactate", "sex"], methods={"run": QUICK[1:3]})
        )
    pooled = pool_releases(paths, "network")
    assert rows_of(pooled, "age")["sites"]["all"] == 9 and rows_of(pooled, "age", "slopes")["sites"]["all"] == 8
    assert b"At a new site" in dict(render(pooled))["features/age.html"]
    assert b'data-name="agreement_sites"' in dict(render(pooled))["agreement.html"]


def test_sites_with_nothing_to_pool_are_refused(site):
    paths = [site(rows, name, methods={"run": ["summary"]}) for name, rows in ROWS.items()]
    with pytest.raises(InputError, match="odds_ratios"):
        pool_releases(paths, "network")


def test_a_category_that_every_site_withheld_still_draws(site):
    paths = [site(rows.assign(sex=["F"] * 2 + ["M"] * (len(rows) - 2)), name) for name, rows in ROWS.items()]
    assert b"sex could not be pooled" in dict(render(pool_releases(paths, "network")))["features/sex.html"]


def test_one_feature_that_only_one_site_gives_still_draws(site):
    rows = ROWS["north"][["sex", "died"]]
    paths = [site(rows, "north"), site(rows[:300].assign(sex=["F"] * 2 + ["M"] * 298), "south")]
    assert b"Only north gave" in dict(render(pool_releases(paths, "network")))["features/sex.html"]


def test_a_score_is_not_called_a_model_nor_pooled_with_one(site):
    def tested(name, model):
        return site(ROWS[name], name, models=[model], methods={"run": ["odds_ratios", "performance"]})

    scored = [tested(name, {"score": "lactate"}) for name in ("north", "south")]
    page = dict(render(pool_releases(scored, "network")))["index.html"].decode()
    assert "The score “lactate”" in page and "site’s model" not in page and "Models predict" not in page
    mixed = pool_releases([*scored, tested("west", {"kind": "linear"})], "network").table("performance")
    assert mixed.query("site.isna() and metric == 'auc'")[["model", "sites"]].to_numpy().tolist() == [["lactate", 2]]
