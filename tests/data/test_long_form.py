import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

MAIN = "id,age,y\n007,30,0\n7,,1\n8,50,0\n9,60,1\n"
PAIRS = "who,what,value\n7,10,1\n9,10,1\n007,9,2.5\n8,9,4\n8,4266809202,3\n9,5,0\n"
LONG = {"path": "pairs.csv", "id": "who", "feature": "what", "value": "value"}


@pytest.fixture
def settings(tmp_path):
    def settings(pairs=PAIRS, long=None, **data):
        (tmp_path / "pairs.csv").write_text(pairs, encoding="utf-8")
        return {"id": "id", "long": LONG | (long or {}), **data}

    return settings


def test_absent_pairs_are_zero_and_stay_unstored(read, decoded, settings, tmp_path):
    (tmp_path / "names.csv").write_text("what,name\n10,Diabetes\n9,Dose\n", encoding="utf-8")
    dataset = read(MAIN, data=settings(long={"names": "names.csv", "label": "name"}))
    assert decoded(dataset) == {
        "y": [0, 1, 0, 1],
        "age": [30, None, 50, 60],
        "9": [2.5, 0, 4, 0],
        "10": ["0", "1", "0", "1"],
        "4266809202": ["0", "0", "3", "0"],
    }
    assert isinstance(dataset.values, sparse.csc_array) and dataset.values.nnz == 9
    assert [(c.name, c.role, c.label) for c in dataset.reading.columns[3:6]] == [
        ("5", "left_out", None),
        ("9", "feature", "Dose"),
        ("10", "feature", "Diabetes"),
    ]


def test_filters_patterns_and_options_reach_long_features(read, decoded, settings):
    data = settings(keep=[{"column": "age", "min": 0}], exclude=["42*", "age"])
    dataset = read(MAIN, data=data, features={"9": {"missing": [4], "type": "number"}, "10": {"reference": 1}})
    assert decoded(dataset) == {"y": [0, 0, 1], "9": [2.5, None, 0], "10": ["0", "0", "1"]}
    assert dataset.features[1].levels == ("1", "0")


def test_each_row_of_a_repeated_id_gets_its_features(read, decoded, settings):
    dataset = read(MAIN + "7,41,0\n6,42,1\n", data=settings(PAIRS + "7,10,1\n", long={"value": None}))
    assert decoded(dataset)["10"] == ["0", "1", "0", "1", "1", "0"]


def test_the_hash_covers_the_long_file(read, settings):
    assert read(MAIN, data=settings()).reading.sha256 != read(MAIN, data=settings(PAIRS + "7,9,1\n")).reading.sha256


@pytest.mark.parametrize(
    ("extra", "parts"),
    [
        ("77,10,1\n", ["pairs.csv, line 8", '"who"', '"77"']),
        ("7,10,2\n", ["pairs.csv, line 8", "repeats"]),
        ("7,,2\n", ["pairs.csv, line 8", '"what"']),
        ("7,9,high\n", ["pairs.csv, line 8", '"value"']),
        ("7,age,2\n", ['"age" is also a column']),
    ],
)
def test_faulty_pairs_are_refused(refusal, settings, extra, parts):
    message = refusal(MAIN, data=settings(PAIRS + extra))
    assert all(part in message for part in parts), message


@given(st.dictionaries(st.tuples(st.integers(0, 5), st.sampled_from("abcd")), st.integers(-2, 3), min_size=1))
def test_long_form_equals_its_pivot(read, decoded, settings, cells):
    main = pd.DataFrame({"id": range(6), "x": [1, 2, 3] * 2, "y": [0, 1] * 3})
    pairs = pd.DataFrame([(*key, value) for key, value in cells.items()], columns=["who", "what", "value"])
    wide = main.join(pairs.pivot(index="who", columns="what", values="value"), on="id").fillna(0)
    assert decoded(read(main, data=settings(pairs.to_csv(index=False)))) == decoded(read(wide, data={"id": "id"}))
