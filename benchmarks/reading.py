"""Time reading against pyarrow's own CSV reader, on synthetic tables.

    python benchmarks/reading.py [--megabytes 1000] [--only clean,mixed,tall,wide,long]

Each measurement is a fresh process, with imports done before the clock starts. The best of three counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas  # noqa: F401 (pyarrow imports it on first use, which neither side should pay for)
import pyarrow as pa
from pyarrow import csv

from reportgen.data.assemble import load
from reportgen.study.file import load_study

STUDY = '[data]\npath = "table.csv"\nid = "id"\n{long}\n[[outcomes]]\ncolumn = "y"\n'
LONG = 'long = { path = "pairs.csv", id = "id", feature = "feature", value = "value" }'


def write_table(folder, rows, numbers, flags=0, texts=0, long=""):
    rng, step = np.random.default_rng(0), 100_000
    with (folder / "table.csv").open("wb") as file:
        for start in range(0, rows, step):
            n = min(step, rows - start)
            columns = {"id": np.arange(start, start + n), "y": rng.integers(0, 2, n)}
            columns |= {f"x{j}": rng.normal(50, 20, n).round(4) for j in range(numbers)}
            columns |= {f"flag{j}": rng.integers(0, 2, n) for j in range(flags)}
            columns |= {f"unit{j}": rng.choice(["medical", "surgical", "cardiac"], n) for j in range(texts)}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=start == 0))
    (folder / "study.toml").write_text(STUDY.format(long=long), encoding="utf-8")


def write_long(folder, people=100_000, features=10_000, each=100):
    write_table(folder, people, numbers=1, long=LONG)
    stride = features // each
    feature = np.arange(each) * stride + np.random.default_rng(0).integers(0, stride, (people, each))
    pairs = {"id": np.repeat(np.arange(people), each), "feature": feature.ravel() * 1000 + 102}
    csv.write_csv(pa.table(pairs | {"value": np.ones(people * each, np.int8)}), folder / "pairs.csv")


def peak_megabytes():
    status = Path("/proc/self/status")
    lines = status.read_text(encoding="utf-8").splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), float("nan"))


def measure(reader, folder):
    study = load_study(folder)
    wall, cpu = time.perf_counter(), time.process_time()
    kept = load(study, None) if reader == "reportgen" else [csv.read_csv(path) for path in folder.glob("*.csv")]
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, peak_megabytes(), len(kept)]))


def compare(title, folder):
    runs = {"pyarrow": [], "reportgen": []}
    for reader in [*runs] * 3:
        command = [sys.executable, __file__, "--measure", reader, str(folder)]
        runs[reader].append(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
    theirs, ours = (np.min(times, axis=0) for times in runs.values())
    size = sum(path.stat().st_size for path in folder.glob("*.csv")) / 1e6
    print(
        f"{title} ({size:,.0f} MB): {ours[0]:.2f} s, {ours[0] / theirs[0]:.2f}x pyarrow; "
        f"CPU {ours[1]:.2f} s, {ours[1] / theirs[1]:.2f}x; peak {ours[2]:,.0f} MB against {theirs[2]:,.0f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--only", default="clean,mixed,tall,wide,long")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.measure[0], Path(options.measure[1]))
    size = options.megabytes * 10**6
    cases = {
        "clean": ("50 numbers", lambda folder: write_table(folder, size // 403, 50)),
        "mixed": ("30 numbers, 10 flags, 10 texts", lambda folder: write_table(folder, size // 369, 30, 10, 10)),
        "tall": ("1 million x 50", lambda folder: write_table(folder, 10**6, 50)),
        "wide": ("200 x 10,000", lambda folder: write_table(folder, 200, 10_000)),
        "long": ("100,000 x 10,000 in long form", write_long),
    }
    for name in options.only.split(","):
        title, write = cases[name]
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))
            compare(title, Path(folder))
    return None


if __name__ == "__main__":
    main()
