import io
import json
import shutil
import zipfile

import pandas as pd
import pytest

import reportgen
from reportgen.errors import InputError
from reportgen.releases.store import archive
from tests.releases.cohorts import command, edit_manifest, forge, patients, snapshot, stored, study_in

TABLE = "results/odds_ratios.parquet"


@pytest.fixture
def bare(results, tmp_path):
    return stored(results, tmp_path / "bare")


def edit_table(release, name, edit):
    path = f"results/{name}.parquet"
    forge(release, path, edit(pd.read_parquet(release / path)).to_parquet())


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder.parent, folder.name)


@pytest.mark.parametrize("form", [str, zipped])
def test_results_come_back_exactly(results, bare, form):
    loaded = reportgen.load(form(bare))
    assert (loaded.about, loaded.timings) == (results.about, results.timings)
    assert list(loaded.tables) == list(results.tables)
    for name, table in results.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_manifest(folder, format=99), "format 99.*Upgrade"),
        (lambda folder: edit_manifest(folder, tables=[]), "damaged.*does not list the table 'outcomes'"),
        (lambda folder: edit_manifest(folder, tables=[], files={}), "damaged.*does not list"),
        (lambda folder: edit_manifest(folder, tables=["outcomes", "columns"]), "damaged.*does not list"),
        (lambda folder: edit_table(folder, "outcomes", lambda table: table[:0]), "damaged.*outcomes"),
        (lambda folder: edit_table(folder, "outcomes", lambda table: table.assign(kind="odd")), "'odd'.*Upgrade"),
        (lambda folder: edit_table(folder, "columns", lambda table: table.drop(columns="role")), "damaged.*columns"),
        (lambda folder: edit_table(folder, "summary", lambda table: table.drop(columns="outcome")), "no column"),
        (lambda folder: edit_table(folder, "summary", lambda table: table.assign(outcome="x")), "damaged.*'x'"),
        (lambda folder: edit_table(folder, "summary", lambda table: table.assign(sd="wide")), "wrong type"),
        (lambda folder: edit_manifest(folder, format="1"), "no format version"),
        (lambda folder: edit_manifest(folder, name="../up"), "cannot name a folder"),
        (lambda folder: edit_manifest(folder, tables=["../x"]), "damaged"),
        (lambda folder: edit_manifest(folder, study={"authors": 3}), "damaged"),
        (lambda folder: edit_manifest(folder, files={"content/../../x": "0" * 64}), "would leave"),
        (lambda folder: edit_manifest(folder, files={"C:/x": "0" * 64}), "would leave"),
        (lambda folder: (folder / "manifest.json").write_bytes(b"[" * 100_000), "not valid JSON"),
        (lambda folder: (folder / "manifest.json").unlink(), "not a release"),
        (lambda folder: (folder / TABLE).unlink(), "odds_ratios.parquet is missing"),
        (lambda folder: (folder / TABLE).write_bytes(b"x"), "does not match"),
        (lambda folder: forge(folder, TABLE, b"not parquet"), "not a table"),
        (lambda folder: forge(folder, TABLE, pd.DataFrame({"n": ["many"]}).to_parquet()), "wrong type"),
    ],
)
def test_a_damaged_or_newer_release_is_refused(bare, damage, message):
    damage(bare)
    with pytest.raises(InputError, match=message):
        reportgen.load(bare)


@pytest.mark.parametrize("path", [TABLE, "results"])
def test_a_link_in_a_release_is_not_followed(bare, tmp_path, path):
    (bare / path).rename(tmp_path / "elsewhere")
    (bare / path).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="link"):
        reportgen.load(bare)


@pytest.mark.parametrize(("name", "mode"), [("../x", 0), ("/x", 0), ("bare/..\\..\\x", 0), ("bare/x", 0o120777)])
def test_a_zip_entry_that_would_leave_its_folder_is_refused(bare, name, mode):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = mode << 16
    with zipfile.ZipFile(path := zipped(bare), "a") as file:
        file.writestr(entry, "x")
    with pytest.raises(InputError, match="the entry"):
        reportgen.load(path)


@pytest.mark.parametrize("limit", ["MOST_ZIP_BYTES", "MOST_JSON_BYTES", "MOST_CELLS"])
def test_a_release_past_a_limit_is_refused(bare, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 10)
    with pytest.raises(InputError, match="damaged"):
        reportgen.load(zipped(bare))


def test_a_cut_off_zip_is_refused(bare):
    with open(path := zipped(bare), "r+b") as file:  # noqa: PTH123
        file.truncate(file.seek(0, io.SEEK_END) // 2)
    with pytest.raises(InputError, match="damaged"):
        reportgen.load(path)


def test_timings_are_optional(bare):
    (bare / "run.json").write_bytes(b'{"timings": [{"step": 1}]}')
    assert reportgen.load(bare).timings == []


def test_verify_names_changed_missing_and_extra_files(release, capsys):
    (release / "run.json").write_bytes(b"{}")
    (release / ".DS_Store").write_bytes(b"")
    assert command("verify", release) == command("verify", zipped(release)) == 0
    (release / "index.html").write_bytes(b"edited")
    (release / TABLE).unlink()
    (release / "assets/extra\x1b.js").write_bytes(b"")
    assert command("verify", release) == 1
    said = capsys.readouterr().out
    for line in ("changed: index.html", f"missing: {TABLE}", r"not in the manifest: assets/extra\x1b.js"):
        assert line in said


def test_verify_with_the_study_says_what_differs(tmp_path, capsys):
    rows, release = patients(), tmp_path / "site/icu/latest"
    study = study_in(tmp_path / "icu", rows)
    assert command("build", study, "--out", tmp_path / "site") == 0
    edit_manifest(release, versions=reportgen.load(release).about.versions | {"numpy": "0.1"})
    assert command("verify", release, "--study", study) == 0
    assert 'numpy: "0.1" -> ' in capsys.readouterr().out

    rows.loc[0, "lactate"] += 0.5
    study_in(study, rows)
    before = snapshot(tmp_path)
    assert command("verify", release, "--study", study) == 1
    said = capsys.readouterr().out
    assert "The data differ" in said and "odds_ratios: " in said and "estimate of died, lactate" in said
    assert snapshot(tmp_path) == before


def test_one_and_two_jobs_in_different_folders_give_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    sites = []
    for jobs in (1, 2):
        study = study_in(tmp_path / f"place{jobs}/icu", patients(200))
        settings = (study / "study.toml").read_text(encoding="utf-8").partition("[methods]")[0]
        (study / "study.toml").write_text(settings + "[validation]\nfolds = 2\n", encoding="utf-8")
        site = study.parent / "site"
        assert command("build", study, "--out", site, "--jobs", jobs, "--no-cache", "--release", "v1") == 0
        sites.append({path: content for path, content in snapshot(site).items() if not path.endswith("run.json")})
    assert "permutation" in json.loads(sites[0]["icu/v1/manifest.json"])["tables"]
    assert [path for path in sites[0] | sites[1] if sites[0].get(path) != sites[1].get(path)] == []
