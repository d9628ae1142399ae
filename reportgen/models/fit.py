"""A model kind fitted on every fold of one outcome."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reportgen.engine.linear import LinearModel
from reportgen.engine.model import Model
from reportgen.stats.arrays import Array
from reportgen.study.models import ModelSpec

if TYPE_CHECKING:
    from reportgen.models.equations.borrowed import Borrowed


@dataclass(frozen=True)
class Fold:
    train: Array
    test: Array
    """Row numbers in the outcome's Dataset."""
    model: Model
    predictions: Array
    """For the test rows."""
    native: tuple[str, Array] | None
    """The model's own importance: its metric, and a value per feature."""
    settings: str
    """What was fitted, in words for the methods page, with its real parameters."""
    combined_risks: Array | None = None
    """Where another event competes: the test rows' risks by the models of both causes."""


@dataclass(frozen=True)
class Fit:
    spec: ModelSpec
    folds: tuple[Fold, ...]
    held_out: bool
    """False for a pretrained model that may have trained on its test rows: withhold all that rests on its loss."""
    column: Array | None = None
    """For a score or a column of risks: its values, for `tested`. Its folds' models read that column alone."""
    borrowed: Borrowed | None = None
    """Where the model is another study's equation."""

    @cached_property
    def tested(self) -> Array:
        """Every test row, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def predictions(self) -> Array:
        """For `tested`."""
        return np.concatenate([fold.predictions for fold in self.folds])

    @cached_property
    def scored(self) -> Array:
        """The predictions by which its performance is judged, for `tested`."""
        parts = [fold.predictions if fold.combined_risks is None else fold.combined_risks for fold in self.folds]
        return np.concatenate(parts)

    def spec_of(self, fold: Fold) -> ModelSpec:
        """With the kind of model that the fold chose."""
        if self.spec.kind != "auto":
            return self.spec
        kind = "linear" if isinstance(fold.model, LinearModel) else "gradient_boosting"
        return self.spec.model_copy(update={"kind": kind})

    @property
    def settings(self) -> str:
        """What was fitted, in words. Where each fold chose its kind of model, the commonest choice's."""
        if self.spec.kind != "auto":
            return self.folds[0].settings
        linear = [fold for fold in self.folds if self.spec_of(fold).kind == "linear"]
        boosted = [fold for fold in self.folds if self.spec_of(fold).kind != "linear"]
        choices = "; ".join(
            f"{name} in {len(folds)} of {len(self.folds)}"
            for name, folds in (("the linear model", linear), ("boosting", boosted))
            if folds
        )
        described = max(linear, boosted, key=len)[0].settings
        return f"Each fold chose between a linear model and boosting, within its training rows: {choices}. {described}"

    @cached_property
    def used(self) -> Array:
        return np.logical_or.reduce([fold.model.used for fold in self.folds])
