"""A table's body as HTML. It is not a macro because a site has a million cells, and macros are slow.

Optional end tags are left out, which halves a table's size.
"""

from __future__ import annotations

from html import escape

from markupsafe import Markup

from reportgen.site.blocks import Cell, Table


def table_rows(table: Table, root: str) -> Markup:
    """`root` leads from the page to the release's root."""
    tags = ["th", *('td class="t"' if i in table.text else "td" for i in range(1, len(table.columns)))]
    parts = []
    for row in table.rows:
        parts.append("<tr>")
        own = ["td", *tags[1:]] if row[0] == "" else tags  # a screen reader would announce an empty heading
        for tag, cell in zip(own, row, strict=True):
            parts.append(_cell(tag, cell, root) if isinstance(cell, Cell) else f"<{tag}>{escape(cell, quote=False)}")
    return Markup("".join(parts))


def _cell(tag: str, cell: Cell, root: str) -> str:
    content = escape(cell.text, quote=False)
    if cell.href:
        content = f'<a href="{escape(root + cell.href)}">{content}</a>'
    if cell.spark:
        path = f'<path d="{escape(cell.spark)}"/>'
        content = f'<svg class="spark" viewBox="0 0 64 20" aria-hidden="true">{path}</svg>{content}'
    if cell.note:
        content += f" <small>{escape(cell.note, quote=False)}</small>"
    if cell.anchor:
        tag += f' id="{escape(cell.anchor)}"'
    if cell.sort is not None:
        tag += f' data-sort="{cell.sort:.6g}"'
    if cell.shade is not None:
        tag += f' style="--shade:{cell.shade:.2f}"'
    if cell.indent:
        tag += " data-indent"
    return f"<{tag}>{content}"
