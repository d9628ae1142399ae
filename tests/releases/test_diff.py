import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.releases.diff.differences import changed_tables
from reportgen.results.report import Report, Row
from reportgen.site import formats
from reportgen.site.changes.numbers import shift
from reportgen.site.changes.opening import opening
from reportgen.site.findings.effects import step_of
from tests.releases.cohorts import analysed, command, patients, stored


@pytest.fixture
def diff(results, tmp_path, capsys):
    def run(new):
        releases = stored(results, tmp_path / "old"), stored(new, tmp_path / "new")
        assert command("diff", *releases, "--out", tmp_path / "changes.html") == 0
        return capsys.readouterr().out, (tmp_path / "changes.html").read_text(encoding="utf-8")

    return run


def lactate(results, step=1):
    row = results.table("odds_ratios").query("feature == 'lactate'").iloc[0]
    return formats.ratio(*row[["estimate", "ci_low", "ci_high"]].astype(float) ** step)


def test_equal_releases_show_no_change(results, diff):
    for text in diff(results):
        assert "Nothing changed" in text


def test_changed_conclusions_come_first(results, diff):
    new = analysed(patients(900, seed=1, lactate=-1.5).drop(columns="sex"), seed=3)
    said, page = diff(new)
    assert said.startswith("500 more people. 1 conclusion changed: lactate has reversed its direction.\n")
    step = step_of(Report(new), "lactate")
    assert f"{lactate(results, step)} -> {lactate(new, step)}" in said
    assert "400 -> 900" in said and "seed: not set -> 3" in said and "Features removed: sex" in said
    places = [page.index(f"<h2>{title}</h2>") for title in ("Findings", "Data", "Settings", "Estimates")]
    assert places == sorted(places) and "Reversed" in page


def test_another_order_step_or_reference_changes_no_conclusion(results, diff):
    rows = pd.concat([patients(), patients(601, seed=2, lactate=3)], ignore_index=True)
    new = analysed(rows, features={"age": {"per": 7}, "sex": {"reference": "F"}})
    assert diff(new)[0].startswith("601 more people. No conclusion changed.\n")


@pytest.mark.parametrize(
    ("now", "margin", "said"),
    [
        (0.76, 0.02, "fell from 0.800 (0.780 to 0.820) to 0.760 (0.740 to 0.780)"),
        (0.84, 0.02, "rose from 0.800 (0.780 to 0.820) to 0.840 (0.820 to 0.860)"),
        (0.76, 0.06, "did not clearly change: it was 0.80 (0.78 to 0.82) and is now 0.76 (0.70 to 0.82)"),
        (0.76, float("nan"), "was 0.800 (0.780 to 0.820) and is now 0.760"),
        (0.8, 0.02, "stayed at 0.800 (0.780 to 0.820)"),
    ],
)
def test_a_score_rises_or_falls_only_beyond_its_margin(now, margin, said):
    kept = reportgen.load(Path(__file__).with_name("format1"))
    scores = kept.table("performance")
    old, new = (
        Report(replace(kept, tables=kept.tables | {"performance": table}))
        for auc, half in ((0.8, 0.02), (now, margin))
        for table in [scores.assign(estimate=auc, ci_low=auc - half, ci_high=auc + half)]
    )
    assert opening(old, new, []) == f"The same number of people. No conclusion changed. AUC {said}."


@pytest.mark.parametrize(
    ("before", "now", "name"),
    [
        ((0.1, 0.5), (-0.15, 0.4), "The other way, but not clear"),
        ((0.1, 0.5), (-0.4, 0.01), "Now clear, and the other way"),
        ((0.3, 0.01), (-0.4, 0.01), "Reversed"),
        ((0.3, 0.01), (0.4, 0.01), "Stronger"),
    ],
)
def test_a_flipped_sign_is_not_stronger(before, now, name):
    rows = (Row(coef=coef, q_value=q, se=0.1, per=1, reference=None) for coef, q in (before, now))
    assert shift(*rows).name == name


def test_releases_a_few_people_apart_are_shown_rounded(results, diff):
    new = analysed(patients()[1:])
    for text in diff(new):
        assert "a few people apart" in text and "About the same number of people" in text
        assert ">399<" not in text and "-> 399" not in text and lactate(new) not in text


def test_tables_agree_to_one_part_in_a_million_whatever_their_order_or_wording():
    table = pd.DataFrame({"feature": ["a", "b"], "estimate": [1e-5, 2e-5], "n": [3_000_000, 5], "note": "x"})
    noisy = table.assign(estimate=table["estimate"] * (1 + 1e-7), note="y")[::-1]
    assert changed_tables({"t": table}, {"t": noisy}) == {}
    for changed in (table.assign(estimate=[1.001e-5, 2e-5]), table.assign(n=[3_000_001, 5]), table[:1]):
        assert list(changed_tables({"t": table}, {"t": changed})) == ["t"]


def test_a_rounded_ratio_is_never_printed_at_its_own_limit(tmp_path):
    old, new = stored(analysed(patients(100)), tmp_path / "old"), stored(analysed(patients(100)[4:]), tmp_path / "new")
    assert command("diff", old, new, "--out", tmp_path / "changes.html") == 0
    text = " ".join(re.sub(r"<[^>]*>", " ", (tmp_path / "changes.html").read_text(encoding="utf-8")).split())
    assert "(interval lost in rounding)" in text
    for estimate, low, high in re.findall(r"≈([\d.]+) \(([\d.]+) to ([\d.]+)\)", text):
        assert float(low) < float(estimate) < float(high)
