"""A regression's rows: each term's effect, a spline's curve, the tests of whole terms, and the checks of the fit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from reportgen.methods.contract import Row
from reportgen.methods.question.regression import Cohort, Regression, compared
from reportgen.methods.question.solving import Fits
from reportgen.methods.regression.associations import effect_columns, step_columns
from reportgen.methods.regression.level_pairs import MOST_PAIRED
from reportgen.privacy.people import Basis, with_event
from reportgen.stats.estimates import Test
from reportgen.stats.regression import NotEstimable

CURVE_POINTS = 30
Named = tuple[str, Row]
"""A row, with the name of its table."""


def fit_row(regression: Regression, cohort: Cohort) -> Row:
    rows, counts = regression.rows(cohort.index), {"n": cohort.people}
    row = {"parameters": sum(term.width for term in regression.terms), "n": rows.people()}
    if events := with_event(regression.data.outcome):
        counts["events"], row["events"] = cohort.people & events, rows.people_with_event()
    return row | {"imputations": regression.spec.impute if cohort.imputed else None, "basis": Basis(counts)}


def settle(regression: Regression, cohort: Cohort, fits: Fits) -> None:
    """Decides which columns have no estimate, and whether the fit must be penalised."""
    shown: list[int] = []
    for i, span in enumerate(regression.design.spans):
        fits.refuse_lone_clusters(span)
        if (profile := regression.profile(i)).withheld or not fits.lacking:
            continue
        if profile.feature.numeric:
            shown += span
            continue
        base = profile.groups[profile.reference]
        pairs = zip(span, compared(profile), strict=True)
        shown += [column for column, group in pairs if regression.tellable(i, (base, group), cohort.index)]
    fits.penalise_for(shown)


def term_rows(regression: Regression, cohort: Cohort, fits: Fits, i: int) -> Iterator[Named]:
    term, profile, span = regression.terms[i], regression.profile(i), regression.design.spans[i]
    if profile.withheld:
        yield "regressions", {"withheld": profile.withheld}
        return
    kind = fits.solution.rows.kind
    row: Row = {"n": fits.solution.rows.people(), "spline": bool(term.knots)}
    whole = fits.test_without(span) if len(span) > 1 else None
    if whole:
        yield "regressions_tests", _test_row("whole", whole, _basis_of_term(regression, cohort, i))
    if not term.feature.numeric:
        yield from _level_rows(regression, cohort, fits, i, row)
        return
    row["basis"] = _basis_of_term(regression, cohort, i)
    if term.knots:
        yield "regressions", row | {"p_value": whole.p_value if whole else None}
        yield from _curve(regression, cohort, fits, i)
    else:
        (effect,) = fits.effects(span, term.feature.per / regression.design.spread[span][None])
        yield "regressions", row | step_columns(profile) | effect_columns(effect, kind)


def check_rows(regression: Regression, cohort: Cohort, fits: Fits, i: int) -> Iterator[Named]:
    """How much the other terms inflate a term's variance, and whether its effect holds over time."""
    solution = fits.solution
    own = [place for place, column in enumerate(solution.kept) if column in regression.design.spans[i]]
    if regression.profile(i).withheld or not own or solution.fitted is None:
        return
    matrix = solution.matrix[solution.kept]
    if len(own) < len(matrix) - 1:
        # With more digits, the inflation of two yes/no terms would give back their table.
        yield "regressions_tests", {"metric": "inflation", "estimate": round(_inflation(matrix, own), 1)}
    with suppress(NotEstimable):
        if not solution.fitted.endless and (
            drift := solution.rows.kind.drift(matrix, solution.rows, solution.fitted, own)
        ):
            test = Test("Schoenfeld residuals", len(own), drift.p_value)
            yield "regressions_tests", _test_row("proportional_hazards", test, Basis(fitted_on=(cohort.people,)))


def _inflation(matrix: np.ndarray, own: list[int]) -> float:
    """Fox and Monette's generalised factor, for each of the term's columns."""
    correlations, inside = np.corrcoef(matrix[1:]), np.isin(np.arange(1, len(matrix)), own)
    parts = [np.linalg.slogdet(correlations[np.ix_(side, side)])[1] for side in (inside, ~inside)]
    return float(np.exp((sum(parts) - np.linalg.slogdet(correlations)[1]) / len(own)))


def _level_rows(regression: Regression, cohort: Cohort, fits: Fits, i: int, row: Row) -> Iterator[Named]:
    profile, span = regression.profile(i), regression.design.spans[i]
    base, groups, effects = profile.groups[profile.reference], compared(profile), fits.effects(span, np.eye(len(span)))
    sides = [[each.people & cohort.people for each in (base, group)] for group in groups]
    for group, effect, pair in zip(groups, effects, sides, strict=True):
        own = {"level": group.level, "reference": base.level, "basis": regression.basis({"n": cohort.people}, pair)}
        yield "regressions", row | own | effect_columns(effect, profile.tally.kind)
    estimated = [k for k, effect in enumerate(effects) if not (effect.lacking or effect.firth)]
    covariance = fits.estimates().covariance()
    for a, b in combinations(estimated, 2) if len(groups) <= MOST_PAIRED else ():
        if spread := effects[a].se * effects[b].se:
            levels = {"level": groups[a].level, "other": groups[b].level}
            basis = regression.basis({}, [*sides[a], sides[b][1]])
            yield "regressions_pairs", levels | {"estimate": covariance[span[a], span[b]] / spread, "basis": basis}


def _curve(regression: Regression, cohort: Cohort, fits: Fits, i: int) -> Iterator[Named]:
    profile, design, span = regression.profile(i), regression.design, regression.design.spans[i]
    basis = _basis_of_term(regression, cohort, i)
    if curvature := fits.test_without(span[1:]):
        yield "regressions_tests", _test_row("curvature", curvature, basis)
    q1, median, q3 = quartiles = profile.quartiles(profile.known)
    if np.isnan(quartiles).any() or profile.limits is None:
        return
    # Even steps between the second and 98th percentiles, which a few extreme values cannot stretch.
    grid = profile.grid(51)
    low, high = grid[[1, -2]] if len(grid) > CURVE_POINTS else profile.limits
    points = np.union1d(np.linspace(low, high, CURVE_POINTS)[1:-1], [low, high, *quartiles])
    changes = design.columns(i, points) - design.columns(i, np.array([median]))
    for x, effect in zip(points.tolist(), fits.effects(span, changes.T), strict=True):
        columns = effect_columns(effect, profile.tally.kind)
        interval = {name: columns[name] for name in ("estimate", "ci_low", "ci_high")}
        place = {"x": x, "median_x": median, "quartile": x in (q1, q3) and x != median}
        yield "regressions_curves", place | interval | {"basis": basis}


def _basis_of_term(regression: Regression, cohort: Cohort, i: int) -> Basis:
    profile = regression.profile(i)
    if profile.feature.numeric:
        basis = profile.basis_of_fit(cohort.people)
        basis.counts = {"n": cohort.people}  # which holds the imputed, too
        return basis
    levels = [group.people & cohort.people for group in profile.groups]
    return regression.basis({}, levels if regression.levels_alone else [cohort.people])


def _test_row(metric: str, test: Test, basis: Basis) -> Row:
    return {"metric": metric, "test": test.name, "df": test.df, "p_value": test.p_value, "basis": basis}
