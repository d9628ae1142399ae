"""Slopes: one linear regression per feature, for a continuous outcome."""

from reportgen.methods.regression.per_feature import per_feature

METHOD = per_feature(
    "slopes",
    "Slopes",
    "least-squares regression per feature, with an intercept",
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57, 289-300.",
)
