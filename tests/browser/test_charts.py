"""Charts with slow scripts, under a finger, and in every view."""

import re

import pytest
from playwright.sync_api import expect

import reportgen
from tests.browsing import draw_all

PHONE = {"width": 390, "has_touch": True, "is_mobile": True}
DOTS = ".mark-symbol.role-mark path[stroke]"
UNSEEN = """chart => {
    const marks = [...chart.querySelectorAll('.role-mark > :is(path, line):not([opacity="0"])')];
    const painted = (mark) => ['fill', 'stroke'].some(key => (mark.getAttribute(key) ?? 'none') !== 'none');
    const frame = chart.getBoundingClientRect();
    const inside = (box) => box.width + box.height > 0 && box.bottom >= frame.top && box.top <= frame.bottom;
    const data = marks.filter(mark => Object.keys(mark.__data__.datum).length > 1);
    return data.some(mark => inside(mark.getBoundingClientRect())) ? data.filter(mark => !painted(mark)).length : -1;
}"""
TIPS = "chart => [...chart.querySelectorAll('.mark-symbol.role-mark path')].map(mark => mark.__data__.datum)"


@pytest.mark.parametrize("slow", ["vega.js", "study.js"])
def test_controls_work_before_a_slow_script_and_charts_draw_after_it(icu, visit, slow):
    page, held = visit("about:blank", 390), []
    page.route(f"**/{slow}", lambda route: held.append(route))
    page.goto(f"{icu('number').as_uri()}?outcome=days_in_icu", wait_until="commit")
    expect(page.get_by_role("combobox", name="Outcome")).to_have_value("days_in_icu")
    expect(page.locator(".lead:visible")).to_have_count(1)
    page.get_by_role("combobox", name="Find a feature").fill("lact")
    page.set_viewport_size({"width": 400, "height": 800})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    held[0].continue_()
    expect(page.get_by_role("option", name="Lactate")).to_be_visible()
    assert min(draw_all(page)) > 0


def test_tapping_the_top_search_result_opens_it(address, visit):
    page = visit(address("index.html"), **PHONE)
    page.get_by_role("combobox", name="Find a feature").tap()
    page.keyboard.type("lact")
    page.get_by_role("option", name="Lactate").tap()
    expect(page.locator("h1")).to_have_text("Lactate")
    assert min(draw_all(page)) > 0 and "lactate.html" in page.url


def tap_beside(page, mark):
    box = mark.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2 + 2, box["y"] - 5)


def settled(page, mark):
    """Scrolling hides a tooltip, so it must be over first."""
    mark.scroll_into_view_if_needed()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return mark


def test_tapping_near_a_dot_shows_its_numbers_until_the_next_tap(icu, visit):
    page = visit(icu("number"), **PHONE)
    dot = settled(page, page.locator(f"figure[data-name=risk_curves] {DOTS}").last)
    tap_beside(page, dot)
    expect(page.locator(".tooltip")).to_have_text(dot.evaluate("dot => dot.__data__.datum.tip"))
    page.locator("figcaption:visible").first.tap()
    expect(page.locator(".tooltip")).to_have_count(0)


def test_a_dot_with_a_link_opens_on_the_second_tap(icu, visit):
    page = visit(icu("index.html"), **PHONE)
    draw_all(page)
    dot = settled(page, page.locator(".chart:visible .mark-symbol.role-mark path").last)
    link = dot.evaluate("dot => dot.__data__.datum.link")
    tap_beside(page, dot)
    expect(page.locator(".tooltip")).to_contain_text("Tap again")
    tap_beside(page, dot)
    page.wait_for_url(f"**/{link}")


def assert_every_view_has_marks(page):
    for figure in page.locator("figure:visible").all():
        chart = figure.locator(".chart")
        chart.scroll_into_view_if_needed()
        chart.and_(page.locator(".drawn")).wait_for()
        assert chart.evaluate(UNSEEN) == 0, figure.locator("figcaption").inner_text()
        for button in figure.locator("[data-view][aria-pressed=false]").element_handles():
            old = chart.locator("svg").element_handle()
            button.click()
            old.wait_for_element_state("hidden")
            chart.locator(".role-mark > *").first.wait_for(state="attached")
            assert chart.evaluate(UNSEEN) == 0, button.inner_text()


@pytest.mark.parametrize("name", ["index.html", "models.html", "cases.html", "data.html", "number", "category"])
def test_every_view_of_every_chart_has_visible_marks(icu, visit, name):
    page = visit(icu(name))
    assert_every_view_has_marks(page)
    page.get_by_role("combobox", name="Outcome").first.select_option(index=1)
    assert_every_view_has_marks(page)


@pytest.mark.parametrize("name", ["index.html", "features/dose.html"])
def test_every_chart_of_a_simulation_has_visible_marks(sweep, visit, name):
    assert_every_view_has_marks(visit(sweep / name))


@pytest.mark.parametrize(
    ("name", "view", "pattern", "scale", "within"),
    [
        ("risk_curves", "log-ratio", r"Log ratio (\S+)", 1, 0.006),
        ("partial_dependence", "centred", r": (\S+) points", 100, 0.06),
    ],
)
def test_a_views_tooltips_give_the_values_that_it_draws(icu, visit, name, view, pattern, scale, within):
    page = visit(f"{icu('number').as_uri()}?view.{name}={view}")
    draw_all(page)
    marks = page.locator(f"figure[data-name={name}] .chart:visible").evaluate(TIPS)
    told = [float(re.search(pattern, mark["tip"])[1].replace("−", "-")) for mark in marks]
    assert len(told) > 5 and told == pytest.approx([scale * mark["y"] for mark in marks], abs=within)


def test_a_notebooks_chart_has_plain_axis_titles(icu):
    spec = reportgen.load(icu(".")).chart("risk_curves", feature="age").to_dict()
    assert spec["layer"][0]["encoding"]["x"]["axis"]["title"] == "Age (years)"
