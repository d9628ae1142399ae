"""The commented study file that `reportgen init` writes."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.data.first_look import FirstLook
from reportgen.data.spelling import feature_table, tidy, toml_key, toml_value, typed_value
from reportgen.results.times import unit_of_time
from reportgen.study.section import Value

_MOST_HINTS = 50
_WRITTEN_APART = {"path", "dictionary", "design", "id", "features", "exclude"}
_MEANINGS = {
    "collapse": "one row for each id, from all of its rows",
    "series": "the time of each row; [derive] summarises each person or run",
    "limits": 'reads <5 as 2.5 and >100 as 100; or "limit"',
    "levels": "the visits, in order of time",
}


def starter_text(look: FirstLook, relative: Callable[[str], str], exposure: str | None = None) -> str:
    """`relative` gives the path that leads from the study file to another."""
    data = _data(look, relative)
    sections = (
        _opening(look.study.data.path),
        _question(look, exposure),
        data,
        _derive(look),
        _outcomes(look),
        _features(look, exposure),
        _regression(look, exposure),
        _closing(look),
    )
    return "".join(f"{line}\n" for section in sections for line in section)


def _comment(text: str, indent: str = "") -> Iterator[str]:
    yield from textwrap.wrap(tidy(text), 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}#   ")


def _setting(key: str, value: Value | Sequence[Value], why: str, on: bool = False) -> str:
    return f"{'' if on else '# '}{key} = {toml_value(value)}".ljust(38) + f"  # {why}"


def _opening(path: str) -> Iterator[str]:
    named = PurePosixPath(path.partition("{")[0] + "x").parent.name if "{" in path else PurePosixPath(path).name
    title = re.sub(r"[-_*?\s]+", " ", named.partition(".")[0]).strip()
    yield "# A reportgen study. Lines that start with # are switched off; remove the # to use one."
    yield "# `reportgen check` shows how the table is read, and `reportgen build` makes the report."
    yield ""
    yield f"title = {toml_value(title[:1].upper() + title[1:] or 'Study')}"
    yield _setting("summary", "What was asked, and of whom.", "Markdown, shown at the top of the overview")
    yield _setting("authors", ["Your group"], "shown under the title")


def _question(look: FirstLook, exposure: str | None) -> Iterator[str]:
    if look.study.factorial:
        return
    yield _setting("exposure", exposure or "COLUMN", "the feature that the study asks about", on=bool(exposure))
    if exposure and (others := _others(look, exposure)):
        yield _setting("subgroups", others[:1], "also give its effect within these")


def _regression(look: FirstLook, exposure: str | None) -> Iterator[str]:
    """What to adjust for is the author's choice, so it is only shown how."""
    if exposure:
        terms = [exposure, *_others(look, exposure)[:3]]
        yield "\n# [[regressions]]".ljust(39) + "  # until there is one, the answer is crude"
        yield _setting("terms", terms, "the exposure, and what to adjust for: choose these yourself")
        yield _setting("impute", 20, "impute missing terms, beside the complete rows")


def _others(look: FirstLook, exposure: str) -> list[str]:
    features = [f for f in look.dataset.features if f.name != exposure and f.name not in look.leaks]
    return [f.name for f in features if len(f.levels) <= 5]


def _data(look: FirstLook, relative: Callable[[str], str]) -> Iterator[str]:
    data = look.study.data
    yield "\n[data]"
    yield _setting(
        "path", relative(data.path), "relative to this file" + "; each {name} is a column" * ("{" in data.path), True
    )
    if data.dictionary:
        yield _setting("dictionary", relative(data.dictionary), "labels, units and levels", on=True)
    if look.study.factorial:
        yield _setting("design", "factorial", "runs of a simulation; the features are the factors", on=True)
    for key, value in data.model_dump(exclude_unset=True, exclude=_WRITTEN_APART).items():
        yield _setting(key, value, _MEANINGS[key], on=True) if key in _MEANINGS else f"{key} = {toml_value(value)}"
    if look.unclear_dates:
        yield _setting("day_first", True, "some dates could be read two ways: is 01/02 the 1st of February?")
    why = "likely id: never a feature, never published" if look.id else "the column that identifies a person or run"
    yield _setting("id", look.id or "COLUMN", why, on=look.id_is_sure)
    yield _setting(
        "features", data.features, "names or patterns; the default is every other column", data.features != ["*"]
    )
    yield _setting("missing", [-999], "beside empty, NA, N/A, NaN and NULL")
    yield '# keep = [{ column = "COLUMN", min = 18 }]  # use only some rows; also max and values'
    yield "exclude = [".ljust(38) + "  # names or patterns to leave out"
    for name, fault in look.unreadable.items():
        yield from _comment(f"Left out until it can be read; then remove it from this list. {fault}", "    ")
        yield f"    {toml_value(name)},"
    for name, outcomes in look.leaks.items():
        yield from _comment(
            f"Likely leak: alone, it predicts {toml_value(outcomes[0])} almost perfectly. "
            "If it is known only after the outcome, or computed from it, remove the # below.",
            "    ",
        )
        yield f"    # {toml_value(name)},"
    yield "]"


def _derive(look: FirstLook) -> Iterator[str]:
    """The examples come first, since a summary may take the name of the column that they use."""
    formulas = look.study.derive
    yield "\n[derive]".ljust(39) + '  # new columns, such as bmi = "weight / (height / 100) ** 2"'
    for name, text, meaning in look.examples:
        yield _setting(toml_key(name), text, meaning)
    for name, text in formulas.items():
        yield _setting(toml_key(name), text, "or first, last, min, max, mean, sum, count", on=True)


def _outcomes(look: FirstLook) -> Iterator[str]:
    for spec, outcome in look.outcomes:
        yield "\n[[outcomes]]"
        yield f"column = {toml_value(spec.column)}"
        yield _setting("label", spec.column, "the name that readers see")
        if spec.type:
            yield _setting("type", spec.type, "the kind of outcome", True)
            if spec.levels:
                yield _setting("levels", spec.levels, "lowest first", True)
        elif events := spec.event or ([typed_value(outcome.event)] if outcome and outcome.event else []):
            value = events[0] if len(events) == 1 else events
            yield _setting("event", value, "the value, or list of values, that counts as the event", bool(spec.event))
        else:
            yield _setting("unit", "UNIT", "read as a quantity; for yes or no, set event instead")
            yield _setting("type", "count", 'or "ordinal" for an ordered scale, or "classes"')
        if time := spec.time or look.follow_up.get(spec.column):
            why = "the length of follow-up" + ": study the time to the event" * (not spec.type)
            yield _setting("time", time, why, bool(spec.time))
        if spec.censored:
            yield _setting("censored", spec.censored, "check: follow-up ended with no event", True)
        if spec.competing:
            yield _setting("competing", spec.competing, "check: other events, which rule this one out", True)
        if spec.time:
            yield _setting("unit", f"{unit_of_time(spec.time) or 'day'}s", "the unit of that time")
        if outcome and outcome.horizon:
            yield _setting("horizon", outcome.horizon, "risks are given at this time")


def _features(look: FirstLook, exposure: str | None) -> Iterator[str]:
    features = look.dataset.features
    marked = [f for f in features if f.name in look.coded or f.name in look.sentinels][:_MOST_HINTS]
    settled = look.study.features
    marked = [f for f in marked if f.name not in settled]
    example = next((f for f in features if f.numeric and f not in marked and f.name not in settled), None)
    category = min(
        (f for f in features if f.levels and f.name not in settled and f not in marked),
        key=lambda f: (f.name != exposure, f.kind == "binary"),
        default=None,
    )
    yield "\n# Any feature can have a table of options. Each table is optional."
    for name, spec in settled.items():
        yield f"\n{feature_table(name)}"
        yield from (
            _setting(key, value, _MEANINGS[key], True) for key, value in spec.model_dump(exclude_unset=True).items()
        )
    for feature in marked:
        yield f"\n{feature_table(feature.name)}"
        if feature.name in look.sentinels:
            yield _setting("missing", look.sentinels[feature.name], 'likely sentinel: does it mean "not known"?')
        if feature.name in look.coded:
            yield _setting("type", "category", "likely coded category: are these numbers codes?")
            yield _labels(["1", "2"])
    if example:
        yield from _number_options(example.name, look.dataset, look.study.factorial)
    if category:
        yield f"\n{feature_table(category.name)}"
        yield _setting("reference", category.levels[category.reference], "the level that the others are compared with")
        if all(level.isdecimal() for level in category.levels):
            yield _labels(category.levels[:8])
        elif len(category.levels) <= 8:
            yield _setting("levels", category.levels, "their order")


def _labels(codes: Sequence[str]) -> str:
    pairs = ", ".join(f'{toml_key(code)} = "LABEL {code}"' for code in codes)
    return f"# labels = {{ {pairs} }}".ljust(38) + "  # what each code stands for"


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


def _closing(look: FirstLook) -> Iterator[str]:
    factorial = look.study.factorial
    default = "random_forest" if factorial else "auto"
    yield "\n# [[models]]".ljust(39) + f"  # one table for each model; the default is {default}"
    yield _setting("kind", "lasso", "or random_forest, gradient_boosting, decision_tree, linear, knn...")
    yield "\n# [validation]"
    yield _setting("folds", 5, "or holdout = 0.25, or the column that marks the test rows")
    yield "\n# [methods]"
    yield _setting("skip", ["lime"], "or run = [...] to name the only ones to run")
    if not factorial:
        yield f"\n# [methods.{look.dataset.outcomes[0].kind.effects_table}]"
        yield _setting("adjust", [f.name for f in look.dataset.features[:2]], "also give estimates adjusted for these")
        yield "\n# [privacy]"
        yield _setting("min_cell", 5, "no published number rests on fewer people than this")
