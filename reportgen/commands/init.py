"""`reportgen init`: look at a table, write a study file for it, and say what was made of its columns."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from reportgen.commands.starter import starter_text
from reportgen.data.first_look import FirstLook, first_look
from reportgen.data.roles.people import id_notice
from reportgen.data.spelling import toml_value, typed_value
from reportgen.errors import InputError, locale_fix, printable, quoted
from reportgen.methods.subgroups import check_split

_READING_KEYS = ("encoding", "decimal", "header_row", "sheet", "columns", "day_first", "series")


def write_starter(
    data: Path,
    outcome: list[str],
    factorial: bool,
    out: Path | None,
    event: list[str] | None = None,
    say: Callable[[str], None] = lambda text: None,
    time: str | None = None,
    data_keys: Mapping[str, Any] | None = None,
    exposure: str | None = None,
    kind: str | None = None,
    levels: list[str] | None = None,
) -> Path:
    """Write a study that builds unedited. Nothing is written if the table cannot be read or its event is unclear.

    `data_keys` are those of [data] that the command line gave.
    """
    out = out or Path("study.toml")
    if out.is_dir():
        out /= "study.toml"
    if out.suffix.lower() != ".toml":
        raise InputError(f"{out}: a study file's name ends in .toml. Choose another with --out.")
    if fix := locale_fix(" ".join([_relative(data, out), *outcome, *(event or []), exposure or ""])):
        raise InputError(f"A name in this command cannot be written to a study file. {fix}")
    if out.exists():
        raise InputError(f"{out} already exists. Move it, or choose another name with --out.")
    if not outcome:
        raise InputError("Name the column to explain with --outcome COLUMN.")
    if exposure and factorial:
        raise InputError("A factorial design shows every factor's effect, so it has no exposure. Remove --exposure.")
    keys = {key: value for key, value in (data_keys or {}).items() if value is not None}
    keys |= {"design": "factorial"} if factorial else {}
    typed: dict[str, Any] = {"type": "ordinal", "levels": list(map(typed_value, levels))} if levels else {}
    typed |= {"type": kind} if kind else {}
    try:
        table = first_look(data, list(dict.fromkeys(outcome)), event or [], time, keys, typed)
    except InputError as error:
        # Rows with a bad time are left out in the study file, so there must first be one.
        later = f'column = "{time}"' in str(error)
        fix = f" To get that file, run init without --time, then add time = {toml_value(time or '')} to its outcome."
        raise InputError(_with_options(str(error)) + fix * later) from None
    if exposure:
        for each in table.dataset.outcomes:
            check_split(table.dataset.for_outcome(each), exposure, "--exposure")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8", newline="\n") as file:
            file.write(starter_text(table, lambda path: _relative(Path(path), out), exposure))
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Choose another place with --out.") from None
    say(printable(list(_account(table))))
    return out


def _relative(data: Path, out: Path) -> str:
    table = data.parent.resolve() / data.name
    try:
        return Path(os.path.relpath(table, out.resolve().parent)).as_posix()
    except ValueError:  # another drive
        return table.as_posix()


def _with_options(message: str) -> str:
    """A message that advises a key of the study file, which does not exist yet, also gives init's option."""
    keys = [key for key in _READING_KEYS if re.search(rf"data\.{key}\b|\b{key} = ", message)]
    keys += ["levels"] * ("list its levels" in message)
    options = " or ".join(f"--{key.replace('_', '-')}" for key in keys)
    options = options.replace("--day-first", "--day-first or --month-first")
    return f"{message} With init, give it as {options}." if keys else message


def _account(table: FirstLook) -> Iterator[str]:
    dataset = table.dataset
    rows, features = ("runs", "factors") if table.study.factorial else ("rows", "features")
    people = "" if dataset.person is None else f" of {dataset.people():,} people"
    yield f"Read {len(dataset):,} {rows}{people}. The {features}: {quoted(each.name for each in dataset.features)}."
    data = table.study.data
    if data.dictionary:
        yield f"Labels and levels come from {data.dictionary}."
    if table.study.collapses:
        formulas = "".join(f" {name} = {text}." for name, text in list(table.study.derive.items())[:5])
        by = f'"{data.id}"' if data.id else "file"
        yield f"The {dataset.reading.rows_read:,} rows of the data were combined into those, by {by}.{formulas}"
    if (visits := table.study.features.get(data.series or "")) and visits.levels:
        yield f"The visits are taken to come in this order: {quoted(visits.levels)}. If not, reorder their levels."
    if limited := [name for name, spec in table.study.features.items() if spec.limits]:
        yield f"In {quoted(limited)}, a result such as <5 is read as half its limit."
    by_reason = defaultdict(list)
    for column in dataset.reading.columns:
        if column.name == table.id or column.role == "id":
            by_reason["It is the id."].append(column.name)
        elif column.role == "cluster":
            by_reason["It groups the rows."].append(column.name)
        elif column.name in table.unreadable:
            by_reason["Some values cannot be read. The study file gives the fix."].append(column.name)
        elif column.reason:
            by_reason[column.reason].append(column.name)
    for reason, names in by_reason.items():
        yield f"Left out {quoted(names)}: {reason}"
    for notice in dataset.reading.notices:
        if notice.headline and not (table.id_is_sure and notice == id_notice(table.id or "")):
            yield f"Warning: {notice.in_full}"
    if table.leaks:
        yield f"Warning: Likely leaks: {quoted(table.leaks)}. Exclude any that is known only after the outcome."
