"""Open a text file, compressed or not, as bytes or as lines."""

from __future__ import annotations

import codecs
import io
import lzma
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.data.readers import limits
from reportgen.errors import InputError, quoted

_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
COMPRESSED = {*_ARROW_CODECS, ".xz", ".zip"}


def open_bytes(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".xz":
        return lzma.open(path)
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names) != 1:
                raise InputError(f"{path.name} must hold one table, but holds {quoted(names) or 'none'}. Unzip it.")
            return archive.open(names[0])
    return pa.input_stream(pa.OSFile(os.fsencode(path)), compression=_ARROW_CODECS.get(suffix))


def is_utf8(encoding: str | None) -> bool:
    try:
        "".encode(encoding or "utf-8")
        return codecs.lookup(encoding or "utf-8").name in ("utf-8", "utf-8-sig")
    except LookupError:
        raise InputError(f'data.encoding = "{encoding}" is not an encoding. Try "cp1252" or "utf-16".') from None


@contextmanager
def open_lines(path: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    def lines(text: io.TextIOWrapper) -> Iterator[str]:
        while line := text.readline(limits.MAX_LINE_BYTES):
            if len(line) == limits.MAX_LINE_BYTES:
                raise _long_line(path)
            yield line

    try:
        with io.TextIOWrapper(open_bytes(path), "utf-8-sig" if is_utf8(encoding) else encoding, newline="") as text:
            yield lines(text)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or set data.encoding to its encoding, "
            'such as encoding = "cp1252" (Western Windows) or "utf-16".'
        ) from None


def check_extent(path: Path, columns: int, line_length: float, long: bool) -> None:
    """Count the bytes and lines of a file that may be past a limit, without keeping them."""
    stored = path.stat().st_size
    most = limits.MAX_CELLS if long else min(limits.MAX_ROWS, limits.MAX_CELLS // columns)
    if path.suffix.lower() not in COMPRESSED and stored / line_length < most / 2:
        return
    size = lines = unbroken = 0
    with open_bytes(path) as stream:
        while block := stream.read(1 << 20):
            breaks = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
            size, lines, unbroken = size + len(block), lines + breaks, 0 if breaks else unbroken + len(block)
            limits.check_size(path.name, size, stored)
            limits.check_shape(path.name, lines - 1, columns, long)
            if unbroken > limits.MAX_LINE_BYTES:
                raise _long_line(path)


def _long_line(path: Path) -> InputError:
    return InputError(
        f"{path.name} has a line over the limit of {limits.MAX_LINE_BYTES / 1e6:g} MB. Save it with one row per line."
    )
