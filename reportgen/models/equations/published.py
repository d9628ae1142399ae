"""From a fitted model to its equation, in the user's units, with no one's own value among its positions."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from reportgen.engine.encoding import Encoding
from reportgen.engine.linear import LinearModel
from reportgen.models.equations.response import link_of
from reportgen.models.hazards import RiskAtHorizon
from reportgen.privacy.gate import Gate
from reportgen.privacy.profile import Profile
from reportgen.results.equation import Equation, Term
from reportgen.stats.arrays import Array


def equation_of(model: LinearModel, gate: Gate) -> Equation:
    """Without the features of which nothing may be said: those are held at a typical value."""
    intercept, terms = model.intercept, []
    if isinstance(model.risk, RiskAtHorizon):
        intercept += math.log(max(model.risk.own.sum(), 1e-300))
    for i, j in enumerate(model.columns.tolist()):
        own, profile = model.terms.take(np.array([i])), gate.profile(j)
        if profile.withheld or gate.rare(j):
            intercept += _at(own, profile.tally.quantiles([0.5]))[0]
            continue
        term, constant = (_number if profile.feature.numeric else _levels)(own, profile)
        # The points of being missing would tell the outcomes of a few who are, and with none they hold the median.
        if not has_own_missing(own, profile):
            term = replace(term, missing=term.points(term.typical))
        intercept += constant
        terms.append(term)
    return Equation(link_of(gate.data.outcome), float(intercept), tuple(terms))


def has_own_missing(own: Encoding, profile: Profile) -> bool:
    """Whether being missing has a coefficient that may be told, and does not just stand for some value."""
    if profile.unmeasured is None or not profile.tellable(profile.part(profile.unmeasured)):
        return False
    known = profile.known
    stand_ins = [*known.distinct(), *known.quantiles([0.5])] if profile.feature.numeric else [_reference(profile)]
    missing, *others = _at(own, [np.nan, *stand_ins])
    return not np.isclose(others, missing, rtol=1e-10, atol=1e-13).any()


def _at(own: Encoding, values: Array | list[float]) -> list[float]:
    return own.encode(np.array(values, dtype=float)[:, None])[:, 0].tolist()


def _reference(profile: Profile) -> int:
    return profile.feature.reference if profile.feature.reference in profile.common else profile.common[0]


def _levels(own: Encoding, profile: Profile) -> tuple[Term, float]:
    """The term, and what it leaves to the intercept."""
    feature = profile.feature
    codes = list(dict.fromkeys([_reference(profile), *profile.common]))
    missing, *points = _at(own, [np.nan, *codes])
    levels = {feature.levels[code]: each - points[0] for code, each in zip(codes, points, strict=True)}
    return Term(feature.name, missing - points[0], levels), points[0]


def _number(own: Encoding, profile: Profile) -> tuple[Term, float]:
    line, span = own.inputs[0], profile.limits
    assert span is not None
    median = float(profile.positions(profile.known.quantiles([0.5])).clip(*span)[0])
    missing, usual = _at(own, [np.nan, median])
    term = Term(profile.feature.name, missing - usual, range=span, median=median)
    if own.curves:
        knots = np.unique(profile.positions(own.curves[0][0]).clip(*span))
        points = np.array(_at(own, knots))
        usual = float(np.interp(median, knots, points))
        curve = dict(zip(knots.tolist(), (points - usual).tolist(), strict=True))
        return replace(term, knots=curve, missing=missing - usual), usual
    slope, held = float(line["slope"]), term.held
    if math.isfinite(line["low"]):  # these follow from two people's values
        decimals = 1 - math.floor(math.log10(line["high"] - line["low"]))
        held = round(float(line["low"]), decimals), round(float(line["high"]), decimals)
    constant = usual - slope * median
    return replace(term, slope=slope, held=held, missing=missing - constant), constant
