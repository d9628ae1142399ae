"""Logistic and linear regression on tallied rows. A design holds one row per term and one column per entry."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.tally import Tally


class NotEstimable(Exception):
    """The data cannot give this estimate. The message is the note for its row."""


class Fitted(NamedTuple):
    coef: Array
    covariance: Array
    df: float = np.inf
    """Degrees of freedom of Student's t. Infinite for normal intervals."""


def logistic(design: Array, counts: Tally, steps: int = 30, start: Array | None = None) -> Fitted | None:
    """Maximum likelihood by Newton's method, or None where it runs away, as under separation.

    The first term is the intercept, and the others should be about centred and of unit size.
    """
    rows, events = counts.rows.astype(float), counts.total.astype(float)
    observed = design @ events
    coef = np.zeros(len(design))
    coef[0] = np.log(events.sum() / (rows.sum() - events.sum()))
    coef = coef if start is None else start
    step, gain = np.zeros(len(design)), 0.0
    for _ in range(steps):
        risk = expit(coef @ design)
        expected = rows * risk
        score = observed - design @ expected
        # Along a step the likelihood is concave, so a slope that has turned well downhill means that it overshot.
        if score @ step < -0.5 * gain:
            step, gain = step / 2, gain / 2
            coef = coef - step
            continue
        information = (design * (expected * (1 - risk))) @ design.T
        try:
            bread = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            return None
        step = bread @ score
        coef, gain = coef + step, score @ step
        if np.abs(step).max() < 1e-7:
            if counts.person is not None:
                bread = _clustered(bread, design * (events - expected), counts)
            return Fitted(coef, bread)
    return None


def expit(eta: Array) -> Array:
    """Overwrites its argument. Quicker than scipy's, which is not vectorised."""
    np.exp(np.minimum(np.negative(eta, out=eta), 700, out=eta), out=eta)
    eta += 1
    return np.reciprocal(eta, out=eta)


def linear(design: Array, counts: Tally) -> Fitted:
    """Least squares. The first term is the intercept."""
    assert counts.spread is not None
    rows = counts.rows.astype(float)
    df, mean = rows.sum() - len(design), counts.total.sum() / rows.sum()
    if df < 1:
        raise NotEstimable("There are too few rows to estimate this.")
    bread = np.linalg.inv((design * rows) @ design.T)
    centred = counts.total - rows * mean
    coef = bread @ (design @ centred)
    residuals = centred - rows * (coef @ design)
    coef[0] += mean
    if counts.person is not None:
        return Fitted(coef, _clustered(bread, design * residuals, counts))
    return Fitted(coef, bread * (counts.spread.sum() + (residuals**2 / rows).sum()) / df, df)


def _clustered(bread: Array, scores: Array, counts: Tally) -> Array:
    """The sandwich over people, with the usual correction for small samples."""
    assert counts.person is not None
    people, rows = counts.people(), counts.rows.sum()
    if people < 2 or rows <= len(bread):
        raise NotEstimable("There are too few people to estimate this.")
    by_person = np.array([np.bincount(counts.person, score) for score in scores])
    return bread @ (by_person @ by_person.T) @ bread * (people / (people - 1) * (rows - 1) / (rows - len(bread)))


def independent_terms(design: Array, rows: Array) -> list[int]:
    """The terms that those before them do not already determine."""
    gram = (design * rows) @ design.T
    size, kept = gram.diagonal().copy(), []
    for i in range(len(gram)):
        if gram[i, i] > 1e-10 * size[i]:
            kept.append(i)
            gram = gram - np.outer(gram[i], gram[i]) / gram[i, i]
    return kept
