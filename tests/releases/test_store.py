import csv
import errno
import os
import re
import shutil
import signal
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reportgen
from reportgen.errors import InputError
from reportgen.releases.store.contents import csv_bytes
from reportgen.releases.store.publish import check_target, publish
from reportgen.releases.store.swap import recover
from reportgen.releases.verify import verify_release
from tests.releases.cohorts import dated, snapshot

pytestmark = pytest.mark.usefixtures("plain_pages")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, signals and file modes")


def named(results, name):
    return replace(results, about=results.about.model_copy(update={"name": name}))


def test_a_named_release_also_refreshes_latest_and_is_never_changed(results, tmp_path):
    assert publish(results, tmp_path, "v1") == tmp_path / "icu/v1/index.html"
    archived = snapshot(tmp_path / "icu/v1")
    assert [reportgen.load(tmp_path / "icu" / name).about.release for name in ("latest", "v1")] == ["latest", "v1"]
    publish(dated(results, "2031-01-01"), tmp_path, None)
    assert snapshot(tmp_path / "icu/v1") == archived
    assert reportgen.load(tmp_path / "icu/latest").about.date == "2031-01-01"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["icu", "index.html"]
    assert b"icu/v1/index.html" in (tmp_path / "index.html").read_bytes()


@pytest.mark.parametrize(
    "name", ["v1", "V1", "latest", "LATEST", "", "..", "../x", "a/b", "a\\b", "aux", "Com1.txt", ".v", "v.", "x" * 300]
)
def test_a_taken_or_unsafe_release_name_is_refused(results, tmp_path, name):
    publish(results, tmp_path, "v1")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="--release"):
        publish(results, tmp_path, name)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["ICU", "index.html", "../up", "nul"])
def test_a_study_name_that_clashes_or_escapes_is_refused(release, name):
    with pytest.raises(InputError, match="tudy"):
        check_target(release.parent.parent, name, None)


@pytest.mark.parametrize(
    "path", ["index.html", "icu", "icu/latest/notes.txt", "icu/latest/manifest.json", "icu/v1/x", "icu/releases.js"]
)
def test_what_we_did_not_write_is_never_replaced(results, tmp_path, path):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_bytes(b'{"name": "my web app"}')
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=r"--out|--release"):
        publish(results, tmp_path, "v1")
    assert snapshot(tmp_path) == before


def test_the_catalogue_puts_v10_after_v9_and_marks_what_is_superseded(results, tmp_path):
    for name in ("v10", "v2", "v9"):
        publish(results, tmp_path, name)
    links = re.findall(r">([^<>]+)</a> <small>[\d-]+(.*?)<", (tmp_path / "index.html").read_text(encoding="utf-8"))
    assert links == [("Latest build", ""), ("v10", ""), ("v9", ", superseded"), ("v2", ", superseded")]


def test_checking_a_target_creates_nothing(tmp_path):
    check_target(tmp_path / "new/site", "icu", "v1")
    assert snapshot(tmp_path) == {}


def test_a_read_only_site_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # modes do not bind the superuser
    with pytest.raises(InputError, match="read-only"):
        check_target(tmp_path / "site", "icu", None)


def test_the_users_files_in_latest_outlive_a_build_and_our_stale_ones_do_not(results, tmp_path):
    latest = publish(replace(results, files={"old.md": b"old"}), tmp_path, None).parent
    (latest / "features/notes.txt").write_bytes(b"mine")
    (latest / "empty").mkdir()
    publish(results, tmp_path, "v1")
    assert (latest / "features/notes.txt").read_bytes() == b"mine"
    assert (latest / "empty").is_dir()
    assert not (latest / "content").exists()
    assert not (tmp_path / "icu/v1/features/notes.txt").exists()


def test_a_users_file_whose_name_we_need_stops_the_build(results, tmp_path):
    latest = publish(results, tmp_path, None).parent
    (latest / "content").write_bytes(b"mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="in the way"):
        publish(replace(results, files={"a.md": b"a"}), tmp_path, None)
    assert snapshot(tmp_path) == before


def failing_at(step, fail, patch):
    """Calls `fail` in place of the step-th change to the disk."""
    calls = count()

    def watched(original):
        return lambda *args, **kwargs: fail() if next(calls) == step else original(*args, **kwargs)

    for owner, name in [(os, "rename"), (os, "replace"), (os, "rmdir"), (Path, "write_bytes"), (shutil, "copy2")]:
        patch.setattr(owner, name, watched(getattr(owner, name)))


@pytest.fixture
def small(results):
    return replace(results, tables={name: results.tables[name] for name in ("outcomes", "columns")})


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_moment_loses_nothing(small, tmp_path):
    gaps = 0
    for step in count():
        site = tmp_path / str(step)
        latest = publish(dated(small, "old"), site, None).parent
        (latest / "notes.txt").write_bytes(b"mine")
        if (child := os.fork()) == 0:
            try:
                failing_at(step, lambda: os.kill(os.getpid(), signal.SIGKILL), pytest.MonkeyPatch())
                publish(dated(small, "new"), site, "v1")
            finally:
                os._exit(0)
        killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        gaps += not latest.exists()
        date = reportgen.load(latest).about.date  # any command puts the old folder back
        assert (latest / "index.html").read_text(encoding="utf-8") == f"latest {date}"
        assert (latest / "notes.txt").read_bytes() == b"mine"
        assert not (site / "icu/v1").exists() or verify_release(site / "icu/v1").passed
        publish(small, site, "v2")
        assert sorted(path.name for path in site.iterdir()) == ["icu", "index.html"]
        if not killed:
            break
    assert gaps == 1


@pytest.mark.parametrize(
    ("error", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)],
)
def test_ctrl_c_or_a_full_disk_leaves_the_site_as_it_was(small, tmp_path, error, seen):
    def fail():
        raise error

    publish(dated(small, "old"), tmp_path, None)
    before = snapshot(tmp_path)
    for step in range(7):  # two pages, run.json, the manifest, the catalogue, and both renames
        with pytest.MonkeyPatch.context() as patch, pytest.raises(seen):
            failing_at(step, fail, patch)
            publish(dated(small, "new"), tmp_path, None)
        assert snapshot(tmp_path) == before


def test_a_first_build_that_fails_leaves_no_folder(small, tmp_path, monkeypatch):
    def fail():
        raise OSError(errno.ENOSPC, "full")

    failing_at(0, fail, monkeypatch)
    with pytest.raises(InputError, match="Free some space"):
        publish(small, tmp_path / "new/site", None)
    recover(tmp_path / "new/site")
    assert snapshot(tmp_path) == {}


def test_builds_at_once_take_turns(small, tmp_path, monkeypatch):
    inside = []

    def render(results, jobs):
        inside.append(results)
        time.sleep(0.02)
        assert inside.pop() is results and not inside
        yield "index.html", b""

    def build(i):
        try:
            return publish(named(small, f"study{i % 3}"), tmp_path, "v1")
        except InputError as error:
            assert "already exists" in str(error)

    monkeypatch.setattr("reportgen.site.pages.render", render)
    with ThreadPoolExecutor(6) as threads:
        pages = list(filter(None, threads.map(build, range(9))))
    assert len(pages) == 3
    for page in pages:
        assert verify_release(page.parent).passed
        assert page.relative_to(tmp_path).as_posix().encode() in (tmp_path / "index.html").read_bytes()
    assert not list(tmp_path.glob(".*"))


@posix
def test_a_web_server_can_read_every_file(small, tmp_path):
    earlier = os.umask(0o022)
    try:
        publish(small, tmp_path / "site", "v1")
    finally:
        os.umask(earlier)
    for path in tmp_path.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o755 if path.is_dir() else 0o644)


@given(st.lists(st.text("=+-@\t\r\n ,\"'1aé中", min_size=1, max_size=5), min_size=1, max_size=6))
def test_csv_keeps_text_and_runs_none_of_it(words):
    content = csv_bytes(pd.DataFrame({"=name": words, "x": -1.5}))
    assert content.startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(content.decode("utf-8-sig").splitlines(keepends=True))
    assert header == ["'=name", "x"]
    for word, (cell, number) in zip(words, rows, strict=True):
        assert cell in (word, "'" + word) and number == "-1.5"
        assert not cell.lstrip().startswith(("=", "+", "-", "@")) or float(cell) < 0
