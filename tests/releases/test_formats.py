from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.releases.diff.differences import changed_tables
from reportgen.releases.store.manifest import FORMAT
from reportgen.releases.store.migration import current
from reportgen.releases.verify import verify_release
from reportgen.results.tables import SCHEMAS
from tests.browsing import draw_all
from tests.releases.cohorts import analysed, command, patients, stored

FIRST = Path(__file__).with_name("format1")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_release_of_every_format_loads_and_draws(version, tmp_path, visit):
    kept = Path(__file__).with_name(f"format{version}")
    assert verify_release(kept).passed
    overview = reportgen.load(kept).write_site(tmp_path)
    assert "lactate" in visit(overview).locator(".findings").inner_text()
    for name in ("index.html", "models.html", "features/lactate.html"):
        assert min(draw_all(visit(overview.parent / name))) > 0


def test_format_1s_rounded_columns_become_a_status():
    before = pd.DataFrame(
        {
            "outcome": "died",
            "feature": ["a", "b", "c"],
            "estimate": [0.5, None, None],
            "rounded_estimate": [None, 0.2, None],
            "n": pd.array([12, None, None], "Int64"),
            "rounded_n": [None, 15.0, None],
            "retired": [1, 2, 3],
            "note": [None, "Approximate: ...", "Withheld: it would reveal a count of very few people."],
        }
    )
    table = current(before, SCHEMAS["summary"])
    assert list(table) == [*SCHEMAS["summary"].columns, "retired"]
    assert table["status"].tolist() == ["exact", "rounded", "withheld"]
    assert table["n"].tolist() == [12, 15, pd.NA] and table["estimate"][1] == 0.2


def test_every_number_of_format_1_survives_loading():
    for name, table in reportgen.load(FIRST).tables.items():
        before = pd.read_parquet(FIRST / f"results/{name}.parquet")
        assert set(SCHEMAS[name].columns) <= set(table)
        assert changed_tables({name: before}, {name: table[before.columns]}) == {}


def test_format_1_exports_diffs_and_pools_beside_a_new_release(tmp_path):
    features = {"lactate": {"unit": "mmol/L"}, "unit": {"reference": "cardiac"}}
    new = stored(analysed(patients(500, 1), features=features), tmp_path / "new")
    for name in ("report.html", "report.zip", "tables.xlsx"):
        assert command("export", FIRST, "--out", tmp_path / name) == 0
    assert command("verify", tmp_path / "report.zip") == 0
    assert command("diff", FIRST, new, "--out", tmp_path / "changes.html") == 0
    assert command("pool", FIRST, new, "--name", "both", "--out", tmp_path / "site") == 0
    pooled = reportgen.load(tmp_path / "site/both/latest").table("odds_ratios").query("site.isna()")
    assert pooled["sites"].tolist() == [2] * 5
