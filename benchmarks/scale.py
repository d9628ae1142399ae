"""Whole builds of synthetic studies, from 200 rows to a million and from 5 features to 10,000.

    python benchmarks/scale.py [--only growth,corners,sparse,kinds,calls]

Each figure is a fresh process with nothing cached but the compiled kernels and charts.
"""

import argparse
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa
from processes import build, measured, reportgen
from pyarrow import csv

from reportgen.study import ModelKind

STUDY = '[data]\npath = "table.csv"\nid = "id"\n{long}\n[[outcomes]]\ncolumn = "y"\n[[models]]\nkind = "{kind}"\n'
LONG = 'long = { path = "pairs.csv", id = "id", feature = "feature" }'
PYTHON_CALLS = {
    "analyze": "reportgen.analyze(sys.argv[1], cache=False)",
    "load, table, chart": "r = reportgen.load(sys.argv[2]); r.table('smd'); r.chart('risk_curves', feature='x0')",
}


def dense(root, rows, features, kind="gradient_boosting"):
    """Rounded and unrounded numbers, skewed ones with gaps, flags and categories. The first five carry signal."""
    folder, rng = root / f"{rows}x{features}", np.random.default_rng(rows + features)
    if not folder.exists():
        folder.mkdir()
        columns, logit = {"id": np.arange(rows)}, np.full(rows, -1.5)
        for j in range(features):
            z = rng.normal(size=rows)
            logit += {0: 0.8 * z, 1: 0.4 * z**2, 2: -0.5 * z, 3: 0.7 * (z > 0.5), 4: 0.3 * z}.get(j, 0)
            columns[f"x{j}"] = [
                lambda z: (60 + 15 * z).round(),
                lambda z: z.round(5),
                lambda z: pa.array(np.exp(z).round(2), mask=rng.random(rows) < 0.3),
                lambda z: (z > 0.5).astype(np.int8),
                lambda z: np.array(list("abcd"))[np.digitize(z, [-1, 0, 1])],
            ][j % 5](z)
        columns["y"] = (rng.random(rows) < 1 / (1 + np.exp(-logit))).astype(np.int8)
        csv.write_csv(pa.table(columns), folder / "table.csv")
    (folder / "study.toml").write_text(STUDY.format(long="", kind=kind), encoding="utf-8")
    return folder


def sparse(root, rows=100_000, features=10_000):
    """1% filled, with a few common features and a long tail of rare ones. Fifty carry signal."""
    folder, rng = root / f"sparse{rows}x{features}", np.random.default_rng(1)
    folder.mkdir()
    share = 1 / (np.arange(features) + 100.0)
    counts = rng.binomial(rows, share * 0.01 * features / share.sum())
    people = [rng.choice(rows, count, replace=False) for count in counts]
    logit = np.full(rows, -3.0)
    for j in rng.choice(features // 5, 50, replace=False):
        logit[people[j]] += rng.normal(0.4, 0.6)
    y = (rng.random(rows) < 1 / (1 + np.exp(-logit))).astype(np.int8)
    csv.write_csv(pa.table({"id": np.arange(rows), "y": y}), folder / "table.csv")
    pairs = {"id": np.concatenate(people), "feature": np.repeat(np.arange(features) * 1000 + 102, counts)}
    csv.write_csv(pa.table(pairs), folder / "pairs.csv")
    (folder / "study.toml").write_text(STUDY.format(long=LONG, kind="lasso"), encoding="utf-8")
    return folder


def cold(study, *options):
    cost = build(study, study.parent / "site", "--no-cache", *options)
    print(f"{' '.join([study.name, *options]):34}{cost}", flush=True)
    return cost


def growth(root):
    for sizes in (((10_000, 50), (100_000, 50), (1_000_000, 50)), ((10_000, 50), (10_000, 500), (10_000, 5000))):
        costs = [cold(dense(root, *size)) for size in sizes]
        for small, large in zip(costs, costs[1:], strict=False):  # noqa: RUF007
            print(
                f"  tenfold: {large.seconds / small.seconds:.1f}x time, {large.megabytes / small.megabytes:.1f}x memory"
            )
    for rows in (100_000, 1_000_000):
        one, two = (cold(dense(root, rows, 50), "--jobs", jobs) for jobs in "12")
        print(f"  two cores: {one.seconds / two.seconds:.2f}x")


def corners(root):
    for size in ((200, 5), (200, 10_000), (1_000_000, 5)):
        cold(dense(root, *size))


def kinds(root):
    for kind in get_args(ModelKind):
        print(kind)
        for size in ((200, 5), (200, 10_000), (1_000_000, 5)):
            cold(dense(root, *size, kind=kind))


def calls(root):
    print(f"{'--help':34}{reportgen('--help')}")
    for size in ((200, 5), (200, 10_000), (1_000_000, 5)):
        study = dense(root, *size)
        cold(study)
        release = root / "site" / study.name / "latest"
        commands = {
            "init": [study / "table.csv", "--outcome", "y", "--out", study / "starter.toml"],
            "check": [study],
            "verify": [release],
            "diff": [release, release, "--out", study / "diff.html"],
            "export": [release, "--out", study / "report.html"],
        }
        for name, arguments in commands.items():
            print(f"  {name:32}{reportgen(name, *arguments)}", flush=True)
        for name, code in PYTHON_CALLS.items():
            print(f"  {name:32}{measured('-c', f'import sys, reportgen; {code}', study, release)}", flush=True)


def main():
    parts = {
        "corners": corners,
        "growth": growth,
        "sparse": lambda root: cold(sparse(root)),
        "kinds": kinds,
        "calls": calls,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(parts))
    chosen = parser.parse_args().only.split(",")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        build(dense(root, 300, 10), root / "site", "--no-cache")  # compiles the kernels and charts
        for name in chosen:
            parts[name](root)


if __name__ == "__main__":
    main()
