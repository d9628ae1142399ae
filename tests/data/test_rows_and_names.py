import pytest

TABLE = """id,age,a.b[0],unit,adm_dte,split,y
007,17,1,MICU,3,train,0
7,40,2,CCU,4,train,1
7,41,3,MICU,5,Test,0
,55,4,MICU,6,test,1
,,5,MICU,7,train,1
"""


def names(dataset):
    return [feature.name for feature in dataset.features]


def test_repeated_ids_are_one_person_and_missing_ids_are_not(read):
    person = read(TABLE.replace("\n,55", "\n8,55").replace("\n,,", "\n9,,"), data={"id": "id"}).person.tolist()
    assert person[1] == person[2] and len(set(person)) == 4
    assert read(TABLE.replace("7,41", "8,41"), data={"id": "id"}).person is None


def test_long_ids_stay_apart(read):
    content = "id,x,y\n9007199254740992,1,0\n9007199254740993,2,1\n"
    assert read(content, data={"id": "id"}).person is None


def test_filters_count_what_they_drop_and_name_no_id(read, decoded):
    keep = [{"column": "age", "min": 18}, {"column": "unit", "values": ["micu"]}]
    dataset = read(TABLE, data={"id": "id", "keep": keep})
    assert decoded(dataset)["a.b[0]"] == ["3", "4"]
    assert [count for _, count in dataset.reading.dropped] == [2, 1] and dataset.reading.rows_read == 5
    by_id = read(TABLE, data={"id": "id", "keep": [{"column": "id", "values": [7]}]})
    assert by_id.reading.dropped == (("Outside the filter on the id", 3),)


def test_lines_are_still_right_after_a_filter(refusal):
    keep = [{"column": "unit", "values": ["MICU"]}]
    assert "line 5" in refusal(TABLE.replace("55,4", "55,>4"), data={"keep": keep})


def test_the_split_column_marks_test_rows_and_is_no_feature(read):
    dataset = read(TABLE, validation={"column": "split"})
    assert dataset.test.tolist() == [False, False, True, True, False] and "split" not in names(dataset)


def test_an_exact_name_wins_over_a_pattern(read):
    assert names(read(TABLE, data={"features": ["a*"], "exclude": ["*dte"]})) == ["age", "a.b[0]"]
    assert names(read(TABLE, data={"features": ["unit", "adm_dte"], "exclude": ["a*"]})) == ["unit", "adm_dte"]
    assert names(read(TABLE, data={"features": ["a*"], "exclude": ["a.b[0]"]})) == ["age", "adm_dte"]


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ({"data": {"id": "agee"}}, 'Did you mean "age"'),
        ({"data": {"features": ["agee"]}}, 'Did you mean "age"'),
        ({"data": {"exclude": ["agee"]}}, 'Did you mean "age"'),
        ({"data": {"exclude": ["z*"]}}, 'matches "z*"'),
        ({"data": {"keep": [{"column": "agee", "min": 1}]}}, 'Did you mean "age"'),
        ({"data": {"keep": [{"column": "age", "min": 100}]}}, "no row"),
        ({"data": {"keep": [{"column": "unit", "min": 1}]}}, "need numbers"),
        ({"data": {"keep": [{"column": "unit", "values": ["CCU", "MIKU"]}]}}, 'Did you mean "MICU"'),
        ({"data": {"id": "y"}}, "also an outcome"),
        ({"data": {"exclude": ["*"]}}, "no column left"),
        ({"features": {"agee": {}}}, 'Did you mean "age"'),
        ({"validation": {"column": "splt"}}, 'Did you mean "split"'),
        ({"validation": {"column": "split", "test": "holdout"}}, "never occurs"),
        ({"cases": [{"name": "c", "values": {"agee": 1}}]}, 'Did you mean "age"'),
        ({"cases": [{"name": "c", "values": {"age": "old"}}]}, "is a number"),
        ({"cases": [{"name": "c", "values": {"unit": "MIKU"}}]}, 'Did you mean "MICU"'),
    ],
)
def test_what_the_study_names_must_exist(refusal, settings, part):
    assert part in refusal(TABLE, **settings)


def test_the_reading_holds_no_value_and_no_path(read, tmp_path):
    rows = [f"{880_000 + i},Z{i}Q,{20 + i % 50},{i % 2}" for i in range(100)]
    published = repr(read("\n".join(["mrn,note,age,y", *rows]), "secret.csv").reading)
    assert not any(part in published for part in ("8800", "Z1Q", "secret", tmp_path.name))
