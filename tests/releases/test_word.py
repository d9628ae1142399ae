"""The Word file, and the same tables in the workbook."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pytest

from reportgen.methods import REGISTRY, method
from reportgen.releases.export import word
from reportgen.releases.export.manuscript import NEXT_CITATION, Cited, Exhibit, Reference, Title, manuscript
from reportgen.releases.pool.study import pool_releases
from reportgen.results.report import Report
from reportgen.site.blocks import Table
from reportgen.site.findings.overview import findings
from tests.releases.cohorts import analysed, command, patients, stored

HOSTILE = '=1+1 </w:t><w:fldSimple w:instr="INCLUDETEXT"/> & "年龄"'


def exported(release, path):
    assert command("export", release, "--out", path) == 0
    return path


def cells(table):
    return [[cell.text.replace("\xa0", " ") for cell in row.cells] for row in table.rows]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    results = analysed(patients().rename(columns={"age": HOSTILE}), title=f"{HOSTILE}\x01", authors=[HOSTILE])
    story = "# Why\n\nA **bold** claim.\n\n- one\n- two\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    results = replace(results, files={"narrative/1.md": story.encode()})
    folder = tmp_path_factory.mktemp("word")
    release = stored(results, folder / "release")
    return results, release, exported(release, folder / "paper.docx")


def test_the_paper_has_the_methods_with_references_and_the_findings(study):
    results, _, path = study
    paragraphs, report = docx.Document(path).paragraphs, Report(results)
    texts = [paragraph.text for paragraph in paragraphs]
    headings = [each.text for each in paragraphs if each.style.name == "Heading 1"]
    assert headings == ["Methods", "Results", "References", "Supplement"]
    for record in results.about.methods:
        paragraph = next(each for each in paragraphs if each.text.startswith(record.paragraph))
        assert paragraph.runs[-1].font.superscript
        cited = [next(text for text in texts if text.startswith(f"{n}.\t")) for n in paragraph.runs[-1].text.split(",")]
        assert all(text.partition("\t")[2] in record.citation for text in cited)
    for finding in findings(report, report.outcomes["died"]):
        assert finding.text in texts
    assert [run.text for each in paragraphs for run in each.runs if run.bold and "bold" in run.text] == ["bold"]


def test_tables_are_real_and_figures_are_at_print_resolution(study):
    results, _, path = study
    document = docx.Document(path)
    baseline = {row[0]: row[1:] for row in cells(document.tables[0])}
    women = results.table("summary").query("feature == 'sex' and level == 'F'").iloc[0]
    assert baseline.get("sex: F", baseline.get("sex: M"))[0].split()[0] in (f"{women['n']}", f"{400 - women['n']}")
    assert "w:tblHeader" in document.tables[0]._tbl.xml and "insideV" not in document.tables[0]._tbl.xml
    captions = [each.text for each in document.paragraphs if re.match(r"Figure S?\d+\. \S", each.text)]
    assert len(captions) == len(document.inline_shapes) > 1
    for shape in document.inline_shapes:
        image = document.part.related_parts[shape._inline.graphic.graphicData.pic.blipFill.blip.embed].image
        assert image.px_width / shape.width.inches >= 300 and shape.width.cm <= 17


def test_users_text_stays_text(study):
    document = docx.Document(study[2])
    assert document.paragraphs[0].text.startswith(HOSTILE)
    assert HOSTILE in [row[0] for row in cells(document.tables[0])]
    assert b"<w:fldSimple" not in zipfile.ZipFile(study[2]).read("word/document.xml")


def test_the_workbook_opens_with_the_papers_tables(study, tmp_path):
    results, release, path = study
    book = openpyxl.load_workbook(exported(release, tmp_path / "tables.xlsx"))
    assert book.sheetnames[:2] == ["Contents", "Table 1"]
    assert book.sheetnames[-len(results.tables) :] == list(results.tables)
    paper = cells(docx.Document(path).tables[0])
    sheet = [[(value or "").replace("\xa0", " ") for value in row] for row in book["Table 1"].values]
    assert sheet[1 : len(paper) + 1] == paper
    assert not any(cell.data_type == "f" for each in book for row in each.rows for cell in row)


@pytest.fixture(scope="module")
def question(tmp_path_factory):
    rows = patients(1200).assign(w=np.random.default_rng(0).uniform(1, 3, 1200))
    asked = {"exposure": "sex", "subgroups": ["unit"], "regressions": [{"terms": ["sex", "age"]}], "weights": "w"}
    methods = {"run": ["summary", "odds_ratios", "performance"]}
    return Report(analysed(rows, methods=methods, **asked))


def test_a_questions_paper_holds_its_answer_and_leaves_the_exploration_to_the_supplement(question):
    parts = manuscript(question)
    end = next(i for i, part in enumerate(parts) if isinstance(part, Title) and part.text == "Supplement")
    main, extra = ({part.text for part in side if isinstance(part, Title)} for side in (parts[:end], parts[end:]))
    assert {"Weights", "Regression", "The answer"} <= main
    assert {"Odds ratios", "Model performance", "Performance"} <= extra - main
    exhibits = {part.name: part for part in parts if isinstance(part, Exhibit)}
    assert exhibits["Table 1"].caption.startswith("Characteristics") and "subgroups" in exhibits["Table S1"].caption
    cited = [number for part in parts[:end] if isinstance(part, Cited) for number in part.references]
    assert list(dict.fromkeys(cited)) == [part.number for part in parts[:end] if isinstance(part, Reference)]


def test_each_table_and_figure_says_that_it_is_weighted(question):
    blocks = [part.block for part in manuscript(question) if isinstance(part, Exhibit)]
    assert len(blocks) > 8
    assert all("weighted" in (block.note if isinstance(block, Table) else block.guide) for block in blocks)


def test_every_methods_references_are_in_one_style():
    for name in REGISTRY:
        for reference in NEXT_CITATION.split(method(name).citation):
            assert len(re.findall(r"\(\d{4}\)\. ", reference)) == 1, reference


def test_a_wide_table_is_transposed_or_shares_a_landscape_sheet_with_its_heading(study, monkeypatch):
    cell, columns = "0.648 (0.572 to 0.718)", [f"Measure {j}" for j in range(10)]
    short, long = (Table(columns, [[f"Model {i}", *[cell] * 9] for i in range(rows)]) for rows in (2, 12))
    parts = [Exhibit(short, "Table 1", "Short.", False), Title("Long", 2)]
    parts += [Exhibit(long, f"Table {number}", "Long.", False) for number in (2, 3)]
    monkeypatch.setattr(word, "manuscript", lambda report: parts)
    word.write_paper(study[0], file := io.BytesIO())
    document = docx.Document(file)
    assert cells(document.tables[0])[:2] == [["", "Model 0", "Model 1"], ["Measure 1", cell, cell]]
    upright, landscape = document.sections
    assert upright.page_width < landscape.page_width and next(landscape.iter_inner_content()).text == "Long"


def test_a_pooled_study_and_a_release_of_format_1_have_papers_too(tmp_path):
    sites = [stored(analysed(patients(300 + 50 * i, i), f"site{i}"), tmp_path / str(i)) for i in range(2)]
    pooled = docx.Document(exported(stored(pool_releases(sites, "network"), tmp_path / "both"), tmp_path / "a.docx"))
    assert [row[:2] for row in cells(pooled.tables[0])[1:]] == [["site0", "300"], ["site1", "350"]]
    assert any(each.text.startswith("2.\tHartung J") for each in pooled.paragraphs)
    old = docx.Document(exported(Path(__file__).with_name("format1"), tmp_path / "b.docx"))
    assert any(row[0] == "AUC" and " to " in row[1] for table in old.tables for row in cells(table))
