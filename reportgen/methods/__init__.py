"""The registry of methods, in the order of the methods page. Each module holds one `METHOD`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.methods.contract import Method

# Module names, not imports, so that checking a study file's method names loads no numeric library.
STATED = {
    "summary_by_exposure": "reportgen.methods.question.table_one",
    "regressions": "reportgen.methods.question.regressions",
}
"""These run where the study states a question, whatever `methods.run` lists."""
REGISTRY: dict[str, str] = {
    **STATED,
    # from the data alone
    "summary": "reportgen.methods.descriptive.summary",
    "smd": "reportgen.methods.descriptive.smd",
    "odds_ratios": "reportgen.methods.regression.odds_ratios",
    "slopes": "reportgen.methods.regression.slopes",
    "hazard_ratios": "reportgen.methods.regression.hazard_ratios",
    "rate_ratios": "reportgen.methods.regression.rate_ratios",
    "survival": "reportgen.methods.survival.curves",
    "proportional_hazards": "reportgen.methods.survival.proportional_hazards",
    "level_shares": "reportgen.methods.descriptive.level_shares",
    "risk_curves": "reportgen.methods.descriptive.risk_curves",
    "shapes": "reportgen.methods.descriptive.shapes",
    "cutoffs": "reportgen.methods.descriptive.cutoffs",
    "correlations": "reportgen.methods.descriptive.correlations",
    "leaks": "reportgen.methods.descriptive.leaks",
    # from a factorial simulation
    "design": "reportgen.methods.factorial.design",
    "traces": "reportgen.methods.factorial.traces",
    "trajectories": "reportgen.methods.factorial.trajectories",
    "main_effects": "reportgen.methods.factorial.main_effects",
    "moderators": "reportgen.methods.factorial.moderators",
    "sensitivity": "reportgen.methods.factorial.sensitivity",
    "regions": "reportgen.methods.factorial.regions",
    "explorer": "reportgen.methods.factorial.explorer",
    # from a model
    "performance": "reportgen.methods.model.performance",
    "external": "reportgen.methods.model.external",
    "coefficients": "reportgen.methods.model.coefficients",
    "equation": "reportgen.methods.model.equation",
    "native_importance": "reportgen.methods.model.native_importance",
    "permutation": "reportgen.methods.model.permutation",
    "loco": "reportgen.methods.model.loco",
    "shap": "reportgen.methods.model.shap",
    "partial_dependence": "reportgen.methods.model.partial_dependence",
    "ale": "reportgen.methods.model.ale",
    "partial_importance": "reportgen.methods.model.partial_importance",
    "lime": "reportgen.methods.model.lime",
    "interactions": "reportgen.methods.model.interactions",
    "agreement": "reportgen.methods.model.agreement",
}
ASKED_BY_MODELS = {"equation": "publish", "external": "release"}
"""Methods that run, whatever else does, where a model has this key."""


def method(name: str) -> Method:
    return import_module(REGISTRY[name]).METHOD
