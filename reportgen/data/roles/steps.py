"""A sweep that was saved at every step. Its rows are not runs."""

from __future__ import annotations

import re

import numpy as np

from reportgen.data.columns import suspects
from reportgen.data.readers.table import RawTable
from reportgen.data.roles.glimpse import Seen, glimpse
from reportgen.data.roles.repeats import RowPairs
from reportgen.data.spelling import toml_value
from reportgen.errors import InputError
from reportgen.study.settings import Study

_CLOCK = re.compile(r"(?:time ?)?steps?|ticks?|t|time|day|week|month|year|generation|gen|epoch|period|cycle|date")
_MOST_COLUMNS = 80


def step_column(study: Study, table: RawTable) -> str | None:
    """The column that counts the steps of each run, if runs have several rows."""
    seen = glimpse(table, list(table.columns)[:_MOST_COLUMNS])
    settled = {spec.column for spec in study.outcomes} | study.stated_features
    runs = [column for name, column in seen.items() if name == study.data.id or _counts_runs(name)]
    clocks = [column for name, column in seen.items() if name not in settled and _ticks(column, runs)]
    if not clocks:
        return None
    comparison = RowPairs(list(seen.values()))
    for run in runs:
        # A run's number fixes its factors. A replicate's does not, and any factor may vary fastest within it.
        signs = comparison.signs(run) if len(run.distinct) < run.counts.sum() else None
        if signs and signs.constant and (rising := [clock for clock in clocks if _rises_within(clock, run)]):
            return max(rising, key=_is_clock).name
    one_row_each = any(len(run.distinct) == run.counts.sum() for run in runs)
    long_clocks = (clock for clock in clocks if _is_clock(clock) and len(clock.distinct) >= 10)
    return None if one_row_each else next((clock.name for clock in long_clocks if _counts_from_start(clock)), None)


def check_one_row_per_run(study: Study, table: RawTable) -> None:
    if name := step_column(study, table):
        raise InputError(
            f'{table.source} has a row for every step of a run, along "{name}", and steps are not replicates. Set '
            f"series = {toml_value(name)} under [data], with id as the column that numbers the runs, or save only "
            f'each run\'s last step. If it is a factor, name it in data.features, beside "*".'
        )


def _counts_runs(name: str) -> bool:
    return suspects.is_run_counter(name) or suspects.is_id_name(name)


def is_clock_name(name: str) -> bool:
    return bool(_CLOCK.fullmatch(suspects.words(name)))


def _is_clock(column: Seen) -> bool:
    return is_clock_name(column.name)


def _ticks(column: Seen, runs: list[Seen]) -> bool:
    """Evenly spaced, and repeated from run to run."""
    if column.is_text or not 2 <= len(column.distinct) < column.counts.sum() or any(column is run for run in runs):
        return False
    gaps = np.diff(column.distinct)
    return bool(np.isclose(gaps, gaps[0]).mean() > 0.8) and (_is_clock(column) or len(column.distinct) >= 10)


def _rises_within(clock: Seen, run: Seen) -> bool:
    order = np.argsort(run.codes, kind="stable")
    changes = np.diff(clock.codes[order])[np.diff(run.codes[order]) == 0]
    pairs = run.codes * (len(clock.distinct) + 1) + clock.codes
    return bool((changes > 0).all()) or (_is_clock(clock) and len(np.unique(pairs)) == len(pairs))


def _counts_from_start(clock: Seen) -> bool:
    """A day or a year may as well be a factor, unless it ticks from each row to the next."""
    ticking = np.mean(np.diff(clock.codes[:1000]) == 1) > 0.5
    return clock.distinct[0] in (0, 1) and bool(
        ticking or re.search("step|tick|^t(?:ime)?$", suspects.words(clock.name))
    )
