"""The registry of methods, in the order of the methods page. Each module holds one `METHOD`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.methods.contract import Method

# Module names, not imports, so that checking a study file's method names loads no numeric library.
REGISTRY: dict[str, str] = {
    # from the data alone
    "summary": "reportgen.methods.summary",
    "smd": "reportgen.methods.smd",
    "odds_ratios": "reportgen.methods.odds_ratios",
    "slopes": "reportgen.methods.slopes",
    "risk_curves": "reportgen.methods.risk_curves",
    "shapes": "reportgen.methods.shapes",
    "cutoffs": "reportgen.methods.cutoffs",
    "correlations": "reportgen.methods.correlations",
    "leaks": "reportgen.methods.leaks",
    # from a factorial simulation
    "design": "reportgen.methods.design",
    "traces": "reportgen.methods.traces",
    "main_effects": "reportgen.methods.main_effects",
    "moderators": "reportgen.methods.moderators",
    "sensitivity": "reportgen.methods.sensitivity",
    "explorer": "reportgen.methods.explorer",
    # from a model
    "performance": "reportgen.methods.performance",
    "native_importance": "reportgen.methods.native_importance",
    "permutation": "reportgen.methods.permutation",
    "loco": "reportgen.methods.loco",
    "shap": "reportgen.methods.shap",
    "partial_dependence": "reportgen.methods.partial_dependence",
    "ale": "reportgen.methods.ale",
    "partial_importance": "reportgen.methods.partial_importance",
    "lime": "reportgen.methods.lime",
    "interactions": "reportgen.methods.interactions",
    "agreement": "reportgen.methods.agreement",
}


def method(name: str) -> Method:
    return import_module(REGISTRY[name]).METHOD
