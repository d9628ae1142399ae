"""Another study's published equation, checked against this study's data, as a `Fit`."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.data.columns.features import CONSTANT, EMPTY
from reportgen.data.columns.levels import Level, find_level
from reportgen.data.dataset import ColumnReading, Dataset, Feature
from reportgen.engine.encoding import Encoding, lines
from reportgen.engine.linear import linear_model
from reportgen.errors import InputError, printable, quoted, suggest
from reportgen.models.equations.fitting import SAMPLE_ROWS, SCALES
from reportgen.models.equations.response import link_of
from reportgen.models.fit import Fit
from reportgen.models.fixed import fixed_fit
from reportgen.models.hazards import RiskAtHorizon
from reportgen.outcomes import kind_named
from reportgen.results.equation import TOO_COARSE, Equation, Term, too_coarse
from reportgen.results.gated import Results
from reportgen.results.report import Report, Row
from reportgen.results.times import unit_of_time
from reportgen.stats.arrays import Array, looked_up
from reportgen.study.models import ModelSpec

MOST_OUTSIDE = 0.5
"""With a larger share of a number's values outside the equation's range, it is probably in another unit."""


@dataclass(frozen=True)
class Borrowed:
    equation: Equation
    source: str
    """The study, release and model, in words."""
    outcome: Row
    baseline: tuple[Row, ...]
    units: Mapping[str, str | None]
    """Each of these is as the other study published it."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.equation).encode()).hexdigest()[:16]


def borrowed_fit(spec: ModelSpec, release: Results, data: Dataset, units: Mapping[str, str | None]) -> Fit:
    """`units` are this study's, of its features and its outcome."""
    try:
        borrowed = _chosen(spec, Report(release), data.outcome.name)
        _check_outcome(borrowed, data, units.get(data.outcome.name))
        encoding, intercept = _encoding(borrowed, data, units)
    except InputError as error:
        raise InputError(printable([f'Model "{spec.name}", from {spec.release}: {error}'])) from None
    sample, scale = data.spaced_rows(SAMPLE_ROWS), SCALES[borrowed.equation.link]
    model = linear_model(scale, encoding, np.ones(len(encoding.inputs)), intercept, sample)
    if scale == "log_hazard":  # the baseline hazard is in the intercept
        model = replace(model, risk=RiskAtHorizon(np.ones(1)))
    settings = f"The equation published by {borrowed.source}, applied as it is."
    return replace(
        fixed_fit(spec, data, model, settings, True, ("coefficient", model.spread(sample))), borrowed=borrowed
    )


def _chosen(spec: ModelSpec, theirs: Report, outcome: str) -> Borrowed:
    published = list(dict.fromkeys((row.model, row.outcome) for row in theirs.rows("equation")))
    if not published:
        raise InputError(
            "that release has no equation. Its authors must set publish = true on a model of the kind regression, "
            "additive, lasso or linear, build, and export it again."
        )
    named = [each for each in published if each[0] == spec.name] or published
    named = [each for each in named if each[1] == outcome] or named
    if len(models := dict.fromkeys(model for model, _ in named)) > 1:
        raise InputError(f"that release has several equations: {quoted(models)}. Set name to one of them.")
    if len(named) > 1:
        outcomes = quoted(name for _, name in named)
        raise InputError(f'its equations predict {outcomes}, and not "{outcome}". Give the outcome the same name.')
    ((model, predicted),) = named
    rows = list(theirs.rows("equation", outcome=predicted, model=model))
    if withheld := [row for row in rows if row.status == "withheld"]:
        raise InputError(f"its equation was withheld, so its authors must publish another. {withheld[0].note}")
    if too_coarse(rows):
        raise InputError(f"its equation cannot be used. {TOO_COARSE} Ask its authors for a release with exact figures.")
    try:
        equation = Equation.from_rows(rows)
    except ValueError as error:
        raise InputError(f"its equation is damaged: {error}. Ask for the release again.") from None
    read = {term.feature for term in equation.terms}
    baseline = tuple(row for row in theirs.rows("summary", outcome=predicted) if row.feature in read)
    units = {name: feature.unit for name, feature in theirs.features.items() if name in read}
    source = f"“{theirs.title}” (release {theirs.about.release}, model {model})"
    return Borrowed(equation, source, theirs.rows("outcomes", outcome=predicted).first, baseline, units)


def _check_outcome(borrowed: Borrowed, data: Dataset, unit: str | None) -> None:
    theirs, ours = borrowed.outcome, data.outcome
    if theirs.kind != ours.kind.name or borrowed.equation.link != link_of(ours):
        raise InputError(
            f'it predicts another kind of outcome: "{theirs.outcome}" is read as {kind_named(theirs.kind).read_as} '
            f'there, and "{ours.name}" as {ours.kind.read_as} here. Define the outcome alike under [[outcomes]], or '
            "set the model's outcome to the one that it predicts."
        )
    if (theirs.time is None) != (ours.time is None):
        side = "there, but not here" if ours.time is None else "here, but not there"
        raise InputError(f"the outcome has a time {side}. Define it alike under [[outcomes]].")
    if _differ(theirs.unit, unit or ours.time_unit):
        raise InputError(
            f'the unit of the outcome is "{theirs.unit}" there, and "{unit or ours.time_unit}" here. '
            "Convert it under [derive], and give its unit."
        )
    if theirs.horizon != ours.horizon:
        raise InputError(
            f"it gives risks at the horizon {theirs.horizon:.12g}, and this study at {ours.horizon:.12g}. "
            f"Set horizon = {theirs.horizon:.12g} under [[outcomes]], with times in the same unit."
        )


def _differ(one: str | None, other: str | None) -> bool:
    def plain(unit: str) -> str:
        return "".join(unit.split()).casefold().replace("μ", "u").replace("²", "2")

    def time(unit: str) -> str:
        return unit_of_time(unit) if unit.isalpha() else ""

    return bool(one and other and plain(one) != plain(other) and not (time(one) and time(one) == time(other)))


def _encoding(borrowed: Borrowed, data: Dataset, units: Mapping[str, str | None]) -> tuple[Encoding, float]:
    """An input for each term that holds its points; and the intercept."""
    parts, tables, curves, intercept = [lines(np.empty(0, np.intp))], {}, {}, borrowed.equation.intercept
    for term in borrowed.equation.terms:
        if (j := data.position.get(term.feature)) is None:
            only = left_out_column(term.feature, data).only
            intercept += _everyones_points(term, only, borrowed.units.get(term.feature), units.get(term.feature))
            continue
        feature, k, line = data.features[j], len(parts) - 1, {"slope": 0.0, "fill": term.missing}
        if not term.levels:
            _check_unit(
                term, numbers_of(feature, data.column(j)), borrowed.units.get(term.feature), units[term.feature]
            )
        if not feature.numeric:
            tables[k] = _points_by_code(term, feature, data.column(j))
        elif term.levels:
            values = np.unique(x := data.column(j))[: -1 if np.isnan(x).any() else None]
            curves[k] = values, np.array([_level_points(term, f"{value:.12g}") for value in values])
        elif term.knots:
            curves[k] = np.array(list(term.knots)), np.array(list(term.knots.values()))
        else:
            line |= {"slope": term.slope, "low": term.held[0], "high": term.held[1]}
        parts.append(lines(np.array([j]), **line))
    return Encoding(np.concatenate(parts), tables, curves), intercept


def _everyones_points(term: Term, only: str | None, their_unit: str | None, our_unit: str | None) -> float:
    if only is None:
        return term.missing
    if term.levels:
        return _level_points(term, only)
    x = numbers_of(Feature(term.feature, "category", (only,)), np.zeros(1))
    _check_unit(term, x, their_unit, our_unit)
    return term.points(float(x[0]))


def left_out_column(name: str, data: Dataset) -> ColumnReading:
    """One that is there but no feature, since it is empty or the same for everyone. Any other is refused."""
    reading = data.reading.column(name)
    if reading is None:
        raise InputError(
            f'the equation needs the feature "{name}", which these data lack. {suggest(name, data.position)} '
            f"To use a column of another name, add {name} = 'col(\"that name\")' under [derive]."
        )
    if reading.reason == EMPTY or reading.only is not None:
        return reading
    if reading.reason == CONSTANT:
        raise InputError(
            f'the equation needs "{name}", which has one value here and may be empty in some rows. '
            "Fill those in, or leave them out with data.keep."
        )
    why = reading.reason or f"The study uses it as its {reading.role}."
    raise InputError(f'the equation needs "{name}", which is not a feature here. {why} It must be one.')


def numbers_of(feature: Feature, column: Array) -> Array:
    """A column's values. A number that has only two values here has been read as levels."""
    if feature.numeric:
        return column
    try:
        by_code = [float(level) for level in feature.raw_levels or feature.levels]
    except ValueError:
        raise InputError(
            f'"{feature.name}" is a number in the equation, but here it has the levels {quoted(feature.levels)}. '
            "Give it as a number."
        ) from None
    return looked_up(by_code, column)


def _points_by_code(term: Term, feature: Feature, column: Array) -> Array:
    codes = np.arange(len(feature.levels))
    if not term.levels:
        return np.array([term.points(float(value)) for value in numbers_of(feature, codes)])
    return np.array([_level_points(term, feature.levels[code]) if code in column else 0.0 for code in codes])


def _level_points(term: Term, level: str) -> float:
    known = list(term.levels)
    if (place := find_level([Level(text, text) for text in known], level)) is None:
        raise InputError(
            f'"{term.feature}" is coded differently: it has the level "{level}" here, and the equation knows only '
            f"{quoted(known)}. Give it the same levels, with labels under [features.{term.feature}] or a formula "
            "under [derive]; or leave those rows out with data.keep."
        )
    return term.levels[known[place]]


def _check_unit(term: Term, x: Array, theirs: str | None, ours: str | None) -> None:
    if _differ(theirs, ours):
        raise InputError(
            f'the unit of "{term.feature}" is "{theirs}" in the equation, and "{ours}" here. '
            "Convert it under [derive], and give its unit."
        )
    if not ours and (sign := _sign_of_another_unit(term, x[~np.isnan(x)])):
        raise InputError(
            f"{sign}{f' {theirs}' if theirs else ''}, so it may be in another unit. Convert it under [derive]. "
            f"If the unit is the same, say so: give its unit under [features.{term.feature}]."
        )


def _sign_of_another_unit(term: Term, x: Array) -> str | None:
    low, high = term.range
    if np.sum((x < low) | (x > high)) > MOST_OUTSIDE * len(x):
        return f'most values of "{term.feature}" lie outside the equation\'s range, {low:g} to {high:g}'
    # Years given for months stay within a range that begins near 0.
    if len(x) and 0 < np.quantile(x, 0.95) < float(term.typical) / 2:
        return f'nearly all values of "{term.feature}" are under half its median in the equation, {term.typical:g}'
    return None
