"""Every benchmark behind docs/performance.md, one after another, on Linux. Takes about an hour on two idle cores.

    python benchmarks/run.py [--only peers,builds,kinds,accuracy] [--data FOLDER] [--survival-python PYTHON]

FOLDER holds a folder for each public study, among them physionet2012 and rotterdam; without it, the benchmarks on
real data are left out. The peers need `pip install psutil shap shapiq skore` on Python 3.12, and R with survival, rms
and mice. PYTHON is an interpreter that has scikit-survival, which pins scikit-learn and so needs its own environment.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

failed = []


def run(script, *arguments):
    print(f"\n== {time.strftime('%H:%M:%S')} {script}", *arguments, flush=True)
    if subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=False).returncode:
        failed.append(script)


def peers(given):
    run("engine.py", "--shapes")
    run("statistics_speed.py", "dense", "sparse")
    run("survival.py", "cox")
    run("bootstrap.py")
    run("imputation.py")
    run("preparing.py")
    run("factorial.py")
    run("factorial.py", "--levels", "10", "--factors", "6", "--outcomes", "2")
    run("reading.py", "--only", "clean")
    if given.data:
        run("survival_model.py", given.data / "rotterdam/rotterdam.toml", *filter(None, [given.survival_python]))
        run("whole_build.py", given.data / "physionet2012", "--only", "plain")


def builds(given):
    run("features.py")
    run("scale.py", "--only", "growth,sparse")
    run("survival.py", "long")
    run("factorial.py", "--build")
    if given.data:
        stays = given.data / "physionet2012"
        run("whole_build.py", stays, "--only", "waits,models")
        run("privacy_cost.py", "--sparse", stays)
        with tempfile.TemporaryDirectory() as site:
            subprocess.run([sys.executable, "-m", "reportgen", "build", stays, "--out", site], check=True)
            run("releases.py", Path(site, stays.name, "latest"))
    run("releases.py")


def kinds(given):
    run("scale.py", "--only", "calls,kinds")


def accuracy(given):
    run("sensitivity.py", "20")
    if given.data:
        run("default_model.py", given.data)


def main():
    parts = {part.__name__: part for part in (peers, builds, kinds, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--survival-python")
    given = parser.parse_args()
    for name in given.only.split(","):
        parts[name](given)
    if failed:
        raise SystemExit(f"failed: {failed}")


if __name__ == "__main__":
    main()
