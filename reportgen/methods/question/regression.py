"""One stated regression: its terms as they are published, and the rows that it is fitted on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from reportgen.methods.contract import Context, Row
from reportgen.methods.question.design import Design, Term, term_of, values_of
from reportgen.outcomes.tally import Tally, each_row
from reportgen.privacy.gate import Gate
from reportgen.privacy.people import Basis, People, among
from reportgen.privacy.profile import Group, Profile
from reportgen.stats.arrays import Array
from reportgen.stats.imputation import Imputed, Imputer
from reportgen.study.settings import RegressionSpec


@dataclass(frozen=True)
class Cohort:
    """The rows of one fit."""

    index: Array
    people: People
    imputed: bool


class Regression:
    def __init__(self, context: Context, spec: RegressionSpec) -> None:
        self.context, self.spec, self.data = context, spec, context.data
        self.terms = [_term(context.gate, name, name in spec.splines) for name in spec.terms]
        self.values = values_of(self.data, self.terms)
        self.levels_alone = not any(term.feature.numeric for term in self.terms)

    @cached_property
    def design(self) -> Design:
        """Scaled on each term's own values, so that every fit's coefficients mean the same."""
        filled = [np.where(np.isnan(x), np.resize(x[~np.isnan(x)], len(x)), x) for x in self.values]
        return Design.of(self.terms, np.array(filled))

    def profile(self, i: int) -> Profile:
        return self.context.gate.profile(self.terms[i].j)

    def cohorts(self) -> list[Cohort]:
        """The rows that have every term, and then, if some do not and the study imputes, all rows."""
        complete = ~np.isnan(self.values).any(axis=0)
        people = among(f"terms {sorted(term.j for term in self.terms)}", complete)
        cohorts = [Cohort(np.flatnonzero(complete), people, False)]
        if self.spec.impute and not complete.all():
            cohorts.append(Cohort(np.arange(len(complete)), People(), True))
        return cohorts

    def about(self, cohort: Cohort) -> Row:
        return {"model": self.spec.name, "adjusted": len(self.terms) > 1, "imputed": cohort.imputed}

    def rows(self, index: Array) -> Tally:
        return each_row(self.data.sample, index)

    def tables(self, cohort: Cohort, strata: Sequence[Array] = (), name: str = "") -> Iterator[Array]:
        """The terms' values on the cohort's rows: once, or for each imputation.

        `strata` are masks over those rows. Each is imputed alone, which keeps whatever differs between them.
        """
        values = self.values[:, cohort.index]
        if not cohort.imputed:
            yield values
            return
        strata = [each for each in strata if each.any()] or [np.ones(len(cohort.index), dtype=bool)]
        imputers = [self._imputer(cohort.index[stratum]) for stratum in strata]
        rng = self.context.rng("impute", sorted(self.spec.terms), name)
        for _ in range(self.spec.impute or 0):
            for stratum, imputer in zip(strata, imputers, strict=True):
                values[:, stratum] = imputer.draw(rng)
            yield values

    def _imputer(self, index: Array) -> Imputer:
        rows = self.rows(index)
        known = np.vstack([rows.kind.as_predictors(rows), rows.weight])
        variables = [
            Imputed(x, partial(self.design.columns, i), not term.feature.numeric)
            for i, (term, x) in enumerate(zip(self.terms, self.values[:, index], strict=True))
        ]
        return Imputer(variables, known)

    def at(self, i: int, group: Group, index: Array) -> Array:
        """Those of these rows that are known to be in a group of term `i`'s levels."""
        return index[np.isin(self.values[i, index], group.codes)]

    def tellable(self, i: int, groups: Sequence[Group], index: Array) -> bool:
        """Whether the choice of fit may depend on these levels' outcomes."""
        return all(self.profile(i).tellable(self.rows(self.at(i, group, index))) for group in groups)

    def basis(self, counts: dict[str, People], groups: Sequence[People]) -> Basis:
        """For what compares these groups. A fit of levels alone gives back their outcomes."""
        if self.levels_alone:
            return Basis(counts, outcomes_of=tuple(groups))
        return Basis(counts, fitted_on=tuple(groups))


def compared(profile: Profile) -> list[Group]:
    """The groups of levels that have a column, in its order."""
    return [group for i, group in enumerate(profile.groups) if i != profile.reference]


def _term(gate: Gate, name: str, spline: bool) -> Term:
    """With the levels that every table shares, and knots that are no one's value."""
    term, profile = term_of(gate.data, name, spline), gate.profile(gate.data.position[name])
    if term.knots:
        knots = np.unique(profile.positions(term.knots))
        return replace(term, knots=tuple(knots.tolist())) if len(knots) > 2 else term
    if term.feature.numeric or profile.withheld:
        return term
    return replace(term, levels=tuple(group.codes for group in compared(profile)))
