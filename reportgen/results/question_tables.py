"""The tables that answer a stated question. In them, `model` is a regression's name."""

from __future__ import annotations

from reportgen.results.schema import INTERVAL, Schema

CRUDE = "Crude"
"""The name of the regression that an exposure gets where the study states none."""
FIT = "outcome model adjusted:flag imputed:flag"
TERM = f"{FIT} feature level per:number step:number reference"

QUESTION = {
    "summary_by_exposure": Schema(
        "a number's mean, or a level's share, within one `group` of the exposure, with its feature's test",
        "outcome feature level group",
        "estimate sd q1 median q3 p_value test:text",
        "n missing",
    ),
    "summary_by_exposure_tests": Schema(
        "a feature's standardized mean difference between the exposure's groups, and its test",
        "outcome feature skewed:flag",
        "estimate p_value test:text",
    ),
    "summary_by_exposure_groups": Schema(
        "the risk or mean outcome in one `group` of the exposure", "outcome group", INTERVAL, "n events"
    ),
    "regressions": Schema(
        "a term's effect per `per` units, or against the reference level; a spline has only its `p_value`",
        f"{TERM} spline:flag",
        f"{INTERVAL} coef se p_value fit:text iqr fragile:flag",
        "n exposed",
    ),
    "regressions_pairs": Schema(
        "the correlation of two levels' coefficients", f"{FIT} feature level other", "estimate"
    ),
    "regressions_tests": Schema(
        "a term's `metric`: its `whole` test, that of a spline's `curvature`, of `proportional_hazards`, "
        "or its variance `inflation`",
        f"{FIT} feature metric test df:integer",
        "estimate p_value",
    ),
    "regressions_fits": Schema(
        "a regression as a whole", f"{FIT} parameters:integer imputations:integer", "fit:text", "n events"
    ),
    "regressions_curves": Schema(
        "a spline's effect at `x`, against the median",
        f"{FIT} feature x:number median_x:number quartile:flag",
        INTERVAL,
    ),
    "regressions_subgroups": Schema(
        "the exposure's effect within `subgroup` = `subgroup_level`",
        f"{TERM} subgroup subgroup_level test",
        f"{INTERVAL} coef se p_value p_interaction",
        "n exposed exposed_events unexposed unexposed_events",
    ),
    "regressions_contrasts": Schema(
        "the `risk` if everyone were at one level of the exposure, or its `risk_difference` or `risk_ratio` to the "
        "reference; likewise for a `mean` or `rate`",
        f"{FIT} feature level reference metric",
        f"{INTERVAL} p_value",
    ),
}
