"""Workbooks as their authors see them, rows that are not data, and dates stored as numbers. All data are synthetic."""

import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SEEDS = st.integers(0, 10_000)


def cohort(seed, n=40):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"age": rng.integers(20, 90, n), "bmi": rng.normal(27, 4, n).round(1), "y": rng.permutation(n) % 3 // 2}
    )


def workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.astype(object).to_numpy().tolist()]:
        book.active.append(row)
    return book


def said(dataset):
    return " ".join(notice.text for notice in dataset.reading.notices)


@settings(max_examples=10)
@given(st.lists(st.integers(2, 15), min_size=3, max_size=5), SEEDS)
def test_a_merged_cell_fills_its_rows(read, decoded, tmp_path, sizes, seed):
    arms = np.repeat(list("ABCDE")[: len(sizes)], sizes).tolist()
    book = workbook(cohort(seed, len(arms)).assign(arm=arms))
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        book.active.merge_cells(f"D{end - size + 2}:D{end + 1}")
    book.save(tmp_path / "t.xlsx")
    assert decoded(read(None, "t.xlsx"))["arm"] == arms


def test_an_open_document_sheet_has_merged_cells_and_hidden_rows_too(read, decoded, tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    rows = ['<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>']
    rows.append(f"<table:table-row>{''.join(map(cell, ['x', 'z', 'arm', 'y']))}</table:table-row>")
    for i in range(8):
        arm = "<table:covered-table-cell/>" if i % 4 else cell("AB"[i // 4], 'table:number-rows-spanned="4"')
        cells = cell(i / 4, 'table:number-columns-repeated="2"') + arm + cell(i % 2)
        rows.append(
            f'<table:table-row table:visibility="{"collapse" if i > 5 else "visible"}">{cells}</table:table-row>'
        )
    with ZipFile(Path(__file__).parent / "files" / "frame.ods") as plain, ZipFile(tmp_path / "t.ods", "w") as merged:
        for name in plain.namelist():
            text = plain.read(name).decode()
            merged.writestr(name, re.sub("<table:table-row.*</table:table-row>", "".join(rows), text, flags=re.S))
    dataset = read(None, "t.ods")
    assert decoded(dataset)["arm"] == [*"AAAABBBB"] and "2 hidden rows" in said(dataset)


def test_a_header_of_two_rows_gives_one_name_to_each_column(read, decoded, tmp_path):
    book = openpyxl.Workbook()
    rows = [["y", "Before", None, "After", None], [None, "pulse", "sbp", "pulse", "dbp"]]
    for row in rows + [[i % 2, i / 2, i / 4, i / 8, i / 16] for i in range(8)]:
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    columns = decoded(read(None, "t.xlsx"))
    assert list(columns) == ["y", "Before pulse", "sbp", "After pulse", "dbp"] and len(columns["y"]) == 8


@settings(max_examples=10)
@given(st.sampled_from(["hidden", "veryHidden"]), st.sets(st.integers(2, 41), min_size=2), st.integers(2, 6))
def test_the_visible_sheet_is_read_and_what_it_hides_is_counted(read, tmp_path, state, hidden, errors):
    book = workbook(cohort(0))
    shown, old = book.active, book.copy_worksheet(book.active)
    shown.title, old.sheet_state = "R&D <final>", state
    old.delete_rows(2, 10)
    book.move_sheet(old, -1)
    book.active = 1
    for row in hidden:
        shown.row_dimensions[row].hidden = True
    for row in range(errors):
        shown.cell(row + 2, 2, "#DIV/0!")
    book.save(tmp_path / "t.xlsx")
    dataset = read(None, "t.xlsx")
    assert len(dataset) == 40 and np.isnan(dataset.column(1)).sum() == errors
    assert f"{len(hidden)} hidden rows" in said(dataset) and f"{errors} cells with errors" in said(dataset)
    assert len(read(None, "t.xlsx", data={"sheet": 1})) == 30


@given(SEEDS, st.sampled_from(["mean", "sum", "std"]), st.sampled_from([2, 3, 15]), st.booleans())
def test_an_unlabelled_summary_row_is_named_and_data_are_not(read, refusal, seed, statistic, decimals, noted):
    frame = cohort(seed)
    content = frame.to_csv(index=False)
    summary = ",".join(map(str, frame.agg(statistic).round(decimals))) + "\n"
    assert "line 43" in refusal(content + ",,\n" + summary + "Source: the ward's audit,,\n" * noted)
    assert len(read(content)) == 40


def test_a_centre_point_is_not_an_average(read):
    runs = [(a, b, 3 * a + b) for a in (0, 1) for b in (0.1, 0.2)] * 2 + [(0.5, 0.15, 1.65)]
    assert len(read(pd.DataFrame(runs, columns=["a", "b", "y"]).to_csv(index=False), data={"design": "factorial"})) == 9


@pytest.mark.parametrize(
    "notes", [[["* weighed at home"]], [[], ["Notes"], [None, "BMI in kg/m2"]], [[], ["Exported by:", "the ward"]]]
)
def test_notes_under_a_table_are_not_rows(read, decoded, tmp_path, notes):
    book = workbook(frame := cohort(1))
    for row in notes:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    dataset = read(None, "t.xlsx")
    assert decoded(dataset) == decoded(read(frame)) and "notes under the table" in said(dataset)


DATE_FORMATS = {
    "dta": [
        "%td",
        "%tdDD/NN/CCYY",
        "%-tdMon_dd",
        "%d",
        "%dD_m_Y",
        "%tc",
        "%tCHH:MM",
        "%tw",
        "%tm",
        "%tq",
        "%th",
        "%ty",
    ],
    "sav": ["DATE11", "ADATE10", "EDATE8", "JDATE7", "SDATE10", "QYR8", "MOYR8", "WKYR10", "DATETIME20", "TIME8"],
    "xpt": ["DATE7", "DDMMYYS10", "MMDDYY8", "YYMMDDN8", "MONYY7", "YYQ6", "WORDDATE18", "E8601DA10", "DATETIME19"],
}
NUMBER_FORMATS = {"dta": "%9.2f", "sav": "DOLLAR8", "xpt": "DOLLAR8"}


@settings(max_examples=3)
@given(SEEDS)
@pytest.mark.parametrize("suffix", DATE_FORMATS)
def test_every_date_format_makes_a_date(read, tmp_path, suffix, seed):
    formats = {f"c{j}": each for j, each in enumerate([*DATE_FORMATS[suffix], NUMBER_FORMATS[suffix]])}
    numbers = np.random.default_rng(seed).integers(1950, 2020, 40).astype(float)
    write = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}[suffix]
    write(cohort(seed).assign(**dict.fromkeys(formats, numbers)), tmp_path / f"t.{suffix}", variable_format=formats)
    read_as = {column.name: column.read_as for column in read(None, f"t.{suffix}").reading.columns}
    assert [read_as[name] for name in formats] == ["date"] * len(DATE_FORMATS[suffix]) + ["number"]


@given(SEEDS, st.sampled_from(",;\t"), st.sampled_from(["", "Ward audit\n"]))
def test_lines_that_are_each_one_quoted_cell_are_named(read, refusal, seed, separator, title):
    original = title + cohort(seed).to_csv(index=False, sep=separator)
    assert "each line is one quoted cell" in refusal("".join(f'"{line}"\n' for line in original.splitlines()))
    assert len(read(original)) == 40


def test_behaviorspace_s_spreadsheet_layout_is_sent_to_its_table_output(read, refusal):
    top = '"BehaviorSpace results (NetLogo 6.4.0)","{} version 2.0"\n"model.nlogo"\n"experiment"\n'
    by_column = '"[run number]","1","2","3"\n"rate","1","2","3"\n"[steps]","9","9","9"\n\n"[final]","y","y","y"\n'
    assert '"Table output"' in refusal(top.format("Spreadsheet") + by_column + ',"4","5","7"\n')
    by_row = '"[run number]","rate","[step]","y"\n"1","1","9","4"\n"2","2","9","5"\n"3","3","9","7"\n'
    assert len(read(top.format("Table") + by_row, data={"design": "factorial"})) == 3


@pytest.mark.parametrize("label", ["Subtotal", "{} Total", "Summe {}"])
def test_subtotals_between_groups_are_refused(read, refusal, label):
    lines = ["ward,cost,y"]
    for ward in "ABC":
        lines += [*(f"{ward},{10 + i * i},{i % 2}" for i in range(12)), f"{label.format(ward)},626,6"]
    assert "line 14 is a subtotal" in refusal("\n".join(lines[:-1]))
    assert len(read("\n".join(line for line in lines if "626" not in line).replace("B,", "Total hip,"))) == 36
