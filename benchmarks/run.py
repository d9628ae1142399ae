"""Every benchmark behind docs/performance.md, one after another. Takes about an hour on two idle cores.

    python benchmarks/run.py [FOLDER]

FOLDER holds the PhysioNet 2012 table and its study.toml; without it, the benchmarks on real data are left out.
The peers need `pip install shap shapiq`, whose newest versions need Python 3.12.
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def run(script, *arguments):
    print(f"\n== {script}", *arguments, flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)


def main(folder=None):
    run("engine.py", "--shapes")
    run("statistics_speed.py")
    run("survival.py")
    run("bootstrap.py")
    run("imputation.py")
    run("factorial.py")
    run("factorial.py", "--levels", "10", "--factors", "6", "--outcomes", "2")
    run("factorial.py", "--build")
    run("sensitivity.py")
    run("reading.py")
    run("preparing.py")
    run("releases.py")
    if folder:
        run("whole_build.py", folder)
        run("default_model.py", Path(folder).resolve().parent)
        run("privacy_cost.py", folder)
        with tempfile.TemporaryDirectory() as site:
            subprocess.run([sys.executable, "-m", "reportgen", "build", folder, "--out", site], check=True)
            run("releases.py", Path(site, Path(folder).resolve().name, "latest"))
    run("privacy_cost.py", "--sparse")
    run("scale.py")


if __name__ == "__main__":
    main(*sys.argv[1:])
