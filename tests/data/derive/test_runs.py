from itertools import product

import numpy as np
import pandas as pd
import pytest

from reportgen.commands.init import write_starter
from reportgen.data import read_dataset
from reportgen.data.readers import batches
from reportgen.data.readers.pattern_finding import find_pattern
from reportgen.study.file import load_study

PATH = "dose_{dose}/{soil}/rep{rep}.csv"
DATA = {"design": "factorial", "series": "day"}
DERIVE = {"y": "mean(n)", "low": "duration(n < 50)", "relative": "mean(n / baseline(n, dose == 0))"}
OUTCOMES = [{"column": name} for name in DERIVE]


@pytest.fixture(scope="module")
def steps():
    """Synthetic runs. The first ones stop early, so that the longest comes late."""
    rng, runs = np.random.default_rng(0), []
    for dose, soil, rep in product([0, 5, 20], ["clay", "sand"], [1, 2, 3]):
        days = np.arange(0, 12 if len(runs) < 4 else 24, 2)
        n = rng.integers(20, 40, len(days)) + 40 * (soil == "sand") + dose
        runs.append(pd.DataFrame({"dose": dose, "soil": soil, "rep": rep, "day": days, "n": n}))
    return pd.concat(runs, ignore_index=True)


@pytest.fixture
def files(tmp_path, steps):
    for (dose, soil, rep), run in steps.groupby(["dose", "soil", "rep"]):
        path = tmp_path / PATH.format(dose=f"{dose:03}", soil=soil, rep=rep)
        path.parent.mkdir(parents=True, exist_ok=True)
        run[["day", "n"]].to_csv(path, index=False)
    return tmp_path


def by_pandas(steps):
    wide = steps.pivot(index=["dose", "soil", "rep"], columns="day", values="n").ffill(axis=1)
    controls = wide.loc[0].groupby("soil").mean().loc[wide.index.get_level_values("soil")].to_numpy()
    return pd.DataFrame(
        {"y": wide.mean(axis=1), "low": (wide < 50).sum(axis=1) * 2, "relative": (wide / controls).mean(axis=1)}
    )


def runs_of(dataset, decoded):
    return pd.DataFrame(decoded(dataset)).sort_values(["dose", "soil", "y"])[list(DERIVE)].to_numpy()


@pytest.mark.parametrize("form", ["files", "small batches", "numbered", "replicates", "shuffled"])
def test_runs_equal_pandas_however_they_were_saved(read, decoded, steps, files, monkeypatch, form):
    if form == "small batches":
        monkeypatch.setattr(batches, "BATCH_BYTES", 200)
    numbered = steps.assign(rep=steps.groupby(["dose", "soil", "rep"]).ngroup())
    content, data = {
        "numbered": (numbered, {"id": "rep"}),
        "replicates": (steps, {"id": "rep", "features": ["dose", "soil"]}),
        "shuffled": (numbered.sample(frac=1, random_state=0), {"id": "rep"}),
    }.get(form, (None, {}))
    dataset = read(content, PATH, DATA | data, derive=DERIVE, outcomes=OUTCOMES)
    np.testing.assert_allclose(runs_of(dataset, decoded), by_pandas(steps).sort_values(["dose", "soil", "y"]))
    assert [feature.name for feature in dataset.features] == ["dose", "soil"] and dataset.person is None
    assert any("4 of 18 runs stop early" in notice.text for notice in dataset.reading.notices)
    (series,) = dataset.series
    np.testing.assert_allclose(series.values.mean(axis=1), dataset.outcomes[0].values, rtol=1e-6)


def test_baseline_of_final_values_falls_back_on_all_controls(derived):
    frame = pd.DataFrame({"dose": [0, 0, 1, 1, 1], "soil": [*"ababc"], "n": [10, 30, 5, 6, 8]})
    columns, notices = derived(
        frame, {"y": "n / baseline(n, dose == 0)"}, design="factorial", features=["dose", "soil"]
    )
    assert columns["y"] == [1, 1, 0.5, 0.2, 0.4] and "1 of 5 runs have no control" in notices


def rewritten(change):
    return lambda path: path.write_text(change(path.read_text()))


@pytest.mark.parametrize(
    ("damage", "named", "words"),
    [
        (rewritten(lambda text: text[:-2]), "rep2.csv", "truncated"),
        (rewritten(lambda text: text + "24\n"), "rep2.csv, line 14", "fields"),
        (rewritten(lambda text: "day,n\n"), "rep2.csv", "no rows"),
        (rewritten(lambda text: ""), "rep2.csv", "empty"),
        (rewritten(lambda text: text + "22,5\n"), "rep2.csv, line 14", "repeats a time"),
        (rewritten(lambda text: text + ",5\n"), "rep2.csv, line 14", "holds no time"),
        (rewritten(lambda text: text + "24,error\n"), "rep2.csv, line 14", '"error"'),
        (rewritten(lambda text: text.replace("day,n", "day,m")), "rep2.csv", "differ in their columns"),
        (lambda path: path.rename(path.with_name("run2.csv")), "run2.csv", "does not fit"),
        (lambda path: path.rename(path.with_name("rep2 copy.csv")), "rep2 copy.csv", "does not fit"),
    ],
)
def test_a_faulty_file_is_named(refusal, files, damage, named, words):
    damage(files / "dose_005/sand/rep2.csv")
    message = refusal(None, PATH, DATA, derive={"y": "mean(n)"})
    assert f"dose_005/sand/{named}" in message and words in message


def test_a_file_that_is_cut_at_the_end_of_a_line_is_named(read, files):
    rewritten(lambda text: "".join(text.splitlines(True)[:4]))(files / "dose_005/sand/rep2.csv")
    notices = read(None, PATH, DATA, derive={"y": "mean(n)"}).reading.notices
    assert any("stops first is in dose_005/sand/rep2.csv." in notice.text for notice in notices)


def test_no_control_run(refusal, files):
    message = refusal(None, PATH, DATA, derive={"y": "mean(n / baseline(n, dose == 1))"})
    assert "no control run" in message and PATH in message


def test_a_run_cut_in_two_is_refused(refusal, steps, tmp_path):
    numbered = steps.assign(rep=steps.groupby(["dose", "soil", "rep"]).ngroup())
    numbered[:100].to_csv(tmp_path / "part1.csv", index=False)
    numbered[100:].to_csv(tmp_path / "part2.csv", index=False)
    assert "goes on in part2.csv" in refusal(None, "part*.csv", DATA | {"id": "rep"}, derive={"y": "mean(n)"})


def test_the_checksum_covers_what_the_paths_say(read, files):
    before = read(None, PATH, DATA, derive={"y": "mean(n)"}).reading.sha256
    (files / "dose_020").rename(files / "dose_030")
    assert read(None, PATH, DATA, derive={"y": "mean(n)"}).reading.sha256 != before


@pytest.mark.parametrize("given", ["", "*/*/*.csv", "long.csv"])
def test_init_finds_the_series_and_the_factors(files, steps, given):
    steps.to_csv(files / "long.csv", index=False)
    path = write_starter(files / given, ["n"], True, files / "s.toml")
    path.write_text(path.read_text().replace("# n_", "n_"))
    study = load_study(path)
    dataset = read_dataset(study)
    assert study.data.path == (given if given == "long.csv" else PATH.replace("soil", "factor_2"))
    assert (len(dataset), len(dataset.features), len(study.derive)) == (18, 2, 6)


def test_behaviorspace_with_every_step(shared_faults, tmp_path):
    path = write_starter(shared_faults / "every_step.csv", ["sick"], True, tmp_path / "s.toml")
    saved = pd.read_csv(shared_faults / "every_step.csv", skiprows=6).groupby("[run number]").sick.last()
    assert read_dataset(load_study(path)).outcome.values.tolist() == saved.tolist()


def test_the_shared_gene_drive_runs_equal_their_answers(shared_data, decoded):
    runs = pd.DataFrame(decoded(read_dataset(load_study(shared_data / "pgsit_series"))))
    answers = pd.read_csv(shared_data / "pgsit_series" / "answers_runs.csv").sort_values(["ratio", "efficacy", "rep"])
    np.testing.assert_allclose(runs.astype(float), answers[runs.columns], atol=1e-8)


def test_an_outcome_that_the_end_of_a_run_cuts_short_is_a_caution(read, files):
    dataset = read(None, PATH, DATA, derive={"y": "duration(n < 50)", "other": "duration(n > 0)"})
    headlines = {notice.headline for notice in dataset.reading.notices} - {""}
    assert headlines == {"y is cut short by the end of some runs.", "Some runs stop early."}


def test_init_names_a_factor_that_ends_in_a_digit(tmp_path):
    for name in ("R0=1.5_k2_3.csv", "R0=2.5_k2_4.csv"):
        (tmp_path / name).write_text("day,n\n0,1\n")
    assert find_pattern(tmp_path).endswith("/R0={R0}_k2_{k2}.csv")
