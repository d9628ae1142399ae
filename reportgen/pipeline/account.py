"""What a release says of the study itself: its settings and methods, and its rows, columns and models."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods import method
from reportgen.pipeline.authored import published_study
from reportgen.pipeline.plan import Plan
from reportgen.pipeline.selection import options_of, selected
from reportgen.pipeline.versions import versions
from reportgen.privacy.cohort import total_of
from reportgen.privacy.names import RareNames
from reportgen.results.gated import About, Caution, LeftOut, MethodRecord
from reportgen.results.stages import ANALYSED, COMBINED, READ
from reportgen.study.models import ModelSpec
from reportgen.study.settings import Study


def _is_missed(name: str, study: Study, data: Dataset) -> bool:
    """A method that is made for one kind of outcome is not missed in a study of others, unless it was asked for."""
    kinds = method(name).kinds or ()
    for_another = len(kinds) == 1 and any(outcome.kind.name not in kinds for outcome in data.outcomes)
    return name in selected(study) and (not for_another or name in (*(study.methods.run or ()), *study.methods.options))


def about_study(study: Study, data: Dataset, ran: list[str], left_out: list[LeftOut], names: RareNames) -> About:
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


def rows_table(data: Dataset, min_cell: int) -> pd.DataFrame:
    reading = data.reading
    dropped = [{"step": reason, "n": count} for reason, count in reading.dropped if count]
    total = total_of([count for _, count in reading.dropped if count], min_cell)
    start = [{"step": READ, "n": reading.rows_read} | total]
    if reading.ids_read:
        start.append({"step": COMBINED, "n": reading.ids_read} | total)
    return pd.DataFrame([*start, *dropped, {"step": ANALYSED, "n": len(data)}])


def columns_table(study: Study, data: Dataset) -> pd.DataFrame:
    kinds = {feature.name: feature.kind for feature in data.features}
    rows = []
    for column in data.reading.columns:
        spec = study.feature(column.name)
        label = spec.label or column.label or column.name
        kind, unit = kinds.get(column.name), spec.unit or column.unit
        whole = kind == "number" and data.is_whole(data.position[column.name])
        rows.append((column.name, column.role, kind, column.read_as, label, unit, whole, column.reason))
    names = ["feature", "role", "kind", "read_as", "label", "unit", "whole", "note"]
    return pd.DataFrame(rows, columns=names).astype(dict.fromkeys(names, "str") | {"whole": "boolean"})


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


def models_table(study: Study, plan: Plan, fitted: pd.DataFrame | None) -> pd.DataFrame:
    kinds = {spec.name: spec.kind or _kind_of(spec) for spec in study.model_specs}
    by_model = {} if fitted is None else fitted.set_index(["outcome", "model"]).to_dict("index")
    rows = []
    for outcome, model in plan.models.trainings:
        row = by_model.get((outcome, model), {"note": "There are too few rows or events to test a model honestly."})
        validation = _validation(study, plan.workspace.data, kinds[model], row)
        rows.append({"outcome": outcome, "model": model, "kind": kinds[model], "validation": validation, **row})
    columns = ["outcome", "model", "kind", "settings", "validation", "held_out", "scale", "note"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns, "str") | {"held_out": "boolean"})
