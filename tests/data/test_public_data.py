import numpy as np
import pandas as pd
import pytest

from reportgen.data import read_dataset
from reportgen.study.file import load_study

SHAPES = {
    "air_quality": (9357, 12),
    "bike": (731, 11),
    "cervical": (858, 15),
    "energy": (768, 8),
    "eunomia": (1800, 258),
    "heart_4sites/switzerland.toml": (123, 12),
    "lowbwt": (189, 8),
    "netlogo": (240, 2),
    "nist_ceramic": (32, 5),
    "pgsit": (2500, 2),
    "physionet2012": (4000, 116),
    "rhc": (5735, 53),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_study_reads_as_it_stands(shared_data, name):
    assert read_dataset(load_study(shared_data / name)).values.shape == SHAPES[name]


def test_values_equal_those_that_pandas_reads(shared_data):
    study = load_study(shared_data / "physionet2012")
    dataset, frame = read_dataset(study), pd.read_csv(study.folder / study.data.path)
    for j, feature in enumerate(dataset.features):
        if feature.numeric and feature.name not in ("SAPS-I", "SOFA"):
            np.testing.assert_allclose(dataset.column(j), frame[feature.name], rtol=1e-14)


def test_decimal_commas_and_their_sentinel(shared_data):
    dataset = read_dataset(load_study(shared_data / "air_quality"))
    assert np.nanmean(dataset.column(dataset.position["CO(GT)"])) == pytest.approx(2.152750, abs=1e-6)


@pytest.mark.parametrize(
    ("one", "other", "outcome"),
    [("lowbwt/lowbwt.dta", "lowbwt/lowbwt.sav", "LOW"), ("nist_ceramic/ceramic.csv", "nist_ceramic/CERAMIC.DAT", "Y")],
)
def test_two_formats_of_one_table_agree(shared_data, read, decoded, one, other, outcome):
    first, second = (read(None, str(shared_data / name), outcome={"column": outcome}) for name in (one, other))
    assert decoded(first) == decoded(second)


def test_raw_and_headerless_files(shared_data, read):
    raw = read(None, str(shared_data / "cervical/risk_factors_cervical_cancer.csv"), outcome={"column": "Biopsy"})
    assert (len(raw), raw.outcome.values.sum()) == (858, 55)
    data = {"columns": ["a", "b", "y"], "design": "factorial"}
    grid = read(None, str(shared_data / "pgsit/factorialData.csv"), data=data)
    assert [len(np.unique(grid.column(j))) for j in range(2)] == [20, 21]
