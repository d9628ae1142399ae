"""Hazard ratios: one Cox regression per feature, for a time to event."""

from reportgen.methods.regression.per_feature import per_feature

METHOD = per_feature(
    "hazard_ratios",
    "Hazard ratios",
    "Cox regression per feature, with Efron's method for ties",
    "Cox DR (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34, 187-220.",
)
