"""The signed coefficients of a model that is a sum of terms, and an additive model's curves."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from reportgen.engine.linear import LinearModel
from reportgen.methods.contract import Context, Method, NoOptions, Row, Tables
from reportgen.methods.model.parts.final_model import basis_of_terms, developed_on, final_model, final_rows
from reportgen.models.equations.fitting import solved
from reportgen.models.equations.inputs import LEAST_MISSING
from reportgen.models.equations.published import equation_of, has_own_missing
from reportgen.models.equations.response import regressed
from reportgen.privacy.people import Basis, at_levels
from reportgen.privacy.profile import Profile
from reportgen.results.equation import INTERCEPT, Term
from reportgen.stats.arrays import Array
from reportgen.stats.inference import critical
from reportgen.stats.regression import NotEstimable
from reportgen.study.models import EQUATION_KINDS

Margins = dict[tuple[int, int | None], float]
"""Half the width of each 95% interval, by the feature's position and the level's code. A slope has no code."""


def run(context: Context, options: NoOptions) -> Tables:
    from reportgen.models.training import offered_features

    data, model = context.data, final_model(context)
    offered, equation = offered_features(data, context.fit.spec), equation_of(model, context.gate)
    used = [context.gate.profile(data.position[term.feature]) for term in equation.terms]
    margins = _margins(context, offered) if context.fit.spec.kind == "regression" else {}
    references = [
        _level(each, str(term.typical)) for each, term in zip(used, equation.terms, strict=True) if term.levels
    ]
    rows: list[Row] = []
    curves: list[Row] = []
    if equation.link != "cloglog":
        basis = basis_of_terms(context, used, [at_levels(j, [code]) for j, code in references])
        rows.append({"feature": INTERCEPT, "estimate": equation.intercept, "basis": basis})
    for profile, term in zip(used, equation.terms, strict=True):
        rows += [row | {"feature": term.feature} for row in _rows(context, model, used, profile, term, margins)]
        basis = basis_of_terms(context, used, [])
        curves += [{"feature": term.feature, "x": x, "estimate": y, "basis": basis} for x, y in term.knots.items()]
    size: Row = {"parameters": _parameters(context, offered, model), "link": equation.link}
    size |= {"n": data.people(final_rows(context)), "basis": Basis({"n": developed_on(context)})}
    return {
        "coefficients": pd.DataFrame(rows),
        "coefficients_curves": pd.DataFrame(curves),
        "coefficients_size": pd.DataFrame([size]),
    }


def _level(profile: Profile, level: str) -> tuple[int, int]:
    return profile.j, profile.feature.levels.index(level)


def _rows(
    context: Context, model: LinearModel, used: list[Profile], profile: Profile, term: Term, margins: Margins
) -> Iterator[Row]:
    def row(estimate: float, key: tuple[int, int | None] | None, basis: Basis) -> Row:
        margin = margins.get(key, np.nan) if key else np.nan
        return {"estimate": estimate, "ci_low": estimate - margin, "ci_high": estimate + margin, "basis": basis}

    levels = list(term.levels)
    for level in levels[1:]:
        sides = [at_levels(j, [code]) for j, code in (_level(profile, levels[0]), _level(profile, level))]
        key = _level(profile, level) if levels[0] == profile.feature.levels[profile.feature.reference] else None
        yield row(term.levels[level], key, basis_of_terms(context, used, sides)) | {
            "level": level,
            "reference": levels[0],
        }
    if not levels and not term.knots:
        yield row(term.slope, (profile.j, None), basis_of_terms(context, used, []))
    own = model.terms.take(model.columns.searchsorted([profile.j]))
    if profile.unmeasured and has_own_missing(own, profile):
        basis = basis_of_terms(context, used, [profile.unmeasured.people, profile.measured])
        yield row(term.missing - term.points(term.typical), None, basis) | {"unmeasured": True}


def _margins(context: Context, offered: Array) -> Margins:
    fit, margins = solved(context.data, "regression", final_rows(context), offered), Margins()
    with suppress(NotEstimable):
        if fit.plain:
            fitted, encoding = regressed(context.data, fit.problem.response, fit.problem.design), fit.problem.encoding
            halves = critical(fitted.df) * np.sqrt(fitted.covariance.diagonal()[1:])
            for k, line in enumerate(encoding.inputs):
                if k in encoding.tables:
                    margins[int(line["source"]), int(encoding.tables[k].argmax())] = halves[k]
                elif line["slope"]:
                    margins[int(line["source"]), None] = halves[k] * line["slope"]
    return margins


def _parameters(context: Context, offered: Array, model: LinearModel) -> int:
    """All that were on offer, before any penalty: a lasso's choice among them needs events too."""
    data, rows = context.data, final_rows(context)
    bends = sum(len(knots) - 2 for knots, _ in model.terms.curves.values())
    plain = sum(max(len(data.features[j].levels) - 1, 1) for j in offered)
    flags = sum(np.isnan(data.column(j)[rows]).sum() >= LEAST_MISSING for j in offered if not data.stored(j))
    return int(plain + bends + flags)


METHOD = Method(
    name="coefficients",
    title="Coefficients, and the sample size that they need",
    citation=(
        "Riley RD, Ensor J, Snell KIE, et al. (2020). Calculating the sample size required for developing a clinical "
        "prediction model. BMJ 368, m441."
    ),
    run=run,
    tables={"coefficients": "other", "coefficients_curves": "other", "coefficients_size": "other"},
    describe=lambda options: (
        "Models that are sums of terms were fitted once more on all rows, or on the training rows where a test set was "
        "held out, and their coefficients are given in the features' own units. Only those of an unpenalised "
        "regression have 95% (Wald) intervals. The sample size was held against Riley's criteria, with every "
        "candidate parameter counted, and with the model's fit on held-out rows as the one to expect."
    ),
    scope="model",
    for_model=lambda spec: spec.kind in EQUATION_KINDS,
    weights=True,
)
