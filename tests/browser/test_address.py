"""Reload, Back and a copied link give the view that the reader left, from a folder and from the one-file export."""

import pytest
from playwright.sync_api import expect

from tests.browsing import HOSTILE, draw_all

STAY = "Length of stay"


def seen(page):
    """The words on the page, and where its controls stand."""
    controls = page.locator("main :is(select, input, [aria-pressed], [aria-sort]):visible").evaluate_all(
        "all => all.map(each => each.ariaPressed ?? each.ariaSort ?? each.value)"
    )
    words = page.locator("main :is(h1, p, li, dl, table):visible").all_inner_texts()
    return controls, words


def assert_kept(page, visit):
    before, heading = seen(page), page.locator("h1").inner_text()

    def assert_same(other):
        expect(other.locator("h1")).to_have_text(heading)
        assert seen(other) == before

    assert_same(visit(page.url))
    page.get_by_role("link", name="Methods", exact=True).click()
    expect(page.locator("h1")).to_have_text("Methods")
    page.go_back()
    assert_same(page)
    page.reload()
    assert_same(page)


def test_back_after_switching_outcome_names_the_outcome_that_is_shown(address, visit):
    page = visit(address("index.html"))
    before = seen(page)
    page.locator(".findings a:visible").first.click()
    expect(page.locator(".pager")).to_be_visible()
    page.get_by_role("combobox", name="Outcome").select_option(label=STAY)
    page.go_back()
    expect(page.locator(".pager")).to_have_count(0)
    assert seen(page) == before


def test_outcome_filter_and_sort_are_kept(address, visit):
    page = visit(address("features.html"))
    page.get_by_role("searchbox", name="Filter this table").fill("mmol")
    for _ in range(2):
        page.get_by_role("button", name="Feature").click()
    page.get_by_role("combobox", name="Outcome").select_option(label=STAY)
    names = page.locator("tbody th a:visible").all_inner_texts()
    assert 1 < len(names) < 6 and names == sorted(names, reverse=True)
    assert_kept(page, visit)


def test_the_model_and_a_threshold_of_ten_percent_are_kept(address, visit):
    page = visit(address("models.html"))
    block = page.locator(".threshold:visible")
    block.get_by_role("spinbutton").fill("10")
    for model in ("LASSO", "Boosting"):
        page.locator("#at-a-threshold").get_by_role("combobox").select_option(label=model)
        assert block.locator("output").inner_text() == "10%"
    assert_kept(page, visit)


def test_a_charts_view_is_kept(address, visit):
    page = visit(address("features/age.html"))
    page.get_by_role("button", name="Log ratio").click()
    assert_kept(page, visit)
    draw_all(page)
    expect(page.locator("svg text", has_text="Log ratio")).to_be_visible()


def test_back_returns_to_the_same_place_on_the_page(address, visit):
    page = visit(address("index.html"))
    link = page.locator("#do-the-methods-agree tbody a:visible").last
    draw_all(page)
    link.scroll_into_view_if_needed()
    before = link.bounding_box()["y"]
    link.click()
    expect(page.locator(".pager")).to_be_attached()
    page.go_back()
    expect(link).to_be_in_viewport()
    # Charts nearby are still being drawn, so the place is judged once they have settled.
    for _ in range(50):
        if abs(link.bounding_box()["y"] - before) <= 120:
            break
        page.wait_for_timeout(100)
    assert link.bounding_box()["y"] == pytest.approx(before, abs=120)


def test_an_address_with_choices_that_do_not_exist_gives_the_usual_view(icu, visit):
    usual = visit(icu("models.html"))
    odd = visit(f"{usual.url}?outcome=gone&model=%22]&threshold=x&sort=99&view.ale=7")
    assert seen(odd) == seen(usual)


def test_the_explorers_slice_is_kept(sweep, visit):
    page = visit(sweep / "index.html")
    page.select_option("[data-role=across]", label=HOSTILE)
    page.select_option("[data-role=by]", label="No factor")
    page.locator("[data-fixed]:visible").first.select_option(index=0)
    page.locator(".explorer summary").first.click()
    cells = page.locator(".explorer td").all_text_contents()
    page.locator(".explorer summary").first.click()
    assert_kept(page, visit)
    assert page.locator(".explorer td").all_text_contents() == cells


def test_the_sliders_of_the_traces_are_kept(sweep, visit):
    page = visit(sweep / "features/dose.html")
    page.get_by_role("slider", name="Opacity").fill("0.33")
    assert_kept(page, visit)
    draw_all(page)
    assert page.locator('figure:visible path[opacity="0.33"]').count() == 6


@pytest.mark.parametrize("outcome", ["y", "time", "cost"])
def test_a_finding_or_a_tile_opens_its_own_outcome(sweep, visit, outcome):
    page = visit(f"{(sweep / 'index.html').as_uri()}?outcome={'cost' if outcome == 'y' else 'y'}")
    switch = page.get_by_role("combobox", name="Outcome")
    page.locator(f".findings a:text-matches('^{outcome} ', 'i')").first.click()
    page.wait_for_url("**/features/*")
    expect(switch).to_have_value(outcome)
    page.go_back()
    draw_all(page)
    page.locator("figure[data-name=traces] .mark-rect").last.locator("path").nth(
        ["y", "time", "cost"].index(outcome)
    ).click()
    page.wait_for_url("**/features/*")
    expect(switch).to_have_value(outcome)
