"""What Word's and Excel's files share: each is a zip of XML."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from reportgen.site.blocks import Cell

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def writable(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def as_cell(cell: str | Cell) -> Cell:
    """With an interval back beside its estimate, where a page stacks them."""
    if isinstance(cell, str):
        return Cell(cell)
    if cell.note and (cell.note[0] + cell.note[-1] == "()" or not cell.text):
        return Cell(f"{cell.text} {cell.note}".replace("\xa0", " ").strip(), shade=cell.shade, indent=cell.indent)
    return cell


def repack(source: zipfile.ZipFile, file: BinaryIO, replaced: Mapping[str, Iterable[bytes]]) -> None:
    """With no dates, so that the bytes are always the same. Packed lightly: the XML of a large table is very long."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in source.namelist():
            with archive.open(name, "w") as packed:
                packed.writelines(replaced[name] if name in replaced else [source.read(name)])
