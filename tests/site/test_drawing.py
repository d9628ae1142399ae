"""What is drawn from results: pages that stay light, words that suit the study, and charts for a notebook."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.results.report import Report
from reportgen.site.blocks import Cell, Figure, Page, Section, Table
from reportgen.site.drawing import Outline, draw
from reportgen.site.pages import pages, render
from tests.studies_on_disk import cohort


def copied(results, key, names):
    """As if there were one outcome or model of each name, all alike."""

    def copy(table):
        if key not in table:
            return table
        parts = [table[table[key].notna()].assign(**{key: name}) for name in names]
        return pd.concat([table[table[key].isna()], *parts], ignore_index=True)

    tables = {name: copy(table) for name, table in results.tables.items() if not name.startswith("agreement_")}
    return replace(results, tables=tables)


@pytest.fixture(scope="module")
def one_model():
    table = cohort(1500)[["died", "age", "sodium"]]
    rng = np.random.default_rng(0)
    table["hospital"] = [f"General hospital {i}" for i in rng.integers(0, 18, len(table)) + 2 * table.died]
    return reportgen.analyze(data=table, outcome="died", methods={"skip": ["loco", "lime"]})


@pytest.fixture(scope="module")
def seven_models(one_model):
    return copied(one_model, "model", [f"Model {i}" for i in range(7)])


@pytest.mark.parametrize("outcomes", [1, 2, 5])
def test_a_feature_page_stays_under_150_kb_with_seven_models(seven_models, outcomes):
    files = render(copied(seven_models, "outcome", [f"Outcome {i}" for i in range(outcomes)]))
    assert max(len(page) for path, page in files if path.startswith("features/")) < 150_000


def test_a_curve_that_is_left_off_a_heavy_page_can_still_be_charted(seven_models):
    results = copied(seven_models, "outcome", ["a", "b", "c"])
    chart = results.chart("partial_importance", feature="age", outcome="c", model="Model 6").to_dict()
    given = results.table("partial_importance").query("outcome == 'c' and model == 'Model 6' and feature == 'age'")
    assert [row["y"] for row in chart["datasets"]["curve"]] == pytest.approx(list(given.estimate), rel=1e-3)


def test_of_many_models_one_is_in_colour_and_the_rest_behind_it(seven_models):
    datasets = seven_models.chart("performance_calibration", model="Model 3").to_dict()["datasets"]
    assert {row["tip"].split("\n")[0] for row in datasets["curve"]} == {"Model 3"}
    assert len({row["line"] for row in datasets["others"]}) == 6


def test_a_miscalibrated_model_is_named_and_not_averaged_away(one_model):
    results = copied(one_model, "model", ["Sound", "Bold"])
    table = results.tables["performance_calibration"]
    shift = np.where(table.model == "Bold", 0.1, 0)
    results.tables["performance_calibration"] = table.assign(
        estimate=table.x + shift, ci_low=table.x - 0.02 + shift, ci_high=table.x + 0.02 + shift
    )
    scores = results.tables["performance"]
    results.tables["performance"] = scores[scores.metric != "calibration_slope"]
    assert results.chart("performance_calibration").to_dict()["title"].startswith("The predictions of Bold stray")


@pytest.mark.parametrize("table", ["agreement", "summary", "permutation_repeats"])
def test_a_table_whose_largest_number_is_not_its_most_important_is_not_ranked(one_model, table):
    with pytest.raises(reportgen.InputError, match="has no chart"):
        one_model.chart(table)


def test_a_cell_stays_one_cell_whatever_it_holds(one_model):
    text = '"><td>'
    page = Page(
        "index.html",
        "Title",
        [Section("", [Table(["A", "B"], [[text, Cell(text, href=text, note=text, spark=text, anchor=text)]])])],
    )
    _, html = next(draw(Report(one_model), Outline([("Overview", page)])))
    assert re.findall(r"<t[rhd]\b", html.decode().partition("<tbody>")[2]) == ["<tr", "<th", "<td"]


def test_a_simulation_is_not_told_of_features_risks_or_people():
    runs = pd.MultiIndex.from_product([range(6)] * 3 + [range(2)], names=["a", "b", "c", "run"]).to_frame(index=False)
    runs["lost"] = (runs.a + runs.b + np.random.default_rng(0).normal(0, 2, len(runs)) > 5).astype(int)
    results = reportgen.analyze(data=runs.drop(columns="run"), outcome="lost", design="factorial")
    blocks = [block for page in pages(Report(results)) for block, _, _ in page.blocks()]
    texts = [f"{block.title} {block.guide}" for block in blocks if isinstance(block, Figure)]
    texts += [f"{block.caption} {block.note} {block.columns}" for block in blocks if isinstance(block, Table)]
    assert not re.findall(r"(?i).{20}\b(?:features?|risks?|people|someone)\b", " ".join(texts))
    assert results.chart("main_effects", feature="a").title == results.chart("traces", feature="a").title
