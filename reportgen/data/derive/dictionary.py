"""A data dictionary: REDCap's own, or a table of name, label, unit and levels."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.data.readers.files import find_files, read_files
from reportgen.data.readers.table import RawTable, Request, as_text
from reportgen.data.spelling import tidy
from reportgen.errors import InputError, quoted
from reportgen.study.settings import Data, Study

# REDCap heads its columns one way in a download, and another through its API.
_HEADINGS = {
    "name": ("Variable / Field Name", "field_name", "name", "variable", "column", "field", "variable name"),
    "form": ("Form Name", "form_name"),
    "widget": ("Field Type", "field_type"),
    "label": ("Field Label", "field_label", "label", "variable label", "description"),
    "levels": (
        *("Choices, Calculations, OR Slider Labels", "select_choices_or_calculations"),
        *("levels", "value labels", "choices", "codes", "coding", "values"),
    ),
    "note": ("Field Note", "field_note"),
    "validation": ("Text Validation Type OR Show Slider Number", "text_validation_type_or_show_slider_number"),
    "identifier": ("Identifier?", "identifier"),
    "unit": ("unit", "units"),
}
_FIXED_CHOICES = {"yesno": {"0": "No", "1": "Yes"}, "truefalse": {"0": "False", "1": "True"}}
_IDENTIFYING = re.compile(r"email|phone|zipcode|postalcode|ssn|mrn|vmrn")
_UNIT = re.compile(
    r"%|°[CF]|mm ?Hg|kPa|bpm|[kmµμunp]?g|[cm]?m|[mdµμf]?[Ll]|lbs?|inches|years|months|weeks|days|hours|minutes"
    r"|(?:[kmµμunp]?(?:g|mol|Eq|I?U)|[md]?[Ll]|x? ?10\^?\d+|cells|beats|breaths)(?:/[\w.²^ ]{1,9})+"
)


@dataclass(frozen=True)
class Entry:
    label: str | None = None
    unit: str | None = None
    choices: dict[str, str] = field(default_factory=dict)
    """Each code's label, in order."""
    form: str = ""
    widget: str = ""
    """REDCap's type of field, such as "radio" or "checkbox"."""
    numeric: bool = False
    identifier: bool = False


@dataclass(frozen=True)
class Dictionary:
    source: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)
    redcap: bool = False


def dictionary_files(study: Study) -> list[Path]:
    return find_files(study.folder, study.data.dictionary, "data.dictionary") if study.data.dictionary else []


def read_dictionary(study: Study) -> Dictionary:
    if not (paths := dictionary_files(study)):
        return Dictionary()
    cases = (str, str.capitalize, str.title, str.upper)
    spellings = {key: [case(name) for name in names for case in cases] for key, names in _HEADINGS.items()}
    request = Request(frozenset(spellings["name"]), frozenset().union(*spellings.values()), long=True)
    table = read_files(paths, Data(path=paths[0].name, encoding=study.data.encoding), request)
    columns = {key: next((name for name in names if name in table.columns), None) for key, names in spellings.items()}
    if not columns["name"] or not any(columns[key] for key in ("label", "unit", "levels")):
        raise InputError(
            f"data.dictionary: {table.source} is not a data dictionary; its columns are {quoted(table.columns, 6)}. "
            "Give REDCap's own, or a table with the columns name, label, unit and levels."
        )
    redcap, entries = bool(columns["form"] and columns["widget"]), {}
    for row, cells in enumerate(_rows(table, columns)):
        if cells["name"] in entries:
            raise InputError(f'{table.where(row)} describes "{cells["name"]}" a second time. Keep one row for it.')
        if cells["name"]:
            try:
                entries[cells["name"]] = _from_redcap(cells) if redcap else _from_table(cells)
            except ValueError as error:
                fix = "Write each as a code, a comma and a label: 1, Male | 2, Female"
                raise InputError(f'{table.where(row)}: the levels of "{cells["name"]}" {error}. {fix}') from None
    return Dictionary(table.source, entries, redcap)


def _rows(table: RawTable, columns: dict[str, str | None]) -> Iterator[dict[str, str]]:
    texts = {key: as_text(table.columns[name].values).to_pylist() for key, name in columns.items() if name}
    for row in range(table.rows):
        cells = dict.fromkeys(columns, "") | {key: tidy(values[row] or "") for key, values in texts.items()}
        yield {key: "" if text == "NA" else text for key, text in cells.items()}  # as R writes an empty cell


def _from_table(cells: dict[str, str]) -> Entry:
    identifier = cells["identifier"].lower() in ("y", "yes", "1", "true")
    choices = _with_signs(cells["levels"]) or _choices(cells["levels"])
    # A codebook's column of values also holds remarks, such as "18 to 90" or "continuous".
    choices = {} if len(choices) == 1 and all(code == label for code, label in choices.items()) else choices
    return Entry(cells["label"] or None, cells["unit"] or None, choices, identifier=identifier)


def _from_redcap(cells: dict[str, str]) -> Entry:
    widget, validation = cells["widget"].lower(), cells["validation"].lower()
    listed = _choices(cells["levels"]) if widget in ("radio", "dropdown", "checkbox") else {}
    choices = _FIXED_CHOICES.get(widget) or {code: _plain(label) or code for code, label in listed.items()}
    label, unit = _plain(cells["label"]).rstrip(": "), None
    if not choices:
        if (ending := re.fullmatch(r"(.+?) ?[(\[](?:in )?([^()\[\]]+)[)\]]", label)) and _UNIT.fullmatch(ending[2]):
            label, unit = ending.groups()
        elif _UNIT.fullmatch(note := _plain(cells["note"]).strip("()[]").removeprefix("in ")):
            unit = note
    numeric = widget in ("calc", "slider") or validation.startswith(("number", "integer"))
    identifier = cells["identifier"].lower() in ("y", "yes", "1", "true") or bool(_IDENTIFYING.match(validation))
    return Entry(label or None, unit, choices, cells["form"], widget, numeric, identifier)


def _with_signs(text: str) -> dict[str, str]:
    """From a codebook's "1=Male, 2=Female" or "m: Male; f: Female". Empty if it is written another way."""
    parts = re.split(r"(?:^|[|;,] ?)(-?\w[\w.]*) ?[=:] ?", text)
    if parts[0] or "|" in "".join(parts):
        return {}
    return _choices(" | ".join(f"{code}, {label}" for code, label in zip(parts[1::2], parts[2::2], strict=True)))


def _choices(text: str) -> dict[str, str]:
    """From "1, Male | 2, Female", "1 = Male | 2 = Female", or the levels alone: "low | high"."""
    choices: dict[str, str] = {}
    for choice in filter(None, map(str.strip, re.split(r"\||\\n|;(?= ?-?\d+ ?[,=])", text))):
        pair = re.fullmatch(r"([^,]+?) ?, ?(.*)", choice) or re.fullmatch(r"([-\w.]+) ?= ?(.+)", choice)
        code, label = pair.groups() if pair else (choice, choice)
        if code in choices:
            raise ValueError(f'give the code "{code}" twice')
        choices[code] = label or code
    return choices


def _plain(text: str) -> str:
    """REDCap's labels may hold HTML."""
    return tidy(html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", " ", text)))
