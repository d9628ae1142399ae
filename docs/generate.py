"""Rewrites the manual's reference tables from the code: `python docs/generate.py`.

A line such as `<!-- keys data.long -->` or `<!-- tables MODELS -->` in a page is followed by the table that it names.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from reportgen.methods import REGISTRY, STATED, method
from reportgen.results import tables
from reportgen.study.section import Section
from reportgen.study.settings import Study

PAGES = [Path(__file__).with_name(name) for name in ("study-file.md", "tables.md")]
GENERATED = re.compile(r"^<!-- (keys|options|tables) ?(\S*) -->\n(?:\n(?:\|.*\n)+)?", re.MULTILINE)


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])


def as_code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def nested(annotation: Any) -> Iterator[Any]:
    yield annotation
    for part in get_args(annotation):
        yield from nested(part)


def section_in(field: FieldInfo) -> type[Section]:
    return next(part for part in nested(field.annotation) if isinstance(part, type) and issubclass(part, Section))


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, "", [], {}) else f"`{json.dumps(field.default)}`"


def meaning_of(field: FieldInfo) -> str:
    """The docstring, and the words to choose from unless it names them all."""
    text = " ".join((field.description or "").split())
    literals = (part for part in nested(field.annotation) if get_origin(part) is Literal)
    choices = [json.dumps(word) for literal in literals for word in get_args(literal) if isinstance(word, str)]
    if not all(choice in text for choice in choices):
        text += f" Choices: {as_code(choices)}."
    return re.sub(r"(?<!`)([<>]\d+)", r"`\1`", text)


def keys(path: str) -> str:
    section: type[Section] = Study
    for name in path.split(".") if path else []:
        section = section_in(section.model_fields[name])
    # A field with no docstring is a section, which has a table of its own.
    fields = {name: field for name, field in section.model_fields.items() if field.description}
    rows = ([f"`{name}`", default_of(field), meaning_of(field)] for name, field in fields.items())
    return markdown(["key", "default", "meaning"], rows)


def options(_: str) -> str:
    """Methods that share an option share its row."""
    methods_with: dict[tuple[str, ...], list[str]] = {}
    for name in REGISTRY:
        for key, field in method(name).options.model_fields.items() if name not in STATED else []:
            methods_with.setdefault((f"`{key}`", default_of(field), meaning_of(field)), []).append(name)
    rows = ([as_code(names), *option] for option, names in methods_with.items())
    return markdown(["method", "key", "default", "meaning"], rows)


def columns(group: str) -> str:
    rows = []
    for name, schema in getattr(tables, group).items():
        named = [key for key in schema.names("key") if key not in ("status", "note")]
        named += [f"{schema.numbered}_1, ..."] if schema.numbered else []
        parts = (named, schema.names("statistic"), schema.names("count"))
        rows.append([f"`{name}`", schema.row, *map(as_code, parts)])
    return markdown(["table", "a row is", "keys", "statistics", "counts"], rows)


def regenerated(page: Path) -> str:
    def filled(marker: re.Match[str]) -> str:
        table = {"keys": keys, "options": options, "tables": columns}[marker[1]](marker[2])
        return f"{marker[0].splitlines()[0]}\n\n{table}"

    return GENERATED.sub(filled, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(regenerated(each), encoding="utf-8")
