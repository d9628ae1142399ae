"""The tables of models that are equations, and of testing another study's equation."""

from __future__ import annotations

from reportgen.results.schema import MODEL, Schema

PARTS = "part link x:number x_low:number x_high:number"
THEIRS = {"feature": "their_feature", "level": "their_level"}
"""Another study's names have passed its own gate, and say nothing of this study's people."""

EQUATIONS = {
    "coefficients": Schema(
        "the signed coefficient of a number per unit, of a level, of being `unmeasured`, or the `(intercept)`",
        f"{MODEL} feature level reference unmeasured:flag",
        "estimate ci_low ci_high",
    ),
    "coefficients_curves": Schema(
        "an additive model's points at `x`, against the median", f"{MODEL} feature x:number", "estimate"
    ),
    "coefficients_size": Schema(
        "how many `parameters` the model could choose from", f"{MODEL} parameters:integer link", counts="n"
    ),
    "equation": Schema(
        "a `part` of a published equation: its intercept; or a feature's slope, level, knot, missing value or range",
        f"{MODEL} feature level {PARTS}",
        "estimate",
    ),
    "equation_obstacles": Schema("a feature (`other`) that keeps an equation from being published", f"{MODEL} other"),
    "external": Schema(
        "a `metric` of another study's equation on these rows; `digest` tells one equation from another",
        f"{MODEL} metric source digest",
        "estimate ci_low ci_high",
        "n",
    ),
    "external_equation": Schema(
        "a part of the equation that was tested", f"{MODEL} their_feature their_level {PARTS} points:number"
    ),
    "external_baseline": Schema(
        "a feature in the study that developed the equation, or with none its outcome",
        f"{MODEL} their_feature their_level their_estimate:number their_sd:number their_n:number their_missing:number "
        "their_status",
    ),
    "external_ranges": Schema(
        "the people whose value is `outside` the equation's range, or `missing`", f"{MODEL} feature metric", counts="n"
    ),
}
