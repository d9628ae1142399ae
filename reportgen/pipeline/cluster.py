"""The same tasks on a Dask cluster. Workers need reportgen installed, and no shared disk."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reportgen.errors import InputError
from reportgen.pipeline.tasks import Workspace
from reportgen.pipeline.versions import code_digest
from reportgen.pipeline.workers import Workers, perform

CONNECT_SECONDS = 5
WORKER_SECONDS = 60


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Run: pip install "reportgen[dask]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, or start one with: dask scheduler"
        ) from None
    with client:
        yield client


@contextmanager
def cluster(client: Any, workspace: Workspace) -> Iterator[Workers]:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError("The Dask scheduler has no workers. Start one with: dask worker ADDRESS") from None
    # Other code would give other numbers, and the cache would keep them under this code's keys.
    if any(digest != code_digest() for digest in client.run(_worker_digest, on_error="return").values()):
        raise InputError("A Dask worker lacks reportgen or has other versions. Install the same versions on each.")
    # A task, unlike scattered data, can be run again when the worker that held its result is lost.
    shared = client.submit(lambda given: given, workspace, pure=False)
    executor = client.get_executor(pure=False)
    try:
        yield Workers(lambda task: executor.submit(perform, task, shared), math.inf)
    finally:
        executor.shutdown(wait=False)


def _worker_digest() -> str:
    return code_digest()
