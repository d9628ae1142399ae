"""For `init`: the keys and formulas that a table seems to need."""

from __future__ import annotations

import keyword
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np

from reportgen.data.columns import suspects
from reportgen.data.columns.column import BeyondLimitError, read_column
from reportgen.data.derive.collapse import one_cell_each
from reportgen.data.derive.dates import read_dates
from reportgen.data.derive.dictionary import read_dictionary
from reportgen.data.derive.inputs import Inputs
from reportgen.data.derive.redcap import EVENT, INSTANCE
from reportgen.data.derive.remarks import Remarks
from reportgen.data.derive.runs import grouped
from reportgen.data.derive.summaries import RowsById
from reportgen.data.derive.values import Values
from reportgen.data.readers.table import RawTable, as_floats, blank, encoded, is_number, is_text
from reportgen.data.roles.people import find_grouping
from reportgen.data.roles.steps import is_clock_name, step_column
from reportgen.errors import InputError
from reportgen.study.paths import NAME
from reportgen.study.settings import FeatureSpec, Study

_MOST_SUMMARIES = 100
_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365.25}
_OPENING_VISITS = {"screening": -3, "enrolment": -2, "enrollment": -2, "baseline": -1}


def dictionary_beside(study: Study, table: RawTable) -> str | None:
    """The file in the table's folder that is named as a dictionary, and describes most of its columns."""
    folder, fields = Path(study.data.path).parent, {name.partition("___")[0] for name in table.columns}
    shares = {}
    for path in sorted(folder.glob("*")):
        if re.search(r"(?i)dict|codebook|metadata", path.name) and path.name != Path(study.data.path).name:
            with suppress(InputError):
                entries = read_dictionary(study.with_data(dictionary=os.fspath(path))).entries
                shares[path.as_posix()] = len(fields & entries.keys()) / len(fields)
    return max((path for path, share in shares.items() if share > 0.4), key=shares.__getitem__, default=None)


def beyond_limits(study: Study, table: RawTable) -> Iterator[str]:
    """The columns that hold results such as <5."""
    for name in (name for name, cells in table.columns.items() if is_text(cells.values) and not cells.left_out):
        try:
            read_column(study, table, name)
        except BeyondLimitError:
            yield name
        except InputError:
            continue


def with_one_row_each(study: Study, table: RawTable) -> Study:
    """Collapse visits and steps, with a summary for each column that needs one."""
    study = _with_steps(study, table) if study.factorial else _with_visits(study, table)
    if not study.collapses:
        return study
    inputs = Inputs(study, table, None, Remarks())
    groups = grouped(inputs)
    assert groups is not None
    outcomes = [name for spec in study.outcomes for name in spec.columns]
    features = [name for name, cells in table.columns.items() if not (cells.left_out or name.startswith("redcap_"))]
    features = [name for name in features if name not in (*outcomes, study.data.series, study.data.id)]
    features = [name for name in features if not _of_repeating_form(study, table, name)]
    wanted = outcomes if study.factorial else [*features, *outcomes]
    varying = [name for name in wanted if not one_cell_each(study, table, name, groups)]
    derive = {}
    for name in varying[-_MOST_SUMMARIES:]:
        with suppress(InputError):
            summary = _summary(inputs[name], name in outcomes, study)
            new = name if name in outcomes else f"{_plain(name)}_{summary}"
            if summary and (new == name or new not in table.columns):
                derive[new] = f"{summary}({_named(name)})"
    return study.model_copy(update={"derive": derive})


def _of_repeating_form(study: Study, table: RawTable, name: str) -> bool:
    """Such as adverse events. They have no order within an event, so none is the first, and most people have none."""
    if study.data.series != EVENT or INSTANCE not in table.columns:
        return False
    filled = ~blank(table.columns[name].values)
    return not blank(table.columns[INSTANCE].values)[filled].any()


def example_formulas(study: Study, table: RawTable) -> Iterator[tuple[str, str, str]]:
    """Formulas that the author may want: each a name, its text, and what it gives."""
    if study.factorial and study.data.series:
        for name in [spec.column for spec in study.outcomes if spec.column in study.derive][:3]:
            new, x = _plain(name), _named(name)
            yield f"{new}_peak", f"max({x})", "its highest value in each run"
            yield f"{new}_mean", f"mean({x})", "its mean over the run"
            yield f"{new}_low_for", f"duration({x} < first({x}) / 2)", "how long it stays below half its first value"
            yield f"{new}_low_from", f"first_time({x} < first({x}) / 2)", "when it first falls that low"
            yield f"{new}_ends_at_0", f"last({x}) == 0", "yes or no"
        return
    dates = [
        name for name, cells in table.columns.items() if not is_number(cells.values) and _is_date(study, table, name)
    ]
    births = [name for name in dates if re.search(r"\b(?:dob|birth|born|birthdate)\b", suspects.words(name))]
    others = [_named(name) for name in dates if name not in births and name != study.data.series]
    if births and "age" not in table.columns:
        then = others[0] if others else "date('2020-01-01')"
        yield "age", f"years({_named(births[0])}, {then})", "the age on that date"
    if len(others) > 1:
        yield "interval", f"days({others[0]}, {others[1]})", "the days between two dates"


def has_unclear_dates(study: Study, table: RawTable) -> bool:
    texts = (name for name, cells in table.columns.items() if is_text(cells.values))
    for name in (name for name in texts if _is_date(study, table, name)):
        try:
            read_dates(study, table, name)
        except InputError as error:
            if "day_first" in str(error):
                return True
    return False


def _is_date(study: Study, table: RawTable, name: str) -> bool:
    with suppress(InputError):
        return read_column(study, table, name).kind == "date"
    return False


def _summary(values: Values, is_outcome: bool, study: Study) -> str | None:
    """A feature's first value cannot know the outcome. An event counts if it ever happens."""
    yes_or_no = values.kind != "text" and np.isin(values.data[~np.isnan(values.data)], (0, 1)).all()
    if is_outcome and yes_or_no and not study.factorial:
        return "max"
    if values.kind == "date":
        return None
    if study.data.series:
        return "last" if is_outcome else "first"
    return "max" if yes_or_no else "mean" if values.kind == "number" else None


def _with_visits(study: Study, table: RawTable) -> Study:
    if not (id := study.data.id or find_grouping(study, table).id):
        return study
    codes = np.unique(encoded(table.columns[id].values)[0], return_inverse=True)[1]
    groups = RowsById(codes, int(codes.max()) + 1)
    if study.data.series:
        return _with_order(study.with_data(id=id), table, study.data.series, groups)
    with_outcome = ~blank(table.columns[study.outcomes[0].column].values)
    filled = (~blank(cells.values) for cells in table.columns.values() if not cells.left_out)
    elsewhere = any(rows.any() and (rows & with_outcome).sum() * 10 < rows.sum() for rows in filled)
    once = np.bincount(codes, with_outcome).max() == 1 and table.rows > 1.5 * groups.size
    if groups.size == table.rows:
        return study
    if not (elsewhere or once):
        time = _time_of_visits(study, table, groups) if table.rows > 1.5 * groups.size else None
        return study.with_data(id=id, series=time) if time else study
    clocks = [name for name in (EVENT, INSTANCE) if name in table.columns]
    time = next((name for name in clocks if not blank(table.columns[name].values).all()), None)
    if not time:
        return study.with_data(id=id, collapse=True)
    return _with_order(study.with_data(id=id, series=time), table, time, groups)


def _time_of_visits(study: Study, table: RawTable, groups: RowsById) -> str | None:
    """The one column that times each person's visits, if the outcome is the person's and not the visit's."""
    if not all(one_cell_each(study, table, name, groups) for spec in study.outcomes for name in spec.columns):
        return None
    inputs, times = Inputs(study, table, None, Remarks()), []
    for name, cells in table.columns.items():
        if is_clock_name(name) if is_number(cells.values) else _is_date(study, table, name):
            with suppress(InputError):
                when = inputs[name].data
                visits = len(np.unique(groups.codes + 1j * when))
                times += [name] if not np.isnan(when).any() and visits > 0.9 * table.rows else []
    return times[0] if len(times) == 1 else None


def _with_order(study: Study, table: RawTable, name: str, groups: RowsById) -> Study:
    """Visits that have names are listed by the times in those names, or else as each person's rows first have them."""
    if name not in table.columns or (values := Inputs(study, table, None, Remarks())[name]).kind != "text":
        return study
    named = [values.levels[key].text for key in np.unique(values.data[~np.isnan(values.data)]).tolist()]
    days = {text: day for text in named if (day := _day_of(text)) is not None}
    if len(set(days.values())) == len(named):
        return with_feature(study, name, FeatureSpec(levels=[*sorted(days, key=days.__getitem__)]))
    # A repeating form comes back to a visit after the later ones.
    rows = np.sort(np.unique(groups.codes + 1j * np.nan_to_num(values.data, nan=-1), return_index=True)[1])
    rows = rows[np.argsort(groups.codes[rows], kind="stable")]
    rows = rows[~np.isnan(values.data[rows])]
    pairs = np.stack([values.data[rows[:-1]], values.data[rows[1:]]], axis=1)[np.diff(groups.codes[rows]) == 0]
    sorter = TopologicalSorter(dict.fromkeys(values.data[rows].tolist(), ()))
    for before, after in np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0).tolist():
        sorter.add(after, before)
    try:
        order = list(sorter.static_order())
    except CycleError:  # the rows have been sorted some other way
        order = list(values.levels)
    return with_feature(study, name, FeatureSpec(levels=[values.levels[key].text for key in order]))


def _day_of(visit: str) -> float | None:
    """Roughly when a visit is, from a name such as "screening", "week_2_arm_1" or "6 months"."""
    words = re.sub(r"[\W_]+arm[\W_]*\d+.*|[\s_]+", " ", visit.lower()).strip()
    if words in _OPENING_VISITS:
        return _OPENING_VISITS[words]
    match = re.fullmatch(r"([a-z]+) ?(\d+)|(\d+) ?([a-z]+?)s?", words)
    unit = match and (match[1] or match[4])
    return _DAYS[unit] * int(match[2] or match[3]) if match and unit in _DAYS else None


def _with_steps(study: Study, table: RawTable) -> Study:
    series = study.data.series or _clock_of_files(study, table) or step_column(study, table)
    if not series:
        return study
    study = study.with_data(series=series)
    counters = [name for name in table.columns if suspects.is_run_counter(name) or suspects.is_id_name(name)]
    counters = [name for name in counters if name != series and name not in NAME.findall(study.data.path)]
    for id in [None, *counters] if table.file is not None else [*counters, None]:
        with suppress(InputError):
            grouped(Inputs(chosen := study.with_data(id=id) if id else study, table, None, Remarks()))
            return chosen
    if series not in table.columns or not is_number(table.columns[series].values):
        return study
    # No column numbers the runs by itself. Each run begins where the time goes back.
    starts = np.diff(as_floats(table.columns[series].values), prepend=np.inf) <= 0
    runs = RowsById(starts.cumsum() - 1, int(starts.sum()))
    settings = [name for name in table.columns if name not in counters and one_cell_each(study, table, name, runs)]
    settings = [name for name in settings if name not in study.reserved_columns and not suspects.is_run_counter(name)]
    study = study.with_data(id=counters[0]) if counters else study
    return study.with_data(features=settings) if settings else study


def _clock_of_files(study: Study, table: RawTable) -> str | None:
    """The column that is named as a time, and rises through each file."""
    if table.file is None or table.rows < 3 * len(np.unique(table.file)):
        return None
    within = np.diff(table.file) == 0
    numbers = {name: cells.values for name, cells in table.columns.items() if is_number(cells.values)}
    clocks = [name for name in numbers if is_clock_name(name) and name not in study.reserved_columns]
    return next((name for name in clocks if (np.diff(as_floats(numbers[name]))[within] > 0).all()), None)


def with_feature(study: Study, name: str, spec: FeatureSpec) -> Study:
    return study.model_copy(update={"features": study.features | {name: spec}})


def _named(name: str) -> str:
    """As a formula names it."""
    plain = name.isidentifier() and not keyword.iskeyword(name) and name not in ("true", "false")
    return name if plain else f"col({name!r})"


def _plain(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")
