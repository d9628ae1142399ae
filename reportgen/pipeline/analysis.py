"""Study -> Dataset -> models and methods -> gate -> Results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import pandas as pd

from reportgen.data import read_dataset
from reportgen.data.dataset import Dataset
from reportgen.data.selection import level_code
from reportgen.errors import InputError, suggest
from reportgen.methods import method
from reportgen.pipeline.account import about_study, columns_table, models_table, rows_table
from reportgen.pipeline.authored import authored_files, own_templates
from reportgen.pipeline.cluster import cluster, connected
from reportgen.pipeline.cohort import cohort, outcomes_table
from reportgen.pipeline.model_plan import ModelPlan
from reportgen.pipeline.plan import Plan
from reportgen.pipeline.runner import Progress, run_steps
from reportgen.pipeline.selection import options_of, selected
from reportgen.pipeline.steps import Step, joined
from reportgen.pipeline.tasks import Workspace
from reportgen.pipeline.workers import Workers, on_this_machine
from reportgen.privacy.names import RareNames
from reportgen.privacy.profile import Binning
from reportgen.privacy.release import draft, released
from reportgen.results.gated import Results
from reportgen.runtime.cache import Cache, key_of
from reportgen.study.section import Value
from reportgen.study.settings import Case, Study


def analyze_study(
    study: Study,
    frame: pd.DataFrame | None = None,
    estimators: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    trust_pickle: bool = False,
    progress: Progress = lambda doing, done, total: None,
    releases: Mapping[str, Results] | None = None,
) -> Results:
    files, templates = authored_files(study), own_templates(study)
    with connected(scheduler) if scheduler else nullcontext() as client:
        progress("Reading the data", 0, 0)
        data = cohort(read_dataset(study, frame), study)
        plan = plan_for(study, data, estimators or {}, trust_pickle, releases)
        steps = plan.method_steps()

        def workers(pending: Sequence[Step]) -> AbstractContextManager[Workers]:
            # A user's own model may not survive being sent to a process, or may start threads that hang a fork.
            may_fork = all(spec.kind or spec.column for spec in study.model_specs)
            if client:
                return cluster(client, plan.workspace)
            return on_this_machine(plan.workspace, jobs, may_fork, pending)

        # An estimator in memory has no content to key its results by.
        store = Cache.private() if cache and not estimators else Cache(None)
        done, timings = run_steps([*steps, *plan.models.describing_steps()], store, workers, progress)

    described = joined({step: tables for step, tables in done.items() if step.name == "models"})
    ran = [name for name in plan.selected if any(step.name == name for step in steps)]
    of_the_study = {
        "models": models_table(study, plan, described.get("models")),
        "outcomes": outcomes_table(data, study),
        "rows": rows_table(data, study.min_cell),
        "columns": columns_table(study, data),
    }
    names = RareNames(data, study.min_cell)
    key = key_of(
        "released",
        plan.workspace.data_key,
        [(step.key, step.scope) for step in done],
        [table.drop(columns="basis", errors="ignore").to_csv() for table in of_the_study.values()],
        (study.min_cell, study.privacy, sorted(names.features)),
    )
    if (tables := store.get(key)) is None:
        drafts = joined(done) | {name: draft(name, table) for name, table in of_the_study.items()}
        gates = {outcome.name: plan.workspace.context(outcome.name).gate for outcome in data.outcomes}
        store.put(key, tables := released(drafts, data, gates, names, study.privacy.round))
    for rearrange in filter(None, (method(name).after_gate for name in ran)):
        tables |= rearrange(tables)
    about = about_study(study, data, ran, plan.left_out, names)
    private = tuple(notice.in_full for notice in data.reading.notices)
    return Results(about, dict(sorted(tables.items())), files, timings, templates, private)


def check_study(study: Study, trust_pickle: bool, releases: Mapping[str, Results] | None = None) -> Dataset:
    """Make every refusal that a build would make before its long work, and return the data as read."""
    authored_files(study)
    own_templates(study)
    data = read_dataset(study)
    plan = plan_for(study, cohort(data, study), {}, trust_pickle, releases)
    plan.method_steps()
    for training in filter(None, plan.models.trainings.values()):
        for step in training.steps:
            step.check()
    return data


def plan_for(
    study: Study,
    data: Dataset,
    estimators: Mapping[str, Any],
    trust_pickle: bool,
    releases: Mapping[str, Results] | None = None,
) -> Plan:
    outcomes = [outcome.name for outcome in data.outcomes]
    for spec in study.models:
        if spec.outcome not in (None, *outcomes):
            fix = suggest(str(spec.outcome), outcomes)
            raise InputError(f'{study.source}: model "{spec.name}" is for "{spec.outcome}", which is no outcome. {fix}')
    columns = list(dict.fromkeys([*outcomes, *(outcome.column for outcome in data.outcomes)]))
    for each in study.regressions:
        if each.outcome not in (None, *columns):
            cause = f'the regression "{each.name}" is for "{each.outcome}", which is no outcome'
            raise InputError(f"{study.source}: {cause}. {suggest(str(each.outcome), columns)}")
    binning = Binning(**options_of(study, "risk_curves").model_dump(include={"bins", "binning"}))
    workspace = Workspace(
        data,
        study.min_cell,
        binning,
        study.seed,
        study.factorial,
        study.validation,
        _cases(study, data),
        most_features=study.site.feature_pages,
        keep_profiles=len(selected(study)) > 1,
    )
    return Plan(study, workspace, ModelPlan(study, workspace, estimators, trust_pickle, releases or {}))


def _cases(study: Study, data: Dataset) -> tuple[Case, ...]:
    """With each level spelt as the data spell it."""

    def spelt(name: str, value: Value) -> Value:
        feature = data.features[data.position[name]]
        return value if feature.numeric or pd.isna(value) else feature.levels[level_code(feature, value) or 0]

    return tuple(
        Case(name=case.name, values={k: spelt(k, v) for k, v in case.values.items() if k in data.position})
        for case in study.cases
    )
