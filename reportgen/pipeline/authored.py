"""What the author wrote, as it may be published: settings without folders, Markdown, and images."""

from __future__ import annotations

import base64
import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from reportgen.data.dataset import Dataset
from reportgen.errors import InputError, quoted
from reportgen.study.file import read_text
from reportgen.study.formulas.language import COMPARISONS
from reportgen.study.formulas.parsing import parse
from reportgen.study.prose import image_file, to_html
from reportgen.study.settings import Study

IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp", ".svg": "svg+xml"}
MAX_FILE_BYTES = 10_000_000
PATH_KEYS = [("data", "path"), ("data", "long", "path"), ("data", "long", "names"), ("site", "logo")]
PATH_KEYS += [("data", "dictionary"), ("site", "templates"), ("site", "pages"), ("narrative",)]


def published_study(study: Study, data: Dataset) -> dict[str, Any]:
    given = study.model_dump(exclude_unset=True, exclude_none=True)
    settings = json.loads(json.dumps(given, default=str), parse_constant=str)  # JSON has no nan or inf, so as text
    models = [(model, key) for model in settings.get("models", []) for key in ("file", "release")]
    for table, key in [*((_table_at(settings, path[:-1]), path[-1]) for path in PATH_KEYS), *models]:
        if key in table:
            table[key] = _name(table[key]) if isinstance(table[key], str) else list(map(_name, table[key]))
    # A filter on a column that names people, declared as the id or not, would list them.
    private = {column.name for column in data.reading.columns if column.read_as == "id"}
    if keep := [rule for rule in settings["data"].pop("keep", []) if rule["column"] not in private]:
        settings["data"]["keep"] = keep
    for name, text in settings.get("derive", {}).items():
        settings["derive"][name] = _without_ids(text, private)
    return settings


def _without_ids(text: str, private: set[str]) -> str:
    """A formula that picks people by their ids would list them."""
    comparisons = (node for node in parse(text).walk() if node.op in COMPARISONS)
    picking = [node for node in comparisons if any(arg.op == "column" and arg.value in private for arg in node.args)]
    ids = {arg.span for node in picking for arg in node.args if arg.op in ("number", "text")}
    for start, end in sorted(ids, reverse=True):
        text = f'{text[:start]}"withheld"{text[end:]}'
    return text


def _table_at(settings: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    return _table_at(settings.get(path[0], {}), path[1:]) if path else settings


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # splits at both kinds of slash


def authored_files(study: Study) -> dict[str, bytes]:
    """Narrative and pages as `narrative/1.md` and `pages/1.md`, with the images that any Markdown shows."""
    files: dict[str, bytes] = {}

    def gather_images(document: str, text: str, folder: Path) -> None:
        def keep(address: str) -> None:
            if not re.match(r"[a-z][a-z0-9+.-]+:|//", address, re.IGNORECASE):
                files[image_file(document, address)] = _data_uri(_own_file(study, folder, unquote(address)))

        if "![" in text:
            to_html(text, keep)

    for kind, names in (("narrative", study.narrative), ("pages", study.site.pages)):
        for i, name in enumerate(names, 1):
            path = _own_file(study, study.folder, name)
            if path.suffix.lower() not in (".md", ".markdown", ".txt"):
                raise InputError(f'{study.source}: "{name}" is not a Markdown file. Give a file that ends in .md.')
            # Comments are the author's notes to self.
            text = re.sub(r"<!--.*?-->", "", read_text(path), flags=re.DOTALL)
            files[f"{kind}/{i}.md"] = text.encode()
            gather_images(f"{kind}/{i}.md", text, path.parent)
    for inline in filter(None, (study.summary, *(spec.note for spec in study.features.values()))):
        gather_images("study", inline, study.folder)
    if study.site.logo:
        files["images/logo.txt"] = _data_uri(_own_file(study, study.folder, study.site.logo))
    return files


def own_templates(study: Study) -> Path | None:
    if study.site.templates is None:
        return None
    folder = (study.folder / study.site.templates).resolve()
    if not (folder.is_dir() and folder.is_relative_to(study.folder.resolve())):
        raise InputError(f'{study.source}: site.templates must name a folder beside the study, not "{folder.name}".')
    return folder


def _own_file(study: Study, folder: Path, name: str) -> Path:
    path = (folder / name).resolve()
    if not path.is_relative_to(study.folder.resolve()):
        raise InputError(f'{study.source}: "{name}" is outside the study\'s folder. Copy it there.')
    if not path.is_file():
        raise InputError(f'{study.source}: there is no file "{name}". Paths are relative to the file that names them.')
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f'{study.source}: "{name}" is over the 10 MB limit for text and images. Make it smaller.')
    return path


def _data_uri(path: Path) -> bytes:
    if path.suffix.lower() not in IMAGE_TYPES:
        raise InputError(f'"{path.name}" is not an image that a report can show. Use one of {quoted(IMAGE_TYPES)}.')
    return f"data:image/{IMAGE_TYPES[path.suffix.lower()]};base64,".encode() + base64.b64encode(path.read_bytes())
