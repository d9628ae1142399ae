"""Study -> Dataset -> models and methods -> gate -> Results."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from reportgen.data import read_dataset
from reportgen.data.dataset import Dataset
from reportgen.data.selection import level_code
from reportgen.errors import InputError, suggest
from reportgen.methods import method
from reportgen.pipeline.authored import authored_files, own_templates, published_study
from reportgen.pipeline.cluster import cluster, connected
from reportgen.pipeline.cohort import cohort, outcomes_table
from reportgen.pipeline.flow import rows_table
from reportgen.pipeline.plan import Plan, Step, joined
from reportgen.pipeline.runner import Progress, run_steps
from reportgen.pipeline.selection import options_of, selected
from reportgen.pipeline.tasks import Workspace
from reportgen.pipeline.versions import versions
from reportgen.pipeline.workers import Workers, on_this_machine
from reportgen.privacy.names import RareNames
from reportgen.privacy.profile import Binning
from reportgen.privacy.release import draft, released
from reportgen.results.gated import About, Caution, LeftOut, MethodRecord, Results
from reportgen.results.report import WHOLE
from reportgen.runtime.cache import Cache, key_of
from reportgen.study.models import ModelSpec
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
        done, timings = run_steps([*steps, *plan.model_steps()], store, workers, progress)

    described = joined({step: tables for step, tables in done.items() if step.name == "models"})
    ran = [name for name in plan.selected if any(step.name == name for step in steps)]
    of_the_study = {
        "models": _models_table(study, plan, described.get("models")),
        "outcomes": outcomes_table(data, study),
        "rows": rows_table(data, study.min_cell),
        "columns": _columns_table(study, data),
    }
    names = RareNames(data, study.min_cell)
    key = key_of(
        "released",
        plan.data_key,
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
    about = _about(study, data, ran, plan.left_out, names)
    private = tuple(notice.in_full for notice in data.reading.notices)
    return Results(about, dict(sorted(tables.items())), files, timings, templates, private)


def check_study(study: Study, trust_pickle: bool, releases: Mapping[str, Results] | None = None) -> Dataset:
    """Make every refusal that a build would make before its long work, and return the data as read."""
    authored_files(study)
    own_templates(study)
    data = read_dataset(study)
    plan = plan_for(study, cohort(data, study), {}, trust_pickle, releases)
    plan.method_steps()
    for training in filter(None, plan.trainings.values()):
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
    settings = study.seed, study.factorial, study.validation, _cases(study, data), study.site.feature_pages
    workspace = Workspace(data, study.min_cell, binning, *settings, keep_profiles=len(selected(study)) > 1)
    return Plan(study, workspace, estimators, trust_pickle, releases or {})


def _cases(study: Study, data: Dataset) -> tuple[Case, ...]:
    """With each level spelt as the data spell it."""

    def spelt(name: str, value: Value) -> Value:
        feature = data.features[data.position[name]]
        return value if feature.numeric or pd.isna(value) else feature.levels[level_code(feature, value) or 0]

    return tuple(
        Case(name=case.name, values={k: spelt(k, v) for k, v in case.values.items() if k in data.position})
        for case in study.cases
    )


def _is_missed(name: str, study: Study, data: Dataset) -> bool:
    """A method that is made for one kind of outcome is not missed in a study of others, unless it was asked for."""
    kinds = method(name).kinds or ()
    for_another = len(kinds) == 1 and any(outcome.kind.name not in kinds for outcome in data.outcomes)
    return name in selected(study) and (not for_another or name in (*(study.methods.run or ()), *study.methods.options))


def _about(study: Study, data: Dataset, ran: list[str], left_out: list[LeftOut], names: RareNames) -> About:
    def label(name: str) -> str:
        if name in names.features:
            return "a rare feature"
        column = data.reading.column(name)
        return study.feature(name).label or (column and column.label) or name

    def record(name: str) -> MethodRecord:
        chosen, options = method(name), options_of(study, name)
        paragraph, citation = (
            chosen.account(options, data, label) if chosen.account else (chosen.describe(options), chosen.citation)
        )
        return MethodRecord(
            name=name,
            title=chosen.title,
            paragraph=paragraph,
            citation=citation,
            options=names.settings(options.model_dump(mode="json")),
            tables=dict(chosen.tables),
        )

    published = names.notices(data.reading.notices)
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
    return About(
        name=study.name,
        kind=study.data.design,
        study=names.settings(published_study(study, data)),
        min_cell=study.min_cell,
        date=(datetime.fromtimestamp(int(epoch), UTC) if epoch.isdigit() else datetime.now(UTC)).date().isoformat(),
        data_sha256=data.reading.sha256,
        data_format=data.reading.format,
        versions=versions(frozenset(spec.kind for spec in study.models)),
        methods=[record(name) for name in ran],
        left_out=[each for each in left_out if _is_missed(each.name, study, data)],
        notices=[notice.in_full for notice in published],
        doubts={notice.feature: notice.doubt for notice in published if notice.feature and notice.doubt},
        cautions=[
            Caution(headline=n.headline, detail=n.text, drifting=list(n.drifting)) for n in published if n.headline
        ],
    )


def _columns_table(study: Study, data: Dataset) -> pd.DataFrame:
    kinds = {feature.name: feature.kind for feature in data.features}
    rows = []
    for column in data.reading.columns:
        spec = study.feature(column.name)
        label = spec.label or column.label or column.name
        kind, unit = kinds.get(column.name), spec.unit or column.unit
        whole = kind == "number" and data.is_whole(data.position[column.name])
        rows.append((column.name, column.role, kind, WHOLE if whole else column.read_as, label, unit, column.reason))
    return pd.DataFrame(rows, columns=["feature", "role", "kind", "read_as", "label", "unit", "note"], dtype="str")


def _kind_of(spec: ModelSpec) -> str:
    return "pretrained" if spec.source in ("file", None) else str(spec.source)


def _validation(study: Study, data: Dataset, kind: str, fitted: Mapping[Any, Any]) -> str:
    folds = fitted.get("folds", study.validation.folds)
    if data.test is not None:
        return "the rows marked for testing"
    if kind == "score" or not fitted.get("trained", True):
        return f"all rows, ranked within each value of {data.sites.column}" if data.sites else "all rows"
    if data.sites:
        return f"leaving out each value of {data.sites.column} in turn"
    if study.validation.holdout:
        return f"a random {study.validation.holdout:.0%} of the rows, held out"
    return f"{folds}-fold cross-validation"


def _models_table(study: Study, plan: Plan, fitted: pd.DataFrame | None) -> pd.DataFrame:
    kinds = {spec.name: spec.kind or _kind_of(spec) for spec in study.model_specs}
    by_model = {} if fitted is None else fitted.set_index(["outcome", "model"]).to_dict("index")
    rows = []
    for outcome, model in plan.trainings:
        row = by_model.get((outcome, model), {"note": "There are too few rows or events to test a model honestly."})
        validation = _validation(study, plan.workspace.data, kinds[model], row)
        rows.append({"outcome": outcome, "model": model, "kind": kinds[model], "validation": validation, **row})
    columns = ["outcome", "model", "kind", "settings", "validation", "held_out", "scale", "note"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns, "str") | {"held_out": "boolean"})
