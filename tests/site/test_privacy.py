"""A whole release, searched as its recipient would."""

import re

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.site.pages import render
from tests.studies_on_disk import cohort, command, write_study

OUTLIER, RARE_LEVEL = 98765.4321, "Leprosy ward"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret-folder")
    table = cohort(500).assign(mrn=[f"MRN-77{i:05}" for i in range(500)], visit=np.arange(8812000, 8812500))
    table.loc[0, "sodium"] = OUTLIER
    table.loc[1:2, "ward"] = RARE_LEVEL
    table.loc[3:5, "noise"] = np.nan
    table.loc[6:7, "smoker"] = None
    table["rare"] = (table.index < 3).astype(int)
    settings = {
        "data": {
            "path": str(folder / "trial" / "table.csv"),
            "id": "mrn",
            "keep": [{"column": "mrn", "values": list(table.mrn[:498])}],
        },
        "features": {
            "age": {"cutoffs": [60, table.age.nlargest(3).iloc[-1] - 0.5]},
            "ward": {"levels": ["West", "East", "North", RARE_LEVEL]},
        },
        "methods": {"odds_ratios": {"adjust": ["age", "noise"]}, "loco": {"top": 2}},
    }
    assert command("build", write_study(folder / "trial", table, **settings), "--out", folder / "site") == 0
    return folder / "site" / "trial" / "latest"


@pytest.fixture(scope="module")
def tables(release):
    return {path.stem: pd.read_parquet(path) for path in (release / "results").glob("*.parquet")}


def test_no_file_holds_an_id_a_rare_level_an_outlier_or_a_path(release, tables):
    files = [path for path in release.parent.parent.rglob("*") if path.is_file() and path.suffix != ".parquet"]
    texts = {path.name: path.read_text(encoding="utf-8") for path in files if path.name != "vega.js"}
    texts |= {name: table.to_csv() for name, table in tables.items()}
    assert len(texts) > 60
    planted = re.compile(
        r"MRN-77|(?<![\w.])8,?812,?\d{3}|Leprosy|(?<![\w.])98,?7[67]\d|9\.87\d*e\+0?4|secret-folder", re.IGNORECASE
    )
    assert {name: found[0] for name, text in texts.items() if (found := planted.search(text))} == {}


def test_what_is_withheld_says_so_and_the_rest_is_still_given(release, tables):
    crude = tables["odds_ratios"].query("not adjusted").groupby("feature").first()
    assert pd.isna(crude.estimate["rare"])
    assert "Withheld" in crude.note["rare"]
    assert crude.estimate[["age", "sodium", "noise", "ward"]].notna().all()
    assert "Estimates are withheld" in (release / "index.html").read_text(encoding="utf-8")


def test_no_model_method_describes_a_feature_that_only_a_few_people_have():
    table = cohort(300).assign(rare=lambda t: (t.died.cumsum() * t.died).between(1, 3).astype(int))
    settings = {"data": table, "outcome": "died", "models": {"linear": "linear"}}
    for min_cell in (1, 5):
        results = reportgen.analyze(**settings, min_cell=min_cell)
        for name in ("native_importance", "permutation", "permutation_repeats", "shap"):
            assert results.table(name).query("feature == 'rare'").estimate.notna().any() == (min_cell == 1), name


def test_with_the_gate_off_every_page_says_so(tmp_path):
    study = write_study(tmp_path / "trial", cohort(200), privacy={"min_cell": 1}, methods={"run": ["odds_ratios"]})
    assert command("build", study, "--out", tmp_path / "site") == 0
    pages = list((tmp_path / "site").rglob("*.html"))
    assert len(pages) > 8
    assert all("Small-cell protection is off" in page.read_text(encoding="utf-8") for page in pages)


def test_a_rounded_count_of_people_is_never_given_as_exact():
    settings = {"privacy": {"round": True}, "methods": {"run": ["summary", "risk_curves"]}}
    results = reportgen.analyze(data=cohort(388), outcome="died", jobs=1, **settings)
    pages = [html.decode() for path, html in render(results, jobs=1) if path.endswith(".html")]
    words = re.sub(r"<script.*?</script>|<[^>]*>", " ", " ".join(pages), flags=re.DOTALL)
    assert "All (n\u00a0≈\u00a0390)" in words
    assert re.findall(r".{0,40}(?<![≈\d.])(?<!≈\s)390\b.{0,20}", words) == []
    smokers = results.table("risk_curves").query("level == 'yes'").iloc[0]
    assert re.search(rf"yes ≈{smokers.n} ≈{smokers.events} ", words)


def test_the_data_page_marks_counts_that_are_rounded():
    table = cohort(303)
    table.loc[:21, "noise"] = np.nan
    results = reportgen.analyze(data=table, outcome="died", privacy={"round": True}, methods={"run": ["summary"]})
    cells = re.findall(r"<td[^>]*>([^<\n]*)", dict(render(results))["data.html"].decode())
    assert "≈305" in cells and "305" not in cells and "20" not in cells
