"""Least squares and generalised linear models. A design holds one row per term and one column per entry.

An entry may stand for several rows: `weight` is what they weigh together, and `total` is their weighted sum.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect, no_effect, wald

TOO_FEW_ROWS = "There are too few rows to estimate this."
ENDLESS = "It has no finite estimate: it parts the outcomes completely, as where one group has no events."


class NotEstimable(Exception):
    """The data cannot give this estimate. The message is the note for its row."""


class Separated(NotEstimable):
    """The likelihood rises without end."""

    def __str__(self) -> str:
        return ENDLESS


class Fitted(NamedTuple):
    coef: Array
    covariance: Array
    df: float = math.inf
    """Degrees of freedom of Student's t. Infinite for normal intervals."""
    endless: tuple[int, ...] = ()
    """Terms that have no finite estimate. The others' estimates are their limits as these run away."""

    def effects(self, terms: Sequence[int]) -> list[Effect]:
        """NaN for an endless term, unless all are."""
        if all(term in self.endless for term in terms):
            raise Separated
        covariance = self.covariance.take(terms, axis=0).take(terms, axis=1).tolist()
        return [
            no_effect(ENDLESS)
            if term in self.endless
            else wald(self.coef[term], row[i], self.df)._replace(covariances=tuple(row))
            for i, (term, row) in enumerate(zip(terms, covariance, strict=True))
        ]

    def with_idle_intercept(self) -> Fitted:
        """For a model that has no intercept: a first coefficient of 0, so that the rest line up with the design."""
        covariance = np.zeros((len(self.coef) + 1,) * 2)
        covariance[1:, 1:] = self.covariance
        return Fitted(np.append(0.0, self.coef), covariance, self.df, tuple(term + 1 for term in self.endless))


class Family(NamedTuple):
    """A distribution with its canonical link."""

    link: Callable[[float], float]
    mean: Callable[[Array], Array]
    variance: Callable[[Array], Array]


def expit(eta: Array) -> Array:
    """Several times quicker than scipy's, which is not vectorised."""
    odds = np.exp(np.minimum(-eta, 700))
    odds += 1
    return np.reciprocal(odds, out=odds)


LOGISTIC = Family(lambda risk: math.log(risk / (1 - risk)), expit, lambda risk: risk * (1 - risk))
POISSON = Family(math.log, lambda eta: np.exp(np.minimum(eta, 300)), lambda mean: mean)


def newton(
    slopes: Callable[[Array], tuple[Array, Array]], coef: Array, steps: int = 30, partly: bool = False
) -> Fitted:
    """The maximum of a concave log likelihood. `slopes` gives its score and information at some coefficients.

    Where there is none it raises Separated, or with `partly` names the terms that run away.
    """
    step, gain = np.zeros(len(coef)), 0.0
    for _ in range(steps):
        score, information = slopes(coef)
        # Along a step the likelihood is concave, so a slope that has turned well downhill means that it overshot.
        if not score @ step >= -0.5 * gain:
            step, gain = step / 2, gain / 2
            coef = coef - step
            continue
        try:
            covariance = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            break
        step = covariance @ score
        size = np.abs(step).max()
        if partly and size > 3:  # a leap could land where the likelihood is flat to the last digit
            step *= min(1, max(3, np.abs(coef).max()) / size)
        coef, gain = coef + step, score @ step
        if not covariance.diagonal().min() > 0:
            break
        if size < 1e-7:
            return Fitted(coef, covariance)
        if partly and gain < 1e-9 and size > 0.01:  # some terms still stride on, for nothing
            return Fitted(coef, covariance, endless=tuple(np.flatnonzero(np.abs(step) > 1e-3).tolist()))
    raise Separated


def glm(
    family: Family,
    design: Array,
    total: Array,
    weight: Array,
    start: Array | None = None,
    steps: int = 30,
    partly: bool = False,
) -> Fitted:
    """Maximum likelihood. The first term is the intercept, and the others should be about centred and of unit size."""
    total, weight = total.astype(float, copy=False), weight.astype(float, copy=False)
    observed = design @ total
    if start is None:
        start = np.zeros(len(design))
        start[0] = family.link(total.sum() / weight.sum())

    def slopes(coef: Array) -> tuple[Array, Array]:
        mean = family.mean(coef @ design)
        return observed - design @ (weight * mean), (design * (weight * family.variance(mean))) @ design.T

    return newton(slopes, start, steps, partly)


def weighted_least_squares(design: Array, total: Array, weight: Array) -> Fitted:
    """The first term is the intercept. The covariance is for residuals of unit variance."""
    mean = total.sum() / weight.sum()
    covariance = np.linalg.inv((design * weight) @ design.T)
    coef = covariance @ (design @ (total - weight * mean))
    coef[0] += mean
    return Fitted(coef, covariance)


def linear(design: Array, total: Array, rows: Array, within: float = 0.0) -> Fitted:
    """Least squares on independent rows. `within` is their sum of squares about their entries' means."""
    rows = rows.astype(float)
    if (df := rows.sum() - len(design)) < 1:
        raise NotEstimable(TOO_FEW_ROWS)
    fitted = weighted_least_squares(design, total, rows)
    residuals = total - rows * (fitted.coef @ design)
    return Fitted(fitted.coef, fitted.covariance * (within + (residuals**2 / rows).sum()) / df, df)


def sandwich(fitted: Fitted, scores: Array, cluster: Array | None, sampled: bool = False) -> Fitted:
    """Errors that hold whatever the rows' variances, from each row's share of the score.

    With clusters, intervals use t on one degree of freedom fewer than there are clusters. The correction for small
    samples is HC1's, or for rows that were `sampled` with weights, that of survey statistics.
    """
    terms, rows = scores.shape
    clusters = rows if cluster is None else np.count_nonzero(np.bincount(cluster))
    if clusters < 2 or rows <= terms:
        raise NotEstimable("There are too few independent people or clusters to estimate this.")
    if cluster is not None:
        summed = np.array([np.bincount(cluster, score) for score in scores])
        # In matched sets, a trait of the whole set cancels within each. An error of 0 would make rounding a finding.
        scores = summed if np.vdot(summed, summed) > 1e-12 * np.vdot(scores, scores) else scores
    correction = clusters / (clusters - 1) * (1 if sampled else (rows - 1) / (rows - terms))
    covariance = fitted.covariance @ (scores @ scores.T) @ fitted.covariance * correction
    return fitted._replace(covariance=covariance, df=math.inf if cluster is None else int(clusters) - 1)


def jackknife(fitted: Fitted, design: Array, residuals: Array, variances: Array, cluster: Array) -> Fitted:
    """A generalised linear model's errors, from how far one Newton step moves it without each cluster in turn.

    The fit leans towards a cluster that carries much of it, so the sandwich sees too little of that cluster's error
    (Mancl and DeRouen 2001). `variances` are the rows' under the model.
    """
    order = cluster.argsort()
    members = np.split(order, np.flatnonzero(np.diff(cluster[order])) + 1)
    scores = np.array([design[:, own] @ residuals[own] for own in members])
    information = np.array([(design[:, own] * variances[own]) @ design[:, own].T for own in members])
    without_each = np.linalg.pinv(information.sum(axis=0) - information, rcond=1e-10, hermitian=True)
    moves, df = np.einsum("gij,gj->gi", without_each, scores), len(members) - 1
    return fitted._replace(covariance=moves.T @ moves * df / len(members), df=df)


def centred_and_scaled(x: Array, rows: Array) -> tuple[Array, float]:
    """Centred and of unit spread, with the spread. A fit on values such as 1.7e9 would lose every digit."""
    shares = rows / rows.sum()
    centred = x - shares @ x
    spread = math.sqrt(shares @ (centred * centred)) if x.min() < x.max() else math.inf
    centred /= spread
    return centred, spread


def independent_terms(design: Array, weight: Array) -> list[int]:
    """The terms that those before them do not already determine."""
    gram = (design * weight) @ design.T
    size, kept = gram.diagonal().copy(), []
    for i in range(len(gram)):
        if gram[i, i] > 1e-10 * size[i]:
            kept.append(i)
            gram = gram - np.outer(gram[i], gram[i]) / gram[i, i]
    return kept
