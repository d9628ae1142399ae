import gzip

import pandas as pd
import pytest

from reportgen.data.readers import delimited, limits


@pytest.fixture
def never_parsed(monkeypatch):
    monkeypatch.setattr(delimited, "_parse", lambda *_: pytest.fail("the file was parsed before it was refused"))


def test_too_many_rows_are_refused_before_parsing(refusal, never_parsed):
    packed = gzip.compress(b"x,y\n") + gzip.compress(b"1,0\n" * 1_000_000) * 21
    assert "20,000,000 rows" in refusal(packed, "t.csv.gz")


def test_too_many_columns_are_refused_before_parsing(refusal, never_parsed):
    assert "100,000 features" in refusal("y" + "".join(f",x{j}" for j in range(101_000)) + "\n")


def test_an_endless_line_is_refused(refusal, never_parsed):
    assert "line over the limit" in refusal(gzip.compress(b"0" * 1_000_000) * 1000, "t.csv.gz")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "PACKING_CHECKED_FROM"])
def test_the_decompressed_size_is_bounded(refusal, never_parsed, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2_000_000)
    assert "once decompressed" in refusal(gzip.compress(b"x,y\n" + b"1,0\n" * 1_000_000), "t.csv.gz")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.dta"])
def test_stored_cells_are_bounded(refusal, never_parsed, monkeypatch, tmp_path, name):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    frame = pd.DataFrame({"x": range(60), "y": [0, 1] * 30})
    {"t.csv": frame.to_csv, "t.parquet": frame.to_parquet, "t.dta": frame.to_stata}[name](tmp_path / name)
    assert "stored cells" in refusal(None, name)
    assert "stored cells" in refusal(frame)
