"""Every table that a release can hold. A method of your own adds its tables to `SCHEMAS`."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from reportgen.results.equation_tables import EQUATIONS
from reportgen.results.question_tables import QUESTION
from reportgen.results.schema import INTERVAL, MODEL, Schema

POINT = "feature x:number level"
GROUP = "feature level x_low:number x_high:number"
DESCRIBED = "estimate sd q1 median q3"
SHARED = Schema("what a page may ask of any table", f"{MODEL} {POINT} metric", INTERVAL, "n")


def _effects(row: str) -> Schema:
    keys = "outcome feature level adjusted:flag per:number step:number reference"
    return Schema(row, keys, f"{INTERVAL} coef se p_value q_value fit:text iqr fragile:flag", "n exposed")


def _importance(row: str, of: str = "feature") -> Schema:
    return Schema(row, f"{MODEL} {of} metric", INTERVAL, "n")


STUDY = {
    "outcomes": Schema(
        "an outcome's risk or mean",
        "outcome label unit kind event time horizon:number competing:flag",
        "estimate",
        "n rows events",
    ),
    "columns": Schema("a column of the data, and how it was read", "feature role kind read_as label unit whole:flag"),
    "rows": Schema("the rows read, dropped for one reason, or analysed", "step", counts="n"),
    "privacy": Schema("how many `times` a privacy rule took one `action`", "rule action", "times:integer"),
    "models": Schema("a model, and how it was tested", f"{MODEL} kind settings validation held_out:flag scale"),
}

DESCRIPTIVE = {
    "summary": Schema("a number's mean, or a level's share", "outcome feature level", DESCRIBED, "n missing"),
    "summary_by_outcome": Schema(
        "the same, within one `group` of the outcome", "outcome feature level group", DESCRIBED, "n missing"
    ),
    "smd": Schema("a feature's standardized mean difference", "outcome feature", f"{INTERVAL} apart:flag", "n"),
    "risk_curves": Schema(
        "the risk or mean outcome in a bin or level",
        f"outcome {POINT} x_low:number x_high:number unmeasured:flag",
        f"{INTERVAL} log_ratio log_ratio_low log_ratio_high",
        "n events",
    ),
    "risk_curves_spline": Schema("a point of the smooth curve", "outcome feature x:number", INTERVAL),
    "shapes": Schema(
        "the test of a number's curve, or of all a category's levels",
        "outcome feature",
        "shape:text p_value q_value turn strength",
    ),
    "cutoffs": Schema(
        "the effect of being above `x`",
        "outcome feature x:number suggested:flag",
        f"{INTERVAL} p_value risk_above risk_below sensitivity specificity",
        "n n_above n_below",
    ),
    "level_shares": Schema(
        "the share at one level (`group`) of an ordered scale, among everyone or in a feature's group",
        f"outcome {GROUP} group score:number",
        "estimate",
        "n",
    ),
    "correlations": Schema("Spearman's rho of two features", "feature other", "estimate", "n"),
    "correlations_groups": Schema("a member of a group of near-duplicates", "feature group:integer"),
    "leaks": Schema("a feature that alone predicts almost perfectly", "outcome feature metric", "estimate"),
}

SURVIVAL = {
    "survival": Schema(
        "the cumulative risk by the time `x`, for everyone (no `feature`) or a feature's group",
        f"outcome {GROUP} x:number labelled:flag",
        INTERVAL,
        "at_risk",
    ),
    "survival_competing": Schema("everyone's cumulative risk of a competing event", "outcome x:number", "estimate"),
    "survival_medians": Schema("a median time to the event, or of follow-up", f"outcome {GROUP} metric", INTERVAL),
    "survival_log_rank": Schema(
        "the chi-square of a feature's groups", "outcome feature df:integer", "estimate p_value"
    ),
    "proportional_hazards": Schema(
        "the chi-square of a hazard ratio's change over time; `trend` is 1 if it rises and -1 if it falls",
        "outcome feature df:integer",
        "estimate p_value q_value trend:integer",
    ),
}

EFFECTS = {
    "odds_ratios": _effects("an odds ratio per `per` units, or against the reference level"),
    "slopes": _effects("a difference per `per` units, or against the reference level"),
    "hazard_ratios": _effects("a hazard ratio per `per` units, or against the reference level"),
    "rate_ratios": _effects("a rate ratio per `per` units, or against the reference level"),
}
"""One for each kind of outcome. Pooling and comparing releases treat them all alike."""
LEVEL_PAIRS = Schema(
    "the correlation of two levels' coefficients, by which pooling can change the reference",
    "outcome feature adjusted:flag level other",
    "estimate",
)
REGRESSION = EFFECTS | {f"{table}_pairs": LEVEL_PAIRS for table in EFFECTS}

MODELS = {
    "performance": Schema("a model's score on one `metric`", f"{MODEL} metric", f"{INTERVAL} chance", "n"),
    "performance_pairs": Schema(
        "`model` minus `other` on one `metric`", f"{MODEL} other metric", f"{INTERVAL} p_value", "n"
    ),
    "performance_subgroups": Schema(
        "a `metric` within one level of a subgroup, or at a site that was left out",
        f"{MODEL} subgroup subgroup_level metric",
        INTERVAL,
        "n events",
    ),
    "performance_calibration": Schema("what was observed where `x` was predicted", f"{MODEL} x:number", INTERVAL, "n"),
    "performance_thresholds": Schema(
        "how a model does at the threshold `x`",
        f"{MODEL} x:number",
        "sensitivity specificity ppv npv net_benefit net_benefit_all flagged",
        "n",
    ),
    "native_importance": Schema("a model's own importance of a feature", f"{MODEL} feature metric", "estimate"),
    "permutation": _importance("the loss when a feature is shuffled"),
    "permutation_groups": _importance("the same, for a group of near-duplicates", "group:integer"),
    "permutation_repeats": Schema("one shuffle's loss", f"{MODEL} feature metric repeat:integer", "estimate", "n"),
    "loco": _importance("the loss when a model is trained without a feature"),
    "loco_groups": _importance("the same, for a group of near-duplicates", "group:integer"),
    "shap": _importance("a feature's mean absolute SHAP value"),
    "shap_dependence": Schema("the mean SHAP value of similar people", f"{MODEL} {POINT}", "estimate position", "n"),
    "shap_cases": Schema("a feature's SHAP value in a case", f"{MODEL} case {POINT} typed:flag", "estimate"),
    "shap_totals": Schema("a case's prediction", f"{MODEL} case metric", "base estimate base_prediction prediction"),
    "partial_dependence": Schema("the mean prediction at `x` or `level`", f"{MODEL} {POINT}", "estimate", "n"),
    "partial_dependence_ice": Schema("the same, for similar people", f"{MODEL} {POINT} line:integer", "estimate", "n"),
    "ale": Schema("the accumulated local effect at `x` or `level`", f"{MODEL} {POINT}", "estimate", "n"),
    "partial_importance": Schema("the rise in loss at `x` or `level`", f"{MODEL} {POINT} metric", "estimate", "n"),
    "partial_importance_ici": Schema(
        "the same, for similar people", f"{MODEL} {POINT} metric line:integer event:number", "estimate", "n"
    ),
    "lime": Schema("a feature's local weight in a case", f"{MODEL} case feature level", "estimate per r2"),
    "interactions": Schema("Friedman's H of two features", f"{MODEL} feature other metric", "estimate strength", "n"),
    "interactions_surface": Schema(
        "the mean prediction at two features' values", f"{MODEL} {POINT} other y:number other_level", "estimate", "n"
    ),
    "agreement": Schema("a feature's rank under the method in `metric`", f"{MODEL} feature metric", "estimate share"),
    "agreement_methods": Schema(
        "the correlation of two rankings", f"{MODEL} metric other_model other_metric", "estimate features:integer"
    ),
    "agreement_reasons": Schema(
        "why two rankings part on a feature",
        "outcome feature reason other high_model high_metric high_rank:integer low_model low_metric low_rank:integer",
    ),
}

FACTORIAL = {
    "design": Schema(
        "the design as a whole",
        "kind",
        "combinations:integer possible fewest_replicates:integer most_replicates:integer off_grid:integer",
        "n",
    ),
    "design_factors": Schema(
        "a factor", "feature", "position:integer levels:integer sampled:flag axis:integer steps:integer"
    ),
    "design_levels": Schema("a factor's level", f"{POINT} text", "on_grid:flag", "n"),
    "design_gaps": Schema("a factor's level, in one of a grid's first missing runs", "gap:integer feature text"),
    "design_outcomes": Schema("the runs that never reach an outcome", "outcome", counts="n missing"),
    "explorer": Schema("a combination's mean", "outcome cell:integer", "estimate", "n missing", numbered="factor"),
    "main_effects": Schema("the mean outcome at a level", f"outcome {POINT}", f"{INTERVAL} along_traces", "n"),
    "main_effects_unreached": Schema(
        "the share of a level's runs that never reach the outcome", f"outcome {POINT}", "estimate", "n missing"
    ),
    "traces": Schema("a point of a trace", f"outcome {POINT} trace:integer", "estimate", "n"),
    "traces_held": Schema("the levels that a trace holds fixed", "outcome feature trace:integer", numbered="factor"),
    "traces_counts": Schema("how many traces a factor has", "outcome feature", "traces:integer kept:integer"),
    "traces_density": Schema("the share of traces in a band", f"outcome {POINT}", "y_low y_high estimate"),
    "trajectories": Schema(
        "a `series` at the time `x`: its mean over a level's runs, and their 10th and 90th percentiles",
        f"series {POINT}",
        "estimate y_low y_high",
        "n",
    ),
    "moderators": Schema("how much of the traces' variety a factor explains", "outcome feature moderator", "estimate"),
    "moderators_summary": Schema(
        "a factor's best moderator", "outcome feature moderator", "estimate flat traces:integer"
    ),
    "moderators_levels": Schema(
        "a factor's effect at one level of its moderator",
        "outcome feature moderator moderator_level effect",
        "estimate swing flat traces:integer",
    ),
    "sensitivity": Schema(
        "a factor's Sobol indices",
        f"{MODEL} feature group source",
        "first_order first_order_low first_order_high total total_low total_high first_order_uncorrected",
        "n",
    ),
    "sensitivity_pairs": Schema("the second-order index of two factors", f"{MODEL} feature other source", INTERVAL),
    "sensitivity_variance": Schema(
        "the variance that no factor has", f"{MODEL} source surrogate", "noise unexplained filled r2"
    ),
    "regions": Schema("one limit of a region", "outcome target region:integer feature level", "x_low x_high"),
    "regions_summary": Schema(
        "a region, scored on held-out runs; `_fitted` on all",
        "outcome target region:integer",
        "density coverage density_fitted coverage_fitted overall",
        "n runs",
    ),
    "regions_tradeoff": Schema(
        "one limit of a larger or smaller box, scored on all runs",
        "outcome target step:integer feature level",
        "x_low x_high density coverage",
    ),
    "regions_runs": Schema(
        "the share of the runs at one spot that meet the target",
        f"outcome target {POINT} other y:number other_level inside:flag",
        "estimate",
        "n",
    ),
    "sensitivity_surface": Schema(
        "the mean outcome at two factors' levels",
        f"{MODEL} feature other feature_level other_level",
        "feature_step:integer other_step:integer estimate",
        "n",
    ),
}

SCHEMAS = STUDY | DESCRIPTIVE | SURVIVAL | REGRESSION | QUESTION | MODELS | EQUATIONS | FACTORIAL


def _pooled(schema: Schema, keys: str, statistics: str = "") -> Schema:
    return replace(schema, keys=f"{schema.keys} {keys}", statistics=f"{schema.statistics} {statistics}")


META_ANALYSIS = "prediction_low prediction_high weight tau2 i2 sites:integer"
POOLED = {
    **{table: _pooled(schema, "site", META_ANALYSIS) for table, schema in EFFECTS.items()},
    "regressions": _pooled(QUESTION["regressions"], "site", META_ANALYSIS),
    "performance": _pooled(SCHEMAS["performance"], "site kind validation source digest", META_ANALYSIS),
    "sites": _pooled(SCHEMAS["outcomes"], "site study release date min_cell:integer data_sha256"),
    "agreement": _pooled(SCHEMAS["agreement"], "site used:flag"),
    "agreement_sites": Schema("two sites' rankings", "outcome metric site other", "estimate features:integer"),
    "agreement_methods": Schema("two methods' rankings", "outcome site metric other", "estimate features:integer"),
    "agreement_costs": Schema("a method's processor time at a site", "outcome site metric", "seconds"),
}
"""The tables that a pooled study has in another form, or has alone."""


def schema_of(table: str, kind_of_report: str) -> Schema | None:
    """None for the table of a method that is not installed here."""
    return (POOLED.get(table) if kind_of_report == "pooled" else None) or SCHEMAS.get(table)


@cache
def is_declared(column: str) -> bool:
    return any(column in schema.columns for schema in (*SCHEMAS.values(), *POOLED.values()))
