"""Time the way from raw rows to the study's table against hand-written pandas, on synthetic data.

    python benchmarks/preparing.py [--only visits,runs,many] [--rows 10000000] [--files 100000]

Each measurement is a fresh process on one thread, with imports done before the clock starts. The best of three
counts, and the answers must agree.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from reading import peak_megabytes

from reportgen.data.assemble import load
from reportgen.study.file import load_study

VISITS = """
data = { path = "visits.csv", id = "id", series = "day" }
outcomes = [{ column = "died" }]
[derive]
lactate_first = "first(lactate)"
lactate_last = "last(lactate)"
lactate_max = "max(lactate)"
lactate_early = "max(lactate, day <= 30)"
lactate_count = "count(lactate)"
sbp_min = "min(sbp)"
sbp_mean = "mean(sbp)"
sbp_last = "last(sbp)"
dose_sum = "sum(dose)"
low_from = "first_time(sbp < 90)"
"""
RUNS = """
data = { path = "ratio_{ratio}/{efficacy}/rep{rep}.csv", design = "factorial", series = "Time" }
outcomes = [{ column = "wop" }, { column = "tti" }, { column = "tto" }, { column = "cpt" }, { column = "eliminated" }]
[derive]
females = "WW + WR + RR"
share = "females / first(females)"
wop = "duration(share < 0.1)"
tti = "first_time(share < 0.1)"
tto = "last_time(share < 0.1)"
cpt = "mean(share)"
eliminated = "last(females) == 0"
"""
STEPS = 400


def write_visits(folder, rows):
    """A hundred visits for each person, in order of time as a laboratory would export them."""
    rng, people = np.random.default_rng(0), rows // 100
    died = rng.integers(0, 2, people)
    with (folder / "visits.csv").open("wb") as file:
        for visit in range(100):
            ids = rng.permutation(people)
            columns = {"id": ids + 1, "day": 3 * visit + rng.integers(0, 3, people), "died": died[ids]}
            columns["lactate"] = pa.array(rng.lognormal(0.5, 0.5, people).round(1), mask=rng.random(people) < 0.3)
            columns |= {"sbp": rng.normal(120, 13, people).round(), "dose": rng.uniform(0, 9, people).round(1)}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=visit == 0))
    (folder / "study.toml").write_text(VISITS, encoding="utf-8")


def visits_by_pandas(folder):
    visits = pd.read_csv(folder / "visits.csv").sort_values(["id", "day"])
    visits["early"], visits["low"] = visits.lactate.where(visits.day <= 30), visits.day.where(visits.sbp < 90)
    return visits.groupby("id").agg(
        died=("died", "first"),
        **{f"lactate_{name}": ("lactate", name) for name in ("first", "last", "max", "count")},
        **{f"sbp_{name}": ("sbp", name) for name in ("min", "mean", "last")},
        lactate_early=("early", "max"),
        dose_sum=("dose", "sum"),
        low_from=("low", "min"),
    )


def write_runs(folder, files):
    """25 settings. Each has 50 different runs, which repeat where more files are wanted."""
    rng, time = np.random.default_rng(0), np.arange(1, STEPS + 1)
    for ratio in range(100, 600, 100):
        for efficacy in range(200, 1200, 200):
            (home := folder / f"ratio_{ratio}" / f"{efficacy:06}").mkdir(parents=True)
            rates = ratio * efficacy / 1e7 * rng.uniform(0.5, 1.5, (50, 1))
            counts = rng.poisson(10_000 * np.exp(-rates * time)[..., None] * [0.9, 0.09, 0.01])
            lines = (zip(time, run.tolist(), strict=True) for run in counts)
            texts = ["Time,Patch,WW,WR,RR\n" + "".join(f"{t},0,{a},{b},{c}\n" for t, (a, b, c) in run) for run in lines]
            for rep in range(files // 25):
                (home / f"rep{rep}.csv").write_text(texts[rep % 50], encoding="utf-8")
    (folder / "study.toml").write_text(RUNS, encoding="utf-8")


def runs_by_pandas(folder):
    rows = []
    for path in folder.glob("ratio_*/*/rep*.csv"):
        run = pd.read_csv(path)
        females = run.WW + run.WR + run.RR
        share = females / females.iloc[0]
        low = run.Time[share < 0.1]
        factors = {"ratio": float(path.parts[-3].removeprefix("ratio_")), "efficacy": float(path.parts[-2])}
        outcomes = {"wop": len(low), "tti": low.min(), "tto": low.max(), "cpt": share.mean()}
        rows.append(factors | outcomes | {"eliminated": females.iloc[-1] == 0})
    return pd.DataFrame(rows)


def by_reportgen(folder):
    data = load(load_study(folder), None)
    columns = {feature.name: data.column(j) for j, feature in enumerate(data.features)}
    return pd.DataFrame(columns | {outcome.name: outcome.values for outcome in data.outcomes})


def measure(name, folder):
    pa.set_cpu_count(1)
    pa.set_io_thread_count(1)
    load_study(folder)
    wall, cpu = time.perf_counter(), time.process_time()
    table = globals()[name](folder)
    costs = [time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes()]
    print(json.dumps([costs, table.astype(float).sum().to_dict()]))


def measured(name, folder, repeats):
    command = [sys.executable, __file__, "--measure", name, str(folder)]
    runs = [json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) for _ in range(repeats)]
    return np.min([costs for costs, _ in runs], axis=0), pd.Series(runs[0][1])


def compare(title, folder, peer, repeats):
    ours, answers = measured("by_reportgen", folder, repeats)
    line = f"{title}: {ours[0]:.2f} s, CPU {ours[1]:.2f} s, peak {ours[2]:,.0f} MB"
    if peer:
        theirs, expected = measured(peer, folder, repeats)
        np.testing.assert_allclose(answers[expected.index], expected, rtol=1e-9)
        line += f"; pandas {theirs[0]:.2f} s, CPU {theirs[1]:.2f} s, {theirs[2]:,.0f} MB: {theirs[1] / ours[1]:.1f}x"
    print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="visits,runs,many")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure[0], Path(options.measure[1]))
    cases = {
        "visits": ("{:,} visits, ten summaries", write_visits, options.rows, "visits_by_pandas", 3),
        "runs": ("{:,} files of 400 steps, five outcomes", write_runs, 1250, "runs_by_pandas", 3),
        "many": ("{:,} files of 400 steps", write_runs, options.files, None, 1),
    }
    for name in options.only.split(","):
        title, write, size, peer, repeats = cases[name]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), size)
            compare(title.format(size), Path(folder), peer, repeats)
    return None


if __name__ == "__main__":
    main()
