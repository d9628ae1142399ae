import csv
import shutil

import numpy as np
import pandas as pd
import pytest

from reportgen.commands.init import write_starter
from reportgen.commands.serve import inputs_of
from reportgen.data import read_dataset
from reportgen.pipeline.authored import published_study
from reportgen.study.file import load_study

HEADER = [
    *("Variable / Field Name", "Form Name", "Field Type", "Field Label", "Choices, Calculations, OR Slider Labels"),
    *("Text Validation Type OR Show Slider Number", "Identifier?"),
]
FIELDS = [
    ("record_id", "entry", "text", "Record", "", "", ""),
    ("town", "entry", "text", "Town", "", "", "y"),
    ("weight", "entry", "text", "<b>Weight</b> (kg)", "", "number", ""),
    ("grade", "entry", "radio", "Grade", "3, Mild, at most | 1, Severe | 2, Missing", "", ""),
    ("region", "entry", "dropdown", "Region", "NA, North America | EU, Europe", "", ""),
    ("y", "entry", "yesno", "Died", "", "", ""),
    ("ill", "history", "checkbox", "Illness", "1, Asthma | -2, Gout", "", ""),
]
EXPORT = """record_id,town,weight,grade,region,y,entry_complete,ill___1,ill____2,ill___unk,history_complete
1,Ash,60,3,NA,0,2,1,0,0,2
2,Ash,UNK,1,EU,1,2,0,1,0,0
3,Elm,72,2,NA,0,2,0,0,0,0
4,Elm,81,NASK,EU,1,0,0,0,0,2
5,Elm,90,-999,EU,1,1,0,0,1,2
"""


@pytest.fixture
def redcap(tmp_path):
    with (tmp_path / "t_dictionary.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([HEADER, *FIELDS])
    return {"dictionary": "t_dictionary.csv"}


def test_a_redcap_export_is_read_as_its_dictionary_says(read, decoded, redcap):
    dataset = read(EXPORT, data=redcap, derive={"place": "town"})
    assert decoded(dataset) == {
        "y": [0, 1, 0, 1, 1],
        "weight": [60, None, 72, 81, 90],
        "grade": ["Mild, at most", "Severe", "Missing", None, None],
        "region": ["North America", "Europe", "North America", "Europe", "Europe"],
        "ill___1": ["Yes", "No", None, "No", None],
        "ill____2": ["No", "Yes", None, "No", None],
    }
    columns = {column.name: column for column in dataset.reading.columns}
    assert dataset.features[1].levels == ("Mild, at most", "Severe", "Missing")
    assert (columns["weight"].label, columns["weight"].unit, columns["ill____2"].label) == (
        "Weight",
        "kg",
        "Illness: Gout",
    )
    assert columns["record_id"].role == "id" and dataset.outcome.event == "Yes"


def test_an_identifier_is_no_feature_even_if_named(refusal, redcap):
    assert "identifier" in refusal(EXPORT, data=redcap | {"features": ["*", "town"]})


def test_init_finds_the_dictionary_and_serve_and_the_checksum_cover_it(tmp_path, redcap):
    (tmp_path / "t.csv").write_text(EXPORT)
    path = write_starter(tmp_path / "t.csv", ["y"], False, tmp_path / "study" / "s.toml")
    study, dictionary = load_study(path), tmp_path / "t_dictionary.csv"
    assert study.data.dictionary == "../t_dictionary.csv" and inputs_of(path).include(dictionary.resolve())
    before = read_dataset(study).reading.sha256
    dictionary.write_bytes(dictionary.read_bytes().replace(b"Gout", b"Lupus"))
    assert read_dataset(study).reading.sha256 != before


def test_ids_in_a_formula_are_not_published(tmp_path, redcap):
    (tmp_path / "t.csv").write_text(EXPORT)
    formula = "where(record_id in [4, 5] or town == 'Ash', 70, weight)"
    (tmp_path / "s.toml").write_text(
        f'data = {{ path = "t.csv", dictionary = "t_dictionary.csv" }}\n'
        f'derive.w = "{formula}"\n[[outcomes]]\ncolumn = "y"'
    )
    study = load_study(tmp_path / "s.toml")
    published = published_study(study, read_dataset(study))["derive"]["w"]
    assert published == 'where(record_id in ["withheld", "withheld"] or town == "withheld", 70, weight)'


def test_a_plain_dictionary_and_labels_do_the_same(read, decoded, tmp_path):
    (tmp_path / "d.csv").write_text(
        "name;label;unit;levels\nsex;Sex;;2, Female | 1, Male\nx;Dose;mg;\nsize;;;low | high\n"
    )
    content = "sex,x,size,y\n1,0.5,high,0\n2.0,1.5,low,1\n1,2.5,low,1\n"
    with_dictionary = read(content, data={"dictionary": "d.csv"})
    with_labels = read(content, features={"sex": {"labels": {"2": "Female", "1": "Male"}}})
    assert decoded(with_dictionary) == decoded(with_labels) and decoded(with_labels)["sex"] == [
        "Male",
        "Female",
        "Male",
    ]
    assert [(column.label, column.unit) for column in with_dictionary.reading.columns[:2]] == [
        ("Sex", None),
        ("Dose", "mg"),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\nx,y\n", "not a data dictionary"),
        ("name,label\nother,Other\n", "none of them"),
        ("name,label\nx,A\nx,B\n", "line 3"),
        ('name,levels\nx,"1, a | 1, b"\n', "twice"),
    ],
)
def test_faulty_dictionaries(refusal, tmp_path, text, words):
    (tmp_path / "d.csv").write_text(text)
    assert words in refusal("x,y\n1,0\n2,1\n", data={"dictionary": "d.csv"})


def test_labels_that_fit_no_code_are_refused(refusal):
    assert "before its label" in refusal("x,y\n1,0\n2,1\n", features={"x": {"labels": {"Male": "M"}}})


@pytest.mark.parametrize(("limits", "low"), [("half", 0.25), ("limit", 0.5)])
def test_results_beyond_a_limit(read, decoded, limits, low):
    dataset = read("x;y\n< 0,5;0\n2,5;1\n>999;0\n999;1\n≤0,5;1\n", features={"x": {"limits": limits, "missing": 999}})
    assert decoded(dataset)["x"] == [low, 2.5, 999, None, low]


def test_other_tables_are_not_taken_for_redcap(read, decoded):
    dataset = read("region,treatment_complete,y\nNI,0,0\nUNK,1,1\nWA,1,0\n")
    assert decoded(dataset)["region"] == ["NI", "UNK", "WA"] and "treatment_complete" in dataset.position


def test_ticks_stay_where_a_project_does_not_keep_its_forms_status(read, decoded):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": rng.normal(60, 9, 200), "ill___1": rng.integers(0, 2, 200), "y": rng.integers(0, 2, 200)}
    )
    assert None not in decoded(read(frame.assign(form_complete=rng.choice([0, 2], 200))))["ill___1"]


def started(shared_faults, tmp_path, name):
    shutil.copy(shared_faults / name, tmp_path)
    return read_dataset(load_study(write_starter(tmp_path / name, ["died"], False, tmp_path / "s.toml")))


def test_init_writes_limits(shared_faults, tmp_path, decoded):
    cells = pd.read_csv(shared_faults / "lab_limits.csv").crp.replace({"<5": "2.5", ">100": "100"})
    assert decoded(started(shared_faults, tmp_path, "lab_limits.csv"))["crp"] == cells.astype(float).tolist()


def test_init_collapses_events(shared_faults, tmp_path, decoded):
    people = pd.read_csv(shared_faults / "redcap_events.csv").groupby("record_id")[["died", "age", "sbp"]].max()
    assert decoded(started(shared_faults, tmp_path, "redcap_events.csv")) == people.to_dict("list")


def test_a_blank_form_is_missing_without_a_dictionary(shared_faults, tmp_path, decoded):
    saved, columns = (
        pd.read_csv(shared_faults / "redcap_blank_form.csv"),
        decoded(started(shared_faults, tmp_path, "redcap_blank_form.csv")),
    )
    assert [value is None for value in columns["comorb___1"]] == (saved.history_complete == 0).tolist()
    assert "history_complete" not in columns


def test_an_export_of_labels(shared_faults, tmp_path):
    features = started(shared_faults, tmp_path, "redcap_labels.csv").features
    assert [feature.levels for feature in features[2:]] == [("No", "Yes")] * 2


def test_the_shared_redcap_trial(shared_data, decoded):
    columns = decoded(read_dataset(load_study(shared_data / "redcap")))
    assert list(columns) == ["obese", "ethnicity", "race", "gender", "age"]
    assert (columns["gender"].count("Female"), columns["gender"].count("Male")) == (260, 240)


@pytest.mark.parametrize(
    "levels", ["0=None; 0.5=Mild, or treated", "0 = None, 0.5 = Mild, or treated", "0: None | 0.5: Mild, or treated"]
)
def test_a_codebook_as_people_write_it(read, decoded, tmp_path, levels):
    rows = f'Variable Name,Description,Units,Values\nx,Oedema,,"{levels}"\nage,Age,years,18 to 90\n'
    (tmp_path / "d.csv").write_text(rows)
    dataset = read("x,age,y\n0,20,0\n0.5,31,1\n0,45,1\n", data={"dictionary": "d.csv"})
    assert decoded(dataset)["x"] == ["None", "Mild, or treated", "None"] and decoded(dataset)["age"] == [20, 31, 45]
    assert dataset.reading.columns[0].label == "Oedema"


@pytest.mark.parametrize(
    ("events", "shuffled"),
    [(["intake", "treatment", "discharge"], False), (["screening", "week_2", "3_months"], True)],
)
def test_init_puts_events_in_order_of_time(tmp_path, decoded, events, shuffled):
    visits = [*enumerate(events), (1, events[1])]  # the last is a repeating form
    rows = [
        (id, f"{event}_arm_1", 100 + id + 50 * time, id % 2 if time == 2 else None)
        for id in range(30)
        for time, event in visits
    ]
    frame = pd.DataFrame(rows, columns=["record_id", "redcap_event_name", "sbp", "died"])
    (frame.sample(frac=1, random_state=0) if shuffled else frame).to_csv(tmp_path / "t.csv", index=False)
    path = write_starter(tmp_path / "t.csv", ["died"], False, tmp_path, say=(said := []).append)
    assert sorted(decoded(read_dataset(load_study(path)))["sbp_first"]) == list(range(100, 130))
    assert f'in this order: "{events[0]}_arm_1", "{events[1]}_arm_1"' in said[0]


@pytest.mark.parametrize("of_the_person", [True, False])
def test_init_collapses_dated_visits_only_if_the_outcome_is_the_persons(tmp_path, of_the_person):
    rows = [
        (f"P{id}", f"{20 + visit}/03/2020", id + visit / 4, (id if of_the_person else id + visit) % 2)
        for id in range(30)
        for visit in range(3)
    ]
    pd.DataFrame(rows, columns=["patient", "seen", "lab", "died"]).to_csv(tmp_path / "t.csv", index=False)
    study = load_study(write_starter(tmp_path / "t.csv", ["died"], False, tmp_path))
    assert (study.data.series, len(read_dataset(study))) == (("seen", 30) if of_the_person else (None, 90))


def test_summaries_and_checkboxes_get_readable_labels_and_a_repeating_form_no_first(tmp_path):
    (tmp_path / "dictionary.csv").write_text(
        "field_name,form_name,field_type,field_label,select_choices_or_calculations\nrecord_id,a,text,Record,\n"
        'ill,a,checkbox,Illness (check all that apply):,"1, Asthma"\nsbp,b,text,Pressure (mmHg),\n'
        "died,c,yesno,Died,\ngrade,d,text,Grade,\n"
    )
    rows = "".join(
        f"{id},baseline,,{id % 3 // 2},{100 + id},,\n{id},day_7,,,{90 + id},{id % 2},\n"
        f"{id},day_7,1,,,,1\n{id},day_7,2,,,,2\n"
        for id in range(30)
    )
    (tmp_path / "t.csv").write_text(
        f"record_id,redcap_event_name,redcap_repeat_instance,ill___1,sbp,died,grade\n{rows}"
    )
    dataset = read_dataset(load_study(write_starter(tmp_path / "t.csv", ["died"], False, tmp_path)))
    labels = [column.label for column in dataset.reading.columns if column.role == "feature"]
    assert labels == ["Illness: Asthma", "Pressure, first"]
