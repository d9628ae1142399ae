"""Testing a published equation at other sites, and pooling what they find."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.errors import InputError
from reportgen.releases.pool.study import pool_releases
from reportgen.results.equation import Equation
from reportgen.results.report import Report
from reportgen.site.findings.external import external_findings
from reportgen.site.pages import render
from reportgen.site.pooled.validation import validation_findings
from tests.equations.conftest import FEATURES, OUTCOMES, analysed, equation_in, people, predictions
from tests.studies_on_disk import command, write_study

QUICK = '\n[methods]\nrun = ["summary", "performance", "odds_ratios", "hazard_ratios", "coefficients"]\n'


def validated(release, table, name="regression", **settings):
    return analysed(table, [{"release": str(release), "name": name}], **settings)


def estimates(results, table):
    return results.table(table).set_index("metric").estimate


@pytest.mark.parametrize("kind", ["regression", "additive", "lasso"])
def test_another_site_gets_the_equations_own_predictions(developed, release, kind):
    table = people(500, seed=3).assign(age=lambda t: t.age + 8)
    results = validated(release, table, kind, outcomes=OUTCOMES, run=["performance", "summary"])
    rows = results.table("external").set_index(["outcome", "metric"]).estimate
    for name in ("died", "stay", "relapsed", "falls"):
        expected = predictions(equation_in(developed, name, kind), table)
        assert rows[name, "predicted"] == pytest.approx(
            np.average(expected, weights=table.years if name == "falls" else None)
        )
    equation = equation_in(developed, "died", kind)
    risks = predictions(equation, table)
    auc = results.table("performance").query("outcome == 'died' and metric == 'auc'").estimate.item()
    assert auc == pytest.approx(roc_auc_score(table.died, risks))
    refit = sm.Logit(table.died.to_numpy(), sm.add_constant(logit(risks))).fit(disp=0).params
    assert [rows["died", "intercept"], rows["died", "slope"]] == pytest.approx(refit, abs=1e-6)
    outside = results.table("external_ranges").query("outcome == 'died' and feature == 'age'").n.item()
    assert abs(outside - (~table.age.between(*equation.terms[0].range)).sum()) < 3
    pages = dict(render(results))
    assert b"recalibrated" in pages["validation.html"]
    assert b"Taken together" not in pages["index.html"] + pages["models.html"]


def test_other_spellings_and_an_empty_column_are_taken(developed, release):
    table = people(500, seed=3)
    expected = predictions(equation_in(developed, "died", "regression"), table.assign(sodium=np.nan)).mean()
    results = validated(release, table.assign(sodium=np.nan, ward=table.ward.str.upper(), smoker=table.smoker == "yes"))
    assert estimates(results, "external")["predicted"] == pytest.approx(expected)
    report = Report(results)
    assert "No one here has a value of sodium" in external_findings(report, report.outcomes["died"])[0].detail


@pytest.mark.parametrize("kind", ["regression", "additive"])
def test_a_feature_with_one_value_gives_everyone_its_points(developed, release, kind):
    table = people(300, seed=3).assign(smoker="yes", age=70)
    results = validated(release, table, kind, run=["performance", "summary"])
    expected = predictions(equation_in(developed, "died", kind), table).mean()
    assert estimates(results, "external")["predicted"] == pytest.approx(expected)
    assert b"Everyone here has the same age and smoker" in dict(render(results))["validation.html"]


def test_a_change_in_that_one_value_is_not_hidden_by_the_cache(release, tmp_path):
    predicted = []
    for smoker in ("no", "yes"):
        table = people(300, seed=3)[[*FEATURES, "died"]].assign(smoker=smoker)
        models = [{"release": str(release), "name": "regression"}]
        study = write_study(tmp_path / "study", table, models=models, methods={"run": ["performance"]})
        command("build", study, "--out", tmp_path / "site", "--jobs", 1)
        (built,) = (tmp_path / "site").glob("*/latest")
        predicted.append(estimates(reportgen.load(built), "external")["predicted"])
    assert predicted[1] > predicted[0]


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda t: t.drop(columns="age"), {}, 'needs the feature "age"'),
        (lambda t: t.assign(smoker=np.where(t.index % 9, "no", None)), {}, "may be empty in some rows"),
        (lambda t: t.assign(ward="South"), {}, 'the level "South" here'),
        (lambda t: t.assign(age=900), {}, "may be in another unit"),
        (lambda t: t.assign(smoker=(t.smoker == "yes") + 1), {}, '"smoker" is coded differently'),
        (lambda t: t.assign(ward=t.index % 3), {}, '"ward" is coded differently'),
        (lambda t: t.replace({"ward": {"East": "South"}}), {}, 'the level "South" here'),
        (lambda t: t.assign(age=np.where(t.age > 60, "old", "young")), {}, "is a number in the equation"),
        (lambda t: t.assign(age=t.age * 12), {}, "may be in another unit"),
        (lambda t: t, {"features": {"sodium": {"unit": "mg/dL"}}}, '"mmol/L" in the equation, and "mg/dL" here'),
        (lambda t: t, {"outcomes": [OUTCOMES[2] | {"horizon": 180}]}, "Set horizon = 365"),
        (lambda t: t, {"outcomes": [OUTCOMES[2] | {"unit": "weeks"}]}, '"days" there, and "weeks" here'),
        (lambda t: t, {"outcomes": [{"column": "relapsed"}]}, "another kind of outcome"),
        (lambda t: t, {"outcomes": [{"column": "falls", "type": "count"}]}, "has a time there"),
        (lambda t: t, {"name": "mine"}, "several equations"),
    ],
)
def test_a_mismatch_is_named(release, change, settings, cause):
    with pytest.raises(InputError, match=cause):
        validated(release, change(people(300, seed=3)), **settings)


def test_years_given_for_months_are_refused_though_within_range(tmp_path):
    table = people().assign(age=np.random.default_rng(0).gamma(1.5, 28, 600))
    results = analysed(table, [{"kind": "regression", "publish": True}])
    release, in_years = results.write_site(tmp_path).parent, table.assign(age=table.age / 12)
    with pytest.raises(InputError, match="under half its median"):
        validated(release, in_years)
    assert len(validated(release, in_years, features={"age": {"unit": "months"}}).table("external"))


def test_a_release_with_no_equation_or_a_damaged_one_is_named(release, tmp_path):
    plain = analysed(people(), [{"kind": "regression"}]).write_site(tmp_path / "site").parent
    damaged = shutil.copytree(release, tmp_path / "damaged")
    (damaged / "results" / "equation.parquet").write_bytes(b"")
    for path, cause in {plain: "has no equation", damaged: "is damaged", tmp_path / "no.zip": "does not exist"}.items():
        with pytest.raises(InputError, match=cause):
            validated(path, people(300))


def test_an_equation_that_lacks_any_row_but_a_level_is_refused(developed):
    rows = list(Report(developed).rows("equation", outcome="died", model="regression"))
    for gone in (row for row in rows if row.part != "level"):
        with pytest.raises(ValueError, match=r"incomplete|no intercept"):
            Equation.from_rows(row for row in rows if row is not gone)


def test_pooling_names_the_site_that_is_off_and_leaves_out_own_models(release, tmp_path):
    sick = people(900, seed=6).query("died == 1 or index % 4 == 0").reset_index(drop=True)
    paths = []
    for name, table in {"north": people(900, seed=4), "south": people(900, seed=5), "tertiary": sick}.items():
        models = [{"release": str(release), "name": "additive"}, {"kind": "regression"}]
        results = analysed(table, models, run=["performance", "odds_ratios"], name=name)
        paths.append(results.write_site(tmp_path).parent)
    pooled = pool_releases(paths, "network")
    rows = pooled.table("performance").query("digest.notna() and metric == 'observed_expected'")
    sites, overall = rows[rows.site.notna()], rows[rows.site.isna()]
    assert overall.sites.item() == 3
    assert np.log(overall.estimate.item()) == pytest.approx(sites.weight @ np.log(sites.estimate))
    assert pooled.table("performance").query("site.isna() and metric == 'auc'").sites.tolist() == [3, 3]
    report = Report(pooled)
    (finding,) = validation_findings(report, report.outcomes["died"])
    assert "At tertiary, its predictions are too low" in finding.detail


def built(folder, name, more=""):
    study = folder / f"{name}.toml"
    study.write_text(study.read_text(encoding="utf-8") + more + QUICK, encoding="utf-8")
    assert command("build", study, "--out", folder / "site", "--jobs", "1") == 0
    assert command("export", folder / "site" / name / "latest", "--out", folder / f"{name}.zip") == 0
    return reportgen.load(folder / f"{name}.zip")


def test_rotterdams_zip_alone_gives_rs_answers_in_gbsg(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "rotterdam", tmp_path / "study", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    answers = pd.read_csv(folder / "answers_r.csv")
    rotterdam = built(folder, "rotterdam")
    (folder / "rotterdam.csv").unlink()
    shutil.rmtree(folder / "site")
    gbsg = built(folder, "gbsg")
    columns = ["estimate", "ci_low", "ci_high"]
    np.testing.assert_allclose(np.exp(rotterdam.table("coefficients")[columns]), answers[columns][:5], atol=1e-6)
    risk = equation_in(rotterdam, "event", "Cox").predict({"age": 60, "size": "20-50", "grade3": "1", "nodes": 4})
    ours = [estimates(gbsg, "performance")["c_index"], *estimates(gbsg, "external")[["slope", "predicted", "observed"]]]
    assert [*ours, risk] == pytest.approx(answers.estimate[5:].tolist(), abs=1e-7)


def test_clevelands_equation_is_too_low_in_switzerland(shared_data, tmp_path):
    folder = shutil.copytree(shared_data / "heart_4sites", tmp_path / "study", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    features = '["age", "sex", "cp", "chol", "thalach", "exang", "oldpeak"]'
    built(folder, "cleveland", f'\n[[models]]\nkind = "regression"\nfeatures = {features}\npublish = true\n')
    for name in ("hungarian", "switzerland", "va"):
        built(folder, name, '\n[[models]]\nrelease = "cleveland.zip"\n')
    assert command("pool", *folder.glob("*.zip"), "--name", "hearts", "--out", folder / "site") == 0
    overview = (folder / "site" / "hearts" / "latest" / "index.html").read_text(encoding="utf-8")
    assert "At switzerland, its predictions are too low (71% predicted, 93% observed)" in overview


def test_an_outcome_coded_the_opposite_way_is_told_to_check_its_event(release):
    table = people(600, seed=3)
    for name, died in {"north": table.died, "south": 1 - table.died}.items():
        results = validated(release, table.assign(died=died), run=["performance", "odds_ratios"])
        pages = dict(render(results, jobs=1))
        text = (pages["index.html"] + pages["validation.html"]).decode()
        assert ("First check that the outcome’s event" in text) == ("backwards" in text) == (name == "south")
    assert not re.search("recalibrate the model|too extreme", pages["index.html"].decode())
    assert "regression, recalibrated" not in text
