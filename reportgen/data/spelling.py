"""How names and values are spelled: which spellings are the same, and how to show and order them."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from reportgen.study.dates import MONTHS
from reportgen.study.section import Value

_CELL_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
MISSING = _CELL_ERRORS | {"", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "Null", "<NA>"}
MISSING_NUMBER = MISSING | {".", "?"}
YES = frozenset({"1", "true", "yes"})
NO = frozenset({"0", "false", "no"})

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_IDLE_MARKS = re.compile(r"(?<!\d) | (?!\d)|(?<=[^\W\d]{2})\.$")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CALENDARS = [
    {name[:end]: place for place, name in enumerate(names) for end in (3, 4, 5, None)} for names in (MONTHS, _WEEKDAYS)
]


def tidy(text: str) -> str:
    """Without padding or invisible characters, and with accents composed."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def shown(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    return tidy(str(value))


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Equal for spellings that differ only in case, spacing, character width or a closing full stop."""
    return _IDLE_MARKS.sub("", unicodedata.normalize("NFKC", text).casefold())


def natural_key(text: str) -> tuple[float, list[str | tuple[int, str]], str]:
    """Orders numbers by value, and "dose 2" before "dose 10"."""
    number = float(text) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", text) else float("inf")
    parts = re.split(r"(\d+)", text.casefold())
    return number, [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else p for i, p in enumerate(parts)], text


def usual_order(texts: Sequence[str]) -> list[int]:
    """Positions of the texts, in calendar order if they name months or weekdays, else in natural order."""
    keys = [folded(text) for text in texts]
    for place in _CALENDARS:
        if all(key in place for key in keys):
            return sorted(range(len(keys)), key=lambda i: place[keys[i]])
    return sorted(range(len(texts)), key=lambda i: natural_key(texts[i]))


def toml_value(value: Value | Sequence[Value]) -> str:
    """As it is typed in a study file."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return f"[{', '.join(map(toml_value, value))}]" if isinstance(value, Sequence) else shown(value)


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def feature_table(name: str) -> str:
    """The heading of a feature's table in a study file."""
    return f"[features.{toml_key(name)}]"


def typed_value(text: str) -> Value:
    """A whole number as a number, so that a study file shows event = 1 and not event = "1"."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) else text
