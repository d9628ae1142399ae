"""For `init`: the pattern that a folder of runs follows, with a {name} wherever their paths differ."""

from __future__ import annotations

import glob
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from reportgen.data.columns.suspects import is_run_counter
from reportgen.data.readers.files import find_files
from reportgen.data.readers.patterns import first_line
from reportgen.study.paths import NAME

# A minus belongs to a number only where it cannot be a hyphen.
_SPLITS = (r"((?:(?<=[_=])-)?\d+(?:\.\d+)?(?:[eE]-\d+)?)", r"([^\W_]+(?:\.\d+)?)")
_TABLES = {".csv", ".tsv", ".txt", ".dat", ".out", ".gz", ".bz2", ".xz", ".zst", ".parquet"}


def find_pattern(given: Path) -> str:
    """`given` is a folder or a glob. Anything else stays as it is."""
    if given.is_file() or NAME.search(str(given)):
        return given.as_posix()
    paths = _tables_in(given) if given.is_dir() else find_files(Path(), str(given), "init")
    if len(paths) < 2 or len({len(path.parts) for path in paths}) > 1:
        return (paths[0] if len(paths) == 1 else given).as_posix()
    taken = set(re.findall(r"\w+", (first_line(paths[0]) or b"").decode(errors="replace")))
    names: dict[tuple[str, ...], str] = {}
    parts = []
    for depth in range(len(paths[0].parts)):
        part = ""
        for texts in _pieces([path.parts[depth] for path in paths]):
            if len(set(texts)) == 1:
                part += glob.escape(texts[0])
                continue
            if texts not in names:
                name = _name(part)
                names[texts] = name if name and name not in {*taken, *names.values()} else f"factor_{len(names) + 1}"
            part += f"{{{names[texts]}}}"
        parts.append(part)
    return Path(*parts).as_posix()


def _name(before: str) -> str:
    """The words just before a value, as in release_size_20 or Run1_Rep7."""
    text = before.rpartition("}")[2]
    # A name can end in digits, as R0 does, only if a sign parts it from the value.
    numbered = re.search(r"(?:^|[^A-Za-z])([A-Za-z]+\d+)[-_=]$", text)
    words = re.search(r"(?:^|[^A-Za-z])([A-Za-z]+(?:_[A-Za-z]+)?)[-_= ]?$", text)
    name = words[1].lower() if words else numbered[1] if numbered else ""
    last = name.rpartition("_")[2]
    return last if is_run_counter(last) else name


def _tables_in(folder: Path) -> list[Path]:
    """The largest set of files that lie equally deep and begin alike."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _TABLES and path.is_file())
    paths = [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    kinds = [
        (len(path.parts), path.suffix, (first_line(path) or b"")[: 4 if path.suffix == ".parquet" else None])
        for path in paths
    ]
    commonest = max(Counter(kinds).items(), key=lambda pair: pair[1], default=(None, 0))[0]
    return [path for path, kind in zip(paths, kinds, strict=True) if kind == commonest]


def _pieces(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The names cut at the same places: around numbers if only those differ, else around words, else not at all."""
    for split in _SPLITS:
        cut = {name: re.split(split, name) for name in set(names)}
        if len({tuple(pieces[::2]) for pieces in cut.values()}) == 1:
            for texts in zip(*(cut[name] for name in names), strict=True):
                finer = split != _SPLITS[0] and len({re.sub(_SPLITS[0], "0", text) for text in set(texts)}) == 1
                yield from _pieces(texts) if finer else [texts]
            return
    suffix = Path(names[0]).suffix if len({Path(name).suffix for name in names}) == 1 else ""
    yield tuple(name.removesuffix(suffix) for name in names)
    yield (suffix,)
