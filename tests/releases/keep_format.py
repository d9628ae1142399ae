"""Writes the small synthetic release that is kept for the current format: python -m tests.releases.keep_format

Run it once for each new format. Once a format is published, its folder must never change.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from reportgen.releases.store.contents import write_manifest, write_results
from reportgen.releases.store.manifest import FORMAT
from tests.releases.cohorts import analysed, dated, patients

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"format{FORMAT}")
    settings = {"title": "A synthetic cohort", "features": {"lactate": {"unit": "mmol/L", "cutoffs": [2]}}}
    results = analysed(patients(150), "synthetic", methods={"odds_ratios": {"adjust": ["age"]}}, **settings)
    results = replace(dated(results, "2000-01-01"), timings=[])
    shutil.rmtree(folder, ignore_errors=True)
    checksums = write_results(results, folder)
    for path in [path for path in checksums if path.endswith(".csv")]:
        (folder / path).unlink()
        del checksums[path]
    write_manifest(results, checksums, folder)
