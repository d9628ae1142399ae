import pytest

from reportgen.releases.store.publish import publish
from tests.releases.cohorts import analysed, patients


@pytest.fixture(scope="session")
def results():
    return analysed(patients())


@pytest.fixture
def release(results, tmp_path):
    return publish(results, tmp_path / "site", "v1").parent


@pytest.fixture
def plain_pages(monkeypatch):
    """For tests of the store alone, which write many releases and read none of their pages."""

    def render(results, jobs):
        yield "index.html", f"{results.about.release} {results.about.date}".encode()
        yield "features/age.html", b"age"

    monkeypatch.setattr("reportgen.site.pages.render", render)
