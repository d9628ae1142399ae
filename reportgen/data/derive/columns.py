"""A formula's values as a column of the table, with what it takes over from the columns that it passes on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from reportgen.data.derive.dictionary import Dictionary
from reportgen.data.derive.labels import IDENTIFIER, described, with_own_labels
from reportgen.data.derive.values import Values, as_cells
from reportgen.data.readers.table import Cells
from reportgen.study.formulas.language import Node
from reportgen.study.formulas.ordered import Formula
from reportgen.study.settings import Study

_SUMMARY_WORDS = {"first": "first", "last": "last", "min": "lowest", "max": "highest", "mean": "mean"}


def derived_cells(
    study: Study, formula: Formula, values: Values, columns: Mapping[str, Cells], dictionary: Dictionary
) -> Cells:
    """`columns` are the table's own."""
    name, origins = formula.name, list(_origins(formula, formula.root))
    passed = [columns[str(node.value)] for node in origins if node.op == "column"]
    units = {
        columns[str(node.value)].unit if node.op == "column" else node.op if node.op in ("days", "years") else None
        for node in origins
    }
    cells = replace(as_cells(values), unit=units.pop() if len(units) == 1 else None)
    if name in columns and any(source is columns[name] for source in passed):
        cells = replace(cells, label=columns[name].label)
    elif len(formula.root.args) == 1 and formula.root.op in _SUMMARY_WORDS and formula.root.args[0].op == "column":
        source = formula.root.args[0].value
        if source not in formula.earlier and (label := columns[str(source)].label):
            cells = replace(cells, label=f"{label}, {_SUMMARY_WORDS[formula.root.op]}")
    if name in dictionary.entries and name not in columns:
        cells, _ = described(study, name, cells, dictionary.entries[name])
    if any(source.identifies for source in passed) or (study.data.id or "") in (node.value for node in origins):
        cells = replace(cells, identifies=True, left_out=IDENTIFIER if dictionary.entries else "It repeats the id.")
    return with_own_labels(study, name, cells)


def _origins(formula: Formula, node: Node) -> Iterator[Node]:
    """The parts, other than literals, whose values come out of the formula unchanged."""
    waiting, seen = [(formula, node)], set()
    for within, part in waiting:
        if part.op == "column" and (earlier := within.earlier.get(str(part.value))):
            if earlier not in seen:
                seen.add(earlier)
                waiting.append((earlier, earlier.root))
        elif part.carried:
            waiting += [(within, arg) for arg in part.carried]
        elif part.args or part.op in ("column", "count"):
            yield part
