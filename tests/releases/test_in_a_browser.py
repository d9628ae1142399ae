import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd

from reportgen.releases.export import single
from reportgen.releases.pool.study import pool_releases
from reportgen.releases.store.publish import publish
from tests.browsing import draw_all
from tests.releases.cohorts import analysed, command, patients, snapshot, stored

HOSTILE = '</script><img src=x onerror=alert(1)><a href="x">'


def alone(release, tmp_path):
    assert command("export", release, "--out", tmp_path / "report.html") == 0
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty" / shutil.move(tmp_path / "report.html", tmp_path / "empty")


def heading(page, name):
    page.get_by_role("heading", name=name, level=1).wait_for()


def test_the_single_file_keeps_navigation_search_charts_and_downloads(results, tmp_path, visit):
    page = visit(alone(stored(results, tmp_path / "release"), tmp_path))
    assert min(draw_all(page)) > 0
    page.get_by_role("combobox").fill("lact")
    page.keyboard.press("Enter")
    heading(page, "lactate")
    assert min(draw_all(page)) > 0
    page.reload()
    heading(page, "lactate")
    page.locator("figure summary").first.click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download as SVG").first.click()
    assert b"<svg" in saved.value.path().read_bytes()

    page.get_by_role("link", name="Methods", exact=True).click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="odds_ratios.csv").click()
    assert len(pd.read_csv(saved.value.path())) == len(results.tables["odds_ratios"])
    assert page.locator('a:not([href^="#/"], [href^="https:"])').count() == 0
    page.go_back()
    heading(page, "lactate")


def test_the_single_file_says_which_tables_did_not_fit(results, tmp_path, visit, monkeypatch):
    monkeypatch.setattr(single, "MAIL_BYTES", 0)
    monkeypatch.setattr(single, "LEAST_TABLE_BYTES", 1500)
    page = visit(alone(stored(results, tmp_path / "release"), tmp_path))
    page.get_by_role("link", name="Methods", exact=True).click()
    page.get_by_role("row").filter(has_text="risk_curves.csv").filter(has_text="Too large").wait_for()
    assert page.get_by_role("link", name="rows.csv").count() == 1


def test_the_single_files_first_page_reads_without_scripts(results, tmp_path, visit):
    page = visit(alone(stored(results, tmp_path / "release"), tmp_path), java_script_enabled=False)
    assert "lactate" in page.locator(".findings").inner_text()


def test_text_stays_text_when_pooled_exported_and_compared(tmp_path, visit):
    sites = [
        stored(
            analysed(patients(300 + 50 * i, i).rename(columns={"age": HOSTILE}), title=f"{HOSTILE} {i}"),
            tmp_path / str(i),
        )
        for i in range(2)
    ]
    page = visit(alone(stored(pool_releases(sites, "network"), tmp_path / "pooled"), tmp_path))
    page.locator(".findings a").filter(has_text=HOSTILE).click()
    heading(page, HOSTILE)
    assert min(draw_all(page)) > 0 and f"{HOSTILE} 1" in page.locator("details").text_content()
    assert command("diff", *sites, "--out", tmp_path / "changes.html") == 0
    page = visit(tmp_path / "changes.html")
    assert min(draw_all(page)) > 0 and HOSTILE in page.locator("#estimates").inner_text()


def test_every_page_of_an_older_release_says_so_though_none_of_its_files_change(results, tmp_path, visit):
    first = publish(results, tmp_path / "site", "v 9#é").parent
    archived = snapshot(first)
    publish(results, tmp_path / "site")
    assert visit(first / "index.html").locator(".superseded").count() == 0

    newest = publish(analysed(patients(600, 1)), tmp_path / "site", "v10")
    assert snapshot(first) == archived
    assert visit(newest).locator(".superseded").count() == 0
    for name in ("index.html", "features/age.html"):
        page = visit(first / name)
        page.locator(".superseded").get_by_role("link", name="release v10").click()
        page.wait_for_url(newest.as_uri() + "*")
    moved = shutil.copytree(first, tmp_path / "elsewhere" / first.name)
    assert visit(moved / "index.html").locator(".superseded").count() == 0


def test_the_site_works_under_a_sub_path(results, tmp_path, visit):
    publish(results, tmp_path / "team" / "our reports", "v 1#é")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}/team/our%20reports/"
        page = visit(base)
        page.get_by_role("link", name="v 1#é").click()
        page.wait_for_load_state()
        page.get_by_role("combobox").fill("lact")
        page.keyboard.press("Enter")
        heading(page, "lactate")
        assert min(draw_all(page)) > 0
        for link in page.evaluate("[...document.links].map((link) => link.href)"):
            assert link.startswith(base) and page.request.get(link).ok
        page.get_by_role("link", name="All studies and releases").click()
        page.get_by_role("link", name="Latest build").wait_for()
        server.shutdown()
