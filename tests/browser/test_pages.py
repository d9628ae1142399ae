"""The bundled ICU study, and one with awkward names, in a real browser from file:// with no network."""

import csv
import io
import re
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse
from urllib.request import url2pathname

import pytest
from axe_playwright_python.sync_playwright import Axe

import reportgen
from tests.browsing import MARKS, draw_all
from tests.studies_on_disk import cohort

PAGES = ["index.html", "features.html", "models.html", "cases.html", "data.html", "methods.html", "number", "category"]
AWKWARD = [
    "</script><script>alert(1)</script>",
    "a.b[0]",
    "Crohn's",
    "../x",
    "=1+1",
    "Age",
    "age",
    "index",
    "aux",
    "血压",
    "ضغط الدم",
    "x" * 300,
]


def assert_sound(page, width):
    assert all(marks > 0 for marks in draw_all(page))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not re.findall(r"\b(?:nan|NaN|None|undefined|null)\b|[-−]0\.0+\b", page.locator("main").inner_text())
    clipped = """charts => charts.flatMap(chart => [...chart.querySelectorAll('text')].filter(text => {
        const a = text.getBoundingClientRect(), b = chart.getBoundingClientRect();
        return a.width && (a.left < b.left - 2 || a.right > b.right + 2);
    }).map(text => text.textContent))"""
    assert page.locator(".chart.drawn:visible").evaluate_all(clipped) == []
    for link in set(page.locator("a[href]").evaluate_all("links => links.map(link => link.href)")):
        assert link.startswith("http") or Path(url2pathname(urlparse(urldefrag(link).url).path)).is_file(), unquote(
            link
        )


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (390, "dark")])
@pytest.mark.parametrize("name", [*PAGES, "../../index.html"])
def test_a_page_draws_fits_links_and_is_accessible(icu, visit, name, width, scheme):
    page = visit(icu(name), width, color_scheme=scheme)
    assert_sound(page, width)
    found = Axe().run(page, options={"preload": False, "resultTypes": ["violations"]}).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")] == []


@pytest.mark.parametrize(
    ("name", "anchor"),
    [("index.html", "do-the-methods-agree"), ("models.html", "what-the-model-relies-on"), ("number", "in-the-model")],
)
def test_switching_outcome_and_model_by_keyboard_keeps_the_readers_place(icu, visit, name, anchor):
    page = visit(icu(name))
    section = page.locator(f"#{anchor}")
    for switch in (page.get_by_role("combobox", name="Outcome"), section.get_by_role("combobox", name="Model")):
        switch.focus()
        section.evaluate("section => section.scrollIntoView()")
        before, text = section.bounding_box()["y"], section.inner_text()
        page.keyboard.press("ArrowDown")
        assert section.inner_text() != text
        assert section.bounding_box()["y"] == pytest.approx(before, abs=2)
    for switch in page.get_by_role("combobox", name="Model").all():
        assert switch.input_value() == "lasso"
        assert switch.locator("xpath=ancestor::section").locator("[data-model=lasso]:visible").count() > 0
    assert_sound(page, 1200)
    page.get_by_role("link", name="Features", exact=True).first.click()
    page.wait_for_url("**/features.html?*")
    assert page.get_by_role("combobox", name="Outcome").input_value() == "days_in_icu"


def test_search_reaches_a_feature_by_keyboard(icu, visit):
    label = visit(icu("category")).locator("h1").inner_text()
    page = visit(icu("methods.html"))
    page.get_by_role("combobox", name="Find a feature").fill(label.upper())
    page.keyboard.press("Enter")
    page.wait_for_url("**/features/*")
    assert page.locator("h1").inner_text() == label


def test_the_table_of_features_sorts_and_filters_by_keyboard(icu, visit):
    page = visit(icu("features.html"))
    names = page.locator("tbody th a:visible")
    page.get_by_role("button", name="Feature").press("Enter")
    every = names.all_inner_texts()
    assert len(every) > 10
    assert every == sorted(every, key=str.casefold)
    page.get_by_role("searchbox", name="Filter this table").fill(every[-1])
    assert every[-1] in names.all_inner_texts()
    assert names.count() < 4


def test_a_figure_has_views_a_tooltip_and_downloads(icu, visit):
    page = visit(icu("number"))
    figure = page.locator("figure[data-name=risk_curves]").first
    figure.locator(".mark-symbol.role-mark path[stroke]").first.hover(force=True)
    assert "n = " in page.locator(".tooltip").inner_text()
    figure.get_by_role("button", name="Log ratio").click()
    figure.locator("svg text", has_text="Log ratio").wait_for()
    figure.locator("summary").click()
    saved = {}
    for kind in ("SVG", "PNG", "CSV"):
        with page.expect_download() as download:
            figure.get_by_role("button", name=f"Download as {kind}").click()
        saved[kind] = download.value.path().read_bytes()
    assert saved["SVG"].startswith(b"<svg")
    assert saved["PNG"].startswith(b"\x89PNG")
    rows = list(csv.DictReader(io.StringIO(saved["CSV"].decode("utf-8-sig"))))
    assert sum(int(row["n"]) for row in rows) == reportgen.load(icu(".")).table("outcomes").n[0]


def test_moving_the_threshold_up_trades_sensitivity_for_specificity(icu, visit):
    block = visit(icu("models.html")).locator(".threshold:visible")

    def shown(key):
        block.get_by_role("slider").press(key)
        return [float(text.rstrip("%")) for text in block.locator("dd").all_inner_texts()[2:4]]

    low, high = shown("Home"), shown("End")
    assert low[0] > high[0]
    assert low[1] < high[1]


def test_findings_and_tables_read_without_javascript(icu, visit):
    page = visit(icu("index.html"), java_script_enabled=False)
    assert page.locator(".findings li:visible").count() >= 10
    page.locator("figure summary").first.click()
    assert page.locator("figure tbody tr:visible").count() > 10


def test_printing_draws_every_chart(icu, visit):
    page = visit(icu("models.html"))
    last = page.locator(".chart:visible").last
    assert last.locator(MARKS).count() == 0
    undrawn = "[...document.querySelectorAll('.chart:not(.drawn)')].filter(chart => chart.offsetWidth).length"
    page.evaluate(f"addEventListener('afterprint', () => (window.undrawn = {undrawn}))")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.undrawn") == 0


def test_awkward_names_stay_text_in_pages_charts_and_search(visit, tmp_path):
    base = cohort(500)
    table = base[["died"]].assign(**{name: cohort(500, i).noise + base.died for i, name in enumerate(AWKWARD)})
    table["ward"] = base.ward.map(dict(zip(["East", "North", "West"], [AWKWARD[0], "=1+1", AWKWARD[-1]], strict=True)))
    settings = {"title": AWKWARD[0], "features": {"aux": {"label": "<img src=x>", "unit": "'+alert(1)+'"}}}
    results = reportgen.analyze(
        data=table.rename(columns={"died": "<b>"}), outcome="<b>", models={AWKWARD[0]: "linear"}, **settings
    )
    release = results.write_site(tmp_path).parent
    page, titles = visit("about:blank", 390), []
    for path in sorted(release.rglob("*.html")):
        page.goto(path.as_uri())
        assert_sound(page, 390)
        titles += [page.locator("h1").inner_text()] * (path.parent.name == "features")
    assert sorted(titles) == sorted({*AWKWARD, "ward", "<img src=x>"} - {"aux"})
    page.get_by_role("combobox", name="Find a feature").fill("血")
    assert page.get_by_role("option").all_inner_texts() == ["血压"]
