"""Before any formula: what the dictionary, REDCap's conventions and the study say of each column."""

from __future__ import annotations

from dataclasses import replace

from reportgen.data.derive.detection import within_limits
from reportgen.data.derive.dictionary import Dictionary
from reportgen.data.derive.labels import described, with_own_labels
from reportgen.data.derive.redcap import is_redcap, read_as_redcap
from reportgen.data.readers.table import RawTable
from reportgen.errors import InputError, quoted
from reportgen.study.settings import Study


def with_meanings(study: Study, table: RawTable, dictionary: Dictionary) -> RawTable:
    entries = dictionary.entries
    if is_redcap(table, dictionary):
        table, checkboxes = read_as_redcap(study, table, dictionary)
        entries = entries | checkboxes
    if dictionary.entries and entries.keys().isdisjoint([*table.columns, *study.derive]):
        fix = "In REDCap, export the raw data, not the labels." if dictionary.redcap else "Check their spelling."
        raise InputError(
            f"data.dictionary: {dictionary.source} describes {quoted(dictionary.entries, 4)}, but {table.source} has "
            f"none of them. {fix}"
        )
    columns, notices = dict(table.columns), list(table.notices)
    for name in (name for name in entries if name in columns):
        columns[name], noticed = described(study, name, columns[name], entries[name])
        notices += noticed
    for name, spec in study.features.items():
        if name in columns and spec.limits:
            columns[name], noticed = within_limits(study, replace(table, columns=columns), name, spec.limits == "half")
            notices += noticed
        if name in columns and name not in study.derive:
            columns[name] = with_own_labels(study, name, columns[name])
    table.columns.clear()  # so that each column is freed once it has been typed
    return replace(table, columns=columns, notices=tuple(notices))


def with_record_id(study: Study, dictionary: Dictionary, table: RawTable) -> Study:
    """The first field of a REDCap project identifies its records."""
    first = next(iter(dictionary.entries), None)
    if not dictionary.redcap or study.data.id is not None or first not in table.columns:
        return study
    return study.with_data(id=first)
