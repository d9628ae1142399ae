"""The one model that is written down, of which the folds only estimate the performance."""

from __future__ import annotations

import numpy as np

from reportgen.engine.linear import LinearModel
from reportgen.methods.contract import Context
from reportgen.privacy.people import EVERYONE, Basis, People, among
from reportgen.privacy.profile import Profile
from reportgen.stats.arrays import Array


def final_rows(context: Context) -> Array:
    """All rows after cross-validation. With one test set, the training rows, so that it is the model tested."""
    folds = context.fit.folds
    return folds[0].train if len(folds) == 1 else np.arange(len(context.data))


def final_model(context: Context) -> LinearModel:
    from reportgen.models.training import fit_fold

    fit, rows = context.fit, final_rows(context)
    fold = fit.folds[0] if len(fit.folds) == 1 else fit_fold(context.data, fit.spec, rows, rows[:0], context.seed)
    if not isinstance(fold.model, LinearModel):
        raise TypeError(f"a model of the kind {fit.spec.kind} is not a sum of terms")
    return fold.model


def developed_on(context: Context) -> People:
    return among("training rows", context.data.mask(final_rows(context)))


def basis_of_terms(context: Context, profiles: list[Profile], groups: list[People]) -> Basis:
    """For coefficients that compare these `groups`, in a fit of the features whose `profiles` these are."""
    rows = developed_on(context)
    sides = tuple(group & rows for group in groups or [EVERYONE])
    if not any(profile.feature.numeric for profile in profiles):  # such a fit gives back each level's outcomes
        return Basis(outcomes_of=sides)
    return profiles[0].basis_of_fit(rows) if len(profiles) == 1 and not groups else Basis(fitted_on=sides)
