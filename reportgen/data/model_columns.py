"""Columns that serve the models without being their features: scores, predicted risks, and sites to leave out."""

from __future__ import annotations

import numpy as np

from reportgen.data.columns.column import read_column
from reportgen.data.columns.features import judge
from reportgen.data.dataset import Sites
from reportgen.data.readers.table import RawTable
from reportgen.data.selection import require
from reportgen.data.spelling import feature_table, folded, shown
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.models import ModelSpec
from reportgen.study.settings import Study

MOST_SITES = 100
SPLIT_WORDS = {"test", "train", "training"}
"""A column with one of these marks test rows, and holds no sites."""
RISKS = "It holds a model’s predicted risks."


def read_scores(study: Study, table: RawTable) -> dict[str, Array]:
    """By column, with NaN where a row has none. They are read whether or not the study makes them features."""
    return {spec.column: _read(study, table, spec) for spec in study.models if spec.column}


def risk_columns(study: Study, candidates: set[str]) -> set[str]:
    """Those of the `candidates` that the other models must not learn from, unless no other column is left."""
    asked = {*study.data.features, *study.asked_about, *(name for spec in study.models for name in spec.features or ())}
    risks = {spec.risk for spec in study.models if spec.risk} & candidates - asked
    return risks if candidates - risks else set()


def _read(study: Study, table: RawTable, spec: ModelSpec) -> Array:
    name, key = str(spec.column), f'Model "{spec.name}", {spec.source}'
    require(table, key, name)
    if name in study.reserved_columns:
        raise InputError(f'{key}: the study gives "{name}" another role, such as the outcome. Name another column.')
    if reason := table.columns[name].left_out:
        raise InputError(f'{key}: "{name}" cannot be used. {reason}')
    column = read_column(study, table, name)
    values = column.values if column.kind == "number" else None
    if column.kind == "levels" and spec.score:
        verdict = judge(study, column, forced=True)
        if verdict.feature and (verdict.feature.ordered or any(level.truth for level in column.levels)):
            values = verdict.values if verdict.feature.ordered or verdict.feature.kind == "binary" else None
    if values is None:
        try:
            values = read_column(study, table, name, want="number").values
        except InputError as error:
            order = f" If it holds grades, list them from lowest risk to highest as levels under {feature_table(name)}."
            raise InputError(f"{key}: {error}{order if spec.score else ''}") from None
    if len(values) != table.rows or np.isnan(values).all():
        raise InputError(f'{key}: "{name}" holds no numbers. Name another column.')
    if spec.risk and (outside := (values < 0) | (values > 1)).any():
        row = int(outside.argmax())
        raise InputError(
            f'{table.where(row)}: "{name}" is {shown(float(values[row]))}, and a risk lies from 0 to 1. If it holds '
            f'percentages, divide them by 100 under [derive]; if it only ranks, write score = "{name}"; and if that '
            f"is a code, list it as missing under {feature_table(name)}."
        )
    return np.array(values, dtype=float)


def read_sites(study: Study, table: RawTable, name: str) -> Sites | None:
    """None where the column marks test rows."""
    if "test" in study.validation.model_fields_set:
        return None
    column = read_column(study, table, name, want="category", keep_text=True)
    names = tuple(level.text for level in column.levels)
    if SPLIT_WORDS & set(map(folded, names)):
        return None
    if study.factorial:
        raise InputError(
            f'{study.source}: a factorial design has no sites to leave out, and "{name}" marks no test runs. '
            "Remove validation.column, or set validation.test to the value that test runs have."
        )
    if not 2 <= len(names) <= MOST_SITES:
        raise InputError(
            f'validation.column: leaving one site out needs 2 to {MOST_SITES} sites, and "{name}" has {len(names):,}. '
            "Name the column of sites, or set validation.test to the value that test rows have."
        )
    if (lacking := np.isnan(column.values)).any():
        raise InputError(
            f'{table.where(int(lacking.argmax()))}: "{name}" is missing, so the row has no site to be left out with. '
            "Fill it in, or leave such rows out with data.keep."
        )
    return Sites(name, names, column.values.astype(np.intp))
