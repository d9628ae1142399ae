"""The exposure's effect within subgroups, from one regression with their interaction, and the test of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reportgen.methods.contract import Row
from reportgen.methods.question.regression import Cohort, Regression, compared
from reportgen.methods.question.solving import Fits
from reportgen.methods.regression.associations import effect_columns, step_columns
from reportgen.methods.subgroups import Subgroup, subgroups_of
from reportgen.outcomes.kind import ONE_CLUSTER
from reportgen.privacy.people import Basis, People, with_event
from reportgen.privacy.profile import TOO_FEW, Group
from reportgen.stats.arrays import Array
from reportgen.stats.inference import Effect, no_effect, wald
from reportgen.stats.regression import NotEstimable

NO_ONE = "No one in this subgroup has every term of the regression."


@dataclass(frozen=True)
class Comparison:
    about: Row
    weights: Array
    """Of the exposure's columns."""
    arms: tuple[Group, ...] = ()
    """The level and its reference. A number has none."""


def subgroup_rows(regression: Regression, cohort: Cohort, i: int, name: str) -> Iterator[Row]:
    """`i` is the exposure's term."""
    subgroups, comparisons = subgroups_of(regression.context.gate, name), _comparisons(regression, i)
    if not (subgroups and comparisons):
        yield {"withheld": TOO_FEW}
        return
    fitted = [each for each in subgroups if _may_fit(regression, cohort, i, each)]
    try:
        effects, interaction = _fitted(regression, cohort, i, name, fitted, comparisons) if fitted else ({}, {})
    except NotEstimable as reason:
        effects, interaction = {each: [no_effect(str(reason))] * len(comparisons) for each in fitted}, {}
    # Where every term is a level, the test of interaction rests on each cell's outcomes.
    cells = [group.people & each.people & cohort.people for each in fitted for group in regression.profile(i).groups]
    for subgroup in subgroups:
        index, people = _within(cohort, subgroup), subgroup.people & cohort.people
        for k, comparison in enumerate(comparisons):
            row = comparison.about | {"subgroup_level": subgroup.level}
            if subgroup not in effects:
                yield row | ({"withheld": TOO_FEW} if len(index) else {"n": 0, "note": NO_ONE})
                continue
            numbers, counts = _counts(regression, i, index, people, comparison.arms)
            if comparison.arms:
                arms = [arm.people & people for arm in comparison.arms]
                basis = regression.basis(counts, cells if regression.levels_alone else arms)
            else:
                basis = Basis(counts, fitted_on=(people,))
            columns = effect_columns(effects[subgroup][k], regression.data.outcome.kind)
            yield row | numbers | interaction | columns | {"basis": basis}


def _within(cohort: Cohort, subgroup: Subgroup) -> Array:
    return cohort.index[subgroup.rows[cohort.index]]


def _may_fit(regression: Regression, cohort: Cohort, i: int, subgroup: Subgroup) -> bool:
    index = _within(cohort, subgroup)
    if not (regression.levels_alone and len(index)):
        return len(index) > 0
    present = [group for group in regression.profile(i).groups if len(regression.at(i, group, index))]
    return regression.tellable(i, present, index)


def _comparisons(regression: Regression, i: int) -> list[Comparison]:
    profile, design = regression.profile(i), regression.design
    if profile.withheld:
        return []
    if not profile.feature.numeric:
        base, one = profile.groups[profile.reference], np.eye(len(design.spans[i]))
        return [
            Comparison({"level": group.level, "reference": base.level}, one[k], (group, base))
            for k, group in enumerate(compared(profile))
        ]
    if not regression.terms[i].knots:
        about = {"per": profile.feature.per, "step": step_columns(profile)["step"]}
        return [Comparison(about, profile.feature.per / design.spread[design.spans[i]])]
    q1, _, q3 = profile.quartiles(profile.known)
    if not q3 > q1:
        return []
    change = design.columns(i, np.array([q1, q3])) @ [-1, 1]
    return [Comparison({"level": f"{q3:.10g}", "reference": f"{q1:.10g}"}, change)]


def _fitted(
    regression: Regression, cohort: Cohort, i: int, name: str, subgroups: list[Subgroup], comparisons: list[Comparison]
) -> tuple[dict[Subgroup, list[Effect]], Row]:
    """The exposure gets columns of its own in each subgroup, which is the interaction written another way."""
    design, span = regression.design, regression.design.spans[i]
    cohort = replace(cohort, index=cohort.index[np.any([each.rows for each in subgroups], axis=0)[cohort.index]])
    members = np.array([each.rows[cohort.index] for each in subgroups])
    rows, fits = regression.rows(cohort.index), Fits()
    for values in regression.tables(cohort, list(members), name):
        without = np.vstack([design.matrix(values), members[1:]])
        fits.add(np.vstack([np.delete(without, span, axis=0), *(without[span] * each for each in members)]), rows)
    columns = np.arange(len(subgroups) * len(span)).reshape(len(subgroups), -1) + len(without) - len(span)

    shown: list[int] = []
    for subgroup, own in zip(subgroups, columns, strict=True):
        fits.refuse_lone_clusters(own.tolist())
        if _clusters(regression, _within(cohort, subgroup)) < 2:
            fits.lacking |= dict.fromkeys(own.tolist(), ONE_CLUSTER)
        for comparison in comparisons if fits.lacking else ():
            if regression.tellable(i, comparison.arms, _within(cohort, subgroup)):
                shown += own[comparison.weights != 0].tolist()
    fits.penalise_for(shown)

    effects = {}
    for subgroup, own in zip(subgroups, columns, strict=True):
        df = _clusters(regression, _within(cohort, subgroup)) - 1
        each = fits.effects(own.tolist(), np.array([comparison.weights for comparison in comparisons]))
        # A subgroup may lie in fewer clusters than the whole fit does.
        fewer = df < _clusters(regression, cohort.index) - 1
        effects[subgroup] = [wald(one.coef, one.se**2, df) if fewer and not one.lacking else one for one in each]
    test = fits.test(_differences(fits, columns), without) if len(subgroups) > 1 else None
    return effects, {"p_interaction": test.p_value, "test": test.name} if test else {}


def _differences(fits: Fits, columns: Array) -> Array:
    """For each of the exposure's columns, every subgroup against one that has an estimate."""
    one, contrasts = np.eye(len(fits.solution.matrix)), []
    for across in columns.T.tolist():
        base = min(across, key=lambda column: column in fits.lacking)
        contrasts += [one[column] - one[base] for column in across if column != base]
    return np.array(contrasts)


def _clusters(regression: Regression, index: Array) -> float:
    cluster = regression.data.sample.cluster
    return np.inf if cluster is None else len(np.unique(cluster[index]))


def _counts(
    regression: Regression, i: int, index: Array, people: People, arms: tuple[Group, ...]
) -> tuple[Row, dict[str, People]]:
    """The row's counts, and whom each is of."""
    numbers, counts, events = {"n": regression.rows(index).people()}, {"n": people}, with_event(regression.data.outcome)
    for column, arm in zip(("exposed", "unexposed"), arms, strict=False):
        rows = regression.rows(regression.at(i, arm, index))
        numbers[column], counts[column] = rows.people(), arm.people & people
        if events:
            numbers[f"{column}_events"], counts[f"{column}_events"] = rows.people_with_event(), counts[column] & events
    return numbers, counts
