"""The statistics that need no model, beside a statsmodels loop. CPU seconds on one thread, privacy gate included.

python benchmarks/statistics_speed.py [dense] [sparse] [long] [path/to/study.toml]
"""

from __future__ import annotations

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset, Feature
from reportgen.methods import method
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.privacy.names import RareNames
from reportgen.privacy.release import released

METHODS = ("summary", "smd", "odds_ratios", "slopes", "risk_curves", "shapes", "cutoffs", "leaks", "correlations")
PEER_COLUMNS = 40


def synthetic(rows: int, features: int, filled: float | None = None) -> Dataset:
    """Normal features, or with `filled` sparse yes/no ones. The first ten carry signal."""
    rng = np.random.default_rng(0)
    if filled:
        stored = [np.sort(rng.choice(rows, rng.binomial(rows, filled), replace=False)) for _ in range(features)]
        starts = np.cumsum([0, *map(len, stored)])
        values = sparse.csc_array((np.ones(starts[-1]), np.concatenate(stored), starts), shape=(rows, features))
        columns = [Feature(f"x{j}", "binary", ("0", "1"), (0, 1)) for j in range(features)]
    else:
        values, columns = rng.standard_normal((features, rows)).T, [Feature(f"x{j}", "number") for j in range(features)]
    risk = 1 / (1 + np.exp(2 - values[:, :10] @ np.full(10, 0.3)))
    return Dataset(
        tuple(columns), values, (Outcome("y", kind_named("binary"), (rng.random(rows) < risk).astype(float), "1"),)
    )


def timed(workspace: Workspace, names: tuple[str, ...]) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
    """The features' groups are paid for by the first method that needs them."""
    seconds, tables, outcome = {}, {}, workspace.data.outcomes[0].name
    for name in names:
        if (chosen := method(name)).applies(workspace.context(outcome)):
            start = time.process_time()
            tables |= MethodTask(name, chosen.options(), None if chosen.scope == "study" else outcome)(workspace)
            seconds[name] = time.process_time() - start
    start, data = time.process_time(), workspace.data
    drafts = {name: table.assign(outcome=outcome) if "outcome" in table else table for name, table in tables.items()}
    tables = released(drafts, data, {outcome: workspace.context(outcome).gate}, RareNames(data, 5), False)
    seconds["gate"] = time.process_time() - start
    return seconds, tables


def report(title: str, seconds: dict[str, float]) -> None:
    print(f"{title}: {sum(seconds.values()):.2f} s ({', '.join(f'{n} {s:.2f}' for n, s in seconds.items())})")


def against_statsmodels(title: str, data: Dataset, names: tuple[str, ...], target: int) -> None:
    import statsmodels.api as sm

    workspace = Workspace(data, keep_profiles=len(names) > 1)  # as a study of these methods would
    seconds, tables = timed(workspace, names)
    sample = np.linspace(0, len(data.features) - 1, PEER_COLUMNS).astype(int)
    columns = [data.column(j) for j in sample]
    start = time.process_time()
    fits = (sm.Logit(data.outcome.values, sm.add_constant(x)).fit(disp=0) for x in columns)
    theirs = [(fit.params[1], fit.bse[1]) for fit in fits]
    peer = (time.process_time() - start) * len(data.features) / PEER_COLUMNS
    np.testing.assert_allclose(tables["odds_ratios"].loc[sample, ["coef", "se"]], theirs, atol=1e-6)
    report(title, seconds)
    ratio = peer / sum(seconds.values())
    print(f"  statsmodels, from {PEER_COLUMNS} columns: {peer:.1f} s; {ratio:.1f}x (target {target}x)")
    report("  the other methods", timed(Workspace(data), tuple(name for name in METHODS if name not in names))[0])


def main(wanted: list[str]) -> None:
    for case in wanted:
        if case == "dense":
            against_statsmodels("20,000 x 2,000 numbers", synthetic(20_000, 2000), ("odds_ratios",), 3)
        elif case == "sparse":
            against_statsmodels(
                "100,000 x 10,000 sparse", synthetic(100_000, 10_000, 0.01), ("odds_ratios", "smd"), 100
            )
        elif case == "long":
            data = synthetic(1_000_000, 50)
            tracemalloc.start()
            report("1,000,000 x 50 numbers", timed(Workspace(data), METHODS)[0])
            print(f"  peak beside the data's 400 MB: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        else:
            from reportgen.data import read_dataset
            from reportgen.study.file import load_study

            report(case, timed(Workspace(read_dataset(load_study(Path(case)))), METHODS)[0])


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or ["dense", "sparse", "long"])
