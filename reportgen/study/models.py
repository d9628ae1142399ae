"""The study file's [[models]] and [validation]."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reportgen.study.section import Names, Section, Values, as_list

ModelKind = Literal[
    "auto",
    "gradient_boosting",
    "random_forest",
    "adaboost",
    "decision_tree",
    "lasso",
    "linear",
    "regression",
    "additive",
    "knn",
    "neural_network",
    "xgboost",
    "lightgbm",
]
TableForm = Literal["dense", "sparse", "float32", "float64", "codes", "labels", "other_levels"]
EQUATION_KINDS = ("regression", "additive", "lasso", "linear")
SOURCES = ("kind", "file", "score", "risk", "release")
"""The keys that say where a model's predictions come from. A model has one, unless it is handed over in Python."""


class Validation(Section):
    """Which rows test the models: give folds, holdout or column."""

    folds: int = Field(default=5, ge=2, le=100)
    """Cross-validate in this many folds."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """The share of rows held out for testing."""
    column: str | None = None
    """A column that marks the test rows. With no `test`, and no value "test", it holds sites, each left out in turn."""
    test: Values = ["test"]
    """The value of that column on test rows."""
    bootstrap: int | None = Field(default=None, ge=20, le=10_000)
    """Also correct the optimism of the models that are equations, with this many resamples, such as 200."""

    @model_validator(mode="after")
    def _one_scheme(self) -> Self:
        if len(given := sorted(self.model_fields_set & {"folds", "holdout", "column"})) > 1:
            raise ValueError(f"{' and '.join(given)} exclude each other; keep one")
        if "test" in self.model_fields_set and self.column is None:
            raise ValueError("test needs column, the column that marks the test rows")
        return self


class ModelSpec(Section):
    """A model to fit (kind), or one that is fixed already (file, score, risk or release)."""

    name: str = ""
    """Its name on pages. Default: its kind, column or file."""
    kind: ModelKind | None = None
    """The kind of model to fit."""
    params: dict[str, Any] = {}
    """Parameters of the underlying estimator."""
    file: str | None = None
    """A fitted model: an estimator or pipeline saved with skops, or XGBoost's or LightGBM's own file."""
    score: str | None = None
    """A column that ranks the rows, higher meaning riskier."""
    risk: str | None = None
    """A column of predicted risks, from 0 to 1."""
    release: str | None = None
    """A release that publishes an equation, to be tested on these rows. The name picks one of several."""
    held_out: bool = False
    """The fitted model, or the one behind a column of risks, has seen none of these rows."""
    features: Names | None = Field(default=None, min_length=1)
    """The features that it reads; by default, all. For a model that was fitted on an array: its columns, in order."""
    fitted_on: Annotated[list[TableForm], BeforeValidator(as_list)] = []
    """The form of the table that the model was fitted on, where the build cannot tell."""
    publish: bool = False
    """Put its equation into the release. For the kinds regression, additive, lasso and linear."""
    outcome: str | None = None
    """Use this model for one outcome only."""

    @property
    def source(self) -> str | None:
        """Which of `SOURCES` it has."""
        return next((key for key in SOURCES if getattr(self, key)), None)

    @property
    def column(self) -> str | None:
        """The column that holds its predictions."""
        return self.score or self.risk

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.get("name"):
            stem = Path(str(given.get("file") or given.get("release") or "")).stem
            return {**given, "name": str(given.get("kind") or given.get("score") or given.get("risk") or stem)}
        return given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(given := [key for key in SOURCES if getattr(self, key)]) > 1:
            raise ValueError(f"{' and '.join(given)} exclude each other; keep one")
        if self.params and not self.kind:
            raise ValueError("params need a kind; a fitted model keeps its own")
        if self.kind == "auto" and self.params:
            raise ValueError('params need one kind of model, and "auto" chooses between two; name the kind')
        if self.fitted_on and self.source not in ("file", None):
            raise ValueError("fitted_on is for a model that is already fitted, in a file; remove it")
        if self.features and self.source in ("score", "risk", "release"):
            raise ValueError(f"{self.source} settles what the model reads; remove features")
        if self.publish and self.kind not in EQUATION_KINDS:
            raise ValueError(
                f"only an equation can be published, so publish needs a kind among {', '.join(EQUATION_KINDS)}"
            )
        return self
