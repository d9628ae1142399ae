"""Time and peak memory of the commands that start from a release.

python benchmarks/releases.py            pools 50 synthetic sites of 1,000 features, and writes 10 million rows
python benchmarks/releases.py RELEASE    verifies, compares and exports that release
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import reportgen
from reportgen.releases.store.contents import write_manifest, write_results

SITES, FEATURES, PEOPLE, LONG = 50, 1000, 600, 10_000_000
MEASURED = """
import atexit, resource, sys
def tell():
    used = resource.getrusage(resource.RUSAGE_SELF)
    # On Linux a child's ru_maxrss starts from its parent's, so read the high-water mark instead.
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) if sys.platform == "linux" else 0
    print(f"{used.ru_utime + used.ru_stime:6.1f} s CPU {peak / 1024 or used.ru_maxrss / 2**20:6.0f} MB")
atexit.register(tell)
from reportgen.commands.cli import main
main()
"""


def run(label: str, *arguments: object, wrote: Path | None = None) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-c", MEASURED, *map(str, arguments)]
    used = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]
    size = f", a file of {wrote.stat().st_size / 1e6:.1f} MB" if wrote else ""
    print(f"{label:<34}{time.perf_counter() - start:6.1f} s {used}{size}", flush=True)


def site(i: int, folder: Path) -> Path:
    """All sites have the same totals, so that every pair needs the full check for shared people.

    The statistics are computed. The importances and scores are random numbers, in place of fifty models' fits.
    """
    rng = np.random.default_rng(i)
    names, died = [f"lab {j}" for j in range(FEATURES)], np.arange(PEOPLE) % 3 == 0
    rows = pd.DataFrame(
        rng.normal(size=(PEOPLE, FEATURES)) + np.outer(died, 1 / np.arange(1, FEATURES + 1)), columns=names
    )
    methods = {"run": ["summary", "odds_ratios", "risk_curves"]}
    results = reportgen.analyze(
        data=rows.assign(died=died), outcome="died", name=f"site{i}", methods=methods, cache=False
    )
    about = {"outcome": "died", "model": "forest"}
    tables = {
        name: pd.DataFrame(
            about | {"feature": names, "estimate": rng.exponential(size=FEATURES) / np.arange(1, FEATURES + 1)}
        )
        for name in ("permutation", "shap", "native_importance")
    }
    tables["models"] = pd.DataFrame([about | {"scale": "probability"}])
    tables["performance"] = pd.DataFrame([about | {"metric": "auc", "estimate": rng.uniform(0.7, 0.9)}])
    results = replace(results, tables=results.tables | tables)
    write_manifest(results, write_results(results, folder), folder)
    return folder


def long_table(release: Path, folder: Path) -> None:
    rng = np.random.default_rng(0)
    names = pd.Series([f"lab {j}" for j in range(FEATURES)]).repeat(LONG // FEATURES)
    table = pd.DataFrame({"outcome": "died", "feature": names, "x": rng.random(LONG), "estimate": rng.random(LONG)})
    start = time.perf_counter()
    write_results(replace(reportgen.load(release), tables={"long": table}), folder)
    print(f"{f'Parquet and CSV of {LONG:,} rows':<34}{time.perf_counter() - start:6.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        if len(sys.argv) > 1:
            release = sys.argv[1]
            run("verify", "verify", release)
            run("diff", "diff", release, release, "--out", work / "changes.html")
            for suffix in ("html", "zip", "xlsx"):
                run(f"export .{suffix}", "export", release, "--out", work / f"a.{suffix}", wrote=work / f"a.{suffix}")
            run("export figures", "export", release, "--out", work / "figures")
            return
        sites = [site(i, work / f"site{i}") for i in range(SITES)]
        run(f"pool {SITES} sites x {FEATURES:,} features", "pool", *sites, "--name", "network", "--out", work / "out")
        long_table(sites[0], work / "long")


if __name__ == "__main__":
    main()
