"""Small synthetic datasets, and a way to run one method on them as the pipeline would."""

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature
from reportgen.methods import method
from reportgen.models.fit import Fit
from reportgen.outcomes import kind_named
from reportgen.outcomes.outcome import Outcome
from reportgen.pipeline.scope import Scope
from reportgen.pipeline.steps import Step, joined
from reportgen.pipeline.tasks import FitTask, MethodTask, Workspace
from reportgen.privacy.names import RareNames
from reportgen.privacy.release import released
from reportgen.study.models import ModelSpec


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


def drafts(name, workspace, fit=None, options=None):
    chosen = method(name)
    tables = {key: table for need in chosen.needs for key, table in drafts(need, workspace, fit).items()}
    outcome = None if chosen.scope == "study" else "y"
    options = chosen.options(**(options or {}))
    count = chosen.parts(workspace.context(outcome), options)
    parts = [MethodTask(name, options, outcome, fit, tables, part)(workspace) for part in range(count)]
    return joined({Step(name, "", None, scope=Scope(outcome)): part for part in parts})


def gated(tables, workspace, round_all=False):
    data = workspace.data
    gates = {outcome.name: workspace.context(outcome.name).gate for outcome in data.outcomes}
    return released(tables, data, gates, RareNames(data, workspace.min_cell), round_all)


def run(name, data, fit=None, options=None, **settings):
    """A method's gated tables. `data` is a Dataset or a Workspace; `settings` are a Workspace's."""
    workspace = data if isinstance(data, Workspace) else Workspace(data, **settings)
    tables = gated(drafts(name, workspace, fit, options), workspace)
    return {key: table for key, table in tables.items() if key != "privacy"}
