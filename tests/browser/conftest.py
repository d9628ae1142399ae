"""Two sites, each built once for all the browser tests."""

from pathlib import Path

import pytest

import reportgen
from tests.browsing import HOSTILE
from tests.factorial.sweeps import grid
from tests.releases.cohorts import command


@pytest.fixture(scope="session")
def icu(tmp_path_factory):
    """Gives a page's path by its name, or by the kind of feature that it shows."""
    results = reportgen.analyze(Path(__file__).parents[2] / "studies" / "icu")
    release = results.write_site(tmp_path_factory.mktemp("site")).parent
    first = results.table("columns").query("role == 'feature'").groupby("kind").feature.first()
    pages = {kind: f"features/{name.lower()}.html" for kind, name in first.items()}
    return lambda name: release / pages.get(name, name)


@pytest.fixture(scope="session")
def icu_file(icu, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "report.html"
    assert command("export", icu("."), "--out", path) == 0
    return path


@pytest.fixture(params=["folder", "one file"])
def address(request, icu):
    """Gives a page's address, in either form of the report."""
    if request.param == "folder":
        return lambda path: f"{icu('.').as_uri()}/{path}"
    return lambda path: f"{request.getfixturevalue('icu_file').as_uri()}#/{path}"


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    runs = grid(dose=[1, 10, 100], gain=[0, 1, 2], **{HOSTILE: ["<img src=x>", "Crohn's"]})
    y = runs["dose"] * runs["gain"] + 30.0 * (runs[HOSTILE] == "Crohn's")
    runs = runs.assign(y=y, time=y.mask(y > 220), cost=0.00002 - y)
    methods = {
        "run": ["design", "traces", "main_effects", "moderators", "sensitivity", "explorer", "partial_dependence"]
    }
    settings = {"design": "factorial", "methods": methods, "models": {"tree": "decision_tree"}}
    results = reportgen.analyze(data=runs, outcome=["y", "time", "cost"], **settings)
    return results.write_site(tmp_path_factory.mktemp("site")).parent
