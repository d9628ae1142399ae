"""A table as journals set it: three horizontal rules, no vertical ones, and a header that repeats on each page.

Rows are written as XML, since python-docx takes about a millisecond for each cell.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np
from docx.oxml.ns import nsdecls

from reportgen.releases.export.office import as_cell, writable
from reportgen.site.blocks import Cell, Table

STYLE = "TableText"
LETTER, PADDING = 96, 170
"""In twentieths of a point, as all of Word's widths: a digit of the tables' font, and a cell's two margins."""
LONGEST_WORD, LONGEST_LINE = 24, 60
KEPT_TOGETHER = 22
"""Rows of a table that is not split between pages."""
_NUMBER = re.compile(r"[≈<>−]?[\d.,]+%? \([^()]*\)")


def widths(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The least that each column needs, and what it would take with no line broken."""
    least, most = [], []
    for j, title in enumerate(table.columns):
        cells = [as_cell(row[j]) for row in table.rows]
        lines = ["  " * cell.indent + cell.text for cell in cells] + [cell.note for cell in cells if cell.note]
        words = [word for line in lines for word in _unbroken(line).split(" ")]
        heading = 1.1 * max(map(_length, title.split(" ")))  # in bold
        least.append(max(heading, min(max(map(_length, words)), LONGEST_WORD)))
        most.append(max(least[-1], min(max(map(_length, lines)), LONGEST_LINE), _length(title) / 1.6))
    return np.array(least) * LETTER + PADDING, np.array(most) * LETTER + PADDING


def transposed(table: Table) -> Table:
    heads = [as_cell(row[0]) for row in table.rows]
    columns = ["", *(f"{head.text} ({head.note})" if head.note else head.text for head in heads)]
    rows = [[title, *(row[j] for row in table.rows)] for j, title in enumerate(table.columns) if j]
    return replace(table, columns=columns, rows=rows, text=())


def _length(text: str) -> float:
    """In widths of a digit, in Arial."""
    return sum(0.55 if each in " \xa0.,:()/ijlftrI" else 1.4 if each.isupper() or each in "%mw" else 1 for each in text)


def table_xml(table: Table, room: int) -> str:
    least, most = widths(table)
    tight = bool(most.sum() > room)
    if tight:
        most = least + (most - least) * max(room - least.sum(), 0) / max(most.sum() - least.sum(), 1)
    grid = (most * room / most.sum()).astype(int).tolist()
    left = [j == 0 or j in table.text for j in range(len(grid))]

    rows = []
    if table.groups:
        ends = np.cumsum([0, *(span for _, span in table.groups)])
        cells = [
            _cell(Cell(title), sum(grid[start : start + span]), False, True, True, span, rule=bool(title))
            for start, (title, span) in zip(ends, table.groups, strict=False)
        ]
        rows.append(_row(cells, header=True))
    titles = [_cell(Cell(title), grid[j], left[j], True, True, rule=True) for j, title in enumerate(table.columns)]
    rows.append(_row(titles, header=True))
    for i, row in enumerate(table.rows):
        following = table.rows[i + 1][0] if i + 1 < len(table.rows) else None
        # The last row stays with the note under it, and a feature's name with its first level.
        if following is None:
            keep = bool(table.note)
        else:
            keep = len(table.rows) <= KEPT_TOGETHER or as_cell(following).indent > as_cell(row[0]).indent
        body = [replace(cell, text=_unbroken(cell.text)) if tight else cell for cell in map(as_cell, row)]
        rows.append(_row([_cell(cell, grid[j], left[j], keep) for j, cell in enumerate(body)]))

    rules = "".join(f'<w:{side} w:val="single" w:sz="8" w:color="000000"/>' for side in ("top", "bottom"))
    margins = "".join(f'<w:{side} w:w="{PADDING // 2 - 15}" w:type="dxa"/>' for side in ("left", "right"))
    columns = "".join(f'<w:gridCol w:w="{width}"/>' for width in grid)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(grid)}" w:type="dxa"/><w:tblBorders>{rules}</w:tblBorders>'
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{columns}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _unbroken(text: str) -> str:
    """An estimate's interval may move to the next line, but is not split."""
    if not _NUMBER.fullmatch(text):
        return text
    estimate, _, interval = text.partition(" ")
    return f"{estimate} {interval.replace(' ', chr(0xA0))}"


def _row(cells: Sequence[str], header: bool = False) -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * header}</w:trPr>{''.join(cells)}</w:tr>"


def _cell(cell: Cell, width: int, left: bool, keep: bool, bold: bool = False, span: int = 1, rule: bool = False) -> str:
    look = f'<w:tcW w:w="{width}" w:type="dxa"/>' + f'<w:gridSpan w:val="{span}"/>' * (span > 1)
    look += '<w:tcBorders><w:bottom w:val="single" w:sz="4" w:color="000000"/></w:tcBorders>' * rule
    if cell.shade:
        look += f'<w:shd w:val="clear" w:color="auto" w:fill="{f"{round(255 - 55 * cell.shade):02X}" * 3}"/>'
    look += '<w:vAlign w:val="bottom"/>' * bold
    layout = f'<w:pStyle w:val="{STYLE}"/>' + "<w:keepNext/>" * keep + '<w:ind w:left="200"/>' * cell.indent
    layout += f'<w:jc w:val="{"left" if left else "center"}"/>'
    runs = _run(cell.text, "<w:b/>" * bold)
    if cell.note:
        runs += "<w:r><w:br/></w:r>" + _run(cell.note, '<w:sz w:val="15"/>')
    return f"<w:tc><w:tcPr>{look}</w:tcPr><w:p><w:pPr>{layout}</w:pPr>{runs}</w:p></w:tc>"


def _run(text: str, look: str) -> str:
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{escape(writable(text))}</w:t></w:r>'
