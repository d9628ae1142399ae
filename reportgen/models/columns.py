"""A column of the table as a model: predicted risks as they stand, or a score that only ranks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from reportgen.data.dataset import Dataset, Feature
from reportgen.engine.batched import BatchedModel
from reportgen.errors import InputError
from reportgen.models.fit import Fit
from reportgen.models.fixed import fixed_fit
from reportgen.models.folds import split
from reportgen.models.training import fit_fold
from reportgen.stats.arrays import Array
from reportgen.stats.metrics import auc_per_row, mean_interval
from reportgen.study.models import ModelSpec, Validation

REVERSED = 1.7
"""Margins of its 95% interval below chance, which a useless score reaches about once in 2,000 studies."""
LACKING = " Rows that lack it are left out of its test."


def column_fit(spec: ModelSpec, data: Dataset, validation: Validation, seed: int) -> Fit | None:
    """None where too few rows have a value to test it."""
    name, scoring = str(spec.column), data.outcome.kind.scoring
    if spec.risk and not scoring.gives_risks:
        raise InputError(
            f'Model "{spec.name}": "{data.outcome.name}" is not an event, so it has no risk. '
            f'Write score = "{name}", or set the model\'s `outcome` to the one that it predicts.'
        )
    values = data.scores[name]
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < 2:
        return None
    alone = replace(data, features=(Feature(name, "number"),), values=values[:, None]).take(known)
    if scoring.gives_risks:
        _check_direction(spec, alone)
    lacking = LACKING if len(known) < len(data) else ""
    fit = _risks(spec, alone, lacking) if spec.risk else _recalibrated(spec, alone, validation, seed, lacking)
    if fit is None:
        return None
    folds = tuple(replace(fold, train=known[fold.train], test=known[fold.test]) for fold in fit.folds)
    return Fit(spec, folds, fit.held_out, values[known[fit.tested]])


def _risks(spec: ModelSpec, alone: Dataset, lacking: str) -> Fit:
    model = BatchedModel("probability", 1, np.arange(1), _only_column, 0.0)
    timed = ", as risks at the horizon" if alone.outcome.kind.scoring.hazards else ""
    settings = f"The predicted risks in the column {spec.risk} were taken as they stand{timed}.{lacking}"
    return fixed_fit(spec, alone, model, settings, spec.held_out)


def _only_column(rows: Array) -> Array:
    return rows[:, 0]


def _recalibrated(spec: ModelSpec, alone: Dataset, validation: Validation, seed: int, lacking: str) -> Fit | None:
    """A score needs no training, so none of its rows is set aside for that."""
    if np.ptp(alone.values) == 0:
        raise InputError(f'Model "{spec.name}": "{spec.score}" has only one value, so it ranks no one. Remove it.')
    settings = (
        f"The column {spec.score} ranks the rows, higher meaning riskier. It is not itself a prediction, so for its "
        "errors, calibration and curves it was recalibrated, by a regression on it alone that did not see the rows "
        f"being tested.{lacking}"
    )
    splits = split(alone, validation.model_copy(update={"holdout": None}), seed)
    folds = [fit_fold(alone, ModelSpec(kind="regression"), train, test, seed) for train, test in splits]
    return Fit(spec, tuple(replace(fold, settings=settings) for fold in folds), True) if folds else None


def _check_direction(spec: ModelSpec, alone: Dataset) -> None:
    """Any model would be called better than a score that is read upside down."""
    target = alone.target()
    area, _, high = mean_interval(auc_per_row(target.y, alone.column(0), target.weights), alone.clusters)
    if min(target.y.sum(), len(target) - target.y.sum()) >= 5 and area + REVERSED * (high - area) < 0.5:
        formula = f'{"1 - " if spec.risk else "-"}col("{spec.column}")'
        raise InputError(
            f'Model "{spec.name}": higher values of "{spec.column}" go with fewer events of "{alone.outcome.name}" '
            f"(AUC {area:.2f}), and higher must mean more. Turn it round with reversed = '{formula}' under [derive], "
            f'and write {spec.source} = "reversed".'
        )
