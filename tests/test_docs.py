"""The manual's commands and examples are run as written."""

import json
import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import reportgen
from reportgen.commands.cli import app
from reportgen.methods import REGISTRY, method
from reportgen.outcomes import KINDS
from reportgen.pipeline.selection import check_methods, study_schema
from reportgen.results.schema import Schema
from reportgen.results.tables import SCHEMAS
from reportgen.site.pages import render
from reportgen.study.file import validated
from reportgen.study.settings import Study
from tests.studies_on_disk import cohort, command, write_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def follow(page, methods=()):
    """Runs a page's shell lines, and saves each study file under the name in its first line, or as study.toml.

    `methods` limits the builds to those that the test reads, to keep it quick.
    """
    for language, code in blocks(text_of(page), "sh", "toml"):
        if language == "toml":
            named = re.match(r"# (\S+\.toml)\n", code)
            only = f"\n[methods]\nrun = {json.dumps(methods)}\n" if methods else ""
            Path(named[1] if named else "study.toml").write_text(code + only, encoding="utf-8")
        for line in code.splitlines() if language == "sh" else []:
            program, *arguments = shlex.split(line)
            assert (program, command(*arguments)) == ("reportgen", 0), line


def read(path):
    return Path(path).read_text(encoding="utf-8")


@pytest.fixture
def trial(tmp_path, monkeypatch):
    (tmp_path / "trial").mkdir()
    monkeypatch.chdir(tmp_path / "trial")
    cohort().to_csv("patients.csv", index=False)


def test_the_first_look_works_as_written(trial):
    follow("first-study.md", ["summary", "odds_ratios", "risk_curves", "cutoffs", "performance"])
    assert "Death in hospital" in read("site/first/latest/index.html")
    ratios = reportgen.load("site/first/latest").table("odds_ratios")
    assert ratios.query("feature == 'age'").per.tolist() == [10, 10]
    assert "days_in_icu" not in set(ratios.feature)


def test_the_page_on_a_paper_works_as_written(trial):
    follow("paper.md", ["summary", "odds_ratios"])
    page = read("site/paper/latest/index.html")
    assert "After adjustment, ventilation is associated with higher odds of death in hospital." in page
    assert Path("paper.docx").is_file()


def test_the_page_on_a_prediction_model_works_as_written(trial):
    follow("prediction.md", ["summary", "performance", "odds_ratios", "coefficients"])
    assert "auc_corrected" in set(reportgen.load("site/medical/latest").table("performance").metric)
    assert "The published equation" in read("site/network/latest/index.html")
    assert command("verify", "site/trauma/latest", "--study", "trauma.toml") == 0


def test_the_page_on_a_simulation_works_as_written(trial):
    for _, code in blocks(text_of("simulation.md"), "python"):
        exec(code, {})
    follow("simulation.md")
    sentence = re.search(r'such as "(protection .+?)"', " ".join(text_of("simulation.md").split()))[1]
    assert sentence in read("site/sweep/latest/index.html")


def test_the_page_on_sharing_works_as_written(trial, capsys):
    follow("sharing.md", ["summary", "odds_ratios"])
    added = (pd.read_csv("icu/stays.csv").admission != "Medical").sum()
    assert f"{added:,} more people" in capsys.readouterr().out
    assert "Audit of deaths" in read("audit.html")
    assert Path("changes.html").is_file()


def test_the_redcap_page_works_as_written(trial):
    people = cohort().assign(
        record_id=lambda t: t.index + 1, redcap_event_name="baseline_arm_1", sbp=lambda t: t.age + 70
    )
    people["dob"] = [f"{2021 - int(age)}-01-01" for age in people.age]
    people["crp"] = ["<5" if noise < -1 else f"{12 + 5 * noise:.1f}" for noise in people.noise]
    people = people.assign(enrolled="2021-06-01", weight=60 + people.index % 31, height=160 + people.index % 29)
    later = people[["record_id", "died"]].assign(redcap_event_name="day_30_arm_1", sbp=120)
    pd.concat([people.filter(regex="^(rec|red|dob|crp|enr|wei|hei|sbp)"), later]).to_csv("export.csv", index=False)
    Path("dictionary.csv").write_text(
        "field_name,form_name,field_type,field_label,identifier\n"
        "record_id,entry,text,Record,\ndob,entry,text,Born,y\nweight,entry,text,Weight (kg),\ndied,end,yesno,Died,\n"
    )
    follow("redcap.md")
    columns = reportgen.load("site/trial/latest").table("columns").set_index("feature")
    assert set(columns.index[columns.role == "feature"]) == {"age", "bmi", "first_sbp", "crp", "weight", "height"}
    assert columns.loc["weight", ["label", "unit"]].tolist() == ["Weight", "kg"]


def test_the_page_on_kinds_of_outcome_works_as_written(trial):
    people = cohort().assign(sex=lambda t: t.index % 2, months=lambda t: 1 + t.index * 7 % 60)
    people["status"] = ["relapse" if died else ("death", "censored")[i % 3 > 0] for i, died in enumerate(people.died)]
    people = people.assign(falls=people.index % 7, person_years=1 + people.index % 3)
    people["severity"] = people["organism"] = [("mild", "moderate", "severe")[i % 3] for i in people.index]
    people.drop(columns="died").to_csv("patients.csv", index=False)
    (_, line), *examples = blocks(text_of("outcomes.md"), "sh", "toml")
    assert command(*shlex.split(line)[1:]) == 0
    assert tomllib.loads(Path("study.toml").read_text(encoding="utf-8"))["outcomes"][0]["competing"] == ["death"]
    Path("study.toml").write_text('[data]\npath = "patients.csv"\n' + "".join(code for _, code in examples))
    assert command("check", "study.toml") == 0


def test_the_python_examples_work_as_written(trial):
    assert command("init", "patients.csv", "--outcome", "died") == 0
    names = {}
    for _, code in blocks(text_of("python.md"), "python"):
        exec(code, names)
    explainer, expected = names["explainer"], names["forest"].predict_proba(names["X"][400:])[:, 1]
    assert (explainer.shap().sum(axis=1) + explainer.base_value).to_numpy() == pytest.approx(expected)
    assert names["same"].about.release == "v1"


def test_the_example_method_runs_and_reaches_the_pages(tmp_path, monkeypatch):
    _, code = blocks(text_of("architecture.md"), "python")[0]
    assert len(code.splitlines()) <= 30
    (tmp_path / "eta_squared.py").write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(REGISTRY, "eta_squared", "eta_squared")
    (schema,) = re.findall(r'`"eta_squared": (Schema\(.*?\))`', text_of("architecture.md"))
    monkeypatch.setitem(SCHEMAS, "eta_squared", eval(schema, {"Schema": Schema}))
    monkeypatch.delitem(sys.modules, "eta_squared", raising=False)
    table = cohort()
    results = reportgen.analyze(data=table, outcome="died", methods={"run": ["eta_squared"]})
    expected = r2_score(table.died, table.groupby("smoker").died.transform("mean"))
    assert results.table("eta_squared").set_index("feature").estimate["smoker"] == pytest.approx(expected)
    pages = dict(render(results))
    assert b'<figure data-name="eta_squared">' in pages["index.html"]
    assert b"Cohen J." in pages["methods.html"]


def test_the_example_kind_of_outcome_gets_a_whole_report(tmp_path, monkeypatch):
    _, code = blocks(text_of("architecture.md"), "python")[1]
    (tmp_path / "positive.py").write_text(code, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(KINDS, "positive", "positive")
    table = cohort()[["age", "smoker"]].dropna()
    table["cost"] = np.exp(0.02 * table.age + np.random.default_rng(5).normal(3, 0.5, len(table)))
    results = reportgen.analyze(data=table, outcomes=[{"column": "cost", "type": "positive"}])
    slope = np.polyfit(table.age, np.log(table.cost), 1)[0]
    assert results.table("slopes").set_index("feature").estimate["age"] == pytest.approx(np.exp(slope))
    assert len(results.table("shap")) == 2
    assert b"Geometric mean ratio 1." in results.write_site(tmp_path / "site").read_bytes()


def test_the_example_template_changes_every_footer(tmp_path):
    ((_, code),) = blocks(text_of("study-file.md"), "jinja")
    study = write_study(tmp_path, cohort(), site={"templates": "look"}, methods={"run": ["smd"]})
    (study / "look").mkdir()
    (study / "look" / "page.html").write_text(code, encoding="utf-8")
    pages = [content for name, content in render(reportgen.analyze(study)) if name.endswith(".html")]
    assert pages
    assert all(b"Funded by our sponsor" in page for page in pages)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_study_files_and_options_in_the_manual_are_real(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", re.sub(r"`[^`]*`", "", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    for _, code in blocks(text, "toml"):
        settings = {"data": {"path": "t.csv"}, "outcomes": [{"column": "y"}]} | tomllib.loads(code)
        check_methods(validated(Study, settings, page.name))
    known = {each.callback.__name__ for each in app.registered_commands}
    assert (
        set(re.findall(r"(?:^|`|/)reportgen (\w+)", "\n".join(re.findall(r"`+[^`]+`+", text)), re.MULTILINE)) <= known
    )


def test_the_generated_tables_are_current():
    script = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    for page in script["PAGES"]:
        assert read(page) == script["regenerated"](page), "run: python docs/generate.py"
    assert [name for name in SCHEMAS if f"| `{name}` |" not in text_of("tables.md")] == []


def test_every_key_has_a_description():
    sections = study_schema()["$defs"]
    del sections["Target"]  # the description of `targets` covers its keys
    keys = [(name, *each) for name, section in sections.items() for each in section["properties"].items()]
    assert [(name, key) for name, key, field in keys if not field.get("description")] == []


def test_every_key_method_and_command_is_in_the_manual():
    schema = study_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", {})} - set(REGISTRY)
    keys |= {key for name in REGISTRY for key in method(name).options.model_fields}
    assert [key for key in keys if not re.search(rf"[`\[{{] ?{key}\b", text_of("study-file.md"))] == []
    assert [name for name in REGISTRY if name not in text_of("methods.md") + text_of("factorial.md")] == []
    assert all(f"`reportgen {each.callback.__name__}" in text_of("commands.md") for each in app.registered_commands)
