"""Times multiple imputation beside R's mice, on one synthetic table and one thread.

    python benchmarks/imputation.py

Both make 20 imputations of 10 rounds by predictive mean matching, of 4,000 rows x 16 columns (the outcome and 15
terms, 12 of which have gaps), fit a logistic regression to each, and pool. Our time is the whole method's, with its
crude fits and checks. Times are CPU seconds. Without R's mice, only ours is timed.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import reportgen

MICE = """
suppressMessages(library(mice))
table <- read.csv(commandArgs(TRUE)[1])
start <- proc.time()
imputed <- mice(table, m = 20, maxit = 10, method = "pmm", printFlag = FALSE, seed = 1)
pooled <- summary(pool(lapply(complete(imputed, "all"), function(one) glm(y ~ ., binomial, one))))
cat(sum((proc.time() - start)[1:2]), pooled$estimate[-1], pooled$std.error[-1])
"""


def synthetic(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 15)) + 0.6 * rng.normal(size=(rows, 1))
    y = rng.logistic(size=rows) < x @ np.linspace(-0.4, 0.5, 15) - 1
    x[:, 3:][rng.logistic(size=(rows, 12)) < 0.5 * (x[:, 0] + y)[:, None] - 1.8] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))


def ours(table, imputations=20):
    regressions = [{"terms": list(table.columns[:-1]), "impute": imputations}]
    settings = {"regressions": regressions, "methods": {"run": ["regressions"]}, "jobs": 1, "cache": False}
    with threadpool_limits(1):
        start = time.process_time()
        rows = reportgen.analyze(data=table, outcome="y", **settings).table("regressions").query("imputed")
        return time.process_time() - start, rows.coef.to_numpy(), rows.se.to_numpy()


def mice(table):
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "table.csv"), index=False)
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(
            ["Rscript", "-e", MICE, file], capture_output=True, text=True, env=one_thread, check=False
        )
    if "no package called" in done.stderr:
        return None
    done.check_returncode()
    numbers = np.array(done.stdout.split(), dtype=float)
    return numbers[0], *numbers[1:].reshape(2, -1)


def main():
    table = synthetic(4000)
    ours(table[:1000], 2)  # loads the libraries
    seconds, coef, se = ours(table)
    print(f"reportgen        {seconds:6.2f} s")
    if peer := mice(table):
        gap, errors = np.abs((coef - peer[1]) / peer[2]).max(), np.median(se / peer[2])
        print(f"mice             {peer[0]:6.2f} s  {peer[0] / seconds:.1f} times ours (target 8)")
        print(f"  coefficients differ by up to {gap:.2f} standard errors; our errors are {errors:.2f} of mice's")
    for name, arguments in {"10 x imputations": (table, 200), "10 x rows": (synthetic(40_000),)}.items():
        longer = ours(*arguments)[0]
        print(f"{name:16} {longer:6.2f} s  {longer / seconds:.1f} times the first (target: at most 12)")


if __name__ == "__main__":
    main()
