"""How near the Sobol indices of a Latin hypercube come to known ones, and how often their intervals cover.

    python benchmarks/sensitivity.py [SAMPLES]

Each sample takes some seconds. Five show the errors; coverage needs twenty or more.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import qmc

import reportgen

RUNS = 300
WEIGHTS = np.array([0, 1, 4.5, 9, 99])
PARTS = 1 / (3 * (1 + WEIGHTS) ** 2)
WHOLE = np.prod(1 + PARTS) - 1


def ishigami(u, rng):
    a, b, c = (u * 2 * np.pi - np.pi).T
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def kinked(u, rng):
    return np.prod((abs(4 * u - 2) + WEIGHTS) / (1 + WEIGHTS), axis=1)


def noisy(u, rng):
    return 12**0.5 * u @ [3, 2, 1, 0] + rng.normal(0, 6**0.5, len(u))


def step(u, rng):
    return 2 * (u[:, 0] > 0.5) + 12**0.5 * u[:, 1]


# Each function's first-order and total indices, and the pairs that do not interact.
CASES = {
    ishigami: ([0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437], {"ab", "bc"}),
    kinked: (PARTS / WHOLE, PARTS * (WHOLE + 1) / (1 + PARTS) / WHOLE, set()),
    noisy: ([0.45, 0.2, 0.05, 0], [0.45, 0.2, 0.05, 0], {"ab", "ac", "ad", "bc", "bd", "cd"}),
    step: ([0.5, 0.5, 0], [0.5, 0.5, 0], {"ab", "ac", "bc"}),
}


def main(samples):
    for function, (first, total, absent) in CASES.items():
        truth, errors, covered, invented = np.r_[first, total], [], [], 0
        start = time.process_time()
        for seed in range(100, 100 + samples):
            u = qmc.LatinHypercube(len(first), seed=seed).random(RUNS)
            runs = pd.DataFrame(u, columns=list("abcde")[: len(first)]).assign(
                y=function(u, np.random.default_rng(seed))
            )
            settings = {"design": "factorial", "methods": {"run": ["sensitivity"]}, "jobs": 1, "cache": False}
            tables = reportgen.analyze(data=runs, outcome="y", **settings).tables
            indices = tables["sensitivity"]
            estimate, low, high = (
                np.r_[indices[f"first_order{end}"], indices[f"total{end}"]] for end in ("", "_low", "_high")
            )
            errors.append(abs(estimate - truth).max())
            covered.append((low - 1e-4 <= truth) & (truth <= high + 1e-4))
            named = tables["sensitivity_pairs"].query("ci_low > 0 and estimate >= 0.005")
            invented += bool(absent & set(named["feature"] + named["other"]))
        print(
            f"{function.__name__}: largest error, median {np.median(errors):.3f} and worst {max(errors):.3f}; "
            f"{np.mean(covered):.1%} covered; an absent interaction named in {invented} of {samples}; "
            f"{(time.process_time() - start) / samples:.1f} s each"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
