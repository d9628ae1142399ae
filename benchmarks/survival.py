"""Time to event, in CPU seconds on one thread, privacy gate included.

python benchmarks/survival.py [cox] [long [ROWS]]

cox: a hazard ratio per feature, beside R's coxph.fit (skipped without R's survival package).
long: a whole build with a time to event, beside one with a yes/no outcome. ROWS is a million by default.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset, Feature
from reportgen.methods import method
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.privacy.names import RareNames
from reportgen.privacy.release import released

PEER_COLUMNS = 100
IN_R = """
library(survival)
d <- as.matrix(read.csv(commandArgs(TRUE)[1])); y <- Surv(d[, "days"], d[, "died"]); control <- coxph.control()
one <- function(j) coxph.fit(d[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
invisible(one(3))
seconds <- system.time(coef <- sapply(3:ncol(d), function(j) one(j)$coefficients))
cat(format(c(seconds[[1]] + seconds[[2]], coef), digits = 12))
"""


def synthetic(rows: int, features: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Normal features, of which the first ten carry signal; whole days of follow-up; and the event."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((features, rows)).T
    event, leaving = rng.exponential(2000 / np.exp(x[:, :10] @ np.full(10, 0.3))), rng.uniform(100, 2500, rows)
    return x, np.ceil(np.minimum(event, leaving)), (event < leaving) * 1.0


def hazard_ratios(x: np.ndarray, days: np.ndarray, died: np.ndarray) -> tuple[float, pd.DataFrame]:
    features = tuple(Feature(f"x{j}", "number") for j in range(x.shape[1]))
    data = Dataset(features, x, (Outcome("died", kind_named("survival"), died, time=days, horizon=365.0),))
    start, workspace = time.process_time(), Workspace(data, keep_profiles=False)
    draft = MethodTask("hazard_ratios", method("hazard_ratios").options(), "died")(workspace)["hazard_ratios"]
    gates = {"died": workspace.context("died").gate}
    tables = released({"hazard_ratios": draft.assign(outcome="died")}, data, gates, RareNames(data, 5), False)
    return time.process_time() - start, tables["hazard_ratios"]


def cox() -> None:
    x, days, died = synthetic(20_000, 2000)
    hazard_ratios(x[:, :2], days, died)  # loading the libraries is timed on neither side
    seconds, table = hazard_ratios(x, days, died)
    print(f"20,000 x 2,000 numbers: {seconds:.2f} s, {seconds / 2:.2f} ms each")
    if shutil.which("Rscript") is None:
        return
    sample = np.linspace(0, 1999, PEER_COLUMNS).astype(int)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.csv")
        pd.concat([pd.DataFrame({"days": days, "died": died}), pd.DataFrame(x[:, sample])], axis=1).to_csv(
            file, index=False
        )
        ran = subprocess.run(["Rscript", "-e", IN_R, file], capture_output=True, text=True, check=False)
    if ran.returncode == 0:
        peer, *coef = map(float, ran.stdout.split())
        np.testing.assert_allclose(table["coef"][sample], coef, atol=1e-6)
        each = 1000 * peer / PEER_COLUMNS
        print(f"  coxph.fit, from {PEER_COLUMNS} columns: {each:.2f} ms each; {each / (seconds / 2):.1f}x (target 3x)")


def long(rows: int) -> None:
    x, days, died = synthetic(rows, 50)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(x).add_prefix("x").assign(days=days, died=died).to_parquet(Path(folder, "rows.parquet"))
        del x
        seconds = {}
        for name, data, outcome in (("yes/no", 'exclude = "days"', ""), ("time to event", "", 'time = "days"')):
            study = Path(folder, "study.toml")
            study.write_text(f'[data]\npath = "rows.parquet"\n{data}\n[[outcomes]]\ncolumn = "died"\n{outcome}\n')
            command = [sys.executable, "-m", "reportgen", "build", study, "--jobs", "1", "--no-cache"]
            process = subprocess.Popen([*command, "--out", Path(folder, str(len(seconds)))], stdout=subprocess.DEVNULL)
            _, status, used = os.wait4(process.pid, 0)
            assert status == 0
            seconds[name] = used.ru_utime + used.ru_stime
            print(f"{rows:,} x 50, {name}: {seconds[name]:.1f} s, {used.ru_maxrss / 1e6:.2f} GB (target 4)")
    print(f"  {seconds['time to event'] / seconds['yes/no']:.2f} times as long (target 2)")


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["cox", "long"]
    with threadpool_limits(1):
        if "cox" in wanted:
            cox()
        if "long" in wanted:
            long(int(wanted[-1]) if wanted[-1].isdigit() else 1_000_000)
