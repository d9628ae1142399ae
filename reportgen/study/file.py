"""Find and read a study file, and turn what is wrong with it into one message."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping, Set
from datetime import date, time
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from reportgen.errors import InputError, suggest
from reportgen.study.models import ModelKind
from reportgen.study.settings import Data, Study

MAX_STUDY_BYTES = 1_000_000
M = TypeVar("M", bound=BaseModel)
_EXAMPLES = {
    "data": '[data] with path = "table.csv"',
    "outcomes": '[[outcomes]] with column = "NAME"',
    "models": '[[models]] with kind = "lasso"',
    "regressions": '[[regressions]] with terms = ["treated", "age"]',
    "terms": 'terms = ["treated", "age"]',
    "impute": "impute = 20, the number of imputations, from 2 to 1000",
    "exposure": 'exposure = "treated", which names one column',
    "methods": '[methods] with skip = ["lime"]',
    "features": '[features.Age] with unit = "years"; or under [data], features = ["Age", "Sex"]',
    "keep": 'keep = [{ column = "Age", min = 18 }]',
    "range": "range = [0, 10]",
    "levels": 'levels = ["low", "high"], as the table spells them; or to name codes, labels = { 1 = "low" }',
    "labels": 'labels = { 1 = "Male", 2 = "Female" }',
    "derive": '[derive] with bmi = "weight / (height / 100) ** 2"',
    "separator": 'separator = ";", or "\\t" for tabs',
    "accent": 'accent = "#7a1f5c"',
}
_LISTS_OF_TABLES = ("outcomes", "models", "regressions", "cases", "keep")
# A key belongs to the heading above it, so it is easily put in the wrong table.
_HOMES = {
    **dict.fromkeys(("title", "summary", "narrative", "authors", "seed"), "at the top, above the first [heading]"),
    **dict.fromkeys(("exposure", "subgroups"), "at the top, above the first [heading]"),
    **dict.fromkeys(("terms", "splines", "impute"), "under [[regressions]]"),
    **dict.fromkeys(Data.model_fields, "under [data]"),
    **dict.fromkeys(
        ("per", "cutoffs", "reference", "type", "labels", "limits"), "under [features.NAME], with the column's name"
    ),
    **dict.fromkeys(("folds", "holdout", "bootstrap"), "under [validation]"),
    **dict.fromkeys(("run", "skip"), "under [methods]"),
    "event": "under [[outcomes]]",
    "adjust": "under [methods.odds_ratios]",
    "min_cell": "under [privacy]",
}


def study_path(given: str | Path) -> Path:
    path = Path(given)
    if path.is_dir():
        if (path / "manifest.json").is_file() and not (path / "study.toml").is_file():
            raise InputError(f"{path} is a release, which holds no data. Give its study file, or use: reportgen export")
        path /= "study.toml"
    if not path.is_file():
        raise InputError(f"{path}: no such study file. Give a .toml file, or a folder that holds study.toml.")
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} is not a .toml study file. For a table, run: reportgen init {path} --outcome COLUMN")
    return path


def load_study(given: str | Path) -> Study:
    """Read a `.toml` file, or a folder's `study.toml`."""
    path = study_path(given)
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(f"{path} is over the 1 MB limit for a study file. Move long prose into narrative files.")
    try:
        settings = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and a path needs / in place of \\."
        ) from None
    folder = path.resolve().parent
    name = folder.name if path.name.lower() == "study.toml" else path.stem
    study = validated(Study, settings, str(path)).located(name, folder, str(path))
    for model in study.models:
        if not model.source:
            raise InputError(
                f'{path}: model "{model.name}" needs a kind, such as "random_forest"; '
                "or a file, a score, a risk or a release."
            )
    return study


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its name and permissions.") from None


def validated(model: type[M], settings: Any, source: str, prefix: tuple[str, ...] = ()) -> M:
    """Validate a table of settings, which stands at `prefix` in the file `source`."""
    try:
        return model.model_validate(plain(settings))
    except ValidationError as error:
        # A misspelt key also makes the right key missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(model, first, prefix)}") from None


def plain(value: Any) -> Any:
    """Dates and paths as text, and numpy's and pandas's values as Python's own."""
    if isinstance(value, Mapping):
        return {plain(key): plain(inner) for key, inner in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | Set | range):
        return [plain(inner) for inner in (sorted(value, key=str) if isinstance(value, Set) else value)]
    return str(value) if isinstance(value, date | time | PurePath) else value


def _explain(model: type[BaseModel], problem: Mapping[str, Any], prefix: tuple[str, ...]) -> str:
    location, kind, given = problem["loc"], problem["type"], problem["input"]
    # Where several types would do, pydantic names the first.
    if location[-2:-1] in (("min",), ("max",)):
        location = location[:-1]
    if several := kind.endswith("_type") and location[-1:] in (("bool",), ("str",)):
        location = location[:-1]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in (*prefix, *location))[1:]
    name = next((part for part in reversed(location) if isinstance(part, str)), "")
    if kind == "extra_forbidden":
        return f'unknown key "{key}". {_right_key(model, location, given)}'
    if kind == "value_error":
        if isinstance(error := problem["ctx"]["error"], InputError):
            return str(error)
        message = problem["msg"].removeprefix("Value error, ")
        return f"{key}: {message}." if key else f"{message}."
    if kind == "missing" and name != "range":
        return f'"{key}" is missing. Add {_EXAMPLES.get(key, "it")}.'
    if kind == "too_short":
        return f"{key} is empty. List at least one" + ("." if key == "outcomes" else ", or remove the key.")
    if kind == "literal_error" and name == "kind":
        return f'{key} = "{given}" is not a model kind. {suggest(str(given), get_args(ModelKind))}'
    if kind == "list_type" and isinstance(given, dict) and name in _LISTS_OF_TABLES:
        return f"{key} is a list of tables. Write [[{key}]], with double brackets."
    if location[:1] == ("derive",) and len(location) == 2:
        fix = 'A formula is text in quotes, and so is a name with a dot, as in "a.b" = "a + b".'
    elif several:
        fix = "Give a number, text in quotes, or true or false."
    elif name in _EXAMPLES:
        key, fix = key.rpartition(name)[0] + name, f"Write, for example, {_EXAMPLES[name]}."
    elif location == () and prefix[:1] == ("methods",) and given is False:
        fix = f'To leave it out, write skip = ["{prefix[1]}"].'
    elif kind in ("model_type", "dict_type"):
        fix = f"It is a table: write [{key}], in single brackets, with its keys on the lines below."
    elif name in ("min", "max"):
        fix = 'Give a number, or a date such as "2020-01-31".'
    else:
        fix = problem["msg"].replace("Input", "It").replace("a valid string", "text in quotes").partition(", unable")[0]
        fix += "."
    return f"{key} cannot be {json.dumps(given, ensure_ascii=False, default=repr)[:80]}. {fix}"


def _right_key(model: type[BaseModel], location: tuple[str | int, ...], given: Any) -> str:
    name, section = str(location[-1]), _section_at(model, location[:-1])
    if location[:1] == ("features",) and isinstance(given, dict):
        return 'Quote a column name that has dots, as in [features."a.b"].'
    if name in _HOMES and not get_close_matches(name, section.model_fields, cutoff=0.85):
        return f"It belongs {_HOMES[name]}."
    if location[0] == "models" and not get_close_matches(name, section.model_fields):
        return f"A model's own parameters go in params, as in params = {{ {name} = ... }}."
    return suggest(name, section.model_fields) if section.model_fields else "This table takes no keys."


def _section_at(model: type[BaseModel], location: tuple[str | int, ...]) -> type[BaseModel]:
    keyed = False
    for part in location:
        if isinstance(part, int) or keyed:
            keyed = False
            continue
        annotation = model.model_fields[part].annotation
        keyed = str in get_args(annotation)  # dict[str, Section]: the next part is the user's name
        model = next(t for t in (*get_args(annotation), annotation) if isinstance(t, type) and issubclass(t, BaseModel))
    return model
