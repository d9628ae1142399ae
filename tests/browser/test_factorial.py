import pytest

import reportgen
from tests.browsing import HOSTILE, draw_all
from tests.factorial.sweeps import grid

TRACES = "figure[data-name=traces]:visible"


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (390, "dark")])
@pytest.mark.parametrize("path", ["index.html", "features/dose.html"])
def test_every_chart_draws_within_the_screen(sweep, visit, path, width, scheme):
    page = visit(sweep / path, width, color_scheme=scheme)
    page.select_option("[data-switch=outcome]", label="time")
    marks = draw_all(page)
    assert len(marks) >= 3 and min(marks) > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("main img, main b").count() == 0


def lines(page):
    """Each drawn trace's values and colour."""
    return page.locator(f"{TRACES} .mark-line path").evaluate_all(
        """paths => paths.filter(path => path.__data__.datum.points).map(path =>
            [path.__data__.mark.items.map(item => Math.round(item.datum.y) + 0), path.getAttribute("stroke")])"""
    )


def test_the_lines_are_the_runs_coloured_by_the_moderator(sweep, visit):
    page = visit(sweep / "features/dose.html")
    draw_all(page)
    drawn = lines(page)
    expected = [[dose * gain + lift for dose in (1, 10, 100)] for gain in range(3) for lift in (0, 30)]
    assert sorted(values for values, _ in drawn) == sorted(expected)
    assert (
        len({(values[2] - values[0], colour) for values, colour in drawn}) == len({colour for _, colour in drawn}) == 3
    )


def test_pointing_at_a_line_or_stepping_to_it_names_its_other_factors(sweep, visit):
    page = visit(sweep / "features/dose.html")
    draw_all(page)
    chart, tip = page.locator(f"{TRACES} .chart"), page.locator(f"{TRACES} .trace-tip")
    chart.focus()
    page.keyboard.press("ArrowDown")
    assert tip.inner_text() == f"gain: 2\n{HOSTILE}: Crohn's"
    page.keyboard.press("ArrowDown")
    assert tip.inner_text() == f"gain: 2\n{HOSTILE}: <img src=x>"
    chart.scroll_into_view_if_needed()
    end = page.locator("path.lit").bounding_box()
    page.keyboard.press("Escape")
    assert not tip.is_visible()
    page.mouse.move(end["x"] + end["width"] - 4, end["y"] + 6)
    assert tip.inner_text() == f"gain: 2\n{HOSTILE}: <img src=x>"


def test_the_reader_changes_opacity_and_width(sweep, visit):
    page = visit(sweep / "features/dose.html")
    draw_all(page)
    page.locator(TRACES).get_by_label("Opacity").fill("0.33")
    page.locator(TRACES).get_by_label("Line width").fill("3.7")
    changed = page.locator(f'{TRACES} path[opacity="0.33"][stroke-width="3.7"]')
    changed.first.wait_for(state="attached")
    assert changed.count() == 6


def test_the_explorer_shows_the_chosen_slice(sweep, visit):
    page = visit(sweep / "index.html")
    page.select_option("[data-role=across]", label="gain")
    page.select_option("[data-role=by]", label=HOSTILE)
    page.locator("[data-fixed]:visible").select_option("100")
    y, time = page.locator(".explorer figure").all()[:2]
    assert y.locator("td").all_text_contents() == ["0", "30", "100", "130", "200", "230"]
    assert time.locator("td").all_text_contents()[-1] == "Never reached"
    assert time.get_by_role("status").inner_text() == "Never reached at 1 of 6 points."
    draw_all(page)
    page.wait_for_selector(".explorer figure svg text:text-is('gain')")
    y.locator(".role-mark.mark-symbol path").last.hover()
    assert page.locator(".tooltip").inner_text() == f"gain: 2\n{HOSTILE}: Crohn's\n230"


def test_without_scripts_the_explorer_has_its_first_slice_as_a_table(sweep, visit):
    still, live = visit(sweep / "index.html", java_script_enabled=False), visit(sweep / "index.html")
    tables = [
        [text.strip() for text in page.locator(".explorer figure").first.locator("td").all_text_contents()]
        for page in (still, live)
    ]
    assert tables[0] == tables[1] and len(tables[0]) == 9


def test_every_text_level_is_named_on_a_narrow_screen(tmp_path, visit):
    names = ["a long level name", "another long one", "third", "fourth option", "fifth", "sixth"]
    runs = grid(kind=names, b=[1, 2])
    runs["y"] = runs["kind"].str.len() + runs["b"]
    results = reportgen.analyze(data=runs, outcome="y", design="factorial", methods={"run": ["traces", "main_effects"]})
    page = visit(results.write_site(tmp_path).parent / "features/kind.html", 390)
    draw_all(page)
    assert set(names) <= set(page.locator(".role-axis-label text[opacity='1']").all_text_contents())
