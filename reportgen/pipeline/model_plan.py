"""The steps that fit each model, or take it from where the study says."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from reportgen.data.selection import require_feature
from reportgen.errors import InputError
from reportgen.methods.contract import Tables
from reportgen.models.fit import Fit
from reportgen.models.folds import Split, split
from reportgen.pipeline.scope import Scope
from reportgen.pipeline.steps import Step, Task
from reportgen.pipeline.tasks import FitTask, Workspace
from reportgen.results.gated import Results
from reportgen.runtime.cache import key_of
from reportgen.study.models import ModelSpec
from reportgen.study.settings import Study

FITTED_BY = {"kind", "params", "features"}
"""The keys of a model that change its fit."""


@dataclass(frozen=True)
class FitSteps:
    """The steps that fit one model for one outcome."""

    key: str
    steps: tuple[Step, ...]
    fit: Callable[[Mapping[Step, Any]], Fit]


def _describer(training: FitSteps) -> Callable[[Mapping[Step, Any]], Task]:
    def task(done: Mapping[Step, Any]) -> Task:
        fit = training.fit(done)
        first = fit.folds[0]
        row = {
            "settings": fit.settings,
            "folds": len(fit.folds),
            "trained": len(first.train) > 0,
            "held_out": fit.held_out,
            "scale": first.model.scale,
        }
        return partial(_as_it_is, {"models": pd.DataFrame([row])})

    return task


def _as_it_is(tables: Tables, workspace: Workspace) -> Tables:
    return tables


@dataclass
class ModelPlan:
    """Each outcome's models. One is planned only when a method first asks for it."""

    study: Study
    workspace: Workspace
    estimators: Mapping[str, Any] = field(default_factory=dict)
    """Fitted estimators by model name, from Python."""
    trust_pickle: bool = False
    releases: Mapping[str, Results] = field(default_factory=dict)
    """Those whose equations the study tests, by their path in the study file."""

    def __post_init__(self) -> None:
        self.trainings: dict[tuple[str, str], FitSteps | None] = {}
        self._splits: dict[str, list[Split]] = {}

    def describing_steps(self) -> list[Step]:
        """What the models table says of each model that a method used. Cached, so a rebuild loads no model."""
        return [
            Step("models", key_of("models", training.key), _describer(training), training.steps, Scope(*about))
            for about, training in self.trainings.items()
            if training
        ]

    def training(self, outcome: str, spec: ModelSpec) -> FitSteps | None:
        """None where the rows are too few to validate a model."""
        if (outcome, spec.name) not in self.trainings:
            by_source = {"kind": self._fitted, "release": self._borrowed, "score": self._column, "risk": self._column}
            train = by_source.get(str(spec.source), self._pretrained)
            self.trainings[outcome, spec.name] = train(outcome, spec)
        return self.trainings[outcome, spec.name]

    def _fitted(self, outcome: str, named: ModelSpec) -> FitSteps | None:
        data, spec = self.workspace.context(outcome).data, ModelSpec(**named.model_dump(include=FITTED_BY))
        for name in spec.features or ():
            require_feature(data, f'Model "{named.name}", features', name)
        if named.publish and data.outcome.competing is not None:
            raise InputError(
                f'Model "{named.name}": with competing events, a risk of "{outcome}" takes a model of each cause, '
                "which cannot be published as one equation. Remove publish, or publish the risk of any of the events."
            )
        if outcome not in self._splits:
            self._splits[outcome] = split(data, self.study.validation, self.study.seed)
        key = key_of("fit", self.workspace.data_key, outcome, spec.model_dump(), self.study.validation.model_dump())

        def check() -> None:
            from reportgen.models.training import check_spec

            check_spec(named, data)

        def preload() -> None:
            from reportgen.models.training import preload

            preload(spec)

        def step(i: int, task: FitTask) -> Step:
            once = check if i == 0 else Step.check
            return Step("fit", key_of(key, i), lambda done: task, (), Scope(outcome, named.name), once, 1, preload)

        steps = tuple(step(i, FitTask(outcome, spec, *fold)) for i, fold in enumerate(self._splits[outcome]))
        return (
            FitSteps(key, steps, lambda done: Fit(spec, tuple(done[step] for step in steps), True)) if steps else None
        )

    def _borrowed(self, outcome: str, spec: ModelSpec) -> FitSteps:
        from reportgen.models.equations.borrowed import borrowed_fit

        data = self.workspace.context(outcome).data
        units = {column.name: column.unit for column in data.reading.columns}
        units |= {name: own.unit for name, own in self.study.features.items() if own.unit}
        stated = next(own for own in self.study.outcomes if own.column == data.outcome.column)
        units[outcome] = stated.unit or units.get(stated.time or stated.column)
        fit = borrowed_fit(spec, self.releases[str(spec.release)], data, units)
        constants = {column.name: column.only for column in data.reading.columns if column.only is not None}
        return FitSteps(
            key_of("borrowed", self.workspace.data_key, outcome, repr(fit.borrowed), constants), (), lambda done: fit
        )

    def _column(self, outcome: str, spec: ModelSpec) -> FitSteps | None:
        from reportgen.models.columns import column_fit

        data, validation = self.workspace.context(outcome).data, self.study.validation
        if (fit := column_fit(spec, data, validation, self.study.seed)) is None:
            return None
        values = hashlib.sha256(data.scores[str(spec.column)].tobytes()).digest()
        key = key_of("column", self.workspace.data_key, outcome, values, spec.model_dump(), validation.model_dump())
        return FitSteps(key, (), lambda done: fit)

    def _pretrained(self, outcome: str, spec: ModelSpec) -> FitSteps | None:
        from reportgen.models.pretrained.files import load_model
        from reportgen.models.pretrained.fit import pretrained_fit
        from reportgen.models.pretrained.unfitted import Unfitted, cross_validated

        estimator = load_model(spec, self.study.folder, self.trust_pickle) if spec.file else self.estimators[spec.name]
        data, seed = self.workspace.context(outcome).data, self.study.seed
        if not isinstance(estimator, Unfitted):
            fit = pretrained_fit(estimator, spec, data)
        elif splits := split(data, self.study.validation, seed):
            fit = cross_validated(estimator, spec, data, splits, seed)
        else:
            return None
        content = hashlib.sha256((self.study.folder / spec.file).read_bytes()).digest() if spec.file else spec.name
        return FitSteps(
            key_of("pretrained", self.workspace.data_key, outcome, content, spec.model_dump()), (), lambda done: fit
        )
