"""A short visit in Firefox, and in WebKit, which iPhones run. Both speak WebDriver, which is JSON over HTTP."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest

PATIENCE = 60
BROWSERS = {
    "firefox": {
        "needs": ["geckodriver", "firefox-esr"],
        "command": ["geckodriver"],
        "capabilities": {"moz:firefoxOptions": {"binary": shutil.which("firefox-esr"), "args": ["-headless"]}},
    },
    "webkit": {
        "needs": ["WebKitWebDriver", "xvfb-run"],
        "command": ["xvfb-run", "--auto-servernum", "WebKitWebDriver"],
        "capabilities": {},
    },
}


class Driver:
    def __init__(self, port):
        self.port, self.session = port, ""

    def send(self, path, method="POST", **body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=2 * PATIENCE)
        try:
            connection.request(method, self.session + path, json.dumps(body) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        assert response.status == 200, value
        return value

    def value(self, expression):
        return self.send("/execute/sync", script=f"return {expression}", args=[])

    def expect(self, expression):
        assert eventually(lambda: self.value(f"!!({expression})")), expression

    def click(self, selector):
        (element,) = self.send("/element", using="css selector", value=selector).values()
        self.send(f"/element/{element}/click")


def eventually(test):
    deadline = time.monotonic() + PATIENCE
    while not (passed := test()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return passed


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module", params=BROWSERS)
def driver(request, tmp_path_factory):
    browser = BROWSERS[request.param]
    if absent := [name for name in browser["needs"] if not shutil.which(name)]:
        pytest.skip(f"needs {' and '.join(absent)} on PATH")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    environment = os.environ | {"HOME": str(tmp_path_factory.mktemp("home"))}
    process = subprocess.Popen([*browser["command"], f"--port={port}"], env=environment, start_new_session=True)
    try:
        assert eventually(lambda: listening(port))
        driver = Driver(port)
        session = driver.send("/session", capabilities={"alwaysMatch": browser["capabilities"]})
        driver.session = f"/session/{session['sessionId']}"
        yield driver
        driver.send("", "DELETE")
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def test_charts_draw_and_the_readers_choices_are_kept(driver, address):
    shown = "[...document.querySelectorAll('{}')].filter(each => each.offsetParent)".format
    first_chart = f"{shown('.chart')}[0]"
    outcome = "document.querySelector('[data-switch=outcome]')?.value"
    driver.send("/url", url=address("features/age.html?view.risk_curves=log-ratio"))
    driver.expect("document.querySelector('h1').textContent === 'Age'")
    driver.value(f"{first_chart}.scrollIntoView()")
    driver.expect(f"{first_chart}.textContent.includes('Log ratio')")
    driver.expect(f"{first_chart}.querySelectorAll('.mark-symbol.role-mark path[fill^=\"#\"]').length > 5")

    driver.click("option[value=days_in_icu]")
    driver.expect("location.href.includes('outcome=days_in_icu')")
    driver.click("nav a[href*='features.html']")
    driver.expect(f"document.querySelector('h1')?.textContent === 'Features' && {outcome} === 'days_in_icu'")
    driver.click("option[value=died]")
    for step in ("/back", "/refresh"):
        driver.send(step)
        driver.expect(f"document.querySelector('h1')?.textContent === 'Age' && {outcome} === 'days_in_icu'")
        assert set(driver.value(f"{shown('[data-outcome]')}.map(panel => panel.dataset.outcome)")) == {"days_in_icu"}
