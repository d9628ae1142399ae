"""Random-effects meta-analysis of many comparisons at once."""

from __future__ import annotations

import numpy as np
import pandas as pd

ESTIMATORS = {"paule-mandel": "Paule-Mandel", "dersimonian-laird": "DerSimonian-Laird"}


def random_effects(group: np.ndarray, effect: np.ndarray, se: np.ndarray, estimator: str) -> pd.DataFrame:
    """One row of coef, se, tau2 and i2 for each group. Groups are numbered from 0, and each has two effects or more."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)

    def fit(tau2: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weight = 1 / (se**2 + tau2[group])
        mean = total(weight * effect) / total(weight)
        return weight, mean, (effect - mean[group]) ** 2

    df = np.bincount(group) - 1
    tau2 = np.zeros(len(df))
    weight, _, squares = fit(tau2)
    q = total(weight * squares)
    if estimator == "dersimonian-laird":
        tau2 = np.maximum((q - df) / (total(weight) - total(weight**2) / total(weight)), 0)
    else:
        # Newton's steps on Q(tau2) = df. Q is convex and falling, so they rise to the root and never pass it.
        for _ in range(200):
            weight, _, squares = fit(tau2)
            excess = total(weight * squares) - df
            if not (open_ := excess > 1e-11 * df).any():
                break
            tau2[open_] += excess[open_] / total(weight**2 * squares)[open_]
    weight, mean, _ = fit(tau2)
    return pd.DataFrame({"coef": mean, "se": total(weight) ** -0.5, "tau2": tau2, "i2": 1 - df / np.maximum(q, df)})
