"""Random-effects meta-analysis of many comparisons at once."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from reportgen.stats.inference import Z

ESTIMATORS = {"paule-mandel": "Paule-Mandel", "dersimonian-laird": "DerSimonian-Laird"}
FEWEST_TO_PREDICT = 5
LIMITS = ["ci_low", "ci_high", "prediction_low", "prediction_high"]


def random_effects(group: np.ndarray, effect: np.ndarray, se: np.ndarray, estimator: str) -> pd.DataFrame:
    """A row for each group. Groups are numbered from 0, and each has two effects or more.

    The interval is Hartung and Knapp's, or Wald's where that is wider, as it is when sites agree by luck. The
    prediction interval, for the true effect at a new site, is that of Higgins, Thompson and Spiegelhalter (2009).
    """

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
            if not (unsettled := excess > 1e-11 * df).any():
                break
            tau2[unsettled] += excess[unsettled] / total(weight**2 * squares)[unsettled]

    weight, mean, squares = fit(tau2)
    wald = total(weight) ** -0.5
    knapp = wald * np.sqrt(total(weight * squares) / df)
    half = np.maximum(Z * wald, special.stdtrit(df, 0.975) * knapp)
    with np.errstate(divide="ignore", invalid="ignore"):  # sites may agree exactly
        p_value = np.fmax(2 * special.ndtr(-abs(mean) / wald), 2 * special.stdtr(df, -abs(mean) / knapp))
    reach = special.stdtrit(np.maximum(df - 1, 1), 0.975) * np.sqrt(tau2 + np.maximum(wald, knapp) ** 2)
    reach[df + 1 < FEWEST_TO_PREDICT] = np.nan
    limits = dict(zip(LIMITS, (mean - half, mean + half, mean - reach, mean + reach), strict=True))
    i2 = 1 - df / np.maximum(q, df)
    return pd.DataFrame({"coef": mean, "se": wald, **limits, "p_value": p_value, "tau2": tau2, "i2": i2})


def pooled_by(rows: pd.DataFrame, key: str, estimator: str) -> tuple[pd.DataFrame, pd.Series]:
    """The fit for each value of `key` that has a `coef` from two sites or more, and each such row's share of it."""
    given = rows[rows["coef"].notna()]
    used = given[given.duplicated(key, keep=False)]
    group, values = used[key].factorize()
    fit = random_effects(group, used["coef"].to_numpy(), used["se"].to_numpy(), estimator).set_axis(values)
    return fit, used[key].map(fit["se"]) ** 2 / (used["se"] ** 2 + used[key].map(fit["tau2"]))
