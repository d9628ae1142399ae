"""Small synthetic datasets, and a way to run one method on them as the pipeline would."""

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature, Outcome
from reportgen.methods import method
from reportgen.models.fit import Fit
from reportgen.outcomes import kind_named
from reportgen.pipeline.plan import Step, joined
from reportgen.pipeline.tasks import FitTask, MethodTask, Workspace
from reportgen.study.settings import ModelSpec


def dataset(columns, y, person=None, **settings):
    """Text and boolean columns become levels. `settings` maps a column's name to fields of its Feature."""
    features, values = [], []
    for name, column in pd.DataFrame(columns).items():
        if column.dtype.kind in "fi":
            features.append(Feature(name, "number", **settings.get(name, {})))
            values.append(column.to_numpy(dtype=float))
            continue
        codes, levels = pd.factorize(column, sort=True)
        kind = "binary" if len(levels) == 2 else "category"
        features.append(Feature(name, kind, tuple(map(str, levels)), tuple(levels), **settings.get(name, {})))
        values.append(np.where(codes < 0, np.nan, codes))
    y = np.asarray(y, dtype=float)
    binary = set(y[~np.isnan(y)]) <= {0, 1}
    outcome = Outcome("y", kind_named("binary" if binary else "continuous"), y, "1" if binary else None)
    return Dataset(tuple(features), np.asfortranarray(np.column_stack(values)), (outcome,), person=person)


def fitted(workspace, kind="gradient_boosting", **params):
    from reportgen.models.folds import split

    spec = ModelSpec(kind=kind, params=params)
    folds = split(workspace.context("y").data, workspace.validation, workspace.seed)
    return Fit(spec, tuple(FitTask("y", spec, *fold)(workspace) for fold in folds), held_out=True)


def run(name, data, fit=None, options=None, **settings):
    """A method's gated tables. `data` is a Dataset or a Workspace; `settings` are a Workspace's."""
    workspace = data if isinstance(data, Workspace) else Workspace(data, **settings)
    chosen = method(name)
    tables = {key: table for need in chosen.needs for key, table in run(need, workspace, fit).items()}
    outcome = None if chosen.scope == "study" else "y"
    options = chosen.options(**(options or {}))
    count = chosen.parts(workspace.context(outcome), options)
    parts = [MethodTask(name, options, outcome, fit, tables, part)(workspace) for part in range(count)]
    return parts[0] if count == 1 else joined({Step(name, "", None): part for part in parts})
