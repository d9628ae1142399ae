"""A column of ids, as codes that tell people apart however the file spells them."""

from __future__ import annotations

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.data.readers.table import RawTable, encoded
from reportgen.data.spelling import MISSING_NUMBER
from reportgen.errors import InputError
from reportgen.stats.arrays import Array


def read_ids(table: RawTable, name: str) -> tuple[Array, pa.Array]:
    """A code for each row, -1 where the id is missing, and the distinct ids as text. 7.0 is 7, but 007 is not."""
    codes, texts = encoded(table.columns[name].values)
    texts = pc.utf8_trim_whitespace(texts)
    if pc.any(pc.ends_with(texts, ".0")).as_py() or pc.any(pc.ends_with(texts, ",0")).as_py():
        texts = pc.replace_substring_regex(texts, r"^(\d+)[.,]0$", r"\1")
    if pc.any(pc.match_substring(texts, "+")).as_py():
        texts = pa.array([_without_exponent(text) for text in texts.to_pylist()], pa.string())
    merged = pc.dictionary_encode(pc.if_else(pc.is_in(texts, pa.array(sorted(MISSING_NUMBER))), None, texts))
    return merged.indices.fill_null(-1).to_numpy()[codes], merged.dictionary


def _without_exponent(text: str) -> str:
    """R writes 100000 as 1e+05."""
    return f"{float(text):.0f}" if re.fullmatch(r"\d(?:\.\d+)?e\+(?:0\d|1[0-5])", text) else text


def people(table: RawTable, name: str) -> Array | None:
    """A code for each row's person, or None if no id repeats. A row with no id is a person of its own."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):  # whole numbers are told apart without hashing text
        numbers = table.columns[name].values.cast(pa.int64()).drop_null().to_numpy()
        if np.diff(np.sort(numbers)).all():
            return None
    codes, ids = read_ids(table, name)
    codes = np.where(codes < 0, len(ids) + np.arange(len(codes)), codes)
    repeated = np.bincount(codes)[codes] > 1
    if not repeated.any():
        return None
    rounded = pc.match_substring_regex(ids, r"^\d[.,]\d{1,5}E\+\d\d$").to_numpy(zero_copy_only=False)
    if (lost := repeated & np.isin(codes, np.flatnonzero(rounded))).any():
        raise InputError(
            f'{table.where(int(lost.argmax()))}: a spreadsheet has rounded the ids in "{name}", as in 1.23457E+11, so '
            "different people share one. Export the table again, with that column as text."
        )
    return np.unique(codes, return_inverse=True)[1]
