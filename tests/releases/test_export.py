import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from reportgen.releases.export import workbook
from reportgen.releases.store.publish import publish
from tests.releases.cohorts import analysed, command, forge, patients, snapshot, stored

FORMS = ["report.html", "report.zip", "report.xlsx", "report.docx"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    results = analysed(patients()[["lactate", "died"]], methods={"run": ["odds_ratios"]})
    return stored(results, tmp_path_factory.mktemp("tiny"))


def test_the_zip_unpacks_to_the_same_release_with_none_of_its_html(release, tmp_path):
    original = snapshot(release)
    forge(release, "index.html", b"<script>planted()</script>")
    assert command("export", release, "--out", tmp_path / "report.zip") == 0
    assert command("verify", tmp_path / "report.zip") == 0
    with zipfile.ZipFile(tmp_path / "report.zip") as packed:
        packed.extractall(tmp_path / "unpacked")
    assert snapshot(tmp_path / "unpacked/icu/v1") == original
    assert (tmp_path / "unpacked/index.html").exists()
    assert command("verify", tmp_path / "unpacked") == 0


def test_the_single_file_reuses_no_page_or_script(release, tmp_path):
    assert command("export", release, "--out", tmp_path / "a.html") == 0
    for path in ("index.html", "assets/report.js"):
        forge(release, path, b"planted()")
    assert command("export", release, "--out", tmp_path / "b.html") == 0
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


@pytest.mark.parametrize("name", FORMS)
def test_only_an_earlier_export_is_replaced(tiny, tmp_path, name):
    assert command("export", tiny, "--out", tmp_path / name) == 0
    first = snapshot(tmp_path)
    assert command("export", tiny, "--out", tmp_path / name) == 0
    assert snapshot(tmp_path) == first
    (tmp_path / name).write_bytes(b"my own data")
    assert command("export", tiny, "--out", tmp_path / name) == 2
    assert snapshot(tmp_path) == {name: b"my own data"}


@pytest.mark.parametrize("name", [*FORMS, "figures"])
def test_nothing_is_exported_into_a_release(tiny, name):
    before = snapshot(tiny)
    assert command("export", tiny, "--out", tiny / "shared" / name) == 2
    assert snapshot(tiny) == before


def test_an_unknown_format_is_not_taken_for_a_folder(tiny, tmp_path, capsys):
    assert command("export", tiny, "--out", tmp_path / "report.pptx") == 2
    assert ".xlsx" in capsys.readouterr().err and snapshot(tmp_path) == {}


def test_the_workbook_holds_every_row_and_no_formula(results, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 100)
    words = ["=1+1", "{=1+1}", "007", "<r><t>x</t></r>", "https://example.org", "年龄 & _x0041_"]
    tables = {
        **{name: results.tables[name] for name in ("outcomes", "columns")},
        "odds_ratios": results.tables["odds_ratios"],
        "words": pd.DataFrame({"level": words, "x": [np.inf, np.nan, 1, 2, 3, 4]}),
        "a_table_with_a_name_past_the_limit": pd.DataFrame({"n": range(150)}),
    }
    assert command("export", stored(replace(results, tables=tables), tmp_path / "r"), "--out", tmp_path / "t.xlsx") == 0
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert [(unescape(cell.value), cell.data_type) for cell in book["words"]["A"][1:]] == [
        (word, "s") for word in words
    ]
    assert [cell.value for cell in book["words"]["B"][1:4]] == ["inf", None, 1]
    assert pd.read_excel(tmp_path / "t.xlsx", "words", engine="calamine")["x"][2:].tolist() == [1, 2, 3, 4]
    sheets = pd.read_excel(tmp_path / "t.xlsx", sheet_name=None, engine="openpyxl")
    assert list(sheets["odds_ratios"]["estimate"]) == pytest.approx(list(tables["odds_ratios"]["estimate"]), rel=1e-14)
    assert [n for sheet in sheets["Contents"]["sheet"][-2:] for n in sheets[sheet]["n"]] == list(range(150))


def test_figures_come_as_svg_and_pdf_and_spare_the_users_files(tiny, tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    assert command("export", tiny, "--out", tmp_path) == command("export", tiny, "--out", tmp_path) == 0
    assert (tmp_path / "notes.txt").read_bytes() == b"mine"
    assert "overview.odds_ratios" in list(pd.read_csv(tmp_path / "captions.csv")["figure"])
    assert (tmp_path / "overview.odds_ratios.pdf").read_bytes().startswith(b"%PDF")
    figure = tmp_path / "overview.odds_ratios.svg"
    text = " ".join(ElementTree.parse(figure).getroot().itertext())
    assert "lactate" in text and "Odds ratio (log scale)" in text

    figure.write_bytes(b"<svg>retouched</svg>")
    before = snapshot(tmp_path)
    assert command("export", tiny, "--out", tmp_path) == 2
    assert snapshot(tmp_path) == before


def test_the_authors_text_and_images_are_archived(tmp_path):
    (tmp_path / "dot.png").write_bytes(b"\x89PNG")
    (tmp_path / "story.md").write_text("Once upon a ward ![a dot](dot.png)", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        release = publish(analysed(patients(), narrative=["story.md"]), tmp_path / "site", None).parent
    assert command("export", release, "--out", tmp_path / "report.html") == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Once upon a ward" in page and "data:image/png;base64,iVBORw==" in page


@pytest.mark.parametrize("out", ["notes/report.html", "notes/figures", "notes"])
def test_a_file_where_a_folder_is_needed_gets_a_message(tiny, tmp_path, out):
    (tmp_path / "notes").write_bytes(b"mine")
    assert command("export", tiny, "--out", tmp_path / out) == 2
    assert snapshot(tmp_path) == {"notes": b"mine"}


def test_a_release_is_not_taken_for_a_study(tiny, capsys):
    assert command("check", tiny) == 2
    assert "is a release" in capsys.readouterr().err
