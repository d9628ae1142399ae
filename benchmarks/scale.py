"""Whole builds of synthetic studies, from 200 rows to a million and from 5 features to 10,000.

    python benchmarks/scale.py [--only growth,sparse,calls,kinds]

Each figure is a fresh process with nothing cached but the compiled kernels and charts.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa
from processes import build, measured, on_one_core_and_two, reportgen
from pyarrow import csv

from reportgen.study.models import ModelKind

STUDY = '[data]\npath = "table.csv"\n{data}\n[[outcomes]]\ncolumn = "y"\n[[models]]\nkind = "{kind}"\n'
ID = 'id = "id"'
LONG = ID + '\nlong = { path = "pairs.csv", id = "id", feature = "feature" }'
CORNERS = (200, 5), (200, 10_000), (1_000_000, 5)
EXPORTS = "html", "zip", "xlsx"
EXPLAIN = """import pandas, sklearn.ensemble
table = pandas.read_csv(sys.argv[1] + "/table.csv", engine="pyarrow").select_dtypes("number")
x, y = table.filter(like="x"), table["y"]
model = sklearn.ensemble.HistGradientBoostingRegressor(max_iter=20, max_bins=16).fit(x[:10_000], y[:10_000])
explainer = reportgen.explain(model, x, y)
explainer.shap(), explainer.ice("x0", range(20)), explainer.permutation()"""
PYTHON_CALLS = {
    "analyze": "reportgen.analyze(sys.argv[1], cache=False)",
    "load, table, chart": "r = reportgen.load(sys.argv[2]); r.table('shap'); r.chart('shap')",
    "load, write_site": "reportgen.load(sys.argv[2]).write_site(sys.argv[1] + '/site')",
    "explain: shap, ice, permutation": EXPLAIN,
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
    (folder / "study.toml").write_text(STUDY.format(data=ID, kind=kind), encoding="utf-8")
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
    (folder / "study.toml").write_text(STUDY.format(data=LONG, kind="lasso"), encoding="utf-8")
    return folder


def sweep(root, runs, factors, kind="random_forest"):
    """Runs drawn at random from a grid of four levels per factor. The first three factors matter."""
    folder, rng = root / f"sweep{runs}x{factors}", np.random.default_rng(runs + factors)
    if not folder.exists():
        folder.mkdir()
        x = rng.integers(0, 4, (factors, runs))
        y = (x[0] * x[1] + np.sin(x[2]) + rng.normal(size=runs)).round(4)
        csv.write_csv(pa.table({f"x{j}": values for j, values in enumerate(x)} | {"y": y}), folder / "table.csv")
    (folder / "study.toml").write_text(STUDY.format(data='design = "factorial"', kind=kind), encoding="utf-8")
    return folder


def cold(study):
    cost = build(study, study.parent / "site", "--no-cache")
    print(f"{study.name:34}{cost}", flush=True)
    return cost


def growth(root):
    sizes = (10_000, 50), (100_000, 50), (1_000_000, 50), (10_000, 500), (10_000, 5000)
    costs = [on_one_core_and_two(dense(root, *size), root / "site") for size in sizes]
    for small, large in ((0, 1), (1, 2), (0, 3), (3, 4)):
        time, memory = (getattr(costs[large], name) / getattr(costs[small], name) for name in ("seconds", "megabytes"))
        print(f"{sizes[small]} to {sizes[large]}: {time:.1f}x time, {memory:.1f}x memory")


def kinds(root):
    for kind in get_args(ModelKind):
        if kind in ("regression", "additive"):  # they need more rows than features, and features.py times them
            continue
        print(kind)
        for design, size in product((dense, sweep), CORNERS):
            cold(design(root, *size, kind=kind))


def calls(root):
    print(f"{'--help':34}{reportgen('--help')}")
    for design, size in product((dense, sweep), CORNERS):
        study = design(root, *size)
        cold(study)
        release, starter = root / "site" / study.name / "latest", ["--factorial"] * (design is sweep)
        commands = {
            "init": ["init", study / "table.csv", "--outcome", "y", "--out", study / "starter.toml", *starter],
            "check": ["check", study],
            "verify": ["verify", release],
            "diff": ["diff", release, release, "--out", study / "diff.html"],
            **{f"export {kind}": ["export", release, "--out", study / f"report.{kind}"] for kind in EXPORTS},
        }
        for name, arguments in commands.items():
            print(f"  {name:32}{reportgen(*arguments)}", flush=True)
        for name, code in PYTHON_CALLS.items():
            print(f"  {name:32}{measured('-c', f'import sys, reportgen; {code}', study, release)}", flush=True)


def main():
    parts = {
        "growth": growth,
        "sparse": lambda root: on_one_core_and_two(sparse(root), root / "site"),
        "calls": calls,
        "kinds": kinds,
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
