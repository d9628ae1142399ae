import pandas as pd
import pytest

import reportgen
from reportgen.releases.diff.differences import changed_tables
from reportgen.site import formats
from tests.releases.cohorts import analysed, command, patients, stored
from tests.studies_on_disk import WITHOUT_MODELS, cohort


@pytest.fixture
def diff(results, tmp_path, capsys):
    def run(new):
        releases = stored(results, tmp_path / "old"), stored(new, tmp_path / "new")
        assert command("diff", *releases, "--out", tmp_path / "changes.html") == 0
        return capsys.readouterr().out, (tmp_path / "changes.html").read_text(encoding="utf-8")

    return run


def lactate(results):
    row = results.table("odds_ratios").query("feature == 'lactate'").iloc[0]
    return formats.ratio(row["estimate"], row["ci_low"], row["ci_high"])


def test_equal_releases_show_no_change(results, diff):
    for text in diff(results):
        assert "Nothing changed" in text


def test_changed_findings_come_first(results, diff):
    new = analysed(patients(900, seed=1, lactate=-1.5).drop(columns="sex"), seed=3)
    said, page = diff(new)
    assert f"{lactate(results)} -> {lactate(new)}" in said
    assert "400 -> 900" in said and "seed: not set -> 3" in said and "Features removed: sex" in said
    places = [page.index(f"<h2>{title}</h2>") for title in ("Findings", "Data", "Settings", "Estimates")]
    assert places == sorted(places)
    assert "lactate" in page[page.index(">Changed<") : places[1]] and "Reversed" in page


def test_a_cutoff_is_paired_with_itself_when_its_feature_joins_the_findings(tmp_path):
    settings = {"outcome": "died", "features": {"noise": {"cutoffs": [0]}}, "methods": WITHOUT_MODELS}
    tables = {"old": cohort(900), "new": cohort(1200, seed=1).assign(noise=lambda t: t.noise + t.died)}
    releases = [stored(reportgen.analyze(data=table, **settings), tmp_path / name) for name, table in tables.items()]
    assert command("diff", *releases, "--out", tmp_path / "changes.html") == 0
    page = (tmp_path / "changes.html").read_text(encoding="utf-8")
    changed = page[page.index(">Changed<") :].partition("</table>")[0]
    assert changed.count("noise: the cutoff at 0") == page.count("noise: the cutoff at 0") == 2


def test_releases_a_few_people_apart_show_no_numbers(results, diff):
    for text in diff(analysed(patients()[1:])):
        assert "a few people apart" in text
        assert ">399<" not in text and "-> 399" not in text and lactate(results) not in text


def test_tables_agree_to_one_part_in_a_million_whatever_their_order_or_wording():
    table = pd.DataFrame({"feature": ["a", "b"], "estimate": [1e-5, 2e-5], "n": [3_000_000, 5], "note": "x"})
    noisy = table.assign(estimate=table["estimate"] * (1 + 1e-7), note="y")[::-1]
    assert changed_tables({"t": table}, {"t": noisy}) == {}
    for changed in (table.assign(estimate=[1.001e-5, 2e-5]), table.assign(n=[3_000_001, 5]), table[:1]):
        assert list(changed_tables({"t": table}, {"t": changed})) == ["t"]
