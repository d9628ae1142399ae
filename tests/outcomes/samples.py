"""Synthetic outcomes of every kind, in which each term has a known coefficient."""

import numpy as np
from scipy import special

from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome

REGRESSED = ["binary", "continuous", "survival", "count", "ordinal"]


def outcome(kind, eta, rng, name="y"):
    """Its linear predictor is `eta`. Times are censored and tied, and counts overdispersed."""
    n, extra = len(eta), {}
    if kind == "binary":
        values = rng.random(n) < special.expit(eta - 0.5)
    elif kind == "continuous":
        values = eta + rng.normal(size=n)
    elif kind == "count":
        extra["time"] = rng.uniform(0.5, 2, n)
        values = rng.poisson(extra["time"] * np.exp(eta) * rng.gamma(2, 1, n))
    elif kind == "ordinal":
        values = 1 + np.searchsorted([-1, 0, 1.5], eta + rng.logistic(size=n))
        extra["levels"] = tuple((str(level), float(level)) for level in range(1, 5))
    else:
        event, leaving = rng.exponential(100 / np.exp(eta)), rng.uniform(20, 300, n)
        values, extra = event < leaving, {"time": np.ceil(np.minimum(event, leaving)), "horizon": 100.0}
    return Outcome(name, kind_named(kind), values.astype(float), **extra)
