"""Find and read a study file, and turn what is wrong with it into one message."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from reportgen.errors import InputError, suggest
from reportgen.study import ModelKind, Study

MAX_STUDY_BYTES = 1_000_000
M = TypeVar("M", bound=BaseModel)


def study_path(given: str | Path) -> Path:
    path = Path(given)
    if path.is_dir():
        path /= "study.toml"
    if not path.is_file():
        raise InputError(f"{path}: no such study file. Give a .toml file, or a folder that holds study.toml.")
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path} is not a .toml study file. Write one with: reportgen init {path} --outcome COLUMN")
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
        if not (model.kind or model.file):
            raise InputError(f'{path}: model "{model.name}" needs a kind, such as "random_forest", or a file.')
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
        return model.model_validate(settings)
    except ValidationError as error:
        # A misspelt key also makes the right key missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(model, first, prefix)}") from None


def _explain(model: type[BaseModel], problem: Mapping[str, Any], prefix: tuple[str, ...]) -> str:
    location = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in (*prefix, *location))[1:]
    kind, given = problem["type"], problem["input"]
    if kind == "extra_forbidden":
        known = _section_at(model, location[:-1]).model_fields
        fix = suggest(str(location[-1]), known) if known else "This table takes no keys."
        if location[:1] == ("features",) and isinstance(given, dict):
            fix = 'Quote a column name that has dots, as in [features."a.b"].'
        return f'unknown key "{key}". {fix}'
    if kind == "missing":
        example = {"data": '[data] with path = "table.csv"', "outcomes": '[[outcomes]] with column = "NAME"'}
        return f'"{key}" is missing. Add {example.get(key, "it")}.'
    if kind == "literal_error" and location[-1] == "kind":
        return f'{key} = "{given}" is not a model kind. {suggest(str(given), get_args(ModelKind))}'
    if kind == "list_type" and isinstance(given, dict):
        return f"{key} is a list of tables. Write [[{key}]], with double brackets."
    message = problem["msg"].removeprefix("Value error, ")
    if kind == "value_error":
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} cannot be {given!r}. {message.replace('Input', 'It')}."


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
