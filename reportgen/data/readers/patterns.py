"""Paths with {name} in them. Each matches like *, and what it matched becomes a column."""

from __future__ import annotations

import glob
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.data.dataset import Notice
from reportgen.data.readers.streams import open_bytes
from reportgen.data.spelling import feature_table, natural_key
from reportgen.errors import InputError, quoted
from reportgen.study.paths import NAME, wildcards
from reportgen.study.settings import Study

NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Matches:
    files: list[str]
    """Relative to the study's folder, unless the pattern is absolute."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """What each name matched in each file's path."""
    notices: tuple[Notice, ...] = ()


def match_pattern(study: Study) -> Matches:
    pattern = study.data.path
    names, fits = list(dict.fromkeys(NAME.findall(pattern))), _expression(pattern)
    near = [name.replace("\\", "/") for name in glob.glob(_widened(pattern), root_dir=study.folder, recursive=True)]  # noqa: PTH207
    matches = {name: fits.fullmatch(name) for name in near if not name.rpartition("/")[2].startswith("~$")}
    values = {name: match.groups() for name, match in matches.items() if match}
    if not values:
        beside = f'The nearest is "{min(near)}".' if near else "Paths are relative to the study file."
        raise InputError(f'data.path: no file in {study.folder} fits "{pattern}". {beside}')
    keys = {text: natural_key(text) for text in set().union(*values.values())}
    files = sorted(values, key=lambda name: ([keys[text] for text in values[name]], name))
    columns = {name: [values[file][j] for file in files] for j, name in enumerate(names)}
    for name, texts in columns.items():
        _check_alike(study, name, texts, files)
    return Matches(files, columns, _misfits(study, sorted(matches.keys() - values.keys()), files))


def _widened(pattern: str) -> str:
    """A glob for the pattern's files and their neighbours: any folder where one varies, any file of their type."""
    *folders, file = pattern.split("/")
    suffix = re.search(r"(?:\.[A-Za-z]\w*)*$", file)
    ending = suffix[0] if suffix else ""
    return "/".join([*("*" if NAME.search(part) else part for part in folders), f"*{ending}"])


def _expression(pattern: str) -> re.Pattern[str]:
    groups: dict[str, int] = {}
    parts = []
    for token in re.findall(rf"{NAME.pattern.replace('(', '(?:')}|\*\*/|\[!?[^\]/]+\]|.", re.sub("/+", "/", pattern)):
        if named := NAME.fullmatch(token):
            parts.append(f"(?P=n{groups[named[1]]})" if named[1] in groups else f"(?P<n{len(groups)}>[^/]+?)")
            groups.setdefault(named[1], len(groups))
        elif token.startswith("[") and len(token) > 1:
            parts.append(
                ("[^" if token[1] == "!" else "[") + re.escape(token[1:-1].lstrip("!")).replace("\\-", "-") + "]"
            )
        else:
            parts.append({"**/": "(?:[^/]+/)*", "*": "[^/]*", "?": "[^/]"}.get(token) or re.escape(token))
    try:
        return re.compile("".join(parts))
    except re.error:
        raise InputError(f'data.path: "{wildcards(pattern)}" has brackets that match nothing. Use * instead.') from None


def _check_alike(study: Study, name: str, texts: list[str], files: list[str]) -> None:
    """Among numbers, "3 (copy)" is a stray file, not a level."""
    words = {text for text in set(texts) if not NUMBER.fullmatch(text)}
    strays = [file for file, text in zip(files, texts, strict=True) if text in words]
    spec = study.feature(name)
    if not strays or spec.type == "category" or spec.levels or name == study.data.id:
        return
    if len(strays) * 10 <= len(files) or (len(strays) * 2 < len(files) and any(word[0].isdigit() for word in words)):
        raise InputError(
            f'data.path: "{strays[0]}" does not fit the pattern. Its {{{name}}} is "{texts[files.index(strays[0])]}", '
            f'where the other files have a number. Rename or move it; or set type = "category" under '
            f"{feature_table(name)}."
        )


def _misfits(study: Study, others: list[str], files: list[str]) -> tuple[Notice, ...]:
    """Files beside the pattern's that begin as they do. A few are a slip; many are another set, left out on purpose."""
    header = first_line(study.folder / files[0]) if others else None
    alike = [name for name in others if header and first_line(study.folder / name) == header]
    if not alike:
        return ()
    if len(alike) * 4 < len(files) or len(alike) == 1 < len(files):
        raise InputError(
            f"data.path: {quoted(alike, 3)} {'has' if len(alike) == 1 else 'have'} the columns of the other files, but "
            f'the path does not fit "{study.data.path}". Rename such files to fit, or move them out of that folder.'
        )
    text = f"Files with the same columns, such as {quoted(alike[:1])}, do not fit data.path, and are not read."
    return (Notice(text, people=1),)  # a file may be named after a person


def first_line(path: Path) -> bytes | None:
    with suppress(OSError, EOFError, InputError), open_bytes(path) as stream:
        return next(iter(stream.read(4096).splitlines()), None)
    return None
