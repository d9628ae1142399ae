"""A study's own files: all at once or, where each holds whole runs, a batch at a time."""

from __future__ import annotations

import hashlib
import lzma
import os
import zipfile
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from reportgen.data.readers import limits
from reportgen.data.readers.delimited import read_joined
from reportgen.data.readers.files import check_same_columns, files_hash, find_files, is_delimited, read_files, stacked
from reportgen.data.readers.patterns import NUMBER, Matches, match_pattern
from reportgen.data.readers.streams import COMPRESSED, open_bytes
from reportgen.data.readers.table import Cells, RawTable, Request
from reportgen.errors import InputError
from reportgen.study.paths import NAME
from reportgen.study.settings import Study

BATCH_BYTES = 4_000_000


class StudyFiles:
    def __init__(self, study: Study, request: Request) -> None:
        self.study, self.request = study, request
        if NAME.search(study.data.path) and not (study.folder / study.data.path).is_file():
            self.matches = match_pattern(study)
        else:
            paths = find_files(study.folder, study.data.path, "data.path")
            inside = (path.relative_to(study.folder) if path.is_relative_to(study.folder) else path for path in paths)
            self.matches = Matches([path.as_posix() for path in inside])
        self.files = self.matches.files
        self._from_paths = {name: self._typed(name, texts) for name, texts in self.matches.columns.items()}
        self._digests: dict[int, str] = {}
        self._first: tuple[str, set[str]] | None = None

    @property
    def batched(self) -> bool:
        """A person's visits may lie in any file, but a run lies in one."""
        return self.study.collapses and len(self.files) > 1 and (self.study.factorial or not self.study.data.id)

    def sha256(self, others: Sequence[Path]) -> str:
        """Of the files, of what their paths say, and of the `others`. A single file's is its own."""
        digests = [self._digests.get(i) or files_hash([self._path(i)]) for i in range(len(self.files))]
        if self.matches.columns:
            digests.append(hashlib.sha256(ascii(self.matches.columns).encode()).hexdigest())
        return files_hash(others, *digests)

    def whole(self) -> RawTable:
        return self._one_by_one(range(len(self.files)))

    def glance(self) -> RawTable:
        """The first few files."""
        return self._one_by_one(range(min(len(self.files), 5)))

    def batches(self) -> Iterator[RawTable]:
        start, texts, size = 0, [], 0
        for i in range(len(self.files)):
            texts.append(text := self._text(i))
            size += len(text) if text is not None else BATCH_BYTES // 50 + self._path(i).stat().st_size
            if size >= BATCH_BYTES or i == len(self.files) - 1:
                yield self._batch(range(start, i + 1), texts)
                start, texts, size = i + 1, [], 0

    def _path(self, i: int) -> Path:
        return self.study.folder / self.files[i]

    def _text(self, i: int) -> bytes | None:
        """A small text file's bytes. Any other file, and any that fails, is left to the general reader."""
        name = self.files[i]
        with suppress(OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError):
            if not is_delimited(name):
                return None
            if name[name.rfind(".") :].lower() in COMPRESSED:
                with open_bytes(self._path(i)) as stream:
                    text = stream.read(BATCH_BYTES)
                return text if len(text) < BATCH_BYTES else None
            with open(os.path.join(self.study.folder, name), "rb", buffering=0) as file:  # noqa: PTH118, PTH123 (a Path for each of 100,000 files is slow)
                if os.fstat(file.fileno()).st_size >= BATCH_BYTES:
                    return None
                text = file.read()
            if i not in self._digests:
                self._digests[i] = hashlib.sha256(text).hexdigest()
            return text
        return None

    def _batch(self, members: range, texts: list[bytes | None]) -> RawTable:
        known = {i: text for i, text in zip(members, texts, strict=True) if text}
        unended = [i for i, text in known.items() if not text.rstrip(b"\0 ").endswith((b"\n", b"\r"))]
        if unended and len(unended) * 2 <= len(known):
            raise InputError(
                f"{self.files[unended[0]]} stops within its last line, unlike the other files, so it seems truncated. "
                "Write it again, or move it away. If it is whole, end it with a line break."
            )
        if len(known) == len(members):
            with suppress(InputError):  # one by one, the fault is found in its own file
                if joined := read_joined(self._path(members[0]), list(known.values()), self.study.data, self.request):
                    return self._described(*joined, members)
        return self._one_by_one(members)

    def _one_by_one(self, members: range) -> RawTable:
        tables, rows = [], 0
        for i in members:
            tables.append(table := self._read(i))
            rows += table.rows
            limits.check_shape(self.study.data.path, rows, len(table.columns))
            if not table.rows and self.batched:
                raise InputError(f"{table.source} has a header but no rows. Write it again, or move it away.")
        return self._described(stacked(tables), [table.rows for table in tables], members)

    def _read(self, i: int) -> RawTable:
        """Messages give a file's folders too, where several files may share its name."""
        path = self._path(i)
        shown = self.files[i] if len(self.files) > 1 else path.name
        try:
            table = read_files([path], self.study.data, self.request)
        except InputError as error:
            error.args = (str(error).replace(path.name, shown, 1),)
            raise
        where = table.where
        source = table.source.replace(path.name, shown, 1)
        return replace(table, source=source, where=lambda row: where(row).replace(path.name, shown, 1))

    def _described(self, table: RawTable, sizes: list[int], members: range) -> RawTable:
        starts = [0, *accumulate(sizes)]

        def in_its_file(row: int) -> str:
            at = bisect_right(starts, row) - 1
            return self._read(members[at]).where(row - starts[at])

        source = self.files[members[0]] if len(self.files) > 1 else table.source
        self._check_columns(source, table)
        if len(self.files) == 1 and not self._from_paths:
            return table
        file = np.repeat(np.arange(members.start, members.stop, dtype=np.int32), sizes)
        from_paths = {name: Cells(pa.chunked_array([values.take(file)])) for name, values in self._from_paths.items()}
        several = len(self.files) > 1 and "several files" not in table.format
        return replace(
            table,
            source=source,
            format=table.format + ", in several files" * several,
            columns=from_paths | table.columns,
            where=in_its_file,
            file=file if len(self.files) > 1 else None,
            notices=(*self.matches.notices, *table.notices),
        )

    def _check_columns(self, source: str, table: RawTable) -> None:
        if clash := sorted(self._from_paths.keys() & table.columns.keys()):
            raise InputError(
                f"data.path: {{{clash[0]}}} is also a column of {source}. Give it another name, or write *."
            )
        self._first = self._first or (source, set(table.columns))
        check_same_columns(*self._first, source, table.columns)

    def _typed(self, name: str, texts: list[str]) -> pa.Array:
        """In a path, 000050 is padded so that it sorts. It is 50, unless it is an id or is declared a category."""
        as_typed = name == self.study.data.id or self.study.feature(name).type == "category"
        if not as_typed and all(NUMBER.fullmatch(text) and len(text) < 16 + ("." in text) * 10 for text in set(texts)):
            return pa.array([float(text) for text in texts])
        return pa.array([os.fsencode(text).decode(errors="replace") for text in texts]).dictionary_encode()
