import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from typer.testing import CliRunner

from reportgen.commands.check import print_checkup
from reportgen.commands.cli import app
from reportgen.commands.init import write_starter
from reportgen.data import read_dataset
from reportgen.errors import InputError
from reportgen.study.file import load_study


@pytest.fixture
def cohort():
    """Synthetic visits, two for each person."""
    rng, n = np.random.default_rng(0), 200
    died = rng.integers(0, 2, n)
    return pd.DataFrame(
        {
            "visit_id": np.arange(n) + 5000,
            "patient_id": [f"P{i // 2}" for i in range(n)],
            "[bold]age[/x]": rng.integers(20, 90, n),
            "weight": np.where(np.arange(n) < 10, 999, rng.integers(50, 110, n)),
            "glucose": np.where(np.arange(n) < 10, 999, rng.integers(50, 600, n)),
            "race": rng.integers(1, 4, n),
            "unit": rng.choice(["MICU", "CCU"], n),
            "crp": ["clotted", *rng.uniform(1, 9, n - 1).round(1)],
            "discharge_score": np.where(died, rng.integers(1, 30, n), rng.integers(300, 400, n)),
            "died": died,
        }
    )


def start(folder, frame, outcome=("died",), factorial=False, event=None):
    frame.to_csv(folder / "stays.csv", index=False)
    return write_starter(folder / "stays.csv", list(outcome), factorial, folder / "study" / "s.toml", event)


def checkup(path):
    study = load_study(path)
    print_checkup(study, read_dataset(study), Console(file=(out := io.StringIO()), width=200))
    return out.getvalue()


def test_the_starter_reads_unedited_and_marks_what_needs_thought(tmp_path, cohort):
    path = start(tmp_path, cohort)
    study, text = load_study(path), path.read_text(encoding="utf-8")
    assert (study.data.path, study.data.id, study.data.exclude) == ("../stays.csv", "patient_id", ["crp"])
    assert read_dataset(study).people() == 100
    assert re.search(r'Likely leak.*\n(.*\n)?    # "discharge_score",', text)
    assert "[features.glucose]\n# missing = [999]" in text
    assert '[features.race]\n# type = "category"' in text


def test_the_options_in_comments_are_valid_when_switched_on(tmp_path, cohort):
    path = start(tmp_path, cohort)
    text = re.sub(r'(?m)^( *)# (?=\w+ = |\[|")', r"\1", path.read_text(encoding="utf-8"))
    path.write_text(text.replace("COLUMN", "weight"), encoding="utf-8")
    kinds = {feature.name: feature.kind for feature in read_dataset(load_study(path)).features}
    assert kinds == dict.fromkeys(["[bold]age[/x]", "weight", "glucose"], "number") | {
        "race": "category",
        "unit": "binary",
    }


def test_an_unclear_event_is_asked_for(tmp_path, cohort):
    cohort["status"] = cohort.pop("died") + 1
    with pytest.raises(InputError, match="--event"):
        start(tmp_path, cohort, ["status"])
    assert not (tmp_path / "study").exists()
    study = load_study(start(tmp_path, cohort, ["status", "unit", "discharge_score"], event=["2", "CCU"]))
    assert [outcome.event for outcome in study.outcomes] == [[2], ["CCU"], None]


def test_the_default_file_is_never_overwritten(tmp_path, cohort, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort.to_csv("t.csv")
    before = write_starter(Path("t.csv"), ["died"], False, None).read_bytes()
    with pytest.raises(InputError, match="already exists"):
        write_starter(Path("t.csv"), ["weight"], False, None)
    assert (tmp_path / "study.toml").read_bytes() == before


@given(st.text(st.sampled_from("\"'\\#[].=*?\n\x7f é年😀a"), max_size=8))
def test_any_name_is_quoted(tmp_path_factory, name):
    frame = pd.DataFrame({f"x{name}x": [1.5, 2.5, 4, 8] * 5, f"y{name}y": [0, 0, 1, 0, 1] * 4})
    dataset = read_dataset(load_study(start(tmp_path_factory.mktemp("init"), frame, [f"y{name}y"])))
    assert (dataset.outcome.values.sum(), dataset.column(0).sum()) == (8, 80)


def test_a_sweep_keeps_only_its_factors(tmp_path):
    rng = np.random.default_rng(0)
    runs = pd.MultiIndex.from_product([[0, 0.5, 1], [1, 2], range(30)], names=["a", "b", "replicate"]).to_frame()
    runs = runs.assign(run_id=range(180), sampled=rng.random(180), y=runs.a * runs.b)
    path = start(tmp_path, runs.assign(other_result=runs.a + rng.normal(0, 0.1, 180)), ["y"], factorial=True)
    study = load_study(path)
    assert (study.factorial, study.data.id) == (True, "run_id")
    assert [feature.name for feature in read_dataset(study).features] == ["a", "b", "sampled"]
    assert "Design" in checkup(path)


def test_the_checkup_shows_every_column_and_keeps_markup_as_text(tmp_path, cohort):
    text = checkup(start(tmp_path, cohort))
    assert all(name in text for name in cohort)
    assert f"{cohort.died.sum()} events in 200 rows" in text and "100 distinct ids" in text
    assert '"discharge_score" is a likely leak' in text and "999 is read as missing" in text


def test_the_checkup_of_a_wide_table_is_short(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 500))).add_prefix("g").assign(died=[0, 1] * 30)
    text = checkup(start(tmp_path, frame))
    assert "and 492 more" in text and len(text.splitlines()) < 20


def test_the_terminal_tells_what_became_of_each_column_that_is_left_out(tmp_path, cohort):
    cohort.assign(seen="2020-01-01").to_csv(tmp_path / "t.csv", index=False)
    write_starter(tmp_path / "t.csv", ["died"], False, tmp_path, say=(said := []).append)
    assert all(f'Left out "{name}": ' in said[0] for name in ("visit_id", "patient_id", "crp", "seen"))


def init(folder, *options):
    command = ["init", str(folder / "t.csv"), "--out", str(folder / "s.toml"), *options]
    result = CliRunner().invoke(app, command)
    return (
        read_dataset(load_study(folder / "s.toml")) if result.exit_code == 0 else f"{result.output}{result.exception}"
    )


ROWS = "".join(f"{20 + i % 9};{i / 4};{i % 2}\n" for i in range(30))


@pytest.mark.parametrize(
    ("content", "advice", "options"),
    [
        (ROWS.encode(), "--outcome 3", ["--outcome", "3"]),
        (ROWS.encode(), "--columns", ["--outcome", "died", "--columns", "age, dose,died"]),
        (f"âge;dose;died\n{ROWS}".encode("cp1252"), "--encoding", ["--outcome", "died", "--encoding", "cp1252"]),
        (
            f"age;dose;died\n{ROWS}".replace(";0\n", ";Nein\n").replace(";1\n", ";Ja\n").encode(),
            'for example, --event "Ja".',
            ["--outcome", "died", "--event", "Ja"],
        ),
    ],
)
def test_init_s_advice_works(tmp_path, content, advice, options):
    (tmp_path / "t.csv").write_bytes(content)
    assert advice in init(tmp_path, "--outcome", "died")
    dataset = init(tmp_path, *options)
    assert (len(dataset), len(dataset.features), dataset.outcome.values[:2].tolist()) == (30, 2, [0, 1])


@pytest.mark.parametrize(
    ("outcome", "options", "kinds"),
    [
        ("falls", ["--type", "count"], ["count"]),
        ("grade", ["--levels", "mild, moderate,severe"], ["ordinal"]),
        ("grade", ["--type", "classes"], ["binary"] * 3),
    ],
)
def test_init_offers_and_writes_each_kind_of_outcome(tmp_path, outcome, options, kinds):
    rng = np.random.default_rng(0)
    columns = {"falls": rng.poisson(3, 90), "grade": rng.choice(["mild", "moderate", "severe"], 90)}
    pd.DataFrame(columns | {"years": rng.uniform(1, 3, 90)}).to_csv(tmp_path / "t.csv", index=False)
    time = "years" if outcome == "falls" else None
    with pytest.raises(InputError, match=r"--type count, --type classes, .* --levels"):
        write_starter(tmp_path / "t.csv", [outcome], False, tmp_path / "s.toml", time=time)
    arguments = ["init", str(tmp_path / "t.csv"), "--outcome", outcome, "--out", str(tmp_path / "s.toml"), *options]
    CliRunner().invoke(app, arguments + (["--time", time] if time else []), catch_exceptions=False)
    assert [each.kind.name for each in read_dataset(load_study(tmp_path / "s.toml")).outcomes] == kinds


def test_a_bad_time_gets_advice_that_works_with_no_study_file_yet(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(60, 9, 90), "died": rng.integers(0, 2, 90), "t": rng.uniform(1, 30, 90)})
    frame.assign(t=frame.t.mask(frame.index == 7)).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="run init without --time") as refusal:
        write_starter(tmp_path / "t.csv", ["died"], False, tmp_path / "s.toml", time="t")
    path = write_starter(tmp_path / "t.csv", ["died"], False, tmp_path / "s.toml")
    keep = re.search(r"keep = \[.*?\]", str(refusal.value))[0]
    text = path.read_text().replace("\n[data]", f"\n[data]\n{keep}")
    path.write_text(text.replace("\n[[outcomes]]", '\n[[outcomes]]\ntime = "t"'))
    assert len(read_dataset(load_study(path))) == 89


def test_a_coded_exposure_is_offered_labels_that_work(tmp_path, cohort):
    cohort.assign(arm=[1, 1, 2, 2] * 50).to_csv(tmp_path / "stays.csv", index=False)
    path = tmp_path / "s.toml"
    options = ["--outcome", "died", "--exposure", "arm", "--out", str(path)]
    assert CliRunner().invoke(app, ["init", str(tmp_path / "stays.csv"), *options]).exit_code == 0
    start, table, rest = path.read_text().partition("[features.arm]")
    path.write_text(start + table + re.sub("# (?=labels|reference)", "", rest))
    (arm,) = (feature for feature in read_dataset(load_study(path)).features if feature.name == "arm")
    assert arm.levels == ("LABEL 1", "LABEL 2")


def test_switching_to_a_suggested_summary_of_a_series_brings_no_warning(tmp_path):
    steps = [(run, run % 4, day, (run + 3) * (9 - day)) for run in range(12) for day in range(8)]
    path = start(tmp_path, pd.DataFrame(steps, columns=["run", "dose", "day", "cells"]), ["cells"], factorial=True)
    text = path.read_text().replace("# cells_peak", "cells_peak").replace('column = "cells"', 'column = "cells_peak"')
    path.write_text(text)
    assert "cells_peak: a number" in (said := checkup(path)) and "Left out, since" not in said
