"""Harrell's bootstrap of a logistic model with splines, beside R's rms::validate, in CPU seconds on one thread.

python benchmarks/bootstrap.py

Both sides fit the same 27 columns of 4,000 synthetic rows: nine numbers, each a restricted cubic spline with four
knots. The peer is skipped without R's rms package.
"""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset, Feature
from reportgen.models.equations.optimism import corrected
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.stats.splines import spline_columns, spline_knots
from reportgen.study.models import ModelSpec

ROWS, NUMBERS, RESAMPLES = 4000, 9, 200
IN_R = f"""
suppressMessages(library(rms))
d <- as.matrix(read.csv(commandArgs(TRUE)[1])); y <- d[, 1]; x <- d[, -1]; set.seed(0)
seconds <- system.time(v <- validate(lrm(y ~ x, x = TRUE, y = TRUE), B = {RESAMPLES}))
cat(seconds[[1]] + seconds[[2]], v["Dxy", "index.corrected"] / 2 + 0.5, v["Slope", "index.corrected"])
"""


def timed(x: np.ndarray, y: np.ndarray, kind: str) -> tuple[float, float, float]:
    features = tuple(Feature(f"x{j}", "number") for j in range(x.shape[1]))
    data, spec = Dataset(features, x, (Outcome("y", kind_named("binary"), y),)), ModelSpec(kind=kind)
    start = time.process_time()
    auc, slope = corrected(data, spec, np.arange(ROWS), np.arange(x.shape[1]), RESAMPLES, seed=0)
    return time.process_time() - start, auc, slope


def main() -> None:
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((ROWS, NUMBERS))
    y = (rng.random(ROWS) < expit(-2 + 0.4 * numbers[:, :4].sum(axis=1) + 0.3 * numbers[:, 4] ** 2)) * 1.0
    columns = np.vstack([spline_columns(x, spline_knots(x)) for x in numbers.T]).T
    seconds, auc, slope = timed(columns, y, "regression")
    print(f"{RESAMPLES} resamples of {ROWS:,} x {columns.shape[1]}: {seconds:.2f} s; AUC {auc:.4f}, slope {slope:.3f}")
    print(
        "The additive kind, choosing its penalties each time: {:.2f} s; AUC {:.4f}, slope {:.3f}".format(
            *timed(numbers, y, "additive")
        )
    )
    if shutil.which("Rscript") is None:
        return
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.column_stack([y, columns])).to_csv(file := Path(folder, "rows.csv"), index=False)
        ran = subprocess.run(["Rscript", "-e", IN_R, file], capture_output=True, text=True, check=False)
    if ran.returncode == 0:
        peer, peer_auc, peer_slope = map(float, ran.stdout.split())
        print(f"rms::validate: {peer:.2f} s; AUC {peer_auc:.4f}, slope {peer_slope:.3f}")
        print(f"  {peer / seconds:.1f}x (target 3x)")
        # The two draw different resamples.
        assert abs(auc - peer_auc) < 0.003 and abs(slope - peer_slope) < 0.015


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
