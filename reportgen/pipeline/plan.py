"""The study's methods as a graph of steps, each keyed by all that its result depends on."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from reportgen.methods import STATED, method
from reportgen.pipeline.model_plan import FitSteps, ModelPlan
from reportgen.pipeline.scope import Scope
from reportgen.pipeline.selection import options_of, selected
from reportgen.pipeline.steps import Step, Task, joined
from reportgen.pipeline.tasks import MethodTask, Workspace
from reportgen.results.gated import LeftOut
from reportgen.runtime.cache import key_of
from reportgen.study.settings import Study


@dataclass
class Plan:
    study: Study
    workspace: Workspace
    models: ModelPlan

    def __post_init__(self) -> None:
        self.selected = selected(self.study)
        self.left_out: list[LeftOut] = []
        self._steps: dict[tuple[str, str | None], list[Step]] = {}

    def method_steps(self) -> list[Step]:
        outcomes = [outcome.name for outcome in self.workspace.data.outcomes]
        steps = (step for name in self.selected for outcome in outcomes for step in self._for(name, outcome))
        return list(dict.fromkeys(steps))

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
                    tried = {spec.name: self.models.training(outcome, spec) for spec in filter(chosen.for_model, specs)}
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
            self.workspace.data_key,
            replace(scope, model=None),  # renaming a model recomputes nothing
            workspace.min_cell,
            training and training.key,
            (training or name in STATED) and workspace.most_features,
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

    @cached_property
    def _bins_key(self) -> str:
        shown = [(each.per, each.step, each.cutoffs, each.range) for each in self.workspace.data.features]
        return key_of(shown, self.workspace.binning)
