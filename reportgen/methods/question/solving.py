"""One fit of a design, and one or several such fits as effects and tests. It serves every kind of outcome."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from reportgen.outcomes.kind import ONE_CLUSTER, in_one_cluster
from reportgen.outcomes.tally import Tally
from reportgen.stats.arrays import Array
from reportgen.stats.estimates import Estimates, Test
from reportgen.stats.inference import Effect, no_effect
from reportgen.stats.regression import ENDLESS, Fitted, NotEstimable, Separated, independent_terms

UNDETERMINED = "There is no one to compare here, or the other terms already determine it."


def undetermined(matrix: Array) -> set[int]:
    """The columns whose coefficients these rows leave open."""
    gram = matrix @ matrix.T
    size = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    values, vectors = np.linalg.eigh(gram / np.outer(size, size))
    return set(np.flatnonzero(np.abs(vectors[:, values < 1e-10]).sum(axis=1) > 1e-5).tolist())


@dataclass(frozen=True)
class Solution:
    matrix: Array
    """The whole design, of which the fit has the columns in `kept`."""
    rows: Tally
    kept: list[int]
    fitted: Fitted | None
    """None where the terms part the outcomes completely."""
    lacking: dict[int, str]
    """Why a column has no estimate."""

    def in_full(self) -> tuple[Array, Array]:
        """The coefficients and their covariance, with 0 for columns that have none."""
        coef, covariance, count = np.zeros(len(self.matrix)), np.zeros((len(self.matrix),) * 2), len(self.kept)
        if self.fitted:
            coef[self.kept] = self.fitted.coef[:count]
            covariance[np.ix_(self.kept, self.kept)] = self.fitted.covariance[:count, :count]
        return coef, covariance

    def log_likelihood(self) -> float:
        if self.fitted is None:
            raise Separated
        return self.rows.kind.log_likelihood(self.matrix[self.kept], self.rows, self.fitted)


def solve(matrix: Array, rows: Tally, like: Solution | None = None) -> Solution:
    """The search starts from the fit that it is `like`."""
    kept = independent_terms(matrix, rows.weight)
    start = like.fitted.coef if like and like.fitted and like.kept == kept and not like.lacking else None
    try:
        fitted = rows.kind.limit(matrix[kept], rows, start)
        endless = [kept[i] for i in fitted.endless if i < len(kept)]
    except Separated:
        fitted, endless = None, kept
    lacking = dict.fromkeys(endless, ENDLESS)
    if len(kept) < len(matrix):
        lacking |= dict.fromkeys(undetermined(matrix) | (set(range(len(matrix))) - set(kept)), UNDETERMINED)
    return Solution(matrix, rows, kept, fitted, lacking)


@dataclass
class Fits:
    """The fit of the complete rows, or that of each imputation. Only the last is kept whole."""

    last: Solution | None = None
    lacking: dict[int, str] = field(default_factory=dict)
    penalised: dict[int, Effect] = field(default_factory=dict)
    _estimates: list[tuple[Array, Array]] = field(default_factory=list)

    def add(self, matrix: Array, rows: Tally) -> Solution:
        self.last = solve(matrix, rows, self.last)
        self.lacking |= self.last.lacking
        self._estimates.append(self.last.in_full())
        return self.last

    @property
    def solution(self) -> Solution:
        assert self.last is not None
        return self.last

    @property
    def imputed(self) -> bool:
        return len(self._estimates) > 1

    def estimates(self, each: Sequence[tuple[Array, Array]] | None = None) -> Estimates:
        """The coefficients, or other values and their covariance from `each` fit."""
        solution = self.solution
        df = solution.fitted.df if solution.fitted else math.inf
        if self.imputed:
            df = min(df, max(len(solution.rows) - len(solution.kept), 1))
        values, covariances = zip(*(each or self._estimates), strict=True)
        return Estimates(np.array(values), np.array(covariances), df, solution.rows.cluster is not None)

    def refuse_lone_clusters(self, columns: Sequence[int]) -> None:
        """`columns` are those of one term."""
        solution = self.solution
        lone = in_one_cluster(solution.matrix[list(columns)], solution.rows)
        self.lacking |= {column: ONE_CLUSTER for column, alone in zip(columns, lone, strict=True) if alone}

    def penalise_for(self, shown: Collection[int]) -> None:
        """Takes the kind's penalised fit, if a column that will be published has no finite estimate without it.

        That fit has no sandwich and no rule for imputations, so then the other columns keep their limits instead.
        """
        solution = self.solution
        if self.imputed or solution.rows.robust or ENDLESS not in map(self.lacking.get, shown):
            return
        wanted = [column for column in shown if self.lacking.get(column, ENDLESS) == ENDLESS]
        with suppress(NotEstimable):
            places = [solution.kept.index(column) for column in wanted]
            effects = solution.rows.kind.effects(solution.matrix[solution.kept], solution.rows, places, penalise=True)
            self.penalised = {column: effect for column, effect in zip(wanted, effects, strict=True) if effect.firth}

    def effects(self, columns: Sequence[int], weights: Array) -> list[Effect]:
        """Of each row of `weights`, as a sum of these columns' coefficients."""
        estimates, effects = self.estimates(), []
        for contrast in self.contrasts(columns, weights):
            used = np.flatnonzero(contrast).tolist()
            if len(used) == 1 and used[0] in self.penalised:
                effects.append(self.penalised[used[0]].times(contrast[used[0]]))
            elif reasons := [self.lacking[column] for column in used if column in self.lacking]:
                effects.append(no_effect(reasons[0]))
            else:
                effects.append(estimates.effect(contrast))
        return effects

    def contrasts(self, columns: Sequence[int], weights: Array) -> Array:
        contrasts = np.zeros((len(weights), len(self.solution.matrix)))
        contrasts[:, list(columns)] = weights
        return contrasts

    def test(self, contrasts: Array, without: Array) -> Test | None:
        """That the contrasts are all 0, which leaves the design `without`. By likelihood ratio where that is valid."""
        solution, estimates = self.solution, self.estimates()
        plain = not (self.imputed or solution.rows.robust) and estimates.df == math.inf
        if plain and solution.rows.kind.likelihood_holds:
            with suppress(NotEstimable):
                smaller = solve(without, solution.rows)
                gain = max(solution.log_likelihood() - smaller.log_likelihood(), 0)
                df = len(solution.kept) - len(smaller.kept)
                return Test("likelihood ratio", df, float(special.chdtrc(df, 2 * gain))) if df > 0 else None
        reasons = [{self.lacking.get(column) for column in np.flatnonzero(each).tolist()} for each in contrasts]
        usable = [i for i, own in enumerate(reasons) if own == {None}]
        if not usable or any(ENDLESS in own for own in reasons):
            return None
        test = estimates.wald_test(contrasts[usable])
        return None if math.isnan(test.p_value) else test

    def test_without(self, columns: Sequence[int]) -> Test | None:
        contrasts = self.contrasts(columns, np.eye(len(columns)))
        return self.test(contrasts, np.delete(self.solution.matrix, list(columns), axis=0))
