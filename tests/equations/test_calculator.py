"""The calculator and the printed equation, in a real browser."""

import math

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.browsing import HOSTILE
from tests.equations.conftest import analysed, equation_in, people
from tests.studies_on_disk import command

KINDS = ["regression", "additive", "lasso"]


def someone(equation, rng):
    def value(term):
        return str(rng.choice(list(term.levels))) if term.levels else round(rng.uniform(*term.range), 3)

    return {term.feature: None if rng.random() < 0.2 else value(term) for term in equation.terms}


def entered(form, values):
    for row, value in zip(form.locator(".term").all(), values.values(), strict=True):
        if row.locator("select").count():
            row.locator("select").select_option(label=value or "not recorded")
        else:
            row.locator("input").fill("" if value is None else str(value))
    return form.locator("output").get_attribute("data-value")


@pytest.mark.parametrize("outcome", ["died", "stay", "relapsed", "falls"])
def test_the_calculator_equals_the_python_model(developed, release, visit, outcome):
    page, rng = visit(f"{release.as_uri()}/calculator.html?outcome={outcome}", width=390), np.random.default_rng(0)
    for form, kind in zip(page.locator(".calculator:visible").all(), KINDS, strict=True):
        equation = equation_in(developed, outcome, kind)
        for values in (someone(equation, rng) for _ in range(2)):
            assert float(entered(form, values)) == pytest.approx(equation.predict(values), abs=1e-9)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_it_refuses_what_it_cannot_answer_and_keeps_names_as_text_in_one_file(visit, tmp_path):
    table = people().replace({"ward": {"East": f"'{HOSTILE}"}})
    results = analysed(table, [{"kind": "regression", "publish": True}])
    assert command("export", results.write_site(tmp_path).parent, "--out", tmp_path / "report.html") == 0
    page = visit(f"{(tmp_path / 'report.html').as_uri()}#/calculator.html")
    form, equation = page.locator(".calculator"), equation_in(results, "died", "regression")
    values = {"age": 70.5, "sodium": 140, "smoker": "yes", "ward": f"'{HOSTILE}"}
    assert float(entered(form, values | {"age": "70,5"})) == pytest.approx(equation.predict(values))
    assert form.locator(".points").first.inner_text().startswith("+")
    for age, refusal in {"130": "developed on values from", "old": "plain number", "1,200": "plain number"}.items():
        assert entered(form, values | {"age": age}) == ""
        assert refusal in form.locator(".refusal").first.inner_text()
    assert "For research only" in page.inner_text("main")


def by_hand(rows, values):
    """The score, from the printed table's text alone."""
    number = lambda text: float(text.replace("−", "-"))  # noqa: E731
    printed, name = {}, None
    for head, value, points in rows[1:]:
        name = head.split()[0] if head else name
        printed.setdefault(name, {})[value] = points
    score = number(rows[0][2])
    for name, lines in printed.items():
        value, missing = values[name], lines.pop("not recorded")
        if value is None or isinstance(value, str):
            score += number(lines.get(value, missing))
        elif "any" in lines:
            score += value * number(lines["any"].removesuffix(" × value"))
        else:
            score += np.interp(value, [*map(number, lines)], [*map(number, lines.values())])
    return score


@pytest.mark.parametrize(
    ("outcome", "formula", "link"),
    [
        ("died", "Risk = 1 / (1 + exp(−score))", lambda score: 1 / (1 + math.exp(-score))),
        ("relapsed", "= 1 − exp(−exp(score))", lambda score: 1 - math.exp(-math.exp(score))),
    ],
)
def test_a_reader_gets_the_same_risk_by_hand(developed, release, visit, outcome, formula, link):
    page, rng = visit(f"{release.as_uri()}/equation.html?outcome={outcome}"), np.random.default_rng(1)
    assert formula in page.inner_text("main")
    for table, kind in zip(page.locator("tbody:visible").all(), KINDS[:2], strict=False):
        rows = table.evaluate("body => [...body.rows].map(row => [...row.cells].map(cell => cell.innerText.trim()))")
        equation = equation_in(developed, outcome, kind)
        for values in (someone(equation, rng) for _ in range(20)):
            assert link(by_hand(rows, values)) == pytest.approx(equation.predict(values), abs=1e-5)


@pytest.mark.parametrize("name", ["calculator", "equation"])
def test_the_pages_are_accessible_in_the_dark(release, visit, name):
    page = visit(f"{release.as_uri()}/{name}.html", width=390, color_scheme="dark")
    found = Axe().run(page, options={"preload": False, "resultTypes": ["violations"]}).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
