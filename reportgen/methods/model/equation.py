"""A model's equation, published as plain data."""

from __future__ import annotations

import pandas as pd

from reportgen.methods.contract import Context, Method, NoOptions, Tables
from reportgen.methods.model.parts.final_model import basis_of_terms, final_model, final_rows
from reportgen.models.equations.published import equation_of
from reportgen.privacy.people import at_levels
from reportgen.results.equation import INTERCEPT


def run(context: Context, options: NoOptions) -> Tables:
    from reportgen.models.training import offered_features

    gate = context.gate
    # All that were offered, since which rare feature a lasso keeps would tell its people's outcomes.
    offered = [gate.profile(j) for j in offered_features(context.data, context.fit.spec).tolist()]
    if failing := [profile.feature.name for profile in offered if gate.rests_on_few(profile.j, final_rows(context))]:
        why = "An equation is not published where a feature, or one of its levels, rests on very few people or events."
        return {
            "equation": pd.DataFrame({"feature": INTERCEPT, "part": "intercept", "withheld": [why]}),
            "equation_obstacles": pd.DataFrame({"other": failing}),
        }
    equation = equation_of(final_model(context), gate)
    used = [gate.profile(context.data.position[term.feature]) for term in equation.terms]
    levels = [at_levels(each.j, [code]) for each in used if not each.feature.numeric for code in each.common]
    return {"equation": pd.DataFrame(equation.rows()).assign(basis=basis_of_terms(context, used, levels))}


METHOD = Method(
    name="equation",
    title="The published equation",
    citation=(
        "Collins GS, Moons KGM, Dhiman P, et al. (2024). TRIPOD+AI statement: updated guidance for reporting clinical "
        "prediction models that use regression or machine learning methods. BMJ 385, e078378."
    ),
    run=run,
    tables={"equation": "other", "equation_obstacles": "other"},
    describe=lambda options: (
        "The published equation was fitted on all rows, or on the training rows where a test set was held out. It is "
        "given in the features' own units, with their levels, knots and ranges, and a rule for missing values. Knots "
        "and ranges were moved to round values that are no one person's own."
    ),
    scope="model",
    for_model=lambda spec: spec.publish,
    weights=True,
)
