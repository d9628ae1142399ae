"""Runs that stop early, start late, or go on in another file."""

from __future__ import annotations

import numpy as np

from reportgen.data.dataset import Notice
from reportgen.data.derive.runs import Timeline, id_column
from reportgen.data.readers.table import RawTable, encoded
from reportgen.errors import InputError
from reportgen.stats.arrays import Array
from reportgen.study.settings import Study


def stop_notices(study: Study, runs: RawTable, spans: Array, timeline: Timeline) -> list[Notice]:
    """`spans` holds each run's first and last time."""
    early, late = int((spans[:, 1] < timeline.times[-1]).sum()), int((spans[:, 0] > spans[:, 0].min()).sum())
    notices = []
    if early:
        end = "" if timeline.dates else f", at {study.data.series} {timeline.times[-1]:,.10g}"
        text = (
            f"{early:,} of {len(spans):,} runs {'stops' if early == 1 else 'stop'} early. "
            f"Each keeps its last values until the longest run ends{end}."
        )
        notices.append(Notice(text, people=early, headline="Some runs stop early."))
        if runs.file is not None and len(spans) == runs.rows:  # a file that was cut at the end of a line looks whole
            where = runs.where(int(spans[:, 1].argmin())).partition(", line")[0]
            text = f"The run that stops first is in {where}. If that file was cut off, write it again."
            notices.append(Notice(text, people=1))
    if late:
        text = f"{late:,} of {len(spans):,} runs {'starts' if late == 1 else 'start'} later than the earliest."
        notices.append(Notice(f"{text} Summaries begin at each run's own first step.", people=late))
    return notices


def check_whole_runs(study: Study, runs: RawTable, spans: Array) -> None:
    """A table that was saved in parts may have cut a run in two."""
    if not (name := id_column(study, runs)) or len(spans) != runs.rows:
        return
    ids = encoded(runs.columns[name].values)[0]
    order = np.lexsort((spans[:, 0], ids))
    goes_on = (np.diff(ids[order]) == 0) & (spans[order[1:], 0] > spans[order[:-1], 1])
    if goes_on.any():
        before, after = (runs.where(int(run)) for run in order[goes_on.argmax() :][:2])
        raise InputError(f"The run of {before} goes on in {after}. Put all the steps of a run into one file.")
