"""Fixtures and checks for tests in a real browser."""

import os
import shutil
from pathlib import Path

import pytest

HOSTILE = "</script><b>a.b[0]"
MARKS = "svg .role-mark :is(path, line, rect)"


@pytest.fixture(scope="module")
def browser():
    """Closed after each module, since Playwright holds the thread's event loop while it runs."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a file or a loopback address. Any console error, or request to anywhere else, fails the test."""
    contexts, problems = [], []

    def guard(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            route.continue_()
        else:
            problems.append(f"asked the network for {route.request.url}")
            route.abort()

    def open_page(target, width=1200, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        contexts[-1].route("**/*", guard)
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append("a script opened a dialog"), dialog.dismiss()))
        page.goto(target.resolve().as_uri() if isinstance(target, Path) else target)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def draw_all(page):
    """Scrolls each visible chart into view, and returns how many marks each has."""
    page.wait_for_load_state()  # until the scripts have run, every outcome's charts are visible
    marks = []
    for chart in page.locator(".chart:visible").all():
        chart.scroll_into_view_if_needed()
        chart.and_(page.locator(".drawn")).wait_for()
        marks.append(chart.locator(MARKS).count())
    return marks
