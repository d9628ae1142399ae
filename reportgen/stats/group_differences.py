"""Tests of whether a feature differs between groups."""

from __future__ import annotations

import math

import numpy as np
from scipy import special, stats

from reportgen.stats.arrays import Array
from reportgen.stats.estimates import Estimates, Test

SIMULATED_TABLES = 4999


def of_means(groups: list[Array]) -> Test:
    """Welch's test, which lets the groups' variances differ."""
    count = len(groups)
    n, means, variances = np.array([(len(x), x.mean(), x.var(ddof=1)) for x in groups]).T
    if not variances.all():
        return of_ranks(groups)
    precision = n / variances
    shares = precision / precision.sum()
    unsure = ((1 - shares) ** 2 / (n - 1)).sum() / (count**2 - 1)
    f = precision @ (means - shares @ means) ** 2 / (count - 1) / (1 + 2 * (count - 2) * unsure)
    name = "Welch’s t-test" if count == 2 else "Welch’s analysis of variance"
    return Test(name, count - 1, float(special.fdtrc(count - 1, 1 / (3 * unsure), f)))


def of_ranks(groups: list[Array]) -> Test:
    if len(groups) == 2:
        return Test("Wilcoxon’s rank-sum test", 1, float(stats.mannwhitneyu(*groups).pvalue))
    return Test("the Kruskal–Wallis test", len(groups) - 1, float(stats.kruskal(*groups).pvalue))


def of_counts(table: Array, rng: np.random.Generator) -> Test:
    """Pearson's, or where an expected count is under 5, Fisher's. No row or column is empty."""
    pearson = stats.chi2_contingency(table, correction=False)
    df = int(pearson.dof)
    if pearson.expected_freq.min() >= 5:
        return Test("Pearson’s chi-square test", df, float(pearson.pvalue))
    if df == 1:
        return Test("Fisher’s exact test", 1, float(stats.fisher_exact(table).pvalue))
    drawn = stats.random_table(table.sum(axis=1), table.sum(axis=0)).rvs(SIMULATED_TABLES, random_state=rng)
    as_rare = special.gammaln(drawn + 1).sum(axis=(1, 2)) >= special.gammaln(table + 1).sum() - 1e-7
    return Test("Fisher’s exact test (simulated)", df, (1 + int(as_rare.sum())) / (1 + SIMULATED_TABLES))


def of_weighted_means(values: Array, group: Array, weights: Array, cluster: Array | None) -> Test:
    """A score test with the sandwich's variance, that each row of `values` has one mean in every group."""

    def centred(rows: Array) -> Array:
        return rows - (rows @ weights / weights.sum())[:, None]

    members = centred((group == np.unique(group)[1:, None]).astype(float))
    scores = (members[:, None] * (centred(values) * weights)).reshape(-1, len(group))
    if cluster is not None:
        codes = np.unique(cluster, return_inverse=True)[1]
        scores = np.array([np.bincount(codes, each) for each in scores])
    units, name = scores.shape[1], "a score test with robust errors"
    if units <= len(scores):
        return Test(name, len(scores), math.nan)
    if not (np.abs(scores) > 1e-9).any():  # such as a trait that matched sets share
        return Test(name, len(scores), 1.0)
    total = Estimates(scores.sum(axis=1)[None], np.atleast_2d(np.cov(scores))[None] * units, units - 1, True)
    return total.wald_test(np.eye(len(scores)))._replace(name=name)
