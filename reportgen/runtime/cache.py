"""Finished tasks, kept by content. Fits hold row-level values, so this lives in the user's private cache folder."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

DEFAULT_MEGABYTES = 2000
DIGEST_BYTES = 32


def key_of(*parts: object) -> str:
    """A key for plain values whose repr is their content."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    """A cache that cannot be read or written costs time only. With no folder, it keeps nothing."""

    folder: Path | None

    @classmethod
    def private(cls, part: str = "steps") -> Cache:
        return cls(Path(os.environ.get("REPORTGEN_CACHE") or platformdirs.user_cache_path("reportgen")) / part)

    def get(self, key: str) -> Any | None:
        if self.folder is None:
            return None
        try:
            stored = memoryview((self.folder / key).read_bytes())
            os.utime(self.folder / key)
        except OSError:
            return None
        body = stored[DIGEST_BYTES:]
        return pickle.loads(body) if _digest(key, body) == stored[:DIGEST_BYTES] else None

    def put(self, key: str, value: Any) -> None:
        if self.folder is None:
            return
        body = pickle.dumps(value, protocol=5)
        with contextlib.suppress(OSError):
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                file.writelines([_digest(key, body), body])
            Path(file.name).replace(self.folder / key)

    def trim(self) -> None:
        """Drop the entries that were used longest ago, down to the size bound."""
        if self.folder is None:
            return
        room = float(os.environ.get("REPORTGEN_CACHE_MB") or DEFAULT_MEGABYTES) * 1e6
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(self.folder), key=lambda entry: -entry.stat().st_mtime):
                room -= entry.stat().st_size
                if room < 0:
                    Path(entry).unlink()


def _digest(key: str, body: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(body)
    return digest.digest()
