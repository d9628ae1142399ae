"""The rows' weights, and a word on a column that looks like weights and is not declared."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.data.columns.column import read_column
from reportgen.data.columns.suspects import words
from reportgen.data.dataset import Feature, Notice
from reportgen.data.readers.table import RawTable
from reportgen.data.spelling import toml_value
from reportgen.errors import InputError
from reportgen.outcomes.outcome import Outcome, has_any
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

_WEIGHT = r"(?:weights?|wts?|wgts?|wght)"
_SAMPLING = re.compile(
    rf"\b(?:sampl\w*|survey|svy|design|propensity|ps|ip|final|person|per|pop\w*|rak\w*|overlap|p) ?{_WEIGHT}\b"
    r"|\b(?:s?iptw|s?ipw|ipcw)\b|^pw$|^wt ?(?:mec|int|saf|fa)|llcpwt"
)
_PLAIN = re.compile(rf"^{_WEIGHT}$")
SKEWED = 0.6
"""The coefficient of variation that no body weight reaches, in any unit, and most survey weights do."""


def read_weights(study: Study, table: RawTable, outcomes: Sequence[Outcome]) -> Array | None:
    """Rows with no outcome may lack a weight, and get 1."""
    if not (name := study.data.weights):
        return None
    used = has_any(outcomes)
    column = read_column(study, table, name, want="number")
    weights = column.values
    if len(weights) != len(used):
        raise InputError(f'data.weights: "{name}" does not hold numbers. Name the column of weights.')
    leave_out = f"leave such rows out with keep = [{{ column = {toml_value(name)}, min = 1e-9 }}] under [data]"
    for wrong, fault in ((np.isnan(weights), "missing"), (weights < 0, "negative"), (weights == 0, "0")):
        if (wrong := wrong & used).any():
            others = f", as on {wrong.sum() - 1:,} more" if wrong.sum() > 1 else ""
            guesses = "".join(f" {notice.text}" for notice in column.notices)  # such as that 999 is a code
            raise InputError(
                f'{table.where(int(wrong.argmax()))}: the weight "{name}" is {fault}{others}. '
                f"Every row needs a weight above 0. Correct it, or {leave_out}.{guesses}"
            )
    return np.where(used, weights, 1.0)


def undeclared_weights(study: Study, features: Sequence[Feature], values: Array) -> Iterator[Notice]:
    """`values` has a column for each of the first features."""
    if study.data.weights or study.factorial:
        return
    for feature, x in zip(features, values.T, strict=False):
        name = feature.name
        if feature.numeric and name not in study.stated_features and _looks_like_weights(words(name), x):
            yield Notice(
                "It is treated as a feature, so every figure describes these rows, and not the population that they "
                f"were drawn from. If it holds weights, set weights = {toml_value(name)} under [data]. If it does not, "
                'set type = "number" for it.',
                name,
                headline=f'"{name}" looks like sampling weights, and is not used as such.',
            )


def _looks_like_weights(name: str, x: Array) -> bool:
    named = _SAMPLING.search(name)
    if not (named or _PLAIN.search(name)) or not len(x := x[~np.isnan(x)]) or x.min() < 0:
        return False
    scaled_to_one = abs(x.mean() - 1) < 0.02
    return bool(named or scaled_to_one or (x.std() > SKEWED * x.mean() and x.mean() > 200))
