"""`reportgen init`: look at a table, and write a commented study file for it."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.spelling import feature_table, tidy, toml_value, typed_value
from reportgen.data.survey import Survey, survey
from reportgen.errors import InputError, locale_fix, quoted
from reportgen.study.settings import Value

_MOST_HINTS = 50


def write_starter(
    data: Path,
    outcome: list[str],
    factorial: bool,
    out: Path | None,
    event: list[str] | None = None,
    warn: Callable[[str], None] = lambda text: None,
) -> Path:
    """Write a study that builds unedited. Nothing is written if the table cannot be read or its event is unclear."""
    out = out or Path("study.toml")
    if out.is_dir():
        out /= "study.toml"
    if out.suffix.lower() != ".toml":
        raise InputError(f"{out}: a study file's name ends in .toml. Choose another with --out.")
    if fix := locale_fix(" ".join([_relative(data, out), *outcome, *(event or [])])):
        raise InputError(f"A name in this command cannot be written to a study file. {fix}")
    if out.exists():
        raise InputError(f"{out} already exists. Move it, or choose another name with --out.")
    if not outcome:
        raise InputError("Name the column to explain with --outcome COLUMN.")
    found = survey(data, list(dict.fromkeys(outcome)), factorial, event or [])
    sections = (
        _opening(data),
        _data(found, _relative(data, out), factorial),
        _outcomes(found),
        _features(found, factorial),
    )
    text = "\n".join(line for section in (*sections, _closing(found, factorial)) for line in section)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text + "\n")
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}. Choose another place with --out.") from None
    if found.unreadable:
        warn(f"Left out, since some values cannot be read: {quoted(found.unreadable)}. The study file gives the fix.")
    if found.leaks:
        warn(f"Likely leaks: {quoted(found.leaks)}. Exclude any that is known only after the outcome.")
    return out


def _relative(data: Path, out: Path) -> str:
    table = data.parent.resolve() / data.name
    try:
        return Path(os.path.relpath(table, out.resolve().parent)).as_posix()
    except ValueError:  # another drive
        return table.as_posix()


def _comment(text: str, indent: str = "") -> Iterator[str]:
    yield from textwrap.wrap(tidy(text), 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}#   ")


def _setting(key: str, value: Value | Sequence[Value], why: str, on: bool = False) -> str:
    return f"{'' if on else '# '}{key} = {toml_value(value)}".ljust(38) + f"  # {why}"


def _opening(data: Path) -> Iterator[str]:
    title = re.sub(r"[-_*?\s]+", " ", data.name.partition(".")[0]).strip()
    yield "# A reportgen study. Lines that start with # are switched off; remove the # to use one."
    yield "# `reportgen check` shows how the table is read, and `reportgen build` makes the report."
    yield ""
    yield f"title = {toml_value(title[:1].upper() + title[1:] or 'Study')}"
    yield _setting("summary", "What was asked, and of whom.", "Markdown, shown at the top of the overview")
    yield _setting("authors", ["Your group"], "shown under the title")


def _data(found: Survey, path: str, factorial: bool) -> Iterator[str]:
    yield "\n[data]"
    yield _setting("path", path, "relative to this file", on=True)
    if factorial:
        yield _setting("design", "factorial", "one row per run; the features are the factors", on=True)
    why = "likely id: never a feature, never published" if found.id else "the column that identifies a person or run"
    yield _setting("id", found.id or "COLUMN", why, on=bool(found.id))
    yield _setting("features", ["*"], "names or patterns; the default is every other column")
    yield _setting("missing", [-999], "beside empty, NA, N/A, NaN and NULL")
    yield '# keep = [{ column = "COLUMN", min = 18 }]  # use only some rows; also max and values'
    yield "exclude = [".ljust(38) + "  # names or patterns to leave out"
    for reason, names in groupby(found.excluded, found.excluded.__getitem__):
        yield from _comment(reason, "    ")
        yield from (f"    {toml_value(name)}," for name in names)
    for name, outcomes in found.leaks.items():
        yield from _comment(
            f"Likely leak: alone, it predicts {toml_value(outcomes[0])} almost perfectly. "
            "If it is known only after the outcome, or computed from it, remove the # below.",
            "    ",
        )
        yield f"    # {toml_value(name)},"
    yield "]"


def _outcomes(found: Survey) -> Iterator[str]:
    for spec, outcome in found.outcomes:
        yield "\n[[outcomes]]"
        yield f"column = {toml_value(spec.column)}"
        yield _setting("label", spec.column, "the name that readers see")
        if events := spec.event or ([typed_value(outcome.event)] if outcome and outcome.event else []):
            value = events[0] if len(events) == 1 else events
            yield _setting("event", value, "the value, or list of values, that counts as the event", bool(spec.event))
        else:
            yield _setting("unit", "UNIT", "read as a quantity; for yes or no, set event instead")


def _features(found: Survey, factorial: bool) -> Iterator[str]:
    features = [feature for feature in found.dataset.features if feature.name not in found.excluded]
    marked = [f for f in features if f.name in found.coded or f.name in found.sentinels][:_MOST_HINTS]
    example = next((f for f in features if f.numeric and f not in marked), None)
    category = min((f for f in features if f.levels), key=lambda f: f.kind == "binary", default=None)
    yield "\n# Any feature can have a table of options. Each table is optional."
    for feature in marked:
        yield f"\n{feature_table(feature.name)}"
        if feature.name in found.sentinels:
            yield _setting("missing", found.sentinels[feature.name], 'likely sentinel: does it mean "not known"?')
        if feature.name in found.coded:
            yield _setting("type", "category", "likely coded category: are these numbers codes?")
    if example:
        yield from _number_options(example.name, found.dataset, factorial)
    if category:
        yield f"\n{feature_table(category.name)}"
        yield _setting("reference", category.levels[category.reference], "the level that the others are compared with")
        if len(category.levels) <= 8:
            yield _setting("levels", category.levels, "their order")


def _number_options(name: str, dataset: Dataset, factorial: bool) -> Iterator[str]:
    yield f"\n{feature_table(name)}"
    yield _setting("label", name, "the name that readers see")
    yield _setting("unit", "UNIT", "shown on axes and in tables")
    yield _setting("note", "What it stands for.", "Markdown, shown on this feature's page")
    if factorial:
        yield _setting("scale", "log", "the scale of its axis")
    else:
        median = np.nanmedian(dataset.column(dataset.position[name]))
        yield _setting("per", 10, "give the odds ratio or slope per this many units")
        yield _setting("cutoffs", [float(f"{median:.2g}")], "compare those above this value with the rest")


def _closing(found: Survey, factorial: bool) -> Iterator[str]:
    default = "random_forest" if factorial else "gradient_boosting"
    yield "\n# [[models]]".ljust(39) + f"  # one table for each model; the default is {default}"
    yield _setting("kind", "lasso", "or random_forest, gradient_boosting, decision_tree, linear, knn...")
    yield "\n# [validation]"
    yield _setting("folds", 5, "or holdout = 0.25, or the column that marks the test rows")
    yield "\n# [methods]"
    yield _setting("skip", ["lime"], "or run = [...] to name the only ones to run")
    if not factorial:
        yield f"\n# [methods.{found.dataset.outcomes[0].kind.effects_table}]"
        yield _setting("adjust", [f.name for f in found.dataset.features[:2]], "also give estimates adjusted for these")
        yield "\n# [privacy]"
        yield _setting("min_cell", 5, "no published number rests on fewer people than this")
