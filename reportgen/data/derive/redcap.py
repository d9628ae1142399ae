"""What REDCap's exports mean: checkboxes, the status of a form, and the codes for missing data."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa

from reportgen.data.dataset import Notice
from reportgen.data.derive.cells import blanked, distinct_texts, rows_where
from reportgen.data.derive.dictionary import Dictionary, Entry
from reportgen.data.readers.table import Cells, RawTable, is_number, is_text
from reportgen.data.spelling import MISSING, shown
from reportgen.errors import quoted
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study

EVENT, INSTANCE = "redcap_event_name", "redcap_repeat_instance"
STATUS = "It is the status of a REDCap form."
_TELLTALE_CODES = {"NASK", "ASKU", "NAVU"}
_PLAIN_CODES = _TELLTALE_CODES | {"UNK", "NI", "NAV", "MSK", "INV"}
_ALL_CODES = _PLAIN_CODES | {"NP", "QS", "QI", "TRC", "UNC", "DER", "PINF", "NINF", "OTH"}
"""Without a dictionary, the last of these could be real levels."""
_CHECKBOX = re.compile(r"(.+?[^_])___(\w+)")
_INSTRUCTION = re.compile(r"(?i)[(\[]?(?:please )?\w+ all that apply\.?[)\]]?")
_TICKS, _NO_TICKS = {"1", "Checked"}, {"0", "Unchecked"}
_BEGUN, _NOT_BEGUN = {"1", "2", "Unverified", "Complete"}, {"0", "Incomplete"}


def is_redcap(table: RawTable, dictionary: Dictionary) -> bool:
    if dictionary.redcap or any(name.startswith("redcap_") for name in table.columns):
        return True
    names = list(table.columns)
    if any(name.endswith("_complete") for name in names) and (
        "record_id" in names or any(map(_CHECKBOX.fullmatch, names))
    ):
        return True
    texts = (_few_texts(cells) for cells in table.columns.values() if is_text(cells.values))
    return any(seen & _TELLTALE_CODES or {"Checked", "Unchecked"} <= seen for seen in texts)


def _few_texts(cells: Cells) -> set[str]:
    return {text.strip() for text in cells.values[:300].cast(pa.string()).unique().drop_null().to_pylist()}


def read_as_redcap(study: Study, table: RawTable, dictionary: Dictionary) -> tuple[RawTable, dict[str, Entry]]:
    """The table with what is not known as missing, and dictionary entries for its checkboxes."""
    columns, notices = dict(table.columns), list(table.notices)
    coded = [name for name in columns if _blank_missing_codes(study, name, columns, dictionary)]
    if coded:
        text = (
            f"In {quoted(coded, 6)}, REDCap's codes for missing data, such as UNK, are read as missing. "
            "To keep one, list it in that feature's levels."
        )
        notices.append(Notice(text))
    boxes = _checkboxes(columns, dictionary)
    entries = _checkbox_entries(boxes, columns, dictionary)
    statuses = [name for name in columns if _is_status(name, columns[name], dictionary)]
    unfilled = []
    for status, fields in _forms(list(columns), statuses, boxes, dictionary).items():
        if own := [name for name in fields if name in boxes]:
            others = [name for name in fields if name not in boxes and name != study.data.id]
            rows = _unfilled(columns, status, own, others, dictionary.redcap)
            columns |= {name: blanked(columns[name], rows) for name in own}
            if rows.any():
                unfilled += own
    if unfilled:
        text = f"Where their form was never filled in, checkboxes are missing, not unticked: {quoted(unfilled, 6)}."
        notices.append(Notice(text))
    for name in statuses:
        if name not in study.data.features:
            columns[name] = replace(columns[name], left_out=STATUS)
    if "redcap_survey_identifier" in columns:
        entries["redcap_survey_identifier"] = Entry(identifier=True)
    return replace(table, columns=columns, notices=tuple(notices)), entries


def _blank_missing_codes(study: Study, name: str, columns: dict[str, Cells], dictionary: Dictionary) -> bool:
    """Whether the column held any. An export of labels spells them "Unknown (UNK)"."""
    cells, entry, spec = columns[name], dictionary.entries.get(name, Entry()), study.feature(name)
    if name == study.data.id or not (is_text(cells.values) or (entry.choices and is_number(cells.values))):
        return False
    kept = {*entry.choices, *entry.choices.values(), *map(shown, [*(spec.levels or ()), *spec.labels])}
    codes = _ALL_CODES if name in dictionary.entries and dictionary.redcap else _PLAIN_CODES
    # A field with choices can hold no other value but a code of the project's own.
    own_code = "|-\\d+|99+|88+" if entry.choices and dictionary.redcap else ""
    pattern = re.compile(rf"(?:{'|'.join(codes)}{own_code})|.+ \((?:{'|'.join(codes)})\)")
    missing = {text for text in distinct_texts(cells) if text not in kept and pattern.fullmatch(text)}
    if missing:
        columns[name] = blanked(cells, rows_where(cells, missing.__contains__))
    return bool(missing)


def _checkboxes(columns: dict[str, Cells], dictionary: Dictionary) -> dict[str, tuple[str, str]]:
    """Each checkbox's column, with its field and its choice as the name spells it."""
    boxes = {}
    for name, cells in columns.items():
        parts = _CHECKBOX.fullmatch(name)
        if name in dictionary.entries and dictionary.redcap:
            continue
        worded = is_text(cells.values) and _few_texts(cells) & {"Checked", "Unchecked"}
        if (parts or worded) and set(distinct_texts(cells)) <= _TICKS | _NO_TICKS | MISSING:
            boxes[name] = (parts[1], parts[2]) if parts else (name, "")
    return boxes


def _checkbox_entries(
    boxes: dict[str, tuple[str, str]], columns: dict[str, Cells], dictionary: Dictionary
) -> dict[str, Entry]:
    """A box for a missing-data code is no feature: where it is ticked, the field's other boxes are missing."""
    entries = {}
    for name, (field, choice) in boxes.items():
        entry = dictionary.entries.get(field, Entry())
        labels = {re.sub(r"\W", "_", code.lower()): label for code, label in entry.choices.items()}
        if choice not in labels and (labels or choice.upper() in _PLAIN_CODES):
            unknown = rows_where(columns[name], _TICKS.__contains__)
            columns |= {box: blanked(columns[box], unknown) for box, (of, _) in boxes.items() if of == field}
            columns[name] = replace(columns[name], left_out="It marks answers that are missing.")
            continue
        question = _INSTRUCTION.sub("", entry.label or "").rstrip("?:. ") or field
        label = f"{question}: {labels[choice]}" if labels else None
        worded = bool({"Checked", "Unchecked"} & set(distinct_texts(columns[name])))
        choices = dict(zip(("Unchecked", "Checked") if worded else "01", ("No", "Yes"), strict=True))
        own = dictionary.entries.get(name, Entry(label))
        entries[name] = replace(own, choices=own.choices or choices, identifier=entry.identifier or own.identifier)
    return entries


def _is_status(name: str, cells: Cells, dictionary: Dictionary) -> bool:
    if not (name.endswith("_complete") or name == "Complete?"):
        return False
    if dictionary.redcap:
        return name not in dictionary.entries
    seen = set(distinct_texts(cells)) - MISSING
    # With 0 and 1 alone, it is more likely a question, such as treatment_complete.
    return seen <= _BEGUN | _NOT_BEGUN and seen != {"0", "1"}


def _forms(
    names: list[str], statuses: list[str], boxes: dict[str, tuple[str, str]], dictionary: Dictionary
) -> dict[str, list[str]]:
    """Each form's answers, by its status column. Without a dictionary, they are the columns that come before it."""
    forms: dict[str, list[str]] = defaultdict(list)
    if dictionary.redcap:
        record_id = next(iter(dictionary.entries))
        for name in names:
            entry = dictionary.entries.get(boxes[name][0] if name in boxes else name)
            if entry and entry.widget != "calc" and name != record_id:
                forms[f"{entry.form}_complete"].append(name)
        return {status: fields for status, fields in forms.items() if status in statuses or set(fields) - set(boxes)}
    fields: list[str] = []
    for name in names:
        if name in statuses:
            forms[name], fields = fields, []
        elif not name.startswith("redcap_") and name != "record_id":
            fields.append(name)
    return forms


def _unfilled(columns: dict[str, Cells], status: str, boxes: list[str], others: list[str], exact: bool) -> Array:
    """The rows whose form was never filled in. REDCap exports its checkboxes as 0 all the same."""
    ticked = reduce(np.logical_or, (rows_where(columns[name], _TICKS.__contains__) for name in boxes))
    begun = rows_where(columns[status], _BEGUN.__contains__) if status in columns else np.zeros(len(ticked), bool)
    answers = (rows_where(columns[name], lambda text: text not in MISSING) for name in others)
    answered = reduce(np.logical_or, answers, np.zeros(len(ticked), bool))
    if not exact:
        # The answers before the boxes may belong to another form. They do if those without a status lack the ticks.
        doubtful = answered & ~begun
        expected = doubtful.sum() * ticked[begun].mean() if begun.any() else 0
        if expected >= 3 and ticked[doubtful].sum() < expected / 2:
            answered[:] = False
        if not begun.any() and not others:  # the status is not kept up, so nothing tells
            return np.zeros(len(ticked), bool)
    return ~(begun | ticked | answered)
