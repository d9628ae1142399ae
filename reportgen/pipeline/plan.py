"""The study's work as a graph of steps, each keyed by all that its result depends on."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.selection import require_feature
from reportgen.errors import InputError
from reportgen.methods import method
from reportgen.methods.contract import Tables
from reportgen.models.fit import Fit
from reportgen.models.folds import split
from reportgen.pipeline.scope import WHOLE_STUDY, Scope
from reportgen.pipeline.selection import options_of, selected
from reportgen.pipeline.tasks import FitTask, MethodTask, Workspace
from reportgen.pipeline.versions import code_digest
from reportgen.results.gated import LeftOut, Results
from reportgen.runtime.cache import key_of
from reportgen.stats.arrays import Array
from reportgen.study.models import ModelSpec
from reportgen.study.settings import Study

Task = Callable[[Workspace], Any]
FITTED_BY = {"kind", "params", "features"}
"""The keys of a model that change its fit."""


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    key: str
    task: Callable[[Mapping[Step, Any]], Task]
    """Makes the task, from the results of the steps in `after`."""
    after: tuple[Step, ...] = ()
    scope: Scope = WHOLE_STUDY
    check: Callable[[], None] = lambda: None
    """Refuses bad input. Called only if the step is not in the cache, and before any step runs."""
    fits: int = 0
    """How many models it fits."""
    preload: Callable[[], None] = lambda: None
    """Loads the libraries that it needs, so that forks inherit them."""


@dataclass(frozen=True)
class FitSteps:
    """The steps that fit one model for one outcome."""

    key: str
    steps: tuple[Step, ...]
    fit: Callable[[Mapping[Step, Any]], Fit]


@dataclass
class Plan:
    study: Study
    workspace: Workspace
    estimators: Mapping[str, Any] = field(default_factory=dict)
    """Fitted estimators by model name, from Python."""
    trust_pickle: bool = False
    releases: Mapping[str, Results] = field(default_factory=dict)
    """Those whose equations the study tests, by their path in the study file."""

    def __post_init__(self) -> None:
        self.selected = selected(self.study)
        self.trainings: dict[tuple[str, str], FitSteps | None] = {}
        self.left_out: list[LeftOut] = []
        self._steps: dict[tuple[str, str | None], list[Step]] = {}
        self._splits: dict[str, list[tuple[Array, Array]]] = {}

    def method_steps(self) -> list[Step]:
        outcomes = [outcome.name for outcome in self.workspace.data.outcomes]
        steps = (step for name in self.selected for outcome in outcomes for step in self._for(name, outcome))
        return list(dict.fromkeys(steps))

    def model_steps(self) -> list[Step]:
        """What the models table says of each model that a method used. Cached, so a rebuild loads no model."""
        return [
            Step("models", key_of("models", training.key), _describer(training), training.steps, Scope(*about))
            for about, training in self.trainings.items()
            if training
        ]

    def _for(self, name: str, outcome: str | None) -> list[Step]:
        chosen = method(name)
        per = chosen.scope(self.workspace.context(outcome)) if callable(chosen.scope) else chosen.scope
        outcome = None if per == "study" else outcome
        if (name, outcome) not in self._steps:
            steps = []
            context = self.workspace.context(outcome)
            if chosen.applies(context) and (reason := chosen.unsupported(context.data)):
                self.left_out.append(LeftOut(name=name, title=chosen.title, outcome=outcome, reason=reason))
            elif chosen.applies(context):
                chosen.check(context.data, options_of(self.study, name))
                if per == "model" and outcome is not None:
                    specs = [spec for spec in self.study.model_specs if spec.outcome in (None, outcome)]
                    tried = {spec.name: self._training(outcome, spec) for spec in filter(chosen.for_model, specs)}
                    trainings = {model: training for model, training in tried.items() if training}
                    for model, training in trainings.items():
                        steps += self._parts(name, Scope(outcome, model), training)
                    if chosen.across_models and len(trainings) > 1:
                        steps.append(self._across(name, outcome, trainings))
                else:
                    steps = self._parts(name, Scope(outcome))
            self._steps[name, outcome] = steps
        return self._steps[name, outcome]

    def _parts(self, name: str, scope: Scope, training: FitSteps | None = None) -> list[Step]:
        chosen, options, workspace = method(name), options_of(self.study, name), self.workspace
        context = workspace.context(scope.outcome)
        uses = chosen.uses(context) if callable(chosen.uses) else chosen.uses
        earlier = [*chosen.needs, *(other for other in uses if other in self.selected)]
        sources = [
            step
            for other in dict.fromkeys(earlier)
            for step in self._for(other, scope.outcome)
            if step.scope.agrees_with(scope)
        ]
        binned = chosen.scope == "outcome" or chosen.reads_bins
        key = key_of(
            name,
            Path(inspect.getfile(chosen.run)).read_bytes() if inspect.isfunction(chosen.run) else None,
            options.model_dump(),
            self.data_key,
            replace(scope, model=None),  # renaming a model recomputes nothing
            workspace.min_cell,
            training and (training.key, workspace.most_features),
            binned and self._bins_key,
            chosen.reads_cases and [case.model_dump() for case in workspace.cases],
            [(step.key, step.scope.beyond(scope)) for step in sources],
        )

        def task(part: int, done: Mapping[Step, Any]) -> Task:
            tables = joined({step: done[step] for step in sources}, scope)
            fit = training.fit(done) if training else None
            confined = frozenset(spec.name for spec in self.study.model_specs if spec.features or spec.source != "kind")
            return MethodTask(name, options, scope.outcome, fit, tables, part, confined=confined)

        folds = training.steps if training else ()
        fits = len(folds) if chosen.refits else 0
        return [
            Step(name, key_of(key, part), partial(task, part), (*sources, *folds), scope, fits=fits)
            for part in range(chosen.parts(context, options))
        ]

    def _across(self, name: str, outcome: str, trainings: Mapping[str, FitSteps]) -> Step:
        options = options_of(self.study, name)

        def task(done: Mapping[Step, Any]) -> Task:
            return MethodTask(name, options, outcome, fits={model: each.fit(done) for model, each in trainings.items()})

        key = key_of(name, self.workspace.min_cell, [(model, each.key) for model, each in trainings.items()])
        return Step(name, key, task, tuple(step for each in trainings.values() for step in each.steps), Scope(outcome))

    def _training(self, outcome: str, spec: ModelSpec) -> FitSteps | None:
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
        key = key_of("fit", self.data_key, outcome, spec.model_dump(), self.study.validation.model_dump())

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
        return FitSteps(key_of("borrowed", self.data_key, outcome, repr(fit.borrowed), constants), (), lambda done: fit)

    def _column(self, outcome: str, spec: ModelSpec) -> FitSteps | None:
        from reportgen.models.columns import column_fit

        data, validation = self.workspace.context(outcome).data, self.study.validation
        if (fit := column_fit(spec, data, validation, self.study.seed)) is None:
            return None
        values = hashlib.sha256(data.scores[str(spec.column)].tobytes()).digest()
        key = key_of("column", self.data_key, outcome, values, spec.model_dump(), validation.model_dump())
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
        return FitSteps(key_of("pretrained", self.data_key, outcome, content, spec.model_dump()), (), lambda done: fit)

    @cached_property
    def data_key(self) -> str:
        data, digest = self.workspace.data, hashlib.sha256()
        values = data.values
        arrays = [values.T] if isinstance(values, np.ndarray) else [values.data, values.indices, values.indptr]
        arrays += [array for outcome in data.outcomes for array in outcome.arrays.values()]
        arrays += [array for series in data.series for array in (series.times, series.values)]
        arrays += [data.sites.codes] if data.sites else []
        digest.update(repr([series.name for series in data.series]).encode())
        digest.update(repr(data.sites and (data.sites.column, data.sites.names)).encode())
        for array in (*arrays, data.person, data.cell, data.test, data.cluster, data.weights):
            digest.update(b"-" if array is None else np.ascontiguousarray(array).data)
        features = [replace(feature, per=1, step=None, cutoffs=(), range=None) for feature in data.features]
        outcomes = [outcome.settings for outcome in data.outcomes]
        return key_of(digest.digest(), features, outcomes, self.study.seed, self.study.factorial, code_digest())

    @cached_property
    def _bins_key(self) -> str:
        shown = [(each.per, each.step, each.cutoffs, each.range) for each in self.workspace.data.features]
        return key_of(shown, self.workspace.binning)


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


def joined(results: Mapping[Step, Tables], reader: Scope = WHOLE_STUDY) -> Tables:
    """The steps' tables, stacked by name. Columns say what each part is about, where the reader's scope does not."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for step, tables in results.items():
        for name, table in tables.items():
            parts.setdefault(name, []).append(table.assign(**step.scope.beyond(reader).columns()))
    stacked = {}
    for name, frames in parts.items():
        table = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
        first = [column for column in ("outcome", "model") if column in table]
        stacked[name] = table[[*first, *table.columns.drop(first)]]
    return stacked
