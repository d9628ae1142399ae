"""Rate ratios: one Poisson regression per feature, for a count."""

from reportgen.methods.regression.per_feature import per_feature
from reportgen.outcomes.count import MANY_CLUSTERS, MANY_ROWS

METHOD = per_feature(
    "rate_ratios",
    "Rate ratios",
    "Poisson regression per feature, with the log of any person-time as an offset",
    "Cameron AC, Trivedi PK (2013). Regression Analysis of Count Data, 2nd edition. Cambridge University Press.",
    "Standard errors were the sandwich's (HC1), which allow for overdispersion; with fewer than "
    f"{MANY_CLUSTERS} clusters, or rows worth fewer than {MANY_ROWS} of equal person-time, in its jackknife form.",
)
