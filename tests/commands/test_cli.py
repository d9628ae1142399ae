import os
import subprocess
import sys

import pytest

import reportgen
from tests.studies_on_disk import WITHOUT_MODELS, cohort, command, contents, write_study


@pytest.fixture
def built(tmp_path):
    study = write_study(tmp_path / "trial", cohort(), methods=WITHOUT_MODELS)
    assert command("build", study, "--out", tmp_path / "site") == 0
    return study, tmp_path / "site"


def test_a_build_ends_by_saying_what_to_open(tmp_path, capsys):
    study = write_study(tmp_path / "trial", cohort(), methods=WITHOUT_MODELS)
    assert command("build", study, "--out", tmp_path / "site") == 0
    page = tmp_path / "site" / "trial" / "latest" / "index.html"
    assert capsys.readouterr().out.splitlines()[-1].endswith(f"Open {page}")
    assert page.is_file()


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda folder: write_study(folder, cohort(), titel="x"), '"title"'),
        (lambda folder: write_study(folder, cohort(), outcome="dead"), '"died"'),
        (lambda folder: write_study(folder, cohort().assign(died=lambda t: t.died + 1)), "event"),
        (lambda folder: write_study(folder, cohort().assign(died=0)), "died"),
        (lambda folder: write_study(folder, cohort().assign(died=[1] * 3 + [0] * 597)), "min_cell"),
        (lambda folder: (folder / "table.csv").write_bytes(b"\xff\xfe\x00\x01" * 50), "table.csv"),
        (lambda folder: (folder / "table.csv").unlink(), "table.csv"),
        (lambda folder: write_study(folder, cohort(), narrative=["absent.md"]), "absent.md"),
        (lambda folder: write_study(folder, cohort(), methods={"odds_ratios": {"adjust": ["aeg"]}}), '"age"'),
        (
            lambda folder: write_study(folder, cohort(), models=[{"kind": "knn", "params": {"n_neighbours": 3}}]),
            "n_neighbors",
        ),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_site_as_it_was(built, capsys, spoil, expected):
    study, site = built
    before = contents(site, skip=())
    spoil(study)
    for arguments in (["build", study, "--out", site], ["check", study]):
        capsys.readouterr()
        assert command(*arguments) == 2
        (message,) = capsys.readouterr().err.splitlines()
        assert expected in message
    assert contents(site, skip=()) == before


def test_one_bad_study_among_several_writes_none_of_them(tmp_path):
    good = write_study(tmp_path / "good", cohort(), methods=WITHOUT_MODELS)
    bad = write_study(tmp_path / "bad", cohort(), outcome="dead")
    assert command("build", good, bad, "--out", tmp_path / "site") == 2
    assert not (tmp_path / "site").exists()


def test_with_no_study_named_those_under_studies_are_built(tmp_path, monkeypatch):
    for name in ("first", "second"):
        write_study(tmp_path / "studies" / name, cohort(), methods=WITHOUT_MODELS)
    monkeypatch.chdir(tmp_path)
    assert command("build") == 0
    assert [reportgen.load(f"site/{name}/latest").about.name for name in ("first", "second")] == ["first", "second"]


def imported_by(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "reportgen", *arguments], capture_output=True, text=True
    )
    return done.returncode, {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_help_and_study_file_errors_load_no_numeric_library(tmp_path):
    (tmp_path / "study.toml").write_text('[data]\npath = "t.csv"\n[[outcomes]]\ncolumn = "y"\n[methods.shapp]\n')
    for arguments, expected in ((["--help"], 0), (["build", str(tmp_path)], 2)):
        status, modules = imported_by(*arguments)
        assert status == expected
        assert "typer" in modules
        assert not modules & {"numpy", "pandas", "scipy", "sklearn", "altair"}


def test_a_rebuild_loads_no_modelling_or_chart_library(tmp_path):
    arguments = ["build", str(write_study(tmp_path / "trial", cohort(300))), "--out", str(tmp_path / "site")]
    assert command(*arguments) == 0
    status, modules = imported_by(*arguments)
    assert status == 0
    assert not modules & {"sklearn", "numba", "statsmodels"}


@pytest.mark.parametrize("table", ["t.csv", "t.parquet", "t.dta"])
def test_a_folder_with_accents_is_read_in_any_locale(tmp_path, table):
    folder, rows = tmp_path / "Étude à moi", cohort()[["age", "died"]]
    folder.mkdir()
    {"t.csv": rows.to_csv, "t.parquet": rows.to_parquet, "t.dta": rows.to_stata}[table](folder / table)
    (folder / "s.toml").write_text(f'[data]\npath = "{table}"\n[[outcomes]]\ncolumn = "died"\n', encoding="utf-8")
    code = "from reportgen import data, study; import reportgen.study.file\n"
    code += "print(len(data.read_dataset(study.file.load_study('s.toml'))))"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=ascii_only, capture_output=True)
    assert done.stdout.strip() == str(len(rows)).encode(), done.stderr


def test_a_folder_that_cannot_be_entered_gets_a_message(monkeypatch, capsys):
    def refuse(given):
        raise PermissionError(13, "Permission denied", str(given))

    monkeypatch.setattr("reportgen.study.file.study_path", refuse)
    assert command("check", "locked/study.toml") == 2
    assert "no permission to open locked" in capsys.readouterr().err
