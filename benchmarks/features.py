"""A whole build with each feature of the study file, at three sizes, from the command line and from Python.

    python benchmarks/features.py [--only survival,weights,...] [--rows 1000,10000,100000]

The data are synthetic, with 12 features. Each figure is a fresh process with nothing cached but compiled code.
`analyze` draws no pages, and is timed at the smallest and largest size.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from processes import build, measured

FEATURES = ["arm", "sex", "ward", *(f"x{j}" for j in range(9))]
DIED = {"column": "died"}
REGRESSION = {"terms": FEATURES, "splines": ["x0"]}
ANALYZE = "import sys, reportgen; reportgen.analyze(sys.argv[1], cache=False)"


def patients(rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(9, rows))
    arm, sex = rng.random(rows) < 1 / (1 + np.exp(-x[0])), rng.choice(["F", "M"], rows)
    risk = 0.7 * x[0] + 0.3 * x[1] ** 2 - 0.4 * x[2] + 0.3 * arm
    event, rival, leaving = rng.exponential(900 / np.exp(risk)), rng.exponential(3000, rows), rng.uniform(1, 1500, rows)
    columns = {f"x{j}": np.where(rng.random(rows) < 0.05 * (j % 3), np.nan, x[j].round(2)) for j in range(9)}
    return pd.DataFrame(columns).assign(
        arm=arm * 1,
        sex=sex,
        ward=rng.choice(list("ABCDE"), rows),
        hospital=rng.choice([f"H{i}" for i in range(12)], rows),
        weight=rng.lognormal(3, 0.5, rows).round(2),
        score=(risk + rng.normal(size=rows)).round(1),
        died=(risk + rng.logistic(size=rows) > 1.5) * 1,
        days=np.ceil(np.min([event, rival, leaving], axis=0)),
        status=np.argmin([leaving, event, rival], axis=0),
        falls=rng.poisson(np.exp(risk / 2)),
        grade=np.digitize(risk + rng.logistic(size=rows), [-1, 0.5, 2]),
    )


def visits(rows):
    """Ten rows for each patient."""
    table = (
        patients(rows)[[*FEATURES, "died"]].assign(patient=np.arange(rows) + 100_000).loc[np.arange(rows).repeat(10)]
    )
    noise = np.random.default_rng(0).normal(size=len(table))
    return table.assign(visit=np.tile(np.arange(10), rows), lactate=np.exp(table.x0.to_numpy() + noise).round(1))


def hypercube(rows):
    from scipy.stats import qmc

    x = qmc.LatinHypercube(8, seed=rows).random(rows).T
    return pd.DataFrame({f"x{j}": x[j] for j in range(8)}).assign(y=np.sin(5 * x[0]) + 3 * x[1] * x[2])


def study(outcome=DIED, data=None, **settings):
    return {"data": {"features": FEATURES} | (data or {}), "outcomes": [outcome], **settings}


SURVIVAL = {"column": "status", "event": 1, "competing": [2], "time": "days"}
QUESTION = {"exposure": "arm", "subgroups": ["sex", "x3"]}
EQUATIONS = [{"kind": "regression", "publish": True}, {"kind": "additive"}, {"score": "score"}]
SUMMARIES = {name: f"{name}(lactate)" for name in ("first", "last", "max", "mean")}
STUDIES = {
    "yes/no": (patients, study()),
    "survival": (patients, study(SURVIVAL)),
    "count": (patients, study({"column": "falls", "type": "count", "time": "days"})),
    "ordinal": (patients, study({"column": "grade", "type": "ordinal"})),
    "classes": (patients, study({"column": "status", "type": "classes"})),
    "weights": (patients, study(data={"weights": "weight", "cluster": "hospital"})),
    "question": (patients, study(regressions=[REGRESSION], **QUESTION)),
    "imputation": (patients, study(regressions=[REGRESSION | {"impute": 20}], **QUESTION)),
    "equations": (patients, study(models=EQUATIONS, subgroups=["sex"])),
    "bootstrap": (patients, study(models=[{"kind": "regression"}], validation={"bootstrap": 200})),
    "sites": (patients, study(validation={"column": "hospital"})),
    "visits": (
        visits,
        study(
            data={"id": "patient", "series": "visit", "features": ["*"]},
            derive={f"lactate_{name}": formula for name, formula in SUMMARIES.items()},
        ),
    ),
    "hypercube": (
        hypercube,
        study(
            {"column": "y"},
            {"design": "factorial", "features": ["*"]},
            methods={"regions": {"targets": [{"outcome": "y", "above": 2}]}},
        ),
    ),
}


def written(root, name, rows):
    table, settings = STUDIES[name]
    folder = root / f"{table.__name__}{rows}"
    if not folder.exists():
        folder.mkdir()
        table(rows).to_csv(folder / "table.csv", index=False)
    settings = settings | {"data": settings["data"] | {"path": "table.csv"}}
    (folder / "study.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(STUDIES))
    parser.add_argument("--rows", default="1000,10000,100000")
    arguments = parser.parse_args()
    sizes = [int(rows) for rows in arguments.rows.split(",")]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        build(written(root, "survival", 500), root / "site", "--no-cache")  # compiles the kernels and charts
        for name in arguments.only.split(","):
            for rows in sizes:
                folder = written(root, name, rows)
                line = f"{name:12}{rows:8,}{build(folder, root / f'{name}{rows}', '--no-cache')}"
                in_python = rows in (sizes[0], sizes[-1])
                print(line, *([f"analyze{measured('-c', ANALYZE, folder)}"] if in_python else []), flush=True)


if __name__ == "__main__":
    main()
