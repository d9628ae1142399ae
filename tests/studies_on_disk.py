"""Synthetic studies written to files, and the command line run in this process."""

import sys
from unittest import mock

import numpy as np
import pandas as pd
import tomli_w

from reportgen.commands.cli import main

WITHOUT_MODELS = {"run": ["summary", "smd", "odds_ratios", "slopes", "risk_curves", "shapes", "cutoffs"]}


def cohort(n=600, seed=0):
    """Risk rises with age, is U-shaped in sodium and is higher in smokers. `noise` and `ward` do nothing."""
    rng = np.random.default_rng(seed)
    age, sodium, smoker = rng.normal(60, 12, n).round(), rng.normal(140, 5, n).round(1), rng.random(n) < 0.3
    logit = -2 + 0.07 * (age - 60) + 0.03 * (sodium - 140) ** 2 + 1.0 * smoker
    return pd.DataFrame(
        {
            "age": age,
            "age_in_months": age * 12 + rng.integers(0, 12, n),
            "sodium": sodium,
            "smoker": np.where(smoker, "yes", "no"),
            "ward": rng.choice(["East", "North", "West"], n),
            "noise": rng.normal(size=n).round(3),
            "died": (rng.random(n) < 1 / (1 + np.exp(-logit))).astype(int),
        }
    )


def of_every_kind(n=600, seed=0):
    """The cohort with an outcome of each kind, all of which rise with age and smoking; and their [[outcomes]]."""
    people, rng = cohort(n, seed), np.random.default_rng(seed + 1)
    harm = 0.04 * (people.age - 60) + 0.6 * (people.smoker == "yes")
    ends = pd.DataFrame({"relapse": rng.exponential(300 / np.exp(harm)), "death": rng.exponential(1200, n)})
    ends["alive"] = rng.uniform(100, 700, n)
    people = people.assign(
        stay=5 + harm + rng.normal(size=n), status=ends.idxmin(axis=1), days=ends.min(axis=1).round()
    )
    people["years"] = rng.uniform(0.5, 3, n).round(1)
    people["falls"] = rng.poisson(people.years * np.exp(harm) * rng.gamma(2, 0.4, n))
    people["grade"] = np.array(["mild", "moderate", "severe"])[np.searchsorted([-0.5, 1], harm + rng.logistic(size=n))]
    people["cause"] = np.array(["cold", "flu", "covid"])[np.searchsorted([-0.5, 1], harm + rng.logistic(size=n))]
    return people, [
        {"column": "died"},
        {"column": "stay"},
        {"column": "status", "event": "relapse", "competing": "death", "time": "days"},
        {"column": "falls", "type": "count", "time": "years", "unit": "years"},
        {"column": "grade", "type": "ordinal", "levels": ["mild", "moderate", "severe"]},
        {"column": "cause", "type": "classes"},
    ]


def write_study(folder, table, outcome="died", data=None, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "table.csv", index=False, encoding="utf-8")
    study = {"data": {"path": "table.csv", **(data or {})}, "outcomes": [{"column": outcome}], **settings}
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder


def command(*arguments):
    """Runs `reportgen`, and returns its exit status."""
    with mock.patch.object(sys, "argv", ["reportgen", *map(str, arguments)]):
        try:
            main()
        except SystemExit as stopped:
            return stopped.code or 0
    return 0


def contents(folder, skip=("run.json",)):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in skip)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
