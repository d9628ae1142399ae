"""`reportgen check`: what reading the data found, for the author's own terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from reportgen.data.dataset import ColumnReading, Dataset
from reportgen.data.leaks import leaks_by_feature
from reportgen.data.spelling import shown, tidy
from reportgen.errors import quoted
from reportgen.methods.factorial.numerics.design import prepare
from reportgen.methods.factorial.numerics.layout import layout_tables
from reportgen.outcomes.outcome import Outcome
from reportgen.site.findings.design import design_sentences, level_sentences
from reportgen.study.settings import Study

_MOST_COLUMNS = 200
_MOST_NOTICES = 40
_ROLES = {
    "feature": "feature",
    "outcome": "outcome",
    "id": "id",
    "cluster": "cluster",
    "weights": "weights",
    "split": "marks test rows",
    "left_out": "left out",
}


def print_checkup(study: Study, dataset: Dataset, console: Console) -> None:
    _section(console, study.title or study.name, _rows(study, dataset))
    _section(console, "Outcomes", [_outcome(outcome, study.factorial) for outcome in dataset.outcomes])
    if len(dataset.reading.columns) <= _MOST_COLUMNS:
        console.print(Text("Columns", style="bold"), _columns(dataset), "")
    else:
        _section(console, "Columns", _columns_by_kind(dataset.reading.columns))
    warnings = [notice.in_full for notice in dataset.reading.notices]
    if study.factorial:
        _section(console, "Design", describe_design(dataset))
    else:
        warnings[:0] = [
            f'"{name}" is a likely leak: alone, it predicts {quoted(outcomes)} almost perfectly. '
            "If it is known only after the outcome, or computed from it, add it to data.exclude."
            for name, outcomes in leaks_by_feature(dataset).items()
        ]
    if len(warnings) > _MOST_NOTICES:
        warnings[_MOST_NOTICES:] = [f"And {len(warnings) - _MOST_NOTICES:,} more. Settle these, then check again."]
    if warnings:
        _section(console, "Worth a look", warnings, style="yellow")


def _section(console: Console, title: str, lines: Iterable[str], style: str = "") -> None:
    console.print(Text(tidy(title), style="bold"))
    for line in lines:
        console.print(Text(f"  {tidy(line)}", style=style), soft_wrap=True)
    console.print()


def _rows(study: Study, dataset: Dataset) -> list[str]:
    reading, rows = dataset.reading, "runs" if study.factorial else "rows"
    lines = [f"{reading.format}: {reading.rows_read:,} {'rows' if reading.ids_read else rows} read."]
    if reading.ids_read:
        lines.append(f"Combined into {reading.ids_read:,}, one for each {'run' if study.factorial else 'id'}.")
    lines += [f"{reason}: {count:,} dropped." for reason, count in reading.dropped]
    people = "" if dataset.person is None else f" from {dataset.people():,} distinct ids"
    features = ("factor" if study.factorial else "feature") + "s" * (len(dataset.features) != 1)
    lines.append(f"{len(dataset):,} {rows}{people}, with {len(dataset.features):,} {features}.")
    if dataset.test is not None:
        lines.append(f"{dataset.test.sum():,} {rows} are marked for testing.")
    return lines


def _outcome(outcome: Outcome, factorial: bool) -> str:
    known = outcome.take(~np.isnan(outcome.values))
    described = outcome.kind.describe(known, f"{len(known.values):,} {'runs' if factorial else 'rows'}")
    lacking = len(outcome.values) - len(known.values)
    return f"{outcome.name}: {described}" + (f"; no value in {lacking:,}." if lacking else ".")


def _span(values: np.ndarray) -> str:
    low, high = (shown(float(f"{end:.6g}")) for end in (np.nanmin(values), np.nanmax(values)))
    return f"{low} to {high}"


def _columns(dataset: Dataset) -> Table:
    table = Table(box=None, pad_edge=True, padding=(0, 0, 0, 2), header_style="dim")
    for heading in ("column", "use", "read as", "missing", "values"):
        table.add_column(heading, overflow="fold", justify="right" if heading == "missing" else "left")
    for column in dataset.reading.columns:
        missing, detail = "", column.reason or ""
        if column.role == "feature":
            j = dataset.position[column.name]
            feature, values = dataset.features[j], dataset.column(j)
            missing = f"{gaps:,}" if (gaps := int(np.isnan(values).sum())) else ""
            detail = _span(values) if feature.numeric else quoted(feature.levels, most=6)
            detail += "" if feature.numeric else f'; reference "{feature.levels[feature.reference]}"'
        name = f"{column.name} ({column.label})" if column.label else column.name
        cells = name, _ROLES[column.role], column.read_as, missing, detail
        table.add_row(*(Text(tidy(cell)) for cell in cells), style="dim" if column.role == "left_out" else "")
    return table


def _columns_by_kind(columns: Sequence[ColumnReading]) -> list[str]:
    groups = defaultdict(list)
    for column in columns:
        how = f"Left out. {column.reason}" if column.reason else f"{column.role.title()}, read as {column.read_as}."
        groups[how].append(column.name)
    return [f"{how} {quoted(names, most=8)}" for how, names in groups.items()]


def describe_design(data: Dataset) -> list[str]:
    """Plain sentences for the author: levels, replicates, and all that is untidy."""

    tables = layout_tables(prepare(data))
    return [*level_sentences(tables), *design_sentences(tables)]
