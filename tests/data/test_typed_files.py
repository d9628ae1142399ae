import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

FRAME = pd.DataFrame({"dose": [0.1, 2.5, np.nan, 4.0], "unit": ["b", "a", "c", "a"], "y": [0, 1, 1, 0]})
TRUTH = {"y": [0, 1, 1, 0], "dose": [0.1, 2.5, None, 4], "unit": ["b", "a", "c", "a"]}
WRITERS = {
    "t.parquet": lambda path: FRAME.astype({"dose": "float32"}).set_axis([5, 3, 9, 1]).to_parquet(path),
    "t.XLSX": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
    "t.dta": lambda path: FRAME.astype({"dose": "float32"}).to_stata(path, write_index=False),
    "t.sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "t.xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_values_and_a_damaged_file_a_message(read, refusal, decoded, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert decoded(read(None, name)) == TRUTH
    assert f"{name} cannot be read" in refusal(b"not what its name says" * 20, name)


@pytest.mark.parametrize(("name", "write"), [("t.sav", pyreadstat.write_sav), ("t.dta", pyreadstat.write_dta)])
def test_labels_name_columns_and_levels(read, decoded, tmp_path, name, write):
    frame = pd.DataFrame({"race": [3, 1, 2, 1], "age": [40, 999, 50, 60], "y": [1, 2, 2, 1]})
    labels = {"race": {1: "white", 2: "black", 3: "other"}, "age": {999: "refused"}, "y": {1: "Yes", 2: "No"}}
    write(frame, tmp_path / name, column_labels={"race": "Ethnic group"}, variable_value_labels=labels)
    dataset = read(None, name, features={"race": {"reference": 2}})
    assert (dataset.features[0].levels, dataset.features[0].reference) == (("white", "black", "other"), 1)
    assert dataset.reading.columns[0].label == "Ethnic group"
    assert dataset.outcome.values.tolist() == [1, 0, 0, 1]
    assert any("labels only some" in notice.text for notice in dataset.reading.notices)
    assert decoded(read(None, name, data={"missing": ["refused"]}))["age"] == [40, None, 50, 60]


def test_the_sheet_with_the_table_is_found(read, refusal, decoded, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the audit"])
    sheet = book.create_sheet("Stays")
    sheet.append(["seen", "x", "flag", "y"])
    for i, x in enumerate([1.5, "2.5", "#N/A", 4]):
        sheet.append([datetime.date(2020, 1, i + 1), x, i < 2, i % 2])
    book.save(tmp_path / "t.xlsx")
    truth = {"y": [0, 1, 0, 1], "x": [1.5, 2.5, None, 4], "flag": ["true", "true", "false", "false"]}
    for chosen in (None, "Stays", 2):
        assert decoded(read(None, "t.xlsx", data={"sheet": chosen})) == truth
    assert 'Did you mean "Stays"' in refusal(None, "t.xlsx", data={"sheet": "Stay"})
    sheet["B4"] = "<1"
    book.save(tmp_path / "t.xlsx")
    assert 'sheet "Stays", row 4: column "x"' in refusal(None, "t.xlsx")
    sheet["XFD1000000"] = "stray"
    book.save(tmp_path / "t.xlsx")
    assert "XFD1000000" in refusal(None, "t.xlsx")


def test_a_frame_of_any_types_is_read_and_left_unchanged(read, decoded):
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 3, 4], "Int64"),
            "flag": pd.array([True, None, False, True], "boolean"),
            "size": pd.Categorical(["S", "L", "M", None], ["S", "M", "L", "XL"]),
            "grade": pd.Categorical([3, 1, 2, 1], [3, 2, 1]),
            "band": pd.cut([1, 5, 15, 15], [0, 2, 10, 20]),
            "mixed": [1, "2.5", None, 4.0],
            "sparse": pd.arrays.SparseArray([0.0, 0, 2, 3]),
            "when": pd.date_range("2020-01-01", periods=4, tz="UTC"),
            "nothing": [None] * 4,
            "y": [True, False, True, False],
        }
    ).set_axis([9, 9, 2, 1])
    before = frame.copy()
    dataset = read(frame, data={"missing": [4]})
    assert decoded(dataset) == {
        "y": [1, 0, 1, 0],
        "0": ["1", None, "3", None],
        "flag": ["true", None, "false", "true"],
        "size": ["S", "L", "M", None],
        "grade": ["3", "1", "2", "1"],
        "band": ["(0, 2]", "(2, 10]", "(10, 20]", "(10, 20]"],
        "mixed": ["1", "2.5", None, None],
        "sparse": [0, 0, 2, 3],
    }
    assert [f.raw_levels for f in dataset.features[1:4]] == [(False, True), ("S", "M", "L"), (3, 2, 1)]
    pd.testing.assert_frame_equal(frame, before)
    assert dataset.values.flags.f_contiguous


def test_the_hash_of_a_frame_follows_its_content(read):
    digest = read(FRAME).reading.sha256
    assert digest == read(pd.concat([FRAME[:1], FRAME[1:]])).reading.sha256
    assert digest != read(FRAME.assign(dose=FRAME.dose + 1)).reading.sha256
    assert digest != read(FRAME.assign(unit=list("abca"))).reading.sha256


def test_a_frame_with_two_columns_of_one_name_is_refused(refusal):
    assert "duplicate header" in refusal(FRAME.set_axis([1, "1", "y"], axis=1))


def test_a_codebook_that_names_the_outcome_is_not_the_table(read, decoded, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        codes = {"column": ["y", "dose", "unit"], "meaning": ["Died", "In mg", "Ward"]}
        pd.DataFrame(codes).to_excel(book, sheet_name="Codes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False)
    dataset = read(None, "t.xlsx")
    assert (decoded(dataset), dataset.reading.format) == (TRUTH, "Excel workbook, sheet 2 of 2")


def test_a_named_index_is_a_column(read, decoded):
    assert decoded(read(FRAME.set_index(["unit", "y"]))) == TRUTH
    assert decoded(read(FRAME.set_index("unit", drop=False))) == TRUTH


def test_a_workbook_s_durations_are_times_and_not_levels(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [("wait", "x", "y"), *((datetime.timedelta(hours=20 + i), i / 3, i % 2) for i in range(40))]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read(None, "t.xlsx").reading.columns[0].read_as == "date"


@pytest.mark.parametrize("name", ["frame.xls", "frame.ods", "frame.sas7bdat"])
def test_formats_that_no_dependency_writes(read, refusal, decoded, name):
    """The files hold FRAME. They were written with xlwt, odfpy and ReadStat."""
    content = (Path(__file__).parent / "files" / name).read_bytes()
    assert decoded(read(content, name)) == TRUTH
    assert f"{name} cannot be read" in refusal(content[:300], name)
