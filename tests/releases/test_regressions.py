"""Stated regressions, pooled across sites and compared between releases. The patients are synthetic."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.meta_analysis import combine_effects

from reportgen.releases.pool.study import pool_releases
from reportgen.results.report import Report
from reportgen.site.pages import render
from reportgen.site.pooled.regressions import regression_sections
from tests.releases.cohorts import analysed, command, patients, stored

TERMS = ["treated", "age", "unit"]


def treated(n, seed, effect=1.0):
    """The old are treated more often, and die more often."""
    rows, rng = patients(n, seed).drop(columns=["lactate", "sex"]), np.random.default_rng(seed + 100)
    given = rng.random(n) < 1 / (1 + np.exp((62 - rows.age) / 15))
    score = (rows.age - 62) / 15 + effect * (given - 0.5) + 0.5 * (rows.unit == "cardiac") - 0.5
    return rows.assign(treated=np.where(given, "yes", "no"), died=(rng.random(n) < 1 / (1 + np.exp(-score))) * 1)


ROWS = {name: treated(700 + 50 * i, i) for i, name in enumerate(["east", "north", "west"])}


@pytest.fixture
def site(tmp_path):
    def site(name, rows=None, regression=None, **settings):
        settings = {"exposure": "treated", "regressions": [{"terms": TERMS} | (regression or {})]} | settings
        results = analysed(ROWS[name] if rows is None else rows, name, methods={"run": ["odds_ratios"]}, **settings)
        return stored(results, tmp_path / name)

    return site


def answer(pooled):
    return regression_sections(Report(pooled))[0].blocks[0].blocks[0].items[0].text


def test_terms_are_pooled_whatever_the_name_order_step_and_reference(site):
    other = {"unit": {"reference": "surgical"}, "age": {"per": 10}, "treated": {"reference": "yes"}}
    sites = [
        site("east"),
        site("north", regression={"name": "Main", "terms": TERMS[::-1]}, features=other),
        site("west"),
    ]
    pooled = pool_releases(sites, "network")
    table = pooled.table("regressions").query("adjusted and site.isna()").fillna({"level": ""}).set_index("level")
    formula = "died ~ treated + I(age / 10) + C(unit, Treatment('medical'))"
    fits = [smf.logit(formula, rows).fit(disp=0) for rows in ROWS.values()]
    assert set(table.model) == {"Adjusted"} and set(table.sites) == {3}
    for level, term in (("yes", "treated"), ("", "age"), ("cardiac", "cardiac"), ("surgical", "surgical")):
        coef, se = np.array([[each.filter(like=term).item() for each in (fit.params, fit.bse)] for fit in fits]).T
        theirs = combine_effects(coef, se**2, atol=1e-7)
        assert table.coef[level] == pytest.approx(theirs.mean_effect_re, abs=1e-4)
    assert "is associated with higher odds" in answer(pooled) and "adjusted for age and unit" in answer(pooled)
    assert f"{table.estimate['yes']:.2f}" in answer(pooled) and "q =" not in answer(pooled)
    page = dict(render(pooled))["index.html"].decode()
    assert page.index("The question") < page.index("Regressions") < page.index("Exploratory findings")


def test_a_site_with_other_terms_is_left_out_and_named(site):
    pooled = pool_releases([site("east"), site("north"), site("west", regression={"terms": TERMS[:2]})], "network")
    rows = pooled.table("regressions").query("adjusted and feature == 'treated'").fillna({"site": "all"})
    assert rows.set_index("site").coef.isna().to_dict() == {"east": False, "north": False, "west": True, "all": False}
    assert any('"Adjusted" of west is left out' in notice for notice in pooled.about.notices)
    assert "2 of 3 sites" in answer(pooled)


def test_a_site_with_nothing_to_impute_joins_the_imputed_analysis_and_splines_are_not_pooled(site):
    gaps = ROWS["east"].assign(age=lambda rows: rows.age.mask(rows.index % 5 == 0))
    regression = {"impute": 3, "splines": ["age"]}
    pooled = pool_releases([site("east", gaps, regression), site("north", None, regression)], "network")
    table = pooled.table("regressions").query("adjusted and site.isna() and feature == 'treated'")
    assert table.set_index("imputed").n.to_dict() == {False: 1310, True: 1450}
    assert "age" not in set(pooled.table("regressions").feature) and "imputed" in answer(pooled)
    assert any("splines of age are not pooled" in notice for notice in pooled.about.notices)


def test_an_exposure_with_no_regression_is_pooled_as_crude_and_weights_are_named(site):
    weighted = ROWS["east"].assign(w=np.random.default_rng(0).uniform(1, 3, 700))
    pooled = pool_releases([site("east", weighted, regressions=[], weights="w"), site("west", regressions=[])], "both")
    assert answer(pooled).startswith("Crude") and "It is not adjusted." in answer(pooled)
    assert any("weighted at east, and not at the other sites" in notice for notice in pooled.about.notices)


def test_a_diff_opens_on_the_change_in_the_answer(site, tmp_path, capsys):
    old, new = site("v1", ROWS["east"], subgroups=["age"]), site("v2", treated(900, 5, -1), subgroups=["age"])
    assert command("diff", old, new, "--out", tmp_path / "changes.html") == 0
    said = capsys.readouterr().out
    assert "changed: treated in the regression “Adjusted” has reversed its direction" in said.splitlines()[0]
    before, now = (
        pd.read_parquet(each / "results/regressions.parquet").query("adjusted and feature == 'treated'").estimate.item()
        for each in (old, new)
    )
    line = next(line for line in said.splitlines() if "yes vs no, adjusted, in “Adjusted”):" in line)
    assert f"{before:.2f} (" in line and f"-> {now:.2f} (" in line
    assert "within subgroups" in said and "in percentage points" in said


def test_a_diff_of_releases_one_person_apart_gives_no_exact_coefficient(site, tmp_path, capsys):
    old, new = site("v1", ROWS["east"]), site("v2", ROWS["east"][1:])
    assert command("diff", old, new, "--out", tmp_path / "changes.html") == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if "in “Adjusted”):" in line]
    assert lines and all("-> ≈" in line for line in lines)


def test_a_diff_of_pooled_studies_covers_their_regressions(site, tmp_path, capsys):
    old = stored(pool_releases([site(name) for name in ROWS], "network"), tmp_path / "old")
    others = [site(f"site{i}", treated(500 + 50 * i, 10 + i, 0)) for i in range(3)]
    new = stored(pool_releases(others, "network"), tmp_path / "new")
    assert command("diff", old, new, "--out", tmp_path / "changes.html") == 0
    assert "treated in the regression “Adjusted” no longer has a clear association" in capsys.readouterr().out
