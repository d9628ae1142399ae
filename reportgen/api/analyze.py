"""`analyze`: a study file, or a DataFrame and a few settings."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.api.analysis import Analysis
from reportgen.api.frames import as_pandas
from reportgen.errors import InputError, quoted, suggest
from reportgen.pipeline.analysis import analyze_study
from reportgen.pipeline.selection import check_methods
from reportgen.releases.borrowed import borrowed_releases
from reportgen.study.file import load_study, plain, validated
from reportgen.study.models import SOURCES
from reportgen.study.settings import Data, Study


def analyze(
    study: Any = None,
    *,
    data: Any = None,
    outcome: Hashable | Sequence[Hashable] | None = None,
    event: object = None,
    models: Mapping[str, Any] | Sequence[str] | None = None,
    held_out: bool = False,
    name: str | None = None,
    min_cell: int | None = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    trust_pickle: bool = False,
    **settings: Any,
) -> Analysis:
    """Run a study, and return its gated results.

    Give a study file, or `data` (any DataFrame) and `outcome`. With both, the arguments replace the file's settings.

    models: by name, each an estimator (cross-validated if it is unfitted), a prediction function or a kind such as
        "lasso"; or a list of kinds. A dict gives other keys of [[models]] too, as in {"score": "apache"}.
    held_out: the fitted estimators have seen none of these rows.
    settings: any other key of the study file or of its [data] table, such as `id="patient"`,
        `validation={"folds": 10}` or `methods={"skip": ["lime"]}`. `features` is a list of names or a dict of settings.
        `outcomes=[{"column": "status", "time": "days"}]` can stand in for `outcome`.
    """
    study, data = as_pandas(study), as_pandas(data)
    if isinstance(study, pd.DataFrame):
        study, data = None, study
    described = data is not None and (outcome is not None or "outcomes" in settings)
    if not isinstance(study, str | Path | None) or (study is None and not described):
        raise InputError("analyze needs a study file, or data= (a DataFrame) and outcome= (a column's name).")
    if data is not None and not isinstance(data, pd.DataFrame):
        raise InputError(f"data= must be a DataFrame, not {type(data).__name__}. Name a file in a study file.")
    _check_names(settings)
    base = None if study is None else load_study(study)
    given: dict[str, Any] = base.model_dump(exclude_unset=True) if base else {"data": {"path": "DataFrame"}}

    for key, value in settings.items():
        in_data = key in Data.model_fields and not (key == "features" and isinstance(value, Mapping))
        (given["data"] if in_data else given)[key] = value
    if outcome is not None:
        given["outcomes"] = [{"column": str(column)} for column in _outcome_columns(outcome, data)]
    if event is not None:
        given["outcomes"] = [{**spec, "event": event} for spec in given["outcomes"]]
    if min_cell is not None:
        given["privacy"] = {**given.get("privacy", {}), "min_cell": min_cell}
    by_name = _named_models(models)
    if models is not None:
        given["models"] = [_model_settings(key, model, held_out) for key, model in by_name.items()]

    source = base.source if base else "analyze"
    default, folder = (base.name, base.folder) if base else ("study", Path.cwd())
    chosen = validated(Study, given, source).located(str(name or default), folder, source)
    check_methods(chosen)
    estimators = {key: _estimator(model["model"], data) for key, model in by_name.items() if "model" in model}
    releases = borrowed_releases(chosen)
    return Analysis(
        **vars(analyze_study(chosen, data, estimators, jobs, cache, scheduler, trust_pickle, releases=releases))
    )


def _estimator(model: Any, data: pd.DataFrame | None) -> Any:
    from reportgen.models.pretrained.unfitted import marked_if_unfitted

    return marked_if_unfitted(model, data)


def _check_names(settings: Mapping[str, Any]) -> None:
    keys = [*Study.model_fields, *Data.model_fields]
    if wrong := next((key for key in settings if key not in keys), None):
        nested = {
            "adjust": 'methods={"odds_ratios": {"adjust": [...]}}',
            **{key: f'validation={{"{key}": ...}}' for key in ("folds", "holdout", "bootstrap")},
            **{key: f'methods={{"{key}": [...]}}' for key in ("run", "skip")},
        }
        arguments = list(inspect.signature(analyze).parameters)[1:-1]
        fix = f"Give it as {nested[wrong]}." if wrong in nested else suggest(wrong, [*arguments, *keys])
        raise InputError(f'analyze has no setting "{wrong}". {fix}')


def _outcome_columns(outcome: Any, data: pd.DataFrame | None) -> list[Any]:
    if data is not None and isinstance(outcome, tuple) and outcome in data.columns:
        return [outcome]
    columns = plain(outcome)
    columns = list(columns) if isinstance(columns, list | tuple) else [columns]
    if data is not None and len(columns) == len(data) > data.shape[1]:
        raise InputError('outcome= takes a column\'s name, not its values. Try data=X.assign(y=y), outcome="y".')
    return columns


def _model_settings(name: str, model: Mapping[str, Any], held_out: bool) -> dict[str, Any]:
    if not model.keys() & {"model", *SOURCES}:
        raise InputError(f'models["{name}"] needs "model" (an estimator), or one of {quoted(SOURCES)}.')
    return {"name": name, "held_out": held_out} | {key: value for key, value in model.items() if key != "model"}


def _named_models(models: Any) -> dict[str, Mapping[str, Any]]:
    """Each model's keys of [[models]], with a fitted estimator under "model"."""
    if isinstance(models, list | tuple) and models and all(isinstance(model, Mapping) for model in models):
        named = {
            str(model.get("name") or next((model[key] for key in SOURCES if key in model), "")): model
            for model in models
        }
        models = named if len(named) == len(models) and "" not in named else models
    if isinstance(models, Mapping | None):
        return {
            str(name): model if isinstance(model, Mapping) else {"kind" if isinstance(model, str) else "model": model}
            for name, model in (models or {}).items()
        }
    kinds = [models] if isinstance(models, str) else models
    if not (isinstance(kinds, list | tuple) and all(isinstance(kind, str) for kind in kinds)):
        raise InputError('models= needs a name for each model, as in models={"mine": fitted, "lasso": "lasso"}.')
    return {kind: {"kind": kind} for kind in kinds}
