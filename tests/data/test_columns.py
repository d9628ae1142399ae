import numpy as np
import pytest


def notices(dataset):
    return " ".join(notice.text for notice in dataset.reading.notices)


@pytest.mark.parametrize(
    ("cells", "options", "levels", "reference"),
    [
        (["Yes", "yes", "YES", "No", " no", "No", "Yes", "?"], {}, ("No", "Yes"), "No"),
        (["TRUE", "true", "False"], {}, ("false", "true"), "false"),
        (["1", "1.0", "0"], {}, ("0", "1"), "0"),
        (["1", "2", "2"], {}, ("2", "1"), "2"),
        (["m", "f", "f"], {"reference": "M"}, ("m", "f"), "m"),
        (["No RHC", "no  rhc", "No RHC", "RHC", "None"], {}, ("No RHC", "None", "RHC"), "No RHC"),
        (["AA", "Aa", "aa", "aa"], {"levels": ["AA", "Aa", "aa"]}, ("AA", "Aa", "aa"), "aa"),
        (["EU", "NA", "AS"], {"levels": ["NA", "EU", "AS", "AF"]}, ("NA", "EU", "AS"), "NA"),
        (["007", "7", "7", "12"], {}, ("007", "7", "12"), "7"),
        (["07", "7", "7", "12"], {"type": "category", "reference": "07"}, ("07", "7", "12"), "07"),
        (["1.0", "2.0", "10.0", "2", "."], {"type": "category"}, ("1", "2", "10"), "2"),
        (["1.1", "1.10", "2"], {"type": "category", "reference": 2}, ("1.1", "1.10", "2"), "2"),
        (["3", "1", "2"], {"levels": [3, 2, 1], "reference": 1}, ("3", "2", "1"), "1"),
        (["d10", "d2", "d1", "d2"], {}, ("d1", "d2", "d10"), "d2"),
        (["MAR", "JAN", "FEB", "DEC"], {}, ("JAN", "FEB", "MAR", "DEC"), "JAN"),
        (["Friday", "Monday", "Sunday"], {}, ("Monday", "Friday", "Sunday"), "Monday"),
        (["yes", "yes", "no", "unsure"], {}, ("no", "unsure", "yes"), "no"),
        (["1:20", "1:40", "1:160"], {}, ("1:20", "1:40", "1:160"), "1:20"),
        (["Decile 1", "Decile 10", "Decile 2"], {}, ("Decile 1", "Decile 2", "Decile 10"), "Decile 1"),
        (["yes", "yes", "TRUE", "no", "no", "0"], {}, ("no", "yes"), "no"),
        (["0.30000000000000004", "0.3", "1", "2"], {"type": "category"}, ("0.3", "1", "2"), "0.3"),
        (["18-24", "25-34", "65+"], {}, ("18-24", "25-34", "65+"), "18-24"),
    ],
)
def test_levels_and_reference(read, column_csv, cells, options, levels, reference):
    feature = read(column_csv(cells * 3), features={"x": options}).features[0]
    assert (feature.levels, feature.levels[feature.reference]) == (levels, reference)
    assert feature.kind == ("binary" if len(levels) == 2 else "category")


def test_reordered_levels_keep_each_row_with_its_value(read, decoded, column_csv):
    cells = ["low", "high", "NA", "mid", "low"]
    found = decoded(read(column_csv(cells), features={"x": {"levels": ["mid", "low", "high"]}}))
    assert found["x"] == ["low", "high", None, "mid", "low"]


def test_raw_levels_are_typed_as_pandas_would(read):
    dataset = read("a,b,c,y\nTRUE,1,x,0\nFALSE,2,z,1\nTRUE,1,x,1\n")
    assert [repr(feature.raw_levels) for feature in dataset.features] == ["(False, True)", "(1, 2)", "('x', 'z')"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "3"], [1234.5, 2000, 3]),
        (["1.234,5", "2.000", "3"], [1234.5, 2000, 3]),
        (["1\u00a0234,5", "−2", "３"], [1234.5, -2, 3]),
        (["1'234.5", "+2", "3e2"], [1234.5, 2, 300]),
        (["12%", "7.5 %", "0%"], [12, 7.5, 0]),
        (["$1,200.50", "-$3", "$0"], [1200.5, -3, 0]),
        ([f"{i} kg" for i in range(60, 75)], list(range(60, 75))),
        (["01", "02", "12"], [1, 2, 12]),
    ],
)
def test_number_spellings(read, decoded, column_csv, cells, values):
    assert decoded(read(column_csv(cells, separator="\t")))["x"] == values


def test_missing_values_match_as_numbers(read, decoded):
    dataset = read("x;g;y\n-200,0;a;0\n1,5;-200,0;1\n-200;b;0\n2;a;1\n3;b;-200\n", data={"missing": [-200]})
    assert decoded(dataset) == {"y": [0, 1, 0, 1, None], "x": [None, 1.5, None, 2, 3], "g": ["a", None, "b", "a", "b"]}


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y"),
        *("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%a, %d %b %Y", "%Y%m%d", "%Y年%m月%d日", "%H:%M:%S", "%Y-%m"),
    ],
)
@pytest.mark.parametrize("rows", [40, 1200])
def test_dates_are_left_out(read, column_csv, spelling, rows):
    moments = np.datetime64("2019-01-01T08:00") + np.arange(rows) * np.timedelta64(10_007, "m")
    dataset = read(column_csv([moment.item().strftime(spelling) for moment in moments], separator="\t"))
    assert (dataset.reading.columns[0].role, dataset.reading.columns[0].read_as) == ("left_out", "date")


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", [f"P{i:04}" for i in range(200)]),
        ("x", [f"P{i}" for i in range(6000)]),
        ("x", range(900_001, 900_201)),
        ("x", RANDOM.integers(10**7, 10**8, 200)),
        ("subjectId", RANDOM.integers(1, 60, 200)),
        ("patient_id", [f"P{i % 10}" for i in range(200)]),
        ("MRN", [*range(199), "A7"]),
        ("Unnamed: 0", range(200)),
        ("visit_date", RANDOM.integers(11_000, 12_000, 200)),
        ("x", RANDOM.integers(43_831, 44_196, 200)),
    ],
)
def test_ids_and_day_numbers_are_not_features_unless_named(read, column_csv, name, cells):
    content = column_csv(cells, name)
    assert [feature.name for feature in read(content).features] == ["other"]
    if len(cells) == 200:
        assert read(content, data={"features": ["*", name]}).features[0].name == name


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("days_since_2011", range(731)),
        ("x", range(200)),
        ("income", RANDOM.choice(np.arange(20_000, 99_000), 200, replace=False)),
        ("uric_acid", RANDOM.integers(100, 600, 200)),
        ("index", RANDOM.normal(size=200)),
        ("epoch", 1_700_000_000 + RANDOM.choice(10**7, 200, replace=False)),
    ],
)
def test_quantities_that_resemble_ids_stay(read, column_csv, name, cells):
    assert read(column_csv(cells, name)).column(0).tolist() == list(cells)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("X", range(1, 201)),
        ("ref", RANDOM.choice(400, 200, replace=False)),
        ("Hosp No", RANDOM.integers(9999, size=200)),
    ],
)
def test_row_names_and_registers_are_ids_whatever_they_are_called(read, column_csv, name, cells):
    column = read(column_csv(cells, name)).reading.columns[0]
    assert column.role != "feature" and column.read_as == "id"


def test_numbers_named_as_codes_are_pointed_out(read, column_csv):
    (notice,) = read(column_csv([10001, 10025, 11201] * 20, "zip")).reading.notices
    assert '"zip" holds whole numbers that may be codes' in notice.text


def test_constant_and_empty_columns_are_listed(read):
    columns = read("a,b,c,x,y\n1,,k,1,0\n1,NA,K,2,1\n").reading.columns
    assert [(c.name, c.role) for c in columns] == [
        *((name, "left_out") for name in "abc"),
        ("x", "feature"),
        ("y", "outcome"),
    ]
    assert [c.reason for c in columns[:3]] == ["It has only one value.", "It has no values.", "It has only one value."]


def test_sentinels_and_codes_are_pointed_out(read, column_csv):
    (notice,) = read(column_csv([*range(20, 600, 9), *range(20, 600, 9), 999, 999])).reading.notices
    assert (notice.feature, notice.people) == ("x", 2) and "missing = [999]" in notice.text
    assert "missing = [-1]" in notices(read(column_csv([-1, 0, 4, 9] * 5)))
    assert not notices(read(column_csv([-1, 0, 1] * 20)))
    assert not notices(read(column_csv([60, 85, 97, 99] * 5)))
    assert 'type = "category"' in notices(read(column_csv([1, 2, 3] * 20, "race")))


def test_a_notice_counts_people_where_ids_repeat(read):
    rows = [f"{i // 6},{999 if i < 6 else i % 40 * 15},{i % 2}" for i in range(120)]
    (notice,) = read("\n".join(["id,x,y", *rows]), data={"id": "id"}).reading.notices
    assert notice.people == 1


def test_a_sweep_keeps_numeric_factors_and_drops_its_counters(read):
    rows = [f"{i},{i % 2},{i // 2 % 3},{i * 7919 % 1000},{i // 6},{i / 3}" for i in range(24)]
    content = "\n".join(["[run number],q,replicate,seed,replication_rate,y", *rows])
    features = read(content, data={"design": "factorial"}).features
    assert [(f.name, f.kind) for f in features] == [("q", "number"), ("replication_rate", "number")]
    assert read(content, data={"design": "factorial", "features": ["seed"]}).features[0].name == "seed"


@pytest.mark.parametrize(
    ("cells", "options", "part"),
    [
        (["a", "b", "c"], {"cutoffs": [1]}, "cutoffs is for numbers"),
        ([0, 1, 1], {"per": 10}, 'type = "number"'),
        ([1, 2, 3], {"reference": 1}, 'type = "category"'),
        (["MICU", "CCU", "SICU"], {"reference": "MIKU"}, 'Did you mean "MICU"'),
        (["a", "b", "c"], {"levels": ["a", "b"]}, 'levels lacks "c"'),
        (["a", "b", "c"], {"type": "number"}, "line 2"),
    ],
)
def test_options_must_fit_the_column(refusal, column_csv, cells, options, part):
    assert part in refusal(column_csv(cells), features={"x": options})
