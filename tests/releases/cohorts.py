"""Synthetic patients, and short ways to make, run and tamper with releases of them."""

import hashlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.commands import cli
from reportgen.releases.store.contents import write_manifest, write_results

QUICK = ["summary", "odds_ratios", "slopes", "risk_curves"]
STUDY = '[data]\npath = "rows.csv"\n\n[[outcomes]]\ncolumn = "died"\n\n[methods]\nrun = {}\n'


def patients(n=400, seed=0, lactate=0.9):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.normal(62, 14, n).round(),
            "lactate": rng.lognormal(0.5, 0.6, n).round(3),
            "sex": rng.choice(["F", "M"], n, p=[0.35, 0.65]),
            "unit": rng.choice(["medical", "surgical", "cardiac"], n, p=[0.5, 0.25, 0.25]),
        }
    )
    score = (rows["age"] - 62) / 20 + lactate * np.log(rows["lactate"]) - 1
    return rows.assign(died=(rng.random(n) < 1 / (1 + np.exp(-score))).astype(int))


def analysed(rows, name="icu", outcome="died", **settings):
    settings.setdefault("methods", {"run": QUICK})
    return reportgen.analyze(data=rows, outcome=outcome, name=name, cache=False, jobs=1, **settings)


def study_in(folder, rows, methods=QUICK):
    folder.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / "rows.csv", index=False)
    (folder / "study.toml").write_text(STUDY.format(json.dumps(methods)), encoding="utf-8")
    return folder


def dated(results, date):
    return replace(results, about=results.about.model_copy(update={"date": date}))


def stored(results, folder):
    """A release with no pages."""
    write_manifest(results, write_results(results, folder), folder)
    return folder


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def edit_manifest(release, **changes):
    path = release / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes), encoding="utf-8")


def forge(release, path, content):
    """Change a file, and its checksum to match."""
    (release / path).write_bytes(content)
    files = json.loads((release / "manifest.json").read_bytes())["files"]
    edit_manifest(release, files=files | {path: hashlib.sha256(content).hexdigest()})


def command(*arguments):
    """Runs the command line in this process, and returns its exit status."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr("sys.argv", ["reportgen", *map(str, arguments)])
        cli.main()
    return stopped.value.code
