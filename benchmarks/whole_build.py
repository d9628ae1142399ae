"""A whole build of 4,000 ICU stays beside a plain script and skore, then what else its author waits for.

    python benchmarks/whole_build.py FOLDER [--only plain,waits,models]

FOLDER holds the PhysioNet 2012 table (set A, one row per stay) and its study.toml.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import tomllib
from importlib.util import find_spec
from pathlib import Path

from processes import build, measured, on_one_core_and_two

ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
SEVEN = ["random_forest", "adaboost", "decision_tree", "gradient_boosting", "lasso", "knn", "neural_network"]
IN_A_SESSION = """
import sys, timeit, reportgen
seconds = [timeit.timeit(lambda: reportgen.analyze(sys.argv[1], jobs=n, cache=False), number=1) for n in (1, 1, 2)]
print("analyze, libraries loaded: {:.1f} s, and {:.1f} s with two jobs".format(*seconds[1:]))
print(f"  {seconds[1] / seconds[2]:.2f}x")
"""


def plain(study, root):
    """One thread on each side, so that seconds spent fitting can be taken out of both."""
    table = study / tomllib.loads((study / "study.toml").read_text(encoding="utf-8"))["data"]["path"]
    ours = build(study, root / "site", "--no-cache", "--jobs", 1, **ONE_THREAD)
    theirs = measured("-W", "ignore", Path(__file__).with_name("plain_report.py"), table, root / "plain", **ONE_THREAD)
    fitting = float((root / "plain" / "fitting.txt").read_text(encoding="utf-8"))
    print(f"reportgen, one thread   {ours}\nplain script            {theirs}  (fits {fitting:.1f} s)")
    apart = (theirs.seconds - fitting) / (ours.seconds - ours.fitting)
    print(f"  {apart:.1f}x without fits, {theirs.seconds / ours.seconds:.1f}x with")
    if find_spec("skore"):
        script = Path(__file__).with_name("skore_report.py")
        skore = measured("-W", "ignore", script, table, root / "skore", MPLBACKEND="agg", **ONE_THREAD)
        print(f"skore, on 40 features   {skore}\n  {skore.seconds / ours.seconds:.1f}x (target 2x)")


def waits(study, root):
    fresh = {"REPORTGEN_CACHE": root / "cache", "NUMBA_CACHE_DIR": root / "kernels"}
    print(f"first build ever        {build(study, root / 'site', **fresh)}")
    two = on_one_core_and_two(study, root / "site", **fresh)
    subprocess.run([sys.executable, "-c", IN_A_SESSION, study], check=True)
    settings = study / "study.toml"
    settings.write_text('authors = ["Edited"]\n' + settings.read_text(encoding="utf-8"), encoding="utf-8")
    again = build(study, root / "site", **fresh)
    print(f"after an edit to prose  {again}\n  {two.seconds / again.seconds:.1f}x")


def models(study, root):
    settings = study / "study.toml"
    written = settings.read_text(encoding="utf-8")
    extras = {"seven models": "".join(f'\n[[models]]\nkind = "{kind}"\n' for kind in SEVEN), "LOCO": "\n[methods.loco]"}
    for title, extra in extras.items():
        print(f"with {title}")
        settings.write_text(written + extra, encoding="utf-8")
        on_one_core_and_two(study, root / "site")


def main():
    parts = {"plain": plain, "waits": waits, "models": models}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    arguments = parser.parse_args()
    for name in arguments.only.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            (study := root / "stays").mkdir()
            for path in arguments.folder.iterdir():
                shutil.copyfile(path, study / path.name)
            build(study, root / "site", "--no-cache")  # compiles the kernels and charts
            parts[name](study, root)


if __name__ == "__main__":
    main()
