"""Tables that can be copied, saved and read while scrolling."""

import csv
import io

import pandas as pd
import pytest
from playwright.sync_api import expect

import reportgen
from reportgen.results.report import Report
from reportgen.site.blocks import Cell, Figure, Page, Section, Table
from reportgen.site.charts.surface import surface
from reportgen.site.drawing import Outline, draw
from tests.browsing import HOSTILE, draw_all

NAMES = """async () => {
    const names = [];
    report.follow = (link) => names.push(link.download);
    for (const button of document.querySelectorAll('[aria-label="Download as CSV"]')) await button.onclick();
    return names;
}"""


def saved(page, holder, kind="CSV"):
    with page.expect_download() as download:
        holder.get_by_role("button", name=f"Download as {kind}").click()
    return download.value.suggested_filename, download.value.path().read_text(encoding="utf-8-sig")


def page_of(icu, folder, *blocks):
    outline = Outline([("Overview", Page("index.html", "Title", [Section("", blocks)]))])
    (folder / "assets").mkdir()
    for path, content in draw(Report(reportgen.load(icu("."))), outline):
        (folder / path).write_bytes(content)
    return folder / "index.html"


def test_every_table_has_a_download_with_a_name_of_its_own(icu, visit):
    page, names = visit("about:blank"), []
    for name in ["index.html", "features.html", "models.html", "cases.html", "data.html", "number", "category"]:
        page.goto(icu(name).as_uri())
        own = page.evaluate(NAMES)
        assert len(own) == page.locator("table").count() == page.locator("[aria-label='Copy this table']").count()
        names += own
    assert len(set(names)) == len(names) > 50


def test_a_download_says_its_outcome_and_model(icu, visit):
    page = visit(f"{icu('number').as_uri()}?outcome=days_in_icu&model=lasso")
    figure = page.locator("figure[data-name=partial_dependence]:visible")
    figure.locator("summary").click()
    name, text = saved(page, figure)
    assert name.endswith("_age_partial-dependence_length-of-stay_lasso.csv")
    assert {(row["Outcome"], row["Model"]) for row in csv.DictReader(io.StringIO(text))} == {
        ("Length of stay", "LASSO")
    }
    assert "Outcome: Length of stay; Model: LASSO" in saved(page, figure, "SVG")[1]


def test_the_explorers_download_says_its_slice_and_keeps_small_numbers(sweep, visit):
    page = visit(f"{(sweep / 'index.html').as_uri()}?across=gain&by=-&at.dose=100")
    page.locator("[data-fixed]:visible").last.select_option("<img src=x>")
    figure = page.locator(".explorer figure").last
    figure.locator("summary").click()
    assert figure.locator("td").all_inner_texts() == ["0.00002", "−100", "−200"]
    name, text = saved(page, figure)
    assert "_cost_" in name and "_dose-100_" in name
    table = pd.read_csv(io.StringIO(text))
    assert table.cost.tolist() == [0.00002, -100, -200]
    assert set(zip(table.Outcome, table.dose, table[HOSTILE], strict=True)) == {("cost", 100, "<img src=x>")}


def test_text_stays_text_when_saved_or_copied(icu, visit, tmp_path):
    rows = [["=1+1", "−1,234.5"], ["1,2", "12%"], ['@a "b"', "-x"], ["<b>", "+1"], ["1,200", "1,2"]]
    path = page_of(icu, tmp_path, Table(["=Level", "Mean"], rows, "Levels", groups=[("", 1), ("Dose", 1)]))
    page = visit(path, permissions=["clipboard-read"])
    expected = [["'=Level", "Dose: Mean"], ["'=1+1", "-1234.5"], ["1,2", "12%"], ['\'@a "b"', "'-x"], ["<b>", "'+1"]]
    expected.append(["1,200", "1,2"])
    assert list(csv.reader(io.StringIO(saved(page, page)[1]))) == expected
    page.get_by_role("button", name="Copy this table").click()
    plain, html = page.evaluate(
        """async () => {
            const [item] = await navigator.clipboard.read();
            return Promise.all(["text/plain", "text/html"].map(async (type) => (await item.getType(type)).text()));
        }"""
    )
    assert list(csv.reader(io.StringIO(plain), delimiter="\t")) == expected
    assert "<td>&lt;b&gt;</td>" in html and "<td>−1,234.5</td>" in html and "Levels" in html


@pytest.mark.parametrize("width", [1200, 390])
def test_a_tables_header_stays_in_sight(icu, visit, width):
    page = visit(icu("features.html"), width)
    page.set_viewport_size({"width": width, "height": 400})
    head = page.get_by_role("button", name="Feature")
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.locator("tbody tr:visible").nth(12).evaluate("row => row.scrollIntoView({block: 'end'})")
    box = head.bounding_box()
    assert head.evaluate("(head, [x, y]) => document.elementFromPoint(x, y) === head", [box["x"] + 4, box["y"] + 8])


def test_a_threshold_gives_a_count_of_people_and_says_when_it_is_only_the_nearest(icu, visit):
    page = visit(f"{icu('models.html').as_uri()}?model=lasso&threshold=10")
    block = page.locator(".threshold:visible")
    row = reportgen.load(icu(".")).table("performance_thresholds").query("model == 'LASSO' and x == 0.1").iloc[0]
    assert block.locator("dd").first.inner_text() == f"{row.flagged * 2000:,.0f}"
    assert block.locator("dt").first.inner_text() == "of 2,000 people would be flagged"
    block.get_by_role("spinbutton").fill("10.01")
    expect(block.locator("p.note")).to_have_text("The nearest threshold to 10.01% that this report has is 10%.")


def test_a_heat_maps_cell_with_no_value_is_crossed_out(icu, visit, tmp_path):
    cells = {"x": [0, 1], "y": [0, 1], "value": [0.0, 0.5], "tip": ["0", "0.5"]}
    chart = surface(["a", "b"], ["b", "c"], cells, "", "", "Correlation", diverging=1, triangle=True)
    page = visit(page_of(icu, tmp_path, Figure("Map", chart, "", Table(["Pair"], [["a"]]))))
    draw_all(page)
    page.locator(".mark-symbol.role-mark path").hover(force=True)
    assert page.locator(".tooltip").inner_text() == "a\nc\nNo value"


def test_a_link_to_a_folded_row_filters_the_table_down_to_it(icu, visit, tmp_path):
    rows = [[Cell(f"Code {i:03}", anchor=f"f-{i}"), str(i)] for i in range(300)]
    page = visit(f"{page_of(icu, tmp_path, Table(['Feature', 'n'], rows, searchable=True)).as_uri()}#f-250")
    expect(page.locator("tbody th:visible")).to_have_text(["Code 250"])
    page.get_by_role("searchbox", name="Filter this table").fill("")
    page.get_by_role("button", name="Show all").click()
    page.reload()
    assert page.locator("tbody th:visible").count() == 300
