"""Scores and risks as models, paired differences, subgroups and sites, against independent answers."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score

import reportgen
from reportgen.errors import InputError
from reportgen.site.pages import render
from reportgen.stats.comparing import average_precision_per_row
from tests.studies_on_disk import cohort, of_every_kind

PERFORMANCE = {"run": ["performance"]}


def analysed(table, models, min_cell=1, methods=PERFORMANCE, **settings):
    settings |= {} if "outcomes" in settings else {"outcome": "died"}
    return reportgen.analyze(data=table, models=models, methods=methods, min_cell=min_cell, jobs=1, **settings)


def scores(results, model, table="performance"):
    return results.table(table).query("model == @model").set_index("metric")


def page(results, name="index.html"):
    return next(content for path, content in render(results) if path == name).decode()


@pytest.fixture(scope="module")
def people():
    table = cohort()
    return table.assign(p=expit(-1.2 + 0.06 * (table.age - 60)))


def test_two_scores_agree_with_proc(shared_data):
    folder = shared_data / "asah"
    results = reportgen.analyze(folder / "study.toml", methods=PERFORMANCE, jobs=1)
    answers = pd.read_csv(folder / "answers_r.csv").query("what.str.contains('DeLong')").set_index("term")
    interval = ["estimate", "ci_low", "ci_high"]
    for model in ("wfns", "s100b"):
        assert scores(results, model).loc["auc", interval].tolist() == pytest.approx(
            answers.loc[model, interval].tolist()
        )
    pair = scores(results, "wfns", "performance_pairs").query("other == 's100b'").loc["auc", [*interval, "p_value"]]
    assert pair.tolist() == pytest.approx(answers.loc["wfns - s100b", pair.index].tolist(), rel=1e-5)
    text = page(results, "models.html")
    assert "It is not clear whether combined or wfns has the better AUC" in text
    assert "wfns (recalibrated)" in text


@given(st.integers(0, 1000), st.booleans())
def test_average_precision_equals_scikit_learn_and_each_row_holds_its_own_influence(seed, weighted):
    rng = np.random.default_rng(seed)
    y, risks = np.r_[1.0, 0, rng.random(60) < 0.3], rng.random(62).round(1)
    weights = rng.uniform(0.5, 2, 62) if weighted else np.ones(62)
    per_row, area = (
        average_precision_per_row(y, risks, weights),
        average_precision_score(y, risks, sample_weight=weights),
    )
    assert per_row.mean() == pytest.approx(area)
    nudged = average_precision_score(y, risks, sample_weight=weights * (1 + 1e-6 * (np.arange(62) == seed % 62)))
    assert (per_row[seed % 62] - area) / 62 == pytest.approx((nudged - area) / 1e-6, abs=1e-6)


def test_risks_are_scored_as_they_stand_overall_and_in_subgroups(people):
    results = analysed(people, {"old": {"risk": "p", "held_out": True}}, subgroups=["smoker", "age"])
    expected = [
        measure(people.died, people.p) for measure in (roc_auc_score, average_precision_score, brier_score_loss)
    ]
    assert scores(results, "old").estimate[["auc", "auprc", "brier"]].tolist() == pytest.approx(expected)
    groups = results.table("performance_subgroups").set_index(["subgroup_level", "metric"])
    for level, rows in people.groupby("smoker"):
        assert groups.estimate[level, "auc"] == pytest.approx(roc_auc_score(rows.died, rows.p))
        assert groups.estimate[level, "observed_expected"] == pytest.approx(rows.died.sum() / rows.p.sum())
        assert groups.loc[(level, "auc"), ["n", "events"]].tolist() == [len(rows), rows.died.sum()]
    assert results.table("columns").set_index("feature").role["p"] == "left_out"
    assert "Its predictions are too low for smoker = yes" in page(results)


def test_risks_of_unknown_origin_are_withheld_and_compared_with_nothing(people):
    results = analysed(people, {"old": {"risk": "p"}, "age": {"score": "age"}})
    assert set(scores(results, "old").status) == {"withheld"}
    assert "performance_pairs" not in results.tables


def test_a_score_with_gaps_is_compared_on_the_rows_that_have_it_even_if_excluded(people):
    table = people.assign(gappy=people.age.mask(people.index % 7 == 0))
    results = analysed(table, [{"score": "gappy"}, {"score": "noise"}], exclude=["gappy"])
    known = table.dropna()
    pair = scores(results, "gappy", "performance_pairs").loc["auc"]
    assert pair.n == len(known)
    assert pair.estimate == pytest.approx(roc_auc_score(known.died, known.age) - roc_auc_score(known.died, known.noise))
    assert "gappy has a better AUC than noise" in page(results)


def test_a_few_missing_scores_are_rounded_away_not_withheld(people):
    table = people.assign(gappy=people.age.mask(people.index < 2))
    auc = scores(analysed(table, [{"score": "gappy"}], min_cell=5, exclude=["gappy"]), "gappy").loc["auc"]
    assert auc.n != len(table) - 2
    assert auc.estimate == pytest.approx(roc_auc_score(table.died[2:], table.age[2:]), abs=0.02)


def test_a_small_subgroup_is_withheld(people):
    table = people.assign(ward=people.ward.mask(people.index < 8, "Annex"))
    groups = analysed(table, [{"score": "age"}], min_cell=5, subgroups=["ward"]).table("performance_subgroups")
    annex = groups.query("subgroup_level == 'Annex'")
    assert set(annex.status) == {"withheld"}
    assert annex[["estimate", "events"]].isna().all(axis=None)


@pytest.mark.parametrize("index", range(2, 5), ids=["survival", "count", "ordinal"])
def test_every_kind_of_outcome_has_pairs_that_equal_the_difference_of_its_scores(index):
    table, outcomes = of_every_kind()
    models = {"two": {"kind": "regression", "features": ["age", "smoker"]}, "noise": {"score": "noise"}}
    results = analysed(
        table, models, outcomes=[outcomes[index]], features=["age", "smoker", "ward"], subgroups=["ward"]
    )
    pairs = scores(results, "two", "performance_pairs")
    expected = (scores(results, "two").estimate - scores(results, "noise").estimate)[pairs.index]
    assert pairs.estimate.tolist() == pytest.approx(expected.tolist())
    assert pairs.ci_low.iloc[0] > 0
    assert ((pairs.p_value < 0.05) == (pairs.ci_low * pairs.ci_high > 0)).all()
    assert "two has a better" in page(results)


def test_a_model_reads_only_its_features_and_a_score_is_not_explained(people):
    models = {"small": {"kind": "linear", "features": ["age"]}, "smoker": {"score": "smoker"}}
    methods = {"run": ["performance", "permutation"], "permutation": {"metrics": ["accuracy"]}}
    ranks = analysed(people, models, methods=methods).table("permutation")
    assert set(ranks.model) == {"small"}
    assert ranks.feature[ranks.estimate != 0].tolist() == ["age"]


def test_each_site_is_tested_by_a_model_of_the_others(people):
    from sklearn.linear_model import LogisticRegression

    table = people[["age", "noise", "ward", "died"]]
    table = table.assign(age=table.age.mask(table.ward == "West", table.noise * 12 + 60))
    results = analysed(table, {"line": {"kind": "regression", "features": ["age"]}}, validation={"column": "ward"})
    sites = results.table("performance_subgroups").query("metric == 'brier'").set_index("subgroup_level")
    for ward, rows in table.groupby("ward"):
        others = table[table.ward != ward]
        risks = LogisticRegression(C=np.inf, tol=1e-10).fit(others[["age"]], others.died).predict_proba(rows[["age"]])
        assert sites.estimate[ward] == pytest.approx(brier_score_loss(rows.died, risks[:, 1]), rel=1e-4)
    assert re.search(r"differs by ward.* from 0\.4\d \(.*?\) for ward = West", page(results))


def test_a_score_gains_nothing_by_telling_sites_apart(people):
    east = people.ward == "East"
    table = people.assign(died=people.died | (east & (people.index % 2 == 0)), local=people.noise + 5 * east)
    results = analysed(table, [{"score": "local"}], validation={"column": "ward"})
    expected = sum(len(rows) * roc_auc_score(rows.died, rows.local) for _, rows in table.groupby("ward")) / len(table)
    assert scores(results, "local").estimate["auc"] == pytest.approx(expected)


def test_a_column_that_marks_test_rows_still_needs_no_test_key(people):
    table = people.assign(part=np.where(people.index < 200, "test", "train"))
    assert set(analysed(table, [{"score": "age"}], validation={"column": "part"}).table("performance").n) == {200}


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ({"risk": "age"}, {}, "a risk lies from 0 to 1"),
        ({"risk": "p"}, {"outcome": "sodium"}, "has no risk"),
        ({"score": "agee"}, {}, 'no column "agee"'),
        ({"score": "died"}, {}, "another role"),
        ({"score": "ward"}, {}, "from lowest risk to highest"),
        ({"score": "young"}, {"derive": {"young": "-age"}}, "Turn it round"),
        ({"kind": "linear", "features": ["agee"]}, {}, 'no column "agee"'),
        ({"kind": "linear"}, {"validation": {"column": "noise"}}, "2 to 100 sites"),
    ],
)
def test_bad_input_names_its_cause(people, model, settings, message):
    with pytest.raises(InputError, match=message):
        reportgen.analyze(data=people, models={"m": model}, methods=PERFORMANCE, **{"outcome": "died"} | settings)


def test_the_checklist_links_only_to_sections_that_exist(people):
    from lxml import html

    results = analysed(people, {"old": {"risk": "p", "held_out": True}}, subgroups=["smoker"])
    pages = {name: html.fromstring(content) for name, content in render(results) if name.endswith(".html")}
    links = pages["tripod.html"].xpath("//main//td/a/@href")
    assert "models.html#in-each-group" in links
    for path, _, anchor in (link.partition("#") for link in links):
        assert not anchor or pages[path].get_element_by_id(anchor) is not None
    assert "The study key publish adds it" in pages["tripod.html"].text_content()
