"""Traces, main effects, moderators and Sobol indices of a synthetic sweep, beside the same from pandas pivots.

python benchmarks/factorial.py [--levels 4] [--factors 10] [--outcomes 5] [--replicates 1] [--build]

Both sides start from shuffled rows in memory and use one thread. With --build, a whole build is timed instead.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from reportgen.data.dataset import Dataset, Feature
from reportgen.methods import method
from reportgen.methods.factorial.numerics.design import prepare
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.pipeline.tasks import MethodTask, Workspace

METHODS = ("traces", "main_effects", "moderators", "sensitivity")


def sweep(levels: int, factors: int, outcomes: int, replicates: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(0)
    x = np.indices((levels,) * factors).reshape(factors, -1).repeat(replicates, axis=1) / (levels - 1)
    x = x[:, rng.permutation(x.shape[1])].round(3)
    y = [
        rng.random(factors) ** 3 @ x + 2 * x[k % factors] * x[(k + 1) % factors] ** 2 + rng.normal(0, 0.02, x.shape[1])
        for k in range(outcomes)
    ]
    return pd.DataFrame(x.T).add_prefix("factor"), pd.DataFrame(np.transpose(y)).add_prefix("outcome")


def ours(x: pd.DataFrame, y: pd.DataFrame) -> tuple[dict, dict[str, float]]:
    features = tuple(Feature(name, "number") for name in x)
    data = Dataset(
        features, np.asfortranarray(x), tuple(Outcome(name, kind_named("continuous"), y[name].to_numpy()) for name in y)
    )
    methods = [method(name) for name in METHODS]
    start = time.process_time()
    workspace = Workspace(prepare(data), min_cell=1, factorial=True)
    seconds, tables = {"prepare": time.process_time() - start}, {}
    for chosen in methods:
        start = time.process_time()
        for name in y:
            tables[chosen.name, name] = MethodTask(chosen.name, chosen.options(), name)(workspace)[chosen.name]
        seconds[chosen.name] = time.process_time() - start
    answers = {}
    for name in y:
        answers |= {(name, r.feature, r.moderator): r.estimate for r in tables["moderators", name].itertuples()}
        for row in tables["sensitivity", name].itertuples():
            answers |= {(name, row.feature, "first"): row.first_order, (name, row.feature, "total"): row.total}
    return answers, seconds


def with_pandas(x: pd.DataFrame, y: pd.DataFrame) -> dict:
    runs, factors, answers = pd.concat([x, y], axis=1), list(x), {}
    for name in y:
        variance = runs[name].var(ddof=0)
        first = {factor: runs.groupby(factor)[name].mean().var(ddof=0) / variance for factor in factors}
        for a, b in combinations(factors, 2):
            answers[name, a, b, "pair"] = runs.groupby([a, b])[name].mean().var(ddof=0) / variance - first[a] - first[b]
        for factor in factors:
            others = [other for other in factors if other != factor]
            traces = runs.pivot_table(name, index=others, columns=factor)
            traces.sample(min(len(traces), 2000), random_state=0)
            answers[name, factor, "flat"] = (traces.max(axis=1) - traces.min(axis=1) < 0.01).mean()
            centred = traces.sub(traces.mean(axis=1), axis=0)
            differences = centred - centred.mean()
            spread = (differences**2).mean().mean()
            for other in others:
                answers[name, factor, other] = (differences.groupby(level=other).mean() ** 2).mean().mean() / spread
            answers[name, factor, "first"] = first[factor]
            answers[name, factor, "total"] = (centred**2).mean().mean() / variance
    return answers


def build(x: pd.DataFrame, y: pd.DataFrame) -> None:
    import resource

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.concat([x, y], axis=1).to_parquet(folder / "runs.parquet")
        outcomes = "".join(f'[[outcomes]]\ncolumn = "{column}"\n' for column in y)
        study = f'[data]\npath = "runs.parquet"\ndesign = "factorial"\n{outcomes}'
        (folder / "study.toml").write_text(study, encoding="utf-8")
        start = time.perf_counter()
        command = [Path(sys.executable).with_name("reportgen"), "build", folder, "--out", folder / "site", "--no-cache"]
        subprocess.run(command, check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        page = max(path.stat().st_size for path in folder.glob("site/*/latest/features/*.html"))
    print(f"{time.perf_counter() - start:.0f} s ({used.ru_utime + used.ru_stime:.0f} s of CPU), {peak:.2f} GB at most")
    print(f"largest factor page: {page / 1000:.0f} KB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"levels": 4, "factors": 10, "outcomes": 5, "replicates": 1}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    parser.add_argument("--build", action="store_true")
    given = parser.parse_args()
    x, y = sweep(given.levels, given.factors, given.outcomes, given.replicates)
    print(f"{len(x):,} runs x {given.factors} factors x {given.outcomes} outcomes")
    if given.build:
        build(x, y)
        return
    with threadpool_limits(1):
        answers, seconds = ours(x, y)
        start = time.process_time()
        expected = with_pandas(x, y)
        peer = time.process_time() - start
    # With replicates our numbers are net of noise, which the pivots leave in.
    if given.replicates == 1:
        np.testing.assert_allclose(list(answers.values()), [expected[key] for key in answers], atol=1e-9)
    total = sum(seconds.values())
    print(f"reportgen {total:.2f} s of CPU ({', '.join(f'{step} {took:.2f}' for step, took in seconds.items())})")
    print(f"pandas {peer:.1f} s: {peer / total:.0f}x")


if __name__ == "__main__":
    main()
