"""`analyze`: a study file, or a DataFrame and a few settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.errors import InputError
from reportgen.pipeline.analysis import analyze_study
from reportgen.pipeline.selection import check_methods
from reportgen.results import Results
from reportgen.study import Data, Study
from reportgen.study_file import load_study, validated


def analyze(
    study: str | Path | None = None,
    *,
    data: pd.DataFrame | None = None,
    outcome: str | Sequence[str] | None = None,
    event: object = None,
    models: Mapping[str, Any] | None = None,
    held_out: bool = False,
    name: str | None = None,
    min_cell: int | None = None,
    jobs: int | None = None,
    cache: bool = True,
    scheduler: str | None = None,
    trust_pickle: bool = False,
    **settings: Any,
) -> Results:
    """Run a study, and return its gated results.

    Give a study file, or `data` and `outcome`. With both, the arguments replace the file's settings.

    models: by name, each a fitted estimator or a kind such as "lasso".
    held_out: the fitted estimators have seen none of these rows.
    settings: any other key of the study file or of its [data] table, such as `id="patient"`,
        `validation={"folds": 10}` or `methods={"skip": ["lime"]}`. `features` is a list of names or a dict of settings.
    """
    if isinstance(study, pd.DataFrame):
        study, data = None, study
    if study is None and (data is None or outcome is None):
        raise InputError("analyze needs a study file, or data= (a DataFrame) and outcome= (a column's name).")
    if data is not None and not isinstance(data, pd.DataFrame):
        raise InputError(f"data= must be a pandas DataFrame, not {type(data).__name__}. Name a file in a study file.")
    base = None if study is None else load_study(study)
    given: dict[str, Any] = base.model_dump(exclude_unset=True) if base else {"data": {"path": "DataFrame"}}

    for key, value in settings.items():
        in_data = key in Data.model_fields and not (key == "features" and isinstance(value, Mapping))
        (given["data"] if in_data else given)[key] = value
    if outcome is not None:
        given["outcomes"] = [{"column": column} for column in ([outcome] if isinstance(outcome, str) else outcome)]
    if event is not None:
        given["outcomes"] = [{**spec, "event": event} for spec in given["outcomes"]]
    if min_cell is not None:
        given["privacy"] = {"min_cell": min_cell}
    if models is not None:
        given["models"] = [
            {"name": key, "kind": model} if isinstance(model, str) else {"name": key, "held_out": held_out}
            for key, model in models.items()
        ]

    source = base.source if base else "analyze"
    located = (name or base.name, base.folder) if base else (name or "study", Path.cwd())
    chosen = validated(Study, given, source).located(*located, source)
    check_methods(chosen)
    brought = {key: model for key, model in (models or {}).items() if not isinstance(model, str)}
    return analyze_study(chosen, data, brought, jobs, cache, scheduler, trust_pickle)
