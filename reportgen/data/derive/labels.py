"""Give columns the labels, units and levels that a dictionary or the study file has for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from reportgen.data.dataset import Notice
from reportgen.data.derive.cells import distinct_texts, respelled
from reportgen.data.derive.dictionary import Entry
from reportgen.data.numbers import PADDED, numbers_among
from reportgen.data.readers.table import Cells, is_number
from reportgen.data.spelling import MISSING_NUMBER, NO, YES, feature_table, folded, shown, tidy
from reportgen.errors import InputError, quoted
from reportgen.study.section import Value
from reportgen.study.settings import Study

IDENTIFIER = "The data dictionary marks it as an identifier."


def described(study: Study, name: str, cells: Cells, entry: Entry) -> tuple[Cells, list[Notice]]:
    label = entry.label if entry.label != name else None
    cells = replace(cells, label=label or cells.label, unit=entry.unit, quantity=entry.numeric)
    if entry.identifier:
        if name in study.data.features:
            raise InputError(
                f'data.features names "{name}", which the data dictionary marks as an identifier, so it is never a '
                "feature. Remove it; a formula can still use it, as for an age from a date of birth."
            )
        return replace(cells, identifies=True, left_out=IDENTIFIER), []
    if entry.widget in ("notes", "file"):
        return replace(cells, left_out="It holds free text or a file."), []
    if not entry.choices or study.feature(name).labels:
        return cells, []
    cells, others = with_labels(study, name, cells, entry.choices)
    if others and cells.order:
        text = (
            f'"{name}" holds codes that the dictionary does not list, and each is a level of its own. '
            f'If they mean "not known", list them as missing under {feature_table(name)}.'
        )
        return cells, [Notice(text, name)]
    return cells, []


def with_own_labels(study: Study, name: str, cells: Cells) -> Cells:
    """The `labels` of the study file."""
    spec = study.feature(name)
    if not spec.labels:
        return cells
    labelled, others = with_labels(study, name, cells, spec.labels)
    if others and len(others) == len(_present(study, name, cells)) and not study.collapses:
        raise InputError(
            f"{feature_table(name)}: labels gives the codes {quoted(spec.labels, 6)}, but the column holds "
            f'{quoted(others, 6)}. Put each code before its label, as in labels = {{ 1 = "Male" }}.'
        )
    return labelled


def with_labels(study: Study, name: str, cells: Cells, choices: Mapping[str, str]) -> tuple[Cells, list[str]]:
    """The column with labels for its codes, and the values that have none. Labels may stand in place of the codes."""
    choices = {tidy(code): tidy(label) for code, label in choices.items()}
    by_spelling = {_key(label): code for code, label in choices.items()} | {_key(code): code for code in choices}
    for words in (YES, NO):  # TRUE, for the code 1
        if code := next((code for code in choices if folded(code) in words), None):
            by_spelling = dict.fromkeys(words, code) | by_spelling
    present = _present(study, name, cells)
    others = [text for text in present if _key(text) not in by_spelling]
    # A code such as NA would be read as missing, so it is stored in brackets.
    stored = {code: f"({code})" for code in choices if code in MISSING_NUMBER}
    used = [by_spelling[_key(text)] for text in present if _key(text) in by_spelling]
    if not is_number(cells.values) or len(numbers_among(used)) < len(used):

        def as_code(text: str) -> str:
            code = by_spelling.get(_key(text), text)
            return stored.get(code, code)

        cells = respelled(cells, as_code)
    labels: dict[Value, str] = {}
    for code, label in choices.items():
        labels |= dict.fromkeys([stored.get(code, code), *numbers_among([code])], label)
    # Labels for the ends of a scale, or for a special value, leave it a number.
    is_category = len(others) * 2 <= len(present) or not is_number(cells.values)
    order = tuple(value for code, label in labels.items() for value in (code, label)) if is_category else ()
    return replace(cells, value_labels=cells.value_labels | labels, order=order), others


def _present(study: Study, name: str, cells: Cells) -> list[str]:
    absent = {_key(shown(value)) for value in (*MISSING_NUMBER, *study.missing_in(name))}
    if pa.types.is_temporal(cells.values.type):
        return []
    return [text for text in distinct_texts(cells) if _key(text) not in absent]


def _key(text: str) -> str:
    """1.0 is 1, but 01 is not."""
    numbers = [] if PADDED.fullmatch(text) else numbers_among([text])
    return shown(numbers[0]) if numbers else folded(text)
